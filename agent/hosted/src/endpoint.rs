//! One request, from its checks to its answer.

use std::{net::IpAddr, sync::Arc};

use bytes::Bytes;
use http::{Method, Request, Response, StatusCode, header::HOST, request::Parts, uri::Authority};
use http_body::Body;
use stellarsight_core::Network;
use stellarsight_http::Http;
use tokio::{sync::Semaphore, time::Instant};
use tokio_util::sync::CancellationToken;

use crate::{
    Settings,
    body::{Received, receive},
    client::{Client, FORWARDED_FOR},
    limits::{Demand, Exceeded, Limits},
    mcp::{Mcp, Message},
    metrics::{self, Metrics, Warning},
    refusal::{PLAIN_TEXT, Refusal, reply},
    tools::{Caller, Tools},
};

/// Requests that run at once. A Rail402 Bazaar gives one keyless client as many.
pub(crate) const RUNNING_MAX: usize = 8;

/// The endpoint without its sockets. [`serve`](crate::serve) puts it on them.
pub struct Endpoint {
    pub(crate) settings: Settings,
    pub(crate) limits: Limits,
    pub(crate) metrics: Arc<Metrics>,
    /// Cancelled when the process begins to stop.
    pub(crate) draining: CancellationToken,
    slots: Semaphore,
    mcp: Mcp,
}

impl Endpoint {
    /// `http` reaches the Bazaar.
    pub fn new(settings: Settings, http: Http) -> Self {
        let metrics = Arc::new(Metrics::new());
        Self {
            limits: Limits::new(&settings),
            mcp: Mcp::new(Tools::new(&settings, http, metrics.clone()), metrics.clone()),
            slots: Semaphore::new(RUNNING_MAX),
            draining: CancellationToken::new(),
            metrics,
            settings,
        }
    }

    /// Answers a request to the MCP listener from the socket address `peer`. Dropping the future,
    /// as a disconnect does, cancels the call.
    pub async fn handle(
        &self,
        request: Request<impl Body<Data = Bytes>>,
        peer: IpAddr,
    ) -> Response<Bytes> {
        self.answer(receive(request).await, peer).await
    }

    /// Answers a request to the metrics listener.
    pub fn handle_internal(&self, method: &Method, path: &str) -> Response<Bytes> {
        let text = |status, text: &'static str| reply(status, PLAIN_TEXT, text);
        match (matches!(*method, Method::GET | Method::HEAD), path) {
            (true, "/metrics") => reply(StatusCode::OK, metrics::CONTENT_TYPE, self.metrics_text()),
            (true, "/health") => text(StatusCode::OK, "ok\n"),
            // The Bazaar and Redis play no part: their outage would take every replica out at once.
            (true, "/ready") if self.draining.is_cancelled() => {
                text(StatusCode::SERVICE_UNAVAILABLE, "draining\n")
            }
            (true, "/ready") => text(StatusCode::OK, "ready\n"),
            _ => text(StatusCode::NOT_FOUND, "Not found. Try GET /metrics, /health or /ready.\n"),
        }
    }

    pub(crate) async fn answer(&self, request: Received, peer: IpAddr) -> Response<Bytes> {
        self.check_and_run(request, peer).await.unwrap_or_else(|refusal| {
            let reason = refusal.into();
            self.metrics.refusal(reason);
            tracing::debug!(reason, "request refused");
            refusal.response()
        })
    }

    async fn check_and_run(
        &self,
        request: Received,
        peer: IpAddr,
    ) -> Result<Response<Bytes>, Refusal> {
        let (head, body) = request.into_parts();
        let body = body?;
        let network = self.network_at(head.uri.path()).ok_or(Refusal::NotFound)?;
        if head.method != Method::POST {
            return Err(Refusal::MethodNotAllowed);
        }
        if !self.is_addressed_here(&head) {
            return Err(Refusal::Host);
        }
        let (client, per_minute) = self.identify(&head, peer);
        // A flood ends here, before any parsing and without a slot.
        if self.limits.is_limited(client, per_minute) {
            return Err(Refusal::RateLimited { per_minute });
        }

        let started = Instant::now();
        let message = Message::read(body);
        let slot = if message.is_batch() {
            Err(Refusal::Batch)
        } else {
            self.slots.try_acquire().map_err(|_| Refusal::Overloaded)
        };
        // Both windows are charged in one step, so that Redis is asked once.
        let tool_call = slot.is_ok() && message.is_tool_call();
        match self.limits.admit(Demand { client, per_minute, tool_call }, &self.metrics).await {
            Ok(()) => {}
            Err(Exceeded::Rate) => return Err(Refusal::RateLimited { per_minute }),
            Err(Exceeded::Budget) => return Err(Refusal::UpstreamBudget),
        }
        let _slot = slot?;

        let response = self.mcp.answer(head, message, Caller { network, client }).await;
        self.metrics.request_seconds.observe(started.elapsed().as_secs_f64());
        Ok(response)
    }

    fn network_at(&self, path: &str) -> Option<Network> {
        let network = match path {
            "/mcp/testnet" => Network::Testnet,
            "/mcp/pubnet" => Network::Pubnet,
            _ => return None,
        };
        self.settings.networks.contains(&network).then_some(network)
    }

    /// Guards against DNS rebinding. The port is ignored: a proxy may listen on another.
    fn is_addressed_here(&self, head: &Parts) -> bool {
        let mut lines = head.headers.get_all(HOST).iter();
        let authority = match (lines.next(), lines.next()) {
            (None, _) => head.uri.authority().cloned(),
            (Some(line), None) => Authority::try_from(line.as_bytes()).ok(),
            (Some(_), Some(_)) => None,
        };
        authority.filter(|authority| !authority.as_str().contains('@')).is_some_and(|authority| {
            self.settings
                .public_hosts
                .iter()
                .any(|host| host.eq_ignore_ascii_case(authority.host()))
        })
    }

    /// The client, and how many requests it may make in a minute.
    fn identify(&self, head: &Parts, peer: IpAddr) -> (Client, usize) {
        let Settings { proxy_hops, allowances, requests_per_minute, .. } = &self.settings;
        if *proxy_hops == 0
            && head.headers.contains_key(FORWARDED_FOR)
            && self.metrics.warn(Warning::ForwardedWithoutTrustedProxy)
        {
            tracing::warn!(
                "a request has X-Forwarded-For while TRUSTED_PROXY_HOPS is 0; \
                 behind a proxy, all clients now share one rate limit"
            );
        }
        let client = Client::of(&head.headers, peer, *proxy_hops);
        let allowance = allowances.of(client).inspect(|named| self.metrics.allowance(&named.name));
        (client, allowance.map_or(*requests_per_minute, |named| named.per_minute))
    }

    fn metrics_text(&self) -> String {
        self.metrics.running.set((RUNNING_MAX - self.slots.available_permits()) as i64);
        self.metrics.clients.set(self.limits.clients() as i64);
        self.metrics.redis_connected.set(self.limits.are_shared().into());
        self.metrics.text()
    }
}
