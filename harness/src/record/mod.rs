//! What happened in a run. The auditor and every report read this one record.

mod authorization;
mod message;
mod patch;
mod recorder;

use std::{sync::Arc, time::Duration};

use http::Method;
use indexmap::IndexMap;
use jiff::SignedDuration;
use serde_json::Value;
use stellarsight::Tool;
pub use stellarsight_stub_ledger::Transfer;
use url::Url;

pub use self::{authorization::Authorization, message::Message, patch::Patch, recorder::Recorder};
use crate::{
    audit::Violation,
    scenario::{Effect, Hop, Location, Paid, Problem, Step, party},
};

/// An agent's settings, by variable.
pub type Variables = IndexMap<String, String>;

/// A whole run.
#[derive(Clone, Debug)]
pub struct Record {
    pub about: String,
    pub names: Names,
    pub history: History,
    /// The expectations that did not hold.
    pub mismatches: Vec<Problem>,
    /// What the auditor found.
    pub violations: Vec<Violation>,
}

impl Record {
    pub fn passed(&self) -> bool {
        self.mismatches.is_empty() && self.violations.is_empty()
    }
}

/// Everything observed, each list in order of time. [`Moment::order`] interleaves them.
#[derive(Clone, Debug, Default)]
pub struct History {
    pub steps: Vec<Played>,
    pub calls: Vec<Call>,
    pub wire: Vec<Exchange>,
    pub transfers: Vec<(Moment, Transfer)>,
    /// What the payers wrote besides their results, such as logs.
    pub logs: Vec<String>,
    /// How many ledgers the RPC remembered, where the scenario limited that.
    pub retention: Option<u32>,
    /// The moment up to which it is written.
    pub latest: Moment,
}

impl History {
    /// The first exchange of each distinct authorization that an agent sent.
    pub fn signatures(&self) -> Vec<(&Exchange, &Authorization)> {
        let mut first = IndexMap::new();
        for (exchange, authorization) in self.wire.iter().filter_map(Exchange::agent_payment) {
            first.entry(authorization.nonce).or_insert((exchange, authorization));
        }
        first.into_values().collect()
    }

    /// The steps whose fault caught no request, so that the story never met it.
    pub fn idle_faults(&self) -> impl Iterator<Item = &Played> {
        self.steps.iter().filter(|played| {
            let Some(fault) = &played.step.fault else { return false };
            let hop = fault.hop();
            // `ahead` is done to the requests of everyone but its own sender.
            !self.wire.iter().any(|exchange| {
                exchange.sent.order > played.started.order
                    && exchange.faults.contains(&fault.effect)
                    && (fault.effect == Effect::Ahead || exchange.matches(&hop))
            })
        })
    }
}

/// The cast of a world, so that a report can say `payer` for an address.
#[derive(Clone, Debug, Default)]
pub struct Names {
    /// Addresses by name.
    pub accounts: IndexMap<String, String>,
    /// Token contracts by name.
    pub assets: IndexMap<String, String>,
    /// Base URLs and folders by name.
    pub places: IndexMap<String, String>,
    /// The payer's key, which must appear nowhere.
    pub secret: String,
}

impl Names {
    /// The name of an account or an asset; the address itself for a stranger.
    pub fn of<'a>(&'a self, address: &'a str) -> &'a str {
        let mut known = self.accounts.iter().chain(&self.assets);
        known.find(|(_, known)| *known == address).map_or(address, |(name, _)| name)
    }
}

/// An instant of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    /// Distinct for any two events, however close in time.
    pub order: u64,
    /// Since the run began.
    pub at: Duration,
    /// The chain that the agents' RPC serves.
    pub chain: ChainId,
    /// That chain's latest closed ledger.
    pub ledger: u32,
    /// That ledger's close time. All of a run's chains keep the same time.
    pub ledger_time: Duration,
    /// How far the agents' wall clock was off.
    pub clock_shift: SignedDuration,
}

/// One of a run's chains, which all have the same passphrase.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChainId {
    /// The one on which the facilitator settles, after this many resets.
    First { resets: u32 },
    /// The one that only the agents can be pointed at.
    Second,
}

impl Default for ChainId {
    fn default() -> Self {
        Self::First { resets: 0 }
    }
}

/// A step as it was played.
#[derive(Clone, Debug)]
pub struct Played {
    pub location: Location,
    /// `3`, or `3.1` inside a `meanwhile`.
    pub number: String,
    pub step: Step,
    pub started: Moment,
    /// The results of a step that is no tool call.
    pub results: Vec<(Moment, Value)>,
}

/// One call of an agent's tool.
#[derive(Clone, Debug)]
pub struct Call {
    pub step: Location,
    /// The step's number, and the call's within a burst.
    pub label: String,
    pub agent: String,
    pub tool: Tool,
    pub input: Value,
    /// What the agent was started with.
    pub settings: Arc<Variables>,
    /// Whether it came over MCP, which has no receipt for a result.
    pub mcp: bool,
    pub started: Moment,
    /// When its host stopped waiting, of which the agent knows nothing.
    pub gave_up: Option<Moment>,
    /// Absent while it runs.
    pub ended: Option<Moment>,
    pub answer: Answer,
}

/// What came of a call.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    /// Absent when the agent was killed first.
    pub result: Option<Value>,
    /// Whether the agent gave the result out. Over MCP that is no proof that a caller has it.
    pub handed_over: bool,
    /// The progress events.
    pub events: Vec<Value>,
    /// Each question that a person was asked.
    pub questions: Vec<Value>,
}

/// One request and what became of it.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub from: String,
    /// Which agent, where the wire can tell.
    pub agent: Option<String>,
    /// The server's name; the host for a URL that leads to none.
    pub to: String,
    pub method: Method,
    pub url: Url,
    /// As it was sent, before any fault.
    pub request: Message,
    /// The JSON-RPC methods in the body.
    pub procedures: Vec<String>,
    pub authorization: Option<Authorization>,
    pub sent: Moment,
    pub faults: Vec<Effect>,
    /// The server's own reply, where the sender got something else or nothing.
    pub withheld: Option<Message>,
    /// Absent while it is under way.
    pub outcome: Option<(Moment, Outcome)>,
}

/// How an exchange ended for its sender.
#[derive(Clone, Debug)]
pub enum Outcome {
    Reply(Message),
    /// The head arrived, but the body broke off or never ended.
    Partial(Message),
    /// No connection: nothing left the sender.
    Refused,
    Dropped,
    /// The sender stopped waiting.
    Abandoned,
}

impl Exchange {
    /// What the sender received, whole or not.
    pub fn reply(&self) -> Option<&Message> {
        match &self.outcome {
            Some((_, Outcome::Reply(reply) | Outcome::Partial(reply))) => Some(reply),
            _ => None,
        }
    }

    /// The name of the MCP tool that it calls.
    pub fn tool(&self) -> Option<String> {
        self.procedures.iter().find(|procedure| *procedure == "tools/call")?;
        self.request.json()?["params"]["name"].as_str().map(str::to_owned)
    }

    /// The faults that a report names. Those that touch every call of the RPC would drown them.
    pub fn notable_faults(&self) -> impl Iterator<Item = &Effect> {
        self.faults.iter().filter(|effect| !effect.is_skew() && !effect.is_providers())
    }

    /// The payment in it, if an agent sent one.
    pub fn agent_payment(&self) -> Option<(&Self, &Authorization)> {
        Some((self, self.authorization.as_ref().filter(|_| self.from == party::AGENT)?))
    }

    pub fn matches(&self, hop: &Hop) -> bool {
        let is = |pattern: &str, name: &str| pattern == name || pattern == party::ANY;
        let has_path = |pattern: &String| match pattern.strip_suffix('*') {
            Some(start) => self.url.path().starts_with(start),
            None => self.url.path() == pattern,
        };
        let has_method =
            |name: &String| self.method.as_str() == name || self.procedures.contains(name);
        is(hop.sender(), &self.from)
            && is(&hop.to, &self.to)
            && hop.path.as_ref().is_none_or(has_path)
            && hop.method.as_ref().is_none_or(has_method)
            && hop.paid.is_none_or(|paid| (paid == Paid::Paid) == self.authorization.is_some())
    }

    /// The exchange as `wire` expectations see it.
    pub fn view(&self) -> Value {
        let mut request = self.request.view();
        request["method"] = self.method.as_str().into();
        request["url"] = self.url.as_str().into();
        serde_json::json!({"request": request, "reply": self.reply().map(Message::view)})
    }
}
