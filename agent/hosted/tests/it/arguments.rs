//! From a tool's arguments to the Bazaar's request.

use rail402_mcp::Tool;
use serde_json::{Value, json};

use crate::fixture::{Fixture, ID, PAYEE, USDC, access_key, page};

const SEARCH: &str = "http://127.0.0.1:1/bazaar/discovery/search";

#[tokio::test]
async fn arguments_become_query_parameters_and_nothing_else() {
    let fixture = Fixture::answering(page(&[]));
    let price = format!("limit=5&asset={USDC}&maxPrice=0.05");
    for (mut arguments, expected) in [
        (json!({}), "limit=5".to_owned()),
        (json!({ "limit": 10 }), "limit=10".into()),
        (json!({ "limit": 20 }), "limit=10".into()),
        (json!({ "limit": "3" }), "limit=3".into()),
        (json!({ "limit": 3.0 }), "limit=3".into()),
        (json!({ "type": "", "limit": null, "maxPrice": "", "cursor": null }), "limit=5".into()),
        (json!({ "type": "mcp", "payTo": PAYEE }), format!("limit=5&type=mcp&payTo={PAYEE}")),
        (json!({ "cursor": "a&network=b#\r\n" }), "limit=5&cursor=a%26network%3Db%23%0D%0A".into()),
        (json!({ "maxPrice": { "amount": "0.05" } }), price.clone()),
        (json!({ "maxPrice": { "amount": 0.05, "asset": "usdc" } }), price.clone()),
        (json!({ "maxPrice": format!(r#"{{"amount":"0.05","asset":"{USDC}"}}"#) }), price.clone()),
    ] {
        arguments["query"] = "neige été".into();
        assert_eq!(fixture.call(Tool::Search, arguments.clone()).await["ok"], true, "{arguments}");
        let url =
            format!("{SEARCH}?query=neige+%C3%A9t%C3%A9&network=stellar%3Atestnet&{expected}");
        assert_eq!(fixture.last_url(), url);
    }
}

#[tokio::test]
async fn each_bound_is_inclusive() {
    let arguments = json!({
        "query": "雪".repeat(500), "cursor": "c".repeat(512), "limit": 1,
        "maxPrice": { "amount": "999999999999999.000000100000000000" },
        "payTo": format!("M{}", "A".repeat(68)),
    });
    assert_eq!(Fixture::answering(page(&[])).call(Tool::Search, arguments).await["ok"], true);
}

#[tokio::test]
async fn a_bad_argument_is_named_and_the_bazaar_is_not_asked() {
    let fixture = Fixture::answering(page(&[]));
    let amount = |amount: &str| json!({ "maxPrice": { "amount": amount } });
    for (overrides, path) in [
        (json!({ "query": "" }), "query"),
        (json!({ "query": 7 }), "query"),
        (json!({ "query": "q".repeat(501) }), "query"),
        (json!({ "type": "HTTP" }), "type"),
        (json!({ "limit": 0 }), "limit"),
        (json!({ "limit": 21 }), "limit"),
        (json!({ "limit": 2.5 }), "limit"),
        (json!({ "payTo": &PAYEE[1..] }), "payTo"),
        (json!({ "cursor": "c".repeat(513) }), "cursor"),
        (json!({ "network": "stellar:pubnet" }), "(root)"),
        (json!({ "maxPrice": "0.05" }), "maxPrice"),
        (json!({ "maxPrice": {} }), "maxPrice.amount"),
        (json!({ "maxPrice": { "amount": "1", "currency": "USD" } }), "maxPrice"),
        (json!({ "maxPrice": { "amount": "1", "asset": "XLM" } }), "maxPrice.asset"),
        (amount("0.00000001"), "maxPrice.amount"),
        (amount("01"), "maxPrice.amount"),
        (amount("1."), "maxPrice.amount"),
        (amount("-1"), "maxPrice.amount"),
        (amount("1000000000000000"), "maxPrice.amount"),
        (amount("1.0000000000000000000"), "maxPrice.amount"),
    ] {
        let mut arguments = json!({ "query": "snow" });
        arguments.as_object_mut().unwrap().extend(overrides.as_object().cloned().unwrap());
        let error = fixture.call(Tool::Search, arguments).await["error"].take();
        assert_eq!((&error["code"], paths(&error)), (&json!("tool_input_invalid"), vec![path]));
    }
    for id in ["", "../settlements", &ID[1..], &ID.replace('0', "g"), &ID.replace('-', "")] {
        let result = fixture.call(Tool::Get, json!({ "listingId": id, "other": 1 })).await;
        assert_eq!(paths(&result["error"]), ["listingId"], "{id}");
    }
    assert!(fixture.requests.lock().is_empty());
}

fn paths(error: &Value) -> Vec<&str> {
    let issues = error["details"]["issues"].as_array().unwrap();
    issues.iter().map(|issue| issue["path"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn an_error_repeats_five_issues_at_most_and_no_secret() {
    let seed = format!("S{}", "B".repeat(55));
    let keys =
        [seed.clone()].into_iter().chain((0..50).map(|n| format!("{n} {}", "é ".repeat(90))));
    let arguments: Value = keys.map(|key| (key, 1)).collect();
    let error = Fixture::answering(page(&[])).call(Tool::Search, arguments).await["error"].take();
    assert_eq!(paths(&error), ["query", "(root)", "(root)", "(root)", "(root)"]);
    assert_eq!(error["details"]["issues"][1]["message"], "has the unknown key \"[redacted]\"");
    assert!(!error.to_string().contains(&seed));
}

#[tokio::test]
async fn only_an_endpoint_with_a_key_names_its_clients_and_the_key_never_comes_back() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, access_key() + "\n").unwrap();
    let echo = || {
        let reason = format!("{} was revoked", access_key());
        (403, json!({ "error": { "code": "forbidden", "reason": reason } }).to_string())
    };
    let headers_sent = |fixture: &Fixture| format!("{:?}", fixture.requests.lock()[0].headers());

    let keyed =
        Fixture::new(&[("RAIL402_MCP_UPSTREAM_KEY_FILE", file.path().to_str().unwrap())], echo);
    let result = keyed.call(Tool::Get, json!({ "listingId": ID.to_uppercase() })).await;
    assert_eq!(keyed.last_url(), format!("http://127.0.0.1:1/bazaar/discovery/resources/{ID}"));
    assert_eq!(
        keyed.requests.lock()[0].headers()["authorization"],
        format!("Bearer {}", access_key())
    );
    assert_eq!(
        headers_sent(&keyed),
        r#"{"accept": "application/json", "authorization": Sensitive, "x-rail402-client": "9ee176a27f3b2848274ec27d56d41e48"}"#
    );
    assert_eq!(
        result["error"]["reason"],
        "The Bazaar refused the request with 403: [redacted] was revoked"
    );
    assert!(!result.to_string().contains(&access_key()));

    let keyless = Fixture::answering(page(&[]));
    keyless.call(Tool::Search, json!({ "query": "snow" })).await;
    assert_eq!(headers_sent(&keyless), r#"{"accept": "application/json"}"#);
}
