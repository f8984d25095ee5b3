//! `getEvents`: ranges, cursors and pages.

use std::fmt;

use serde::Deserialize;
use serde_json::{Value, json};
use stellar_xdr::{ContractEvent, ContractEventBody};
use stellarsight_stub_wire::stellar::to_base64;

use super::{
    Answer, Fault,
    filter::{Filters, RawFilter},
    within_window,
};
use crate::{
    Closing,
    chain::{Chain, rfc3339},
    history::Record,
};

// The real RPC's limits.
const PAGE_DEFAULT: usize = 100;
const PAGE_MAX: usize = 10_000;
/// One call searches this many ledgers at most, so a short page need not be the last.
const SCAN_LEDGERS_MAX: u32 = 10_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Request {
    start_ledger: Option<u32>,
    /// The first ledger that is left out.
    end_ledger: Option<u32>,
    filters: Option<Vec<RawFilter>>,
    pagination: Option<Pagination>,
}

#[derive(Default, Deserialize)]
struct Pagination {
    cursor: Option<String>,
    limit: Option<usize>,
}

/// An event's place in history, written as its operation's total order id and its index.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Cursor {
    ledger: u32,
    transaction: u32,
    operation: u32,
    event: u32,
}

impl Cursor {
    const TRANSACTION_MAX: u32 = (1 << 20) - 1;
    const OPERATION_MAX: u32 = (1 << 12) - 1;

    /// Past all the events of a transaction. Transactions count from 1.
    fn after(ledger: u32, transaction: u32) -> Self {
        Self { ledger, transaction, operation: Self::OPERATION_MAX, event: u32::MAX }
    }

    fn parse(text: &str) -> Option<Self> {
        let (id, event) = text.split_once('-')?;
        let id: u64 = id.parse().ok()?;
        Some(Self {
            ledger: (id >> 32) as u32,
            transaction: (id >> 12) as u32 & Self::TRANSACTION_MAX,
            operation: id as u32 & Self::OPERATION_MAX,
            event: event.parse().ok()?,
        })
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = u64::from(self.ledger) << 32 | u64::from(self.transaction << 12 | self.operation);
        write!(f, "{id:019}-{:010}", self.event)
    }
}

pub(super) fn get(chain: &Chain, request: Request) -> Answer {
    let Pagination { cursor, limit } = request.pagination.unwrap_or_default();
    let [first, end] = [request.start_ledger, request.end_ledger].map(|at| at.filter(|at| *at > 0));
    let start = match (cursor, first, end) {
        (Some(cursor), None, None) => Cursor::parse(&cursor).ok_or("invalid event id in cursor"),
        (Some(_), ..) => Err("ledger ranges and cursor cannot both be set"),
        (None, Some(first), _) => Ok(Cursor::after(first, 0)),
        (None, None, _) => Err("startLedger must be positive"),
    };
    let start = start.map_err(Fault::invalid_params)?;
    let limit = limit.filter(|limit| *limit > 0).unwrap_or(PAGE_DEFAULT);
    if limit > PAGE_MAX {
        return Err(Fault::invalid_params(format!("limit must not exceed {PAGE_MAX}")));
    }
    let filters = Filters::read(request.filters).map_err(Fault::invalid_params)?;
    let (oldest, latest) = (chain.history.oldest_ledger(), chain.latest);
    if !(oldest..=latest).contains(&start.ledger) {
        let message = format!("startLedger must be within the ledger range: {oldest} - {latest}");
        return Err(Fault::invalid_request(message));
    }

    let last = latest.min(start.ledger + SCAN_LEDGERS_MAX - 1).min(end.unwrap_or(u32::MAX) - 1);
    let found: Vec<_> = (chain.history.since(start.ledger, start.transaction))
        .take_while(|record| record.ledger <= last)
        .flat_map(events_of)
        .filter(|(at, _, event)| *at > start && filters.take(event))
        .take(limit)
        .collect();
    let cursor = match found.get(limit - 1) {
        Some((at, ..)) => *at,
        // The latest ledger can still grow, and the next page must not skip what it gains.
        None if last == latest && chain.closing == Closing::Instant => {
            Cursor::after(last, chain.history.count_in(last))
        }
        None => Cursor::after(last, Cursor::TRANSACTION_MAX),
    };
    let events = Value::from_iter(found.into_iter().map(describe));
    within_window(chain, json!({ "events": events, "cursor": cursor.to_string() }))
}

type Found<'a> = (Cursor, &'a Record, &'a ContractEvent);

fn events_of(record: &Record) -> impl Iterator<Item = Found<'_>> {
    let (ledger, transaction) = (record.ledger, record.order);
    record.events.iter().zip(0..).flat_map(move |(events, operation)| {
        let place = move |event| Cursor { ledger, transaction, operation, event };
        events.iter().zip(0..).map(move |(event, index)| (place(index), record, event))
    })
}

fn describe((at, record, event): Found) -> Value {
    let ContractEventBody::V0(body) = &event.body;
    json!({
        "type": "contract",
        "ledger": at.ledger,
        "ledgerClosedAt": rfc3339(record.close_time),
        "contractId": event.contract_id.as_ref().map(ToString::to_string),
        "id": at.to_string(),
        "operationIndex": at.operation,
        "transactionIndex": at.transaction,
        "txHash": hex::encode(record.hash),
        "inSuccessfulContractCall": true,
        "topic": Value::from_iter(body.topics.iter().map(to_base64)),
        "value": to_base64(&body.data),
    })
}
