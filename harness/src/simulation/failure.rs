//! What went wrong in a generated run.

use std::fmt;

use crate::{
    audit::Rule,
    record::Record,
    report::Aliases,
    scenario::{Location, Problem},
};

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
    Stopped(String),
}

impl Failure {
    /// The first failure of a run.
    pub fn of(run: &Result<Record, Problem>) -> Option<Self> {
        let record = match run {
            Ok(record) => record,
            Err(Problem { cause, .. }) => {
                let kind = FailureKind::Stopped(cause.clone());
                return Some(Self { kind, detail: cause.clone() });
            }
        };
        let broke = record.violations.first().map(|it| (FailureKind::Broke(it.rule), &it.detail));
        let missed = record.mismatches.first().map(|it| (missed(&it.location), &it.cause));
        let (kind, detail) = broke.or(missed)?;
        Some(Self { kind, detail: Aliases::of(record).apply(detail) })
    }
}

fn missed(expectation: &Location) -> FailureKind {
    let place = expectation.to_string();
    FailureKind::Missed(place.split_once(".expect.").map_or(&*place, |(_, key)| key).to_owned())
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let detail = &self.detail;
        match &self.kind {
            FailureKind::Broke(rule) => write!(out, "the rule `{rule}` is broken: {detail}"),
            FailureKind::Missed(key) => write!(out, "the calm ending missed `{key}`: {detail}"),
            FailureKind::Stopped(_) => write!(out, "the run stopped: {detail}"),
        }
    }
}
