//! From the Bazaar's answer to a tool's result.

use rail402_mcp::Tool;
use serde_json::{Value, json, value::RawValue};
use stellarsight_core::{Asset, Network, text};

use crate::fixture::{Fixture, ID, PAYEE, USDC, item, page};

/// The search result for [`item`] with some of its fields, named by JSON pointer, replaced.
async fn result_with(path: &str, changes: &[(&str, Value)]) -> Value {
    let mut item = item();
    for (pointer, value) in changes {
        *item.pointer_mut(pointer).unwrap() = value.clone();
    }
    let fixture = Fixture::answering(page(&[item]));
    fixture.call_at(path, Tool::Search, json!({ "query": "snow" })).await["results"][0].take()
}

async fn testnet_result(changes: &[(&str, Value)]) -> Value {
    result_with("/mcp/testnet", changes).await
}

#[tokio::test]
async fn a_search_result_has_rail402s_shape() {
    let result =
        Fixture::answering(page(&[item()])).call(Tool::Search, json!({ "query": "snow" })).await;
    let expected = json!({
        "ok": true, "network": "stellar:testnet",
        "results": [{
            "listingId": ID, "type": "http", "resource": "https://snow.example/resorts/:name",
            "method": "GET", "toolName": null, "transport": null, "routeTemplate": "/resorts/:name",
            "callable": true, "notCallableReason": null, "withinPolicy": true,
            "prices": [{
                "scheme": "exact", "amount": "0.0025", "atomic": "25000", "asset": "USDC",
                "assetContract": USDC, "decimals": 7, "payTo": PAYEE, "feesSponsored": true,
                "receivable": true, "withinPolicy": true,
            }],
            "trust": "origin_verified", "settlements": 7,
            "seller": { "serviceName": "Snow report", "description": "Depth at the summit.", "tags": ["snow"] },
            "input": {
                "schema": { "input": { "type": "object" } }, "example": { "units": "cm" },
                "pathParams": ["name"],
            },
            "output": { "example": { "depth": 140 } },
        }],
        "nextCursor": null, "partialResults": false, "search": { "method": "hybrid" },
    });
    assert_eq!(result, expected);
}

#[tokio::test]
async fn the_default_policy_judges_each_price() {
    let other = Asset::well_known(Network::Testnet, "SXT").unwrap().contract;
    let (amount, scheme, extra) = ("/accepts/0/amount", "/accepts/0/scheme", "/accepts/0/extra");
    for (changes, whole, within) in [
        (vec![(amount, json!("1000000"))], json!("0.1"), true),
        (vec![(amount, json!("1000001"))], json!("0.1000001"), false),
        (vec![(amount, json!("120000000"))], json!("12"), false),
        (vec![(amount, json!("0"))], json!("0"), false),
        (vec![(amount, json!("025000"))], Value::Null, false),
        (vec![(amount, json!("0.5"))], Value::Null, false),
        (vec![(extra, json!({}))], json!("0.0025"), false),
        (vec![(scheme, json!("upto")), (extra, json!({}))], json!("0.0025"), true),
        (vec![(scheme, json!("deferred"))], json!("0.0025"), false),
        // The Bazaar calls this token USDC too.
        (vec![("/accepts/0/asset", json!(other))], json!("0.0025"), false),
        (vec![("/rail402/options/0/decimals", json!(2))], json!("0.0025"), true),
    ] {
        let result = testnet_result(&changes).await;
        let price = &result["prices"][0];
        assert_eq!(
            (&price["amount"], &price["withinPolicy"]),
            (&whole, &json!(within)),
            "{changes:?}"
        );
        assert_eq!((&result["withinPolicy"], &result["callable"]), (&json!(within), &json!(true)));
    }
    let unchecked = [("/accepts/0/asset", json!(other)), ("/rail402/options", json!([]))];
    let price = testnet_result(&unchecked).await["prices"][0].take();
    assert_eq!(
        json!([price["asset"], price["amount"], price["decimals"]]),
        json!([other, null, null])
    );
}

#[tokio::test]
async fn pubnet_has_no_ceiling_and_only_the_exact_scheme() {
    let usdc = Asset::well_known(Network::Pubnet, "USDC").unwrap().contract;
    let offer = |scheme| {
        json!({ "scheme": scheme, "network": "stellar:pubnet", "amount": "5000000000", "asset": usdc,
                "payTo": PAYEE, "extra": { "areFeesSponsored": true } })
    };
    let changes = [
        ("/accepts", json!([item()["accepts"][0], offer("upto"), offer("exact")])),
        ("/rail402/listings/0/network", json!("stellar:pubnet")),
    ];
    let result = result_with("/mcp/pubnet", &changes).await;
    let prices = result["prices"].as_array().unwrap().iter();
    let verdicts: Value =
        prices.map(|p| json!([p["scheme"], p["amount"], p["withinPolicy"]])).collect();
    assert_eq!(verdicts, json!([["upto", "500", false], ["exact", "500", true]]));
    assert_eq!(result["withinPolicy"], true);
}

#[tokio::test]
async fn callable_judges_the_form_of_the_url() {
    let of_length = |bytes: usize| format!("https://a.example/{}", "p".repeat(bytes - 18));
    for (url, reason) in [
        ("https://a.example:443/x", None),
        (&of_length(2048), None),
        (&of_length(2049), Some("the URL is longer than 2048 bytes")),
        ("http://a.example/x", Some("the URL is not https")),
        ("mcp://tool/x", Some("the URL is not https")),
        ("https://a.example:8443/x", Some("the URL's port is not 443")),
        ("https://me@a.example/x", Some("the URL has credentials")),
        ("https://a.example/\tx", Some("the URL has control or invisible characters")),
        ("/x", Some("the URL is malformed")),
    ] {
        let result = testnet_result(&[("/resource", json!(url))]).await;
        assert_eq!(
            json!([result["callable"], result["notCallableReason"]]),
            json!([reason.is_none(), reason])
        );
    }
    assert_eq!(testnet_result(&[("/type", json!("a2a"))]).await["callable"], false);
}

#[tokio::test]
async fn seller_text_is_cleaned_and_bounded() {
    let info = "/extensions/bazaar/info";
    let result = testnet_result(&[
        ("/serviceName", json!(format!("\u{202e}\u{1b}{}", "n".repeat(201)))),
        ("/description", json!("🏔".repeat(501))),
        ("/tags", json!(vec!["t".repeat(65); 17])),
        ("/resource", json!("https://a.example/\u{e0041}x")),
        (&format!("{info}/input/queryParams"), json!({ "un\u{200b}its": "c\u{7}m" })),
        (&format!("{info}/output/example"), json!(vec!["x".repeat(900); 20])),
    ])
    .await;
    let seller = json!({
        "serviceName": "n".repeat(200) + "…",
        "description": "🏔".repeat(500) + "…",
        "tags": vec!["t".repeat(64) + "…"; 16],
    });
    assert_eq!(result["seller"], seller);
    assert_eq!(result["resource"], "https://a.example/x");
    assert_eq!(result["input"]["example"], json!({ "units": "cm" }));
    assert_eq!(result["output"], json!({}));
}

/// The cleaner passes most JSON on unparsed. That must never differ from cleaning it in full.
#[test]
fn json_that_is_passed_on_unparsed_needed_no_cleaning() {
    fn text(random: &mut fastrand::Rng, limit: usize) -> String {
        let odd = [
            "\"", "\\", "\\u0007", ":,{[ ", "\n", "é", "\u{7f}", "\u{8}", "\u{c}", "\u{1b}",
            "\u{200b}",
        ];
        match random.u8(..12) {
            0 => "x".repeat(limit + random.usize(..2)),
            1 | 2 => format!("a{}b", odd[random.usize(..odd.len())]),
            _ => "plain".into(),
        }
    }
    fn value(random: &mut fastrand::Rng, depth: u8) -> Value {
        match random.u8(..if depth < 3 { 12 } else { 4 }) {
            0 => json!(1.50),
            1..4 => text(random, 1000).into(),
            4 => json!(vec![0; random.usize(100..=101)]),
            5 => (0..random.u8(10..14)).fold(json!(0), |inner, _| json!([inner])),
            6 => json!(vec!["x".repeat(960); random.usize(17..=18)]),
            7 | 8 => (0..2).map(|_| value(random, depth + 1)).collect(),
            _ => (0..2).map(|_| (text(random, 128), value(random, depth + 1))).collect(),
        }
    }
    let (mut random, mut unparsed) = (fastrand::Rng::with_seed(402), 0);
    for _ in 0..1_000 {
        let value = value(&mut random, 0);
        let written = if random.u8(..5) == 0 { format!("{value:#}") } else { value.to_string() };
        let raw = RawValue::from_string(written).unwrap();
        let cleaned = text::clean_raw_json(&raw);
        unparsed += usize::from(matches!(cleaned, Some(std::borrow::Cow::Borrowed(_))));
        let expected = text::clean_json(&value).map(|value| value.to_string());
        assert_eq!(cleaned.as_deref().map(RawValue::get), expected.as_deref());
    }
    assert!((200..800).contains(&unparsed), "{unparsed} of 1000 took the short way");
}

#[tokio::test]
async fn a_page_is_held_to_its_limit_and_network_and_survives_a_broken_row() {
    let mut elsewhere = item();
    elsewhere["rail402"]["listings"][0] = json!({ "id": "other", "network": "stellar:pubnet" });
    let rows = [vec![elsewhere, json!(7)], vec![item(); 12]].concat();
    let fixture = Fixture::answering(page(&rows));
    let result = fixture.call(Tool::Search, json!({ "query": "snow", "limit": 20 })).await;
    let ids: Vec<_> =
        result["results"].as_array().unwrap().iter().map(|r| &r["listingId"]).collect();
    assert_eq!(ids, [ID; 10]);
    assert_eq!(result["partialResults"], true);
}

#[tokio::test]
async fn each_failure_of_the_bazaar_has_its_code() {
    let complaint = json!({ "code": "search_invalid_cursor", "reason": "No such cursor." });
    let coded = json!({ "error": complaint }).to_string();
    let of_size =
        |bytes: usize| page(&[]).to_string() + &" ".repeat(bytes - page(&[]).to_string().len());
    let (unavailable, rejected) = (json!("discovery_unavailable"), json!("discovery_rejected"));
    for (status, body, code, details) in [
        (500, coded.clone(), &unavailable, json!({ "status": 500 })),
        (429, coded.clone(), &unavailable, json!({ "status": 429 })),
        (502, "<html>".into(), &unavailable, Value::Null),
        (307, "{}".into(), &unavailable, Value::Null),
        (400, coded.clone(), &rejected, json!({ "upstream": complaint })),
        (404, "<html>".into(), &rejected, Value::Null),
        (200, "<html>".into(), &rejected, Value::Null),
        (200, "{}".into(), &rejected, Value::Null),
        (200, of_size(2 * 1024 * 1024 + 1), &rejected, Value::Null),
        (200, of_size(2 * 1024 * 1024), &Value::Null, Value::Null),
    ] {
        let fixture = Fixture::new(&[], move || (status, body.clone()));
        let error = fixture.call(Tool::Search, json!({ "query": "snow" })).await["error"].take();
        assert_eq!((&error["code"], &error["details"]), (code, &details), "{status}");
        assert_eq!(error["retryable"] == true, *code == unavailable);
        assert_eq!(fixture.requests.lock().len(), 1);
    }
}

#[tokio::test]
async fn a_panic_fails_one_call_and_frees_its_slot() {
    let fixture = Fixture::new(&[], || panic!("a bug"));
    for _ in 0..9 {
        let result = fixture.call(Tool::Get, json!({ "listingId": ID })).await;
        insta::allow_duplicates!(
            insta::assert_snapshot!(result, @r#"{"ok":false,"error":{"code":"tool_internal_error","reason":"The tool failed inside the server.","retryable":false,"paid":"none"}}"#)
        );
    }
    assert!(fixture.metrics().contains(r#"outcome="tool_internal_error"} 9"#));
}
