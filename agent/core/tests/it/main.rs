#![allow(clippy::unwrap_used)]

mod amounts;
mod chain;
mod fixture;
mod pace;
mod payment;
mod policy;
mod purchase;
mod repeat;
mod text;
mod verdict;

use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(402), failure_persistence: None, ..Config::default() }
}
