//! The `PaymentPayload` that answers a challenge.

use serde::Serialize;
use serde_json::{
    json,
    value::{RawValue, to_raw_value},
};

use crate::{Challenge, RawObject, Version, challenge::tree};

const PAYMENT_IDENTIFIER: &str = "payment-identifier";

/// A `PaymentPayload`. Once signed it is spendable by whoever holds it, so it has no `Debug`.
#[derive(Clone)]
pub struct Payload(RawObject);

impl Payload {
    /// The unsigned payload that answers entry `index` of a challenge.
    ///
    /// `identifier` is sent only where the seller declares the `payment-identifier` extension.
    pub fn answering(challenge: &Challenge, index: usize, identifier: &str) -> Self {
        let accepted = challenge.accepts.get(index).map_or(RawValue::NULL, Box::as_ref);
        let mut payload = Self(RawObject::new());
        match challenge.version {
            Version::V1 => {
                let accepted = tree(accepted);
                set(&mut payload.0, "x402Version", &1);
                set(&mut payload.0, "scheme", &accepted["scheme"]);
                set(&mut payload.0, "network", &accepted["network"]);
            }
            Version::V2 => {
                set(&mut payload.0, "x402Version", &2);
                set(&mut payload.0, "accepted", accepted);
            }
        }
        payload.set_transaction("");
        if let Some(resource) = &challenge.resource {
            set(&mut payload.0, "resource", resource);
        }
        if let Some(extensions) = &challenge.extensions {
            let identified = with_identifier(extensions, identifier);
            set(&mut payload.0, "extensions", identified.as_ref().unwrap_or(extensions));
        }
        payload
    }

    /// Reads what [`to_json`](Self::to_json) wrote.
    pub fn from_json(json: &str) -> Option<Self> {
        serde_json::from_str(json).map(Self).ok()
    }

    /// On one line, as a header and an MCP message need it.
    pub fn to_json(&self) -> String {
        // JSON has line ends only between its tokens.
        serde_json::to_string(&self.0).unwrap_or_default().replace(['\r', '\n'], "")
    }

    pub fn is_version_1(&self) -> bool {
        self.0.get("x402Version").is_some_and(|version| version.get() == "1")
    }

    /// The signed transaction envelope in base64, once there is one.
    pub fn transaction(&self) -> Option<String> {
        let envelope = tree(self.0.get("payload")?)["transaction"].as_str()?.to_owned();
        Some(envelope).filter(|envelope| !envelope.is_empty())
    }

    pub fn set_transaction(&mut self, envelope: &str) {
        set(&mut self.0, "payload", &json!({"transaction": envelope}));
    }
}

/// `None` where the seller does not declare the extension.
fn with_identifier(extensions: &RawValue, identifier: &str) -> Option<Box<RawValue>> {
    let open = |raw: &RawValue| serde_json::from_str::<RawObject>(raw.get()).ok();
    let mut extensions = open(extensions)?;
    let mut declared = open(extensions.get(PAYMENT_IDENTIFIER)?)?;
    let mut info = declared.get("info").map_or(Some(RawObject::new()), |info| open(info))?;
    set(&mut info, "id", identifier);
    set(&mut declared, "info", &info);
    set(&mut extensions, PAYMENT_IDENTIFIER, &declared);
    to_raw_value(&extensions).ok()
}

fn set(object: &mut RawObject, key: &str, value: &(impl Serialize + ?Sized)) {
    // Text, numbers and objects with text keys always serialize.
    object.insert(key.to_owned(), to_raw_value(value).unwrap_or_default());
}
