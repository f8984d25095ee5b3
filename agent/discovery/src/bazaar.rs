//! Requests to one Bazaar.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{Request, Response, StatusCode, header::ACCEPT};
use parking_lot::Mutex;
use stellarsight_core::text;
use stellarsight_http::{Http, HttpError, Limits, Reach};
use stellarsight_rejection::{Code, Rejection};
use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until},
};
use url::Url;

use crate::{
    listing::{Listing, Page},
    read::{Complaint, ReadError},
    record::Record,
    verdict::Filter,
};

/// For one request, waits for a busy Bazaar included.
pub(crate) const REQUEST_TIMEOUT: Duration = Duration::from_secs(8);
/// For an operation that pages through a whole catalogue.
pub(crate) const SCAN_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a request may still take once another Bazaar has given a useful answer.
const STRAGGLER_TIMEOUT: Duration = Duration::from_secs(3);
/// The longest `Retry-After` that is remembered, so that one answer cannot end discovery for good.
const PAUSE_MAX: Duration = Duration::from_secs(300);
/// The rest that a Bazaar gets when it keeps answering 429 and names no wait.
const PAUSE_UNSTATED: Duration = Duration::from_secs(5);
/// Rail402 ends a page at 3.5 MiB, and STELLARSIGHT sends each search hit twice.
const ANSWER_BYTES_MAX: usize = 8 * 1024 * 1024;
/// The largest page of every dialect.
pub(crate) const PAGE_ROWS: usize = 100;

/// One operation's patience, shared by all the Bazaars that it asks.
pub(crate) struct Round {
    deadline: Instant,
    has_answer: watch::Sender<bool>,
}

impl Round {
    pub(crate) fn within(timeout: Duration) -> Self {
        Self { deadline: Instant::now() + timeout, has_answer: watch::Sender::new(false) }
    }

    /// From now on there is something to return, so a slow Bazaar is not waited out.
    pub(crate) fn answered(&self) {
        self.has_answer.send_replace(true);
    }

    async fn others_are_waiting(&self) {
        // The sender is ours, so the wait cannot fail.
        drop(self.has_answer.subscribe().wait_for(|answered| *answered).await);
        sleep(STRAGGLER_TIMEOUT).await;
    }
}

pub(crate) struct Bazaar {
    http: Http,
    base: Url,
    /// The URL for results and reasons: without credentials or a query, which may be secret.
    pub(crate) name: Arc<str>,
    /// Until when the Bazaar asked to be left alone.
    pause: Mutex<Option<Instant>>,
}

impl Bazaar {
    pub(crate) fn new(http: Http, base: Url) -> Self {
        let name = base.origin().ascii_serialization() + base.path().trim_end_matches('/');
        Self { http, base, name: name.into(), pause: Mutex::default() }
    }

    pub(crate) fn record(&self, row: Option<Listing>) -> Option<Record> {
        Record::new(row?, self.name.clone())
    }

    pub(crate) async fn search(
        &self,
        query: &str,
        filter: Filter<'_>,
        (cursor, limit): (Option<&str>, usize),
        round: &Round,
    ) -> Result<Page, Rejection> {
        let mut url = self.url(&["search"]);
        url.query_pairs_mut()
            .append_pair("query", query)
            .append_pair("limit", &limit.to_string())
            .extend_pairs(filter.pairs())
            .extend_pairs(cursor.map(|cursor| ("cursor", cursor)));
        self.read(&self.get(url, round).await?, Page::read)
    }

    pub(crate) async fn list(
        &self,
        filter: Filter<'_>,
        (offset, limit): (usize, usize),
        as_of: Option<&str>,
        round: &Round,
    ) -> Result<Page, Rejection> {
        let mut url = self.url(&["resources"]);
        url.query_pairs_mut()
            .append_pair("limit", &limit.to_string())
            .append_pair("offset", &offset.to_string())
            .extend_pairs(filter.pairs())
            .extend_pairs(as_of.map(|as_of| ("asOf", as_of)));
        self.read(&self.get(url, round).await?, Page::read)
    }

    /// `None` where the Bazaar has no such listing or, as all but Rail402, no such route.
    pub(crate) async fn by_uuid(
        &self,
        uuid: &str,
        round: &Round,
    ) -> Result<Option<Listing>, Rejection> {
        let response = self.get(self.url(&["resources", uuid]), round).await?;
        match response.status() {
            StatusCode::NOT_FOUND => Ok(None),
            _ => self.read(&response, Listing::read).map(Some),
        }
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.pause.lock().is_some_and(|until| until > Instant::now())
    }

    pub(crate) fn fault(&self, code: Code, what: impl std::fmt::Display) -> Rejection {
        code.because(format!("The Bazaar at {} {what}.", self.name))
    }

    fn url(&self, path: &[&str]) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().push("discovery").extend(path);
        }
        url
    }

    async fn get(&self, url: Url, round: &Round) -> Result<Response<Bytes>, Rejection> {
        tokio::select! {
            biased;
            response = self.get_patiently(url, round) => response,
            () = round.others_are_waiting() => Err(self.fault(Code::Timeout, "was too slow")),
        }
    }

    async fn get_patiently(&self, url: Url, round: &Round) -> Result<Response<Bytes>, Rejection> {
        let deadline = round.deadline.min(Instant::now() + REQUEST_TIMEOUT);
        let pause = self.pause.lock().filter(|until| *until > Instant::now());
        if let Some(until) = pause {
            if until >= deadline {
                let seconds = (until - Instant::now()).as_secs_f64().ceil();
                let what =
                    format!("is limiting requests, and is not asked again for another {seconds} s");
                return Err(self.fault(Code::IndexError, what));
            }
            sleep_until(until).await;
        }

        let request =
            Request::get(url.as_str()).header(ACCEPT, "application/json").body(Bytes::new());
        let request = request.map_err(|error| {
            self.fault(Code::BadRequest, format!("cannot be asked this: {error}"))
        })?;
        let limits = Limits { reach: Reach::Anywhere, deadline, body_bytes: ANSWER_BYTES_MAX };
        let response =
            self.http.send_with_retry(request, limits).await.map_err(|error| match error {
                HttpError::Timeout => self.fault(Code::Timeout, "did not answer in time"),
                HttpError::TooLarge(_) => self.fault(Code::IndexError, format!("failed: {error}")),
                _ => self.fault(Code::IndexUnreachable, format!("did not answer: {error}")),
            })?;
        let is_limited = response.status() == StatusCode::TOO_MANY_REQUESTS;
        if let Some(wait) = self.asked_wait(&response).or(is_limited.then_some(PAUSE_UNSTATED)) {
            *self.pause.lock() = Some(Instant::now() + wait.min(PAUSE_MAX));
        }
        Ok(response)
    }

    fn asked_wait(&self, response: &Response<Bytes>) -> Option<Duration> {
        let busy = [StatusCode::TOO_MANY_REQUESTS, StatusCode::SERVICE_UNAVAILABLE];
        self.http.retry_after(response).filter(|_| busy.contains(&response.status()))
    }

    fn read<T>(
        &self,
        response: &Response<Bytes>,
        read: fn(&[u8]) -> Result<T, ReadError>,
    ) -> Result<T, Rejection> {
        let status = response.status();
        if status.is_success() {
            let unreadable = |what| {
                self.fault(
                    Code::IndexError,
                    format!("answered HTTP {} with {what}", status.as_u16()),
                )
            };
            return read(response.body()).map_err(unreadable);
        }
        let Complaint { code, reason } = Complaint::read(response.body());
        if matches!(code.as_deref(), Some("search_cursor_expired" | "search_invalid_cursor")) {
            let stale = self.fault(Code::BadRequest, "no longer accepts this `cursor`");
            return Err(stale.and("Search again without it."));
        }
        let mut what = format!("answered HTTP {}", status.as_u16());
        let words: Vec<_> = code.into_iter().chain(reason).collect();
        if !words.is_empty() {
            what += &format!(" ({})", text::quote(&words.join(": ")));
        }
        if let Some(wait) = self.asked_wait(response) {
            what += &format!(", and asks to wait {} s", wait.as_secs());
        } else if status.is_redirection() {
            what += ", a redirect: put its final address in INDEX_URL";
        }
        Err(self.fault(Code::IndexError, what))
    }
}

/// Whether a list has nothing beyond a page that was asked for at `offset` with `limit`.
pub(crate) fn is_last(page: &Page, (offset, limit): (usize, usize)) -> bool {
    let rows = page.rows.len();
    rows == 0 || page.total.map_or(rows < limit, |total| offset + rows >= total)
}
