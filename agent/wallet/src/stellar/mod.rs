//! Stellar itself: the RPC, what we sign, and how to read what the ledger answers.

mod authorization;
mod cause;
mod evidence;
mod rpc;
mod token;

use stellar_xdr::{Limits, ReadXdr, WriteXdr};

pub(crate) use self::{
    authorization::ledgers_for,
    cause::{explain_failure, no_account},
    evidence::{nonces_live, transaction_nonces, transfers},
    rpc::{Head, Node, Rpc, RpcError, Simulation},
    token::{account_entry, decimals, holding, trust},
};
pub use self::{
    authorization::{Authorization, Credentials},
    evidence::nonces_consumed,
    token::Holding,
};

/// The Soroban host's own depth limit, and more bytes than any transaction's meta.
const XDR_LIMITS: Limits = Limits { depth: 500, len: 16 * 1024 * 1024 };

fn decode<T: ReadXdr>(base64: &str) -> Result<T, RpcError> {
    T::from_xdr_base64(base64, XDR_LIMITS).map_err(RpcError::from)
}

fn encode(value: &impl WriteXdr) -> Result<String, RpcError> {
    value.to_xdr_base64(XDR_LIMITS).map_err(RpcError::from)
}
