//! Tries each of the RPC's methods that the wallet uses, and changes nothing.

use serde_json::{Value, json};
use stellar_xdr::{AccountId, LedgerKey, LedgerKeyAccount, PublicKey, Uint256};

use crate::{Rpc, RpcError, evidence, submit, token};

/// A method that does not work.
pub struct MethodFault {
    pub method: &'static str,
    /// Whether payments need it. The others serve only to add a trustline.
    pub stops_payments: bool,
    pub error: RpcError,
}

/// `getNetwork` and `getHealth` have answered by now, with `ledger`. `token` is any contract.
pub async fn probe(rpc: Rpc<'_>, ledger: u32, token: &str) -> Vec<MethodFault> {
    let account_id = AccountId(PublicKey::PublicKeyTypeEd25519(Uint256([0; 32])));
    let (keys, hash) = ([LedgerKey::Account(LedgerKeyAccount { account_id })], "0".repeat(64));
    let filters = json!([{"type": "contract", "contractIds": [token]}]);
    let range = json!({"startLedger": ledger, "endLedger": ledger.saturating_add(1)});
    let sending = async {
        // An empty transaction is refused by any node that has the method.
        match rpc.call::<Value>("sendTransaction", json!({"transaction": ""})).await {
            Ok(_) | Err(RpcError::Refused(_)) => None,
            Err(error) => Some(error),
        }
    };
    let (simulation, entries, transaction, events, close_time, fee, sending) = tokio::join!(
        biased;
        token::decimals(rpc, token),
        rpc.entries(&keys),
        rpc.transaction(&hash),
        evidence::page(rpc, range, &filters),
        rpc.close_time(ledger),
        submit::going_fee(rpc),
        sending,
    );
    let mut faults = Vec::new();
    for (method, stops_payments, error) in [
        ("simulateTransaction", true, simulation.err()),
        ("getLedgerEntries", true, entries.err()),
        ("getTransaction", true, transaction.err()),
        ("getEvents", true, events.err()),
        ("getLedgers", true, close_time.err()),
        ("getFeeStats", false, fee.err()),
        ("sendTransaction", false, sending),
    ] {
        faults.extend(error.map(|error| MethodFault { method, stops_payments, error }));
    }
    faults
}
