//! The ledger's three witnesses of a payment: the live nonce, transfer events, transaction meta.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};
use stellar_xdr::{LedgerEntryChange, LedgerEntryData, ScAddress, ScVal, TransactionMeta};

use crate::{
    Rpc, RpcError,
    exact::Transfer,
    reply::last_number,
    xdr::{encode, symbol},
};

/// Well under the RPC's limit of 10,000, so that a page fits our response limit.
const EVENTS_PER_PAGE: usize = 1000;
const EVENT_PAGES_MAX: usize = 1000;

/// Which nonces exist, as of one ledger.
pub struct LiveNonces {
    pub latest_ledger: u32,
    /// Each with the ledger that consumed it, where the node says.
    pub used: BTreeMap<i64, Option<u32>>,
}

/// The transactions that moved one token between two parties.
pub struct Transfers {
    /// One hash for each event, in order.
    pub hashes: Vec<String>,
    /// The list is complete up to this ledger.
    pub through_ledger: u32,
}

/// What a transaction that the node knows did with a payer's authorizations.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Landed {
    /// The nonces that it consumed; none if it failed.
    pub nonces: Vec<i64>,
    /// When its ledger closed, in Unix milliseconds.
    pub close_ms: Option<i64>,
}

/// Looks up at most 200 authorizations of one payer.
pub async fn nonces_live(rpc: Rpc<'_>, transfers: &[Transfer]) -> Result<LiveNonces, RpcError> {
    let keys: Vec<_> = transfers.iter().map(Transfer::nonce_key).collect();
    let answer = rpc.entries(&keys).await?;
    let mut used = BTreeMap::new();
    for (entry, ledger) in answer.entries {
        let nonce = transfers.first().and_then(|like| nonce_of(&entry, &like.payer));
        used.extend(nonce.map(|nonce| (nonce, ledger)));
    }
    Ok(LiveNonces { latest_ledger: answer.latest_ledger, used })
}

/// A transaction, as it concerns the payer of `like`. `None` where the node does not know it.
pub async fn transaction(
    rpc: Rpc<'_>,
    hash: &str,
    like: &Transfer,
) -> Result<Option<Landed>, RpcError> {
    let transaction = rpc.transaction(hash).await?;
    let nonces = match (transaction.status.as_str(), transaction.result_meta_xdr) {
        ("SUCCESS", Some(meta)) => nonces_consumed(&rpc.node.decode(&meta)?, &like.payer),
        ("FAILED", _) => Vec::new(),
        ("NOT_FOUND", _) => return Ok(None),
        _ => return Err(RpcError::Malformed),
    };
    Ok(Some(Landed { nonces, close_ms: transaction.created_at.map(|time| time.unix_ms) }))
}

/// The nonce entries of `payer` that a transaction wrote.
///
/// The envelope would not do: anyone can attach a signed entry to a transaction that never uses
/// it. The meta also looks the same under a fee bump or a wrapping contract.
pub fn nonces_consumed(meta: &TransactionMeta, payer: &ScAddress) -> Vec<i64> {
    let changes: Vec<_> = match meta {
        TransactionMeta::V3(meta) => meta.operations.iter().map(|op| &op.changes).collect(),
        TransactionMeta::V4(meta) => meta.operations.iter().map(|op| &op.changes).collect(),
        // Older forms predate Soroban.
        TransactionMeta::V0(_) | TransactionMeta::V1(_) | TransactionMeta::V2(_) => Vec::new(),
    };
    let written = |change: &LedgerEntryChange| match change {
        LedgerEntryChange::Created(entry) | LedgerEntryChange::Updated(entry) => {
            nonce_of(&entry.data, payer)
        }
        _ => None,
    };
    changes.into_iter().flat_map(|changes| changes.iter()).filter_map(written).collect()
}

fn nonce_of(entry: &LedgerEntryData, payer: &ScAddress) -> Option<i64> {
    let LedgerEntryData::ContractData(data) = entry else { return None };
    match &data.key {
        ScVal::LedgerKeyNonce(key) if data.contract == *payer => Some(key.nonce),
        _ => None,
    }
}

/// Every transfer with the token and the parties of `like`, from ledger `first` through `last`.
pub async fn transfers(
    rpc: Rpc<'_>,
    like: &Transfer,
    first: u32,
    last: u32,
) -> Result<Transfers, RpcError> {
    let from = encode(&ScVal::Address(like.payer.clone()))?;
    let to = encode(&ScVal::Address(like.pay_to.clone()))?;
    let name = |name| encode(&symbol(name)?);
    // A classic asset adds its name as a last topic, and calls a transfer to or from its issuer
    // a burn or a mint.
    let topics = json!([
        [name("transfer")?, from, to, "*"],
        [name("transfer")?, from, to],
        [name("burn")?, from, "*"],
        [name("mint")?, to, "*"],
    ]);
    let filters =
        json!([{"type": "contract", "contractIds": [like.asset.to_string()], "topics": topics}]);

    let mut position = json!({"startLedger": first, "endLedger": last.saturating_add(1)});
    let mut hashes = Vec::new();
    for _ in 0..EVENT_PAGES_MAX {
        let (page, limit) = page(rpc, position, &filters).await?;
        let goes_on = page.events.len() >= limit;
        let newest = page.events.last().filter(|newest| goes_on && newest.ledger <= last);
        let cursor = newest.map(|newest| page.cursor.unwrap_or_else(|| newest.id.clone()));
        let in_range = page.events.into_iter().filter(|event| event.ledger <= last);
        hashes.extend(in_range.map(|event| event.tx_hash));
        let Some(cursor) = cursor else {
            return Ok(Transfers { hashes, through_ledger: page.latest_ledger.min(last) });
        };
        position = json!({"pagination": {"cursor": cursor}});
    }
    Ok(Transfers { hashes, through_ledger: 0 })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Page {
    events: Vec<Event>,
    cursor: Option<String>,
    latest_ledger: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    id: String,
    ledger: u32,
    tx_hash: String,
}

/// The events from a range of ledgers or a cursor, and how many the page could hold.
pub(crate) async fn page(
    rpc: Rpc<'_>,
    mut params: Value,
    filters: &Value,
) -> Result<(Page, usize), RpcError> {
    params["filters"] = filters.clone();
    let mut limit = rpc.node.events_limit.lock().unwrap_or(EVENTS_PER_PAGE);
    loop {
        params["pagination"]["limit"] = limit.into();
        match rpc.call("getEvents", params.clone()).await {
            Ok(page) => return Ok((page, limit)),
            Err(error) => limit = smaller_limit(&error, limit).ok_or(error)?,
        }
        *rpc.node.events_limit.lock() = Some(limit);
    }
}

/// The operator's `max-events-limit`, where that is what the node refuses.
fn smaller_limit(error: &RpcError, asked: usize) -> Option<usize> {
    let RpcError::Refused(message) = error else { return None };
    let named = last_number(message.split_once("limit must not exceed")?.1)?;
    usize::try_from(named).ok().filter(|named| (1..asked).contains(named))
}
