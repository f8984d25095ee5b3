//! Finds x402 services on Stellar and pays for them: five JSON tools, an MCP server and a CLI.
//!
//! ```no_run
//! use serde_json::json;
//! use stellarsight::{Agent, Env, Tool};
//!
//! # async fn example() -> Result<(), stellarsight::Rejection> {
//! let agent = Agent::builder(Env::load(None)?).build();
//! let found = agent.call(Tool::Search, json!({"query": "usd to brl exchange rate"})).await;
//! let listing = &found["items"][0]["id"];
//! let paid = agent.call(Tool::Pay, json!({"listingId": listing, "maxPrice": "200000"})).await;
//! println!("{} for {} in {}", paid["body"], paid["price"], paid["txHash"]);
//! # Ok(()) }
//! ```
//!
//! Results keep the digits of a seller's numbers and the order of its keys, so this crate builds
//! `serde_json` with `arbitrary_precision` and `preserve_order`. To pay from Rust with types in
//! place of JSON, and without those features, use [`stellarsight_wallet`] directly.

mod agent;
mod caller;
pub mod cli;
pub mod mcp;
mod stage;
mod tools;

pub use stellarsight_discovery as discovery;
pub use stellarsight_wallet::{self as wallet, Env, Rejection};

pub use self::{
    agent::{Agent, AgentBuilder, FINISH_BOUND},
    caller::{Caller, Reply},
    tools::Tool,
};
