//! One `[[step]]`: an action, how it is carried out, and what is expected of it.

use std::{fmt, str::FromStr};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use stellarsight::Tool;
use toml::Table;

use super::{Fault, HostedRequest, Point, Setup, Shift, Span, is_default};

/// A step as it is written. [`Step::action`] tells what it does.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Step {
    /// A remark for the transcript.
    pub about: Option<String>,

    pub pay: Option<Table>,
    pub search: Option<Table>,
    pub browse: Option<Table>,
    pub describe: Option<Table>,
    pub budget: Option<Table>,
    pub http: Option<RawRequest>,
    pub rpc: Option<RawRpc>,
    pub hosted: Option<HostedRequest>,
    pub fault: Option<Fault>,
    #[serde(skip_serializing_if = "is_default")]
    pub heal: bool,
    pub wait: Option<Span>,
    pub advance: Option<Advance>,
    pub clock: Option<Shift>,
    pub change: Option<Setup>,
    #[serde(skip_serializing_if = "is_default")]
    pub settle_held: bool,
    pub join: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub cancel: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub kill: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub restart: bool,
    pub journal: Option<JournalChange>,
    pub network: Option<NetworkChange>,

    /// Which agent acts. All share the key and the journal.
    pub agent: Option<String>,
    /// Keeps the result for placeholders, and for `join`.
    pub name: Option<String>,
    /// The story goes on while the call runs.
    #[serde(skip_serializing_if = "is_default")]
    pub background: bool,
    /// Makes this many calls at once, numbered `{n}` from 1.
    pub burst: Option<u32>,
    /// Deals a burst out among this many agents.
    pub agents: Option<u32>,
    /// A person typed the URL; otherwise a model chose it.
    #[serde(skip_serializing_if = "is_default")]
    pub typed: bool,
    /// The caller goes away before the result is handed over.
    #[serde(skip_serializing_if = "is_default")]
    pub gone: bool,
    /// The call comes over MCP, which has no receipt for a result.
    #[serde(skip_serializing_if = "is_default")]
    pub mcp: bool,
    /// The host stops waiting after this long, and does not tell the agent.
    pub gives_up: Option<Span>,
    /// What the person says if asked. Without it, nobody can be asked.
    pub approve: Option<Approval>,
    /// Holds the call here while the steps of `meanwhile` are played.
    pub at: Option<Point>,
    #[serde(skip_serializing_if = "is_default")]
    pub meanwhile: Vec<Step>,

    #[serde(skip_serializing_if = "is_default")]
    pub expect: Table,
}

/// What a step does.
#[derive(Clone, Copy, Debug)]
pub enum Action<'a> {
    Call(Tool, &'a Table),
    Http(&'a RawRequest),
    Rpc(&'a RawRpc),
    Hosted(&'a HostedRequest),
    Fault(&'a Fault),
    /// Ends every fault, and frees a locked journal.
    Heal,
    /// Time passes, and a ledger closes every five seconds.
    Wait(Span),
    /// Ledgers close while no time passes.
    Advance(Advance),
    /// The agents' wall clock jumps.
    Clock(Shift),
    Change(&'a Setup),
    /// The seller submits the authorizations that it kept.
    SettleHeld,
    /// Waits for a background call.
    Join(&'a str),
    /// Cancels the agent's running calls.
    Cancel,
    /// Ends the agent as `kill -9` would. Its next call starts it again.
    Kill,
    /// Lets the agent finish what it sent and stop. Its next call starts it again.
    Restart,
    Journal(&'a JournalChange),
    Network(NetworkChange),
    /// Only looks.
    Expect,
}

impl Step {
    /// Each action that the step names, under its key. A valid step has at most one.
    pub(super) fn actions(&self) -> impl Iterator<Item = (&'static str, Action<'_>)> {
        let actions = [
            ("pay", self.pay.as_ref().map(|input| Action::Call(Tool::Pay, input))),
            ("search", self.search.as_ref().map(|input| Action::Call(Tool::Search, input))),
            ("browse", self.browse.as_ref().map(|input| Action::Call(Tool::Browse, input))),
            ("describe", self.describe.as_ref().map(|input| Action::Call(Tool::Describe, input))),
            ("budget", self.budget.as_ref().map(|input| Action::Call(Tool::Budget, input))),
            ("http", self.http.as_ref().map(Action::Http)),
            ("rpc", self.rpc.as_ref().map(Action::Rpc)),
            ("hosted", self.hosted.as_ref().map(Action::Hosted)),
            ("fault", self.fault.as_ref().map(Action::Fault)),
            ("heal", self.heal.then_some(Action::Heal)),
            ("wait", self.wait.map(Action::Wait)),
            ("advance", self.advance.map(Action::Advance)),
            ("clock", self.clock.map(Action::Clock)),
            ("change", self.change.as_ref().map(Action::Change)),
            ("settle-held", self.settle_held.then_some(Action::SettleHeld)),
            ("join", self.join.as_deref().map(Action::Join)),
            ("cancel", self.cancel.then_some(Action::Cancel)),
            ("kill", self.kill.then_some(Action::Kill)),
            ("restart", self.restart.then_some(Action::Restart)),
            ("journal", self.journal.as_ref().map(Action::Journal)),
            ("network", self.network.map(Action::Network)),
        ];
        actions.into_iter().filter_map(|(key, action)| Some((key, action?)))
    }

    pub fn action(&self) -> Action<'_> {
        self.actions().next().map_or(Action::Expect, |(_, action)| action)
    }

    /// The action and its manner, without remark, hold or expectations.
    pub fn bare(&self) -> Self {
        Self { about: None, at: None, meanwhile: Vec::new(), expect: Table::new(), ..self.clone() }
    }

    /// The key under which the action is written.
    pub fn action_key(&self) -> &'static str {
        self.actions().next().map_or("expect", |(key, _)| key)
    }
}

/// A request that the scenario sends itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RawRequest {
    pub url: String,
    pub method: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub headers: IndexMap<String, String>,
    /// Text as it stands; anything else as JSON.
    pub body: Option<toml::Value>,
    /// Sends the agent's nth signed payment again, counting from 1.
    pub replay: Option<usize>,
    /// Edits the request, as a fault's `set` does.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tamper: Table,
}

/// A JSON-RPC call that the scenario sends to the ledger itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RawRpc {
    pub method: String,
    pub params: Option<toml::Value>,
}

/// How far the ledger moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Advance {
    Ledgers(u32),
    /// Until the latest ledger is this many after the last in which the newest authorization is valid.
    Expiry(i32),
}

as_text!(Advance);

impl FromStr for Advance {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let advance = match text.split_whitespace().collect::<Vec<_>>()[..] {
            [count, "ledger" | "ledgers"] => count.parse().ok().map(Self::Ledgers),
            ["to", "expiry"] => Some(Self::Expiry(0)),
            ["to", "expiry", sign @ ("+" | "-"), count] => {
                format!("{sign}{count}").parse().ok().map(Self::Expiry)
            }
            _ => None,
        };
        advance
            .ok_or_else(|| format!("`{text}` is not `12 ledgers`, `to expiry` or `to expiry + 1`"))
    }
}

impl fmt::Display for Advance {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Ledgers(1) => out.write_str("1 ledger"),
            Self::Ledgers(count) => write!(out, "{count} ledgers"),
            Self::Expiry(0) => out.write_str("to expiry"),
            Self::Expiry(past @ 1..) => write!(out, "to expiry + {past}"),
            Self::Expiry(short) => write!(out, "to expiry - {}", short.unsigned_abs()),
        }
    }
}

/// What a person answers when asked to approve a payment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Approval {
    Yes,
    No,
    /// Leaves the question open.
    Never,
}

/// What is done to the agents' journal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum JournalChange {
    Delete,
    /// Cut to no bytes at all.
    Empty,
    /// Cut to half its length.
    Truncate,
    /// Overwritten with text.
    Garble,
    /// Marked as written by a later version.
    NewerFormat,
    /// Changed by these statements.
    Sql(String),
    /// Another process holds its write lock for this long.
    Locked(Span),
    /// The database's files are moved away, and the rest of the folder stays.
    Move,
    MoveFolder,
    /// The folder is copied.
    BackUp,
    /// A copy of the latest backup takes the folder's place.
    Restore,
}

impl JournalChange {
    /// Whether every agent is stopped for it. The others happen under running agents.
    pub fn stops_agents(&self) -> bool {
        !matches!(
            self,
            Self::Locked(_) | Self::Move | Self::MoveFolder | Self::BackUp | Self::Restore
        )
    }

    /// Whether the agents are left with no journal, which is a fresh start.
    pub fn is_fresh_start(&self) -> bool {
        matches!(self, Self::Delete | Self::Move | Self::MoveFolder)
    }
}

/// A move to another chain that has the same passphrase.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NetworkChange {
    /// Everyone moves to a fresh chain at a low height, and the old one is gone.
    Reset,
    /// The agents' RPC alone serves a second, higher chain.
    Second,
    /// The agents' RPC serves everyone else's chain again.
    First,
}
