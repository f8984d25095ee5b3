//! `rail402-mcp --hosted`.

use std::{env, io, process::ExitCode};

use clap::Parser;
use rail402_mcp::{Code, Settings, StartError, log};

/// `EX_CONFIG` of sysexits.h: starting again will not help.
const EXIT_CONFIGURATION: u8 = 78;

const VARIABLES: &str = "\
Required variables:
  RAIL402_MCP_UPSTREAM             Base URL of a Rail402 Bazaar
  PUBLIC_HOSTS                     Host names that clients use, with commas between them
  TRUSTED_PROXY_HOPS               How many proxies stand in front, 0 to 5

Optional variables:
  RAIL402_MCP_NETWORKS             Networks to serve [default: stellar:testnet,stellar:pubnet]
  HOST, PORT                       MCP listener [default: 0.0.0.0, 8080]
  METRICS_PORT                     /metrics, /health and /ready [default: 9464]
  RAIL402_MCP_RATE_PER_MINUTE      Requests per client [default: 60]
  RAIL402_MCP_UPSTREAM_PER_MINUTE  Tool calls of all clients together [default: 300]
  RAIL402_MCP_ALLOWANCES           Rates for address ranges: name=600@192.0.2.0/24;...
  RAIL402_MCP_MAX_CONNECTIONS      Open connections [default: 900]
  RAIL402_MCP_UPSTREAM_KEY_FILE    File with the Bazaar's access key
  RAIL402_MCP_REDIS_URL            Redis or Valkey, for replicas to share their limits
  RAIL402_LOG_LEVEL                debug, info, warn, error or silent [default: info]

To pay for a resource, run `stellarsight mcp` instead.";

#[derive(Parser)]
#[command(version, about, after_help = VARIABLES, arg_required_else_help = true)]
struct Arguments {
    /// Serve the endpoint
    #[arg(long, required = true)]
    hosted: bool,
}

/// One thread answers more searches than the largest budget admits, and handing requests between
/// threads would cost more than answering them.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    Arguments::parse();
    log::start(&env::var("RAIL402_LOG_LEVEL").unwrap_or_default());
    let Err(error) = run().await else { return ExitCode::SUCCESS };
    log::fatal(&error);
    match error.code {
        Code::ListenFailed => ExitCode::FAILURE,
        _ => ExitCode::from(EXIT_CONFIGURATION),
    }
}

async fn run() -> Result<(), StartError> {
    let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    let variables = env::vars_os().map(|(name, value)| (lossy(name), lossy(value)));
    let settings = Settings::from_variables(variables)?;
    let stop = stop_signal().expect("the runtime handles signals");
    rail402_mcp::serve(settings, stop).await
}

/// Listens from this call on, so that a signal during start-up is not fatal.
#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            biased;
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { _ = interrupt.recv().await })
}
