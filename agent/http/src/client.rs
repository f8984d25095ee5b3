//! Requests under a deadline and a size limit.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{Request, Response, StatusCode, header::RETRY_AFTER};
use http_body::Body as _;
use http_body_util::BodyExt;
use tokio::time::{Instant, sleep, timeout_at};

use crate::{Body, Clock, HttpError, Reach, Transport, sockets::Sockets};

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
        Self::new(Sockets::default())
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
        request: Request<Bytes>,
        limits: Limits,
    ) -> Result<Response<Bytes>, HttpError> {
        let (head, body) = self.open(request, limits).await?.into_parts();
        Ok(Response::from_parts(head, read_body(body, limits).await?))
    }

    /// Like [`send`](Self::send), but waits out a busy server: see [`open_with_retry`](Self::open_with_retry).
    pub async fn send_with_retry(
        &self,
        request: Request<Bytes>,
        limits: Limits,
    ) -> Result<Response<Bytes>, HttpError> {
        let (head, body) =
            self.open_with_retry(request, limits, limits.deadline).await?.into_parts();
        Ok(Response::from_parts(head, read_body(body, limits).await?))
    }

    /// One request, up to the response's headers. [`read_body`] reads the rest.
    pub async fn open(
        &self,
        request: Request<Bytes>,
        limits: Limits,
    ) -> Result<Response<Body>, HttpError> {
        let sending = timeout_at(limits.deadline, self.transport.send(request, limits.reach));
        let response = sending.await.map_err(|_| HttpError::Timeout)??;
        let sizes =
            response.headers().iter().map(|(name, value)| name.as_str().len() + value.len());
        if sizes.sum::<usize>() > HEADER_BYTES_MAX {
            return Err(HttpError::TooLarge(HEADER_BYTES_MAX));
        }
        Ok(response)
    }

    /// Like [`open`](Self::open), but repeats the request up to three times after a 429, or a 503
    /// with `Retry-After`. Where the wait would pass `retry_until`, that refusal is returned at once.
    pub async fn open_with_retry(
        &self,
        request: Request<Bytes>,
        limits: Limits,
        retry_until: Instant,
    ) -> Result<Response<Body>, HttpError> {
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

/// Reads a body to its end, or to the first limit that it passes.
pub async fn read_body(mut body: Body, limits: Limits) -> Result<Bytes, HttpError> {
    let too_large = HttpError::TooLarge(limits.body_bytes);
    let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    if declared > limits.body_bytes {
        return Err(too_large);
    }
    let reading = async {
        let mut whole = Vec::with_capacity(declared);
        while let Some(frame) = body.frame().await {
            let Ok(chunk) = frame?.into_data() else { continue };
            if whole.len() + chunk.len() > limits.body_bytes {
                return Err(too_large);
            }
            whole.extend_from_slice(&chunk);
        }
        Ok(whole.into())
    };
    timeout_at(limits.deadline, reading).await.map_err(|_| HttpError::Timeout)?
}
