//! A client for any Stellar RPC, local or public.

use std::time::Duration;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use stellar_xdr::{
    AccountId, DiagnosticEvent, LedgerEntryData, LedgerKey, LedgerKeyAccount, Operation,
    OperationBody, SorobanTransactionData, TransactionEnvelope, TransactionResult,
    TransactionResultResult,
};
use tokio::time::{Instant, sleep, timeout};

use super::{Keypair, Network, from_base64, to_base64, transaction};
use crate::{Client, post_json};

/// A healthy RPC answers in well under a second.
const CALL_TIME_MAX: Duration = Duration::from_secs(10);
/// Polling starts quickly for a local ledger and slows down to suit a public one.
const POLL_PAUSE_MIN: Duration = Duration::from_millis(10);
const POLL_PAUSE_MAX: Duration = Duration::from_millis(500);
/// A dozen ledgers: a transaction that takes longer has been dropped.
const INCLUSION_TIME_MAX: Duration = Duration::from_secs(60);
/// Stroops over the least fee, for a crowded public network. It charges only what it must.
const SURGE_BID: u32 = 100_000;

/// Why a call gave no usable answer.
#[derive(Debug, thiserror::Error)]
pub enum RpcError {
    #[error("the RPC did not answer {method}: {cause}")]
    Unreachable { method: String, cause: String },
    #[error("the RPC refused the call with code {code}: {message}")]
    Refused { code: i64, message: String },
    #[error("the RPC's answer is malformed: {0}")]
    Malformed(String),
    #[error("the account {0} does not exist")]
    NoAccount(AccountId),
    #[error("the transaction did not succeed: {0}")]
    Unsuccessful(String),
}

impl From<stellar_xdr::Error> for RpcError {
    fn from(error: stellar_xdr::Error) -> Self {
        Self::Malformed(error.to_string())
    }
}

/// What the host made of a transaction that was not submitted.
#[derive(Debug)]
pub struct Simulation {
    pub latest_ledger: u32,
    /// The host's error and event log, if the call failed.
    pub outcome: Result<Simulated, String>,
}

/// A simulation that succeeded.
#[derive(Debug)]
pub struct Simulated {
    pub resources: SorobanTransactionData,
    pub events: Vec<DiagnosticEvent>,
    pub needs_restore: bool,
}

/// The network's first word on a submitted transaction.
#[derive(Debug, PartialEq, Eq)]
pub enum Submission {
    Pending,
    Duplicate,
    TryAgainLater,
    Refused(TransactionResultResult),
}

/// What became of a submitted transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Status {
    Success,
    Failed,
    NotFound,
}

/// A Stellar RPC at a URL.
#[derive(Clone)]
pub struct Rpc {
    client: Client,
    url: String,
}

impl Rpc {
    pub fn new(client: Client, url: impl Into<String>) -> Self {
        Self { client, url: url.into() }
    }

    /// Calls any method and reads its result.
    pub async fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        params: Value,
    ) -> Result<T, RpcError> {
        #[derive(Deserialize)]
        struct Reply<T> {
            result: Option<T>,
            error: Option<Fault>,
        }
        #[derive(Deserialize)]
        struct Fault {
            code: i64,
            message: String,
        }

        let unreachable = |cause| RpcError::Unreachable { method: method.to_owned(), cause };
        let mut request = json!({ "jsonrpc": "2.0", "id": 1, "method": method });
        request["params"] = params;
        let answer = timeout(CALL_TIME_MAX, post_json(&self.client, &self.url, &request))
            .await
            .map_err(|_| unreachable("it timed out".to_owned()))?
            .map_err(|cause| unreachable(cause.to_string()))?;
        if !answer.status().is_success() {
            return Err(unreachable(format!("HTTP {}", answer.status())));
        }
        let reply: Reply<T> = serde_json::from_slice(answer.body())
            .map_err(|error| RpcError::Malformed(error.to_string()))?;
        match (reply.result, reply.error) {
            (_, Some(Fault { code, message })) => Err(RpcError::Refused { code, message }),
            (Some(result), None) => Ok(result),
            (None, None) => Err(RpcError::Malformed("it has no result".to_owned())),
        }
    }

    pub async fn latest_ledger(&self) -> Result<u32, RpcError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Health {
            latest_ledger: u32,
        }
        Ok(self.call::<Health>("getHealth", Value::Null).await?.latest_ledger)
    }

    /// The live entry under a key.
    pub async fn entry(&self, key: &LedgerKey) -> Result<Option<LedgerEntryData>, RpcError> {
        #[derive(Deserialize)]
        struct Found {
            entries: Option<Vec<Entry>>,
        }
        #[derive(Deserialize)]
        struct Entry {
            xdr: String,
        }
        let found: Found =
            self.call("getLedgerEntries", json!({ "keys": [to_base64(key)] })).await?;
        Ok(found
            .entries
            .iter()
            .flatten()
            .next()
            .map(|entry| from_base64(&entry.xdr))
            .transpose()?)
    }

    /// The sequence number that the account's next transaction must have.
    pub async fn next_sequence(&self, account_id: AccountId) -> Result<i64, RpcError> {
        let key = LedgerKey::Account(LedgerKeyAccount { account_id: account_id.clone() });
        match self.entry(&key).await? {
            Some(LedgerEntryData::Account(account)) => Ok(account.seq_num.0.saturating_add(1)),
            _ => Err(RpcError::NoAccount(account_id)),
        }
    }

    /// Simulates a base64 transaction envelope.
    pub async fn simulate(&self, envelope: &str) -> Result<Simulation, RpcError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Answer {
            latest_ledger: u32,
            error: Option<String>,
            #[serde(default)]
            transaction_data: String,
            events: Option<Vec<String>>,
            restore_preamble: Option<Value>,
        }
        let answer: Answer =
            self.call("simulateTransaction", json!({ "transaction": envelope })).await?;
        let events = answer.events.iter().flatten().map(|event| from_base64(event));
        let outcome = match answer.error {
            Some(error) => Err(error),
            None => Ok(Simulated {
                resources: from_base64(&answer.transaction_data)?,
                events: events.collect::<Result<_, _>>()?,
                needs_restore: answer.restore_preamble.is_some(),
            }),
        };
        Ok(Simulation { latest_ledger: answer.latest_ledger, outcome })
    }

    pub async fn send(&self, envelope: &TransactionEnvelope) -> Result<Submission, RpcError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Answer {
            status: String,
            #[serde(default)]
            error_result_xdr: String,
        }
        let answer: Answer =
            self.call("sendTransaction", json!({ "transaction": to_base64(envelope) })).await?;
        Ok(match answer.status.as_str() {
            "PENDING" => Submission::Pending,
            "DUPLICATE" => Submission::Duplicate,
            "TRY_AGAIN_LATER" => Submission::TryAgainLater,
            _ => Submission::Refused(
                from_base64::<TransactionResult>(&answer.error_result_xdr)?.result,
            ),
        })
    }

    /// Polls until a ledger holds the transaction. A failed poll is retried, so an error is the
    /// last poll's, and [`Status::NotFound`] means that the time ran out.
    pub async fn wait_for(&self, hash: &str, patience: Duration) -> Result<Status, RpcError> {
        #[derive(Deserialize)]
        struct Answer {
            status: Status,
        }
        let deadline = Instant::now() + patience;
        let mut pause = POLL_PAUSE_MIN;
        loop {
            let answer = self.call::<Answer>("getTransaction", json!({ "hash": hash })).await;
            let status = answer.map(|answer| answer.status);
            if matches!(status, Ok(Status::Success | Status::Failed)) || Instant::now() >= deadline
            {
                return status;
            }
            sleep(if status.is_ok() { pause } else { POLL_PAUSE_MAX }).await;
            pause = POLL_PAUSE_MAX.min(pause * 2);
        }
    }

    /// Builds, signs and submits a transaction from `source`, and gives its hash once it has
    /// succeeded. `cosigners` are the sources of single operations.
    pub async fn execute(
        &self,
        network: &Network,
        source: &Keypair,
        cosigners: &[&Keypair],
        operations: Vec<Operation>,
    ) -> Result<String, RpcError> {
        let invokes_host =
            operations.iter().any(|op| matches!(op.body, OperationBody::InvokeHostFunction(_)));
        let sequence = self.next_sequence(source.account_id()).await?;
        let mut tx = transaction::build(source.account_id(), sequence, operations);
        tx.fee = tx.fee.saturating_add(SURGE_BID);
        if invokes_host {
            let simulation = self.simulate(&to_base64(&TransactionEnvelope::from(&tx))).await?;
            let simulated = simulation.outcome.map_err(RpcError::Unsuccessful)?;
            tx = transaction::with_resources(tx, simulated.resources);
        }
        let signers = [&[source], cosigners].concat();
        let envelope = TransactionEnvelope::Tx(transaction::sign(tx, &signers, network));
        let hash = hex::encode(transaction::hash(&envelope, network));
        match self.send(&envelope).await? {
            Submission::Pending | Submission::Duplicate => {}
            refusal => return Err(RpcError::Unsuccessful(format!("{refusal:?}"))),
        }
        match self.wait_for(&hash, INCLUSION_TIME_MAX).await? {
            Status::Success => Ok(hash),
            status => Err(RpcError::Unsuccessful(format!("{hash} is {status:?}"))),
        }
    }
}
