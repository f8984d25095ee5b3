//! Where the three facilitators differ.

use bytes::Bytes;
use http::Request;
use serde_json::{Value, json};
use stellarsight_stub_facilitator::Manner;
use stellarsight_stub_ledger::{Closing, Trustline};
use stellarsight_stub_wire::{
    fetch, header,
    stellar::{Authorization, Credentials, Keypair},
};

use crate::support::{MANNERS, Market, PRICE, body, code, intercept_rpc};

#[tokio::test(start_paused = true)]
async fn only_rail402_tells_the_causes_of_a_failed_simulation_apart() {
    fn hold(market: &Market, line: Trustline) {
        market.ledger.set_trustline(&market.payer.address(), &market.usdc, line).unwrap();
    }
    type Mishap = fn(&Market);
    let mishaps: [(Mishap, _); 5] = [
        (|it| _ = it.ledger.advance(13), "invalid_exact_stellar_signature_expired"),
        (|it| hold(it, Trustline::holding(PRICE - 1)), "insufficient_funds"),
        (
            |it| hold(it, Trustline { authorized: false, ..Trustline::holding(PRICE) }),
            "P_trustline_not_authorized",
        ),
        (
            |it| it.ledger.remove_trustline(&it.payer.address(), &it.usdc).unwrap(),
            "P_payer_trustline_missing",
        ),
        (
            |it| it.ledger.remove_trustline(&it.terms.pay_to, &it.usdc).unwrap(),
            "P_recipient_trustline_missing",
        ),
    ];
    let prose = "Invalid exact stellar payload simulation failed [P_simulation_failed]";
    for (mishap, cause) in mishaps {
        for (manner, reason) in MANNERS.into_iter().zip(["P_simulation_failed", prose, cause]) {
            let market = Market::new(manner);
            let request = market.payment();
            mishap(&market);
            assert_eq!(market.verdict(&request).await, code(reason));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_replay_pays_once_and_each_manner_says_so_in_its_own_way() {
    for manner in MANNERS {
        let market = Market::new(manner);
        let request = market.payment();
        let first = market.settle(&request).await;
        let (verdict, again) =
            (market.verdict(&request).await, market.post("/settle", &request).await);
        let second = body(&again);

        assert_eq!((&first["success"], market.earned()), (&json!(true), PRICE));
        match manner {
            Manner::Official => {
                assert_eq!(verdict, code("P_simulation_failed"));
                assert_eq!([&second["errorReason"], &second["transaction"]], [&verdict, ""]);
            }
            Manner::Stellarsight => {
                assert!(verdict.ends_with("nonce 1 has already been settled: replay refused"));
                assert_eq!(second["errorReason"], verdict);
                assert_eq!(second.get("transaction"), Some(&Value::Null));
            }
            Manner::Rail402 => {
                assert_eq!((verdict, second), (code("P_nonce_already_used"), first));
                let mark: Value =
                    header::decode(&again.headers()[header::EXTENSION_RESPONSES]).unwrap();
                assert_eq!(mark["rail402"]["settlement"]["repeat"], true);
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn stellarsight_alone_answers_an_exception_with_a_null_transaction() {
    for (manner, transaction) in MANNERS.into_iter().zip([json!(""), Value::Null, json!("")]) {
        let market = Market::with(Closing::Instant, |config| {
            config.manner = manner;
            intercept_rpc(config, |_| Some(json!("busy")));
        });
        assert_eq!(market.settle(&market.payment()).await.get("transaction"), Some(&transaction));
    }
}

#[tokio::test(start_paused = true)]
async fn rail402_refuses_another_envelope_under_a_used_nonce() {
    let market = Market::new(Manner::Rail402);
    let first = market.authorization();
    market.settle(&market.paying(first)).await;
    let other = Authorization { expiration_ledger: first.expiration_ledger - 1, ..first };
    let receipt = market.settle(&market.paying(other)).await;
    assert_eq!(receipt["errorReason"], code("S_idempotency_conflict"));
}

#[tokio::test(start_paused = true)]
async fn stellarsight_alone_cannot_read_address_v2() {
    let malformed = "Invalid exact stellar payload malformed [P_malformed]";
    for (manner, verdict) in MANNERS.into_iter().zip(["valid", malformed, "valid"]) {
        let market = Market::new(manner);
        let request = market.carrying(market.sign(market.authorization(), Credentials::AddressV2));
        assert_eq!(market.verdict(&request).await, code(verdict));
    }
}

async fn ask(manner: Manner, request: http::request::Builder, text: String) -> (u16, Value) {
    let request = request.body(Bytes::from(text)).expect("a request");
    let answer = fetch(&Market::new(manner).client, request).await.expect("an answer");
    (answer.status().as_u16(), body(&answer))
}

#[tokio::test(start_paused = true)]
async fn supported_lists_the_scheme() {
    let supported = async |manner| ask(manner, Request::get("/supported"), String::new()).await.1;
    let extra = json!({ "areFeesSponsored": true });
    let kind = json!({ "x402Version": 2, "scheme": "exact", "network": "stellar:testnet", "extra": extra });
    let signers = json!({ "stellar:*": [Keypair::named("signer").address()] });
    assert_eq!(
        supported(Manner::Official).await,
        json!({ "kinds": [kind], "extensions": [], "signers": signers })
    );
    let terse = supported(Manner::Stellarsight).await;
    assert_eq!(terse.as_object().unwrap().len(), 1);
    assert_eq!(terse["kinds"][0]["extra"]["asset"], Market::new(Manner::Official).terms.asset);
}

#[tokio::test(start_paused = true)]
async fn an_unreadable_request_is_refused_in_the_endpoints_own_shape() {
    let post = |path, media: &str| Request::post(path).header("content-type", media);
    let json = "application/json";
    for (media, text, status, reason) in [
        (json, "{}".to_owned(), 400, "invalid_payload"),
        (json, " ".repeat(128 * 1024 + 1), 413, "payload_too_large"),
        ("text/plain", "{}".to_owned(), 415, "unsupported_media_type"),
    ] {
        let (got, answer) = ask(Manner::Rail402, post("/verify", media), text).await;
        assert_eq!((got, &answer["isValid"]), (status, &json!(false)));
        assert_eq!([&answer["invalidReason"], &answer["error"]["code"]], [reason, reason]);
    }
    let (status, answer) = ask(Manner::Stellarsight, post("/settle", json), "{".into()).await;
    assert_eq!((status, answer.get("transaction")), (400, Some(&Value::Null)));
}
