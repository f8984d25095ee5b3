//! One question to the node, asked again for as long as that can help.

use std::time::{Duration, SystemTime};

use http::{
    HeaderValue, Request,
    header::{CONTENT_TYPE, DATE},
};
use serde::de::DeserializeOwned;
use serde_json::Value;
use stellarsight_http::{HttpError, Limits, Outgoing, Reach};
use tokio::time::{Instant, sleep, sleep_until};

use crate::{
    Rpc, RpcError,
    reply::{self, Reply},
    throttle::Turn,
};

/// A page of events, or one transaction with its meta and diagnostics.
const RESPONSE_BYTES_MAX: usize = 8 * 1024 * 1024;
/// One ledger comes with the meta of all its transactions.
const LEDGER_BYTES_MAX: usize = 64 * 1024 * 1024;
/// The pause doubles between these, and jitter takes off up to half.
const RETRY_PAUSE_MIN: Duration = Duration::from_millis(100);
const RETRY_PAUSE_MAX: Duration = Duration::from_secs(2);
/// A stale reply is no sign of load, and the balancer may pick better at once.
const STALE_REPLIES_UNSLOWED: u32 = 8;
/// Keeps processes that share a key from all returning at once.
const REST_JITTER_MAX: Duration = Duration::from_millis(100);
/// A balancer closes idle connections, so one that breaks is no sign of a node that is down.
const BREAKS_MAX: u32 = 2;

/// A result, and the time by the node's own clock if it gave that.
pub(crate) struct Dated<T> {
    pub(crate) result: T,
    pub(crate) date: Option<SystemTime>,
}

enum Attempt<T> {
    Done(Result<Dated<T>, RpcError>),
    /// With what to report if no time is left.
    Again(RpcError),
}

impl Rpc<'_> {
    /// The answer of a node that is at the highest ledger seen so far.
    pub(crate) async fn call<T: DeserializeOwned>(
        self,
        method: &str,
        params: Value,
    ) -> Result<T, RpcError> {
        Ok(self.call_dated(method, params, |_| false).await?.result)
    }

    /// `holds_anyway` picks the answers that are as good from a replica that lags.
    pub(crate) async fn call_dated<T: DeserializeOwned>(
        self,
        method: &str,
        params: Value,
        holds_anyway: fn(&T) -> bool,
    ) -> Result<Dated<T>, RpcError> {
        let request = self.request(method, params)?;
        let (mut pause, mut breaks, mut stale, mut trouble) = (RETRY_PAUSE_MIN, 0, 0, None);
        loop {
            let turn = self.turn().await?;
            let error = match self.attempt(method, request.clone(), turn, holds_anyway).await {
                // The last attempt had only what time the earlier ones left.
                Attempt::Done(Err(RpcError::Http(HttpError::Timeout))) => {
                    return Err(trouble.unwrap_or(HttpError::Timeout.into()));
                }
                Attempt::Done(done) => return done,
                Attempt::Again(error) => error,
            };
            breaks += u32::from(matches!(error, RpcError::Http(_)));
            // After a limit, the wait is for the next turn.
            if error != RpcError::Limited {
                let wait = pause / 2 + self.node.jitter(pause / 2);
                if breaks > BREAKS_MAX || Instant::now() + wait >= self.deadline {
                    return Err(error);
                }
                sleep(wait).await;
                if matches!(error, RpcError::Behind { .. }) && stale < STALE_REPLIES_UNSLOWED {
                    stale += 1;
                } else {
                    pause = RETRY_PAUSE_MAX.min(pause * 2);
                }
            }
            trouble = Some(error);
        }
    }

    fn request(self, method: &str, params: Value) -> Result<Request<Outgoing>, HttpError> {
        let message = match params {
            Value::Null => format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}"}}"#),
            params => {
                format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{params}}}"#)
            }
        };
        let mut request = Request::post(self.node.access.url().as_str())
            .body(Outgoing::Whole(message.into()))
            .map_err(|error| HttpError::Unreachable(error.to_string()))?;
        *request.headers_mut() = self.node.access.headers().clone();
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        Ok(request)
    }

    /// Waits until the shared rate lets one more request go.
    async fn turn(self) -> Result<Turn, RpcError> {
        loop {
            let (voided, now) = (self.node.turns_voided.notified(), Instant::now());
            let turn = self.node.throttle.lock().book(now, self.deadline);
            let turn = turn.ok_or(RpcError::Limited)?;
            if turn.at <= now {
                return Ok(turn);
            }
            tokio::select! {
                biased;
                () = voided => {}
                () = sleep_until(turn.at) => return Ok(turn),
            }
        }
    }

    async fn attempt<T: DeserializeOwned>(
        self,
        method: &str,
        request: Request<Outgoing>,
        turn: Turn,
        holds_anyway: fn(&T) -> bool,
    ) -> Attempt<T> {
        let node = self.node;
        let body_bytes = if method == "getLedgers" { LEDGER_BYTES_MAX } else { RESPONSE_BYTES_MAX };
        let limits = Limits { reach: Reach::Anywhere, deadline: self.deadline, body_bytes };
        // Only a height that was known when the request left can show its reply to be stale.
        let known = node.highest.lock().ledger();
        let response = match node.http.send(request, limits).await {
            Ok(response) => response,
            Err(error @ HttpError::Interrupted(_)) => return Attempt::Again(error.into()),
            Err(error) => return Attempt::Done(Err(error.into())),
        };
        let (status, retry_after) = (response.status().as_u16(), node.http.retry_after(&response));
        let (answer, latest_ledger) =
            match reply::read(method, (status, retry_after), response.body(), &node.access) {
                Reply::Limited => {
                    let (rest, jitter) =
                        (retry_after.unwrap_or_default(), node.jitter(REST_JITTER_MAX));
                    if node.throttle.lock().refused(turn, Instant::now(), rest, jitter) {
                        node.turns_voided.notify_waiters();
                    }
                    return Attempt::Again(RpcError::Limited);
                }
                Reply::Busy(said) => return Attempt::Again(RpcError::Busy(said)),
                Reply::Refused { error, latest_ledger } => (Err(error), latest_ledger),
                Reply::Answer { result, latest_ledger } => {
                    let result = serde_json::from_str(result.get());
                    (result.map_err(|_| node.unreadable()), latest_ledger)
                }
            };
        node.throttle.lock().passed(turn);
        if let Some(at) = latest_ledger
            && let Some(highest) = node.highest.lock().above(at, Instant::now())
            && Some(at) < known
            && !answer.as_ref().is_ok_and(holds_anyway)
        {
            return Attempt::Again(RpcError::Behind { at, highest });
        }
        let date = response.headers().get(DATE).and_then(|date| date.to_str().ok());
        let date = date.and_then(|date| httpdate::parse_http_date(date).ok());
        Attempt::Done(answer.map(|result| Dated { result, date }))
    }
}
