//! The command line's grammar.

use std::path::PathBuf;

use clap::{
    ArgGroup, Args, Parser, Subcommand, ValueEnum, ValueHint,
    builder::styling::{AnsiColor, Styles},
};

const STYLES: Styles = Styles::styled()
    .header(AnsiColor::Cyan.on_default().bold())
    .usage(AnsiColor::Cyan.on_default().bold());

const EPILOGUE: &str = "\
Examples:
  stellarsight search \"usd to brl exchange rate\"
  stellarsight \"usd to brl exchange rate\" --dry-run
  stellarsight pay https://fx.example/v1/fx/usd-brl --max-price \"0.01 USDC\"

A price without its asset is in atomic units: 100000 is 0.01 USDC.

Exit status: 0 done, 1 failed, 2 search refused, 3 payment refused,
4 wallet needs attention, 64 wrong usage.";

/// Find x402 services on Stellar and pay for them, within limits that you set.
#[derive(Parser)]
#[command(name = "stellarsight", bin_name = "stellarsight", version)]
#[command(styles = STYLES, after_help = EPILOGUE)]
pub(super) struct Cli {
    /// Read settings from this file; the process environment wins over it
    #[arg(long, global = true, value_name = "FILE", help_heading = "Global options")]
    pub env_file: Option<PathBuf>,
    /// Print the result as JSON, as the MCP tool returns it
    #[arg(long, global = true, help_heading = "Global options")]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Search, pick the best match and pay for it, step by step
    Buy(Buy),
    /// Rank the Bazaar's services against a query
    Search(Search),
    /// List the Bazaar's services
    Browse(Browse),
    /// Show one service's price and parameters
    Describe {
        /// An id from `search` or `browse`, or any URL that answers 402
        id: String,
    },
    /// Pay for a URL or a listing: the body goes to stdout, the receipt to stderr
    Pay(Box<Pay>),
    /// Show the limits, what is spent and left, and recent payments
    Budget {
        /// How many recent payments to show [default: 10]
        #[arg(long, value_name = "N")]
        limit: Option<String>,
    },
    /// List or export the journal's payments
    Payments(Payments),
    /// Create, fund and inspect the paying account
    #[command(subcommand)]
    Wallet(Wallet),
    /// Check the set-up, and say how to mend what is wrong
    Doctor,
    /// Serve the tools to an MCP host on stdin and stdout
    Mcp,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

// Values that a tool takes stay strings here: the tool checks them, the same way for every caller.

#[derive(Args)]
pub(super) struct Buy {
    /// What you need, in your own words
    #[arg(required = true)]
    pub query: Vec<String>,
    /// How many candidates to sight [default: 5]
    #[arg(long, value_name = "N")]
    pub limit: Option<String>,
    /// Search and choose only; never sign, never spend
    #[arg(short = 'n', long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub options: PayOptions,
}

#[derive(Args)]
pub(super) struct PayOptions {
    /// A parameter of the call; NAME:=JSON gives a number, flag, list or object. Repeatable
    #[arg(short, long = "param", value_name = "NAME=VALUE")]
    pub params: Vec<String>,
    /// Refuse to pay more than this: "0.01 USDC", or atomic units
    #[arg(long, value_name = "PRICE", value_parser = not_blank, allow_negative_numbers = true)]
    pub max_price: Option<String>,
    /// Give up after this long, 1000 to 120000 [default: 30000 until the payment is sent]
    #[arg(long, value_name = "MS")]
    pub timeout_ms: Option<String>,
    /// Names the purchase: the same key always returns the first result
    #[arg(long, value_name = "KEY", value_parser = not_blank)]
    pub idempotency_key: Option<String>,
    #[command(flatten)]
    pub attached: Attached,
}

#[derive(Args)]
pub(super) struct Attached {
    /// A header, as `Name: value`; @FILE reads one from each line. Repeatable
    #[arg(short = 'H', long = "header", value_name = "HEADER")]
    pub headers: Vec<String>,
    /// The body, byte for byte; @FILE streams a file, @- standard input
    #[arg(long, value_name = "DATA", allow_hyphen_values = true, conflicts_with_all = ["form", "body_type"])]
    pub data_binary: Option<String>,
    /// A field of a multipart form; NAME=@FILE[;type=TYPE][;filename=NAME] sends a file. Repeatable
    #[arg(short = 'F', long, value_name = "NAME=VALUE", conflicts_with = "body_type")]
    pub form: Vec<String>,
    /// How parameters are encoded in the body: json, form or form-data
    #[arg(long, value_name = "TYPE")]
    pub body_type: Option<String>,
}

#[derive(Args)]
pub(super) struct Search {
    /// What you need, in your own words
    #[arg(required = true)]
    pub query: Vec<String>,
    /// How many results to show [default: 5]
    #[arg(long, value_name = "N")]
    pub limit: Option<String>,
    /// Only services on this network, such as stellar:testnet
    #[arg(long)]
    pub network: Option<String>,
    /// Only services that cost at most this: "0.01 USDC", or atomic units
    #[arg(long, value_name = "PRICE", allow_negative_numbers = true)]
    pub max_price: Option<String>,
    /// Continue an earlier search from the cursor that it printed
    #[arg(long, allow_hyphen_values = true)]
    pub cursor: Option<String>,
}

#[derive(Args)]
pub(super) struct Browse {
    /// Only this kind of service: http or mcp
    #[arg(long = "type", value_name = "TYPE")]
    pub kind: Option<String>,
    /// Only the services of this payee
    #[arg(long, value_name = "ADDRESS")]
    pub pay_to: Option<String>,
    /// Only services on this network, such as stellar:testnet
    #[arg(long)]
    pub network: Option<String>,
    /// How many services to show [default: 20]
    #[arg(long, value_name = "N")]
    pub limit: Option<String>,
    /// How many services to skip
    #[arg(long, value_name = "N")]
    pub offset: Option<String>,
}

#[derive(Args)]
#[command(group(ArgGroup::new("target").required(true)))]
pub(super) struct Pay {
    /// The resource, or URL#TOOL for a paid MCP tool
    #[arg(group = "target", value_hint = ValueHint::Url)]
    pub url: Option<String>,
    /// Pay this listing, bound to its payee, asset and price
    #[arg(long, alias = "id", group = "target", value_name = "ID")]
    pub listing_id: Option<String>,
    /// Print the stored answer of an earlier payment; pays nothing
    #[arg(long, group = "target", value_name = "ID")]
    pub payment_id: Option<String>,
    /// GET, POST, PUT, PATCH or DELETE [default: the listing's, POST with a body, else GET]
    #[arg(short = 'X', long)]
    pub method: Option<String>,
    /// The parameters as a JSON object; @FILE reads a file, @- standard input
    #[arg(short, long, value_name = "JSON", conflicts_with = "data_binary")]
    pub data: Option<String>,
    /// Show the quote and the policy's verdict; never sign, never spend
    #[arg(short = 'n', long)]
    pub dry_run: bool,
    /// Write the answer to this file as it arrives, and show the progress
    #[arg(short, long, value_name = "FILE", conflicts_with = "offset")]
    pub output: Option<PathBuf>,
    /// With --json, the byte at which the next part of a cut answer starts
    #[arg(long, value_name = "N", requires = "json")]
    pub offset: Option<String>,
    #[command(flatten)]
    pub options: PayOptions,
}

#[derive(Args)]
pub(super) struct Payments {
    /// Only payments since then: a span such as 24h or 7d, a UTC date, or an RFC 3339 time
    #[arg(long, value_name = "WHEN")]
    pub since: Option<String>,
    /// Only payments before then
    #[arg(long, value_name = "WHEN")]
    pub until: Option<String>,
    /// Only payments whose money is in this state
    #[arg(long)]
    pub money: Option<MoneyState>,
    /// Only payments to this payee
    #[arg(long, value_name = "ADDRESS")]
    pub pay_to: Option<String>,
    /// Only payments in this asset: a code or a contract
    #[arg(long)]
    pub asset: Option<String>,
    /// Only payments whose URL contains this text
    #[arg(long, value_name = "TEXT")]
    pub url: Option<String>,
    /// At most this many, newest first [default: 20; all with --csv or --json]
    #[arg(long, value_name = "N")]
    pub limit: Option<u32>,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    pub csv: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum MoneyState {
    /// The ledger shows the payment
    Moved,
    /// An authorization is out, and the ledger has not decided
    Unknown,
    /// Nothing moved, and nothing can
    None,
}

#[derive(Subcommand)]
pub(super) enum Wallet {
    /// Write a new key to an owner-only file; never overwrites one
    New,
    /// Create the account on testnet, with XLM from Friendbot
    Fund,
    /// Add the trustline that the account needs to hold an asset
    Trust {
        /// An allowed asset, such as USDC: its code or its contract
        asset: String,
    },
    /// Show the account's address and balances
    Balance,
}

/// In `--max-price "$CAP"`, an unset variable must not read as "no cap".
fn not_blank(value: &str) -> Result<String, &'static str> {
    if value.trim().is_empty() { Err("it is empty") } else { Ok(value.to_owned()) }
}
