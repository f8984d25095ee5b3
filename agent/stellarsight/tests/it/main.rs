//! The program with nothing to talk to. What needs a seller is tested in the harness's package.
#![allow(clippy::unwrap_used)]

mod arguments;
mod cli;
mod manual;
mod offline;
mod protocol;
mod schemas;
