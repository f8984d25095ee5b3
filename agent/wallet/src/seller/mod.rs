//! Talking to the seller, over plain HTTP or x402's MCP transport. Nothing here is believed.

mod mcp;
mod reply;
mod tool_reply;
mod web;

use std::time::Duration;

use http::{HeaderMap, HeaderValue, Method};
use stellarsight_core::{Cause, Network, cause::SellerFault};
use stellarsight_http::{Guard, HEADER_BYTES_MAX, Http, HttpError, Limits};
use stellarsight_x402::{Payload, header};
use tokio::time::Instant;
use url::Url;

pub(crate) use self::reply::{Reply, ReplyKind};
use crate::{Body, Origin, PayRequest};

/// A delivered answer, after decompression.
pub const ANSWER_BYTES_MAX: usize = 16 * 1024 * 1024;
/// The body of a challenge or an error.
const REFUSAL_BYTES_MAX: usize = 1024 * 1024;
const REDIRECTS_MAX: usize = 5;
/// How long the answer to a sent payment is awaited, caller or no caller: longer than the five
/// minutes that sellers allow themselves.
pub const PAID_ANSWER_TIMEOUT: Duration = Duration::from_secs(330);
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

/// The way to every seller, and the rules on where a request may go.
#[derive(Clone)]
pub(crate) struct Sellers {
    http: Http,
    guard: Guard,
    network: Network,
}

/// One request to one seller, which can be made unpaid and paid.
pub(crate) struct Seller {
    http: Http,
    guard: Guard,
    network: Network,
    body: Option<Body>,
    tool: Option<mcp::Tool>,
}

impl Sellers {
    pub(crate) fn new(http: Http, guard: Guard, network: Network) -> Self {
        Self { http, guard, network }
    }

    /// The seller of a request that begins at `url`.
    pub(crate) fn of(&self, request: &PayRequest, url: &Url) -> Seller {
        let Self { http, guard, network } = self.clone();
        let guard = match request.origin {
            Origin::Model => guard,
            Origin::Person => guard.allowing(url),
        };
        let tool = request.tool.clone().map(|call| mcp::Tool::new(http.clone(), call));
        Seller { http, guard, network, body: request.body.clone(), tool }
    }
}

impl Seller {
    /// The unpaid request, through any redirects. Returns the reply and where it came from.
    pub(crate) async fn ask(
        &mut self,
        mut target: Target,
        deadline: Instant,
    ) -> Result<(Target, Reply), Cause> {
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
        Err(SellerFault::TooManyRedirects { max: REDIRECTS_MAX }.into())
    }

    /// The paid request. It goes only to `target` and follows no redirect. A busy seller is asked
    /// again, with the same payment, until `retry_until` ends.
    pub(crate) async fn present(
        &mut self,
        target: &Target,
        payload: &Payload,
        retry_until: Instant,
    ) -> Result<Reply, Cause> {
        let limits =
            self.limits(&target.url, retry_until.max(Instant::now() + PAID_ANSWER_TIMEOUT))?;
        let json = payload.to_json();
        let encoded = header::encode(&json);
        let payment = Paying { json: &json, headers: payment_headers(target, payload, &encoded) };
        let mut reply = self.exchange(target, Some(payment), limits, retry_until).await?;
        reply.scrub(&encoded);
        reply.scrub(&payload.transaction().unwrap_or(encoded));
        Ok(reply)
    }

    /// Judges a destination without contacting it.
    pub(crate) fn permits(&self, url: &Url) -> Result<(), Cause> {
        self.limits(url, Instant::now()).map(drop)
    }

    fn limits(&self, url: &Url, deadline: Instant) -> Result<Limits, Cause> {
        if self.network == Network::Pubnet && url.scheme() != "https" {
            return Err(Cause::Unencrypted { origin: url.origin().ascii_serialization() });
        }
        let reach = self.guard.reach(url).map_err(|error| failure(url, &error))?;
        Ok(Limits { reach, deadline, body_bytes: ANSWER_BYTES_MAX })
    }

    async fn exchange(
        &mut self,
        target: &Target,
        payment: Option<Paying<'_>>,
        limits: Limits,
        retry_until: Instant,
    ) -> Result<Reply, Cause> {
        let exchange = Exchange { target, payment, limits, retry_until };
        match &mut self.tool {
            Some(tool) => tool.call(exchange).await,
            None => web::send(&self.http, self.body.as_ref(), exchange).await,
        }
    }
}

struct Exchange<'a> {
    target: &'a Target,
    payment: Option<Paying<'a>>,
    limits: Limits,
    /// No new attempt starts after this.
    retry_until: Instant,
}

/// A signed payload, in the forms in which it travels.
struct Paying<'a> {
    json: &'a str,
    headers: HeaderMap,
}

fn payment_headers(target: &Target, payload: &Payload, encoded: &str) -> HeaderMap {
    let mut headers = HeaderMap::new();
    if let Some(mut value) = HeaderValue::from_str(encoded).ok().filter(|_| target.in_headers) {
        value.set_sensitive(true);
        if encoded.len() <= MIRRORED_BYTES_MAX || payload.is_version_1() {
            headers.insert(header::X_PAYMENT, value.clone());
        }
        headers.insert(header::PAYMENT_SIGNATURE, value);
    }
    headers
}

fn failure(url: &Url, error: &HttpError) -> Cause {
    match error {
        HttpError::NotPublic(_) => Cause::NotPublic { origin: url.origin().ascii_serialization() },
        _ => fault(url, error).into(),
    }
}

fn fault(url: &Url, error: &HttpError) -> SellerFault {
    let origin = url.origin().ascii_serialization();
    match *error {
        HttpError::Timeout => SellerFault::Timeout { origin },
        HttpError::TooLarge(bytes_max @ HEADER_BYTES_MAX) => {
            SellerFault::HeadersTooLarge { origin, bytes_max }
        }
        HttpError::TooLarge(bytes_max) => SellerFault::AnswerTooLarge { origin, bytes_max },
        _ => SellerFault::Unreachable { origin, error: error.to_string() },
    }
}
