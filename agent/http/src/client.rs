//! Requests under a deadline and a size limit.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{
    Request, Response, StatusCode,
    header::{CONTENT_ENCODING, RETRY_AFTER},
};
use http_body::Body as _;
use http_body_util::BodyExt;
use tokio::time::{Instant, sleep, timeout_at};

use crate::{
    Body, Clock, HttpError, Outgoing, Proxies, Reach, Transport, coding, sockets::Sockets,
};

/// All of a response's headers together. A challenge with hundreds of offers fits.
pub const HEADER_BYTES_MAX: usize = 256 * 1024;

/// The least wait before each further attempt at a busy server, whatever it asks for.
const BACKOFF: [Duration; 3] =
    [Duration::from_secs(1), Duration::from_secs(2), Duration::from_secs(4)];

/// The bounds of one exchange.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub reach: Reach,
    /// For the whole exchange, the body included.
    pub deadline: Instant,
    /// After decompression.
    pub body_bytes: usize,
}

/// An HTTP client that never follows a redirect. Clones share their connections.
#[derive(Clone)]
pub struct Http {
    transport: Arc<dyn Transport>,
    clock: Clock,
}

impl Http {
    /// Over real sockets. Nothing is set up before the first request.
    pub fn sockets() -> Self {
        Self::through(Proxies::default())
    }

    /// Over real sockets, and through these proxies.
    pub fn through(proxies: Proxies) -> Self {
        Self::new(Sockets::new(proxies))
    }

    pub fn new(transport: impl Transport) -> Self {
        Self { transport: Arc::new(transport), clock: Clock::default() }
    }

    /// The clock that a date in `Retry-After` is read against.
    pub fn with_clock(self, clock: Clock) -> Self {
        Self { clock, ..self }
    }

    /// One request, and its whole response.
    pub async fn send(
        &self,
        request: Request<impl Into<Outgoing>>,
        limits: Limits,
    ) -> Result<Response<Bytes>, HttpError> {
        let (head, body) = self.open(request, limits).await?.into_parts();
        Ok(Response::from_parts(head, read_body(body, limits).await?))
    }

    /// Like [`send`](Self::send), but waits out a busy server: see [`open_with_retry`](Self::open_with_retry).
    pub async fn send_with_retry(
        &self,
        request: Request<impl Into<Outgoing>>,
        limits: Limits,
    ) -> Result<Response<Bytes>, HttpError> {
        let (head, body) =
            self.open_with_retry(request, limits, limits.deadline).await?.into_parts();
        Ok(Response::from_parts(head, read_body(body, limits).await?))
    }

    /// One request, up to the response's headers. [`read_body`] reads the rest.
    ///
    /// The body comes decoded, unless the response still has a `Content-Encoding`.
    pub async fn open(
        &self,
        request: Request<impl Into<Outgoing>>,
        limits: Limits,
    ) -> Result<Response<Body>, HttpError> {
        let sending = self.transport.send(request.map(Into::into), limits.reach);
        let sending = timeout_at(limits.deadline, sending);
        let response = sending.await.map_err(|_| HttpError::Timeout)??;
        let sizes =
            response.headers().iter().map(|(name, value)| name.as_str().len() + value.len());
        if sizes.sum::<usize>() > HEADER_BYTES_MAX {
            return Err(HttpError::TooLarge(HEADER_BYTES_MAX));
        }
        if response.headers().contains_key(CONTENT_ENCODING) {
            return Ok(Box::pin(coding::decode(response, limits.deadline)).await);
        }
        Ok(response)
    }

    /// Like [`open`](Self::open), but repeats the request up to three times after a 429, or a 503
    /// with `Retry-After`. Where the wait would pass `retry_until`, that refusal is returned at once.
    pub async fn open_with_retry(
        &self,
        request: Request<impl Into<Outgoing>>,
        limits: Limits,
        retry_until: Instant,
    ) -> Result<Response<Body>, HttpError> {
        let request: Request<Outgoing> = request.map(Into::into);
        for least in BACKOFF {
            let response = self.open(request.clone(), limits).await?;
            let wait = match (response.status(), self.retry_after(&response)) {
                (StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE, Some(asked)) => {
                    asked.max(least)
                }
                (StatusCode::TOO_MANY_REQUESTS, None) => least,
                _ => return Ok(response),
            };
            if wait >= retry_until.saturating_duration_since(Instant::now()) {
                return Ok(response);
            }
            drop(response);
            sleep(wait).await;
        }
        self.open(request, limits).await
    }

    /// The wait that a response asks for, in seconds or as a date.
    pub fn retry_after<B>(&self, response: &Response<B>) -> Option<Duration> {
        let value = response.headers().get(RETRY_AFTER)?.to_str().ok()?.trim();
        value.parse().map(Duration::from_secs).ok().or_else(|| {
            let date = httpdate::parse_http_date(value).ok()?;
            Some(date.duration_since(self.clock.now()).unwrap_or_default())
        })
    }
}

/// Reads a body to its end, or fails at the first limit that it passes.
pub async fn read_body(body: Body, limits: Limits) -> Result<Bytes, HttpError> {
    if body.size_hint().lower() > limits.body_bytes as u64 {
        return Err(HttpError::TooLarge(limits.body_bytes));
    }
    let (bytes, end) = read_prefix(body, limits).await;
    end.map(|()| bytes)
}

/// What arrives of a body within the limits, and whether that was all of it.
pub async fn read_prefix(mut body: Body, limits: Limits) -> (Bytes, Result<(), HttpError>) {
    let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    let mut arrived = Vec::with_capacity(declared.min(limits.body_bytes));
    let reading = async {
        while let Some(frame) = body.frame().await {
            let Ok(chunk) = frame?.into_data() else { continue };
            let room = limits.body_bytes - arrived.len();
            arrived.extend_from_slice(&chunk[..chunk.len().min(room)]);
            if chunk.len() > room {
                return Err(HttpError::TooLarge(limits.body_bytes));
            }
        }
        Ok(())
    };
    let end = timeout_at(limits.deadline, reading).await.unwrap_or(Err(HttpError::Timeout));
    (arrived.into(), end)
}
