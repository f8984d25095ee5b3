//! `stellarsight-sim demo`.

use std::process::ExitCode;

use anstream::eprintln;
use stellarsight_wallet::Env;

use super::{
    FAINT,
    network::{NetworkArgs, block_on},
};
use crate::serve::Stack;

#[derive(clap::Args)]
#[command(after_help = "The exit status is that of `stellarsight buy`.")]
pub(super) struct Args {
    /// What you need, in your own words
    #[arg(default_value = "usd to brl exchange rate")]
    query: Vec<String>,
    /// Search and choose only; never sign, never spend
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Refuse to pay more than this many atomic units
    #[arg(long, value_name = "ATOMIC")]
    max_price: Option<String>,
    /// How many candidates to sight
    #[arg(long, value_name = "N")]
    limit: Option<String>,
    /// A parameter of the call. Repeatable
    #[arg(short, long = "param", value_name = "NAME=VALUE")]
    params: Vec<String>,
    #[command(flatten)]
    network: NetworkArgs,
}

impl Args {
    fn buy_command(&self) -> Vec<String> {
        let mut words = vec!["stellarsight".to_owned(), "buy".to_owned()];
        words.extend(self.dry_run.then(|| "--dry-run".to_owned()));
        words.extend(self.max_price.iter().map(|price| format!("--max-price={price}")));
        words.extend(self.limit.iter().map(|limit| format!("--limit={limit}")));
        words.extend(self.params.iter().map(|param| format!("--param={param}")));
        words.extend(["--".to_owned(), self.query.join(" ")]);
        words
    }
}

pub(super) fn main(args: &Args) -> anyhow::Result<ExitCode> {
    block_on(async {
        let stack = Stack::local(&args.network.options()).await.map_err(anyhow::Error::msg)?;
        eprintln!(
            "{FAINT}This is a local network with throwaway keys. No explorer knows its ledger.{FAINT:#}"
        );
        // The stack's settings alone, so that the user's key, limits and journal play no part.
        let settings = Env::from_pairs(stack.variables());
        Ok(stellarsight::cli::run(args.buy_command(), settings).await.into())
    })
}
