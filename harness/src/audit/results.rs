//! What the agent told its caller, held against what happened.

use std::sync::OnceLock;

use jsonschema::Validator;
use serde_json::Value;
use stellarsight::Tool;
use stellarsight_rejection::Code;

use super::{Rule, Violation, answers, evidence::Evidence, money};

pub(super) fn audit(evidence: &Evidence) -> Vec<Violation> {
    let mut violations = Vec::new();
    for call in &evidence.history.calls {
        let (Some(result), Some(ended)) = (&call.answer.result, call.ended) else { continue };
        let mut findings =
            vec![(Rule::ValidResult, invalid(call.tool, result)), (Rule::Coded, uncoded(result))];
        if call.tool == Tool::Pay {
            findings.push((Rule::MoneyTrue, money::untrue_result(evidence, call, ended)));
            findings.push((Rule::OwnAnswer, answers::foreign_answer(evidence, call, ended)));
        } else if call.tool == Tool::Budget {
            findings.push((Rule::MoneyTrue, money::untrue_recent(evidence, call, ended)));
        }
        for (rule, finding) in findings {
            let step = Some(call.step.clone());
            violations.extend(finding.map(|detail| Violation {
                rule,
                detail,
                step,
                exchange: None,
            }));
        }
    }
    for signature in &evidence.signatures {
        violations.extend(money::denied(evidence, signature));
        violations.extend(signature.sendings.iter().filter_map(answers::withheld));
    }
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
