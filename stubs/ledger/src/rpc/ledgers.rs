//! `getLedgers`: the headers that the RPC remembers, a page at a time.

use serde::Deserialize;
use serde_json::{Value, json};
use stellarsight_stub_wire::stellar::to_base64;

use super::{Answer, Fault, result};
use crate::chain::Chain;

// The real RPC's limits.
const PAGE_DEFAULT: usize = 50;
const PAGE_MAX: usize = 200;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Request {
    start_ledger: Option<u32>,
    pagination: Option<Pagination>,
}

#[derive(Default, Deserialize)]
struct Pagination {
    /// The last ledger of the page before.
    cursor: Option<String>,
    limit: Option<usize>,
}

pub(super) fn get(chain: &Chain, request: Request) -> Answer {
    let Pagination { cursor, limit } = request.pagination.unwrap_or_default();
    let (oldest, latest) = (chain.history.oldest_ledger(), chain.latest);
    let outside = |what: &str| {
        Fault::invalid_request(format!(
            "{what} must be between the oldest ledger: {oldest} and the latest ledger: {latest} \
             for this rpc instance"
        ))
    };
    let cursor = cursor.filter(|cursor| !cursor.is_empty());
    let first = match (cursor, request.start_ledger.unwrap_or(0)) {
        (None, first) if (oldest..=latest).contains(&first) => first,
        (None, _) => return Err(outside("start ledger")),
        (Some(cursor), 0) => {
            let last: u32 = cursor.parse().map_err(|_| Fault::invalid_params("invalid cursor"))?;
            if !(oldest - 1..=latest).contains(&last) {
                return Err(outside("cursor"));
            }
            last + 1
        }
        (Some(_), _) => {
            return Err(Fault::invalid_request("startLedger and cursor cannot both be set"));
        }
    };
    let limit = limit.filter(|limit| *limit > 0).unwrap_or(PAGE_DEFAULT);
    if limit > PAGE_MAX {
        return Err(Fault::invalid_request(format!("limit must not exceed {PAGE_MAX}")));
    }

    let ledgers = Vec::from_iter((first..=latest).take(limit).map(|at| describe(chain, at)));
    let last = first - 1 + ledgers.len() as u32;
    // Only this method gives the window's close times as numbers.
    result(&json!({
        "ledgers": ledgers,
        "latestLedger": latest,
        "latestLedgerCloseTime": chain.close_time(latest),
        "oldestLedger": oldest,
        "oldestLedgerCloseTime": chain.close_time(oldest),
        "cursor": last.to_string(),
    }))
}

fn describe(chain: &Chain, sequence: u32) -> Value {
    let (entry, meta) = chain.closed(sequence);
    json!({
        "hash": hex::encode(entry.hash.0),
        "sequence": sequence,
        "ledgerCloseTime": chain.close_time(sequence).to_string(),
        "headerXdr": to_base64(&entry),
        "metadataXdr": to_base64(&meta),
    })
}
