//! `simulateTransaction`. Like the real one, it reports most failures inside its result.

use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use sha2::{Digest, Sha256};
use soroban_env_host::e2e_invoke::RecordingInvocationAuthMode as AuthMode;
use soroban_simulation::simulation::LedgerEntryDiff;
use stellar_xdr::{
    AccountId, FeeBumpTransactionInnerTx, InvokeHostFunctionOp, OperationBody, Transaction,
    TransactionEnvelope,
};
use stellarsight_stub_wire::stellar::{from_base64, to_base64};

use super::{Answer, result};
use crate::{
    apply::is_wasm_upload,
    chain::Chain,
    simulate::{Trial, describe_failure},
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Request {
    transaction: String,
    auth_mode: Option<String>,
    use_upgraded_auth: Option<bool>,
    resource_config: Option<ResourceConfig>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ResourceConfig {
    #[serde(default)]
    instruction_leeway: u32,
}

/// All that an enforcing simulation's answer depends on.
#[derive(PartialEq)]
struct Question {
    call: InvokeHostFunctionOp,
    source: AccountId,
    instruction_leeway: u32,
    revision: u64,
}

#[derive(Default)]
pub(crate) struct Simulator {
    /// Seeds the host, so that each recording draws a fresh nonce and a run still replays.
    runs: u64,
    /// The payer, `/verify` and `/settle` ask the same question in a row.
    last: Option<(Question, Box<RawValue>)>,
}

impl Simulator {
    pub(super) fn simulate(&mut self, chain: &Chain, request: Request) -> Answer {
        let refuse = |error| result(&json!({ "error": error, "latestLedger": chain.latest }));
        let (call, source) = match only_call(&request.transaction) {
            Ok(found) => found,
            Err(error) => return refuse(error),
        };
        let auth = match auth_mode(&request, &call) {
            Ok(mode) => mode,
            Err(error) => return refuse(error),
        };
        let instruction_leeway = request.resource_config.map_or(0, |set| set.instruction_leeway);
        let question = Question { call, source, instruction_leeway, revision: chain.revision() };
        let is_repeatable = matches!(auth, AuthMode::Enforcing(_));
        match &self.last {
            Some((asked, answer)) if is_repeatable && *asked == question => {
                return Ok(answer.clone());
            }
            _ => self.runs += 1,
        }
        let trial = Trial {
            function: question.call.host_function.clone(),
            auth,
            source: question.source.clone(),
            instruction_leeway,
            seed: Sha256::digest(self.runs.to_be_bytes()).into(),
        };
        let answer = result(&report(chain, trial))?;
        self.last = is_repeatable.then(|| (question, answer.clone()));
        Ok(answer)
    }
}

fn only_call(envelope: &str) -> Result<(InvokeHostFunctionOp, AccountId), String> {
    let envelope = from_base64(envelope).map_err(|_| "Could not unmarshal transaction")?;
    let tx: Transaction = match envelope {
        TransactionEnvelope::TxV0(old) => old.tx.into(),
        TransactionEnvelope::Tx(plain) => plain.tx,
        TransactionEnvelope::TxFeeBump(bump) => {
            let FeeBumpTransactionInnerTx::Tx(inner) = bump.tx.inner_tx;
            inner.tx
        }
    };
    let Ok([operation]) = <[_; 1]>::try_from(tx.operations.into_vec()) else {
        return Err("Transaction contains more than one operation".to_owned());
    };
    let source = operation.source_account.unwrap_or(tx.source_account).account_id();
    match operation.body {
        OperationBody::InvokeHostFunction(call) if is_wasm_upload(&call) => {
            Err("This ledger runs asset contracts only, and takes no Wasm".to_owned())
        }
        OperationBody::InvokeHostFunction(call) => Ok((call, source)),
        other => Err(format!("Transaction contains unsupported operation type: {}", other.name())),
    }
}

fn auth_mode(request: &Request, call: &InvokeHostFunctionOp) -> Result<AuthMode, String> {
    let upgraded = request.use_upgraded_auth.unwrap_or(false);
    match (request.auth_mode.as_deref().unwrap_or(""), call.auth.is_empty()) {
        ("enforce", _) | ("", false) => Ok(AuthMode::Enforcing(call.auth.to_vec())),
        ("" | "record", true) => Ok(AuthMode::recording(true, upgraded)),
        ("record_allow_nonroot", true) => Ok(AuthMode::recording(false, upgraded)),
        (mode @ ("record" | "record_allow_nonroot"), false) => {
            Err(format!("cannot set authMode to '{mode}' with an auth footprint"))
        }
        _ => Err("optional 'authMode' must be one of enforce,record,record_allow_nonroot".into()),
    }
}

fn report(chain: &Chain, trial: Trial) -> Value {
    let simulated = match chain.simulate(trial) {
        Ok(simulated) => simulated,
        Err(error) => return json!({ "error": error, "latestLedger": chain.latest }),
    };
    let events = Value::from_iter(simulated.diagnostic_events.iter().map(to_base64));
    let mut answer = json!({ "latestLedger": chain.latest });
    answer["events"] = events;
    match &simulated.invoke_result {
        Err(error) => {
            answer["error"] = describe_failure(error, &simulated.diagnostic_events).into();
        }
        Ok(returned) => {
            let resources = simulated.transaction_data.unwrap_or_default();
            let auth = Value::from_iter(simulated.auth.iter().map(to_base64));
            answer["transactionData"] = to_base64(&resources).into();
            answer["minResourceFee"] = resources.resource_fee.to_string().into();
            answer["results"] = json!([{ "auth": auth, "xdr": to_base64(returned) }]);
            answer["stateChanges"] =
                simulated.modified_entries.iter().filter_map(state_change).collect();
        }
    }
    answer
}

fn state_change(diff: &LedgerEntryDiff) -> Option<Value> {
    let (before, after) = (diff.state_before.as_ref(), diff.state_after.as_ref());
    let (kind, entry) = match (before, after) {
        (None, Some(entry)) => ("created", entry),
        (Some(entry), Some(_)) => ("updated", entry),
        (Some(entry), None) => ("deleted", entry),
        (None, None) => return None,
    };
    Some(json!({
        "type": kind,
        "key": to_base64(&entry.to_key()),
        "before": before.map(to_base64),
        "after": after.map(to_base64),
    }))
}
