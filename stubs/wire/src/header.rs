//! The x402 headers. Each value is standard, padded base64 of a JSON document.

use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderName, HeaderValue};
use serde::{Serialize, de::DeserializeOwned};
use tower::BoxError;

pub const PAYMENT_REQUIRED: HeaderName = HeaderName::from_static("payment-required");
pub const PAYMENT_SIGNATURE: HeaderName = HeaderName::from_static("payment-signature");
pub const PAYMENT_RESPONSE: HeaderName = HeaderName::from_static("payment-response");
pub const X_PAYMENT: HeaderName = HeaderName::from_static("x-payment");
pub const X_PAYMENT_RESPONSE: HeaderName = HeaderName::from_static("x-payment-response");
pub const EXTENSION_RESPONSES: HeaderName = HeaderName::from_static("extension-responses");

/// Writes a message as a header value.
pub fn encode(message: &impl Serialize) -> HeaderValue {
    let json = serde_json::to_vec(message).expect("wire messages have string keys only");
    HeaderValue::try_from(STANDARD.encode(json)).expect("base64 is visible ASCII")
}

/// Reads a header value. Like the official decoders, this refuses base64url and raw JSON.
pub fn decode<T: DeserializeOwned>(value: &HeaderValue) -> Result<T, BoxError> {
    Ok(serde_json::from_slice(&STANDARD.decode(value)?)?)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{PaymentPayload, PaymentRequirements};

    fn payment() -> PaymentPayload {
        let offer = PaymentRequirements::exact("stellar:testnet", "C", 5, "G", 60);
        PaymentPayload::new(offer, "AAAA".to_owned())
    }

    #[test]
    fn only_standard_base64_is_read() {
        let read = |text| decode::<Value>(&HeaderValue::from_static(text)).ok();
        assert_eq!(read("Ij8/PyI="), Some(json!("???")));
        assert_eq!([read("Ij8_PyI="), read("{}")], [None, None]);
    }

    #[test]
    fn a_misspelt_field_of_a_payment_is_refused() {
        let mut written = json!(payment());
        assert_eq!(decode::<PaymentPayload>(&encode(&written)).unwrap(), payment());
        written["extension"] = json!({});
        assert!(decode::<PaymentPayload>(&encode(&written)).is_err());
    }
}
