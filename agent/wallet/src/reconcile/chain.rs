//! Asks the node whether it serves the chain that a payment was signed for.

use std::collections::BTreeMap;

use stellarsight_core::{
    Payment,
    chain::{self, Place, Window},
};
use stellarsight_stellar::{Rpc, RpcError};

pub(super) enum Chain {
    Same,
    /// The node lags behind the payment's anchor, or has forgotten it.
    Unproven,
    /// With the close time of that chain's latest ledger.
    Other {
        latest_close_ms: i64,
    },
}

/// One round's questions. A ledger comes with all its meta, so none is fetched for each payment.
pub(super) struct ChainCheck<'a> {
    rpc: Rpc<'a>,
    window: Option<Result<Window, RpcError>>,
    close_times: BTreeMap<u32, i64>,
}

impl<'a> ChainCheck<'a> {
    pub(super) fn new(rpc: Rpc<'a>) -> Self {
        Self { rpc, window: None, close_times: BTreeMap::new() }
    }

    pub(super) async fn of(&mut self, payment: &Payment) -> Result<Chain, RpcError> {
        let window = match &self.window {
            Some(window) => window.clone()?,
            None => self.window.insert(self.rpc.window().await).clone()?,
        };
        let other = Chain::Other { latest_close_ms: window.latest.close_ms };
        match chain::locate(payment, window) {
            Place::Ahead | Place::Forgotten => return Ok(Chain::Unproven),
            Place::OtherChain => return Ok(other),
            Place::Within => {}
        }
        let ledger = payment.anchor.ledger;
        let close_ms = match self.close_times.get(&ledger) {
            Some(close_ms) => *close_ms,
            None => self.rpc.close_time(ledger).await?,
        };
        self.close_times.insert(ledger, close_ms);
        Ok(if chain::is_anchor(payment, close_ms) { Chain::Same } else { other })
    }

    /// Asks afresh, since what is behind the RPC's URL can change during a search.
    pub(super) async fn is_still_same(&self, payment: &Payment) -> Result<bool, RpcError> {
        Ok(chain::is_anchor(payment, self.rpc.close_time(payment.anchor.ledger).await?))
    }
}
