//! Whether the RPC can do all that the wallet asks of it.

use stellarsight_core::{Cause, Money, Policy};
use stellarsight_stellar::{self as stellar, MethodFault, Node, RpcError};

use crate::{PayResult, wallet::READ_TIMEOUT};

/// An RPC that serves the configured network.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RpcStatus {
    pub latest_ledger: u32,
    /// A sentence for each method that payments need and that does not work.
    pub faults: Vec<String>,
    /// A sentence for each trouble that does not stop payments.
    pub warnings: Vec<String>,
}

pub(crate) async fn check(node: &Node, policy: &Policy) -> Result<RpcStatus, Cause> {
    let latest_ledger = node.within(READ_TIMEOUT).head().await?.latest.ledger;
    let (mut faults, mut warnings) = (Vec::new(), Vec::from_iter(newer_protocol(node)));
    if let Some(allowance) = policy.allowances.first() {
        let (rpc, token) = (node.within(READ_TIMEOUT), &allowance.asset.contract);
        for fault in stellar::probe(rpc, latest_ledger, token).await {
            let MethodFault { method, stops_payments, error } = fault;
            match stops_payments {
                true => faults.push(format!("{method} fails: {error}.")),
                false => warnings.push(format!("{method}, for trustlines only, fails: {error}.")),
            }
        }
    }
    Ok(RpcStatus { latest_ledger, faults, warnings })
}

/// Why a payment has no transaction, where an upgrade would mend that.
pub(crate) fn warning(node: &Node, result: &PayResult) -> Option<String> {
    newer_protocol(node).filter(|_| result.money != Money::None && result.tx_hash.is_none())
}

fn newer_protocol(node: &Node) -> Option<String> {
    let error = RpcError::NewerProtocol(node.newer_protocol()?);
    Some(format!(
        "The RPC's transactions may be unreadable, and a payment then has no hash: {error}. \
         Upgrade stellarsight."
    ))
}
