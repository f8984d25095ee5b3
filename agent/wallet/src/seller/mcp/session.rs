//! A session with a server, in whichever version and transport it speaks.

use http::{HeaderMap, HeaderValue};
use serde_json::{Value, json};
use stellarsight_core::{Cause, ToolCall};

use super::{
    legacy,
    link::Link,
    message::{self, Call, Members},
    routing, streamable,
};
use crate::seller::{Exchange, Paying, Reply};

/// The version without `initialize`, whose every request stands alone.
pub(super) const PER_REQUEST_VERSION: &str = "2026-07-28";
const PAYMENT_META: &str = "x402/payment";

pub(super) struct Session {
    pub(super) link: Link,
    pub(super) transport: Transport,
    /// The `Mcp-Name` and `Mcp-Param-*` headers of the tool call, in 2026.
    pub(super) routing: HeaderMap,
    next_id: u64,
}

pub(super) enum Transport {
    /// Streamable HTTP after `initialize`.
    Initialized,
    /// Streamable HTTP in [`PER_REQUEST_VERSION`].
    PerRequest,
    Legacy(Box<legacy::Stream>),
}

impl Session {
    /// One that has yet to shake hands.
    pub(super) fn new(link: Link) -> Self {
        Self { link, transport: Transport::Initialized, routing: HeaderMap::new(), next_id: 0 }
    }

    /// Goes on under a later exchange. False where that needs a new session.
    pub(super) fn reuse_for(&mut self, exchange: &Exchange<'_>) -> bool {
        if *self.link.url() != exchange.target.url {
            return false;
        }
        self.link.renew(exchange);
        match &mut self.transport {
            Transport::Legacy(stream) => stream.is_open(),
            Transport::Initialized | Transport::PerRequest => true,
        }
    }

    /// Whether `reply` says that the server no longer knows this session, which then needs no end.
    pub(super) fn was_lost(&mut self, reply: &Reply) -> bool {
        let has_session = self.link.has_session() || matches!(self.transport, Transport::Legacy(_));
        // The specification asks for 404. Servers that follow the SDK's examples answer 400.
        let names_session =
            || reply.body.text().is_some_and(|it| it.to_lowercase().contains("session"));
        let is_lost =
            has_session && (reply.status == 404 || (reply.status == 400 && names_session()));
        if is_lost {
            self.link.forget_session();
        }
        is_lost
    }

    pub(super) async fn call_tool(
        &mut self,
        tool: &ToolCall,
        payment: Option<&Paying<'_>>,
        state: Option<&str>,
        bytes_max: usize,
    ) -> Result<Reply, Cause> {
        let (mut params, mut meta) = (Members::default(), Members::default());
        params.add("name", tool.name.as_str());
        params.add("arguments", tool.arguments.clone());
        if let Some(state) = state {
            params.add("requestState", state);
        }
        if let Some(payment) = payment {
            meta.add_raw(PAYMENT_META, payment.json);
        }
        let mut call = self.prepare("tools/call", params, meta, bytes_max);
        call.headers.extend(self.routing.clone());
        self.send(&Call { payment, ..call }).await
    }

    /// Any request but the tool call, and so one without a payment.
    pub(super) async fn request(
        &mut self,
        method: &'static str,
        params: Members,
        bytes_max: usize,
    ) -> Result<Reply, Cause> {
        let call = self.prepare(method, params, Members::default(), bytes_max);
        self.send(&call).await
    }

    pub(super) async fn notify(&mut self, method: &str) {
        let endpoint = match &self.transport {
            Transport::Legacy(stream) => stream.endpoint().clone(),
            Transport::Initialized | Transport::PerRequest => self.link.url().clone(),
        };
        self.link.notify(&endpoint, &message::notification(method)).await;
    }

    fn prepare(
        &mut self,
        method: &'static str,
        mut params: Members,
        mut meta: Members,
        bytes_max: usize,
    ) -> Call<'static> {
        let mut headers = HeaderMap::new();
        if matches!(self.transport, Transport::PerRequest) {
            headers.insert(routing::METHOD, HeaderValue::from_static(method));
            meta.add("io.modelcontextprotocol/protocolVersion", PER_REQUEST_VERSION);
            meta.add("io.modelcontextprotocol/clientInfo", client_info());
            meta.add("io.modelcontextprotocol/clientCapabilities", json!({}));
        }
        if !meta.is_empty() {
            params.add_raw("_meta", &meta.to_json());
        }
        let id = self.next_id;
        self.next_id += 1;
        let body = message::request(id, method, &params);
        Call { id, body, headers, payment: None, opens_session: method == "initialize", bytes_max }
    }

    async fn send(&mut self, call: &Call<'_>) -> Result<Reply, Cause> {
        match &mut self.transport {
            Transport::Initialized => streamable::request(&mut self.link, call, true).await,
            Transport::PerRequest => streamable::request(&mut self.link, call, false).await,
            Transport::Legacy(stream) => stream.request(&mut self.link, call).await,
        }
    }
}

pub(super) fn client_info() -> Value {
    json!({ "name": "stellarsight", "version": env!("CARGO_PKG_VERSION") })
}
