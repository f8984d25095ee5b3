//! What may go wrong on a hop, as a file says it.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Hop, Paid, Span, is_default};

/// What a fault does to a request that it catches.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Effect {
    /// The request arrives `by` later.
    #[default]
    Delay,
    /// The server acts at once; its reply arrives `by` later.
    DelayReply,
    /// The request never arrives, and the connection stays open.
    Hang,
    /// The server acts, and the connection stays open without a reply.
    HangReply,
    /// No connection is made, so the sender knows that nothing left.
    Refuse,
    /// The connection breaks before the server acts.
    DropRequest,
    /// The connection breaks after the server has acted.
    DropReply,
    /// Something else answers in the server's place.
    Answer,
    /// The server acts, and something else answers.
    ReplaceReply,
    /// The reply is edited.
    Patch,
    /// The request is edited.
    PatchRequest,
    /// The connection breaks after `bytes` of the reply's body.
    Truncate,
    /// The connection stays open and silent after `bytes` of the reply's body.
    Stall,
    /// The reply's body never ends: `bytes` more every `by`.
    EndlessBody,
    /// The sender's RPC node is `ledgers` behind the network.
    Lag,
    /// The sender's RPC node is `ledgers` ahead of everyone else's.
    Ahead,
    /// The RPC is too busy for `every` so many requests, and says so in this `form`.
    Busy,
    /// The RPC takes `limit` requests a second.
    RateLimit,
    /// Every other request reaches a replica of the RPC that is `ledgers` behind.
    Replicas,
    /// The RPC's debug text is off, so the host's errors are bare numbers.
    NoDebug,
    /// The RPC refuses a request that lacks these `headers`, and quotes the key that it got.
    RequireKey,
    /// The network has no room for a transaction.
    TryAgainLater,
    /// A transaction must bid `stroops`.
    Surge,
    /// The RPC's `max-events-limit` is `limit`.
    EventsLimit,
    /// The network runs the next protocol, which has a new form of meta.
    NewerProtocol,
}

/// How a busy RPC says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
pub enum Busy {
    /// In the `error` of a simulation's result, as stellar-rpc 28 does.
    QueueFull,
    Backlog,
    TimeLimit,
    BadGateway,
    Unavailable,
    GatewayTimeout,
}

impl Effect {
    /// Whether the server never sees the request.
    pub fn stops_request(self) -> bool {
        matches!(self, Self::Hang | Self::Refuse | Self::DropRequest | Self::Answer)
    }

    /// Whether it only changes how recent an RPC node's answers are.
    pub fn is_skew(self) -> bool {
        matches!(self, Self::Lag | Self::Ahead)
    }

    /// Whether it is one of the ways of an RPC that someone else runs.
    pub fn is_providers(self) -> bool {
        matches!(
            self,
            Self::Busy
                | Self::RateLimit
                | Self::Replicas
                | Self::NoDebug
                | Self::RequireKey
                | Self::TryAgainLater
                | Self::Surge
                | Self::EventsLimit
                | Self::NewerProtocol
        )
    }

    /// The keys that the effect cannot do without, and those that it may have besides.
    fn keys(self) -> (&'static [&'static str], &'static [&'static str]) {
        match self {
            Self::Delay | Self::DelayReply => (&["by"], &[]),
            Self::Hang | Self::HangReply | Self::Refuse | Self::DropRequest | Self::DropReply => {
                (&[], &[])
            }
            Self::Answer | Self::ReplaceReply => (&[], &["status", "headers", "body", "set"]),
            Self::Patch => (&[], &["status", "headers", "body", "copy", "remove", "set"]),
            Self::PatchRequest => (&[], &["headers", "body", "copy", "remove", "set"]),
            Self::Truncate | Self::Stall => (&[], &["bytes"]),
            Self::EndlessBody => (&[], &["bytes", "by"]),
            Self::Lag | Self::Ahead | Self::Replicas => (&["ledgers"], &[]),
            Self::Busy => (&[], &["form", "every"]),
            Self::RateLimit | Self::EventsLimit => (&["limit"], &[]),
            Self::RequireKey => (&["headers"], &[]),
            Self::Surge => (&["stroops"], &[]),
            Self::NoDebug | Self::TryAgainLater | Self::NewerProtocol => (&[], &[]),
        }
    }
}

/// A rule of the fault layer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    pub on: Hop,
    pub when: Option<Paid>,
    #[serde(rename = "do")]
    pub effect: Effect,
    /// How many requests it catches; all of them when absent.
    pub times: Option<u32>,
    /// How many requests it lets by first.
    pub skip: Option<u32>,
    /// How long it lasts.
    #[serde(rename = "for")]
    pub lasts: Option<Span>,

    pub by: Option<Span>,
    pub bytes: Option<u32>,
    pub ledgers: Option<u32>,
    pub form: Option<Busy>,
    pub every: Option<u32>,
    pub limit: Option<u32>,
    pub stroops: Option<u32>,
    pub status: Option<u16>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub headers: IndexMap<String, String>,
    /// Text as it stands; anything else as JSON.
    pub body: Option<toml::Value>,
    /// Dotted paths of the message: the key receives what the value names.
    #[serde(default, skip_serializing_if = "is_default")]
    pub copy: IndexMap<String, String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub remove: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub set: toml::Table,
}

impl Fault {
    /// The requests that it catches.
    pub fn hop(&self) -> Hop {
        Hop { paid: self.when.or(self.on.paid), ..self.on.clone() }
    }

    /// The key that is missing or out of place, and why.
    pub(super) fn misfit(&self) -> Option<(&'static str, String)> {
        let given = [
            ("by", self.by.is_some()),
            ("bytes", self.bytes.is_some()),
            ("ledgers", self.ledgers.is_some()),
            ("form", self.form.is_some()),
            ("every", self.every.is_some()),
            ("limit", self.limit.is_some()),
            ("stroops", self.stroops.is_some()),
            ("status", self.status.is_some()),
            ("headers", !self.headers.is_empty()),
            ("body", self.body.is_some()),
            ("copy", !self.copy.is_empty()),
            ("remove", !self.remove.is_empty()),
            ("set", !self.set.is_empty()),
        ];
        let (effect, (needed, allowed)) = (self.effect, self.effect.keys());
        given.into_iter().find_map(|(key, is_given)| match (is_given, needed.contains(&key)) {
            (false, true) => Some(("do", format!("`{effect}` needs `{key}`"))),
            (true, false) if !allowed.contains(&key) => {
                Some((key, format!("`{effect}` takes no `{key}`")))
            }
            _ => None,
        })
    }
}
