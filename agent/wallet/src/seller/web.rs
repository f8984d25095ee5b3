//! A resource behind plain HTTP.

use http::{
    HeaderMap, Request, Response,
    header::{ACCEPT, CONTENT_TYPE},
};
use stellarsight_core::Cause;
use stellarsight_http::{Http, HttpError, Outgoing};

use super::{Exchange, Reply, failure};
use crate::{Body, PayRequest};

/// Without `text/html`, which makes official sellers serve a paywall page.
const ACCEPTED: &str = "application/json, */*;q=0.8";
const CUT_UPLOAD_ATTEMPTS_MAX: usize = 6;

/// A request's body with its type.
#[derive(Clone, Default)]
pub(super) struct Entity {
    content_type: Option<String>,
    body: Outgoing,
}

impl Entity {
    /// The caller's `Content-Type` is taken out of `headers`, since it goes wherever the body does.
    pub(super) fn of(request: &PayRequest, headers: &mut HeaderMap) -> Option<Self> {
        let mut entity = match (&request.upload, &request.body) {
            (Some(upload), _) => {
                Self { content_type: Some(upload.content_type().into()), body: upload.outgoing() }
            }
            (None, body) => body.as_ref()?.into(),
        };
        if let Some(chosen) = headers.remove(CONTENT_TYPE) {
            let chosen = String::from_utf8_lossy(chosen.as_bytes()).into_owned();
            let own = entity.content_type.unwrap_or_default();
            // As with curl, a form keeps its boundary.
            let boundary = own.find("; boundary=").filter(|_| !chosen.contains("boundary="));
            entity.content_type = Some(chosen + boundary.map_or("", |at| &own[at..]));
        }
        Some(entity)
    }
}

impl From<&Body> for Entity {
    fn from(Body { content_type, bytes }: &Body) -> Self {
        Self { content_type: content_type.clone(), body: bytes.clone().into() }
    }
}

/// The body of a delivery is left unread, in the reply's `rest`.
pub(super) async fn send(
    http: &Http,
    entity: Option<&Entity>,
    exchange: Exchange<'_>,
) -> Result<Reply, Cause> {
    let request = Request::builder().header(ACCEPT, ACCEPTED);
    let response = open_with(http, request, entity.cloned().unwrap_or_default(), &exchange).await?;
    if !response.status().is_success() {
        return Ok(Reply::read(http, &exchange.target.url, response, exchange.limits).await);
    }
    let reply = Reply::of_head(http, &response);
    Ok(Reply { rest: Some(response.into_body()), ..reply })
}

/// Addresses `request` to the exchange's target, with its payment and headers, and sends it.
pub(super) async fn open(
    http: &Http,
    request: http::request::Builder,
    body: Option<&Body>,
    exchange: &Exchange<'_>,
) -> Result<Response<stellarsight_http::Body>, Cause> {
    open_with(http, request, body.map(Entity::from).unwrap_or_default(), exchange).await
}

async fn open_with(
    http: &Http,
    mut request: http::request::Builder,
    Entity { content_type, body }: Entity,
    Exchange { target, payment, own_headers, limits, retry_until }: &Exchange<'_>,
) -> Result<Response<stellarsight_http::Body>, Cause> {
    request = request.method(&target.method).uri(target.url.as_str());
    if let Some(content_type) = content_type {
        request = request.header(CONTENT_TYPE, content_type);
    }
    for (name, value) in payment.iter().flat_map(|payment| &payment.headers) {
        request = request.header(name, value);
    }
    let mut request = request.body(body).map_err(|error| {
        Cause::argument("url", format!("gives a request that cannot be sent: {error}"))
    })?;
    own_headers.add_to(request.headers_mut(), &target.url);
    let is_all_sent = request.body_mut().watch();
    let mut attempts = 1;
    loop {
        match http.open_with_retry(request.clone(), *limits, *retry_until).await {
            // A seller may send its 402 and hang up on a long upload, and the reset can swallow it.
            Err(HttpError::Interrupted(_))
                if payment.is_none() && !is_all_sent() && attempts < CUT_UPLOAD_ATTEMPTS_MAX =>
            {
                attempts += 1;
            }
            response => return response.map_err(|error| failure(&target.url, &error)),
        }
    }
}
