//! The HTTP side of a session: the headers and cookies that all its requests carry, and its end.

use std::time::Duration;

use cookie_store::CookieStore;
use http::{
    HeaderMap, HeaderName, HeaderValue, Method, Request, Response,
    header::{ACCEPT, CONTENT_TYPE, COOKIE, SET_COOKIE},
    request::Builder,
};
use stellarsight_core::Cause;
use stellarsight_http::{Http, HttpError, Limits};
use tokio::{runtime::Handle, time::Instant};
use tokio_util::task::TaskTracker;
use url::Url;

use super::message::Call;
use crate::{
    Body,
    seller::{Exchange, OwnHeaders, Paying, Reply, ReplyKind, Target, fault, web},
};

const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
const VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
const LAST_EVENT_ID: HeaderName = HeaderName::from_static("last-event-id");
const EVENT_STREAM: &str = "text/event-stream";
const JSON_OR_EVENTS: &str = "application/json, text/event-stream";
/// A server that is slower than this lets the session expire by itself.
const DELETE_TIMEOUT: Duration = Duration::from_secs(1);
const COOKIES_MAX: usize = 16;
const COOKIE_BYTES_MAX: usize = 4096;

pub(super) type Incoming = Response<stellarsight_http::Body>;

/// Dropping it ends the session, if the server has named one.
pub(super) struct Link {
    sender: Sender,
    tasks: TaskTracker,
    /// The protocol version and the session's id, once they are known.
    headers: HeaderMap,
    /// A load balancer finds the session's server by a cookie.
    cookies: CookieStore,
}

/// The latest [`Exchange`] without its payment. It is owned, because a session outlives it.
#[derive(Clone)]
struct Sender {
    http: Http,
    target: Target,
    own_headers: OwnHeaders,
    limits: Limits,
    retry_until: Instant,
}

impl Sender {
    fn new(http: Http, exchange: &Exchange<'_>) -> Self {
        let Exchange { target, payment: _, own_headers, limits, retry_until } = exchange;
        let (target, own_headers) = ((*target).clone(), own_headers.clone());
        Self { http, target, own_headers, limits: *limits, retry_until: *retry_until }
    }

    /// Every request of a session leaves here.
    async fn send(
        &self,
        method: Method,
        url: &Url,
        request: Builder,
        body: Option<&Body>,
        payment: Option<&Paying<'_>>,
    ) -> Result<Incoming, Cause> {
        let exchange = Exchange {
            target: &Target { url: url.clone(), method, ..self.target.clone() },
            payment: payment.cloned(),
            own_headers: self.own_headers.clone(),
            limits: self.limits,
            retry_until: self.retry_until,
        };
        web::open(&self.http, request, body, &exchange).await
    }
}

impl Link {
    pub(super) fn new(http: Http, tasks: TaskTracker, exchange: &Exchange<'_>) -> Self {
        let sender = Sender::new(http, exchange);
        Self { sender, tasks, headers: HeaderMap::new(), cookies: CookieStore::default() }
    }

    /// Goes on under the limits of a later exchange.
    pub(super) fn renew(&mut self, exchange: &Exchange<'_>) {
        self.sender = Sender::new(self.sender.http.clone(), exchange);
    }

    pub(super) fn url(&self) -> &Url {
        &self.sender.target.url
    }

    pub(super) fn deadline(&self) -> Instant {
        self.sender.limits.deadline
    }

    pub(super) fn set_version(&mut self, version: HeaderValue) {
        self.headers.insert(VERSION, version);
    }

    pub(super) fn forget_version(&mut self) {
        self.headers.remove(VERSION);
    }

    pub(super) fn has_session(&self) -> bool {
        self.headers.contains_key(SESSION_ID)
    }

    pub(super) fn forget_session(&mut self) {
        self.headers.remove(SESSION_ID);
    }

    /// Posts a request, with the payment if it has one.
    pub(super) async fn post(&mut self, url: &Url, call: &Call<'_>) -> Result<Incoming, Cause> {
        let mut request = self.request(url, JSON_OR_EVENTS);
        for (name, value) in &call.headers {
            request = request.header(name, value);
        }
        let body = Some(&call.body);
        let response = self.sender.send(Method::POST, url, request, body, call.payment).await?;
        if call.opens_session
            && response.status().is_success()
            && let Some(id) = response.headers().get(SESSION_ID)
        {
            self.headers.insert(SESSION_ID, id.clone());
        }
        self.keep_cookies(url, &response);
        Ok(response)
    }

    /// Posts a message that nothing waits for. If it is lost, the next response will tell.
    pub(super) async fn notify(&mut self, url: &Url, message: &Body) {
        let request = self.request(url, JSON_OR_EVENTS);
        if let Ok(response) =
            self.sender.send(Method::POST, url, request, Some(message), None).await
        {
            self.keep_cookies(url, &response);
        }
    }

    /// Asks for an event stream: a new one, or the rest of the one that had this event.
    pub(super) async fn listen(&mut self, after: Option<&HeaderValue>) -> Result<Incoming, Cause> {
        let url = self.url().clone();
        let mut request = self.request(&url, EVENT_STREAM);
        if let Some(id) = after {
            request = request.header(LAST_EVENT_ID, id);
        }
        let response = self.sender.send(Method::GET, &url, request, None, None).await?;
        self.keep_cookies(&url, &response);
        Ok(response)
    }

    /// A reply whose JSON-RPC response is still to be read.
    pub(super) fn head_of(&self, response: &Incoming) -> Reply {
        Reply::of_head(&self.sender.http, response)
    }

    /// A reply whose status is no success, with its body.
    pub(super) async fn refusal(&self, response: Incoming) -> Reply {
        Reply::read(&self.sender.http, self.url(), response, self.sender.limits).await
    }

    pub(super) fn failed(&self, error: &HttpError) -> ReplyKind {
        ReplyKind::Failed(fault(self.url(), error))
    }

    fn request(&self, url: &Url, accept: &'static str) -> Builder {
        let mut request = Request::builder().header(ACCEPT, accept);
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let cookies = self.cookies.get_request_values(url);
        let mut cookies: Vec<_> = cookies.map(|(name, value)| format!("{name}={value}")).collect();
        cookies.sort();
        if !cookies.is_empty()
            && let Ok(mut value) = HeaderValue::try_from(cookies.join("; "))
        {
            value.set_sensitive(true);
            request = request.header(COOKIE, value);
        }
        request
    }

    fn keep_cookies(&mut self, url: &Url, response: &Incoming) {
        for cookie in response.headers().get_all(SET_COOKIE) {
            let Ok(cookie) = cookie.to_str() else { continue };
            if cookie.len() <= COOKIE_BYTES_MAX && self.cookies.iter_any().count() < COOKIES_MAX {
                // As in a browser, a cookie that is malformed or for another host is passed over.
                let _ = self.cookies.parse(cookie, url);
            }
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let (true, Ok(runtime)) = (self.has_session(), Handle::try_current()) else { return };
        let request = self.request(self.url(), JSON_OR_EVENTS);
        let mut sender = self.sender.clone();
        sender.retry_until = Instant::now();
        sender.limits.deadline = Instant::now() + DELETE_TIMEOUT;
        let ending = async move {
            // A server may refuse with 405, and nothing depends on its answer.
            let _ = sender.send(Method::DELETE, &sender.target.url, request, None, None).await;
        };
        self.tasks.spawn_on(ending, &runtime);
    }
}

pub(super) fn is_event_stream(response: &Incoming) -> bool {
    let content_type = response.headers().get(CONTENT_TYPE).map_or(&[][..], HeaderValue::as_bytes);
    let start = content_type.get(..EVENT_STREAM.len()).unwrap_or_default();
    response.status().is_success() && start.eq_ignore_ascii_case(EVENT_STREAM.as_bytes())
}
