use std::time::Duration;

use proptest::prelude::*;
use serde_json::{Value, json};
use stellarsight_core::{
    Network, Offer,
    cause::{ChallengeFault, OfferFault},
};
use stellarsight_x402::{
    Challenge, OFFERS_MAX, Payload, SettleResponse, Version, header, read_offer,
};

use crate::{entry, with};

fn read(entry: &Value) -> Result<Offer, OfferFault> {
    read_offer(entry, Version::V2, Network::Testnet)
}

fn signed(challenge: &Challenge, index: usize) -> Value {
    let mut payload = Payload::answering(challenge, index, "id");
    assert_eq!(payload.transaction(), None);
    payload.set_transaction("AAAA");
    let stored = Payload::from_json(&payload.to_json()).unwrap();
    assert_eq!(stored.transaction().as_deref(), Some("AAAA"));
    stored.to_json().parse().unwrap()
}

fn first_amount(challenge: &Challenge) -> i128 {
    challenge.offers(Network::Testnet).next().unwrap().unwrap().amount.atomic()
}

#[test]
fn the_header_comes_first_and_the_body_second() {
    let json = |amount| json!({"x402Version": 2, "accepts": [entry(amount, "USDC")]}).to_string();
    let (encoded, body) = (header::encode(&json(1)), json(2));
    let amount = |header: &str| {
        first_amount(&Challenge::read(Some(header.as_bytes()), body.as_bytes()).unwrap())
    };
    assert_eq!(amount(&encoded), 1);
    assert_eq!(amount(encoded.trim_end_matches('=')), 1);
    assert_eq!(amount(&json(1)), 1);
    assert_eq!(amount("not base64"), 2);
    assert_eq!(amount("{}"), 2);
}

#[test]
fn the_version_decides_the_price_field_and_the_payment() {
    let both = with(entry(2, "USDC"), "maxAmountRequired", json!("1"));
    let read = |version: u8| {
        let body = json!({"x402Version": version, "accepts": [both]}).to_string();
        Challenge::read(None, body.as_bytes())
    };
    assert_eq!(first_amount(&read(1).unwrap()), 1);
    assert_eq!(first_amount(&read(2).unwrap()), 2);
    assert_eq!(read(3).unwrap_err(), ChallengeFault::Version { found: "3".into() });
    assert_eq!(
        signed(&read(1).unwrap(), 0),
        json!({"x402Version": 1, "scheme": "exact", "network": "stellar:testnet",
            "payload": {"transaction": "AAAA"}})
    );
}

#[test]
fn the_payment_echoes_the_offer_untouched_and_adds_a_declared_identifier() {
    let offer = with(entry(5, "USDC"), "unknown", "1.10".parse().unwrap());
    let body = json!({"x402Version": 2, "resource": {"url": "https://a.example"},
        "accepts": [entry(9, "SXT"), offer],
        "extensions": {"bazaar": {"info": 1}, "payment-identifier": {"info": {"required": true}}}});
    let payment = signed(&Challenge::read(None, body.to_string().as_bytes()).unwrap(), 1);
    assert_eq!(payment["accepted"].to_string(), offer.to_string());
    assert_eq!(payment["resource"], body["resource"]);
    assert_eq!(
        payment["extensions"],
        json!({"bazaar": {"info": 1}, "payment-identifier": {"info": {"required": true, "id": "id"}}})
    );
    assert_eq!(signed(&crate::challenge(vec![offer]), 0).get("extensions"), None);
}

#[test]
fn the_echo_keeps_digits_and_order_whatever_serde_json_would_make_of_them() {
    let body =
        "{\"x402Version\":2,\"accepts\":[{\"z\":1.10,\r\n\"a\":123456789012345678901234567890}]}";
    let payload = Payload::answering(&Challenge::read(None, body.as_bytes()).unwrap(), 0, "id");
    assert_eq!(
        payload.to_json(),
        r#"{"x402Version":2,"accepted":{"z":1.10,"a":123456789012345678901234567890},"payload":{"transaction":""}}"#
    );
}

#[test]
fn the_number_of_offers_is_bounded() {
    let read = |count| {
        let body = json!({"x402Version": 2, "accepts": vec![json!({}); count]}).to_string();
        Challenge::read(None, body.as_bytes()).is_ok()
    };
    assert_eq!([0, 1, OFFERS_MAX, OFFERS_MAX + 1].map(read), [false, true, true, false]);
}

#[test]
fn a_foreign_offer_is_unsupported_and_a_broken_one_malformed() {
    let muxed = format!("M{}", "A".repeat(68));
    for (field, value, is_malformed) in [
        ("network", json!("eip155:8453"), false),
        ("scheme", json!("upto"), false),
        ("extra", json!({"areFeesSponsored": false}), false),
        ("extra", json!({"paymentFlow": "later"}), false),
        ("payTo", json!(muxed), false),
        ("payTo", json!("G".repeat(55)), true),
        ("payTo", json!(crate::PAYEE.replace('4', "1")), true),
        ("asset", json!(crate::PAYEE), true),
        ("amount", json!("0"), true),
        ("amount", json!(5), true),
        ("amount", Value::Null, true),
        ("maxTimeoutSeconds", json!(0), true),
    ] {
        let fault = read(&with(entry(5, "USDC"), field, value.clone())).unwrap_err();
        assert_eq!(matches!(fault, OfferFault::Malformed { .. }), is_malformed, "{field} {value}");
    }
    let upfront = json!({"paymentFlow": "upfront", "areFeesSponsored": true});
    assert!(read(&with(entry(5, "USDC"), "extra", upfront)).is_ok());
}

#[test]
fn an_absurd_timeout_does_not_overflow() {
    let timeout =
        |seconds| read(&with(entry(5, "USDC"), "maxTimeoutSeconds", seconds)).unwrap().timeout;
    assert_eq!(timeout(json!(1e300)), Duration::MAX);
    assert_eq!(timeout(Value::Null), Duration::from_secs(300));
}

#[test]
fn a_receipt_keeps_only_a_real_hash() {
    let read = |receipt: Value| SettleResponse::from_object(receipt.as_object().unwrap());
    let settled = read(json!({"success": true, "transaction": "AB".repeat(32)}));
    assert_eq!((settled.success, settled.transaction), (true, Some("ab".repeat(32))));
    assert_eq!(read(json!({"success": "true", "transaction": "../x"})), SettleResponse::default());
    assert!(!SettleResponse::default().reports_settlement());
    assert!(read(json!({"errorReason": "settlement_pending"})).reports_settlement());
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_header_round_trips(object in prop::collection::btree_map(".{0,8}", ".{0,20}", 0..5)) {
        let json = json!(object);
        let decoded = header::decode(header::encode(&json.to_string()).as_bytes());
        prop_assert_eq!(decoded, Some(json));
    }

    #[test]
    fn a_damaged_challenge_is_refused_or_read_within_its_digit(at in 0usize..250, byte: u8) {
        let mut body = json!({"x402Version": 2, "accepts": [entry(5, "USDC")]}).to_string().into_bytes();
        let at = at % body.len();
        body[at] = byte;
        let challenge = Challenge::read(None, &body);
        for offer in challenge.iter().flat_map(|it| it.offers(Network::Testnet)).flatten() {
            prop_assert!((1..=9).contains(&offer.amount.atomic()));
        }
    }
}
