//! What `up`, `exec` and `demo` share: the options of the network, and a runtime to serve it.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::de::DeserializeOwned;
use stellarsight_stub_bazaar::Dialect;
use stellarsight_stub_ledger::Closing;

use crate::{
    scenario::{Setup, Stock},
    serve::Options,
};

#[derive(clap::Args)]
#[command(next_help_heading = "Network")]
pub(super) struct NetworkArgs {
    /// Which real facilitator to answer like [default: official]
    #[arg(long, value_name = "MANNER", value_parser = one_of::<stellarsight_stub_facilitator::Manner>(&["official", "stellarsight", "rail402"]))]
    facilitator: Option<stellarsight_stub_facilitator::Manner>,
    /// Which real seller to answer like [default: official]
    #[arg(long, value_name = "MANNER", value_parser = one_of::<stellarsight_stub_seller::Manner>(&["official", "stellarsight"]))]
    seller: Option<stellarsight_stub_seller::Manner>,
    /// Keep the Bazaar to one dialect [default: all at once]
    #[arg(long, value_name = "DIALECT", value_parser = one_of::<Dialect>(&["official", "stellarsight", "rail402"]))]
    index: Option<Dialect>,
    /// Have the facilitator wrap each settlement in a fee bump
    #[arg(long)]
    fee_bump: bool,
    /// Hold each transaction until the next ledger closes, every 5 s, as a real network does
    #[arg(long)]
    real_time: bool,
    /// Do not serve sim_advanceLedgers
    #[arg(long)]
    no_sim: bool,
    /// Have the RPC be busy, limit its rate, and balance over replicas 3 ledgers apart
    #[arg(long)]
    busy_rpc: bool,
    /// Also serve the RPC over TLS, at STELLAR_RPC_TLS_URL
    #[arg(long)]
    tls: bool,
}

/// Reads one of `names` as a scenario file would.
fn one_of<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    names: &'static [&'static str],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names).try_map(|name| serde_json::from_value(name.into()))
}

impl NetworkArgs {
    /// The options, on free ports.
    pub(super) fn options(&self) -> Options {
        let setup = Setup {
            facilitator: self.facilitator,
            seller: self.seller,
            index: Some(Stock { dialect: self.index, ..Stock::default() }),
            fee_bump: Some(self.fee_bump),
            ..Setup::default()
        };
        Options {
            setup,
            closing: if self.real_time { Closing::EveryFiveSeconds } else { Closing::Instant },
            without_sim_methods: self.no_sim,
            busy_rpc: self.busy_rpc,
            tls: self.tls,
            ..Options::default()
        }
    }
}

/// Runs `work` in real time, on all cores.
pub(super) fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(work);
    // A read of stdin or a name lookup cannot be interrupted, so no thread is waited for.
    runtime.shutdown_background();
    outcome
}
