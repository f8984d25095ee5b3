//! What a host gets from `stellarsight mcp`, and what counts as having reached it.

use serde_json::{Value, json};

use super::{host::Host, rig::Rig};

const FX: &str = r#"sell."/fx" = "0.01 USDC""#;

#[test]
fn a_hosts_identical_call_gets_the_stored_answer_and_a_key_that_buys_anew() {
    let rig = Rig::new(FX);
    let mut host = Host::of_2025(&rig, json!({}));
    let mut fx = json!({"url": rig.seller("/fx")});
    for purchases in 1..=10 {
        let bought = host.pay(&fx);
        assert_eq!((&bought["money"], &bought["repeat"]), (&json!("moved"), &Value::Null));
        let repeat = host.pay(&fx);
        assert_eq!((&repeat["txHash"], &repeat["repeat"]), (&bought["txHash"], &json!(true)));
        assert_eq!(rig.transfers(), purchases);
        fx["idempotencyKey"] = repeat["buyAgain"].clone();
    }
}

#[test]
fn the_answer_to_a_cancelled_request_is_kept_for_its_repeat() {
    let rig = Rig::new(FX);
    let (mut host, fx) = (Host::of_2025(&rig, json!({})), json!({"url": rig.seller("/fx")}));
    let (held, id) = rig.hold("answered", || host.begin_paying(&fx));
    host.cancel(id);
    drop(held);
    let repeat = host.pay(&fx);
    assert_eq!((&repeat["ok"], &repeat["repeat"]), (&json!(true), &json!(true)), "{repeat}");
    assert_eq!(rig.signatures(), 1);
}

#[test]
fn a_request_cancelled_before_signing_never_pays() {
    let rig = Rig::new(FX);
    let mut host = Host::of_2025(&rig, json!({}));
    let (held, id) = rig.hold("quoted", || host.begin_paying(&json!({"url": rig.seller("/fx")})));
    host.cancel(id);
    drop(held);
    host.stdin = None;
    assert!(host.server.wait().unwrap().success());
    assert_eq!(rig.signatures(), 0);
}

#[test]
fn an_answer_written_to_a_closed_pipe_is_kept_for_the_next_server() {
    let rig = Rig::new(FX);
    let (mut host, fx) = (Host::of_2025(&rig, json!({})), json!({"url": rig.seller("/fx")}));
    host.stdout = None;
    host.begin_paying(&fx);
    assert!(host.server.wait().unwrap().success());
    assert_eq!(Host::of_2025(&rig, json!({})).pay(&fx)["repeat"], true);
    assert_eq!(rig.transfers(), 1);
}

#[test]
fn a_long_call_reports_its_stages_and_then_that_it_still_runs() {
    let rig = Rig::new(FX);
    let mut host = Host::of_2026(&rig, json!({}));
    let params = json!({
        "name": "stellarsight_pay",
        "arguments": {"url": rig.seller("/fx")},
        "_meta": {"progressToken": "p"},
    });
    let (held, _) = rig.hold("sent", || host.request("tools/call", params));
    let reports = [(); 4].map(|()| host.read()["params"].clone());
    drop(held);
    let waiting = "Signed; waiting for the seller and the ledger";
    assert_eq!(
        reports.each_ref().map(|report| report["message"].as_str().unwrap()),
        ["Asking the seller", "The seller asks 0.01 USDC", waiting, waiting]
    );
    assert_eq!(reports.map(|report| report["progress"].as_f64().unwrap()), [1., 2., 3., 4.]);
    let result = std::iter::repeat_with(|| host.read()).find(|message| message["id"].is_u64());
    assert_eq!(result.unwrap()["result"]["structuredContent"]["money"], "moved");
}

#[test]
fn numbers_keep_their_digits_to_the_seller_and_back_in_both_copies() {
    let rig = Rig::new(r#"sell."/echo" = { price = "0.01 USDC", method = "POST", echo = true }"#);
    let digits = r#"{"rate":5.4300,"id":123456789012345678901234567890}"#;
    let params: Value = serde_json::from_str(digits).unwrap();
    let mut host = Host::of_2025(&rig, json!({}));
    let echo = json!({"url": rig.seller("/echo"), "method": "POST", "params": params});
    assert_eq!(host.pay(&echo)["body"]["body"], digits);

    rig.change(&format!("sell.'/rate' = {{ price = '0.01 USDC', answer = '{digits}' }}"));
    host.begin_paying(&json!({"url": rig.seller("/rate")}));
    let result = &host.read()["result"];
    assert_eq!(result["structuredContent"]["body"].to_string(), digits);
    assert!(result["content"][0]["text"].as_str().unwrap().contains(digits));
    assert!(result.get("isError").is_none());
}

#[test]
fn a_large_answer_is_read_to_its_end_in_parts_for_one_payment() {
    let book = "語\"".repeat(75_000);
    let rig = Rig::new(&format!(r#"sell."/book" = {{ price = "0.01 USDC", answer = '{book}' }}"#));
    let mut host = Host::of_2025(&rig, json!({}));
    let first = host.pay(&json!({"url": rig.seller("/book")}));
    let next = |part: &Value| {
        Some(host.pay(&json!({"paymentId": part["paymentId"], "offset": part.get("nextOffset")?})))
    };
    let mut read = String::new();
    for part in std::iter::successors(Some(first.clone()), next) {
        assert!(part["txHash"].is_string() && part["txHash"] == first["txHash"]);
        assert!(part.to_string().len() < 22_000);
        read += part["body"].as_str().unwrap();
    }
    assert!(read == book);
    assert_eq!(rig.transfers(), 1);
}
