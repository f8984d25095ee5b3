//! The `stellarsight` program.

use std::process::ExitCode;

use stellarsight::{Env, cli};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, prelude::*};

fn main() -> std::io::Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let exit = runtime.block_on(cli::run_with(std::env::args_os(), |env_file| {
        let env = Env::load(env_file);
        log_to_stderr(env.as_ref().ok().and_then(|env| env.get("STELLARSIGHT_LOG")));
        env
    }));
    // A read of stdin cannot be interrupted, so its thread is not waited for.
    runtime.shutdown_background();
    Ok(exit.into())
}

/// Only our own crates log: a library's trace of a request would show the signed payment.
fn log_to_stderr(level: Option<&str>) {
    let level = level.and_then(|level| level.parse().ok()).unwrap_or(LevelFilter::WARN);
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    let ours = Targets::new().with_target("stellarsight", level);
    tracing_subscriber::registry().with(lines.log_internal_errors(false)).with(ours).init();
}
