//! The RPC's methods, as far as the wallet needs them.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use stellar_xdr::{LedgerEntryData, LedgerKey, ScVal, SorobanTransactionData, TransactionEnvelope};
use stellarsight_core::{
    chain::{LedgerClose, Window},
    text,
};
use tokio::time::Instant;

use crate::{
    node::{Rpc, RpcError},
    xdr::{decode, encode},
};

/// How long a matching passphrase is believed before it is read again.
const PASSPHRASE_AGE_MAX: Duration = Duration::from_secs(300);

/// The latest ledger, and when we learned of it.
#[derive(Clone, Copy, Debug)]
pub struct Head {
    pub latest: LedgerClose,
    pub read_at: Instant,
}

/// Unix seconds, which some methods give as a number and others as a string.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct CloseTime {
    pub(crate) unix_ms: i64,
}

impl TryFrom<Value> for CloseTime {
    type Error = &'static str;

    fn try_from(seconds: Value) -> Result<Self, Self::Error> {
        let seconds = seconds.as_i64().or_else(|| seconds.as_str()?.parse().ok());
        let unix_ms = seconds.filter(|seconds| *seconds >= 0).and_then(|s| s.checked_mul(1000));
        Ok(Self { unix_ms: unix_ms.ok_or("no time")? })
    }
}

/// The ledgers that the node has, as several methods give them.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Range {
    latest_ledger: u32,
    latest_ledger_close_time: Option<CloseTime>,
    oldest_ledger: u32,
    oldest_ledger_close_time: Option<CloseTime>,
}

impl Range {
    fn window(&self) -> Option<Window> {
        let close =
            |ledger, time: Option<CloseTime>| Some(LedgerClose { ledger, close_ms: time?.unix_ms });
        Some(Window {
            oldest: close(self.oldest_ledger, self.oldest_ledger_close_time)?,
            latest: close(self.latest_ledger, self.latest_ledger_close_time)?,
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Entries {
    entries: Option<Vec<Entry>>,
    pub(crate) latest_ledger: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    xdr: String,
    last_modified_ledger_seq: Option<u32>,
}

impl Entries {
    /// Each entry, with the ledger that last wrote it.
    pub(crate) fn decoded(&self) -> Result<Vec<(LedgerEntryData, Option<u32>)>, RpcError> {
        let decoded = |entry: &Entry| Ok((decode(&entry.xdr)?, entry.last_modified_ledger_seq));
        self.entries.iter().flatten().map(decoded).collect()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TransactionInfo {
    pub(crate) status: String,
    pub(crate) result_meta_xdr: Option<String>,
    pub(crate) result_xdr: Option<String>,
    pub(crate) created_at: Option<CloseTime>,
}

pub(crate) enum Simulation {
    Passed {
        resources: Box<SorobanTransactionData>,
        resource_fee: u32,
        returned: Option<ScVal>,
        latest_ledger: u32,
    },
    /// The host's error and its event log. The log can quote the signature, so it is never shown.
    Failed(String),
}

impl Rpc<'_> {
    /// The latest ledger of a node that serves the configured network.
    pub async fn head(self) -> Result<Head, RpcError> {
        let read_at = Instant::now();
        let (_, window) = tokio::try_join!(biased; self.check_network(), self.window())?;
        Ok(Head { latest: window.latest, read_at })
    }

    pub async fn check_network(self) -> Result<(), RpcError> {
        let checked = *self.node.network_checked.lock();
        if checked.is_none_or(|at| at.elapsed() > PASSPHRASE_AGE_MAX) {
            self.friendbot_url().await?;
        }
        Ok(())
    }

    /// The Friendbot that the node names, once it has shown that it serves the configured network.
    pub async fn friendbot_url(self) -> Result<Option<String>, RpcError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Answer {
            passphrase: String,
            friendbot_url: Option<String>,
        }

        let answer: Answer = self.call("getNetwork", Value::Null).await?;
        if answer.passphrase != self.node.network.passphrase() {
            return Err(RpcError::OtherNetwork(
                text::excerpt(&answer.passphrase),
                self.node.network,
            ));
        }
        *self.node.network_checked.lock() = Some(Instant::now());
        Ok(answer.friendbot_url)
    }

    /// From `getHealth`. `getLatestLedger` sends the ledger's whole close meta along, and still
    /// answers when the node has stopped following the network.
    pub async fn window(self) -> Result<Window, RpcError> {
        let health: Range = self.call("getHealth", Value::Null).await?;
        if let Some(window) = health.window() {
            return Ok(window);
        }
        // Before stellar-rpc 27.1 its health has no close times, but any transaction's lookup does.
        let lookup: Range = self.call("getTransaction", json!({"hash": "0".repeat(64)})).await?;
        lookup.window().ok_or(RpcError::Malformed)
    }

    /// When a ledger that the node has closed, in Unix milliseconds.
    pub async fn close_time(self, ledger: u32) -> Result<i64, RpcError> {
        #[derive(Deserialize)]
        struct Answer {
            ledgers: Vec<Ledger>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Ledger {
            sequence: u32,
            ledger_close_time: CloseTime,
        }

        let params = json!({"startLedger": ledger, "pagination": {"limit": 1}});
        let answer: Answer = self.call("getLedgers", params).await?;
        let found = answer.ledgers.iter().find(|found| found.sequence == ledger);
        Ok(found.ok_or(RpcError::Malformed)?.ledger_close_time.unix_ms)
    }

    pub(crate) async fn entries(self, keys: &[LedgerKey]) -> Result<Entries, RpcError> {
        let keys = keys.iter().map(encode).collect::<Result<Vec<_>, _>>()?;
        self.call("getLedgerEntries", json!({"keys": keys})).await
    }

    pub(crate) async fn transaction(self, hash: &str) -> Result<TransactionInfo, RpcError> {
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
            latest_ledger: Option<u32>,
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
            latest_ledger: answer.latest_ledger.ok_or(RpcError::Malformed)?,
        })
    }
}
