//! What each result gives as the seller's answer, held against what the seller sent.

use std::rc::Rc;

use serde_json::Value;

use super::{
    Rule, Violation,
    evidence::{CROSSING, Evidence, Sending, Signature, answer},
    money::own_payments,
    order::{Order, is_dry_run, result_of},
};
use crate::{
    record::{Call, Exchange, Message, Moment, Outcome},
    scenario::party,
};

/// Why the answer in a pay call's result is not that purchase's own, if it is not.
pub(super) fn foreign_answer(evidence: &Evidence, call: &Call, ended: Moment) -> Option<String> {
    let result = result_of(call);
    if is_dry_run(call) {
        return None;
    }
    let paid = own_payments(evidence, call).flat_map(Signature::answers);
    let mut own: Vec<_> = paid.filter(|(arrived, _)| *arrived < ended).collect();
    if result["money"] == "none" {
        let unpaid = evidence.history.wire.iter().filter(|exchange| {
            (call.started..ended).contains(&exchange.sent)
                && exchange.from == party::AGENT
                && exchange.to != party::RPC
                && exchange.authorization.is_none()
        });
        own.extend(unpaid.filter_map(answer));
    }
    if result["ok"] == true && own.is_empty() {
        return Some("`ok` is true, but no seller answered this purchase".into());
    }

    let body = &result["body"];
    if result["incomplete"] == true && result["money"] != "none" {
        return foreign_part(evidence, call, body);
    }
    if result["ok"] != true || own.iter().any(|(_, reply)| has_body(reply, body)) {
        return None;
    }
    // A body that matches none may have been decoded, cut or redacted.
    let mut all = evidence.signatures.iter().flat_map(Signature::answers);
    all.any(|(_, reply)| has_body(reply, body))
        .then(|| "`body` is the answer to another purchase".into())
}

/// A part is the start of one reply to the purchase's payment, so never two bodies joined.
fn foreign_part(evidence: &Evidence, call: &Call, body: &Value) -> Option<String> {
    let part = body.as_str().filter(|_| result_of(call)["bodyEncoding"].is_null())?;
    // An endless body is the fault layer's own spaces, and an MCP reply is framed.
    let begins_it = |exchange: &Exchange| {
        let begins = |reply: &Message| reply.body.starts_with(part.trim_end().as_bytes());
        !exchange.procedures.is_empty() || exchange.reply().is_some_and(begins)
    };
    let mut exchanges = own_payments(evidence, call).flat_map(Signature::exchanges);
    (!exchanges.any(begins_it)).then(|| "`body` is no start of this purchase's answer".into())
}

fn has_body(reply: &Message, body: &Value) -> bool {
    let Some(json) = reply.json() else {
        return body.as_str().is_some_and(|text| text.as_bytes() == reply.body);
    };
    let of_tool = [&json["result"]["structuredContent"], &json["result"]["content"][0]["text"]];
    !body.is_null() && (json == *body || of_tool.contains(&body))
}

/// An answer that was paid for and arrived, of which every waiting call gave only a refusal.
pub(super) fn withheld(sending: &Sending) -> Option<Violation> {
    let (arrived, is_whole) = match &sending.exchange.outcome {
        Some((began, Outcome::Partial(reply)))
            if !reply.is_refusal() && sending.exchange.procedures.is_empty() =>
        {
            (*began, false)
        }
        _ => (sending.answered()?, true),
    };
    let refuses = |order: &Rc<Order>| {
        let Some(ended) = order.call.ended.filter(|ended| *ended > arrived) else { return false };
        let had_stopped_waiting = match order.result()["code"].as_str() {
            Some("STELLARSIGHT_CANCELLED") => true,
            Some("STELLARSIGHT_TIMEOUT") => ended.at < arrived.at + CROSSING,
            _ => false,
        };
        // Past the operator's limit on its size, a whole answer is given as a part too.
        let is_limited = order.call.settings.contains_key("STELLARSIGHT_MAX_ANSWER_MIB");
        let has_part = order.result()["incomplete"] == true && (!is_whole || is_limited);
        order.result()["ok"] == false && !has_part && !had_stopped_waiting
    };
    if !sending.orders.iter().all(refuses) {
        return None;
    }
    let code = &sending.orders.last()?.result()["code"];
    let detail = format!("the seller answered a paid request, but the caller was told {code}");
    Some(sending.violates(Rule::Delivered, detail))
}
