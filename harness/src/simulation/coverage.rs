//! What a simulation really reached, as opposed to what it could have.

use std::{collections::BTreeMap, fmt};

use serde_json::Value;
use stellarsight::Tool;
use strum::VariantArray;

use crate::{
    record::{Call, Exchange, History},
    scenario::{Effect, Scenario, Step, template::to_json},
};

/// What is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Section {
    /// Of the calls of the pay tool.
    Outcomes,
    Codes,
    /// How those calls were made.
    Callers,
    /// Each time that a request met one.
    Faults,
    /// Each time that a payment was sent to a route that tells one, or a tool quoted a challenge.
    Lies,
    /// Kills, by the message at which the call was held.
    Crashes,
    Steps,
}

/// Counts over any number of runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    pub runs: u64,
    /// Calls of the pay tool.
    pub payments: u64,
    /// Distinct authorizations that were sent to a seller.
    pub signatures: u64,
    pub transfers: u64,
    counts: BTreeMap<(Section, String), u64>,
}

impl Coverage {
    pub fn of(scenario: &Scenario, history: &History) -> Self {
        let mut coverage = Self {
            runs: 1,
            signatures: history.signatures().len() as u64,
            transfers: history.transfers.len() as u64,
            ..Self::default()
        };
        for call in history.calls.iter().filter(|call| call.tool == Tool::Pay) {
            coverage.payments += 1;
            coverage.note(Section::Outcomes, [outcome(call)]);
            let code = call.answer.result.as_ref().and_then(|result| result["code"].as_str());
            coverage.note(Section::Codes, code);
            coverage.note(Section::Callers, manners(history, call));
        }
        for exchange in &history.wire {
            coverage.note(Section::Faults, &exchange.faults);
            coverage.note(Section::Lies, lie_told(scenario, history, exchange));
            coverage.note(Section::Lies, quotes_challenge(exchange).then_some("quoted-challenge"));
        }
        let mut held_at = None;
        for played in &history.steps {
            coverage.note(Section::Steps, [kind_of(&played.step)]);
            if !played.number.contains('.') {
                held_at = played.step.at.as_ref();
            }
            let place = || held_at.map_or("between steps".into(), |point| format!("at {point}"));
            coverage.note(Section::Crashes, played.step.kill.then(place));
        }
        coverage
    }

    pub fn add(&mut self, other: Self) {
        self.runs += other.runs;
        self.payments += other.payments;
        self.signatures += other.signatures;
        self.transfers += other.transfers;
        for (key, count) in other.counts {
            *self.counts.entry(key).or_default() += count;
        }
    }

    /// What was reached in a section and how often, by name.
    pub fn reached(&self, section: Section) -> BTreeMap<&str, u64> {
        let within = self.counts.iter().filter(|((within, _), _)| *within == section);
        within.map(|((_, name), count)| (name.as_str(), *count)).collect()
    }

    /// The kinds of fault that no request met.
    pub fn missed_faults(&self) -> Vec<String> {
        let met = self.reached(Section::Faults);
        let faults = Effect::VARIANTS.iter().map(ToString::to_string);
        faults.filter(|fault| !met.contains_key(fault.as_str())).collect()
    }

    fn note(&mut self, section: Section, names: impl IntoIterator<Item: ToString>) {
        for name in names {
            *self.counts.entry((section, name.to_string())).or_default() += 1;
        }
    }
}

fn outcome(call: &Call) -> String {
    let Some(result) = &call.answer.result else { return "cut off by a crash or restart".into() };
    let delivery = if result["ok"] == true { "ok" } else { "refused" };
    let repeat = if result["repeat"] == true { ", as a repeat" } else { "" };
    format!("{delivery}, money {}{repeat}", result["money"].as_str().unwrap_or_default())
}

fn manners(history: &History, call: &Call) -> impl Iterator<Item = &'static str> {
    let (key, params) = (&call.input["idempotencyKey"], &call.input["params"]);
    let earlier = || history.calls.iter().take_while(|other| other.started < call.started);
    let gave_key = |other: &Call| {
        other.answer.result.as_ref().is_some_and(|result| result["buyAgain"] == *key)
    };
    // Values are equal in any order of their keys, and their texts are not.
    let is_reordered = earlier()
        .find(|other| other.input["params"] == *params)
        .is_some_and(|first| format!("{}", first.input["params"]) != format!("{params}"));
    let result = call.answer.result.as_ref().unwrap_or(&Value::Null);
    let manners = [
        ("over MCP", call.mcp),
        ("by a host that gave up", call.gave_up.is_some()),
        ("with a buyAgain key", key.is_string() && earlier().any(gave_key)),
        ("with reordered parameters", is_reordered),
        ("with headers", call.input["headers"].is_object()),
        ("with an upload", call.input["files"].is_object() || call.input["body"].is_object()),
        ("given a part of an answer", result["incomplete"] == true),
        ("given a first page", result["truncated"] == true),
        ("given a download", result["body"]["sold"] == "/download"),
    ];
    manners.into_iter().filter_map(|(manner, is_so)| is_so.then_some(manner))
}

/// A step's action, and for the journal and the network what is done to it.
fn kind_of(step: &Step) -> String {
    let change = match (&step.journal, &step.network) {
        (Some(change), _) => name_of(&to_json(change)),
        (_, Some(change)) => name_of(&to_json(change)),
        _ => None,
    };
    let key = step.action_key();
    change.map_or(key.to_owned(), |change| format!("{key} {change}"))
}

/// The name of an enum's variant, as a scenario writes it.
fn name_of(variant: &Value) -> Option<String> {
    variant.as_str().map(str::to_owned).or_else(|| variant.as_object()?.keys().next().cloned())
}

fn quotes_challenge(exchange: &Exchange) -> bool {
    exchange.tool().is_some()
        && exchange.reply().is_some_and(|reply| !reply.is_refusal() && reply.challenge().is_some())
}

/// The lie that a route had when this payment reached it.
fn lie_told(scenario: &Scenario, history: &History, exchange: &Exchange) -> Option<String> {
    exchange.agent_payment().filter(|_| !exchange.faults.iter().any(|it| it.stops_request()))?;
    let route = match exchange.tool() {
        Some(tool) => format!("{}#{tool}", exchange.url.path()),
        None => exchange.url.path().to_owned(),
    };
    let before = history.steps.iter().rev().filter(|played| played.started < exchange.sent);
    let mut setups = before.filter_map(|it| it.step.change.as_ref()).chain([&scenario.world]);
    name_of(&to_json(&setups.find_map(|setup| setup.sell.get(&route))?.lie?))
}

impl fmt::Display for Coverage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for section in Section::VARIANTS {
            let reached = self.reached(*section);
            if !reached.is_empty() {
                writeln!(out, "{section}")?;
            }
            reached.iter().try_for_each(|(name, count)| writeln!(out, "{count:>10}  {name}"))?;
        }
        let missed = self.missed_faults();
        if !missed.is_empty() {
            writeln!(out, "faults never met: {}", missed.join(", "))?;
        }
        let Self { runs, payments, signatures, transfers, .. } = self;
        let runs = if *runs == 1 { "1 run".into() } else { format!("{runs} runs") };
        write!(
            out,
            "{runs}, {payments} payments tried, {signatures} signed and sent, {transfers} settled"
        )
    }
}
