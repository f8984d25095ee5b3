//! The stub Bazaar: a search of 100,000 listings, and the set-up that every simulated world repeats.

use std::{
    cell::LazyCell,
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::Result;
use axum::Router;
use criterion::Criterion;
use stellarsight_benches::{
    catalogue::{Catalogue, SEARCHES},
    is_measuring,
};
use stellarsight_stub_bazaar::{Bazaar, Dialect, Listing};
use stellarsight_stub_seller::{Seller, SellerConfig};
use stellarsight_stub_wire::client_of;

fn main() -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    let mut criterion = Criterion::default().configure_from_args();

    let catalogue = LazyCell::new(|| Catalogue::new(if is_measuring() { 100_000 } else { 100 }));
    for search in SEARCHES {
        criterion.bench_function(&format!("search 100,000 listings/{}", search.name), |bencher| {
            let once = || runtime.block_on(catalogue.time(search)).expect("it finds listings");
            bencher.iter_custom(|rounds| (0..rounds).map(|_| once()).sum::<Duration>());
        });
    }
    criterion.bench_function("a new seller and its Bazaar", |bencher| bencher.iter(open_market));
    criterion.final_summary();
    Ok(())
}

fn open_market() -> Bazaar {
    let config = SellerConfig::new(
        "http://seller",
        "GSELLER",
        "http://facilitator",
        client_of(Router::new()),
    );
    let listings = Seller::new(config).listings();
    let bazaar = Bazaar::new(Dialect::Blended, Arc::new(SystemTime::now));
    bazaar.load(
        listings.iter().map(|challenge| Listing::from_challenge(challenge).expect("it is valid")),
    );
    bazaar
}
