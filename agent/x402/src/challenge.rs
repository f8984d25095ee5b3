//! The seller's 402, and the payment that answers it.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, Value, json};

use crate::{Code, Network, Offer, Rejection, Version, header, text};

/// The protocol's own bound on `accepts`.
pub const OFFERS_MAX: usize = 1024;
/// Room for that many offers. A challenge is parsed whole, echoed in the payment and journaled.
const BODY_BYTES_MAX: usize = 512 * 1024;

const PAYMENT_IDENTIFIER: &str = "payment-identifier";

/// A `PaymentRequired` object. Its parts stay untouched JSON, because sellers compare the echo.
#[derive(Clone, Debug, PartialEq)]
pub struct Challenge {
    version: Version,
    accepts: Vec<Value>,
    resource: Value,
    extensions: Value,
}

impl Challenge {
    /// Reads the `PAYMENT-REQUIRED` header, or else the body.
    pub fn read(header: Option<&[u8]>, body: &[u8]) -> Result<Self, Rejection> {
        let in_body = || {
            if body.len() > BODY_BYTES_MAX {
                let why = format!("The challenge is larger than {BODY_BYTES_MAX} bytes.");
                return Some(Err(Code::ChallengeMalformed.because(why)));
            }
            let object = serde_json::from_slice(body).ok();
            object
                .filter(|object: &Map<_, _>| object.contains_key("accepts"))
                .map(Self::from_object)
        };
        match header.and_then(header::decode).map(Self::from_object) {
            Some(Ok(challenge)) => Ok(challenge),
            Some(Err(fault)) => in_body().and_then(Result::ok).ok_or(fault),
            None => in_body().unwrap_or_else(|| {
                let header = if header.is_some() { "an undecodable" } else { "no" };
                Err(Code::ChallengeMalformed.because(format!(
                    "The 402 has {header} PAYMENT-REQUIRED header, and no `accepts` in its body."
                )))
            }),
        }
    }

    /// Whether a JSON text means to be a challenge, sound or not.
    pub fn is_attempted_by(json: &str) -> bool {
        #[derive(Deserialize)]
        struct Marks {
            #[serde(rename = "x402Version")]
            _version: IgnoredAny,
            #[serde(rename = "accepts")]
            _accepts: IgnoredAny,
        }
        json.trim_start().starts_with('{') && serde_json::from_str::<Marks>(json).is_ok()
    }

    pub fn from_object(mut object: Map<String, Value>) -> Result<Self, Rejection> {
        let malformed = |why: String| Err(Code::ChallengeMalformed.because(why));
        let mut take = |key| object.swap_remove(key).unwrap_or_default();
        let version = match take("x402Version") {
            version if version == 1 => Version::V1,
            version if version == 2 => Version::V2,
            other => {
                let other = text::quote_value(&other);
                return malformed(format!("The challenge's `x402Version` is {other}, not 1 or 2."));
            }
        };
        let accepts = match take("accepts") {
            Value::Array(accepts) if accepts.len() > OFFERS_MAX => {
                let count = accepts.len();
                return malformed(format!(
                    "The challenge has {count} offers; the limit is {OFFERS_MAX}."
                ));
            }
            Value::Array(accepts) if !accepts.is_empty() => accepts,
            _ => return malformed("The challenge's `accepts` lists no offer.".into()),
        };
        Ok(Self { version, accepts, resource: take("resource"), extensions: take("extensions") })
    }

    /// Each entry of `accepts` in order: an offer, or why it cannot be paid on `network`.
    pub fn offers(&self, network: Network) -> impl Iterator<Item = Result<Offer, Rejection>> {
        self.accepts.iter().map(move |entry| Offer::read(entry, self.version, network))
    }

    /// The `PaymentPayload` that answers entry `index` with a signed transaction.
    ///
    /// `identifier` is sent only where the seller declares the `payment-identifier` extension.
    pub fn payment(&self, index: usize, transaction: &str, identifier: &str) -> Value {
        let accepted = self.accepts.get(index).unwrap_or(&Value::Null);
        let mut payment = match self.version {
            Version::V1 => {
                json!({"x402Version": 1, "scheme": accepted["scheme"], "network": accepted["network"]})
            }
            Version::V2 => json!({"x402Version": 2, "accepted": accepted}),
        };
        payment["payload"] = json!({"transaction": transaction});
        if self.resource.is_object() {
            payment["resource"] = self.resource.clone();
        }
        if let Value::Object(mut extensions) = self.extensions.clone() {
            if let Some(Value::Object(declared)) = extensions.get_mut(PAYMENT_IDENTIFIER)
                && let Value::Object(info) = declared.entry("info").or_insert(json!({}))
            {
                info.insert("id".into(), identifier.into());
            }
            payment["extensions"] = extensions.into();
        }
        payment
    }
}
