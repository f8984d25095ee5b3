//! What makes two calls the same purchase.

use serde_json::json;
use stellarsight_core::{Buyer, Content, Network, Purchase, Request, ToolCall};

const BUYER: Buyer = Buyer {
    agent: Buyer::LOCAL,
    payer: "GDLAJGXYDVP4KZR4WFXXTK43H7BQF6AZWUHSRZNJPAK3OR6ZHYTQNJOR",
    network: Network::Testnet,
};
const FX: &str = "http://127.0.0.1:4023/fx";

fn of(buyer: Buyer, method: &str, url: &str, content: Content, key: Option<&str>) -> Purchase {
    Purchase::of(
        buyer,
        Request { method, url: &url.parse().unwrap(), headers: &[], content },
        None,
        key,
        None,
    )
}

fn get(url: &str, key: Option<&str>) -> Purchase {
    of(BUYER, "GET", url, Content::Body(b""), key)
}

#[test]
fn the_digests_are_those_of_journal_format_1() {
    let keyed = get(FX, Some("order-1"));
    assert_eq!(hex::encode(keyed.request), "12a592ba1eb2878afe8bd79042630a82");
    assert_eq!(hex::encode(keyed.key.unwrap().digest), "d1453bc9e7e6199c3141bdadd81c03d3");

    let body = Content::Body(br#"{"scale":1.50,"big":1E3,"name":"\u00e9"}"#);
    let posted = of(BUYER, "POST", "http://127.0.0.1:4023/ocr", body, None);
    assert_eq!(hex::encode(posted.request), "8f194657cec8936f8b91e331a4201075");

    let tool = ToolCall::new(
        "count",
        json!({"text": "one two", "all": true}).as_object().unwrap().clone(),
    );
    let called = of(BUYER, "POST", "http://127.0.0.1:4023/mcp", Content::Tool(&tool), None);
    assert_eq!(hex::encode(called.request), "449b0bb5675ebd813121e03807f1ede5");

    let url = "http://127.0.0.1:4023/tides?note=high%20tide&where=%7B%22port%22%3A%22Recife%22%2C%22day%22%3A2%7D";
    assert_eq!(hex::encode(get(url, None).as_sent), "f4ddb9560099a13e370fc1b5d2e7a5d5");
}

#[test]
fn the_order_of_names_and_their_escaping_do_not_count() {
    let request = |query: &str| get(&format!("{FX}?{query}"), None).request;
    for (one, other, is_same) in [
        ("a=1&b=2", "b=2&a=1", true),
        ("q=a%20b/c", "q=a+b%2Fc", true),
        ("q=a%2Bb", "q=a+b", false),
        ("q=a%26b%3Dc", "q=a&b=c", false),
        ("q=%FF", "q=%FE", false),
        ("id=1&id=2", "id=2&id=1", false),
    ] {
        assert_eq!(request(one) == request(other), is_same, "{one} {other}");
    }
}

#[test]
fn parameters_in_order_name_the_purchase() {
    let (sent, sorted) =
        (format!("{FX}?f=ba").parse().unwrap(), format!("{FX}?f=ab").parse().unwrap());
    let request =
        |url, body| Request { method: "POST", url, headers: &[], content: Content::Body(body) };
    let in_order = Purchase::of(BUYER, request(&sorted, b"ab"), None, None, None);
    let as_sent = Purchase::of(BUYER, request(&sent, b"ba"), None, None, None);
    let both =
        Purchase::of(BUYER, request(&sent, b"ba"), Some(request(&sorted, b"ab")), None, None);
    assert_eq!((both.request, both.as_sent), (in_order.request, as_sent.request));
}

#[test]
fn another_payer_network_method_or_body_is_another_purchase() {
    let others = [
        of(Buyer { payer: "other", ..BUYER }, "GET", FX, Content::Body(b""), None),
        of(Buyer { network: Network::Pubnet, ..BUYER }, "GET", FX, Content::Body(b""), None),
        of(BUYER, "POST", FX, Content::Body(b""), None),
        of(BUYER, "GET", FX, Content::Body(b"not JSON"), None),
    ];
    assert!(others.iter().all(|other| !other.is_same_request(&get(FX, None))));
}

#[test]
fn an_alias_is_its_json_in_any_order_and_its_key() {
    let alias = |json: &str, key| BUYER.alias(&json.parse().unwrap(), key);
    assert_eq!(alias(r#"{"a":1,"b":2}"#, None), alias(r#"{"b":2,"a":1}"#, None));
    assert_ne!(alias("1", None), alias("2", None));
    assert_ne!(alias("1", None), alias("1", Some("key")));
}

#[test]
fn a_buy_again_key_belongs_to_one_request_and_one_latest_payment() {
    let (plain, elsewhere) = (get(FX, None), format!("{FX}?other"));
    let again = plain.buy_again(1);
    assert_ne!(again, plain.buy_again(2));
    assert_ne!(again, get(&elsewhere, None).buy_again(1));

    let renewal = get(FX, Some(&again));
    assert_eq!((renewal.key.unwrap().renews, renewal.lock_name()), (true, plain.request));
    assert_eq!(renewal.unkeyed(), plain);
    assert_ne!(renewal.key, get(&elsewhere, Some(&again)).key);
    for own in ["order-1", "again-1", &format!("again-{}", "x".repeat(20))] {
        let keyed = get(FX, Some(own));
        assert_eq!(
            (keyed.key.unwrap().renews, keyed.lock_name()),
            (false, keyed.key.unwrap().digest)
        );
    }
}

#[test]
fn the_seller_gets_a_digest_of_the_key_as_its_identifier() {
    let identifier = |key: Option<&str>, nonce| get(FX, key).identifier(nonce);
    for key in
        ["short", "order_2027-01-01", "sixteen or more, with spaces", &get(FX, None).buy_again(1)]
    {
        let digest = identifier(Some(key), 1);
        assert_eq!((digest.len(), &digest), (36, &identifier(Some(key), 2)));
    }
    assert_ne!(identifier(None, 1), identifier(None, 2));
}

#[test]
fn two_wallets_with_one_key_send_different_identifiers() {
    let (url, key) = (FX.parse().unwrap(), Some("weather-lookup-001"));
    let identifier = |payer| {
        let buyer = Buyer { agent: Buyer::LOCAL, payer, network: Network::Testnet };
        let request =
            Request { method: "GET", url: &url, headers: &[], content: Content::Body(b"") };
        Purchase::of(buyer, request, None, key, None).identifier(1)
    };
    assert_ne!(identifier("GALICE"), identifier("GBOB"));
}

#[test]
fn headers_count_by_name_in_any_order_and_by_value() {
    let url = FX.parse().unwrap();
    let of = |headers: &[(&str, &[u8])]| {
        let request = Request { method: "GET", url: &url, headers, content: Content::Body(b"") };
        Purchase::of(BUYER, request, None, None, None).request
    };
    let both = of(&[("x-a", b"1"), ("x-b", b"2")]);
    assert_eq!(both, of(&[("x-b", b"2"), ("x-a", b"1")]));
    for other in [of(&[]), of(&[("x-a", b"1")]), of(&[("x-a", b"2"), ("x-b", b"1")])] {
        assert_ne!(both, other);
    }
}
