//! The contract of a URL that no Bazaar lists, read from its own 402.

use bytes::Bytes;
use http::{
    Method, Request, Response, StatusCode,
    header::{ACCEPT, CONTENT_TYPE, LOCATION},
};
use serde::Serialize;
use serde_json::value::RawValue;
use stellarsight_core::{Cause, text};
use stellarsight_http::{Body, Guard, Http, HttpError, Limits, read_body, urls};
use stellarsight_rejection::Rejection;
use stellarsight_x402::Challenge;
use tokio::time::Instant;
use url::Url;

use crate::{
    bazaar::REQUEST_TIMEOUT,
    listing::Listing,
    record::{Record, method_named},
};

/// The `source` of such a description.
const SOURCE: &str = "seller";
/// As many as a payment follows.
const REDIRECTS_MAX: usize = 5;
/// The largest challenge that a payment reads.
const BODY_BYTES_MAX: usize = 512 * 1024;

/// One unpaid request, sent to read the challenge that it gets.
pub(crate) struct Probe {
    url: Url,
    /// From `url#POST`.
    named: Option<Method>,
}

impl Probe {
    /// `None` for an id that is no http(s) URL, or that names an MCP tool.
    pub(crate) fn of(id: &str) -> Option<Self> {
        let mut url = urls::parse_web(id).filter(|url| !urls::has_credentials(url))?;
        let named = match url.fragment() {
            None | Some("") => None,
            Some(name) => Some(method_named(name)?),
        };
        url.set_fragment(None);
        Some(Self { url, named })
    }

    /// The error is a sentence on what the URL did instead.
    pub(crate) async fn record(&self, http: &Http, guard: &Guard) -> Result<Record, String> {
        let method = self.method();
        // Where no paywall stands in front of it, such a request would change or remove something.
        if matches!(method, Method::PUT | Method::PATCH | Method::DELETE) {
            return Err(format!("The URL was not asked, since a {method} may change something."));
        }
        let challenge = self.challenge(http, guard).await?;
        self.read(&challenge).ok_or_else(|| "The URL's own 402 has no readable price.".to_owned())
    }

    fn method(&self) -> Method {
        self.named.clone().unwrap_or(Method::GET)
    }

    async fn challenge(&self, http: &Http, guard: &Guard) -> Result<Challenge, String> {
        let deadline = Instant::now() + REQUEST_TIMEOUT;
        let mut url = self.url.clone();
        for _ in 0..=REDIRECTS_MAX {
            let reach = guard.reach(&url).map_err(unanswered)?;
            let limits = Limits { reach, deadline, body_bytes: BODY_BYTES_MAX };
            let request = self.request(&url).map_err(|_| "The URL cannot be requested.")?;
            let response = http.open(request, limits).await.map_err(unanswered)?;
            if response.status() == StatusCode::PAYMENT_REQUIRED {
                return read_challenge(response, limits).await;
            }
            url = self.redirect(&url, &response).ok_or_else(|| self.no_402(response.status()))?;
        }
        Err(format!("The URL itself redirects more than {REDIRECTS_MAX} times."))
    }

    fn request(&self, url: &Url) -> http::Result<Request<Bytes>> {
        let request = Request::builder().method(self.method()).uri(url.as_str());
        let request = request.header(ACCEPT, "application/json");
        if self.method() == Method::POST {
            return request.header(CONTENT_TYPE, "application/json").body(Bytes::from("{}"));
        }
        request.body(Bytes::new())
    }

    fn redirect(&self, from: &Url, response: &Response<Body>) -> Option<Url> {
        let keeps_method = match response.status().as_u16() {
            301 | 302 | 307 | 308 => true,
            303 => self.method() != Method::POST,
            _ => false,
        };
        let location = response.headers().get(LOCATION).filter(|_| keeps_method)?;
        let mut to = from.join(location.to_str().ok()?).ok()?;
        to.set_fragment(None);
        (urls::is_web(&to) && !urls::has_credentials(&to)).then_some(to)
    }

    fn no_402(&self, status: StatusCode) -> String {
        let (method, status) = (self.method(), status.as_u16());
        let sentence = format!("The URL itself answered a {method} with HTTP {status}, not 402.");
        match (&self.named, status) {
            (None, 404 | 405) => sentence + " If it takes a POST, end the id in #POST.",
            _ => sentence,
        }
    }

    /// The challenge as a row of the official dialect. Nothing else is taken from it, so a seller
    /// cannot claim another address, or what only a Bazaar can say.
    fn read(&self, challenge: &Challenge) -> Option<Record> {
        #[derive(Serialize)]
        struct Row<'a> {
            resource: &'a str,
            metadata: Option<&'a RawValue>,
            accepts: &'a [Box<RawValue>],
            extensions: Option<&'a RawValue>,
        }
        let row = Row {
            resource: self.url.as_str(),
            metadata: challenge.resource(),
            accepts: challenge.accepts(),
            extensions: challenge.extensions(),
        };
        let mut listing = Listing::read(&serde_json::to_vec(&row).ok()?).ok()?;
        // A paywall may answer every method, and declare the one that its handler takes.
        let declared = listing.method.as_deref().and_then(method_named);
        let method = self.named.clone().or(declared).unwrap_or(Method::GET);
        (listing.kind, listing.method) = ("http".to_owned(), Some(method.to_string()));
        listing.route_template = None;
        Some(Record { is_listed: false, ..Record::new(listing, SOURCE.into())? })
    }
}

async fn read_challenge(response: Response<Body>, limits: Limits) -> Result<Challenge, String> {
    let (head, body) = response.into_parts();
    let header = head.headers.get("payment-required").map(|value| value.as_bytes());
    if let Ok(challenge) = Challenge::read(header, b"") {
        return Ok(challenge);
    }
    let body = read_body(body, limits).await.map_err(unanswered)?;
    Challenge::read(header, &body).map_err(|fault| {
        format!("The URL itself answered 402. {}", Rejection::from(Cause::from(fault)).reason)
    })
}

fn unanswered(error: HttpError) -> String {
    let words = text::excerpt(&error.to_string());
    match error {
        HttpError::NotPublic(_) => {
            format!(
                "The URL's own 402 was not read: {words}, and is not in STELLARSIGHT_ALLOW_ORIGINS."
            )
        }
        _ => format!("The URL's own 402 was not read: {words}."),
    }
}
