//! Why the RPC gave no usable answer.

use stellarsight_core::{Cause, Network, text};
use stellarsight_http::HttpError;

use crate::PROTOCOL_MAX;

/// None of these names the node's URL or repeats its key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RpcError {
    #[error("{0}")]
    Http(#[from] HttpError),
    #[error("it answered HTTP {0}")]
    Status(u16),
    #[error(
        "it answered HTTP {status}{said}, so check its key, in STELLAR_RPC_HEADERS or in the URL"
    )]
    Unauthorized { status: u16, said: String },
    #[error("it limits requests (HTTP 429 or 503), and had no room for this one in time")]
    Limited,
    #[error("it stayed busy, and last answered {0}")]
    Busy(String),
    #[error("it stayed at ledger {at}, after it had shown ledger {highest}")]
    Behind { at: u32, highest: u32 },
    #[error("it refused with {0}")]
    Refused(String),
    #[error("it does not serve {0}")]
    NoMethod(String),
    #[error("its answer is not that of a Stellar RPC")]
    Malformed,
    #[error("it runs protocol {0}, and this release reads up to protocol {PROTOCOL_MAX}")]
    NewerProtocol(u32),
    #[error("it serves the network {}, not {}", text::quote(.0), .1)]
    OtherNetwork(String, Network),
}

impl From<stellar_xdr::Error> for RpcError {
    fn from(_: stellar_xdr::Error) -> Self {
        Self::Malformed
    }
}

impl From<RpcError> for Cause {
    fn from(error: RpcError) -> Self {
        match error {
            RpcError::OtherNetwork(passphrase, expected) => {
                Self::RpcOnOtherNetwork { passphrase, expected }
            }
            error => Self::Rpc { problem: error.to_string() },
        }
    }
}
