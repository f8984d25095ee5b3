//! Seeded simulation: random scenarios, played by the same runner under the same auditor.

mod coverage;
mod failure;
mod generate;
mod plan;
mod shrink;

pub use self::{
    coverage::{Coverage, Section},
    failure::{Failure, FailureKind},
    generate::generate,
    plan::Plan,
    shrink::shrink,
};
use crate::{
    record::Record,
    runner,
    scenario::{Problem, Scenario},
};

/// Plays a generated scenario, whose calls need not get as far as the points that would hold them,
/// and whose journal or backup need not be there when a step wants it.
pub fn play(scenario: &Scenario) -> Result<Record, Problem> {
    let mut record = runner::run(scenario)?;
    record.mismatches.retain(|mismatch| !["at", "journal"].contains(&mismatch.location.key()));
    Ok(record)
}
