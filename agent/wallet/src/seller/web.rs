//! A resource behind plain HTTP.

use http::{
    Method, Request, Response,
    header::{ACCEPT, CONTENT_TYPE},
};
use stellarsight_core::Cause;
use stellarsight_http::Http;

use super::{Exchange, Reply, failure};
use crate::Body;

/// Without `text/html`, which makes official sellers serve a paywall page.
const ACCEPTED: &str = "application/json, */*;q=0.8";

pub(super) async fn send(
    http: &Http,
    body: Option<&Body>,
    exchange: Exchange<'_>,
) -> Result<Reply, Cause> {
    let request = Request::builder().header(ACCEPT, ACCEPTED);
    // A redirect that turns the method into GET leaves the body behind.
    let body = body.filter(|_| exchange.target.method != Method::GET);
    let response = open(http, request, body, &exchange).await?;
    Ok(Reply::read(http, &exchange.target.url, response, exchange.limits).await)
}

/// Addresses `request` to the exchange's target, with its payment, and sends it.
pub(super) async fn open(
    http: &Http,
    mut request: http::request::Builder,
    body: Option<&Body>,
    Exchange { target, payment, limits, retry_until }: &Exchange<'_>,
) -> Result<Response<stellarsight_http::Body>, Cause> {
    request = request.method(&target.method).uri(target.url.as_str());
    if let Some(content_type) = body.and_then(|body| body.content_type.as_ref()) {
        request = request.header(CONTENT_TYPE, content_type);
    }
    for (name, value) in payment.iter().flat_map(|payment| &payment.headers) {
        request = request.header(name, value);
    }
    let request =
        request.body(body.map(|body| body.bytes.clone()).unwrap_or_default()).map_err(|error| {
            Cause::argument("url", format!("gives a request that cannot be sent: {error}"))
        })?;
    let response = http.open_with_retry(request, *limits, *retry_until).await;
    response.map_err(|error| failure(&target.url, &error))
}
