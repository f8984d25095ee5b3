//! Stellar itself: the RPC, what the wallet signs, and how to read what the ledger answers.

mod diagnosis;
mod evidence;
mod exact;
mod node;
mod rpc;
mod signer;
mod token;
mod transaction;
mod trustline;
mod xdr;

pub use self::{
    evidence::{
        Landed, LiveNonces, Transfers, nonces_consumed, nonces_live, transaction, transfers,
    },
    exact::{Simulated, Transfer},
    node::{Backoff, Node, Rpc, RpcError},
    rpc::Head,
    signer::{Signer, SignerError},
    token::{Holding, account_entry, decimals, holding},
    trustline::trust,
};
