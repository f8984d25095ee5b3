//! Made-up listings that give a catalogue any size.

use std::sync::Arc;

use serde_json::json;
use stellarsight_stub_wire::{Object, PaymentRequirements, ResourceInfo};

use crate::listing::{Call, Listing};

// The lengths have no common factor, so every combination comes up.
const SUBJECTS: [&str; 23] = [
    "rainfall",
    "tide",
    "pollen",
    "freight",
    "parking",
    "harvest",
    "airport",
    "railway",
    "energy",
    "housing",
    "patent",
    "recipe",
    "museum",
    "football",
    "wildfire",
    "glacier",
    "seismic",
    "ferry",
    "library",
    "pharmacy",
    "vineyard",
    "satellite",
    "river",
];
const PRODUCTS: [&str; 11] = [
    "forecast", "archive", "alerts", "index", "map", "report", "feed", "survey", "digest",
    "ranking", "timeline",
];
const REGIONS: [&str; 13] = [
    "Norway", "Kenya", "Chile", "Japan", "Canada", "Portugal", "India", "Peru", "Egypt", "Vietnam",
    "Iceland", "Ghana", "Fiji",
];
/// Prices run from one to this many times the given offer's.
const PRICE_STEPS: usize = 10;

/// `count` listings on `.example` hosts, the same ones every time, on the terms of `offer`.
///
/// Listing `n` is at `https://<subject>.example/v1/<product>/<n>`, and the word `data` matches all.
pub fn filler(count: usize, offer: &PaymentRequirements) -> impl Iterator<Item = Listing> + use<> {
    let query = json!({
        "type": "object",
        "properties": { "since": { "type": "string", "description": "First day" } },
    });
    let bazaar = json!({
        "info": {
            "input": { "type": "http", "method": "GET", "queryParams": { "since": "2026-01-01" } },
            "output": { "type": "json", "example": { "rows": [] } },
        },
        "schema": { "properties": { "input": { "properties": { "queryParams": query } } } },
    });
    let extensions = Arc::new(Object::from_iter([("bazaar".to_owned(), bazaar)]));
    let offer = offer.clone();
    let lowest_price = offer.atomic_amount().unwrap_or(1);
    (0..count).map(move |n| {
        let subject = SUBJECTS[n % SUBJECTS.len()];
        let product = PRODUCTS[n % PRODUCTS.len()];
        let region = REGIONS[n % REGIONS.len()];
        let amount = lowest_price.saturating_mul((1 + n % PRICE_STEPS) as i128).to_string();
        Listing {
            resource: ResourceInfo {
                url: format!("https://{subject}.example/v1/{product}/{n}"),
                service_name: Some(format!("{subject} {product}")),
                description: Some(format!("Data for {region}: the {subject} {product}.")),
                tags: Some(vec![subject.to_owned()]),
                ..ResourceInfo::default()
            },
            call: Call::Http { method: "GET" },
            accepts: vec![PaymentRequirements { amount, ..offer.clone() }],
            extensions: extensions.clone(),
            seeded: false,
        }
    })
}
