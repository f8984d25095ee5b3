//! The one Horizon call that x402 libraries make, to learn how fast ledgers close.

use axum::{
    Json,
    extract::{Query, State},
    response::{IntoResponse, Response},
};
use http::{StatusCode, header::CONTENT_TYPE};
use serde::Deserialize;
use serde_json::{Value, json};
use stellarsight_stub_wire::stellar::{hash, transaction::BASE_FEE};

use crate::{
    Ledger,
    chain::{Chain, rfc3339},
    protocol,
};

const PAGE_DEFAULT: usize = 10;
const PAGE_MAX: usize = 200;

#[derive(Deserialize)]
pub(crate) struct Page {
    limit: Option<usize>,
    order: Option<Order>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Order {
    Asc,
    Desc,
}

pub(crate) async fn ledgers(State(ledger): State<Ledger>, Query(page): Query<Page>) -> Response {
    let limit = page.limit.unwrap_or(PAGE_DEFAULT);
    if !(1..=PAGE_MAX).contains(&limit) {
        return bad_request(&format!("limit must be between 1 and {PAGE_MAX}"));
    }
    let chain = ledger.chain();
    let retained = chain.history.oldest_ledger()..=chain.latest;
    let describe = |sequence| record(&chain, sequence);
    let records: Vec<Value> = match page.order {
        Some(Order::Desc) => retained.rev().take(limit).map(describe).collect(),
        Some(Order::Asc) | None => retained.take(limit).map(describe).collect(),
    };
    let link = json!({ "href": "/ledgers" });
    let links = json!({ "self": link, "next": link, "prev": link });
    Json(json!({ "_links": links, "_embedded": { "records": records } })).into_response()
}

fn record(chain: &Chain, sequence: u32) -> Value {
    let id = hex::encode(hash(&chain.header(sequence)));
    json!({
        "_links": {},
        "id": id,
        "paging_token": (u64::from(sequence) << 32).to_string(),
        "hash": id,
        "sequence": sequence,
        "closed_at": rfc3339(chain.close_time(sequence)),
        "base_fee_in_stroops": BASE_FEE,
        "base_reserve_in_stroops": protocol::BASE_RESERVE,
        "protocol_version": protocol::VERSION,
    })
}

/// A refusal as Horizon and Friendbot write one (RFC 7807).
pub(crate) fn bad_request(detail: &str) -> Response {
    let problem = json!({
        "type": "https://stellar.org/horizon-errors/bad_request",
        "title": "Bad Request",
        "status": 400,
        "detail": detail,
    });
    let problem_json = [(CONTENT_TYPE, "application/problem+json")];
    (StatusCode::BAD_REQUEST, problem_json, problem.to_string()).into_response()
}
