use std::net::SocketAddr;

use axum::{body::Bytes, extract::ConnectInfo, http::Request};
use stellarsight_stub_bazaar::{AccessKey, Dialect, Limits};
use stellarsight_stub_wire::{client_of, fetch};

use crate::Market;

const KEY: &str = "r402_demo-key_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";

fn limited(keys: Vec<AccessKey>) -> Market {
    let market = Market::new(Dialect::Rail402);
    market.bazaar.set_limits(Some(Limits { keys, ..Limits::default() }));
    market
}

fn search(query: usize, address: u8, headers: &[(&str, &str)]) -> Request<Bytes> {
    let request = Request::get(format!("/discovery/search?query={query}"))
        .extension(ConnectInfo(SocketAddr::from(([203, 0, 113, address], 443))));
    headers
        .iter()
        .fold(request, |r, (name, value)| r.header(*name, *value))
        .body(Bytes::new())
        .unwrap()
}

/// How many of these searches are answered.
async fn answered(market: &Market, searches: impl Iterator<Item = Request<Bytes>>) -> usize {
    let mut count = 0;
    for request in searches {
        count += usize::from(market.send(request).await.0 == 200);
    }
    count
}

#[tokio::test]
async fn budgets_are_off_unless_asked_for() {
    let market = Market::new(Dialect::Rail402);
    assert_eq!(answered(&market, (0..200).map(|n| search(n, 1, &[]))).await, 200);
}

#[tokio::test]
async fn an_address_gets_24_new_searches_a_minute_or_120_repeated_ones() {
    let market = limited(Vec::new());
    assert_eq!(answered(&market, (0..30).map(|n| search(n, 1, &[]))).await, 24);
    assert_eq!(answered(&market, (0..130).map(|_| search(0, 2, &[]))).await, 120);

    market.wait(59);
    let refused = fetch(&client_of(market.bazaar.router()), search(0, 1, &[])).await.unwrap();
    assert_eq!((refused.status().as_u16(), &refused.headers()["retry-after"]), (429, &1.into()));
    market.wait(1);
    assert_eq!(market.send(search(0, 1, &[])).await.0, 200);
}

#[tokio::test]
async fn a_key_gives_each_forwarded_client_a_budget_within_its_own() {
    let market = limited(vec![AccessKey::internal(KEY, 70, Some(60))]);
    let bearer = format!("Bearer {KEY}");
    let from =
        |client, n| search(n, 1, &[("authorization", &bearer), ("x-rail402-client", client)]);

    assert_eq!(answered(&market, (0..100).map(|n| from("busy", n))).await, 60);
    assert_eq!(answered(&market, (0..100).map(|n| from("quiet", n))).await, 10);
}

#[tokio::test]
async fn a_wrong_key_counts_as_none_and_its_client_names_are_ignored() {
    let market = limited(vec![AccessKey::internal(KEY, 6000, Some(60))]);
    let named = |n: usize| {
        search(n, 1, &[("x-api-key", "r402_wrong"), ("x-rail402-client", &n.to_string())])
    };
    assert_eq!(answered(&market, (0..30).map(named)).await, 24);
}
