//! An RPC node that is behind: it tells the truth about an older ledger.

use std::time::{Duration, UNIX_EPOCH};

use http::header::{CONTENT_LENGTH, DATE};
use serde_json::{Value, json};
use stellar_xdr::{LedgerKey, Limits, ReadXdr, ScVal};

use crate::{record::Message, world::LEDGER_INTERVAL};

/// The reply as a node `ledgers` behind would have given it. Balances and simulations stay current.
pub(super) fn behind(request: &Message, mut reply: Message, ledgers: u32) -> Message {
    let (Some(calls), Some(mut answers)) = (request.json(), reply.json()) else { return reply };
    // The node's clock does not lag, so it shows at least the true latest ledger's time.
    let closed = answers["result"]["latestLedgerCloseTime"].as_str();
    if let Some(seconds) = closed.and_then(|seconds| seconds.parse::<u32>().ok()) {
        let date = httpdate::fmt_http_date(UNIX_EPOCH + Duration::from_secs(seconds.into()));
        reply.headers.extend(date.parse().map(|date| (DATE, date)));
    }
    match (&calls, &mut answers) {
        (Value::Array(calls), Value::Array(answers)) => {
            calls
                .iter()
                .zip(answers)
                .for_each(|(call, answer)| rewind(call, answer, ledgers.into()));
        }
        (call, answer) => rewind(call, answer, ledgers.into()),
    }
    reply.headers.remove(CONTENT_LENGTH);
    Message { body: answers.to_string().into(), ..reply }
}

fn rewind(call: &Value, answer: &mut Value, ledgers: u64) {
    let Some(result) = answer.get_mut("result").filter(|result| result.is_object()) else { return };
    let key = if call["method"] == "getLatestLedger" { "sequence" } else { "latestLedger" };
    let Some(latest) =
        result.get(key).and_then(Value::as_u64).map(|latest| latest.saturating_sub(ledgers))
    else {
        return;
    };
    result[key] = latest.into();
    for key in ["closeTime", "latestLedgerCloseTime"] {
        let earlier = |time: u64| time.saturating_sub(ledgers * LEDGER_INTERVAL.as_secs());
        match result.get_mut(key) {
            Some(Value::String(time)) => *time = earlier(time.parse().unwrap_or(0)).to_string(),
            Some(time) => *time = earlier(time.as_u64().unwrap_or(0)).into(),
            None => {}
        }
    }
    // A node that is further behind than the window is long has the one ledger.
    if result["oldestLedger"].as_u64().is_some_and(|oldest| oldest > latest) {
        result["oldestLedger"] = latest.into();
        result["oldestLedgerCloseTime"] = result["latestLedgerCloseTime"].clone();
    }

    let is_newer = |ledger: &Value| ledger.as_u64().is_some_and(|ledger| ledger > latest);
    if let Some(Value::Array(entries)) = result.get_mut("entries") {
        entries.retain(|entry| {
            !(is_newer(&entry["lastModifiedLedgerSeq"]) && is_nonce(&entry["key"]))
        });
    }
    match call["method"].as_str() {
        Some("getTransaction") if is_newer(&result["ledger"]) => {
            result["status"] = "NOT_FOUND".into();
            if let Value::Object(fields) = result {
                fields.retain(|key, _| {
                    key == "status" || key.starts_with("latest") || key.starts_with("oldest")
                });
            }
        }
        Some("getEvents" | "getLedgers") if is_newer(&call["params"]["startLedger"]) => {
            let oldest = &result["oldestLedger"];
            let message =
                format!("startLedger must be within the ledger range: {oldest} - {latest}");
            *answer = json!({"jsonrpc": "2.0", "id": call["id"], "error": {"code": -32600, "message": message}});
        }
        Some("getLedgers") => {
            if let Some(Value::Array(headers)) = result.get_mut("ledgers") {
                headers.retain(|header| !is_newer(&header["sequence"]));
            }
            let cursor = result["cursor"].as_str().and_then(|cursor| cursor.parse().ok());
            result["cursor"] = latest.min(cursor.unwrap_or(latest)).to_string().into();
        }
        Some("getEvents") => {
            if let Some(Value::Array(events)) = result.get_mut("events") {
                events.retain(|event| !is_newer(&event["ledger"]));
            }
            // A cursor has its ledger in the upper half of its first number, and sorts as text.
            let end = format!("{:019}-{}", ((latest + 1) << 32) - 1, u32::MAX);
            if result["cursor"].as_str().is_some_and(|cursor| cursor > end.as_str()) {
                result["cursor"] = end.into();
            }
        }
        _ => {}
    }
}

fn is_nonce(key: &Value) -> bool {
    let key = key.as_str().and_then(|key| LedgerKey::from_xdr_base64(key, Limits::depth(100)).ok());
    matches!(key, Some(LedgerKey::ContractData(data)) if matches!(data.key, ScVal::LedgerKeyNonce(_)))
}
