//! The x402 headers: base64 of JSON.

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig, general_purpose::STANDARD},
};
use serde::de::DeserializeOwned;

pub const PAYMENT_REQUIRED: &str = "payment-required";
pub const PAYMENT_SIGNATURE: &str = "payment-signature";
pub const X_PAYMENT: &str = "x-payment";
pub const PAYMENT_RESPONSE: &str = "payment-response";
pub const X_PAYMENT_RESPONSE: &str = "x-payment-response";
pub const EXTENSION_RESPONSES: &str = "extension-responses";

/// They belong to one connection, or say how the message is framed.
const OF_THE_CONNECTION: [&str; 12] = [
    "connection",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

const ANY_PADDING: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// Whether the payment or the connection decides this header, named in lower case. It is then
/// neither a caller's to set nor part of an answer.
pub fn is_reserved(name: &str) -> bool {
    let of_the_payment = [
        PAYMENT_REQUIRED,
        PAYMENT_SIGNATURE,
        X_PAYMENT,
        PAYMENT_RESPONSE,
        X_PAYMENT_RESPONSE,
        EXTENSION_RESPONSES,
    ];
    of_the_payment.contains(&name) || OF_THE_CONNECTION.contains(&name)
}

/// Standard padded base64, the only form that the official decoders take.
pub fn encode(json: &str) -> String {
    STANDARD.encode(json)
}

/// The JSON object in a header. Some sellers skip the base64 or its padding.
pub fn decode<T: DeserializeOwned>(value: &[u8]) -> Option<T> {
    match value.trim_ascii() {
        json @ [b'{', ..] => serde_json::from_slice(json).ok(),
        base64 => serde_json::from_slice(&ANY_PADDING.decode(base64).ok()?).ok(),
    }
}
