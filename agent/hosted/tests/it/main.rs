//! The endpoint in process and as a real binary. The storms are in `scenarios/hosted`.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod arguments;
mod fixture;
mod graph;
mod manual;
#[cfg(unix)]
mod process;
mod protocol;
#[cfg(unix)]
mod replicas;
mod results;
mod settings;
#[cfg(unix)]
mod sockets;
#[cfg(unix)]
mod startup;
