//! The x402 version 2 messages. What a buyer sends is read strictly, so a misspelt field fails.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The only protocol version that has a Stellar scheme.
pub const X402_VERSION: u32 = 2;

/// The only scheme that the stubs settle.
pub const EXACT: &str = "exact";

/// A free-form JSON object, such as `extra` or `extensions`.
pub type Object = Map<String, Value>;

/// What is being sold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ResourceInfo {
    pub url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mime_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tags: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub icon_url: Option<String>,
}

/// One offer: an entry of `accepts`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PaymentRequirements {
    pub scheme: String,
    pub network: String,
    /// Atomic units, in decimal digits.
    pub amount: String,
    pub asset: String,
    pub pay_to: String,
    pub max_timeout_seconds: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra: Option<Object>,
}

impl PaymentRequirements {
    /// An `exact` offer whose network fees the facilitator pays.
    pub fn exact(network: &str, asset: &str, amount: i128, pay_to: &str, timeout_s: u64) -> Self {
        Self {
            scheme: EXACT.to_owned(),
            network: network.to_owned(),
            amount: amount.to_string(),
            asset: asset.to_owned(),
            pay_to: pay_to.to_owned(),
            max_timeout_seconds: timeout_s,
            extra: Some(Object::from_iter([("areFeesSponsored".to_owned(), true.into())])),
        }
    }

    /// The amount as a number, if it is nothing but digits.
    pub fn atomic_amount(&self) -> Option<i128> {
        self.amount.bytes().all(|byte| byte.is_ascii_digit()).then(|| self.amount.parse().ok())?
    }
}

/// The challenge that comes with a 402.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PaymentRequired {
    pub x402_version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub resource: ResourceInfo,
    pub accepts: Vec<PaymentRequirements>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<Object>,
}

/// The buyer's answer to a challenge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PaymentPayload {
    pub x402_version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource: Option<ResourceInfo>,
    pub accepted: PaymentRequirements,
    /// The scheme's own object; for `exact` on Stellar, `{"transaction": <base64 XDR>}`.
    pub payload: Object,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<Object>,
}

impl PaymentPayload {
    /// A payment of `accepted` by a base64 transaction envelope, echoing nothing else.
    pub fn new(accepted: PaymentRequirements, transaction: String) -> Self {
        let payload = Object::from_iter([("transaction".to_owned(), transaction.into())]);
        Self { x402_version: X402_VERSION, resource: None, accepted, payload, extensions: None }
    }

    /// The base64 transaction envelope that carries the authorization.
    pub fn transaction(&self) -> Option<&str> {
        self.payload.get("transaction")?.as_str()
    }
}

/// The body of `POST /verify` and `POST /settle`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FacilitatorRequest {
    pub x402_version: u32,
    pub payment_payload: PaymentPayload,
    pub payment_requirements: PaymentRequirements,
}

/// The answer to `POST /verify`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct VerifyResponse {
    pub is_valid: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invalid_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invalid_message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payer: Option<String>,
}

/// The answer to `POST /settle`, which a seller passes on as the receipt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SettleResponse {
    pub success: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
    /// The hash, or `""` without one. `None` is STELLARSIGHT's `null`, which official sellers reject.
    pub transaction: Option<String>,
    pub network: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payer: Option<String>,
}

/// The answer to `GET /supported`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Supported {
    pub kinds: Vec<SupportedKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signers: Option<BTreeMap<String, Vec<String>>>,
}

/// A scheme and network that a facilitator settles.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SupportedKind {
    pub x402_version: u32,
    pub scheme: String,
    pub network: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra: Option<Object>,
}
