use serde_json::{Value, json};
use stellarsight_stub_bazaar::Dialect;
use stellarsight_stub_wire::{BazaarStatus, PaymentPayload, PaymentRequirements, Settled};

use crate::{Market, SXT, account, item, offer};

impl Market {
    /// Settles `paid` with an echo that describes `/tides` as `name`.
    fn settle(&self, paid: PaymentRequirements, name: &str) -> Option<BazaarStatus> {
        let payload: PaymentPayload = serde_json::from_value(json!({
            "x402Version": 2, "accepted": offer(1), "payload": {},
            "resource": { "url": "https://shop.example/tides?port=NLRTM", "serviceName": name },
            "extensions": item("", "", "")["extensions"],
        }))
        .unwrap();
        let payer = &account(9);
        self.bazaar.cataloguer()(Settled {
            payload: &payload,
            requirements: &paid,
            payer,
            transaction: "",
        })
    }

    async fn only(&self) -> Value {
        let page = self.get("resources").await;
        assert_eq!(page["total"], 1);
        page["items"][0].clone()
    }
}

fn to(payee: u8) -> PaymentRequirements {
    PaymentRequirements { pay_to: account(payee), ..offer(5) }
}

fn is_rejected(status: Option<BazaarStatus>, code: &str) -> bool {
    matches!(status, Some(BazaarStatus::Rejected { reason }) if reason.starts_with(code))
}

#[tokio::test]
async fn a_settlement_lists_the_terms_that_were_paid_and_later_ones_add_to_them() {
    let market = Market::new(Dialect::Blended);
    let in_sxt = PaymentRequirements { asset: SXT.to_owned(), ..offer(70) };

    assert_eq!(market.settle(offer(500), "Tides"), Some(BazaarStatus::Success));
    market.settle(in_sxt.clone(), "Tides");
    market.settle(offer(600), "Tide tables");

    let listed = market.only().await;
    assert_eq!(listed["id"], "https://shop.example/tides");
    assert_eq!(listed["accepts"], json!([offer(600), in_sxt]));
    assert_eq!(
        (&listed["serviceName"], &listed["settlements"]),
        (&json!("Tide tables"), &json!(3))
    );
    assert_eq!(listed["rail402"]["trust"], "settled");
}

#[tokio::test]
async fn a_stranger_cannot_change_the_payee_by_paying_or_by_announcing() {
    let market = Market::new(Dialect::Blended);
    market.settle(offer(500), "Tides");
    let before = market.only().await;
    let mut claim = item("/tides", "Mine now", "");
    claim["accepts"] = json!([offer(500), to(2)]);
    market.wait(1);

    assert!(is_rejected(market.settle(to(2), "Mine now"), "bazaar_owner_conflict"));
    assert_eq!(market.announce(&claim).await.0, 409);
    // Naming the true payee costs nothing, so it cannot rewrite what a payment vouched for.
    assert_eq!(market.announce(&item("/tides", "Defaced", "")).await.1["outcome"], "unchanged");

    assert_eq!(market.only().await, before);
}

#[tokio::test]
async fn a_payment_counts_for_the_operators_listing_but_cannot_rewrite_it() {
    let market = Market::new(Dialect::Blended);
    market.publish(&item("/tides", "Tides", ""));

    assert_eq!(market.settle(offer(1), "Defaced"), Some(BazaarStatus::Success));

    let listed = market.only().await;
    assert_eq!((&listed["serviceName"], &listed["settlements"]), (&json!("Tides"), &json!(1)));
    assert_eq!(listed["maxAmountRequired"], "25000");
}

#[tokio::test]
async fn a_payment_to_oneself_or_without_an_echo_lists_nothing() {
    let market = Market::new(Dialect::Blended);
    let payload = &PaymentPayload::new(offer(1), String::new());
    let bare = Settled { payload, requirements: &offer(1), payer: "", transaction: "" };

    assert_eq!(market.bazaar.catalogue(bare), None);
    assert!(is_rejected(market.settle(to(9), "Tides"), "bazaar_self_payment"));
    assert!(market.bazaar.is_empty());
}

#[tokio::test]
async fn an_announcement_loses_its_invalid_metadata_and_can_be_renewed() {
    let market = Market::new(Dialect::Blended);
    let mut announced = item("/ports/NLRTM", "Tid\u{e9}s", &"\u{20ac}".repeat(2000));
    announced["tags"] = json!(["a", "A", "", "b", "c", "d", "e", "f"]);
    announced["iconUrl"] = "http://127.0.0.1/icon.png".into();
    announced["extensions"]["bazaar"]["routeTemplate"] = "/ports/:code".into();

    assert_eq!(market.announce(&announced).await.0, 201);
    announced["accepts"] = json!([offer(9)]);
    assert_eq!(market.announce(&announced).await.1["outcome"], "updated");

    let listed = market.only().await;
    assert_eq!(listed["id"], "https://shop.example/ports/:code");
    assert_eq!(listed["maxAmountRequired"], "9");
    assert_eq!(listed["tags"], json!(["a", "b", "c", "d", "e"]));
    assert_eq!(listed["description"].as_str().unwrap().chars().count(), 1000);
    assert_eq!((listed.get("serviceName"), listed.get("iconUrl")), (None, None));
}

#[tokio::test]
async fn a_template_that_escapes_or_does_not_fit_the_path_is_ignored() {
    for template in ["/%252e%252e/:x", "/ports/{code}", "/other/:code", "/:a/:b/:c"] {
        let market = Market::new(Dialect::Blended);
        let mut announced = item("/ports/NLRTM", "Tides", "");
        announced["extensions"]["bazaar"]["routeTemplate"] = template.into();
        market.announce(&announced).await;
        assert_eq!(market.only().await["id"], "https://shop.example/ports/NLRTM", "{template}");
    }
}

#[tokio::test]
async fn a_broken_announcement_is_refused_with_its_cause() {
    let market = Market::new(Dialect::Blended);
    let deep = (0..40).fold(json!({}), |inner, _| json!({ "a": inner }));
    for (field, value, cause) in [
        ("resource", json!("ftp://shop.example/"), "must be http"),
        ("resource", json!("https://user:pw@shop.example/"), "without credentials"),
        ("resource", json!(7), "bazaar_resource_invalid"),
        ("accepts", json!([]), "needs offers"),
        ("accepts", json!(vec![offer(1); 9]), "more than 8"),
        ("extensions", json!({ "bazaar": deep }), "deeper than 32"),
        ("extensions", json!({ "bazaar": { "info": { "input": { "type": "mcp" } } } }), "toolName"),
    ] {
        let mut broken = item("/tides", "Tides", "");
        broken[field] = value;
        let (status, body) = market.announce(&broken).await;
        assert_eq!(status, 400);
        assert!(body["message"].as_str().unwrap().contains(cause), "{body}");
    }
    assert_eq!(market.announce(&json!([[offer(1)], {}])).await.0, 400);
    assert_eq!(market.announce(&item("/", "", &"x".repeat(70_000))).await.0, 413);
    assert!(market.bazaar.is_empty());
}
