//! Talking to the seller, over plain HTTP or x402's MCP transport. Nothing here is believed.

pub(crate) mod headers;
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
use tokio_util::task::TaskTracker;
use url::Url;

pub(crate) use self::reply::{Reply, ReplyKind};
use self::{headers::OwnHeaders, web::Entity};
use crate::{Origin, PayRequest, answer::Redactor};

/// The body of a challenge or an error.
const REFUSAL_BYTES_MAX: usize = 1024 * 1024;
const REDIRECTS_MAX: usize = 5;
/// How long the answer to a sent payment is awaited, and then each further byte of it, caller or no
/// caller: longer than the five minutes that sellers allow themselves.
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
    pub(crate) http: Http,
    pub(crate) guard: Guard,
    pub(crate) network: Network,
    pub(crate) answer_bytes_max: u64,
    /// Work that outlives its call.
    pub(crate) tasks: TaskTracker,
}

/// One request to one seller, which can be made unpaid and paid.
pub(crate) struct Seller {
    way: Sellers,
    method: Method,
    own_headers: OwnHeaders,
    entity: Option<Entity>,
    tool: Option<mcp::Tool>,
    /// Knows the payment, once that was sent.
    redactor: Redactor,
}

impl Sellers {
    /// The seller of a request that begins at `url`.
    pub(crate) fn of(&self, request: &PayRequest, url: &Url) -> Seller {
        let mut way = self.clone();
        if request.origin == Origin::Person {
            way.guard = way.guard.allowing(url);
        }
        let mut headers = request.headers.clone();
        Seller {
            tool: request
                .tool
                .clone()
                .map(|call| mcp::Tool::new(way.http.clone(), call, way.tasks.clone())),
            way,
            method: request.method.clone(),
            entity: Entity::of(request, &mut headers),
            own_headers: OwnHeaders::new(url, headers),
            redactor: Redactor::default(),
        }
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
        let limits = self.paid_limits(&target.url, retry_until)?;
        let json = payload.to_json();
        let encoded = header::encode(&json);
        self.redactor.add(&encoded);
        self.redactor.add(&payload.transaction().unwrap_or_default());
        let payment = Paying { json: &json, headers: payment_headers(target, payload, &encoded) };
        self.exchange(target, Some(payment), limits, retry_until).await
    }

    /// Fetches the address that a paid request was answered with, under the guard, and with
    /// neither the payment nor the caller's headers. Returns a delivery and where it came from.
    pub(crate) async fn download(
        &mut self,
        url: Url,
        retry_until: Instant,
    ) -> Result<(Url, Reply), Cause> {
        let mut plain = Self {
            way: self.way.clone(),
            method: Method::GET,
            own_headers: OwnHeaders::default(),
            entity: None,
            tool: None,
            redactor: self.redactor.clone(),
        };
        let deadline = self.paid_limits(&url, retry_until)?.deadline;
        let (target, reply) =
            plain.ask(Target { url, method: Method::GET, in_headers: false }, deadline).await?;
        match reply.kind {
            ReplyKind::Delivered => Ok((target.url, reply)),
            ReplyKind::PaymentRequired => {
                Err(SellerFault::Status { status: 402, retry_after: None, allow: None }.into())
            }
            ReplyKind::Failed(fault) => Err(fault.into()),
        }
    }

    /// Refuses to pay at `url` for a request that lost a header on its way there.
    pub(crate) fn check_headers_reach(&self, url: &Url) -> Result<(), Cause> {
        self.own_headers.check_arrival(url)
    }

    /// Judges a destination without contacting it.
    pub(crate) fn permits(&self, url: &Url) -> Result<(), Cause> {
        self.limits(url, Instant::now()).map(drop)
    }

    fn paid_limits(&self, url: &Url, retry_until: Instant) -> Result<Limits, Cause> {
        self.limits(url, retry_until.max(Instant::now() + PAID_ANSWER_TIMEOUT))
    }

    fn limits(&self, url: &Url, deadline: Instant) -> Result<Limits, Cause> {
        let Sellers { guard, network, answer_bytes_max, .. } = &self.way;
        if *network == Network::Pubnet && url.scheme() != "https" {
            return Err(Cause::Unencrypted { origin: url.origin().ascii_serialization() });
        }
        let reach = guard.reach(url).map_err(|error| failure(url, &error))?;
        Ok(Limits {
            reach,
            deadline,
            body_bytes: usize::try_from(*answer_bytes_max).unwrap_or(usize::MAX),
        })
    }

    async fn exchange(
        &mut self,
        target: &Target,
        payment: Option<Paying<'_>>,
        limits: Limits,
        retry_until: Instant,
    ) -> Result<Reply, Cause> {
        let (own_headers, is_paid) = (self.own_headers.clone(), payment.is_some());
        let exchange = Exchange { target, payment, own_headers, limits, retry_until };
        let mut reply = match &mut self.tool {
            // The headers are those of the transport, and not of the tool's answer.
            Some(tool) => Reply { headers: HeaderMap::new(), ..tool.call(exchange).await? },
            None => {
                // A 303 turns the method into GET, and leaves the body behind.
                let entity = self.entity.as_ref().filter(|_| target.method == self.method);
                web::send(&self.way.http, entity, exchange).await?
            }
        };
        reply.resolve_location(&target.url);
        // An error's words go into reasons and the journal. Goods, and the way to them, are left as
        // they came.
        let leads_on = match is_paid {
            true => reply.download(target).is_some(),
            false => {
                matches!(reply.kind, ReplyKind::PaymentRequired)
                    || reply.redirect(target, false).is_some()
            }
        };
        let mut redactor = self.redactor.clone();
        if (reply.is_refusal() || reply.status >= 300) && !leads_on {
            self.own_headers.secrets().into_iter().for_each(|secret| redactor.add(secret));
        }
        reply.scrub(redactor);
        Ok(reply)
    }
}

struct Exchange<'a> {
    target: &'a Target,
    payment: Option<Paying<'a>>,
    own_headers: OwnHeaders,
    limits: Limits,
    /// No new attempt starts after this.
    retry_until: Instant,
}

/// A signed payload, in the forms in which it travels.
#[derive(Clone)]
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
        HttpError::Unresolved(_) => {
            Cause::Unresolved { origin: url.origin().ascii_serialization() }
        }
        _ => fault(url, error).into(),
    }
}

pub(crate) fn fault(url: &Url, error: &HttpError) -> SellerFault {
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
