//! The harness, tested from outside.

#![allow(clippy::unwrap_used, reason = "a helper fails its test")]

mod auditor;
mod format;
mod grading;
mod hosted;
mod migration;
mod network;
mod program;
mod run_command;
mod runner;
mod simulation;
