//! The ledger under a world: the local one, or an outside network.

use std::time::Duration;

use futures_util::future::{BoxFuture, FutureExt, ready};
use stellarsight_stub_ledger::{Closing, Ledger, Transfer, Trustline};
use stellarsight_stub_wire::{
    Client, client_of,
    stellar::{Asset, Keypair, Network},
};

use super::Keys;
use crate::scenario::Holding;

/// How often a ledger closes.
pub const LEDGER_INTERVAL: Duration = Duration::from_secs(5);
/// What Friendbot gives, in stroops.
const STARTING_XLM: i128 = 10_000 * 10_000_000;

/// The answer of a chain that may have to ask over the network.
pub type Asked<'a, T> = BoxFuture<'a, Result<T, String>>;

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

    /// Brings [`height`](Self::height) and [`transfers_from`](Self::transfers_from) up to date.
    fn refresh(&self) -> Asked<'_, ()> {
        ready(Ok(())).boxed()
    }
    /// The latest closed ledger.
    fn height(&self) -> u32;
    /// The transfers applied since the run began, without the first `index` of them.
    fn transfers_from(&self, index: usize) -> Vec<Transfer>;
}

/// The stub ledger.
pub struct LocalChain {
    pub ledger: Ledger,
    pub keys: Keys,
}

fn done<'a, T: Send + 'a>(outcome: Result<T, impl ToString>) -> Asked<'a, T> {
    ready(outcome.map_err(|cause| cause.to_string())).boxed()
}

impl Chain for LocalChain {
    fn network(&self) -> &Network {
        self.ledger.network()
    }

    fn rpc(&self) -> Client {
        client_of(self.ledger.router())
    }

    fn key(&self, name: &str) -> Keypair {
        self.keys.of(name)
    }

    fn sponsors(&self) -> usize {
        match self.ledger.closing() {
            Closing::Instant => 1,
            Closing::EveryFiveSeconds => 100,
        }
    }

    fn asset<'a>(&'a self, name: &'a str) -> Asked<'a, Asset> {
        let known = match name {
            "USDC" => Some(self.network().usdc()),
            "SXT" => Some(Asset::sxt()),
            "XLM" => Some(Asset::Native),
            _ => None,
        };
        let issue = || {
            let (code, issuer) = name.split_once('/').unwrap_or((name, "issuer"));
            let asset = Asset::issued(code, &self.key(issuer).address())
                .map_err(|cause| cause.to_string())?;
            self.ledger.add_asset(&asset).map(|_| asset).map_err(|cause| cause.to_string())
        };
        done(known.map_or_else(issue, Ok))
    }

    fn open_account<'a>(&'a self, name: &'a str) -> Asked<'a, ()> {
        done(self.ledger.create_account(&self.key(name).address(), STARTING_XLM))
    }

    fn hold<'a>(
        &'a self,
        name: &'a str,
        asset: &'a Asset,
        holding: Option<&'a Holding>,
    ) -> Asked<'a, ()> {
        let address = self.key(name).address();
        done(match holding {
            Some(Holding { money, .. }) if *asset == Asset::Native => {
                self.ledger.create_account(&address, money.atomic)
            }
            None if *asset == Asset::Native => Ok(()),
            Some(Holding { money, frozen, full }) => {
                let usual = Trustline::holding(money.atomic);
                let limit = if *full { money.atomic } else { usual.limit };
                let line = Trustline { authorized: !frozen, limit, ..usual };
                self.ledger.set_trustline(&address, asset, line)
            }
            None => self.ledger.remove_trustline(&address, asset),
        })
    }

    fn balance<'a>(&'a self, address: &'a str, asset: &'a Asset) -> Asked<'a, Option<i128>> {
        ready(Ok(self.ledger.balance(address, asset))).boxed()
    }

    fn advance(&self, ledgers: u32) -> Asked<'_, ()> {
        let wanted = u64::from(self.ledger.latest()) + u64::from(ledgers);
        let height = self.ledger.advance(ledgers);
        let is_reached = u64::from(height) >= wanted;
        ready(is_reached.then_some(()).ok_or(format!("the height cannot pass {height}"))).boxed()
    }

    fn height(&self) -> u32 {
        self.ledger.latest()
    }

    fn transfers_from(&self, index: usize) -> Vec<Transfer> {
        self.ledger.transfers_from(index)
    }
}
