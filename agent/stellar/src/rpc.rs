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

use crate::{Rpc, RpcError, call::Dated, host_error::Failure, xdr::encode};

/// How long a matching passphrase is believed before it is read again.
const PASSPHRASE_AGE_MAX: Duration = Duration::from_secs(300);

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

pub(crate) struct Entries {
    /// Each with the ledger that last wrote it.
    pub(crate) entries: Vec<(LedgerEntryData, Option<u32>)>,
    pub(crate) latest_ledger: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TransactionInfo {
    pub(crate) status: String,
    pub(crate) result_meta_xdr: Option<String>,
    pub(crate) result_xdr: Option<String>,
    pub(crate) created_at: Option<CloseTime>,
}

/// What a simulation is for.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    /// Its value, or its verdict on the present.
    Reading,
    /// A transfer's resources, which a replica that lags gives just as well.
    Sizing,
}

pub(crate) enum Simulation {
    Passed {
        resources: Box<SorobanTransactionData>,
        resource_fee: u32,
        returned: Option<ScVal>,
        latest_ledger: u32,
    },
    Failed(Failure),
}

impl Rpc<'_> {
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
            protocol_version: Option<Value>,
        }

        let answer: Answer = self.call("getNetwork", Value::Null).await?;
        if answer.passphrase != self.node.network.passphrase() {
            return Err(RpcError::OtherNetwork(
                text::excerpt(&self.node.access.redact(&answer.passphrase)),
                self.node.network,
            ));
        }
        let protocol = answer.protocol_version.and_then(|version| version.as_u64());
        *self.node.protocol.lock() = protocol.and_then(|version| version.try_into().ok());
        *self.node.network_checked.lock() = Some(Instant::now());
        Ok(answer.friendbot_url)
    }

    /// From `getHealth`. `getLatestLedger` sends the ledger's whole close meta along, and still
    /// answers when the node has stopped following the network.
    pub async fn window(self) -> Result<Window, RpcError> {
        Ok(self.dated_window().await?.result)
    }

    pub(crate) async fn dated_window(self) -> Result<Dated<Window>, RpcError> {
        let mut range = self.call_dated::<Range>("getHealth", Value::Null, |_| false).await?;
        if range.result.window().is_none() {
            // Before stellar-rpc 27.1 its health has no close times, but any lookup does.
            let params = json!({"hash": "0".repeat(64)});
            range = self.call_dated("getTransaction", params, |_| false).await?;
        }
        Ok(Dated { result: range.result.window().ok_or(RpcError::Malformed)?, date: range.date })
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
        let answer: Answer = self.call_dated("getLedgers", params, |_| true).await?.result;
        let found = answer.ledgers.iter().find(|found| found.sequence == ledger);
        Ok(found.ok_or(RpcError::Malformed)?.ledger_close_time.unix_ms)
    }

    pub(crate) async fn entries(self, keys: &[LedgerKey]) -> Result<Entries, RpcError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Answer {
            entries: Option<Vec<Entry>>,
            latest_ledger: u32,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Entry {
            xdr: String,
            last_modified_ledger_seq: Option<u32>,
        }

        let keys = keys.iter().map(encode).collect::<Result<Vec<_>, _>>()?;
        let answer: Answer = self.call("getLedgerEntries", json!({"keys": keys})).await?;
        let mut entries = Vec::new();
        for entry in answer.entries.iter().flatten() {
            entries.push((self.node.decode(&entry.xdr)?, entry.last_modified_ledger_seq));
        }
        Ok(Entries { entries, latest_ledger: answer.latest_ledger })
    }

    pub(crate) async fn transaction(self, hash: &str) -> Result<TransactionInfo, RpcError> {
        let is_found = |info: &TransactionInfo| info.status != "NOT_FOUND";
        Ok(self.call_dated("getTransaction", json!({"hash": hash}), is_found).await?.result)
    }

    /// Enforces the envelope's authorizations where it has any.
    pub(crate) async fn simulate(
        self,
        envelope: &TransactionEnvelope,
        purpose: Purpose,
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
        let holds_anyway: fn(&Answer) -> bool = match purpose {
            Purpose::Reading => |_| false,
            Purpose::Sizing => |answer| answer.error.as_ref().is_none_or(String::is_empty),
        };
        let answer = self.call_dated("simulateTransaction", params, holds_anyway).await?.result;
        let failed = |log: &str| {
            let mut failure = Failure::of(log, answer.latest_ledger);
            failure.summary = self.node.access.redact(&failure.summary);
            Ok(Simulation::Failed(failure))
        };
        if let Some(error) = answer.error.filter(|error| !error.is_empty()) {
            return failed(&error);
        }
        if answer.restore_preamble.is_some() {
            return failed("archived state must be restored first");
        }
        let resources: SorobanTransactionData =
            self.node.decode(&answer.transaction_data.ok_or(RpcError::Malformed)?)?;
        let returned =
            answer.results.iter().flatten().next().map(|first| self.node.decode(&first.xdr));
        Ok(Simulation::Passed {
            resource_fee: resources.resource_fee.try_into().map_err(|_| RpcError::Malformed)?,
            resources: Box::new(resources),
            returned: returned.transpose()?,
            latest_ledger: answer.latest_ledger.ok_or(RpcError::Malformed)?,
        })
    }
}
