//! The real `stellarsight` program against the local network, over sockets and pipes.
//!
//! `cargo test` in the workspace builds that program first. With `-p`, name both packages.
#![allow(clippy::unwrap_used)]

mod approval;
mod books;
mod commands;
mod downloads;
mod endings;
mod first_try;
mod flush;
mod host;
mod limits;
mod neighbours;
mod pressure;
mod providers;
mod rig;
mod server;
mod unlisted;
mod uploads;
