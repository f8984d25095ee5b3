#![allow(clippy::unwrap_used)]

mod captures;
mod settings;
mod signing;
mod stored;
