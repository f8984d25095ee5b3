//! A keyless client for x402 Bazaars in three dialects: the official one, STELLARSIGHT's and
//! Rail402's.
//!
//! ```no_run
//! use stellarsight_discovery::{Discovery, SearchRequest};
//! use stellarsight_http::Http;
//! use stellarsight_core::Policy;
//! use stellarsight_rejection::Rejection;
//!
//! # async fn example() -> Result<(), Rejection> {
//! let discovery = Discovery::new(Http::sockets(), "http://localhost:4022", Policy::testnet())?;
//! let found = discovery.search(&SearchRequest::new("usd to brl exchange rate")).await?;
//! if let Some(hit) = found.items.iter().find(|hit| hit.facts.terms.payable) {
//!     let call = discovery.find(&hit.id).await?.call(&serde_json::Map::new(), None)?;
//!     println!("{} {}", call.method, call.url);
//! }
//! # Ok(()) }
//! ```
//!
//! [`Page::read`] turns any dialect into [`Listing`]s, with no I/O. [`Discovery`] asks one Bazaar
//! or several, and returns results whose seller text is cleaned and bounded. A [`Record`] turns
//! parameters into the [`Call`] to pay for.

mod bazaar;
mod browse;
mod call;
mod coverage;
mod cursor;
mod declared;
mod describe;
mod find;
mod how_to_call;
mod listing;
mod parameters;
mod read;
mod record;
mod schema;
mod search;
mod summary;
mod unlisted;
mod value_rules;
mod verdict;

use std::sync::Arc;

use futures_util::future::join_all;
use stellarsight_core::{Cause, Policy};
use stellarsight_http::{Guard, Http, urls};
use stellarsight_rejection::{Code, Rejection};

use self::{
    bazaar::{Bazaar, REQUEST_TIMEOUT, Round},
    verdict::{Filter, Rules},
};
pub use self::{
    browse::{BrowseRequest, BrowseResult},
    call::{Body, BodyType, Call, Given},
    coverage::Coverage,
    describe::Description,
    how_to_call::HowToCall,
    listing::{Contract, ListedOffer, Listing, Page, Registration},
    parameters::{Parameter, Place},
    read::{Complaint, ReadError},
    record::{Record, is_uuid},
    search::{Pagination, QUERY_CHARS_MAX, SearchRequest, SearchResult},
    summary::{Facts, Ranking, Resource, Summary, UNTRUSTED},
    verdict::Terms,
};

/// Each is asked on every call, and has its place in every cursor.
const BAZAARS_MAX: usize = 8;

/// The operator's Bazaars, seen through the wallet's policy. Cheap to clone.
#[derive(Clone)]
pub struct Discovery {
    http: Http,
    bazaars: Arc<[Bazaar]>,
    rules: Arc<Rules>,
}

impl Discovery {
    /// `index_url` is the setting `INDEX_URL`: base URLs, separated by commas or white space.
    pub fn new(http: Http, index_url: &str, policy: Policy) -> Result<Self, Rejection> {
        let invalid = |what: String| Code::ConfigMissing.because(format!("INDEX_URL {what}."));
        let entries = index_url.split(|c: char| c == ',' || c.is_whitespace());
        let mut bazaars: Vec<Bazaar> = Vec::new();
        for (number, entry) in (1..).zip(entries.filter(|entry| !entry.is_empty())) {
            // The entry is not quoted, since it may hold a key.
            let base = urls::parse_web(entry).ok_or_else(|| {
                invalid(format!(
                    "must list URLs such as http://localhost:4022; entry {number} is not one"
                ))
            })?;
            let bazaar = Bazaar::new(http.clone(), base);
            if bazaars.iter().all(|known| known.name != bazaar.name) {
                bazaars.push(bazaar);
            }
        }
        if !(1..=BAZAARS_MAX).contains(&bazaars.len()) {
            return Err(invalid(format!(
                "must list 1 to {BAZAARS_MAX} Bazaars, not {}",
                bazaars.len()
            )));
        }
        Ok(Self { http, bazaars: bazaars.into(), rules: Arc::new(Rules { policy, guard: None }) })
    }

    /// Also marks as not payable the listings whose address the wallet's guard refuses, and lets
    /// [`describe`](Self::describe) ask the origins that it allows.
    pub fn with_guard(mut self, guard: Guard) -> Self {
        Arc::make_mut(&mut self.rules).guard = Some(guard);
        self
    }

    /// The same Bazaars, seen through another policy.
    pub fn with_policy(mut self, policy: &Policy) -> Self {
        if self.rules.policy != *policy {
            Arc::make_mut(&mut self.rules).policy = policy.clone();
        }
        self
    }

    /// Each Bazaar's URL, and how many listings it says it has or why it cannot be read.
    pub async fn probe(&self) -> Vec<(String, Result<Option<usize>, Rejection>)> {
        let round = &Round::within(REQUEST_TIMEOUT);
        join_all(self.bazaars.iter().map(|bazaar| async move {
            let page = bazaar.list(Filter::default(), (0, 1), None, round).await;
            (bazaar.name.to_string(), page.map(|page| page.total))
        }))
        .await
    }
}

fn check_limit(limit: usize, max: usize) -> Result<(), Rejection> {
    if (1..=max).contains(&limit) {
        return Ok(());
    }
    Err(Cause::argument("limit", format!("must be from 1 to {max}, not {limit}")).into())
}
