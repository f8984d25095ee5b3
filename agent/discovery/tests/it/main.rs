#![allow(clippy::unwrap_used)]

mod browsing;
mod calls;
mod captures;
mod checks;
mod describing;
mod fake;
mod finding;
mod giving;
mod reading;
mod searching;
mod unlisted;
mod wire;
