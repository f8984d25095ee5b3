//! A large stub Bazaar, searched in process.

use std::{
    cell::Cell,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Result, ensure};
use http::Request;
use serde_json::json;
use stellarsight_stub_bazaar::{Bazaar, Dialect, Listing, filler};
use stellarsight_stub_wire::{Client, PaymentRequirements, client_of, fetch, stellar::Network};

/// One kind of search.
#[derive(Clone, Copy)]
pub struct Search {
    pub name: &'static str,
    query: &'static str,
    after_write: bool,
}

/// The worst case each time: `data` is in every listing, so all are scored, filtered and ranked.
pub const SEARCHES: [Search; 3] = [
    Search { name: "plain", query: "rainfall+forecast+data", after_write: false },
    Search {
        name: "filtered",
        query: "rainfall+forecast+data&type=http&network=stellar:testnet&maxPrice=0.0005",
        after_write: false,
    },
    Search { name: "after a write", query: "rainfall+forecast+data", after_write: true },
];

pub struct Catalogue {
    bazaar: Bazaar,
    client: Client,
    offer: PaymentRequirements,
    writes: Cell<usize>,
}

impl Catalogue {
    pub fn new(listings: usize) -> Self {
        let network = Network::testnet();
        let usdc = network.contract_address(&network.usdc());
        let offer = PaymentRequirements::exact(&network.id, &usdc, 1000, "GSELLER", 60);
        let bazaar = Bazaar::new(Dialect::Blended, Arc::new(SystemTime::now));
        bazaar.load(filler(listings, &offer));
        Self { client: client_of(bazaar.router()), bazaar, offer, writes: Cell::new(0) }
    }

    /// From the request, or the write before it, to the last byte of a page of 20.
    pub async fn time(&self, search: Search) -> Result<Duration> {
        let request = Request::get(format!("/discovery/search?query={}", search.query));
        let started = Instant::now();
        if search.after_write {
            // Rewriting the oldest listing moves the most of the index.
            let description =
                format!("Rainfall data, issue {}", self.writes.replace(self.writes.get() + 1));
            let url = "https://rainfall.example/v1/forecast/0";
            let item =
                json!({ "resource": url, "description": description, "accepts": [self.offer] });
            self.bazaar.publish(Listing::from_item(&item)?);
        }
        let page = fetch(&self.client, request.body(Default::default())?).await;
        let (page, elapsed) = (page.map_err(anyhow::Error::from_boxed)?, started.elapsed());
        ensure!(str::from_utf8(page.body())?.contains("_score"), "the search found nothing");
        Ok(elapsed)
    }
}
