//! Approval by elicitation, in both generations of the protocol.

use serde_json::{Value, json};

use super::{host::Host, rig::Rig};

fn rig() -> (Rig, Value) {
    let rig = Rig::new(
        r#"
        sell."/report" = "0.05 USDC"
        env.STELLARSIGHT_APPROVE_ABOVE = "0.02"
        "#,
    );
    let report = json!({"url": rig.seller("/report")});
    (rig, report)
}

fn can_ask() -> Value {
    json!({"elicitation": {}})
}

fn yes() -> Value {
    json!({"action": "accept", "content": {"approve": true}})
}

/// Calls again with an answer, and returns the call's raw result.
fn answer(host: &mut Host, arguments: &Value, state: &Value, answer: Value) -> Value {
    let params = json!({
        "name": "stellarsight_pay",
        "arguments": arguments,
        "requestState": state,
        "inputResponses": {"approve": answer},
    });
    host.request("tools/call", params);
    host.read()["result"].clone()
}

fn question(host: &mut Host, arguments: &Value) -> Value {
    host.begin_paying(arguments);
    let question = host.read()["result"].clone();
    assert_eq!(question["resultType"], "input_required", "{question}");
    question
}

#[test]
fn a_host_of_2025_is_asked_within_the_call() {
    let (rig, report) = rig();
    let mut host = Host::of_2025(&rig, can_ask());
    host.begin_paying(&report);
    let question = host.read();
    let (payee, url) = (rig.world.address("seller"), rig.seller("/report"));
    assert_eq!(question["method"], "elicitation/create");
    assert_eq!(
        question["params"]["message"],
        format!("Pay 0.05 USDC to {payee} on stellar:testnet for {url}")
    );
    assert_eq!(rig.signatures(), 0);
    host.write(json!({"id": question["id"], "result": yes()}));
    assert_eq!(host.result()["money"], "moved");
}

#[test]
fn only_an_explicit_yes_approves() {
    let (rig, report) = rig();
    let (mut older, mut newer) = (Host::of_2025(&rig, can_ask()), Host::of_2026(&rig, can_ask()));
    for reply in [
        json!({"action": "decline"}),
        json!({"action": "cancel", "content": {"approve": true}}),
        json!({"action": "accept"}),
        json!({"action": "accept", "content": {"approve": false}}),
    ] {
        older.begin_paying(&report);
        let id = older.read()["id"].clone();
        older.write(json!({"id": id, "result": reply}));
        assert_eq!(older.result()["code"], "STELLARSIGHT_APPROVAL_DECLINED");

        let state = question(&mut newer, &report)["requestState"].clone();
        let result = answer(&mut newer, &report, &state, reply);
        assert_eq!(result["structuredContent"]["code"], "STELLARSIGHT_APPROVAL_DECLINED");
    }
    assert_eq!(rig.signatures(), 0);
}

#[test]
fn a_host_that_cannot_ask_gets_a_code_and_the_quote() {
    let (rig, report) = rig();
    for capabilities in [json!({}), json!({"elicitation": {"url": {}}})] {
        for start in [Host::of_2025, Host::of_2026] {
            let result = start(&rig, capabilities.clone()).pay(&report);
            assert_eq!(result["code"], "STELLARSIGHT_APPROVAL_REQUIRED");
            assert_eq!(result["quote"]["price"], "0.05 USDC");
        }
    }
    assert_eq!(rig.signatures(), 0);
}

#[test]
fn cancelling_the_call_withdraws_its_question() {
    let (rig, report) = rig();
    let mut host = Host::of_2025(&rig, can_ask());
    let call = host.begin_paying(&report);
    let question = host.read()["id"].clone();
    host.write(json!({"method": "notifications/cancelled", "params": {"requestId": call}}));
    assert_eq!(host.read()["params"]["requestId"], question);
    host.write(json!({"id": question, "result": yes()}));
    host.stdin = None;
    host.server.wait().unwrap();
    assert_eq!(rig.signatures(), 0);
}

#[test]
fn a_host_of_2026_calls_again_with_an_answer_that_pays_once() {
    let (rig, report) = rig();
    let mut host = Host::of_2026(&rig, can_ask());
    let asked = question(&mut host, &report);
    assert_eq!(asked["inputRequests"]["approve"]["method"], "elicitation/create");
    let paid = answer(&mut host, &report, &asked["requestState"], yes());
    assert_eq!(paid["structuredContent"]["money"], "moved");
    let replayed = answer(&mut host, &report, &asked["requestState"], yes());
    assert_eq!(replayed["structuredContent"]["repeat"], true);
    let mut anew = report.clone();
    anew["idempotencyKey"] = replayed["structuredContent"]["buyAgain"].clone();
    let replayed = answer(&mut host, &anew, &asked["requestState"], yes());
    assert_eq!(replayed["resultType"], "input_required");
    assert_eq!(rig.signatures(), 1);
}

#[test]
fn an_answer_covers_neither_an_invented_question_nor_another_call_nor_another_price() {
    let (rig, report) = rig();
    let mut host = Host::of_2026(&rig, can_ask());
    let invented = answer(&mut host, &report, &json!("0".repeat(32)), yes());
    assert_eq!(invented["resultType"], "input_required");

    let other_call = json!({"url": report["url"], "idempotencyKey": "another"});
    let moved = answer(&mut host, &other_call, &invented["requestState"], yes());
    assert_eq!(moved["resultType"], "input_required");

    let asked = question(&mut host, &report);
    rig.change(r#"sell."/report" = "0.09 USDC""#);
    let dearer = answer(&mut host, &report, &asked["requestState"], yes());
    let message = dearer["inputRequests"]["approve"]["params"]["message"].as_str().unwrap();
    assert!(message.starts_with("Pay 0.09 USDC"), "{message}");
    assert_eq!(rig.signatures(), 0);
}

#[test]
fn a_model_cannot_approve_through_the_arguments() {
    let (rig, mut report) = rig();
    let mut host = Host::of_2026(&rig, can_ask());
    report["requestState"] = question(&mut host, &report)["requestState"].clone();
    report["inputResponses"] = json!({"approve": yes()});
    assert_eq!(host.pay(&report)["code"], "STELLARSIGHT_BAD_REQUEST");
    assert_eq!(rig.signatures(), 0);
}
