//! The arguments of `stellarsight_pay`, and the wallet's request that they stand for.

use std::time::Duration;

use http::Method;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use stellarsight_discovery::{Call, Given};
use stellarsight_wallet::{Amount, Body, PayRequest, Rejection};

use super::{
    arguments::URL_CHARS_MAX,
    attachments::{Attachments, Opener, add_header},
    price::{Cap, MaxPrice},
};
use crate::Caller;

/// What a host's numbers hold exactly.
const OFFSET_MAX: u64 = (1 << 53) - 1;

/// The arguments that say which purchase a call is about.
pub(super) const NAMING: [&str; 12] = [
    "url",
    "id",
    "listingId",
    "params",
    "method",
    "headers",
    "files",
    "body",
    "bodyType",
    "idempotencyKey",
    "dryRun",
    "paymentId",
];

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct PayInput {
    /// The resource's absolute URL, or url#toolName for a paid MCP tool. Needed without `listingId`
    #[schemars(length(max = URL_CHARS_MAX))]
    pub(super) url: Option<String>,
    /// An id from a search or browse. The listing supplies the method and each parameter's place,
    /// and binds the payment to its payee, asset and price
    #[schemars(length(max = URL_CHARS_MAX))]
    pub(super) listing_id: Option<String>,
    /// The call's parameters: the JSON body of a POST, PUT or PATCH, a tool's arguments, else the query
    #[serde(default)]
    params: Map<String, Value>,
    /// By default the listing's method, else POST with a body, else GET
    #[schemars(extend("enum" = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"]))]
    pub(super) method: Option<String>,
    /// HTTP headers by name
    #[serde(default)]
    headers: Map<String, Value>,
    /// Files of a multipart form by field, each {"text"|"base64"|"path", "name"?, "type"?}
    #[serde(default)]
    files: Map<String, Value>,
    /// A raw body: {"text"|"base64"|"path", "type"?}
    #[serde(default)]
    body: Map<String, Value>,
    /// How `params` are encoded in the body
    #[schemars(extend("enum" = ["json", "form", "form-data"]))]
    body_type: Option<String>,
    /// Refuse to pay more than this: "0.01 USDC", or atomic units ("100000")
    pub(super) max_price: Option<MaxPrice>,
    #[serde(skip)]
    pub(super) cap: Cap,
    /// How long to wait. A payment that was sent still finishes, and a repeat gets its answer
    #[serde(default = "timeout_ms")]
    #[schemars(range(min = 1000, max = 120_000))]
    timeout_ms: u64,
    /// Names the purchase: the same key always returns the first result, and a new key buys anew
    #[schemars(length(max = 128))]
    idempotency_key: Option<String>,
    /// Send only the unpaid request, and return the quote and the policy's verdict
    #[serde(default)]
    dry_run: bool,
    /// Read this earlier payment's stored answer instead of calling anything. Never pays
    #[schemars(length(max = 32))]
    pub(super) payment_id: Option<String>,
    /// `nextOffset` of an answer that was cut, for its next part. Never pays
    #[schemars(range(max = OFFSET_MAX))]
    pub(super) offset: Option<u64>,
}

fn timeout_ms() -> u64 {
    PayRequest::TIMEOUT_DEFAULT.as_secs() * 1000
}

/// A request, and whether anyone said that its method is the right one.
pub(super) struct Encoded {
    pub(super) request: PayRequest,
    pub(super) is_method_guessed: bool,
}

impl PayInput {
    pub(super) fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout_ms)
    }

    /// Whether it asks for a later page of an answer.
    pub(super) fn reads_on(&self) -> bool {
        self.offset.is_some_and(|offset| offset > 0)
    }

    pub(super) async fn attachments(&self, opener: Opener<'_>) -> Result<Attachments, Rejection> {
        Attachments::open(&self.headers, &self.body, &self.files, opener).await
    }

    fn method(&self) -> Option<Method> {
        self.method.as_ref()?.parse().ok()
    }

    /// Names a call by listing, for when the listing cannot be looked up.
    pub(super) fn alias(
        &self,
        url: Option<&str>,
        method: Option<&str>,
        attached: &Attachments,
    ) -> Value {
        let mut alias = vec![json!(self.listing_id), json!(url), json!(method), json!(self.params)];
        alias.extend(self.body_type.as_deref().map(Value::from));
        alias.extend(attached.fingerprint());
        alias.into()
    }

    /// Journal format 1 has the first of these aliases, with the arguments as they were written.
    pub(super) fn recalled(&self, attached: &Attachments) -> PayRequest {
        let (url, method) = (self.url.as_deref(), self.method.as_deref());
        let mut spellings = vec![(url, method), (None, method), (None, None)];
        spellings.dedup();
        let aliases = spellings.into_iter().map(|(url, method)| self.alias(url, method, attached));
        PayRequest::aliased(aliases.collect(), self.method())
    }

    /// The seller gets the parameters as they were written. The purchase is named by them in order.
    pub(super) fn encode(
        &self,
        attached: &Attachments,
        call_with: impl Fn(&Map<String, Value>, Given) -> Result<Call, Rejection>,
    ) -> Result<Encoded, Rejection> {
        let (method, header_names) = (self.method(), attached.header_names());
        let given = Given {
            method: method.as_ref(),
            headers: &header_names,
            files: &attached.fields,
            has_body: attached.body.is_some(),
            body_type: self.body_type.as_ref().and_then(|name| name.parse().ok()),
        };
        let body_of = |body: stellarsight_discovery::Body| Body::new(body.content_type, body.bytes);
        let Call { url, method, headers, body, form, tool, is_method_guessed } =
            call_with(&self.params, given)?;
        let mut in_order = self.params.clone();
        in_order.sort_keys();
        in_order.values_mut().for_each(Value::sort_all_objects);
        let in_order = call_with(&in_order, given)?;

        let mut request = PayRequest::new(method, url);
        (request.body, request.tool) = (body.map(body_of), tool);
        // A form has no other name than its content, so it goes in order.
        request.upload = attached.upload(form.and(in_order.form));
        request.headers.clone_from(&attached.headers);
        for (name, value) in
            headers.into_iter().filter(|(name, _)| !attached.headers.contains_key(name))
        {
            add_header(&mut request.headers, &name, &value.into())?;
        }
        let in_order = (in_order.url.into(), in_order.body.map(body_of));
        if (&in_order.0, &in_order.1) != (&request.url, &request.body) {
            request.in_order = Some(in_order);
        }
        Ok(Encoded { request, is_method_guessed })
    }

    pub(super) fn request(&self, mut request: PayRequest, caller: Caller) -> PayRequest {
        // A free answer has no id, so its next part is fetched again.
        request.max_price = if self.reads_on() { Some(Amount::ZERO) } else { self.cap.amount };
        request.max_price_asset.clone_from(&self.cap.asset);
        request.timeout = self.timeout();
        request.idempotency_key.clone_from(&self.idempotency_key);
        request.dry_run = self.dry_run;
        request.leaves_body = true;
        request.channel = caller.channel;
        request.waits_for_answer = caller.waits_for_answer;
        request.approver = caller.approver;
        request.on_event = caller.on_event;
        request.tap = caller.tap;
        request.cancel = caller.cancel;
        request
    }
}
