//! The two read-only tools.

mod bazaar;
mod definitions;
mod input;
mod policy;
mod resource;

use std::{panic::AssertUnwindSafe, sync::Arc};

use futures_util::FutureExt;
use rmcp::model::JsonObject;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use stellarsight_core::Network;
use stellarsight_http::Http;
use strum::{EnumString, IntoStaticStr};

pub(crate) use self::definitions::DEFINITIONS;
use self::{bazaar::Bazaar, policy::DefaultPolicy, resource::Resource};
use crate::{Code, Settings, client::Client, code::Failure, metrics::Metrics};

/// A tool of the endpoint. It parses from its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
pub enum Tool {
    #[strum(serialize = "search_stellar_resources")]
    Search,
    #[strum(serialize = "get_stellar_listing")]
    Get,
}

impl Tool {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Who calls, and on which network's path.
#[derive(Clone, Copy)]
pub(crate) struct Caller {
    pub(crate) network: Network,
    pub(crate) client: Client,
}

/// A tool's result, serialised once for both places in which MCP carries it.
pub(crate) struct Outcome {
    pub(crate) json: Box<RawValue>,
    pub(crate) is_error: bool,
}

impl Outcome {
    fn new(is_error: bool, result: &impl Serialize) -> Self {
        Self { json: to_raw_value(result).expect("results have only string keys"), is_error }
    }
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        Self::new(true, &serde_json::json!({ "ok": false, "error": failure }))
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SearchResult<'a> {
    ok: bool,
    network: Network,
    results: Vec<Resource<'a>>,
    next_cursor: Option<&'a str>,
    partial_results: bool,
    search: Ranking<'a>,
}

#[derive(Serialize)]
struct Ranking<'a> {
    method: Option<&'a str>,
}

#[derive(Serialize)]
struct GetResult<'a> {
    ok: bool,
    network: Network,
    listing: Resource<'a>,
}

pub(crate) struct Tools {
    bazaar: Bazaar,
    metrics: Arc<Metrics>,
}

impl Tools {
    pub(crate) fn new(settings: &Settings, http: Http, metrics: Arc<Metrics>) -> Self {
        Self { bazaar: Bazaar::new(settings, http, metrics.upstream_seconds.clone()), metrics }
    }

    /// Makes at most one request to the Bazaar.
    pub(crate) async fn call(&self, tool: Tool, arguments: JsonObject, caller: Caller) -> Outcome {
        let mut count = CallCount {
            metrics: &self.metrics,
            network: caller.network,
            tool,
            outcome: Code::ToolCancelled.as_str(),
        };
        let running = async {
            match tool {
                Tool::Search => self.search(arguments, caller).await,
                Tool::Get => self.get(arguments, caller).await,
            }
        };
        let result = AssertUnwindSafe(running).catch_unwind().await.unwrap_or_else(|_| {
            Err(Failure::new(Code::ToolInternalError, "The tool failed inside the server."))
        });
        count.outcome = result.as_ref().map_or_else(|failure| failure.code.as_str(), |_| "ok");
        result.unwrap_or_else(Outcome::from)
    }

    async fn search(&self, arguments: JsonObject, caller: Caller) -> Result<Outcome, Failure> {
        let Caller { network, client } = caller;
        let policy = DefaultPolicy::of(network);
        let search = input::search(arguments, policy)?;
        let page = self.bazaar.search(&search, network, client).await?;

        let here = page.listings().filter(|listing| listing.listing_id(network.id()).is_some());
        let results = here.take(search.limit).map(|listing| Resource::new(listing, policy));
        let result = SearchResult {
            ok: true,
            network,
            results: results.collect(),
            next_cursor: page.cursor.as_deref(),
            partial_results: page.partial || page.rows.iter().any(Option::is_none),
            search: Ranking { method: page.method.as_deref() },
        };
        Ok(Outcome::new(false, &result))
    }

    async fn get(&self, arguments: JsonObject, caller: Caller) -> Result<Outcome, Failure> {
        let Caller { network, client } = caller;
        let id = input::listing_id(arguments)?;
        // The Bazaar's route for one listing knows nothing of networks.
        let listing = self.bazaar.listing(&id, client).await?;
        let listing = listing.filter(|listing| listing.listing_id(network.id()) == Some(&id));
        let listing = listing.ok_or_else(|| {
            let reason =
                format!("There is no listing {id} on {network}. Search for a current one.");
            Failure::new(Code::ListingNotFound, reason)
        })?;
        let listing = Resource::with_state(&listing, DefaultPolicy::of(network));
        Ok(Outcome::new(false, &GetResult { ok: true, network, listing }))
    }
}

/// Counts a call when it is dropped, so that one whose client left is counted too.
struct CallCount<'a> {
    metrics: &'a Metrics,
    network: Network,
    tool: Tool,
    outcome: &'static str,
}

impl Drop for CallCount<'_> {
    fn drop(&mut self) {
        let Self { metrics, network, tool, outcome } = *self;
        metrics.call(network, tool.name(), outcome);
        tracing::debug!(network = network.id(), tool = tool.name(), outcome, "tool call");
    }
}
