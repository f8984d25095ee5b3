#![allow(clippy::unwrap_used)]

mod failures;
mod wording;
