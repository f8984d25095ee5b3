//! The ledger under a world: the local one, or an outside network.

use std::time::Duration;

use futures_util::future::{BoxFuture, FutureExt, ready};
use stellarsight_stub_ledger::Transfer;
use stellarsight_stub_wire::{
    Client,
    stellar::{Asset, Keypair, Network},
};

use crate::{
    record::ChainId,
    scenario::{Holding, NetworkChange},
};

/// How often a ledger closes.
pub const LEDGER_INTERVAL: Duration = Duration::from_secs(5);

/// The answer of a chain that may have to ask over the network.
pub type Asked<'a, T> = BoxFuture<'a, Result<T, String>>;

/// The latest closed ledger of the chain that the agents see.
pub struct Tip {
    pub chain: ChainId,
    pub ledger: u32,
    pub close_time: Duration,
}

/// What a run needs of a ledger: to set it up, and to learn the truth from it.
pub trait Chain: Send + Sync {
    fn network(&self) -> &Network;
    /// Its JSON-RPC server.
    fn rpc(&self) -> Client;
    /// The key of the account that a scenario calls `name`. The same each time.
    fn key(&self, name: &str) -> Keypair;
    /// From how many accounts the facilitator submits. Each carries one payment a ledger.
    fn sponsors(&self) -> usize;
    /// The asset that a scenario calls `name`, ready for use.
    fn asset<'a>(&'a self, name: &'a str) -> Asked<'a, Asset>;
    /// Creates the account, with XLM for its reserves and fees.
    fn open_account<'a>(&'a self, name: &'a str) -> Asked<'a, ()>;
    /// Sets a trustline and its balance, or without a holding removes it.
    fn hold<'a>(
        &'a self,
        name: &'a str,
        asset: &'a Asset,
        holding: Option<&'a Holding>,
    ) -> Asked<'a, ()>;
    /// `None` without a trustline.
    fn balance<'a>(&'a self, address: &'a str, asset: &'a Asset) -> Asked<'a, Option<i128>>;
    /// Returns once this many more ledgers have closed.
    fn advance(&self, ledgers: u32) -> Asked<'_, ()>;
    /// Gives the agents' RPC from now on, where that is not everyone else's.
    fn switch(&self, _change: NetworkChange) -> Result<Option<Client>, String> {
        Err("only the local ledger has other chains".into())
    }

    /// Brings [`height`](Self::height) and [`transfers_from`](Self::transfers_from) up to date.
    fn refresh(&self) -> Asked<'_, ()> {
        ready(Ok(())).boxed()
    }
    /// The latest closed ledger.
    fn height(&self) -> u32;
    /// Without close times of its own, a chain is dated by its height.
    fn tip(&self) -> Tip {
        let ledger = self.height();
        Tip { chain: ChainId::default(), ledger, close_time: LEDGER_INTERVAL * ledger }
    }
    /// The transfers applied since the run began, without the first `index` of them.
    fn transfers_from(&self, index: usize) -> Vec<Transfer>;
}
