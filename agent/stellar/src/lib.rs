//! Stellar itself: the RPC, what the wallet signs, and how to read what the ledger answers.

mod access;
mod call;
mod diagnosis;
mod error;
mod evidence;
mod exact;
mod head;
mod height;
mod host_error;
mod node;
mod party;
mod probe;
mod reply;
mod rpc;
mod signer;
mod submit;
mod throttle;
mod token;
mod transaction;
mod trustline;
mod xdr;

pub use self::{
    access::Access,
    error::RpcError,
    evidence::{
        Landed, LiveNonces, Transfers, nonces_consumed, nonces_live, transaction, transfers,
    },
    exact::{Simulated, Transfer},
    head::Head,
    node::{Backoff, Node, Rpc},
    party::key_fault,
    probe::{MethodFault, probe},
    signer::{Signer, SignerError},
    token::{Holding, account_entry, decimals, holding},
    trustline::trust,
    xdr::PROTOCOL_MAX,
};
