#![allow(clippy::unwrap_used)]

mod browsing;
mod calls;
mod captures;
mod describing;
mod fake;
mod finding;
mod reading;
mod searching;
mod wire;
