//! Who makes a scenario's tool calls: our agent in process, its real binary, or any other payer.

mod in_process;
mod process;
mod received;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::Value;
use stellarsight::Tool;
use tokio_util::sync::CancellationToken;

pub use self::{in_process::InProcess, process::Binary};
use crate::{
    record::{Answer, Variables},
    scenario::Approval,
    world::{Asked, World},
};

/// Starts payers. A run asks again after each kill or restart.
pub trait Launcher: Sync {
    fn launch<'a>(
        &'a self,
        world: &'a World,
        name: &'a str,
        settings: &'a Variables,
    ) -> Asked<'a, Arc<dyn Payer>>;
}

/// One running payer.
pub trait Payer: Send + Sync {
    /// The future is dropped if the payer is ended first.
    fn call(&self, tool: Tool, input: Value, caller: Caller) -> BoxFuture<'_, Answer>;
    /// Ends it at once. Gives whatever it wrote besides its results.
    fn kill(&self) -> BoxFuture<'_, String>;
    /// Lets it finish what it has sent, and ends it.
    fn stop(&self) -> BoxFuture<'_, String>;
}

/// How the one who calls a tool behaves.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    /// A person typed the URL.
    pub typed: bool,
    /// Goes away before the result is handed over.
    pub gone: bool,
    /// Calls over MCP, which has no receipt. Any other caller is known to have its result.
    pub mcp: bool,
    /// What the person says if asked; absent when nobody can be asked.
    pub approve: Option<Approval>,
    pub cancel: CancellationToken,
}
