//! A seller's reply, in one shape for both transports.

use std::sync::Arc;

use http::{
    HeaderMap, HeaderValue, Method, Response,
    header::{ALLOW, CONTENT_TYPE, LOCATION},
};
use serde_json::{Map, Value};
use stellarsight_core::{
    cause::{ChallengeFault, SellerFault},
    text,
};
use stellarsight_http::{Http, Limits, read_prefix, urls};
use stellarsight_x402::{Challenge, SettleResponse, header};
use url::Url;

use super::{REFUSAL_BYTES_MAX, Target, fault, headers};
use crate::{Answer, Body, answer::Redactor};

const CONTENT_TYPE_MAX: usize = 200;
const ALLOW_MAX: usize = 80;
const LOCATION_MAX: usize = 8192;
/// A longer body is a page or a document, not a reason.
pub(super) const REASON_BYTES_MAX: usize = 64 * 1024;

pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) kind: ReplyKind,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Body,
    /// The body of a delivery, where it is yet to be read.
    pub(crate) rest: Option<stellarsight_http::Body>,
    /// For what [`scrub`](Self::scrub) cannot reach: `rest`, and the causes in base64.
    pub(crate) redactor: Redactor,
    pub(crate) receipt: Option<SettleResponse>,
    pub(crate) extensions: Option<Value>,
    pub(super) location: Option<String>,
    /// The `PAYMENT-REQUIRED` header.
    pub(super) challenge: Option<Vec<u8>>,
}

pub(crate) enum ReplyKind {
    Delivered,
    PaymentRequired,
    Failed(SellerFault),
}

impl Reply {
    /// A body that cannot be read fails the reply, which keeps its receipt and what arrived.
    pub(super) async fn read(
        http: &Http,
        url: &Url,
        response: Response<stellarsight_http::Body>,
        mut limits: Limits,
    ) -> Self {
        let mut reply = Self::of_head(http, &response);
        if !response.status().is_success() {
            limits.body_bytes = REFUSAL_BYTES_MAX;
        }
        let (arrived, end) = read_prefix(response.into_body(), limits).await;
        reply.body.bytes = arrived;
        if let Err(error) = end {
            reply.kind = ReplyKind::Failed(fault(url, &error));
        }
        reply
    }

    pub(super) fn of_head<B>(http: &Http, response: &Response<B>) -> Self {
        let headers = response.headers();
        let object = |name| header::decode::<Map<_, _>>(headers.get(name)?.as_bytes());
        let line = |name, limit| {
            Some(text::one_line(&String::from_utf8_lossy(headers.get(name)?.as_bytes()), limit))
        };
        let status = response.status().as_u16();
        let kind = match status {
            200..300 => ReplyKind::Delivered,
            402 => ReplyKind::PaymentRequired,
            _ => ReplyKind::Failed(SellerFault::Status {
                status,
                retry_after: http.retry_after(response),
                allow: line(ALLOW, ALLOW_MAX),
            }),
        };
        let receipt =
            object(header::PAYMENT_RESPONSE).or_else(|| object(header::X_PAYMENT_RESPONSE));
        Self {
            status,
            kind,
            headers: if status == 402 { HeaderMap::new() } else { headers::kept(headers) },
            rest: None,
            redactor: Redactor::default(),
            body: Body { content_type: line(CONTENT_TYPE, CONTENT_TYPE_MAX), ..Body::default() },
            receipt: receipt.as_ref().map(SettleResponse::from_object),
            extensions: object(header::EXTENSION_RESPONSES)
                .and_then(|o| text::clean_json(&o.into())),
            location: line(LOCATION, LOCATION_MAX),
            challenge: headers.get(header::PAYMENT_REQUIRED).map(|value| value.as_bytes().into()),
        }
    }

    /// The status, the headers and as much of the body as was read.
    pub(crate) fn answer(&self) -> Answer {
        let mut headers = self.headers.clone();
        let own = [(CONTENT_TYPE, &self.body.content_type), (LOCATION, &self.location)];
        for (name, value) in own {
            if let Some(value) = value.as_deref().and_then(|text| text.parse().ok()) {
                headers.insert(name, value);
            }
        }
        let is_refusal = self.is_refusal() && self.status < 300;
        let (status, content) = (self.status, self.body.bytes.clone().into());
        Answer {
            status,
            headers: Arc::new(headers),
            content,
            is_whole: false,
            is_refusal,
            announced: None,
        }
    }

    /// Whether the body says no. An MCP server does that under the status 200.
    pub(super) fn is_refusal(&self) -> bool {
        use SellerFault::{NoToolResult, ToolFailed};
        let says_no = matches!(
            self.kind,
            ReplyKind::PaymentRequired | ReplyKind::Failed(ToolFailed | NoToolResult { .. })
        );
        says_no || self.status >= 400
    }

    pub(crate) fn challenge(&self) -> Result<Challenge, ChallengeFault> {
        Challenge::read(self.challenge.as_deref(), &self.body.bytes)
    }

    /// Why the seller says that it refused: in the receipt, in a new challenge, or in the body.
    pub(crate) fn stated_cause(&self) -> Option<String> {
        let cause_in = |object: Map<String, Value>| {
            let fields = ["error", "errorReason", "invalidReason", "reason", "message"];
            let found = fields.iter().find_map(|field| match object.get(*field)? {
                Value::Object(nested) => nested.get("code").or(nested.get("message"))?.as_str(),
                value => value.as_str(),
            });
            found.filter(|cause| !cause.is_empty()).map(str::to_owned)
        };
        let in_body = || {
            let body = self.body.text().filter(|_| self.is_refusal());
            let body = body.filter(|body| body.len() <= REASON_BYTES_MAX)?.trim();
            match serde_json::from_str(body) {
                Ok(object) => cause_in(object),
                Err(_) => (!body.is_empty() && !body.starts_with('<')).then(|| body.to_owned()),
            }
        };
        let in_receipt = self.receipt.as_ref().and_then(|receipt| receipt.error.clone());
        in_receipt
            .or_else(|| cause_in(header::decode(self.challenge.as_ref()?)?))
            .or_else(in_body)
            .map(|said| self.redactor.redact(said.into()))
            .map(|said| text::excerpt(&String::from_utf8_lossy(&said)))
    }

    /// Where this reply sends an unpaid request next.
    ///
    /// Only a 303 changes the method. A browser would also turn a POST into a GET after a 301, and
    /// that would pay for a request without its body.
    pub(super) fn redirect(&self, from: &Target, keep_method: bool) -> Option<Target> {
        let becomes_get = self.status == 303 && from.method != Method::HEAD && !keep_method;
        let method = if becomes_get { Method::GET } else { from.method.clone() };
        Some(Target { url: self.redirects_to()?, method, ..*from })
    }

    /// Where the goods are, if this reply to a payment says so. Any redirect but a 303 could also
    /// lead to a page that asks for a sign-in, so it counts only with a settlement.
    pub(crate) fn download(&self, from: &Target) -> Option<Url> {
        let is_settled = self.receipt.as_ref().is_some_and(SettleResponse::reports_settlement);
        let is_download = match self.status {
            303 => true,
            301 | 302 => is_settled,
            _ => is_settled && from.method == Method::GET,
        };
        self.redirects_to().filter(|_| is_download)
    }

    fn redirects_to(&self) -> Option<Url> {
        let is_redirect = matches!(self.status, 301..=303 | 307 | 308);
        let mut url = urls::parse_web(self.location.as_ref().filter(|_| is_redirect)?)?;
        url.set_fragment(None);
        Some(url).filter(|url| !urls::has_credentials(url))
    }

    /// Makes `Location` an address that a caller can use as it stands.
    pub(super) fn resolve_location(&mut self, base: &Url) {
        if let Some(url) = self.location.as_ref().and_then(|location| base.join(location).ok()) {
            self.location = Some(url.into());
        }
    }

    /// Removes the secrets that the seller echoed, before a model, a log or the journal sees them.
    pub(super) fn scrub(&mut self, redactor: Redactor) {
        self.body.bytes = redactor.redact(std::mem::take(&mut self.body.bytes));
        let scrubbed = |text: &[u8]| redactor.redact(text.to_vec().into());
        for value in self.headers.values_mut() {
            if let Ok(clean) = HeaderValue::from_maybe_shared(scrubbed(value.as_bytes())) {
                *value = clean;
            }
        }
        if let Some(location) = &mut self.location {
            *location = String::from_utf8_lossy(&scrubbed(location.as_bytes())).into();
        }
        // Cleaning may have cut the echo short, so here any long run counts as one.
        self.extensions = self.extensions.take().map(redact_strings);
        self.redactor = redactor;
    }
}

fn redact_strings(value: Value) -> Value {
    match value {
        Value::String(string) => text::redact(&string).into(),
        Value::Array(items) => items.into_iter().map(redact_strings).collect(),
        Value::Object(entries) => {
            entries.into_iter().map(|(k, v)| (k, redact_strings(v))).collect()
        }
        scalar => scalar,
    }
}
