//! What one reply of the node means: an answer, a refusal, or a reason to ask again.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::{Access, RpcError};

/// stellar-rpc's codes for a request past its time limit, and for a full queue.
const BUSY_CODES: [i64; 2] = [-32001, -32004];
/// Providers' codes for a plan's rate.
const LIMITED_CODES: [i64; 2] = [-32005, 429];
const METHOD_NOT_FOUND: i64 = -32601;
const INVALID_REQUEST: i64 = -32600;
/// One replica that is starting or has fallen behind says so, and the next may be well.
const UNHEALTHY: [&str; 2] = ["last known ledger closed is too high", "are not initialized"];

pub(crate) enum Reply<'a> {
    Answer {
        result: &'a RawValue,
        latest_ledger: Option<u32>,
    },
    /// With the node's height, where it refuses a ledger that it lacks.
    Refused {
        error: RpcError,
        latest_ledger: Option<u32>,
    },
    /// With what it said.
    Busy(String),
    Limited,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    error: Option<Value>,
}

/// The fields that any method's result may have.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Common {
    latest_ledger: Option<u32>,
    error: Option<String>,
}

pub(crate) fn read<'a>(
    method: &str,
    (status, retry_after): (u16, Option<Duration>),
    body: &'a [u8],
    access: &Access,
) -> Reply<'a> {
    let refused = |error| Reply::Refused { error, latest_ledger: None };
    let Envelope { result, error } =
        serde_json::from_slice(body).unwrap_or(Envelope { result: None, error: None });
    let message = error.as_ref().and_then(|error| error["message"].as_str().or(error.as_str()));
    match status {
        429 => return Reply::Limited,
        503 if retry_after.is_some() => return Reply::Limited,
        502..=504 => return Reply::Busy(format!("HTTP {status}")),
        401 | 403 => {
            let said = message.map(|said| format!(" ({})", access.quote(said))).unwrap_or_default();
            return refused(RpcError::Unauthorized { status, said });
        }
        200..=299 => {}
        _ => return refused(RpcError::Status(status)),
    }
    if let Some(error) = &error {
        let (code, message) = (error["code"].as_i64().unwrap_or(0), message.unwrap_or_default());
        if BUSY_CODES.contains(&code) || UNHEALTHY.iter().any(|sign| message.contains(sign)) {
            return Reply::Busy(access.quote(message));
        } else if LIMITED_CODES.contains(&code) {
            return Reply::Limited;
        } else if code == METHOD_NOT_FOUND {
            return refused(RpcError::NoMethod(method.into()));
        }
        // `getEvents` and `getLedgers` both end the range that they name with the latest ledger.
        let names_range = code == INVALID_REQUEST && message.contains("ledger");
        let latest_ledger = last_number(message).filter(|_| names_range);
        return Reply::Refused { error: RpcError::Refused(access.quote(message)), latest_ledger };
    }
    let Some(result) = result else { return refused(RpcError::Malformed) };
    let Common { latest_ledger, error } = serde_json::from_str(result.get()).unwrap_or_default();
    match error {
        // The node reports its own troubles in the field that is meant for the ledger's word.
        Some(error) if !error.is_empty() && !error.starts_with("HostError") => {
            Reply::Busy(access.quote(&error))
        }
        _ => Reply::Answer { result, latest_ledger },
    }
}

pub(crate) fn last_number(text: &str) -> Option<u32> {
    text.rsplit(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_host_error_is_the_ledgers_word() {
        let access = Access::new("https://rpc.example".parse().unwrap(), Default::default());
        let error = |code, message| json!({"error": {"code": code, "message": message}});
        let result = |error| json!({"result": {"error": error, "latestLedger": 7}});
        let range = "startLedger must be within the ledger range: 3 - 9";
        for (status, body, expected) in [
            (200, result(""), "answer at Some(7)"),
            (200, result("HostError: Error(Contract, #13)"), "answer at Some(7)"),
            (200, result("preflight queue full"), "busy"),
            (200, error(-32004, "queue is full"), "busy"),
            (200, error(-32001, "request exceeded processing limit threshold"), "busy"),
            (200, error(-32603, "data stores are not initialized"), "busy"),
            (502, Value::Null, "busy"),
            (503, Value::Null, "busy"),
            (504, Value::Null, "busy"),
            (429, Value::Null, "limited"),
            (200, error(-32005, "limit exceeded"), "limited"),
            (200, error(-32600, range), "refused at Some(9)"),
            (200, error(-32602, "limit must not exceed 200"), "refused at None"),
            (500, result(""), "refused at None"),
            (401, Value::Null, "refused at None"),
            (200, json!("<html>"), "refused at None"),
        ] {
            let text = body.to_string();
            let meaning = match read("getEvents", (status, None), text.as_bytes(), &access) {
                Reply::Answer { latest_ledger, .. } => format!("answer at {latest_ledger:?}"),
                Reply::Refused { latest_ledger, .. } => format!("refused at {latest_ledger:?}"),
                Reply::Busy(_) => "busy".into(),
                Reply::Limited => "limited".into(),
            };
            assert_eq!(meaning, expected, "{status} {body}");
        }
    }
}
