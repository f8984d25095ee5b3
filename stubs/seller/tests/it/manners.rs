use std::time::Duration;

use http::Method;
use serde_json::{Value, json};
use stellarsight_stub_seller::{Answer, ChallengeForm, Identifier, Manner, Route};

use crate::Shop;

fn failure(reason: &str, hash: Value) -> Value {
    json!({ "success": false, "errorReason": reason, "transaction": hash, "network": "stellar:testnet" })
}

#[tokio::test(start_paused = true)]
async fn each_manner_asks_and_gives_a_receipt_in_its_own_way() {
    let (official, stellarsight) = (Shop::new(Manner::Official), Shop::new(Manner::Stellarsight));

    assert_eq!(official.ask().await.body(), json!({ "error": "Payment required" }));
    let asked = stellarsight.ask().await;
    assert_eq!(asked.body(), asked.header("payment-required"));

    let paid = official.pay("a").await;
    assert_eq!(paid.header("payment-response")["transaction"], "hash-a");
    assert!(
        paid.header("x-payment-response").is_null() && paid.header("extension-responses").is_null()
    );
    let paid = stellarsight.pay("a").await;
    assert_eq!(paid.header("x-payment-response"), paid.header("payment-response"));
    assert_eq!(paid.header("extension-responses")["bazaar"]["status"], "success");

    for (shop, status) in [(official, 402), (stellarsight, 200)] {
        let mirrored = shop.payment("b").await;
        assert_eq!(
            shop.send("GET", "/x", "", Some(("x-payment", &mirrored))).await.status(),
            status
        );
        assert_eq!(shop.pay("a").await.header("payment-required")["error"], "used");
    }
}

#[tokio::test(start_paused = true)]
async fn the_official_manner_checks_the_echo() {
    let shop = Shop::new(Manner::Official);
    let no_match = json!("No matching payment requirements");
    for (pointer, value, error) in [
        ("/accepted/amount", json!("101"), &no_match),
        ("/accepted/maxTimeoutSeconds", json!(60), &no_match),
        ("/accepted/extra", json!({}), &no_match),
        ("/extensions/bazaar/info/input/method", json!("POST"), &json!("extension_echo_mismatch")),
        ("/accepted/extra", json!({ "areFeesSponsored": true, "added": 1 }), &Value::Null),
        ("/extensions", json!({}), &Value::Null),
    ] {
        let mut payment = shop.payment(pointer).await;
        *payment.pointer_mut(pointer).unwrap() = value;
        assert_eq!(&shop.present(&payment).await.header("payment-required")["error"], error);
    }
    assert_eq!(shop.settled().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_failing_handler_is_paid_for_only_where_settlement_comes_first() {
    for (manner, upfront, settled) in [
        (Manner::Official, false, 0),
        (Manner::Official, true, 1),
        (Manner::Stellarsight, false, 1),
    ] {
        let shop = Shop::new(manner).with(|route| (route.status, route.upfront) = (503, upfront));
        let answer = shop.pay("a").await;
        assert_eq!((answer.status(), shop.settled().len()), (503, settled));
        assert_eq!(answer.header("payment-response").is_object(), settled == 1);
        assert_eq!(shop.seller.deliveries("/x"), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_settlement_withholds_the_answer() {
    let shop = Shop::new(Manner::Official);
    shop.till.lock().scripted = vec![failure("no", json!("")); 2];

    let answer = shop.pay("a").await;
    assert_eq!((answer.status(), answer.body()), (402, json!({})));
    assert_eq!(answer.header("payment-response")["errorReason"], "no");
    assert!(answer.header("payment-required").is_null());

    shop.seller.set_manner(Manner::Stellarsight);
    let answer = shop.pay("a").await;
    assert_eq!(answer.header("payment-required")["error"], "no");
    assert!(answer.header("payment-response").is_null());
    assert_eq!(shop.seller.deliveries("/x"), 0);
}

#[tokio::test(start_paused = true)]
async fn the_official_manner_asks_once_more_when_pending_and_gives_502_for_nonsense_or_silence() {
    let shop = Shop::new(Manner::Official);
    for (script, status) in [
        (vec![failure("settlement_pending", json!("h"))], 200),
        (vec![failure("settlement_pending", json!("h")); 2], 402),
        (vec![failure("replay", Value::Null)], 502),
        (vec![json!("junk")], 502),
    ] {
        shop.till.lock().scripted = script;
        assert_eq!(shop.pay(&status.to_string()).await.status(), status);
    }
    shop.till.lock().delay = Duration::from_secs(91);
    assert_eq!(shop.pay("late").await.status(), 502);
}

#[tokio::test(start_paused = true)]
async fn a_sale_goes_on_after_the_buyer_hangs_up_and_its_identifier_recovers_the_answer() {
    let shop = Shop::new(Manner::Official).with(|route| {
        (route.delay, route.identifier) = (Duration::from_secs(70), Some(Identifier::Required));
    });
    let mut payment = shop.payment("a").await;
    assert_eq!(shop.present(&payment).await.status(), 400);
    payment["extensions"]["payment-identifier"]["info"]["id"] = "pay_0123456789abcdef".into();

    assert!(tokio::time::timeout(Duration::from_secs(30), shop.present(&payment)).await.is_err());
    let again = shop.present(&payment).await;

    assert_eq!(
        (again.status(), &again.header("payment-response")["transaction"]),
        (200, &json!("hash-a"))
    );
    assert_eq!((shop.settled().len(), shop.seller.deliveries("/x")), (1, 1));
    let elsewhere = shop.send("GET", "/x?other", "", Some(("payment-signature", &payment))).await;
    assert_eq!(elsewhere.status(), 409);
    payment["payload"]["transaction"] = "b".into();
    assert_eq!(shop.present(&payment).await.status(), 409);
}

#[tokio::test(start_paused = true)]
async fn a_route_says_where_its_challenge_goes() {
    for (form, in_header, in_body) in [
        (ChallengeForm::Header, true, false),
        (ChallengeForm::Body, false, true),
        (ChallengeForm::Both, true, true),
    ] {
        let asked = Shop::new(Manner::Official).with(|route| route.challenge = form).ask().await;
        assert_eq!(asked.header("payment-required")["accepts"].is_array(), in_header);
        assert_eq!(asked.body()["accepts"].is_array(), in_body);
    }
}

#[tokio::test(start_paused = true)]
async fn routes_are_added_and_replaced_while_the_seller_runs() {
    let shop = Shop::new(Manner::Official);
    let listed = shop.seller.listings().len();
    shop.seller.sell(Route { listed: false, ..Route::http(Method::PUT, "/notes/:id") });
    shop.seller.sell(Route { answer: Answer::Sized(300_000), ..Route::http(Method::GET, "/x") });

    let echo = shop.send("PUT", "/notes/7?a=b", "not json", None).await.body();
    assert_eq!((&echo["query"], &echo["body"]), (&json!("a=b"), &json!("not json")));
    assert_eq!(shop.ask().await.0.body().len(), 300_000);
    assert_eq!(shop.send("GET", "/notes/7", "", None).await.status(), 405);
    assert_eq!(shop.send("PUT", "/notes/7/8", "", None).await.status(), 404);
    assert_eq!(shop.seller.listings().len(), listed);
}
