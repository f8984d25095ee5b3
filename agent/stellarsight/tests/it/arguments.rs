//! Arguments as hosts and models really send them.

use serde_json::{Value, json};
use stellarsight::Tool;

use crate::offline::Offline;

async fn call(tool: Tool, arguments: Value) -> Value {
    Offline::with_key().agent().call(tool, arguments).await
}

#[tokio::test]
async fn a_broken_argument_is_named_with_the_form_expected() {
    let url = "https://seller.example/";
    let cases = [
        (Tool::Search, json!({})),
        (Tool::Search, json!({"query": "  "})),
        (Tool::Search, json!({"query": ["rates"]})),
        (Tool::Search, json!({"query": "rates", "limit": 0})),
        (Tool::Search, json!({"query": "rates", "limit": "5.5"})),
        (Tool::Search, json!({"query": "rates", "maxPrice": "0.01"})),
        (Tool::Browse, json!({"type": "grpc"})),
        (Tool::Browse, json!({"offset": -1})),
        (Tool::Describe, json!({"id": null})),
        (Tool::Budget, json!("all")),
        (Tool::Pay, json!({})),
        (Tool::Pay, json!({"url": "/v1/fx"})),
        (Tool::Pay, json!({"url": url, "maxPrice": "1.0"})),
        (Tool::Pay, json!({"url": url, "maxPrice": -5})),
        (Tool::Pay, json!({"url": url, "maxPrice": "9".repeat(40)})),
        (Tool::Pay, json!({"url": url, "method": "FETCH"})),
        (Tool::Pay, json!({"url": url, "timeoutMs": 999})),
        (Tool::Pay, json!({"url": url, "dryRun": "maybe"})),
        (Tool::Pay, json!({"url": url, "params": "a=1"})),
        (Tool::Pay, json!({"url": url, "params": {"text": "x".repeat(3 << 20)}})),
        (Tool::Pay, json!({"url": url, "dry_run": true})),
        (Tool::Pay, json!({"paymentId": "12"})),
    ];
    let mut reasons = String::new();
    for (tool, arguments) in cases {
        let result = call(tool, arguments).await;
        assert_eq!(result["code"], "STELLARSIGHT_BAD_REQUEST", "{result}");
        reasons += &format!("{}: {}\n", tool.name(), result["reason"].as_str().unwrap());
    }
    insta::assert_snapshot!(reasons);
}

#[tokio::test]
async fn lossless_forms_blanks_and_a_hosts_own_extras_get_past_the_check() {
    for limit in [json!("5"), json!(5.0), json!(" 5 "), json!(""), json!(null)] {
        let arguments = json!({"query": 2026, "limit": limit, "maxPrice": 100.0, "sessionId": "a"});
        assert_eq!(call(Tool::Search, arguments).await["code"], "STELLARSIGHT_INDEX_UNREACHABLE");
    }
}

#[tokio::test]
async fn a_refused_payment_still_has_a_receipt_that_says_nothing_moved() {
    let result = call(Tool::Pay, json!({"url": 7})).await;
    assert_eq!((&result["money"], &result["paid"]), (&json!("none"), &json!(false)));
    assert_eq!((&result["status"], &result["timings"]["totalMs"]), (&json!(0), &json!(0)));
}

#[tokio::test]
async fn a_key_pasted_into_an_argument_is_not_echoed() {
    let seed = format!("S{}", "A2".repeat(27) + "B");
    let result = call(Tool::Pay, json!({"url": "https://seller.example/", "maxPrice": seed})).await;
    assert!(result["reason"].as_str().unwrap().contains("[redacted]"), "{result}");
}
