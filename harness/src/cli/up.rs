//! `stellarsight-sim up`.

use std::{
    io::Write,
    path::{self, Path, PathBuf},
    process::ExitCode,
};

use anstream::eprintln;
use anyhow::{Context, bail};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use url::Url;

use super::{
    FAINT, GOOD,
    network::{NetworkArgs, block_on},
    say,
    signals::Signals,
};
use crate::{
    binaries,
    live::Target,
    record::Variables,
    serve::{Options, Stack},
    world::USUAL_PORTS,
};

/// The settings that the agent reads. The others are for a seller or a facilitator of the user's.
const AGENT_SETTINGS: [&str; 9] = [
    "STELLAR_NETWORK",
    "STELLAR_RPC_URL",
    "INDEX_URL",
    "FACILITATOR_URL",
    "SELLER_URL",
    "PAYER_SECRET",
    "ASSET_SAC",
    "ASSET_CODE",
    "STELLARSIGHT_HOME",
];

#[derive(clap::Args)]
#[command(after_help = "It serves until it is interrupted.")]
pub(super) struct Args {
    /// The RPC's port; the facilitator, the index and the seller take the next three. 0 takes free ones
    #[arg(long, default_value_t = USUAL_PORTS[0], value_parser = clap::value_parser!(u16).range(..=65532))]
    port: u16,
    /// Use this ledger instead of a local one: `testnet`, or the URL of a test network's RPC
    #[arg(long = "network", value_name = "NETWORK", value_parser = rpc_url, conflicts_with_all = ["real_time", "no_sim", "busy_rpc"])]
    outside: Option<Url>,
    /// Write the variables to this file, which must be new [default with --network: .env]
    #[arg(long, value_name = "FILE")]
    env_file: Option<PathBuf>,
    #[command(flatten)]
    network: NetworkArgs,
}

fn rpc_url(name: &str) -> Result<Url, String> {
    match name.parse()? {
        Target::Rpc(url) => Ok(url),
        Target::Docker => Err("start the container yourself, and give its RPC's URL".to_owned()),
    }
}

pub(super) fn main(args: &Args) -> anyhow::Result<ExitCode> {
    let usual_file = args.outside.as_ref().map(|_| Path::new(".env"));
    block_on(async {
        let mut signals = Signals::catch()?;
        let env_file = args.env_file.as_deref().or(usual_file).map(EnvFile::claim).transpose()?;
        let stack = tokio::select! {
            biased;
            _ = signals.next() => bail!("interrupted before the network was up"),
            stack = start(args) => stack.map_err(anyhow::Error::msg)?,
        };
        let variables = stack.variables();
        let written = env_file.map(|file| file.write(variables)).transpose()?;
        match written.filter(|_| args.outside.is_some()) {
            Some(path) => announce_outside(variables, &path),
            None => announce_local(variables),
        }
        eprintln!("{GOOD}ready{GOOD:#} {FAINT}Press Ctrl-C to stop.{FAINT:#}");
        signals.next().await;
        Ok(ExitCode::SUCCESS)
    })
}

async fn start(args: &Args) -> Result<Stack, String> {
    let ports = [0, 1, 2, 3].map(|nth| if args.port == 0 { 0 } else { args.port + nth });
    let options = Options { ports, ..args.network.options() };
    let started = match &args.outside {
        Some(rpc_url) => {
            eprintln!(
                "{FAINT}Funding accounts and issuing a token. It takes some ledgers.{FAINT:#}"
            );
            Stack::outside(rpc_url, &options).await
        }
        None => Stack::local(&options).await,
    };
    started.map_err(|cause| match cause.starts_with("cannot serve") {
        true => {
            format!("{cause}\n\nhint: choose other ports with --port, or free ones with --port 0")
        }
        false => cause,
    })
}

fn announce_local(variables: &Variables) {
    say(
        "# The local network. Its keys are throwaway ones, and it forgets everything when it stops.",
    );
    say(assignments(variables.iter(), "export "));
    let settings = variables.iter().filter(|(name, _)| AGENT_SETTINGS.contains(&name.as_str()));
    let env = Value::from_iter(settings.map(|(name, value)| (name, value.as_str())));
    announce_host(json!({ "command": agent_program(), "args": ["mcp"], "env": env }));
}

/// These keys outlive the run, so they are in the file and not on the screen.
fn announce_outside(variables: &Variables, env_file: &Path) {
    let env_file = env_file.display().to_string();
    say(format_args!("# These variables, and the funded keys, are in {env_file}"));
    say(assignments(variables.iter().filter(|(name, _)| !name.ends_with("_SECRET")), "export "));
    announce_host(json!({ "command": agent_program(), "args": ["mcp", "--env-file", env_file] }));
}

fn announce_host(server: Value) {
    say("# For an MCP host, such as Claude Desktop or Cursor:");
    say(format_args!("{:#}", json!({ "mcpServers": { "stellarsight": server } })));
}

/// A host starts its servers with a bare `PATH`, so the whole path is better where it is known.
fn agent_program() -> String {
    let name = "stellarsight";
    binaries::locate(name).map_or_else(|_| name.to_owned(), |path| path.display().to_string())
}

/// One line for each variable, which a shell and an env-file reader understand alike.
fn assignments<'a>(
    variables: impl Iterator<Item = (&'a String, &'a String)>,
    lead: &str,
) -> String {
    variables.map(|(name, value)| format!("{lead}{name}={}\n", shell_words::quote(value))).collect()
}

/// A file that appears whole, readable by its owner alone, and never in place of another.
struct EnvFile {
    path: PathBuf,
    draft: NamedTempFile,
}

impl EnvFile {
    /// Fails now, before any account is funded, if the file could not be written later.
    fn claim(path: &Path) -> anyhow::Result<Self> {
        let path = path::absolute(path)?;
        if path.symlink_metadata().is_ok() {
            bail!(
                "{} exists and may hold keys, so it stays as it is\n\n\
                 hint: name a new file with --env-file",
                path.display()
            );
        }
        let draft = NamedTempFile::new_in(path.parent().unwrap_or(&path));
        let draft = draft.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { path, draft })
    }

    fn write(mut self, variables: &Variables) -> anyhow::Result<PathBuf> {
        let failure = || format!("cannot write {}", self.path.display());
        self.draft.write_all(assignments(variables.iter(), "").as_bytes()).with_context(failure)?;
        self.draft.persist_noclobber(&self.path).with_context(failure)?;
        Ok(self.path)
    }
}
