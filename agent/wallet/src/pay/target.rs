//! Checks a request, and names its purchase.

use std::time::Duration;

use http::Method;
use stellarsight_core::{Buyer, Cause, Content, Purchase, Request, text};
use stellarsight_http::urls;
use url::Url;

use crate::{
    Body, PayRequest,
    seller::{Target, headers},
};

const URL_BYTES_MAX: usize = 16 * 1024;
const BODY_BYTES_MAX: usize = 16 * 1024 * 1024;
const NAME_BYTES_MAX: usize = 256;
pub(super) const TIMEOUT_MAX: Duration = Duration::from_secs(3600);

/// Where the request goes first. One that fails here can never have been paid for.
pub(super) fn target(request: &PayRequest) -> Result<Target, Cause> {
    let url = full_url(&request.url, request).ok_or_else(|| {
        let url = text::quote(&request.url);
        Cause::argument("url", format!("is {url}, not an absolute http(s) URL"))
    })?;
    let is_name = |name: &String| (1..=NAME_BYTES_MAX).contains(&name.len());
    let name_length = || format!("must be 1 to {NAME_BYTES_MAX} bytes long");
    let body_bytes = request.body.as_ref().map_or(0, |body| body.bytes.len());
    let method = if request.tool.is_some() { Method::POST } else { request.method.clone() };

    let has_body = body_bytes > 0 || request.upload.is_some();
    headers::check(&request.headers, request.tool.is_some())?;

    if urls::has_credentials(&url) {
        Err(Cause::argument("url", "holds a user name or a password; remove it"))
    } else if url.as_str().len() > URL_BYTES_MAX {
        let problem = format!("with its parameters is longer than {URL_BYTES_MAX} bytes");
        Err(Cause::argument("url", problem))
    } else if body_bytes > BODY_BYTES_MAX {
        Err(Cause::BodyTooLarge { bytes_max: BODY_BYTES_MAX })
    } else if has_body && method == Method::GET {
        Err(Cause::BodyOnGet)
    } else if request.upload.is_some() && request.tool.is_some() {
        Err(Cause::argument("url", "names an MCP tool, which takes no file and no raw body"))
    } else if !request.idempotency_key.iter().all(is_name) {
        Err(Cause::argument("idempotencyKey", name_length()))
    } else if !request.tool.iter().all(|tool| is_name(&tool.name)) {
        Err(Cause::argument("url", format!("names a tool, whose name {}", name_length())))
    } else {
        Ok(Target { url, method, in_headers: true })
    }
}

pub(super) fn check_timeout(request: &PayRequest) -> Result<(), Cause> {
    if request.timeout > TIMEOUT_MAX {
        return Err(Cause::argument("timeout", "is longer than an hour"));
    }
    Ok(())
}

pub(super) fn purchase(buyer: Buyer, request: &PayRequest, target: &Target) -> Purchase {
    let in_order = request.in_order.as_ref();
    let in_order = in_order.and_then(|(url, body)| Some((full_url(url, request)?, body)));
    let headers = request.headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes()));
    let (method, headers) = (target.method.as_str(), &Vec::from_iter(headers));
    let naming = |url, body| Request { method, url, headers, content: content(request, body) };
    Purchase::of(
        buyer,
        naming(&target.url, &request.body),
        in_order.as_ref().map(|(url, body)| naming(url, body)),
        request.idempotency_key.as_deref(),
        request.alias.as_ref(),
    )
}

/// The resource as a listing names it: its URL, with `#name` for a tool.
pub(super) fn resource(request: &PayRequest, url: &Url) -> String {
    request.tool.as_ref().map_or_else(|| url.to_string(), |tool| format!("{url}#{}", tool.name))
}

fn content<'a>(request: &'a PayRequest, body: &'a Option<Body>) -> Content<'a> {
    match (&request.tool, &request.upload) {
        (Some(tool), _) => Content::Tool(tool),
        (None, Some(upload)) => Content::Upload(upload.hash()),
        (None, None) => Content::Body(body.as_ref().map_or(&[], |body| &body.bytes)),
    }
}

fn full_url(url: &str, request: &PayRequest) -> Option<Url> {
    let mut url = urls::parse_web(url)?;
    url.set_fragment(None);
    if !request.query.is_empty() {
        url.query_pairs_mut().extend_pairs(&request.query);
    }
    Some(url)
}
