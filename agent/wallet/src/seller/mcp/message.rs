//! JSON-RPC messages: writing ours, and telling a server's apart without building a tree.

use bytes::Bytes;
use http::HeaderMap;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json, value::RawValue};

use crate::{Body, seller::Paying};

const METHOD_NOT_FOUND: i64 = -32601;
/// A server's request with a longer id is not answered.
const ID_BYTES_MAX: usize = 1024;
const STATE_BYTES_MAX: usize = 1024 * 1024;

/// A request, ready to be posted.
pub(super) struct Call<'a> {
    pub(super) id: u64,
    pub(super) body: Body,
    pub(super) headers: HeaderMap,
    pub(super) payment: Option<&'a Paying<'a>>,
    pub(super) opens_session: bool,
    /// The limit on its response.
    pub(super) bytes_max: usize,
}

/// A JSON object that is written as text, so that a payment goes into it byte for byte.
#[derive(Default)]
pub(super) struct Members(Vec<String>);

impl Members {
    pub(super) fn add(&mut self, name: &str, value: impl Into<Value>) {
        self.add_raw(name, &value.into().to_string());
    }

    pub(super) fn add_raw(&mut self, name: &str, json: &str) {
        self.0.push(format!("{}:{json}", Value::from(name)));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn to_json(&self) -> String {
        format!("{{{}}}", self.0.join(","))
    }
}

pub(super) fn request(id: u64, method: &str, params: &Members) -> Body {
    let params = params.to_json();
    body(format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#))
}

pub(super) fn notification(method: &str) -> Body {
    body(format!(r#"{{"jsonrpc":"2.0","method":"{method}"}}"#))
}

pub(super) fn body(json: impl Into<Bytes>) -> Body {
    Body::new("application/json", json)
}

/// What one event holds for a client that awaits a response.
#[derive(Default)]
pub(super) struct Sorted {
    pub(super) response: Option<Bytes>,
    /// Our answers to the server's own requests.
    pub(super) answers: Vec<Body>,
    /// Whether some of it is no JSON-RPC message.
    pub(super) is_garbled: bool,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    method: Option<&'a RawValue>,
    error: Option<IgnoredAny>,
}

/// Reads one message, or a batch as 2025-03-26 allows. Notifications are passed over.
pub(super) fn sort(data: &Bytes, awaited: Option<u64>, answers_max: usize) -> Sorted {
    let mut sorted = Sorted::default();
    let mut rest = data.trim_ascii();
    rest = rest.strip_prefix(b"[").unwrap_or(rest);
    while !matches!(rest, [] | [b']', ..]) {
        let mut messages = serde_json::Deserializer::from_slice(rest).into_iter::<Envelope>();
        let Some(Ok(Envelope { id, method, error })) = messages.next() else {
            sorted.is_garbled = true;
            break;
        };
        let (message, after) = rest.split_at(messages.byte_offset());
        let is_awaited =
            |id: &str| awaited.is_some_and(|it| id.trim_matches('"').parse() == Ok(it));
        match (id.map(RawValue::get), method) {
            (Some(id), Some(method))
                if id.len() <= ID_BYTES_MAX && sorted.answers.len() < answers_max =>
            {
                sorted.answers.push(answer(id, method));
            }
            (Some(id), None) if is_awaited(id) => sorted.response = Some(data.slice_ref(message)),
            // A server that could not read a request cannot name it.
            (None, None) if error.is_some() && sorted.response.is_none() => {
                sorted.response = Some(data.slice_ref(message));
            }
            _ => {}
        }
        rest = after.trim_ascii_start();
        rest = rest.strip_prefix(b",").unwrap_or(rest).trim_ascii_start();
    }
    sorted
}

/// The client declares no capability, so a ping is all that a server may ask.
fn answer(id: &str, method: &RawValue) -> Body {
    if method.get() == r#""ping""# {
        return body(format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{}}}}"#));
    }
    let error = json!({ "code": METHOD_NOT_FOUND, "message": "Method not found" });
    body(format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#))
}

/// The fields of a response's result that `T` names.
pub(super) fn result<'a, T: Deserialize<'a>>(response: &'a [u8]) -> Option<T> {
    #[derive(Deserialize)]
    struct Response<T> {
        result: T,
    }
    Some(serde_json::from_slice::<Response<T>>(response).ok()?.result)
}

pub(super) fn error_code(response: &[u8]) -> Option<i64> {
    #[derive(Deserialize)]
    struct Response {
        error: Error,
    }
    #[derive(Deserialize)]
    struct Error {
        code: i64,
    }
    Some(serde_json::from_slice::<Response>(response).ok()?.error.code)
}

/// The state with which a server wants a call repeated, where it needs no input besides.
pub(super) fn request_state(response: &[u8]) -> Option<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Interim {
        result_type: String,
        request_state: String,
        #[serde(default)]
        input_requests: Nothing,
    }
    #[derive(Default, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Nothing {}

    if response.len() > STATE_BYTES_MAX {
        return None;
    }
    let Interim { result_type, request_state, input_requests: Nothing {} } = result(response)?;
    (result_type == "input_required").then_some(request_state)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_gives_up_the_awaited_response_untouched() {
        let response = r#"{"id":2,"result":{"n":1.000000000000000000001,"s":"\ud83c"}}"#;
        let others = r#"{"method":"notifications/progress"}, {"id":"a","method":"ping"}, {"id":1,"result":{}}"#;
        let sorted = sort(&format!(" [{others} , {response}]").into(), Some(2), 9);

        assert_eq!(sorted.response.as_deref(), Some(response.as_bytes()));
        assert_eq!(sorted.answers, [body(r#"{"jsonrpc":"2.0","id":"a","result":{}}"#)]);
        assert!(!sorted.is_garbled);
    }

    #[test]
    fn a_call_is_repeated_only_where_no_input_is_asked_for() {
        let state = |more: &str| {
            let result = format!(r#""resultType":"input_required","requestState":"s"{more}"#);
            request_state(format!(r#"{{"result":{{{result}}}}}"#).as_bytes())
        };
        assert_eq!(state("").as_deref(), Some("s"));
        assert_eq!(state(r#","inputRequests":{}"#).as_deref(), Some("s"));
        assert_eq!(state(r#","inputRequests":{"name":{}}"#), None);
    }
}
