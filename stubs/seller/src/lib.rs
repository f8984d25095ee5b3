//! An x402 seller: a dozen services and two MCP tools, plus whatever routes a scenario adds.
//!
//! It verifies and settles through a facilitator, in the manner of the official middleware or
//! of STELLARSIGHT's seller. A route is honest unless it is given a [`Lie`].

mod call;
mod challenge;
mod facilitator;
mod lie;
mod mcp;
mod recovery;
mod route;
mod sale;
mod services;
mod web;

use std::{collections::HashMap, sync::Arc, time::SystemTime};

use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};
use stellarsight_stub_wire::{
    Client, Clock, FacilitatorRequest, Object, PaymentRequired, PaymentRequirements,
};

use crate::{
    call::Reply,
    facilitator::{Facilitator, Receipt},
    recovery::Answers,
};
pub use crate::{
    call::{Arguments, Service},
    lie::Lie,
    route::{Answer, ChallengeForm, Identifier, MCP_PATH, Param, Route},
};

const TESTNET_USDC: &str = "CBIELTK6YBZJU5UP2WWQEUCYKLPU6AUNZ2BQ4WWFEIE3USCIHMXQDAMA";
const PUBLISHED_SXT: &str = "CAYCPWN5YZEHKPGZOXGU3O7R2Q5H7LT7SZ45YIO26VMFM47VBUHOGPO2";
/// The `maxTimeoutSeconds` of the seller's offers, which is also STELLARSIGHT's.
const OFFER_TIMEOUT_S: u64 = 120;

/// Whose seller this one behaves like.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Manner {
    /// Checks the echo strictly, settles after a handler that succeeds, and reports a failed
    /// settlement in `PAYMENT-RESPONSE`.
    #[default]
    Official,
    /// Reads `X-PAYMENT` too, settles before the handler, puts every failure in a new challenge,
    /// and passes `EXTENSION-RESPONSES` on.
    Stellarsight,
}

/// How to set a seller up. Start from [`Config::new`].
#[derive(Clone)]
pub struct Config {
    /// The seller's address as buyers know it.
    pub base_url: String,
    pub pay_to: String,
    pub facilitator_url: String,
    pub client: Client,
    pub clock: Clock,
    pub manner: Manner,
    /// A CAIP-2 id.
    pub network: String,
    /// The token contract that prices are in.
    pub asset: String,
    pub asset_code: String,
    /// The SXT contract, for the one service priced in it. Without it, that one is in `asset` too.
    pub second_asset: Option<String>,
    /// Whether to open with the built-in services.
    pub services: bool,
}

impl Config {
    /// The built-in services on testnet, for USDC and the published SXT, in the official manner.
    pub fn new(
        base_url: impl Into<String>,
        pay_to: impl Into<String>,
        facilitator_url: impl Into<String>,
        client: Client,
    ) -> Self {
        Self {
            base_url: base_url.into(),
            pay_to: pay_to.into(),
            facilitator_url: facilitator_url.into(),
            client,
            clock: Arc::new(SystemTime::now),
            manner: Manner::default(),
            network: "stellar:testnet".to_owned(),
            asset: TESTNET_USDC.to_owned(),
            asset_code: "USDC".to_owned(),
            second_asset: Some(PUBLISHED_SXT.to_owned()),
            services: true,
        }
    }

    fn offer(&self, asset: &str, code: &str, amount: i128) -> PaymentRequirements {
        let mut offer =
            PaymentRequirements::exact(&self.network, asset, amount, &self.pay_to, OFFER_TIMEOUT_S);
        if self.manner == Manner::Stellarsight {
            offer.extra.get_or_insert_default().insert("assetCode".to_owned(), code.into());
        }
        offer
    }
}

/// A handle to one seller. Clones share it.
#[derive(Clone)]
pub struct Seller {
    config: Arc<Config>,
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
}

impl Seller {
    pub fn new(config: Config) -> Self {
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
        let Config { client, facilitator_url, .. } = &*self.config;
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
