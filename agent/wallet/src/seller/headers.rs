//! The caller's own headers, and which of a seller's are kept.

use std::sync::Arc;

use http::{HeaderMap, HeaderName, HeaderValue, header};
use stellarsight_core::{Cause, text};
use stellarsight_x402::header as x402;
use url::{Origin, Url};

/// What common servers take, with room left for the payment.
const OWN_MAX: usize = 100;
const OWN_BYTES_MAX: usize = 64 * 1024;
/// Of a seller's headers together. Those past it are left out, the least useful first.
const KEPT_BYTES_MAX: usize = 32 * 1024;

/// What it takes to use an answer, or to get the rest of it.
pub(crate) const NEEDED: [HeaderName; 6] = [
    header::LOCATION,
    header::RETRY_AFTER,
    header::CONTENT_DISPOSITION,
    header::LINK,
    header::CONTENT_LOCATION,
    header::CONTENT_RANGE,
];
/// A header whose name ends in one of these says who calls, and not what is asked for.
const CREDENTIAL_WORDS: [&str; 9] = [
    "auth",
    "authorization",
    "cookie",
    "key",
    "apikey",
    "token",
    "secret",
    "session",
    "session-id",
];

/// The caller's headers, which go to the origin that the caller named and to no other.
#[derive(Clone, Default)]
pub(super) struct OwnHeaders(Option<Arc<(Origin, HeaderMap)>>);

impl OwnHeaders {
    pub(super) fn new(url: &Url, mut headers: HeaderMap) -> Self {
        headers.values_mut().for_each(|value| value.set_sensitive(true));
        Self((!headers.is_empty()).then(|| Arc::new((url.origin(), headers))))
    }

    /// They replace the wallet's own defaults. Cookies join those of a load balancer.
    pub(super) fn add_to(&self, request: &mut HeaderMap, url: &Url) {
        let Some((_, own)) = self.0.as_deref().filter(|(origin, _)| *origin == url.origin()) else {
            return;
        };
        let cookies = request.get_all(header::COOKIE).iter().chain(own.get_all(header::COOKIE));
        let cookies = cookies.map(HeaderValue::as_bytes).collect::<Vec<_>>().join(&b"; "[..]);
        request.extend(own.clone());
        // HTTP/1.1 allows one such header.
        if let Ok(mut cookies) = HeaderValue::from_bytes(&cookies)
            && !cookies.is_empty()
        {
            cookies.set_sensitive(true);
            request.insert(header::COOKIE, cookies);
        }
    }

    /// A request without its credentials is still the one that was asked for. Without any other
    /// header it is not, and is not paid for.
    pub(super) fn check_arrival(&self, url: &Url) -> Result<(), Cause> {
        let Some((_, own)) = self.0.as_deref().filter(|(origin, _)| *origin != url.origin()) else {
            return Ok(());
        };
        match own.keys().find(|name| !is_credential(name)) {
            Some(name) => {
                Err(Cause::HeaderLeftBehind { name: name.to_string(), url: url.to_string() })
            }
            None => Ok(()),
        }
    }

    /// The values that a seller's error must not repeat, with and without a scheme such as `Bearer`.
    pub(super) fn secrets(&self) -> Vec<&str> {
        /// A shorter value would be found in ordinary words.
        const BYTES_MIN: usize = 6;
        let values = self.0.iter().flat_map(|own| own.1.values()).flat_map(|value| value.to_str());
        let forms = values.flat_map(|value| [value, value.rsplit(' ').next().unwrap_or(value)]);
        forms.filter(|form| form.len() >= BYTES_MIN).collect()
    }
}

fn is_credential(name: &HeaderName) -> bool {
    let ends_in = |word: &&str| {
        let before = name.as_str().strip_suffix(*word);
        before.is_some_and(|before| before.is_empty() || before.ends_with(['-', '_']))
    };
    CREDENTIAL_WORDS.iter().any(ends_in) && !ends_in(&"idempotency-key")
}

/// Refuses the headers that are not a caller's to set. No refusal shows a value.
pub(crate) fn check(headers: &HeaderMap, is_for_tool: bool) -> Result<(), Cause> {
    let bytes: usize = headers.iter().map(|(name, value)| name.as_str().len() + value.len()).sum();
    if headers.len() > OWN_MAX || bytes > OWN_BYTES_MAX {
        let problem = format!("may have {OWN_MAX} entries and {OWN_BYTES_MAX} bytes at most");
        return Err(Cause::argument("headers", problem));
    }
    for name in headers.keys().map(HeaderName::as_str) {
        let is_mcps =
            name.starts_with("mcp-") || matches!(name, "accept" | "content-type" | "last-event-id");
        if x402::is_reserved(name) || (is_for_tool && is_mcps) {
            let problem =
                format!("names {}, which the wallet sets; leave it out", text::quote(name));
            return Err(Cause::argument("headers", problem));
        }
    }
    Ok(())
}

/// The headers that are part of an answer.
pub(super) fn kept(sent: &HeaderMap) -> HeaderMap {
    let is_first = |name: &HeaderName| {
        NEEDED.contains(name) || [header::CONTENT_TYPE, header::CONTENT_ENCODING].contains(name)
    };
    let is_kept = |name: &str| !x402::is_reserved(name) && name != "set-cookie";
    let (first, others): (Vec<_>, Vec<_>) = sent.iter().partition(|(name, _)| is_first(name));
    let (mut kept, mut room) = (HeaderMap::new(), KEPT_BYTES_MAX);
    for (name, value) in first.into_iter().chain(others) {
        let left = room.checked_sub(name.as_str().len() + value.len());
        if let Some(left) = left.filter(|_| is_kept(name.as_str())) {
            room = left;
            kept.append(name, value.clone());
        }
    }
    kept
}
