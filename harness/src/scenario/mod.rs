//! The scenario format: one story per TOML file. `docs/scenarios.md` is its manual.
//!
//! The model reads and writes, so a simulated run can be saved as a file.

#[macro_use]
mod text;

mod expect;
mod fault;
mod hop;
mod hosted;
mod matcher;
mod setup;
mod source;
mod step;
pub mod template;
mod units;
mod validate;
mod write;

use serde::{Deserialize, Serialize};

pub use self::{
    expect::{Check, Subject},
    fault::{Busy, Effect, Fault},
    hop::{Hop, Paid, Point, party},
    hosted::{HostedRequest, HostedSetup, KeyRecord},
    matcher::Matcher,
    setup::{Host, Sale, Setup, Stock},
    source::{Location, Problem, ScenarioFile, find_files},
    step::{Action, Advance, Approval, JournalChange, NetworkChange, RawRequest, RawRpc, Step},
    units::{Holding, Holdings, Money, Offer, Price, Shift, Span, parse_units},
};

/// A world, and the steps that are played in it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    /// The lesson, in a sentence or two.
    pub about: String,
    /// Is played on an outside network, and skipped without one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub live: bool,
    /// Counts on virtual time's date or exactness, so it is not played over sockets.
    #[serde(default, rename = "virtual", skip_serializing_if = "is_default")]
    pub is_virtual: bool,
    /// Chooses the agents' nonces and ids.
    #[serde(default, skip_serializing_if = "is_default")]
    pub seed: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub world: Setup,
    #[serde(rename = "step")]
    pub steps: Vec<Step>,
}

impl Scenario {
    /// Every step, with those of each `meanwhile` after the call that they interrupt.
    pub fn all_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().flat_map(|step| std::iter::once(step).chain(&step.meanwhile))
    }

    /// The first world and every later change to it.
    pub fn setups(&self) -> impl Iterator<Item = &Setup> {
        std::iter::once(&self.world).chain(self.all_steps().filter_map(|step| step.change.as_ref()))
    }

    /// The first mistake that reading it could not show.
    pub fn validate(&self) -> Result<(), Problem> {
        validate::validate(self)
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
