#![allow(clippy::unwrap_used)]

mod codings;
mod guard;
mod proxies;
mod retries;
mod sockets;

use std::time::Duration;

use bytes::Bytes;
use http::Request;
use stellarsight_http::{Limits, Reach};
use tokio::time::Instant;

fn get(url: &str) -> Request<Bytes> {
    Request::get(url).body(Bytes::new()).unwrap()
}

fn limits(seconds: u64) -> Limits {
    let deadline = Instant::now() + Duration::from_secs(seconds);
    Limits { reach: Reach::Anywhere, deadline, body_bytes: 1000 }
}
