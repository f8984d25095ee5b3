//! A client for one tool of a seller's MCP server: over Streamable HTTP, with a session (2025) or
//! without (2026), or over the older HTTP+SSE transport.
//!
//! rmcp cannot serve here. It parses each result into a tree, which loses digits and fails on odd
//! JSON that has been paid for. It turns an HTTP 402 into an error and drops the headers that
//! carry receipts. And it has no HTTP+SSE transport, which x402's own example sellers use.

mod events;
mod handshake;
mod legacy;
mod link;
mod message;
mod routing;
mod session;
mod streamable;
mod wait;

use std::time::Duration;

use stellarsight_core::{Cause, ToolCall};
use stellarsight_http::Http;
use tokio_util::task::TaskTracker;

use self::{handshake::NoSession, link::Link, session::Session};
use super::{Exchange, Reply, ReplyKind, tool_reply};

/// A response is held whole, since its receipt may come last.
const RESPONSE_BYTES_MAX: usize = 64 * 1024 * 1024;
/// How often a 2026 server may ask for the same call again, with a state of its own.
const ROUNDS_MAX: usize = 8;
const ROUND_GAP: Duration = Duration::from_millis(250);

/// One tool call. Its session stays open from the challenge to the paid attempt.
pub(super) struct Tool {
    http: Http,
    call: ToolCall,
    tasks: TaskTracker,
    session: Option<Session>,
}

impl Tool {
    /// The request that ends a session runs in `tasks`, so that no result waits for it.
    pub(super) fn new(http: Http, call: ToolCall, tasks: TaskTracker) -> Self {
        Self { http, call, tasks, session: None }
    }

    pub(super) async fn call(&mut self, exchange: Exchange<'_>) -> Result<Reply, Cause> {
        if let Some(mut session) = self.session.take()
            && session.reuse_for(&exchange)
        {
            let reply = self.call_in(&mut session, &exchange).await?;
            if !session.was_lost(&reply) {
                return Ok(self.finish(session, reply, &exchange));
            }
        }
        // A server that has lost the session has not run the call, so the same payment goes again.
        let link = Link::new(self.http.clone(), self.tasks.clone(), &exchange);
        let mut session = match handshake::open(link, &self.call).await {
            Ok(session) => session,
            Err(NoSession::Refused(reply)) => return Ok(*reply),
            Err(NoSession::Failed(cause)) => return Err(cause),
        };
        let reply = self.call_in(&mut session, &exchange).await?;
        Ok(self.finish(session, reply, &exchange))
    }

    async fn call_in(
        &self,
        session: &mut Session,
        exchange: &Exchange<'_>,
    ) -> Result<Reply, Cause> {
        let payment = exchange.payment.as_ref();
        let bytes_max = exchange.limits.body_bytes.min(RESPONSE_BYTES_MAX);
        let mut reply = session.call_tool(&self.call, payment, None, bytes_max).await?;
        for _ in 0..ROUNDS_MAX {
            let Some(state) = message::request_state(&reply.body.bytes) else { break };
            tokio::time::sleep(ROUND_GAP).await;
            reply = session.call_tool(&self.call, payment, Some(&state), bytes_max).await?;
        }
        Ok(reply)
    }

    /// Keeps the session only where a paid call may follow. Dropping it ends it.
    fn finish(&mut self, session: Session, reply: Reply, exchange: &Exchange<'_>) -> Reply {
        let reply = tool_reply::read(reply);
        if exchange.payment.is_none() && matches!(reply.kind, ReplyKind::PaymentRequired) {
            self.session = Some(session);
        }
        reply
    }
}
