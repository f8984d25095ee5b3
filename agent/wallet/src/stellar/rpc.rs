//! A thin Stellar JSON-RPC client on the HTTP seam.

use std::time::Duration;

use http::{Request, header::CONTENT_TYPE};
use parking_lot::Mutex;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use stellar_xdr::{LedgerEntryData, LedgerKey, ScVal, SorobanTransactionData, TransactionEnvelope};
use stellarsight_http::{Http, HttpError, Limits, Reach};
use stellarsight_x402::{Code, Network, Rejection, text};
use tokio::time::{Instant, sleep, sleep_until};
use url::Url;

use super::{decode, encode};

/// A page of events, or one transaction with its meta and diagnostics.
const RESPONSE_BYTES_MAX: usize = 8 * 1024 * 1024;
/// How long a matching passphrase is believed before it is read again.
const PASSPHRASE_AGE_MAX: Duration = Duration::from_secs(300);
/// The longest that one `Retry-After` keeps the whole wallet away from the node.
const REST_MAX: Duration = Duration::from_secs(60);
const POLL_PAUSE_MIN: Duration = Duration::from_millis(50);
const POLL_PAUSE_MAX: Duration = Duration::from_secs(1);
/// Leaves five rounds of questions in ten seconds, the second of them soon after a single blip.
const FAILURE_PAUSE_FACTOR: u32 = 3;

/// The operator's RPC node.
pub(crate) struct Node {
    http: Http,
    url: Url,
    network: Network,
    network_checked: Mutex<Option<Instant>>,
    /// Set by a rate limit that outlasted a call's patience, and kept by every other call.
    resting_until: Mutex<Option<Instant>>,
}

/// A [`Node`] and the time by which it must have answered.
#[derive(Clone, Copy)]
pub(crate) struct Rpc<'a> {
    node: &'a Node,
    deadline: Instant,
}

/// None of these names the node's URL, which often holds an API key.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum RpcError {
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

impl From<RpcError> for Rejection {
    fn from(error: RpcError) -> Self {
        let code = match error {
            RpcError::OtherNetwork(..) => Code::UnsupportedNetwork,
            _ => Code::SignFailed,
        };
        code.because(format!("The RPC at STELLAR_RPC_URL cannot be used: {error}."))
    }
}

/// The latest ledger, and when we learned of it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Head {
    pub(crate) ledger: u32,
    pub(crate) read_at: Instant,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NetworkInfo {
    passphrase: String,
    pub(crate) friendbot_url: Option<String>,
}

/// The ledgers whose history the node has.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Health {
    pub(crate) latest_ledger: u32,
    pub(crate) oldest_ledger: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Entries {
    entries: Option<Vec<Entry>>,
    pub(super) latest_ledger: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    xdr: String,
    last_modified_ledger_seq: Option<u32>,
}

impl Entries {
    /// Each entry, with the ledger that last wrote it.
    pub(super) fn decoded(&self) -> Result<Vec<(LedgerEntryData, Option<u32>)>, RpcError> {
        let decoded = |entry: &Entry| Ok((decode(&entry.xdr)?, entry.last_modified_ledger_seq));
        self.entries.iter().flatten().map(decoded).collect()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TransactionInfo {
    pub(super) status: String,
    pub(super) result_meta_xdr: Option<String>,
    pub(super) result_xdr: Option<String>,
}

pub(crate) enum Simulation {
    Passed {
        resources: Box<SorobanTransactionData>,
        resource_fee: u32,
        returned: Option<ScVal>,
    },
    /// The host's error and its event log. The log can quote the signature, so it is never shown.
    Failed(String),
}

/// Ever longer waits between questions to the node.
pub(crate) struct Pauses {
    next: Duration,
    deadline: Instant,
}

impl Pauses {
    /// A node that fails is asked less often than one that has no news yet.
    pub(crate) fn back_off(&mut self) {
        self.next *= FAILURE_PAUSE_FACTOR;
    }

    /// `false`, at once, where no time would be left to ask again.
    pub(crate) async fn wait(&mut self) -> bool {
        let has_time = Instant::now() + self.next < self.deadline;
        if has_time {
            sleep(self.next).await;
            self.next = POLL_PAUSE_MAX.min(self.next * 2);
        }
        has_time
    }
}

impl Node {
    pub(crate) fn new(http: Http, url: Url, network: Network) -> Self {
        Self {
            http,
            url,
            network,
            network_checked: Mutex::new(None),
            resting_until: Mutex::new(None),
        }
    }

    pub(crate) fn until(&self, deadline: Instant) -> Rpc<'_> {
        Rpc { node: self, deadline }
    }

    pub(crate) fn within(&self, timeout: Duration) -> Rpc<'_> {
        self.until(Instant::now() + timeout)
    }
}

impl Rpc<'_> {
    pub(super) fn configured_network(self) -> Network {
        self.node.network
    }

    /// The latest ledger of a node that serves the configured network.
    pub(crate) async fn head(self) -> Result<Head, RpcError> {
        let read_at = Instant::now();
        let (_, health) = tokio::try_join!(biased; self.check_network(), self.health())?;
        Ok(Head { ledger: health.latest_ledger, read_at })
    }

    pub(crate) async fn check_network(self) -> Result<(), RpcError> {
        let checked = *self.node.network_checked.lock();
        if checked.is_none_or(|at| at.elapsed() > PASSPHRASE_AGE_MAX) {
            self.network().await?;
        }
        Ok(())
    }

    pub(crate) async fn network(self) -> Result<NetworkInfo, RpcError> {
        let info: NetworkInfo = self.call("getNetwork", Value::Null).await?;
        if info.passphrase != self.node.network.passphrase() {
            return Err(RpcError::OtherNetwork(text::quote(&info.passphrase), self.node.network));
        }
        *self.node.network_checked.lock() = Some(Instant::now());
        Ok(info)
    }

    /// In place of `getLatestLedger`, which sends the ledger's whole close meta along, and which
    /// still answers when the node has stopped following the network.
    pub(crate) async fn health(self) -> Result<Health, RpcError> {
        self.call("getHealth", Value::Null).await
    }

    pub(super) async fn entries(self, keys: &[LedgerKey]) -> Result<Entries, RpcError> {
        let keys = keys.iter().map(encode).collect::<Result<Vec<_>, _>>()?;
        self.call("getLedgerEntries", json!({"keys": keys})).await
    }

    pub(super) async fn transaction(self, hash: &str) -> Result<TransactionInfo, RpcError> {
        self.call("getTransaction", json!({"hash": hash})).await
    }

    /// Enforces the envelope's authorizations where it has any.
    pub(crate) async fn simulate(
        self,
        envelope: &TransactionEnvelope,
    ) -> Result<Simulation, RpcError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Answer {
            error: Option<String>,
            transaction_data: Option<String>,
            restore_preamble: Option<serde::de::IgnoredAny>,
            results: Option<Vec<Returned>>,
        }
        #[derive(Deserialize)]
        struct Returned {
            xdr: String,
        }

        let params = json!({"transaction": encode(envelope)?});
        let answer: Answer = self.call("simulateTransaction", params).await?;
        if let Some(error) = answer.error.filter(|error| !error.is_empty()) {
            return Ok(Simulation::Failed(error));
        }
        if answer.restore_preamble.is_some() {
            return Ok(Simulation::Failed("archived state must be restored first".into()));
        }
        let resources: SorobanTransactionData =
            decode(&answer.transaction_data.ok_or(RpcError::Malformed)?)?;
        let returned = answer.results.iter().flatten().next().map(|first| decode(&first.xdr));
        Ok(Simulation::Passed {
            resource_fee: resources.resource_fee.try_into().map_err(|_| RpcError::Malformed)?,
            resources: Box::new(resources),
            returned: returned.transpose()?,
        })
    }

    pub(crate) fn pauses(self) -> Pauses {
        Pauses { next: POLL_PAUSE_MIN, deadline: self.deadline }
    }

    /// Asks again until there is something, or the deadline has come.
    pub(crate) async fn poll<T, F>(self, mut ask: impl FnMut() -> F) -> Result<T, RpcError>
    where
        F: Future<Output = Result<Option<T>, RpcError>>,
    {
        let mut pauses = self.pauses();
        loop {
            match ask().await? {
                Some(found) => return Ok(found),
                None if pauses.wait().await => {}
                None => return Err(HttpError::Timeout.into()),
            }
        }
    }

    pub(super) async fn call<T: DeserializeOwned>(
        self,
        method: &str,
        params: Value,
    ) -> Result<T, RpcError> {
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
            .body(message.into())
            .map_err(|error| HttpError::Unreachable(error.to_string()))?;
        let limits = Limits {
            reach: Reach::Anywhere,
            deadline: self.deadline,
            body_bytes: RESPONSE_BYTES_MAX,
        };
        let resting_until = *self.node.resting_until.lock();
        match resting_until.filter(|until| *until > Instant::now()) {
            Some(until) if until >= self.deadline => return Err(RpcError::Resting),
            Some(until) => sleep_until(until).await,
            None => {}
        }
        let response = self.node.http.send_patiently(request, limits).await?;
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
