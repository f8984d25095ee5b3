//! `getEvents`.

use serde_json::{Value, json};
use stellar_xdr::{ScAddress, ScVal};
use stellarsight_stub_wire::stellar::{Asset, Authorization, symbol, to_base64};

use crate::support::{START, Town, xdr};

fn amounts(page: &Value) -> Vec<i128> {
    let events = page["events"].as_array().expect("events");
    events.iter().map(|event| xdr::<ScVal>(&event["value"]).try_into().expect("i128")).collect()
}

async fn pay(town: &Town, amount: i128) {
    town.settle(Authorization { amount, ..town.authorization() }).await;
}

async fn after(town: &Town, page: &Value, limit: usize) -> Value {
    let pagination = json!({ "cursor": page["cursor"], "limit": limit });
    town.call("getEvents", json!({ "pagination": pagination })).await
}

#[tokio::test(start_paused = true)]
async fn filters_choose_by_type_contract_and_topic() {
    let town = Town::new();
    let lumens = town.network.contract_address(&Asset::Native);
    pay(&town, 1).await;
    town.settle(Authorization { asset: &lumens, amount: 2, ..town.authorization() }).await;
    let transfer = to_base64(&ScVal::from(symbol("transfer")));
    let payer = to_base64(&ScVal::Address(ScAddress::Account(town.payer.account_id())));

    for (filters, expected) in [
        (json!([]), vec![1, 2]),
        (json!([{ "type": "contract", "contractIds": [lumens] }]), vec![2]),
        (json!([{ "type": "system" }]), vec![]),
        (json!([{ "type": "system" }, { "contractIds": [town.contract] }]), vec![1]),
        (json!([{ "topics": [[transfer, payer, "*", "*"]] }]), vec![1, 2]),
        (json!([{ "topics": [[transfer, payer, "*"]] }]), vec![]),
        (json!([{ "topics": [[transfer, "*", payer, "*"]] }]), vec![]),
        (json!([{ "topics": [[payer], [transfer, "**"]] }]), vec![1, 2]),
    ] {
        let page =
            town.call("getEvents", json!({ "startLedger": START, "filters": filters })).await;
        assert_eq!(amounts(&page), expected, "{filters}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_cursor_misses_nothing_and_repeats_nothing() {
    let town = Town::new();
    for amount in 1..=3 {
        pay(&town, amount).await;
    }
    let first = json!({ "startLedger": START - 5, "pagination": { "limit": 2 } });
    let first = town.call("getEvents", first).await;
    assert_eq!(amounts(&first), [1, 2]);
    assert_eq!(first["cursor"], "0004294967296008192-0000000000");
    let second = after(&town, &first, 2).await;
    assert_eq!(amounts(&second), [3]);

    pay(&town, 4).await;
    town.ledger.advance(1);
    pay(&town, 5).await;
    assert_eq!(amounts(&after(&town, &second, 10).await), [4, 5]);
}

#[tokio::test(start_paused = true)]
async fn a_search_stops_before_its_end_ledger_and_after_ten_thousand() {
    let town = Town::new();
    pay(&town, 1).await;
    town.ledger.advance(1);
    pay(&town, 2).await;
    town.ledger.advance(9_999);
    pay(&town, 3).await;

    let bounded = json!({ "startLedger": START, "endLedger": START + 1 });
    assert_eq!(amounts(&town.call("getEvents", bounded).await), [1]);
    let open = town.call("getEvents", json!({ "startLedger": START })).await;
    assert_eq!(amounts(&open), [1, 2]);
    assert_eq!(amounts(&after(&town, &open, 10).await), [3]);
}

#[tokio::test(start_paused = true)]
async fn a_request_outside_the_real_limits_gets_the_real_error() {
    let town = Town::with(|config| config.retention_ledgers = 10);
    let range = "startLedger must be within the ledger range: 999991 - 1000000";
    let filtered = |filter| json!({ "startLedger": START, "filters": [filter] });
    for (params, code, message) in [
        (json!({ "startLedger": START - 10 }), -32600, range),
        (json!({ "startLedger": START + 1 }), -32600, range),
        (json!({}), -32602, "startLedger must be positive"),
        (
            json!({ "startLedger": START, "pagination": { "cursor": "1-1" } }),
            -32602,
            "ledger ranges and cursor cannot both be set",
        ),
        (
            json!({ "startLedger": START, "pagination": { "limit": 10_001 } }),
            -32602,
            "limit must not exceed 10000",
        ),
        (
            json!({ "startLedger": START, "filters": vec![json!({}); 6] }),
            -32602,
            "maximum 5 filters per request",
        ),
        (
            filtered(json!({ "contractIds": vec![&town.contract; 6] })),
            -32602,
            "filter 1 invalid: maximum 5 contract IDs per filter",
        ),
        (
            filtered(json!({ "topics": [vec!["*"; 5]] })),
            -32602,
            "filter 1 invalid: topic 1 invalid: topic cannot have more than 4 segments",
        ),
    ] {
        assert_eq!(town.refusal("getEvents", params).await, (code, message.to_owned()));
    }
}
