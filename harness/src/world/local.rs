//! The stub ledger as a world's chain, and the other chains that a story can move to.

use std::{sync::Arc, time::Duration};

use futures_util::future::{FutureExt, ready};
use parking_lot::Mutex;
use stellarsight_stub_ledger::{Closing, Ledger, SetupError, Transfer, Trustline};
use stellarsight_stub_wire::{
    Client, client_of,
    stellar::{Asset, Keypair, Network},
};
use tower::ServiceExt;

use super::{Asked, Chain, Keys, Tip};
use crate::{
    record::ChainId,
    scenario::{Holding, NetworkChange},
};

/// What Friendbot gives, in stroops.
const STARTING_XLM: i128 = 10_000 * 10_000_000;
/// Where the first reset starts. Each further one starts lower, so that no two are alike.
const RESET_LEDGER: u32 = 100_000;
/// So far above the first chain that an authorization for one is never valid on the other.
const SECOND_CHAIN_LEDGER: u32 = 5_000_000;

/// The stub ledger.
pub struct LocalChain {
    network: Network,
    keys: Keys,
    chains: Arc<Mutex<Chains>>,
}

struct Chains {
    first: Ledger,
    first_rpc: Client,
    resets: u32,
    /// The transfers of the chains that resets have done away with.
    gone: Vec<Transfer>,
    second: Option<Ledger>,
    agents_see_second: bool,
    /// All the set-up so far, to be done again on a new chain.
    set_up: Vec<SetUp>,
}

type SetUp = Box<dyn Fn(&Ledger) -> Result<(), SetupError> + Send>;

impl Chains {
    fn all(&self) -> impl Iterator<Item = &Ledger> {
        std::iter::once(&self.first).chain(&self.second)
    }

    fn another(&self, start_ledger: u32) -> Result<Ledger, String> {
        let ledger = self.first.another(start_ledger);
        for set_up in &self.set_up {
            set_up(&ledger).map_err(|cause| cause.to_string())?;
        }
        Ok(ledger)
    }
}

impl LocalChain {
    pub fn new(ledger: Ledger, keys: Keys) -> Self {
        let network = ledger.network().clone();
        let chains = Chains {
            first_rpc: client_of(ledger.router()),
            first: ledger,
            resets: 0,
            gone: Vec::new(),
            second: None,
            agents_see_second: false,
            set_up: Vec::new(),
        };
        Self { network, keys, chains: Arc::new(Mutex::new(chains)) }
    }

    /// Does this on every chain, present or to come.
    fn set_up(
        &self,
        set_up: impl Fn(&Ledger) -> Result<(), SetupError> + Send + 'static,
    ) -> Result<(), String> {
        let mut chains = self.chains.lock();
        chains.all().try_for_each(&set_up).map_err(|cause| cause.to_string())?;
        chains.set_up.push(Box::new(set_up));
        Ok(())
    }

    fn issue(&self, name: &str) -> Result<Asset, String> {
        let (code, issuer) = name.split_once('/').unwrap_or((name, "issuer"));
        let asset =
            Asset::issued(code, &self.key(issuer).address()).map_err(|cause| cause.to_string())?;
        let issued = asset.clone();
        self.set_up(move |ledger| ledger.add_asset(&issued).map(drop))?;
        Ok(asset)
    }
}

impl Chain for LocalChain {
    fn network(&self) -> &Network {
        &self.network
    }

    fn rpc(&self) -> Client {
        // Chosen on arrival, so that a request that was under way at a reset meets the new chain.
        let chains = self.chains.clone();
        Client::new(tower::service_fn(move |request| {
            chains.lock().first_rpc.clone().oneshot(request)
        }))
    }

    fn key(&self, name: &str) -> Keypair {
        self.keys.of(name)
    }

    fn sponsors(&self) -> usize {
        match self.chains.lock().first.closing() {
            Closing::Instant => 1,
            Closing::EveryFiveSeconds => 100,
        }
    }

    fn asset<'a>(&'a self, name: &'a str) -> Asked<'a, Asset> {
        let asset = match name {
            "USDC" => Ok(self.network.usdc()),
            "SXT" => Ok(Asset::sxt()),
            "XLM" => Ok(Asset::Native),
            _ => self.issue(name),
        };
        ready(asset).boxed()
    }

    fn open_account<'a>(&'a self, name: &'a str) -> Asked<'a, ()> {
        let address = self.key(name).address();
        ready(self.set_up(move |ledger| ledger.create_account(&address, STARTING_XLM))).boxed()
    }

    fn hold<'a>(
        &'a self,
        name: &'a str,
        asset: &'a Asset,
        holding: Option<&'a Holding>,
    ) -> Asked<'a, ()> {
        let (address, asset, holding) = (self.key(name).address(), asset.clone(), holding.cloned());
        let done = self.set_up(move |ledger| match &holding {
            Some(Holding { money, .. }) if asset == Asset::Native => {
                ledger.create_account(&address, money.atomic)
            }
            None if asset == Asset::Native => Ok(()),
            Some(Holding { money, frozen, full }) => {
                let usual = Trustline::holding(money.atomic);
                let limit = if *full { money.atomic } else { usual.limit };
                let line = Trustline { authorized: !frozen, limit, ..usual };
                ledger.set_trustline(&address, &asset, line)
            }
            None => ledger.remove_trustline(&address, &asset),
        });
        ready(done).boxed()
    }

    fn balance<'a>(&'a self, address: &'a str, asset: &'a Asset) -> Asked<'a, Option<i128>> {
        ready(Ok(self.chains.lock().first.balance(address, asset))).boxed()
    }

    fn advance(&self, ledgers: u32) -> Asked<'_, ()> {
        let advanced = self.chains.lock().all().try_for_each(|ledger| {
            let wanted = u64::from(ledger.latest()) + u64::from(ledgers);
            let height = ledger.advance(ledgers);
            let is_reached = u64::from(height) >= wanted;
            is_reached.then_some(()).ok_or(format!("the height cannot pass {height}"))
        });
        ready(advanced).boxed()
    }

    fn switch(&self, change: NetworkChange) -> Result<Option<Client>, String> {
        let chains = &mut *self.chains.lock();
        match change {
            NetworkChange::Reset => {
                let fresh = chains.another(RESET_LEDGER / (chains.resets + 1))?;
                chains.resets += 1;
                chains.gone.extend(chains.first.transfers());
                chains.first_rpc = client_of(fresh.router());
                chains.first = fresh;
            }
            NetworkChange::Second if chains.second.is_none() => {
                chains.second = Some(chains.another(SECOND_CHAIN_LEDGER)?);
            }
            NetworkChange::Second | NetworkChange::First => {}
        }
        chains.agents_see_second = change == NetworkChange::Second;
        let own = chains.second.as_ref().filter(|_| chains.agents_see_second);
        Ok(own.map(|second| client_of(second.router())))
    }

    fn height(&self) -> u32 {
        self.chains.lock().first.latest()
    }

    fn tip(&self) -> Tip {
        let chains = self.chains.lock();
        let (chain, seen) = match &chains.second {
            Some(second) if chains.agents_see_second => (ChainId::Second, second),
            _ => (ChainId::First { resets: chains.resets }, &chains.first),
        };
        let ledger = seen.latest();
        Tip { chain, ledger, close_time: Duration::from_secs(seen.close_time(ledger)) }
    }

    fn transfers_from(&self, index: usize) -> Vec<Transfer> {
        let chains = self.chains.lock();
        let mut transfers = chains.gone.get(index..).unwrap_or_default().to_vec();
        transfers.extend(chains.first.transfers_from(index.saturating_sub(chains.gone.len())));
        transfers
    }
}
