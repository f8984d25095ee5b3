//! Requests to the one Bazaar: no retry, no redirect, no other destination.

use std::time::Duration;

use bytes::Bytes;
use http::{
    HeaderValue, Request, Response, StatusCode,
    header::{ACCEPT, AUTHORIZATION},
};
use prometheus_client::metrics::histogram::Histogram;
use secrecy::{ExposeSecret, SecretString};
use serde::de::IgnoredAny;
use serde_json::json;
use stellarsight_core::Network;
use stellarsight_discovery::{Complaint, Listing, Page, ReadError};
use stellarsight_http::{Http, HttpError, Limits, Reach};
use tokio::time::Instant;
use url::form_urlencoded;

use super::input::Search;
use crate::{
    Code, Settings,
    client::{Client, Pseudonyms},
    code::{Failure, shown},
    refusal::JSON,
};

const TIMEOUT: Duration = Duration::from_secs(3);
/// Ten listings of the largest size that Rail402 catalogues take a fifth of this.
const BODY_BYTES_MAX: usize = 2 * 1024 * 1024;
const COMPLAINT_CHARS_MAX: usize = 300;

pub(super) struct Bazaar {
    http: Http,
    /// Without a final slash.
    base: String,
    access: Option<Access>,
    seconds: Histogram,
}

struct Access {
    key: SecretString,
    authorization: HeaderValue,
    pseudonyms: Pseudonyms,
}

impl Access {
    fn new(key: SecretString) -> Self {
        let bearer = format!("Bearer {}", key.expose_secret());
        let mut authorization = HeaderValue::try_from(bearer).expect("the key's form was checked");
        authorization.set_sensitive(true);
        Self { authorization, pseudonyms: Pseudonyms::new(key.expose_secret()), key }
    }
}

impl Bazaar {
    pub(super) fn new(settings: &Settings, http: Http, seconds: Histogram) -> Self {
        let base = settings.upstream.as_str().trim_end_matches('/').to_owned();
        Self { http, base, access: settings.access_key.clone().map(Access::new), seconds }
    }

    pub(super) async fn search(
        &self,
        search: &Search,
        network: Network,
        client: Client,
    ) -> Result<Page, Failure> {
        let response = self.get(self.search_url(search, network), client).await?;
        let page = Page::read(self.body_of(&response)?).map_err(unreadable)?;
        if !is_rail402s(&page) {
            return Err(unreadable(ReadError::WrongShape));
        }
        Ok(page)
    }

    pub(super) async fn listing(
        &self,
        id: &str,
        client: Client,
    ) -> Result<Option<Listing>, Failure> {
        let response = self.get(format!("{}/discovery/resources/{id}", self.base), client).await?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let listing = Listing::read(self.body_of(&response)?).map_err(unreadable)?;
        if listing.registrations.is_empty() || listing.state.is_none() {
            return Err(unreadable(ReadError::WrongShape));
        }
        Ok(Some(listing))
    }

    fn search_url(&self, search: &Search, network: Network) -> String {
        let limit = search.limit.to_string();
        let price = search.max_price.as_ref();
        let parameters = [
            ("query", Some(search.query.as_str())),
            ("network", Some(network.id())),
            ("limit", Some(&limit)),
            ("type", search.kind.as_deref()),
            ("payTo", search.pay_to.as_deref()),
            ("cursor", search.cursor.as_deref()),
            ("asset", price.map(|(_, contract)| *contract)),
            ("maxPrice", price.map(|(amount, _)| amount.as_str())),
        ];
        let path = format!("{}/discovery/search?", self.base);
        let query_start = path.len();
        form_urlencoded::Serializer::for_suffix(path, query_start)
            .extend_pairs(parameters.into_iter().filter_map(|(name, value)| Some((name, value?))))
            .finish()
    }

    async fn get(&self, url: String, client: Client) -> Result<Response<Bytes>, Failure> {
        let mut request = Request::get(url).header(ACCEPT, HeaderValue::from_static(JSON));
        if let Some(access) = &self.access {
            request = request
                .header(AUTHORIZATION, access.authorization.clone())
                .header("x-rail402-client", access.pseudonyms.of(client));
        }
        let request = request.body(Bytes::new()).map_err(|error| {
            Failure::new(Code::ToolInternalError, format!("The Bazaar's URL is unusable: {error}."))
        })?;
        let watch = Stopwatch { started: Instant::now(), seconds: &self.seconds };
        let limits = Limits {
            reach: Reach::Anywhere,
            deadline: watch.started + TIMEOUT,
            body_bytes: BODY_BYTES_MAX,
        };
        self.http.send(request, limits).await.map_err(|error| {
            // The cause may name the operator's own hosts, so only the log has it.
            tracing::warn!(%error, "a Bazaar request failed");
            match error {
                HttpError::TooLarge(_) => rejected("The Bazaar's answer is too large."),
                HttpError::Timeout => unavailable(&format!("did not answer within {TIMEOUT:?}")),
                _ => unavailable("could not be reached"),
            }
        })
    }

    /// The body of a successful response.
    fn body_of<'a>(&self, response: &'a Response<Bytes>) -> Result<&'a [u8], Failure> {
        let (status, body) = (response.status(), response.body());
        if status.is_success() {
            return Ok(body);
        }
        if status.is_client_error() && status != StatusCode::TOO_MANY_REQUESTS {
            return Err(self.refusal(status, Complaint::read(body)));
        }
        tracing::warn!(status = status.as_u16(), "the Bazaar is unavailable");
        if status.is_redirection() {
            return Err(unavailable("answered with a redirect, which is never followed"));
        }
        let failure = unavailable(&format!("answered {}", status.as_u16()));
        Err(match serde_json::from_slice::<IgnoredAny>(body) {
            Ok(_) => failure.with_details(json!({ "status": status.as_u16() })),
            Err(_) => failure,
        })
    }

    fn refusal(&self, status: StatusCode, complaint: Complaint) -> Failure {
        let repeat = |words: String| {
            let key = self.access.as_ref().map(|access| access.key.expose_secret());
            let words = key.map(|key| words.replace(key, "[redacted]")).unwrap_or(words);
            shown(&words, COMPLAINT_CHARS_MAX)
        };
        let refused = format!("The Bazaar refused the request with {}", status.as_u16());
        match (complaint.code.map(repeat), complaint.reason.map(repeat)) {
            (Some(code), Some(reason)) => rejected(&format!("{refused}: {reason}"))
                .with_details(json!({ "upstream": { "code": code, "reason": reason } })),
            _ => rejected(&format!("{refused}.")),
        }
    }
}

/// Another dialect's rows have no id that a wallet could pay by. Without rows the envelope has to
/// tell, or a wrong upstream would look like a catalogue with no match.
fn is_rail402s(page: &Page) -> bool {
    if page.rows.is_empty() {
        return page.rail402 || (page.paginated && !page.stellarsight);
    }
    page.listings().any(|listing| !listing.registrations.is_empty())
}

/// Records when it is dropped, so that a request whose caller left is counted too.
struct Stopwatch<'a> {
    started: Instant,
    seconds: &'a Histogram,
}

impl Drop for Stopwatch<'_> {
    fn drop(&mut self) {
        self.seconds.observe(self.started.elapsed().as_secs_f64());
    }
}

fn unavailable(what_happened: &str) -> Failure {
    Failure::new(Code::DiscoveryUnavailable, format!("The Bazaar {what_happened}. Retry shortly."))
}

fn rejected(reason: &str) -> Failure {
    Failure::new(Code::DiscoveryRejected, reason)
}

fn unreadable(error: ReadError) -> Failure {
    tracing::warn!(%error, "is RAIL402_MCP_UPSTREAM the base URL of a Rail402 Bazaar?");
    rejected(match error {
        ReadError::NotJson => "The Bazaar's answer is not JSON.",
        ReadError::WrongShape => "The Bazaar's answer is not in Rail402's form.",
    })
}
