//! The line transport, watched so that the journal learns which answers were sent to the host.
//!
//! An answer counts as sent once its bytes are flushed, unless the host had gone by then or has
//! cancelled the request. One that was not sent waits for its repeat however long that takes.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::RoleServer;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, JsonRpcMessage, RequestId,
    ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use stellarsight_wallet::{Cause, Handover, Rejection};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;

use super::lines::LINE_BYTES_MAX;

/// Far above what a model asks for at once; it bounds the memory that a runaway host can take.
const OPEN_CALLS_MAX: usize = 1024;

/// The tool calls that the host still waits for.
pub(super) struct OpenCalls {
    calls: Mutex<HashMap<RequestId, OpenCall>>,
    /// Cancelled when either pipe closes, or the process is asked to stop.
    pub host_gone: CancellationToken,
}

struct OpenCall {
    /// Decided in the order of arrival, since handlers run in any.
    has_room: bool,
    handover: Option<Handover>,
}

impl OpenCalls {
    pub(super) fn new(host_gone: CancellationToken) -> Self {
        Self { calls: Mutex::default(), host_gone }
    }

    pub(super) fn has_room(&self, id: &RequestId) -> Result<(), Rejection> {
        if self.calls.lock().get(id).is_none_or(|call| call.has_room) {
            return Ok(());
        }
        Err(Cause::TooManyCalls { calls_max: OPEN_CALLS_MAX }.into())
    }

    /// Keeps `handover` until the response to `id` is written. A cancelled call's is dropped.
    pub(super) fn attach(&self, id: &RequestId, handover: Handover) {
        if let Some(call) = self.calls.lock().get_mut(id) {
            call.handover = Some(handover);
        }
    }

    fn note(&self, message: &ClientJsonRpcMessage) {
        match message {
            JsonRpcMessage::Request(call) => {
                if matches!(call.request, ClientRequest::CallToolRequest(_)) {
                    let mut calls = self.calls.lock();
                    let has_room = calls.len() < OPEN_CALLS_MAX;
                    calls.insert(call.id.clone(), OpenCall { has_room, handover: None });
                }
            }
            JsonRpcMessage::Notification(notice) => {
                if let ClientNotification::CancelledNotification(cancelled) = &notice.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    self.calls.lock().remove(id);
                }
            }
            _ => {}
        }
    }

    async fn answer(
        &self,
        id: RequestId,
        write: impl Future<Output = io::Result<()>>,
    ) -> io::Result<()> {
        let handover = self.calls.lock().get_mut(&id).and_then(|call| call.handover.take());
        let Some(handover) = handover else {
            self.calls.lock().remove(&id);
            return write.await;
        };
        // Asked before the write: a host may read its answer and leave before our flush returns.
        let is_listening = !self.host_gone.is_cancelled();
        let written = write.await;
        let is_cancelled = self.calls.lock().remove(&id).is_none();
        if written.is_ok() && is_listening && !is_cancelled {
            handover.confirm();
        }
        written
    }
}

pub(super) struct HostTransport<R: AsyncRead, W: AsyncWrite> {
    lines: AsyncRwTransport<RoleServer, R, W>,
    open: Arc<OpenCalls>,
    has_asked: bool,
}

impl<R, W> HostTransport<R, W>
where
    R: AsyncRead + Send + Unpin,
    W: AsyncWrite + Send + Unpin + 'static,
{
    pub(super) fn new(input: R, output: W, open: Arc<OpenCalls>) -> Self {
        let lines = AsyncRwTransport::new(input, output).with_max_line_length(LINE_BYTES_MAX);
        Self { lines, open, has_asked: false }
    }
}

impl<R, W> Transport<RoleServer> for HostTransport<R, W>
where
    R: AsyncRead + Send + Unpin,
    W: AsyncWrite + Send + Unpin + 'static,
{
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.has_asked |= matches!(message, JsonRpcMessage::Request(_));
        let answered = match &message {
            JsonRpcMessage::Response(response) => Some(response.id.clone()),
            JsonRpcMessage::Error(error) => error.id.clone(),
            _ => None,
        };
        let (write, open) = (self.lines.send(message), Arc::clone(&self.open));
        async move {
            let written = match answered {
                Some(id) => open.answer(id, write).await,
                None => write.await,
            };
            written.inspect_err(|_| open.host_gone.cancel())
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let received = self.open.host_gone.run_until_cancelled(self.lines.receive()).await;
            let Some(message) = received.flatten() else {
                self.open.host_gone.cancel();
                return None;
            };
            // rmcp ends the session on a stray response before `initialize`.
            let is_reply =
                matches!(message, JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_));
            if !is_reply || self.has_asked {
                self.open.note(&message);
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.lines.close().await
    }
}
