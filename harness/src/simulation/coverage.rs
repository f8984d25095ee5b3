//! What a simulation really reached, as opposed to what it could have.

use std::{collections::BTreeMap, fmt};

use stellarsight::Tool;
use strum::VariantArray;

use crate::{
    record::{Call, Record},
    scenario::{Effect, Scenario, template::to_json},
};

const SECTIONS: [&str; 5] = ["outcomes", "codes", "faults", "lies", "steps"];

/// Counts over any number of runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    pub runs: u64,
    /// Calls of the pay tool.
    pub payments: u64,
    pub signatures: u64,
    pub transfers: u64,
    /// By section and name.
    counts: BTreeMap<(&'static str, String), u64>,
}

impl Coverage {
    pub fn of(scenario: &Scenario, record: &Record) -> Self {
        let history = &record.history;
        let mut coverage = Self {
            runs: 1,
            signatures: history.signatures().len() as u64,
            transfers: history.transfers.len() as u64,
            ..Self::default()
        };
        for call in history.calls.iter().filter(|call| call.tool == Tool::Pay) {
            coverage.payments += 1;
            coverage.note("outcomes", outcome(call));
            if let Some(code) =
                call.answer.result.as_ref().and_then(|result| result["code"].as_str())
            {
                coverage.note("codes", code);
            }
        }
        history
            .wire
            .iter()
            .flat_map(|exchange| &exchange.faults)
            .for_each(|effect| coverage.note("faults", effect));
        history.steps.iter().for_each(|played| coverage.note("steps", played.step.action_key()));
        for lie in paid_routes_lies(scenario, record) {
            coverage.note("lies", lie);
        }
        coverage
    }

    pub fn add(&mut self, other: Self) {
        self.runs += other.runs;
        self.payments += other.payments;
        self.signatures += other.signatures;
        self.transfers += other.transfers;
        other
            .counts
            .into_iter()
            .for_each(|(key, count)| *self.counts.entry(key).or_default() += count);
    }

    /// How often something was reached, such as `("faults", "drop-reply")`.
    pub fn count(&self, section: &'static str, name: &str) -> u64 {
        self.counts.get(&(section, name.to_owned())).copied().unwrap_or(0)
    }

    /// The kinds of fault that no request met.
    pub fn missed_faults(&self) -> Vec<String> {
        let faults = Effect::VARIANTS.iter().map(ToString::to_string);
        faults.filter(|fault| self.count("faults", fault) == 0).collect()
    }

    fn note(&mut self, section: &'static str, name: impl ToString) {
        *self.counts.entry((section, name.to_string())).or_default() += 1;
    }
}

fn outcome(call: &Call) -> String {
    let Some(result) = &call.answer.result else { return "cut off by a crash or restart".into() };
    let delivery = if result["ok"] == true { "ok" } else { "refused" };
    let repeat = if result["repeat"] == true { ", as a repeat" } else { "" };
    format!("{delivery}, money {}{repeat}", result["money"].as_str().unwrap_or_default())
}

/// The lie of each route at the time that a payment was sent to it.
fn paid_routes_lies(scenario: &Scenario, record: &Record) -> Vec<String> {
    let history = &record.history;
    let lies = history.wire.iter().filter_map(|exchange| exchange.agent_payment()).filter_map(
        |(exchange, _)| {
            let before = history.steps.iter().filter(|played| played.started < exchange.sent);
            let mut setups = before
                .rev()
                .filter_map(|played| played.step.change.as_ref())
                .chain([&scenario.world]);
            let lie = to_json(&setups.find_map(|setup| setup.sell.get(exchange.url.path()))?.lie?);
            lie.as_str().map(str::to_owned).or_else(|| lie.as_object()?.keys().next().cloned())
        },
    );
    lies.collect()
}

impl fmt::Display for Coverage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for section in SECTIONS {
            writeln!(out, "{section}")?;
            for ((_, name), count) in
                self.counts.iter().filter(|((within, _), _)| *within == section)
            {
                writeln!(out, "{count:>10}  {name}")?;
            }
        }
        let missed = self.missed_faults();
        if !missed.is_empty() {
            writeln!(out, "faults never met: {}", missed.join(", "))?;
        }
        let Self { runs, payments, signatures, transfers, .. } = self;
        write!(
            out,
            "{runs} runs, {payments} payments tried, {signatures} signed and sent, {transfers} settled"
        )
    }
}
