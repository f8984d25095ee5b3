#![allow(clippy::unwrap_used)]

mod calls;
mod captures;
mod settings;
mod signing;
mod stored;
