#![allow(clippy::unwrap_used)]

mod choice;
mod codecs;

use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use stellarsight_core::{Asset, Network};
use stellarsight_x402::Challenge;

const PAYEE: &str = "GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5";

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(402), failure_persistence: None, ..Config::default() }
}

fn contract(code: &str) -> String {
    Asset::well_known(Network::Testnet, code).unwrap().contract
}

fn entry(amount: u64, code: &str) -> Value {
    json!({"scheme": "exact", "network": "stellar:testnet", "amount": amount.to_string(),
        "asset": contract(code), "payTo": PAYEE, "maxTimeoutSeconds": 60})
}

fn with(mut entry: Value, field: &str, value: Value) -> Value {
    entry[field] = value;
    entry
}

fn challenge(accepts: Vec<Value>) -> Challenge {
    let body = json!({"x402Version": 2, "accepts": accepts});
    Challenge::read(None, body.to_string().as_bytes()).unwrap()
}
