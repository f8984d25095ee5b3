//! The live tier: the same stories and the same servers, on a network that is not ours.
//!
//! It knows that network by the URL of its RPC alone, and makes all that it needs by transactions.

mod chain;
mod node;
mod remote;
mod witness;

use std::{env, str::FromStr, sync::Arc};

use stellarsight_http::urls;
use url::Url;

pub use self::{
    chain::{ISSUER, LiveChain, Purpose},
    remote::sockets,
};
use crate::{
    payer::InProcess,
    record::Record,
    runner::{self, Judge},
    scenario::{Problem, Scenario},
    world::{Chain, Venue, World},
};

/// The variable that names the live tier's network.
pub const VARIABLE: &str = "STELLARSIGHT_LIVE";
/// Why a live story was not played.
pub const NO_TARGET: &str = "set STELLARSIGHT_LIVE to testnet, docker or an RPC's URL";

/// The public testnet's RPC.
pub fn testnet_rpc() -> Url {
    Url::parse("https://soroban-testnet.stellar.org").expect("a constant URL")
}

/// Where live stories are played.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Rpc(Url),
    /// A `stellar/quickstart` container, which only `cargo test` starts.
    Docker,
}

impl Target {
    /// The target in [`VARIABLE`], if that is set and not empty.
    pub fn from_env() -> Result<Option<Self>, String> {
        let value = env::var_os(VARIABLE).unwrap_or_default();
        let value = value.to_string_lossy();
        let named = Some(value.trim()).filter(|value| !value.is_empty());
        named.map(str::parse).transpose().map_err(|cause| format!("{VARIABLE}: {cause}"))
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match (name, urls::parse_web(name)) {
            ("testnet", _) => Ok(Self::Rpc(testnet_rpc())),
            ("docker", _) => Ok(Self::Docker),
            ("pubnet" | "mainnet", _) => Err(remote::PUBNET_REFUSAL.to_owned()),
            (_, Some(url)) => Ok(Self::Rpc(url)),
            _ => Err("expected `testnet`, `docker`, or the http(s) URL of an RPC".to_owned()),
        }
    }
}

/// Why a live story has no record.
#[derive(Debug)]
pub enum Halt {
    /// The network could not be reached, or would not take the set-up.
    Network(String),
    Story(Problem),
}

/// Plays a scenario with accounts and a token of its own. It must not be called from async code.
pub fn run(scenario: &Scenario, rpc_url: &Url) -> Result<Record, Halt> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|cause| Halt::Network(cause.to_string()))?.block_on(async {
        let world = world_for(scenario, rpc_url).await.map_err(Halt::Network)?;
        let agents = InProcess::new(scenario.seed);
        runner::run_in(&world, scenario, &agents, Judge::Everything).await.map_err(Halt::Story)
    })
}

async fn world_for(scenario: &Scenario, rpc_url: &Url) -> Result<World, String> {
    let chain = LiveChain::connect(rpc_url, Purpose::Auditing).await?;
    let token = chain.asset("USDC").await?;
    let mut setup = scenario.world.clone();
    setup.env.insert("ASSET_SAC".to_owned(), chain.network().contract_address(&token));
    setup.env.insert("ASSET_CODE".to_owned(), token.code());
    let (agents_rpc, venue) = (chain.agents_rpc(), Venue::FREE_PORTS);
    let world = World::on(Arc::new(chain), &setup, venue, venue.clock()).await?;
    world.net().set_agents_rpc(Some(agents_rpc));
    Ok(world)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_is_a_name_or_an_http_url() {
        let url = |text| Ok(Target::Rpc(Url::parse(text).unwrap()));
        assert_eq!("testnet".parse(), url("https://soroban-testnet.stellar.org/"));
        assert_eq!("http://127.0.0.1:8000/rpc".parse(), url("http://127.0.0.1:8000/rpc"));
        assert_eq!("docker".parse(), Ok(Target::Docker));
        for refused in ["pubnet", "localhost:8000", "file:///rpc", "1"] {
            assert!(refused.parse::<Target>().is_err(), "{refused}");
        }
    }
}
