//! A seller's reply, in one shape for both transports.

use http::{
    Method, Response,
    header::{ALLOW, CONTENT_TYPE, LOCATION},
};
use serde_json::{Map, Value};
use stellarsight_core::{
    cause::{ChallengeFault, SellerFault},
    text,
};
use stellarsight_http::{Http, Limits, read_body, urls};
use stellarsight_x402::{Challenge, SettleResponse, header};
use url::Url;

use super::{REFUSAL_BYTES_MAX, Target, fault};
use crate::Body;

const CONTENT_TYPE_MAX: usize = 200;
const ALLOW_MAX: usize = 80;
const LOCATION_MAX: usize = 8192;
/// A longer body is a page or a document, not a reason.
pub(super) const REASON_BYTES_MAX: usize = 64 * 1024;

pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) kind: ReplyKind,
    pub(crate) body: Body,
    pub(crate) receipt: Option<SettleResponse>,
    pub(crate) extensions: Option<Value>,
    pub(crate) location: Option<String>,
    /// The `PAYMENT-REQUIRED` header.
    pub(super) challenge: Option<Vec<u8>>,
}

pub(crate) enum ReplyKind {
    Delivered,
    PaymentRequired,
    Failed(SellerFault),
}

impl Reply {
    /// A body that cannot be read fails the reply, but keeps the receipt in its headers.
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
        match read_body(response.into_body(), limits).await {
            Ok(bytes) => reply.body.bytes = bytes,
            Err(error) => reply.kind = ReplyKind::Failed(fault(url, &error)),
        }
        reply
    }

    pub(super) fn of_head<B>(http: &Http, response: &Response<B>) -> Self {
        let headers = response.headers();
        let object = |name| header::decode::<Map<_, _>>(headers.get(name)?.as_bytes());
        let line = |name, limit| Some(text::one_line(headers.get(name)?.to_str().ok()?, limit));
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
            body: Body { content_type: line(CONTENT_TYPE, CONTENT_TYPE_MAX), ..Body::default() },
            receipt: receipt.as_ref().map(SettleResponse::from_object),
            extensions: object(header::EXTENSION_RESPONSES)
                .and_then(|o| text::clean_json(&o.into())),
            location: line(LOCATION, LOCATION_MAX).filter(|_| (300..400).contains(&status)),
            challenge: headers.get(header::PAYMENT_REQUIRED).map(|value| value.as_bytes().into()),
        }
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
            let body = self.body.text().filter(|body| body.len() <= REASON_BYTES_MAX)?.trim();
            match serde_json::from_str(body) {
                Ok(object) => cause_in(object),
                Err(_) => (!body.is_empty() && !body.starts_with('<')).then(|| body.to_owned()),
            }
        };
        let in_receipt = self.receipt.as_ref().and_then(|receipt| receipt.error.clone());
        in_receipt
            .or_else(|| cause_in(header::decode(self.challenge.as_ref()?)?))
            .or_else(in_body)
            .map(|said| text::excerpt(&said))
    }

    /// Where this reply sends an unpaid request next. Methods change as they do in a browser.
    pub(super) fn redirect(&self, from: &Target, keep_method: bool) -> Option<Target> {
        let becomes_get = match self.status {
            307 | 308 => false,
            301 | 302 => from.method == Method::POST,
            303 => true,
            _ => return None,
        };
        let mut url = from.url.join(self.location.as_ref()?).ok()?;
        url.set_fragment(None);
        let is_plain = urls::is_web(&url) && !urls::has_credentials(&url);
        let method = if becomes_get && !keep_method { Method::GET } else { from.method.clone() };
        is_plain.then_some(Target { url, method, ..*from })
    }

    /// Removes a signed payment that the seller echoed, before a model or a log can see it.
    pub(super) fn scrub(&mut self, secret: &str) {
        for form in [secret, &secret.replace('/', "\\/")] {
            let scrubbed =
                |text: &str| text.contains(form).then(|| text.replace(form, "[redacted]"));
            if let Some(body) = self.body.text().and_then(scrubbed) {
                self.body.bytes = body.into();
            }
            if let Some(location) = self.location.as_deref().and_then(scrubbed) {
                self.location = Some(location);
            }
        }
        // Cleaning may have cut the echo short, so here any long run counts as one.
        self.extensions = self.extensions.take().map(redact_strings);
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
