//! A generated scenario before it is played.

use std::sync::LazyLock;

use toml::toml;

use crate::scenario::{Effect, Fault, Hop, Scenario, Step, party};

static CALM: LazyLock<Scenario> = LazyLock::new(|| {
    toml::from_str(include_str!("calm.toml")).expect("the calm ending is in the scenario format")
});

/// A scenario in two parts, so that shrinking can leave the second whole.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// The world, and the purchases, faults, crashes and clock jumps in it.
    pub(super) storm: Scenario,
    /// Whether it ends with the faults off and the authorizations lapsed. The journal must then
    /// equal the ledger, and an honest purchase go through.
    pub(super) ends_calm: bool,
}

impl Plan {
    pub(super) fn new(storm: Scenario) -> Self {
        Self { storm, ends_calm: true }
    }

    /// The control: the agents' RPC hides transactions, nonces and events. The wallet trusts its
    /// RPC, so the simulation has to fail.
    pub fn with_lying_rpc(mut self) -> Self {
        let fault = Fault {
            on: Hop { to: party::RPC.into(), ..Hop::default() },
            effect: Effect::Patch,
            set: toml! { body.result = { status = "NOT_FOUND", entries = [], events = [] } },
            ..Fault::default()
        };
        self.storm.steps.insert(0, Step { fault: Some(fault), ..Step::default() });
        self
    }

    pub fn scenario(&self) -> Scenario {
        let mut scenario = self.storm.clone();
        scenario.steps.extend_from_slice(if self.ends_calm { &CALM.steps } else { &[] });
        scenario
    }
}
