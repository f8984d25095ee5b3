//! Seeded simulation: random scenarios, played by the same runner under the same auditor.

mod coverage;
mod generate;
mod shrink;

use std::{
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
};

pub use self::{coverage::Coverage, generate::generate, shrink::shrink};
use crate::{
    audit::Rule,
    record::Record,
    report::Aliases,
    runner,
    scenario::{Location, Problem, Scenario, Step},
};

/// A generated scenario, in two parts so that shrinking can leave the second whole.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// The world, and the purchases, faults, crashes and clock jumps in it.
    pub storm: Scenario,
    /// Faults off and authorizations lapsed; then the journal equals the ledger, and an honest
    /// purchase goes through.
    pub calm: Vec<Step>,
}

impl Plan {
    pub fn scenario(&self) -> Scenario {
        let mut scenario = self.storm.clone();
        scenario.steps.extend_from_slice(&self.calm);
        scenario
    }
}

/// What went wrong in a run.
#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: FailureKind,
    pub detail: String,
}

/// What stays the same while a failure is shrunk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FailureKind {
    Broke(Rule),
    /// This expectation of the calm ending.
    Missed(String),
    /// A panic, or a call without end.
    Stopped,
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.kind {
            FailureKind::Broke(rule) => write!(out, "the rule `{rule}` is broken: {}", self.detail),
            FailureKind::Missed(key) => {
                write!(out, "the calm ending missed `{key}`: {}", self.detail)
            }
            FailureKind::Stopped => write!(out, "the run stopped: {}", self.detail),
        }
    }
}

/// Plays a scenario, with a panic as one more way to stop.
pub fn play(scenario: &Scenario) -> Result<Record, Problem> {
    let run = catch_unwind(AssertUnwindSafe(|| runner::run(scenario)));
    run.unwrap_or_else(|_| Err(Problem::new(Location::default(), "it panicked")))
}

impl Failure {
    /// The first failure of a generated run.
    pub fn of(run: &Result<Record, Problem>) -> Option<Self> {
        let record = match run {
            Ok(record) => record,
            Err(problem) => {
                return Some(Self { kind: FailureKind::Stopped, detail: problem.cause.clone() });
            }
        };
        let broke = record
            .violations
            .first()
            .map(|violation| (FailureKind::Broke(violation.rule), &violation.detail));
        // A random call need not get as far as the point at which it would be held.
        let mut missed = record.mismatches.iter().filter(|problem| problem.location.key() != "at");
        let missed = missed.next().map(|problem| {
            (FailureKind::Missed(problem.location.key().to_owned()), &problem.cause)
        });
        broke
            .or(missed)
            .map(|(kind, detail)| Self { kind, detail: Aliases::of(record).apply(detail) })
    }
}
