//! The hosted endpoint in a scenario: `[world.hosted]`, and the `hosted` step.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use toml::Table;

use super::{Span, is_default};

/// Enough to pass any limit under test, and to overflow the endpoint's table of clients.
const TIMES_MAX: u32 = 20_000;
/// Past the endpoint's limit, and no threat to the machine.
const PADDED_BYTES_MAX: usize = 1 << 20;

/// An endpoint before the Bazaar named `index`. In a `change` it replaces the one that runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct HostedSetup {
    /// The endpoint's settings, over the usual ones.
    #[serde(skip_serializing_if = "is_default")]
    pub env: IndexMap<String, String>,
    /// The Bazaar holds each of its clients to Rail402's budgets.
    #[serde(skip_serializing_if = "is_default")]
    pub bazaar_limits: bool,
    /// The endpoint has a key, and the Bazaar this record of it.
    pub access_key: Option<KeyRecord>,
}

/// What a Bazaar grants an access key, in requests a minute.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct KeyRecord {
    pub in_all: u32,
    pub per_client: Option<u32>,
}

/// A request to the endpoint: what it says, who sends it, and how.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct HostedRequest {
    /// The arguments of `search_stellar_resources`.
    pub search: Option<Table>,
    /// The arguments of `get_stellar_listing`.
    pub get: Option<Table>,
    /// Any JSON-RPC method, with `params`.
    pub method: Option<String>,
    pub params: Option<Table>,
    /// The body as it stands.
    pub body: Option<String>,
    /// Reads the metrics instead.
    #[serde(skip_serializing_if = "is_default")]
    pub metrics: bool,

    /// The socket's address.
    pub from: Option<String>,
    /// Such as `GET /mcp/pubnet`, or only the path.
    pub to: Option<String>,
    /// The client's protocol version.
    pub protocol: Option<String>,
    /// Over the usual ones. An empty value removes one.
    #[serde(skip_serializing_if = "is_default")]
    pub headers: IndexMap<String, String>,
    /// Spaces bring the body to this many bytes.
    pub pad_to: Option<usize>,
    /// Sends the body in two chunks of unknown length, this far apart.
    pub chunks_apart: Option<Span>,
    /// The client disconnects after this long.
    pub leave_after: Option<Span>,
    /// Sends it this often, each after the answer to the last.
    pub times: Option<u32>,
    /// The time from one start to the next, of `times` or of a burst.
    pub every: Option<Span>,
}

impl HostedRequest {
    /// The key at fault and why, if the request contradicts itself.
    pub(super) fn misfit(&self, is_burst: bool) -> Option<(&'static str, String)> {
        let Self { search, get, method, body, .. } = self;
        let contents =
            [search.is_some(), get.is_some(), method.is_some(), body.is_some(), self.metrics];
        if contents.into_iter().filter(|is_given| *is_given).count() != 1 {
            return Some((
                "method",
                "give one of `search`, `get`, `method`, `body` and `metrics`".into(),
            ));
        }
        if self.params.is_some() && method.is_none() {
            return Some(("params", "`params` needs `method`".into()));
        }
        if self.times.is_some_and(|times| is_burst || !(1..=TIMES_MAX).contains(&times)) {
            return Some(("times", format!("use 1 to {TIMES_MAX}, and no `burst`")));
        }
        let is_too_long = self.pad_to.is_some_and(|bytes| bytes > PADDED_BYTES_MAX);
        is_too_long.then(|| ("pad-to", format!("use {PADDED_BYTES_MAX} at most")))
    }
}
