//! A world that serves other programs until it is dropped: what `up`, `exec` and `demo` run.

mod front;
mod tls;

use std::sync::Arc;

use stellarsight_stub_ledger::{Closing, Ledger, LedgerConfig};
use url::Url;

pub use self::{
    front::Front,
    tls::{Certificate, TlsRpc},
};
use crate::{
    live::{self, LiveChain, Purpose},
    net::behind_faults,
    record::Variables,
    scenario::{Effect, Fault, Setup, party},
    world::{Chain, Keys, LocalChain, PAYEE, PAYER, Venue, World},
};

/// A funded account that nothing here uses, for someone else's facilitator.
const SPARE: &str = "fee-payer";
const TESTNET_HORIZON: &str = "https://horizon-testnet.stellar.org";

/// How a [`Stack`] differs from the usual one.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The ports of the RPC, the facilitator, the index and the seller. 0 is any free one.
    pub ports: [u16; 4],
    /// The servers' manners.
    pub setup: Setup,
    pub closing: Closing,
    pub without_sim_methods: bool,
    /// The RPC is as hard on its clients as a public one. The local facilitator is spared.
    pub busy_rpc: bool,
    /// Also serves the RPC over TLS.
    pub tls: bool,
}

/// The facilitator, the Bazaar and the seller with its services, on a ledger, with a funded payer.
pub struct Stack {
    world: World,
    ledger: Option<Ledger>,
    variables: Variables,
    _tls: Option<TlsRpc>,
}

impl Stack {
    /// On a ledger of its own, where the payer holds 1,000 USDC and 1,000 SXT.
    pub async fn local(options: &Options) -> Result<Self, String> {
        let ledger = Ledger::new(LedgerConfig {
            closing: options.closing,
            sim_methods: !options.without_sim_methods,
            audit_log: false,
            ..Venue::FREE_PORTS.ledger_config(Venue::FREE_PORTS.clock())?
        });
        let chain = Arc::new(LocalChain::new(ledger.clone(), Keys::throwaway()?));
        let mut stack = Self::open(chain, options, options.ports, "1000 USDC, 1000 SXT").await?;
        if options.busy_rpc {
            let busy = behind_faults(stack.world.chain().rpc(), &public_node())?;
            stack.world.net().set_agents_rpc(Some(busy));
        }
        stack.set("HORIZON_URL", stack.variables["STELLAR_RPC_URL"].clone());
        Ok(Self { ledger: Some(ledger), ..stack })
    }

    /// On an outside network, where the payer holds 1,000 units of a token issued for the occasion.
    pub async fn outside(rpc_url: &Url, options: &Options) -> Result<Self, String> {
        let chain = Arc::new(LiveChain::connect(rpc_url, Purpose::Serving).await?);
        // Clients reach the RPC itself, so its usual port stays free.
        let [_, facilitator, index, seller] = options.ports;
        let ports = [0, facilitator, index, seller];
        let mut stack = Self::open(chain.clone(), options, ports, "1000 USDC").await?;
        stack.set("STELLAR_RPC_URL", rpc_url);
        stack.set("SELLER_SECRET", chain.key(PAYEE).secret());
        stack.set("ISSUER_SECRET", chain.key(live::ISSUER).secret());
        if *rpc_url == live::testnet_rpc() {
            stack.set("HORIZON_URL", TESTNET_HORIZON);
            // These payments outlive the run, so they belong in the user's own journal.
            stack.variables.retain(|name, _| name != "STELLARSIGHT_HOME");
        }
        Ok(stack)
    }

    async fn open(
        chain: Arc<dyn Chain>,
        options: &Options,
        ports: [u16; 4],
        payer_holds: &str,
    ) -> Result<Self, String> {
        let venue = Venue::Loopback(ports);
        let payer = Some(payer_holds.parse()?);
        let setup = Setup { services: true, payer, ..options.setup.clone() };
        let world = World::on(chain, &setup, venue, venue.clock()).await?;
        world.net().stop_watching();
        world.open_account(SPARE).await?;

        let (asset, contract) = world.asset("USDC").await?;
        let mut variables = world.settings();
        let accounts = [
            ("PAYER_PUBLIC", world.address(PAYER)),
            ("SELLER_PUBLIC", world.address(PAYEE)),
            ("FEEPAYER_SECRET", world.chain().key(SPARE).secret()),
            ("ASSET_SAC", contract.clone()),
            ("ASSET_CODE", asset.code()),
        ];
        variables.extend(accounts.map(|(name, value)| (name.to_owned(), value)));
        if let Some(bazaar) = world.bazaar(party::INDEX) {
            bazaar.name_asset(&contract, &asset.code());
        }
        let tls = if options.tls { Some(TlsRpc::open(&world).await?) } else { None };
        variables.extend(tls.iter().flat_map(TlsRpc::variables));
        Ok(Self { world, ledger: None, variables, _tls: tls })
    }

    fn set(&mut self, name: &str, value: impl ToString) {
        self.variables.insert(name.to_owned(), value.to_string());
    }

    /// What a program needs in its environment to use this stack.
    pub fn variables(&self) -> &Variables {
        &self.variables
    }

    pub fn world(&self) -> &World {
        &self.world
    }

    /// The ledger, unless it is an outside network's.
    pub fn ledger(&self) -> Option<&Ledger> {
        self.ledger.as_ref()
    }
}

fn public_node() -> [Fault; 5] {
    let fault = |effect| Fault { effect, ..Fault::default() };
    [
        Fault { limit: Some(10), ..fault(Effect::RateLimit) },
        Fault { every: Some(5), ..fault(Effect::Busy) },
        Fault { limit: Some(200), ..fault(Effect::EventsLimit) },
        Fault { ledgers: Some(3), ..fault(Effect::Replicas) },
        fault(Effect::NoDebug),
    ]
}
