//! A request or a reply, and its JSON view: the one shape that expectations read and faults edit.

use base64::{Engine, engine::general_purpose::STANDARD};
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use serde_json::{Map, Value, json};
use stellarsight_stub_wire::header as x402;

use super::{
    Authorization,
    patch::{Patch, merge},
};
use crate::scenario::template::plain;

/// An x402 object that a message may carry, and the places where it travels.
struct Part {
    name: &'static str,
    headers: &'static [HeaderName],
    /// JSON pointers into the body, for MCP and for the facilitator's API.
    pointers: &'static [&'static str],
    /// The field that tells it from other JSON at those places.
    mark: &'static str,
}

static CHALLENGE_HEADERS: [HeaderName; 1] = [x402::PAYMENT_REQUIRED];
static PAYMENT_HEADERS: [HeaderName; 2] = [x402::PAYMENT_SIGNATURE, x402::X_PAYMENT];
static RECEIPT_HEADERS: [HeaderName; 2] = [x402::PAYMENT_RESPONSE, x402::X_PAYMENT_RESPONSE];

static CHALLENGE: Part = Part {
    name: "challenge",
    headers: &CHALLENGE_HEADERS,
    pointers: &["", "/result/structuredContent", "/result/content/0/text", "/error/data"],
    mark: "accepts",
};
static PAYMENT: Part = Part {
    name: "payment",
    headers: &PAYMENT_HEADERS,
    pointers: &["/params/_meta/x402~1payment", "/paymentPayload"],
    mark: "payload",
};
static RECEIPT: Part = Part {
    name: "receipt",
    headers: &RECEIPT_HEADERS,
    pointers: &["/result/_meta/x402~1payment-response"],
    mark: "success",
};

impl Part {
    /// The object at a place in a body, even as JSON inside a string.
    fn read(&self, found: &Value) -> Option<Value> {
        let object = match found {
            Value::String(text) => serde_json::from_str(text).ok()?,
            Value::Object(_) => found.get(self.mark).map(|_| found.clone())?,
            _ => return None,
        };
        object.get(self.mark).is_some().then_some(object)
    }

    /// Puts `value` wherever the part is now, or else into its first header.
    fn write(&self, view: &mut Value, value: &Value) {
        let encoded =
            if value.is_null() { Value::Null } else { STANDARD.encode(value.to_string()).into() };
        let mut placed = false;
        for name in self.headers {
            if let Some(header) = view["headers"].get_mut(name.as_str()) {
                (*header, placed) = (encoded.clone(), true);
            }
        }
        for pointer in self.pointers {
            if let Some(found) =
                view["body"].pointer_mut(pointer).filter(|found| self.read(found).is_some())
            {
                *found = if found.is_string() { value.to_string().into() } else { value.clone() };
                placed = true;
            }
        }
        if !placed {
            view["headers"][self.headers[0].as_str()] = encoded;
        }
    }
}

/// A request or a reply, read whole.
#[derive(Clone, Debug, Default)]
pub struct Message {
    /// Absent for a request.
    pub status: Option<StatusCode>,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Message {
    /// The body as JSON, or that of its last server-sent event.
    pub fn json(&self) -> Option<Value> {
        serde_json::from_slice(&self.body).ok().or_else(|| {
            let text = str::from_utf8(&self.body).ok()?;
            serde_json::from_str(text.lines().rev().find_map(|line| line.strip_prefix("data:"))?)
                .ok()
        })
    }

    pub fn challenge(&self) -> Option<Value> {
        self.part(&CHALLENGE)
    }

    /// Whether it says that the request was not served: by its status, or as a JSON-RPC error or a
    /// tool's. A challenge in any other reply is only quoted.
    pub fn is_refusal(&self) -> bool {
        if !self.status.is_some_and(|status| status.is_success()) {
            return true;
        }
        let body = self.json().unwrap_or_default();
        body["jsonrpc"].is_string()
            && (body["error"].is_object() || body["result"]["isError"] == true)
    }

    pub fn receipt(&self) -> Option<Value> {
        self.part(&RECEIPT)
    }

    pub fn payment(&self) -> Option<Value> {
        self.part(&PAYMENT)
    }

    pub fn authorization(&self) -> Option<Authorization> {
        Authorization::decode(self.payment()?["payload"]["transaction"].as_str()?)
    }

    fn part(&self, part: &Part) -> Option<Value> {
        let in_header =
            part.headers.iter().filter_map(|name| self.headers.get(name)).find_map(|value| {
                let json = STANDARD.decode(value).unwrap_or_else(|_| value.as_bytes().to_vec());
                serde_json::from_slice(&json).ok().filter(Value::is_object)
            });
        in_header.or_else(|| {
            let body = self.json()?;
            part.pointers.iter().find_map(|pointer| part.read(body.pointer(pointer)?))
        })
    }

    /// `status`, `headers` and `body`, and decoded where they are present: `challenge`, `payment`,
    /// its `authorization`, and `receipt`.
    pub fn view(&self) -> Value {
        let text = |bytes| Value::from(String::from_utf8_lossy(bytes));
        let headers =
            self.headers.iter().map(|(name, value)| (name.to_string(), text(value.as_bytes())));
        let mut view = json!({
            "status": self.status.map(|status| status.as_u16()),
            "headers": Map::from_iter(headers),
            "body": self.json().unwrap_or_else(|| text(&self.body)),
        });
        for part in [&CHALLENGE, &PAYMENT, &RECEIPT] {
            view[part.name] = self.part(part).into();
        }
        view["authorization"] = self.authorization().map(|signed| signed.view()).into();
        view
    }

    /// The message with a patch applied. An edit to a decoded part is encoded again in its place.
    pub fn patched(&self, patch: &Patch) -> Result<Self, String> {
        let before = self.view();
        let mut view = before.clone();
        patch.apply(&mut view);

        if view["authorization"] != before["authorization"] {
            let envelope = before["payment"]["payload"]["transaction"].as_str();
            let forged = envelope
                .and_then(|envelope| Authorization::tamper(envelope, &view["authorization"]));
            let forged = forged.ok_or("there is no authorization that could take these terms")?;
            merge(&mut view, &json!({"payment": {"payload": {"transaction": forged}}}));
        }
        if !view["headers"].is_object() {
            view["headers"] = json!({});
        }
        for part in [&CHALLENGE, &PAYMENT, &RECEIPT] {
            let value = view[part.name].clone();
            if value != before[part.name] {
                part.write(&mut view, &value);
            }
        }
        self.rebuilt(&before, view)
    }

    fn rebuilt(&self, before: &Value, mut view: Value) -> Result<Self, String> {
        let mut headers = HeaderMap::new();
        let written = view["headers"].as_object().into_iter().flatten();
        for (name, value) in written.filter(|(_, value)| !value.is_null()) {
            let value = HeaderValue::try_from(plain(value.clone())).ok();
            let header = HeaderName::try_from(name).ok().zip(value);
            let (name, value) =
                header.ok_or_else(|| format!("`{name}` cannot be sent as a header"))?;
            headers.insert(name, value);
        }
        let mut body = self.body.clone();
        if view["body"] != before["body"] {
            headers.remove(header::CONTENT_LENGTH);
            let is_json = !view["body"].is_string() && !view["body"].is_null();
            let kind = &view["headers"]["content-type"];
            if is_json && *kind == before["headers"]["content-type"] {
                headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
            }
            body = match view["body"].take() {
                Value::Null => Bytes::new(),
                value => plain(value).into(),
            };
        }
        let status = view["status"]
            .as_u64()
            .and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok());
        Ok(Self { status: status.or(self.status), headers, body })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn challenge_in_header_and_body() -> Message {
        let challenge = json!({"x402Version": 2, "accepts": [{"amount": "5"}]});
        Message {
            status: Some(StatusCode::PAYMENT_REQUIRED),
            headers: HeaderMap::from_iter([(x402::PAYMENT_REQUIRED, x402::encode(&challenge))]),
            body: challenge.to_string().into(),
        }
    }

    #[test]
    fn an_edit_to_the_challenge_reaches_the_header_and_the_body() {
        let set = json!({"challenge": {"accepts": {"0": {"amount": "6"}, "1": {"amount": "7"}}}});
        let patch = Patch { set: vec![set], ..Patch::default() };
        let patched = challenge_in_header_and_body().patched(&patch).unwrap();

        let expected = json!({"x402Version": 2, "accepts": [{"amount": "6"}, {"amount": "7"}]});
        assert_eq!(patched.headers[x402::PAYMENT_REQUIRED], x402::encode(&expected));
        assert_eq!(patched.json(), Some(expected));
    }

    #[test]
    fn a_copy_is_made_before_a_removal() {
        let patch = Patch {
            copy: vec![("headers.x-copy".into(), "challenge.accepts.0".into())],
            remove: vec!["headers.payment-required".into(), "body".into()],
            ..Patch::default()
        };
        let patched = challenge_in_header_and_body().patched(&patch).unwrap();

        assert_eq!(patched.headers["x-copy"], r#"{"amount":"5"}"#);
        assert_eq!((patched.challenge(), patched.body.len()), (None, 0));
    }
}
