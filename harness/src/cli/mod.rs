//! The command line of `stellarsight-sim`.

mod demo;
mod exec;
mod files;
mod grade;
mod network;
mod run;
mod signals;
mod simulate;
mod up;

use std::process::ExitCode;

use anstream::eprintln;
use clap::{Parser, Subcommand};

use crate::report::style::{BAD, FAINT, GOOD};

/// The exit status when a check fails.
const FAILED: u8 = 1;
/// The exit status for a broken file or call, as clap's own for wrong usage.
const BROKEN: u8 = 2;

/// A local Stellar x402 network, and the ways in which a payment on it can go wrong.
#[derive(Parser)]
#[command(name = "stellarsight-sim", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Start the local network, then find and buy something on it
    Demo(demo::Args),
    /// Serve the local network on loopback, and print how to use it
    Up(up::Args),
    /// Run a command with the local network on free ports and in its environment
    Exec(exec::Args),
    /// Play scenario files under the auditor
    Run(run::Args),
    /// Play random scenarios from a seed, and shrink one that fails
    Simulate(simulate::Args),
    /// Grade any x402 payer, from the wire and the ledger alone
    Grade(grade::Args),
}

/// Runs the program with the process's arguments.
///
/// Each command makes the runtime that it needs, because virtual time has one of its own.
pub fn main() -> ExitCode {
    let outcome: anyhow::Result<ExitCode> = match Cli::parse().command {
        Command::Demo(args) => demo::main(&args),
        Command::Up(args) => up::main(&args),
        Command::Exec(args) => exec::main(&args),
        Command::Run(args) => run::main(&args),
        Command::Simulate(args) => simulate::main(&args),
        Command::Grade(args) => grade::main(&args),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("{BAD}error:{BAD:#} {error:#}");
        ExitCode::from(BROKEN)
    })
}

/// Writes to stdout. A reader that has gone, such as `head`, is no reason to stop or to panic.
fn say(text: impl std::fmt::Display) {
    use std::io::Write;
    drop(writeln!(anstream::stdout(), "{text}"));
}
