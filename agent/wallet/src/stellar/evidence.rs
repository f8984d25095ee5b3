//! The ledger's three witnesses of a payment: the live nonce, transfer events, transaction meta.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;
use stellar_xdr::{
    AccountId, LedgerEntryChange, LedgerEntryData, ScAddress, ScVal, TransactionMeta,
};

use super::{Authorization, Rpc, RpcError, authorization::symbol, decode, encode};

/// Well under the RPC's limit of 10,000, so that a page fits our response limit.
const EVENTS_PER_PAGE: usize = 1000;
const EVENT_PAGES_MAX: usize = 100;

/// Which nonces exist, as of one ledger.
pub(crate) struct LiveNonces {
    pub(crate) latest_ledger: u32,
    /// Each with the ledger that consumed it, where the node says.
    pub(crate) used: BTreeMap<i64, Option<u32>>,
}

/// The transactions that moved one token between two parties.
pub(crate) struct Transfers {
    /// One hash for each event, in order.
    pub(crate) hashes: Vec<String>,
    /// The list is complete up to this ledger.
    pub(crate) through_ledger: u32,
}

/// Looks up at most 200 authorizations of one payer.
pub(crate) async fn nonces_live(
    rpc: Rpc<'_>,
    payer: &AccountId,
    authorizations: impl Iterator<Item = &Authorization>,
) -> Result<LiveNonces, RpcError> {
    let keys: Vec<_> = authorizations.map(Authorization::nonce_key).collect();
    let answer = rpc.entries(&keys).await?;
    let entries = answer.decoded()?;
    let used =
        entries.iter().filter_map(|(entry, ledger)| Some((nonce_of(entry, payer)?, *ledger)));
    Ok(LiveNonces { latest_ledger: answer.latest_ledger, used: used.collect() })
}

/// The payer's nonces that a transaction consumed. `None` where the node does not know it.
pub(crate) async fn transaction_nonces(
    rpc: Rpc<'_>,
    hash: &str,
    payer: &AccountId,
) -> Result<Option<Vec<i64>>, RpcError> {
    let transaction = rpc.transaction(hash).await?;
    match (transaction.status.as_str(), transaction.result_meta_xdr) {
        ("SUCCESS", Some(meta)) => Ok(Some(nonces_consumed(&decode(&meta)?, payer))),
        ("FAILED", _) => Ok(Some(Vec::new())),
        ("NOT_FOUND", _) => Ok(None),
        _ => Err(RpcError::Malformed),
    }
}

/// The nonce entries of `payer` that a transaction wrote.
///
/// The envelope would not do: anyone can attach a signed entry to a transaction that never uses
/// it. The meta also looks the same under a fee bump or a wrapping contract.
pub fn nonces_consumed(meta: &TransactionMeta, payer: &AccountId) -> Vec<i64> {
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

fn nonce_of(entry: &LedgerEntryData, payer: &AccountId) -> Option<i64> {
    let LedgerEntryData::ContractData(data) = entry else { return None };
    match (&data.contract, &data.key) {
        (ScAddress::Account(owner), ScVal::LedgerKeyNonce(key)) if owner == payer => {
            Some(key.nonce)
        }
        _ => None,
    }
}

/// Every transfer with the token and the parties of `like`, from ledger `first` through `last`.
pub(crate) async fn transfers(
    rpc: Rpc<'_>,
    like: &Authorization,
    first: u32,
    last: u32,
) -> Result<Transfers, RpcError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Page {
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

    let from = encode(&ScVal::Address(like.payer_address()))?;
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

    let mut params = json!({
        "startLedger": first,
        "endLedger": last.saturating_add(1),
        "filters": filters,
        "pagination": {"limit": EVENTS_PER_PAGE},
    });
    let mut hashes = Vec::new();
    for _ in 0..EVENT_PAGES_MAX {
        let page: Page = rpc.call("getEvents", params).await?;
        let goes_on = page.events.len() >= EVENTS_PER_PAGE;
        let newest = page.events.last().filter(|newest| goes_on && newest.ledger <= last);
        let cursor = newest.map(|newest| page.cursor.unwrap_or_else(|| newest.id.clone()));
        let in_range = page.events.into_iter().filter(|event| event.ledger <= last);
        hashes.extend(in_range.map(|event| event.tx_hash));
        let Some(cursor) = cursor else {
            return Ok(Transfers { hashes, through_ledger: page.latest_ledger.min(last) });
        };
        params =
            json!({"filters": filters, "pagination": {"limit": EVENTS_PER_PAGE, "cursor": cursor}});
    }
    Ok(Transfers { hashes, through_ledger: 0 })
}
