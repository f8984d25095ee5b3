//! `stellarsight-sim exec`.

use std::{ffi::OsString, io::ErrorKind, process::ExitCode};

use anstream::eprintln;
use anyhow::Context;
use tokio::process::Command;

use super::{
    BAD,
    network::{NetworkArgs, block_on},
    signals::{Signals, exit_code},
};
use crate::serve::Stack;

// A shell's statuses for a command that it cannot run.
const NOT_RUNNABLE: u8 = 126;
const NOT_FOUND: u8 = 127;

#[derive(clap::Args)]
#[command(after_help = "The exit status is the command's: 128 + N if signal N ended it, \
                        127 if it was not found, 126 if it could not be run.")]
pub(super) struct Args {
    /// The program to run, and its arguments
    #[arg(value_name = "CMD", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    network: NetworkArgs,
}

pub(super) fn main(args: &Args) -> anyhow::Result<ExitCode> {
    let (program, arguments) = args.command.split_first().context("there is no command")?;
    block_on(async {
        let mut signals = Signals::catch()?;
        let stack = Stack::local(&args.network.options()).await.map_err(anyhow::Error::msg)?;
        let mut command = Command::new(program);
        // The user's own key has no business on a network that takes testnet's signatures.
        command.args(arguments).envs(stack.variables()).env_remove("PAYER_SECRET_FILE");
        let mut child = match command.kill_on_drop(true).spawn() {
            Ok(child) => child,
            Err(cause) => {
                eprintln!("{BAD}error:{BAD:#} cannot run {}: {cause}", program.display());
                let is_missing = cause.kind() == ErrorKind::NotFound;
                return Ok(if is_missing { NOT_FOUND } else { NOT_RUNNABLE }.into());
            }
        };
        // The network outlives the child, which may finish a payment after a signal.
        loop {
            tokio::select! {
                biased;
                status = child.wait() => return Ok(exit_code(status?)),
                signal = signals.next() => signal.pass_to(&child),
            }
        }
    })
}
