//! An x402 seller: built-in services and MCP tools, plus whatever routes a scenario adds.
//!
//! It verifies and settles through a facilitator, in the manner of the official middleware or
//! of STELLARSIGHT's seller. A route is honest unless it is given a [`Lie`].

mod call;
mod challenge;
mod config;
mod facilitator;
mod form;
mod lie;
mod mcp;
mod recovery;
mod reply;
mod route;
mod sale;
mod services;
mod web;

use std::{collections::HashMap, sync::Arc, time::SystemTime};

use parking_lot::{Mutex, MutexGuard};
use stellarsight_stub_wire::{FacilitatorRequest, Object, PaymentRequired, PaymentRequirements};

pub use self::{
    call::{Arguments, Handler, Service},
    config::{Manner, SellerConfig},
    form::Part,
    lie::Lie,
    mcp::{McpBehaviour, OpenStream},
    route::{Answer, ChallengeForm, Identifier, Param, Route},
};
use self::{
    facilitator::{Facilitator, Receipt},
    recovery::Answers,
    reply::Reply,
};

/// A handle to one seller. Clones share it.
#[derive(Clone)]
pub struct Seller {
    config: Arc<SellerConfig>,
    books: Arc<Mutex<Books>>,
}

/// All that changes while the seller runs.
#[derive(Default)]
struct Books {
    manner: Manner,
    routes: Vec<Arc<Route>>,
    deliveries: HashMap<String, u64>,
    answers: Answers,
    last_receipt: Option<Receipt>,
    held: Vec<FacilitatorRequest>,
    jobs: services::Jobs,
    completions: u64,
    sessions: mcp::Sessions,
}

impl Seller {
    pub fn new(config: SellerConfig) -> Self {
        let routes = if config.services { services::all(&config) } else { Vec::new() };
        let routes = routes.into_iter().map(Arc::new).collect();
        let books = Books { manner: config.manner, routes, ..Books::default() };
        Self { config: Arc::new(config), books: Arc::new(Mutex::new(books)) }
    }

    pub fn router(&self) -> axum::Router {
        web::router(self.clone())
    }

    pub fn set_manner(&self, manner: Manner) {
        self.books().manner = manner;
    }

    /// An offer of `amount` atomic units on the seller's usual terms.
    pub fn offer(&self, amount: i128) -> PaymentRequirements {
        self.config.offer(&self.config.asset, &self.config.asset_code, amount)
    }

    /// Adds a route, in place of any with the same path, method and tool.
    pub fn sell(&self, route: Route) {
        let routes = &mut self.books().routes;
        match routes.iter_mut().find(|known| route.replaces(known)) {
            Some(known) => *known = Arc::new(route),
            None => routes.push(Arc::new(route)),
        }
    }

    /// Edits the first route with this path, or the tool of this name. False if there is none.
    /// `edit` may use the seller, and sales under way keep the route as it was.
    pub fn change(&self, key: &str, edit: impl FnOnce(&mut Route)) -> bool {
        let found = self.books().routes.iter().cloned().enumerate().find(|(_, r)| r.key() == key);
        let Some((at, mut route)) = found else { return false };
        edit(Arc::make_mut(&mut route));
        self.books().routes[at] = route;
        true
    }

    /// The challenge of each listed route, for a Bazaar. A free route has one offer of zero.
    pub fn listings(&self) -> Vec<PaymentRequired> {
        let routes = self.books().routes.clone();
        routes.iter().filter(|route| route.listed).map(|route| self.listing(route)).collect()
    }

    /// How many successful answers the route with this path or tool name has given out.
    pub fn deliveries(&self, key: &str) -> u64 {
        self.books().deliveries.get(key).copied().unwrap_or(0)
    }

    /// Presents the authorizations held by [`Lie::HoldAndSettleLater`]. Returns how many settled.
    pub async fn settle_held(&self) -> usize {
        let held = std::mem::take(&mut self.books().held);
        let (facilitator, mut settled) = (self.facilitator(), 0);
        for request in held {
            settled += usize::from(facilitator.settle(&request).await.is_ok());
        }
        settled
    }

    fn listing(&self, route: &Route) -> PaymentRequired {
        let examples = challenge::examples(&route.params);
        let example = |name: &str| examples.get(name).cloned().unwrap_or_else(|| name.into());
        let path_params: Object = route.path_params().map(|n| (n.to_owned(), example(n))).collect();
        let mut listing = challenge::challenge(route, &self.url(&route.path), &path_params);
        if listing.accepts.is_empty() {
            listing.accepts.push(self.offer(0));
        }
        listing
    }

    fn routes_at(&self, path: &str) -> Vec<Arc<Route>> {
        let mut routes = self.books().routes.clone();
        routes.retain(|route| route.match_path(path).is_some());
        routes.sort_by_key(|route| route.path_params().count());
        routes
    }

    fn deliver(&self, route: &Route, reply: Reply) -> Reply {
        if !reply.failed() {
            *self.books().deliveries.entry(route.key().to_owned()).or_default() += 1;
        }
        reply
    }

    fn facilitator(&self) -> Facilitator {
        let SellerConfig { client, facilitator_url, .. } = &*self.config;
        Facilitator { client: client.clone(), url: facilitator_url.clone(), manner: self.manner() }
    }

    fn url(&self, target: &str) -> String {
        format!("{}{target}", self.config.base_url.trim_end_matches('/'))
    }

    fn manner(&self) -> Manner {
        self.books().manner
    }

    fn now(&self) -> SystemTime {
        (self.config.clock)()
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock()
    }
}
