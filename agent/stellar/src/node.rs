//! The connection to the operator's RPC node: JSON-RPC on the HTTP seam, under a deadline.

use std::time::Duration;

use http::{Request, header::CONTENT_TYPE};
use parking_lot::Mutex;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use stellarsight_core::{Cause, Network, text};
use stellarsight_http::{Http, HttpError, Limits, Outgoing, Reach};
use tokio::time::{Instant, sleep, sleep_until};
use url::Url;

/// A page of events, or one transaction with its meta and diagnostics.
const RESPONSE_BYTES_MAX: usize = 8 * 1024 * 1024;
/// One ledger comes with the meta of all its transactions.
const LEDGER_BYTES_MAX: usize = 64 * 1024 * 1024;
/// The longest that one `Retry-After` keeps the whole wallet away from the node.
const REST_MAX: Duration = Duration::from_secs(60);
const POLL_PAUSE_MIN: Duration = Duration::from_millis(50);
const POLL_PAUSE_MAX: Duration = Duration::from_secs(1);
/// Leaves five rounds of questions in ten seconds, the second of them soon after a single blip.
const FAILURE_PAUSE_FACTOR: u32 = 3;

/// The operator's RPC node.
pub struct Node {
    http: Http,
    url: Url,
    pub(crate) network: Network,
    pub(crate) network_checked: Mutex<Option<Instant>>,
    /// Set by a rate limit that outlasted a call's deadline, and kept by every other call.
    resting_until: Mutex<Option<Instant>>,
}

/// A [`Node`] and the time by which it must have answered.
#[derive(Clone, Copy)]
pub struct Rpc<'a> {
    pub(crate) node: &'a Node,
    deadline: Instant,
}

/// None of these names the node's URL, which often holds an API key.
#[derive(Clone, Debug, thiserror::Error)]
pub enum RpcError {
    #[error("{0}")]
    Http(#[from] HttpError),
    #[error("it answered HTTP {0}")]
    Status(u16),
    #[error("it asked for a pause (HTTP 429 or 503) that has not ended")]
    Resting,
    #[error("it refused with {0}")]
    Refused(String),
    #[error("its answer is not that of a Stellar RPC")]
    Malformed,
    #[error("it serves the network {0}, not {1}")]
    OtherNetwork(String, Network),
}

impl From<stellar_xdr::Error> for RpcError {
    fn from(_: stellar_xdr::Error) -> Self {
        Self::Malformed
    }
}

impl From<RpcError> for Cause {
    fn from(error: RpcError) -> Self {
        match error {
            RpcError::OtherNetwork(passphrase, expected) => {
                Self::RpcOnOtherNetwork { passphrase, expected }
            }
            error => Self::Rpc { problem: error.to_string() },
        }
    }
}

/// Ever longer waits between questions to the node.
pub struct Backoff {
    next: Duration,
    deadline: Instant,
}

impl Backoff {
    /// A node that fails is asked less often than one that has no news yet.
    pub fn slow_down(&mut self) {
        self.next *= FAILURE_PAUSE_FACTOR;
    }

    /// `false`, at once, where no time would be left to ask again.
    pub async fn wait(&mut self) -> bool {
        let has_time = Instant::now() + self.next < self.deadline;
        if has_time {
            sleep(self.next).await;
            self.next = POLL_PAUSE_MAX.min(self.next * 2);
        }
        has_time
    }
}

impl Node {
    pub fn new(http: Http, url: Url, network: Network) -> Self {
        Self {
            http,
            url,
            network,
            network_checked: Mutex::new(None),
            resting_until: Mutex::new(None),
        }
    }

    pub fn until(&self, deadline: Instant) -> Rpc<'_> {
        Rpc { node: self, deadline }
    }

    pub fn within(&self, timeout: Duration) -> Rpc<'_> {
        self.until(Instant::now() + timeout)
    }
}

impl Rpc<'_> {
    pub fn backoff(self) -> Backoff {
        Backoff { next: POLL_PAUSE_MIN, deadline: self.deadline }
    }

    /// Asks again until there is something, or the deadline has come.
    pub async fn poll<T, F>(self, mut ask: impl FnMut() -> F) -> Result<T, RpcError>
    where
        F: Future<Output = Result<Option<T>, RpcError>>,
    {
        let mut backoff = self.backoff();
        loop {
            match ask().await? {
                Some(found) => return Ok(found),
                None if backoff.wait().await => {}
                None => return Err(HttpError::Timeout.into()),
            }
        }
    }

    pub(crate) async fn call<T: DeserializeOwned>(
        self,
        method: &str,
        params: Value,
    ) -> Result<T, RpcError> {
        let body_bytes = if method == "getLedgers" { LEDGER_BYTES_MAX } else { RESPONSE_BYTES_MAX };
        #[derive(Deserialize)]
        struct Envelope<T> {
            result: Option<T>,
            error: Option<Value>,
        }

        let message = match params {
            Value::Null => format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}"}}"#),
            params => {
                format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{params}}}"#)
            }
        };
        let request = Request::post(self.node.url.as_str())
            .header(CONTENT_TYPE, "application/json")
            .body(Outgoing::Whole(message.into()))
            .map_err(|error| HttpError::Unreachable(error.to_string()))?;
        let limits = Limits { reach: Reach::Anywhere, deadline: self.deadline, body_bytes };
        let resting_until = *self.node.resting_until.lock();
        match resting_until.filter(|until| *until > Instant::now()) {
            Some(until) if until >= self.deadline => return Err(RpcError::Resting),
            Some(until) => sleep_until(until).await,
            None => {}
        }
        let response = self.node.http.send_with_retry(request, limits).await?;
        if matches!(response.status().as_u16(), 429 | 503)
            && let Some(rest) = self.node.http.retry_after(&response)
        {
            *self.node.resting_until.lock() = Some(Instant::now() + rest.min(REST_MAX));
        }
        if !response.status().is_success() {
            return Err(RpcError::Status(response.status().as_u16()));
        }
        match serde_json::from_slice(response.body()) {
            Ok(Envelope { error: Some(error), .. }) => {
                Err(RpcError::Refused(text::quote_value(&error["message"])))
            }
            Ok(Envelope { result: Some(result), .. }) => Ok(result),
            _ => Err(RpcError::Malformed),
        }
    }
}
