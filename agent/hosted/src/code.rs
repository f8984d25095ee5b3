//! The registry of the endpoint's codes, and the shape in which clients get them.

use rmcp::model::{ErrorCode, ErrorData};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use stellarsight_core::text;
use strum::{Display, IntoStaticStr, VariantArray};

/// With the `…` that marks a cut, a reason has at most 600 characters.
const REASON_MAX: usize = 599;

/// JSON-RPC's first code for errors that a server defines.
pub(crate) const SERVER_ERROR: ErrorCode = ErrorCode(-32000);

/// Every code that the endpoint reports. `docs/hosted.md` gives their meanings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Code {
    ConfigHostedKeyPresent,
    ConfigHostedInvalid,
    ListenFailed,
    MethodNotAllowed,
    RpcRateLimited,
    RpcBatchUnsupported,
    RpcOverloaded,
    RpcUpstreamBudget,
    RpcMethodUnknown,
    RpcParamsInvalid,
    RpcInternalError,
    ToolUnknown,
    ToolInputInvalid,
    ToolCancelled,
    ToolInternalError,
    DiscoveryUnavailable,
    DiscoveryRejected,
    ListingNotFound,
}

impl Code {
    pub const ALL: &[Self] = Self::VARIANTS;

    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// Whether the same request may succeed later.
    pub fn is_retryable(self) -> bool {
        matches!(
            self,
            Self::RpcRateLimited
                | Self::RpcOverloaded
                | Self::RpcUpstreamBudget
                | Self::DiscoveryUnavailable
        )
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

/// A tool result's `error`, and a JSON-RPC error's `data`.
#[derive(Debug, Serialize)]
pub(crate) struct Failure {
    pub(crate) code: Code,
    pub(crate) reason: String,
    retryable: bool,
    /// Always `none`. Clients handle the errors of paying servers with the same code.
    paid: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    details: Option<Value>,
}

impl Failure {
    pub(crate) fn new(code: Code, reason: impl AsRef<str>) -> Self {
        let reason = shown(reason.as_ref(), REASON_MAX);
        Self { code, reason, retryable: code.is_retryable(), paid: "none", details: None }
    }

    pub(crate) fn with_details(self, details: Value) -> Self {
        Self { details: Some(details), ..self }
    }

    pub(crate) fn into_rpc_error(self, number: ErrorCode) -> ErrorData {
        let data = json!(self);
        ErrorData::new(number, self.reason, Some(data))
    }
}

/// Words from outside as an error may repeat them: one line, bounded, without secrets.
pub(crate) fn shown(words: &str, limit: usize) -> String {
    // The first cut bounds the work. It is far enough out not to split a secret that is shown.
    text::clean(&text::redact(&text::one_line(words, limit + REASON_MAX)), limit)
}
