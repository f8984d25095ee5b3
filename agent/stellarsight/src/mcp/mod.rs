//! The tools as an MCP server over a pair of byte streams.

mod approval;
mod lines;
mod links;
mod progress;
mod server;
mod transport;

use std::sync::Arc;

use rmcp::ServiceExt;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;

use self::server::Server;
use self::transport::{HostTransport, OpenCalls};
use crate::{Agent, FINISH_BOUND};

/// Serves one host until it closes either stream or `stop` is cancelled.
///
/// Payments that are not yet sent are then cancelled. Those that were sent get up to
/// [`FINISH_BOUND`] to finish, so that their answers are kept for the host's repeat.
pub async fn serve<R, W>(agent: Agent, input: R, output: W, stop: CancellationToken)
where
    R: AsyncRead + Send + Unpin + 'static,
    W: AsyncWrite + Send + Unpin + 'static,
{
    let open = Arc::new(OpenCalls::new(stop.child_token()));
    let transport = HostTransport::new(lines::mended(input), output, Arc::clone(&open));
    match Server::new(agent.clone(), open).serve(transport).await {
        Ok(session) => drop(session.waiting().await),
        Err(error) => tracing::debug!("the session ended before it began: {error}"),
    }
    if !agent.finish(FINISH_BOUND).await {
        tracing::warn!("a payment is still out; repeating its call will not pay twice");
    }
}
