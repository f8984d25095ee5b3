//! A world: the four stubs on one network, their accounts, and a home for the agents.

mod cast;
mod chain;
mod home;
mod hosted;
mod keys;
mod local;
mod market;

use std::{
    net::Ipv4Addr,
    sync::{Arc, OnceLock},
    time::{Duration, SystemTime},
};

use indexmap::IndexMap;
use parking_lot::Mutex;
use stellarsight_stub_ledger::{Ledger, LedgerConfig};
use stellarsight_stub_seller::Seller;
use stellarsight_stub_wire::{Client, Clock, client_of, stellar::Network};
use tokio::{net::TcpListener, task::JoinSet, time::Instant};
use url::Url;

pub use self::{
    chain::{Asked, Chain, LEDGER_INTERVAL, Tip},
    home::Home,
    hosted::Hosted,
    keys::Keys,
    local::LocalChain,
    market::sponsor_name,
};
use crate::{
    net::{Net, Sender},
    record::{Recorder, Variables},
    scenario::{NetworkChange, Setup, party, template::fill_text},
};

/// The account whose key the agents have.
pub const PAYER: &str = "payer";
/// The account that the seller's offers name unless they say otherwise.
pub const PAYEE: &str = "seller";

/// The servers of every world, in the order of their usual ports.
pub const SERVERS: [&str; 4] = [party::RPC, party::FACILITATOR, party::INDEX, party::SELLER];
pub const USUAL_PORTS: [u16; 4] = [4020, 4021, 4022, 4023];

/// 2027-01-01T00:00:00Z, when every story on virtual time begins.
const VIRTUAL_EPOCH: Duration = Duration::from_secs(1_798_761_600);
/// Over how many heights the starts of real-time networks are spread.
const START_LEDGER_SPREAD: u32 = 100_000;

/// Where a world's servers are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Venue {
    /// Behind no socket, on tokio's paused clock.
    InProcess,
    /// On these ports of 127.0.0.1 for [`SERVERS`], where 0 is any free one, in real time.
    Loopback([u16; 4]),
}

impl Venue {
    pub const FREE_PORTS: Self = Self::Loopback([0; 4]);

    /// The true wall clock of such a world.
    pub fn clock(self) -> Clock {
        let began = Instant::now();
        match self {
            Self::InProcess => {
                Arc::new(move || SystemTime::UNIX_EPOCH + VIRTUAL_EPOCH + began.elapsed())
            }
            Self::Loopback(_) => Arc::new(SystemTime::now),
        }
    }

    /// The usual ledger of such a world. A wallet tells chains apart by when a ledger closed, and
    /// two networks in real time can start in the same second, so each starts at its own height.
    pub fn ledger_config(self, clock: Clock) -> Result<LedgerConfig, String> {
        let mut config = LedgerConfig::new(clock);
        if self != Self::InProcess {
            let random = getrandom::u32().map_err(|cause| cause.to_string())?;
            config.start_ledger += random % START_LEDGER_SPREAD;
        }
        Ok(config)
    }
}

/// Dropping a world closes its ports and removes its home.
pub struct World {
    venue: Venue,
    retention: Option<u32>,
    clock: Clock,
    chain: Arc<dyn Chain>,
    recorder: Recorder,
    net: Net,
    home: Home,
    /// Each server's base URL, by name.
    urls: Mutex<IndexMap<String, Url>>,
    listeners: Mutex<JoinSet<()>>,
    cast: Mutex<cast::Cast>,
    market: Mutex<market::Market>,
    seller: OnceLock<Seller>,
    hosted: Mutex<Option<Arc<Hosted>>>,
    /// The settings that the scenario gave, over the usual ones.
    env: Mutex<Variables>,
}

impl World {
    /// A world on the stub ledger. Its keys are fixed in process, and throwaway ones on sockets.
    pub async fn local(setup: &Setup, venue: Venue) -> Result<Self, String> {
        let clock = venue.clock();
        let network = if setup.pubnet { Network::pubnet() } else { Network::testnet() };
        let usual = venue.ledger_config(clock.clone())?;
        let retention_ledgers = setup.retention.unwrap_or(usual.retention_ledgers);
        let ledger = Ledger::new(LedgerConfig { network, retention_ledgers, ..usual });
        let keys = match venue {
            Venue::InProcess => Keys::FIXED,
            Venue::Loopback(_) => Keys::throwaway()?,
        };
        Self::on(Arc::new(LocalChain::new(ledger, keys)), setup, venue, clock).await
    }

    /// A world on any chain.
    pub async fn on(
        chain: Arc<dyn Chain>,
        setup: &Setup,
        venue: Venue,
        clock: Clock,
    ) -> Result<Self, String> {
        let recorder = Recorder::new(chain.clone());
        let world = Self {
            venue,
            retention: setup.retention,
            clock,
            chain,
            net: Net::new(recorder.clone()),
            recorder,
            home: Home::new(venue == Venue::InProcess)
                .map_err(|cause| format!("cannot make a home: {cause}"))?,
            urls: Mutex::default(),
            listeners: Mutex::default(),
            cast: Mutex::default(),
            market: Mutex::default(),
            seller: OnceLock::new(),
            hosted: Mutex::default(),
            env: Mutex::default(),
        };
        for server in SERVERS {
            world.place(server).await?;
        }
        let rpc = if setup.wrong_rpc { world.other_networks_rpc() } else { world.chain.rpc() };
        world.net.plug(party::RPC, &world.place(party::RPC).await?, rpc);
        world.open_accounts(setup).await?;
        world.open_market(setup).await?;
        world.apply(setup).await?;
        Ok(world)
    }

    /// Makes so whatever a `[world]` or a `change` says.
    pub async fn apply(&self, setup: &Setup) -> Result<(), String> {
        for (name, holdings) in setup.holdings() {
            self.set_holdings(name, holdings).await?;
        }
        self.change_market(setup).await?;
        if let Some(hosted) = &setup.hosted {
            self.start_hosted(hosted)?;
        }
        for (name, host) in &setup.hosts {
            self.net.add_host(name, &host.addresses);
        }
        if let Some(latency) = setup.latency {
            self.net.with_faults(|faults| faults.latency = latency.0);
        }
        for (variable, value) in &setup.env {
            let value = fill_text(value, &|name| self.lookup(name))?;
            self.env.lock().insert(variable.clone(), value);
        }
        Ok(())
    }

    /// Moves everyone, or the agents alone, to another chain.
    pub fn switch_network(&self, change: NetworkChange) -> Result<(), String> {
        self.net.set_agents_rpc(self.chain.switch(change)?);
        Ok(())
    }

    /// The base URL of the server with this name. A new name gets a new one, and a port if it needs one.
    pub async fn place(&self, name: &str) -> Result<Url, String> {
        let position = {
            let urls = self.urls.lock();
            if let Some(url) = urls.get(name) {
                return Ok(url.clone());
            }
            urls.len()
        };
        let parse =
            |url: String| Url::parse(&url).map_err(|_| format!("`{name}` cannot name a server"));
        let url = match self.venue {
            Venue::InProcess if self.is_pubnet() => parse(format!("https://{name}.example"))?,
            Venue::InProcess => {
                parse(format!("http://127.0.0.1:{}", usize::from(USUAL_PORTS[0]) + position))?
            }
            Venue::Loopback(ports) => {
                let port = ports.get(position).copied().unwrap_or(0);
                let refusal =
                    |cause| format!("cannot serve the {name} on 127.0.0.1:{port}: {cause}");
                let listener =
                    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(refusal)?;
                let url = parse(format!("http://{}", listener.local_addr().map_err(refusal)?))?;
                self.listeners.lock().spawn(self.net.clone().listen(
                    listener,
                    url.clone(),
                    Sender::party(party::AGENT),
                ));
                url
            }
        };
        self.urls.lock().insert(name.to_owned(), url.clone());
        Ok(url)
    }

    /// A server's base URL, without a final slash.
    pub fn url(&self, name: &str) -> Option<String> {
        self.urls.lock().get(name).map(|url| url.origin().ascii_serialization())
    }

    /// What an agent that starts now is configured with.
    pub fn settings(&self) -> Variables {
        let url = |name: &str| self.url(name).unwrap_or_default();
        let indexes: Vec<_> = self.market.lock().index_names().map(url).collect();
        let usual = [
            ("STELLAR_NETWORK", self.chain.network().id.clone()),
            ("STELLAR_RPC_URL", url(party::RPC)),
            ("INDEX_URL", indexes.join(",")),
            ("FACILITATOR_URL", url(party::FACILITATOR)),
            ("SELLER_URL", url(party::SELLER)),
            ("PAYER_SECRET", self.chain.key(PAYER).secret()),
            ("STELLARSIGHT_HOME", self.home.path().display().to_string()),
        ];
        let mut settings: Variables =
            usual.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        settings.extend(self.env.lock().clone());
        settings.retain(|_, value| !value.is_empty());
        settings
    }

    /// How many ledgers the RPC remembers, where the scenario has limited that.
    pub fn retention(&self) -> Option<u32> {
        self.retention
    }

    pub fn is_virtual(&self) -> bool {
        self.venue == Venue::InProcess
    }

    /// The true wall clock, which the servers keep.
    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    /// The agents' wall clock, which a scenario can make jump.
    pub fn agent_clock(&self) -> stellarsight_http::Clock {
        let (clock, recorder) = (self.clock.clone(), self.recorder.clone());
        stellarsight_http::Clock::new(move || {
            let shift = recorder.clock_shift();
            if shift.is_negative() {
                clock() - shift.unsigned_abs()
            } else {
                clock() + shift.unsigned_abs()
            }
        })
    }

    pub fn chain(&self) -> &dyn Chain {
        &*self.chain
    }

    pub fn net(&self) -> &Net {
        &self.net
    }

    pub fn recorder(&self) -> &Recorder {
        &self.recorder
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    fn is_pubnet(&self) -> bool {
        self.chain.network().is_pubnet()
    }

    fn other_networks_rpc(&self) -> Client {
        let network = if self.is_pubnet() { Network::testnet() } else { Network::pubnet() };
        client_of(
            Ledger::new(LedgerConfig { network, ..LedgerConfig::new(self.clock.clone()) }).router(),
        )
    }
}

impl Drop for World {
    fn drop(&mut self) {
        self.net.unplug_all();
    }
}
