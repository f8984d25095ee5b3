//! Talking to the seller, over plain HTTP or x402's MCP transport. Nothing here is believed.

mod mcp;
mod reply;
mod tool_reply;
mod web;

use std::time::Duration;

use http::{HeaderMap, HeaderValue, Method};
use serde_json::Value;
use stellarsight_http::{Guard, HEADER_BYTES_MAX, Http, HttpError, Limits};
use stellarsight_x402::{Code, Network, Rejection, header};
use tokio::time::Instant;
use url::Url;

pub(crate) use self::reply::{Reply, Said};
use crate::{Body, ToolCall};

/// A delivered answer, after decompression.
pub const ANSWER_BYTES_MAX: usize = 16 * 1024 * 1024;
/// The body of a challenge or an error.
const REFUSAL_BYTES_MAX: usize = 1024 * 1024;
const REDIRECTS_MAX: usize = 5;
/// How long the answer to a sent payment is awaited, caller or no caller: longer than the five
/// minutes that sellers allow themselves.
const PAID_ANSWER_TIMEOUT: Duration = Duration::from_secs(330);
/// Node allows 16 KiB of headers in all, so a longer payment is not sent twice over.
const MIRRORED_BYTES_MAX: usize = 7 * 1024;

/// Where a request goes.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub(crate) url: Url,
    pub(crate) method: Method,
    /// Whether a payment travels in HTTP headers. An MCP tool takes it in the call itself, unless
    /// it asked with an HTTP 402.
    pub(crate) in_headers: bool,
}

/// One request to one seller, which can be made unpaid and paid.
pub(crate) struct Seller {
    http: Http,
    guard: Guard,
    network: Network,
    body: Option<Body>,
    tool: Option<mcp::Tool>,
}

impl Seller {
    pub(crate) fn new(
        http: Http,
        guard: Guard,
        network: Network,
        body: Option<Body>,
        tool: Option<ToolCall>,
    ) -> Self {
        let tool = tool.map(|call| mcp::Tool::new(http.clone(), call));
        Self { http, guard, network, body, tool }
    }

    /// The unpaid request, through any redirects. Returns the reply and where it came from.
    pub(crate) async fn ask(
        &mut self,
        mut target: Target,
        deadline: Instant,
    ) -> Result<(Target, Reply), Rejection> {
        for _ in 0..=REDIRECTS_MAX {
            let limits = self.limits(&target.url, deadline)?;
            let reply = self.exchange(&target, None, limits, deadline).await?;
            match reply.redirect(&target, self.tool.is_some()) {
                Some(next) => target = next,
                None => {
                    target.in_headers = self.tool.is_none() || reply.status == 402;
                    return Ok((target, reply));
                }
            }
        }
        Err(Code::UpstreamError
            .because(format!("The seller redirected more than {REDIRECTS_MAX} times.")))
    }

    /// The paid request. It goes only to `target` and follows no redirect. A busy seller is asked
    /// again, with the same payment, until `patience` ends.
    pub(crate) async fn present(
        &mut self,
        target: &Target,
        payload: &Value,
        patience: Instant,
    ) -> Result<Reply, Rejection> {
        let limits =
            self.limits(&target.url, patience.max(Instant::now() + PAID_ANSWER_TIMEOUT))?;
        let encoded = header::encode(&payload.to_string());
        let payment = Payment { payload, headers: payment_headers(target, payload, &encoded) };
        let mut reply = self.exchange(target, Some(payment), limits, patience).await?;
        reply.scrub(&encoded);
        reply.scrub(payload["payload"]["transaction"].as_str().unwrap_or(&encoded));
        Ok(reply)
    }

    /// Judges a destination without contacting it.
    pub(crate) fn permits(&self, url: &Url) -> Result<(), Rejection> {
        self.limits(url, Instant::now()).map(drop)
    }

    fn limits(&self, url: &Url, deadline: Instant) -> Result<Limits, Rejection> {
        if self.network == Network::Pubnet && url.scheme() != "https" {
            return Err(Code::PolicyRefused.because(format!(
                "On stellar:pubnet (STELLAR_NETWORK) only https sellers are paid, and {} is not one.",
                url.origin().ascii_serialization()
            )));
        }
        let reach = self.guard.reach(url).map_err(|error| failure(url, &error))?;
        Ok(Limits { reach, deadline, body_bytes: ANSWER_BYTES_MAX })
    }

    async fn exchange(
        &mut self,
        target: &Target,
        payment: Option<Payment<'_>>,
        limits: Limits,
        patience: Instant,
    ) -> Result<Reply, Rejection> {
        let exchange = Exchange { target, payment, limits, patience };
        match &mut self.tool {
            Some(tool) => tool.call(exchange).await,
            None => web::send(&self.http, self.body.as_ref(), exchange).await,
        }
    }
}

struct Exchange<'a> {
    target: &'a Target,
    payment: Option<Payment<'a>>,
    limits: Limits,
    /// No new attempt starts after this.
    patience: Instant,
}

struct Payment<'a> {
    payload: &'a Value,
    headers: HeaderMap,
}

fn payment_headers(target: &Target, payload: &Value, encoded: &str) -> HeaderMap {
    let mut headers = HeaderMap::new();
    if let Some(mut value) = HeaderValue::from_str(encoded).ok().filter(|_| target.in_headers) {
        value.set_sensitive(true);
        if encoded.len() <= MIRRORED_BYTES_MAX || payload["x402Version"] == 1 {
            headers.insert(header::X_PAYMENT, value.clone());
        }
        headers.insert(header::PAYMENT_SIGNATURE, value);
    }
    headers
}

fn failure(url: &Url, error: &HttpError) -> Rejection {
    let origin = url.origin().ascii_serialization();
    match error {
        HttpError::NotPublic(_) => Code::DestinationRefused.because(format!(
            "{origin} is not a public address, and is not in the operator's \
             STELLARSIGHT_ALLOW_ORIGINS."
        )),
        HttpError::Timeout => {
            Code::Timeout.because(format!("The seller at {origin} did not answer in time."))
        }
        HttpError::TooLarge(HEADER_BYTES_MAX) => Code::UpstreamError.because(format!(
            "The seller at {origin} sent more than {HEADER_BYTES_MAX} bytes of headers."
        )),
        HttpError::TooLarge(_) => {
            Code::UpstreamError.because(format!("The seller at {origin} sent too much: {error}."))
        }
        HttpError::Unreachable(_) | HttpError::Interrupted(_) => Code::ResourceUnreachable
            .because(format!("The request to the seller at {origin} failed: {error}.")),
    }
}
