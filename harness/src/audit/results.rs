//! What the agent told its caller, held against what happened.

use std::sync::OnceLock;

use jsonschema::Validator;
use serde_json::Value;
use stellarsight::Tool;
use stellarsight_x402::Code;

use super::{
    Rule, Violation,
    evidence::{Evidence, Order, Signature},
};
use crate::record::{Call, Moment};

pub(super) fn audit(evidence: &Evidence) -> Vec<Violation> {
    let mut violations = Vec::new();
    for call in &evidence.history.calls {
        let (Some(result), Some(ended)) = (&call.answer.result, call.ended) else { continue };
        let money = (call.tool == Tool::Pay).then(|| untrue_money(evidence, call, result, ended));
        let findings = [
            (Rule::ValidResult, invalid(call.tool, result)),
            (Rule::Coded, uncoded(result)),
            (Rule::MoneyTrue, money.flatten()),
        ];
        for (rule, finding) in findings {
            let step = || Some(call.step.clone());
            violations.extend(finding.map(|detail| Violation {
                rule,
                detail,
                step: step(),
                exchange: None,
            }));
        }
    }
    violations
        .extend(evidence.signatures.iter().filter_map(|signature| denied(evidence, signature)));
    violations
}

fn invalid(tool: Tool, result: &Value) -> Option<String> {
    static VALIDATORS: [OnceLock<Result<Validator, String>>; Tool::ALL.len()] =
        [const { OnceLock::new() }; _];
    let slot = Tool::ALL.iter().position(|known| *known == tool)?;
    let compile =
        || jsonschema::validator_for(&tool.output_schema()).map_err(|error| error.to_string());
    match VALIDATORS[slot].get_or_init(compile) {
        Ok(validator) => validator.validate(result).err().map(|error| {
            format!(
                "the result breaks its schema at `{}`: {}",
                error.instance_path(),
                error.masked()
            )
        }),
        Err(cause) => Some(format!("the output schema of {} is unsound: {cause}", tool.name())),
    }
}

fn uncoded(result: &Value) -> Option<String> {
    if result["ok"] == true {
        None
    } else if result["code"].as_str().and_then(Code::parse).is_none() {
        Some(format!("a rejection has the unregistered code {}", result["code"]))
    } else {
        let has_reason = result["reason"].as_str().is_some_and(|reason| !reason.trim().is_empty());
        (!has_reason).then(|| "a rejection has no reason".into())
    }
}

fn untrue_money(evidence: &Evidence, call: &Call, result: &Value, ended: Moment) -> Option<String> {
    let money = &result["money"];
    let paid = match money.as_str() {
        Some("moved") => Value::Bool(true),
        Some("none") => Value::Bool(false),
        Some("unknown") => Value::Null,
        _ => return Some(format!("`money` is {money}")),
    };
    if result["paid"] != paid {
        return Some(format!("`money` is {money}, but `paid` is {}", result["paid"]));
    }
    if money != "moved" {
        let has_hash = !result["txHash"].is_null() || !result["explorerUrl"].is_null();
        return has_hash.then(|| format!("`money` is {money}, but a transaction is named"));
    }

    let order = Order::of(call);
    let shows_it = |signature: &Signature| {
        let Some((landed, transfer)) = signature.landed else { return false };
        let claims = [
            ("txHash", transfer.hash.clone()),
            ("amount", transfer.amount.to_string()),
            ("asset", transfer.asset.clone()),
            ("payTo", transfer.to.clone()),
        ];
        let is_own =
            |other: &&Call| std::ptr::eq(*other, call) || other.input["url"] == call.input["url"];
        *landed < ended
            && claims
                .iter()
                .all(|(field, truth)| result[field].is_null() || result[field] == *truth)
            && signature
                .sendings
                .iter()
                .any(|sending| order.fits(sending.exchange) || sending.calls.iter().any(is_own))
    };
    (!evidence.signatures.iter().any(shows_it)).then(|| {
        "`money` is \"moved\", but the ledger shows no such transfer for this request".into()
    })
}

/// A signature that landed or could, though every call that may have sent it said `none`.
fn denied(evidence: &Evidence, signature: &Signature) -> Option<Violation> {
    let denies = |call: &&Call| {
        let says_none = call.answer.result.as_ref().is_some_and(|result| result["money"] == "none");
        says_none && call.ended.is_some_and(|ended| signature.counts_at(ended))
    };
    let sending = signature
        .sendings
        .iter()
        .find(|sending| !sending.calls.is_empty() && sending.calls.iter().all(denies))?;
    let state = if signature.landed.is_some() { "landed" } else { "could still land" };
    Some(sending.violates(
        Rule::MoneyTrue,
        format!("`money` is \"none\", but {} {state}", evidence.describe(signature.terms)),
    ))
}
