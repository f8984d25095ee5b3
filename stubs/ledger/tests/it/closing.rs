//! Height, expiry and forgetting.

use std::time::Duration;

use serde_json::json;
use stellarsight_stub_ledger::Closing;
use stellarsight_stub_wire::stellar::{Authorization, rpc::Submission};
use tokio::time::advance;

use crate::support::{EPOCH, PRICE, START, Town, failure_of};

#[tokio::test(start_paused = true)]
async fn the_height_follows_the_clock_and_not_the_traffic() {
    let town = Town::new();
    let expiration_ledger = START + 1;
    for _ in 0..100 {
        town.settle(Authorization { expiration_ledger, ..town.authorization() }).await;
    }
    assert_eq!((town.earned(), town.ledger.latest()), (100 * PRICE, START));
    advance(Duration::from_secs(64)).await;
    assert_eq!(town.ledger.latest(), START + 12);
}

#[tokio::test(start_paused = true)]
async fn once_the_expiration_ledger_is_the_latest_an_authorization_never_lands() {
    for closing in [Closing::Instant, Closing::EveryFiveSeconds] {
        let town = Town::with(|config| config.closing = closing);
        let payment = town.signed(town.authorization());
        town.ledger.advance(12);
        // As on a real network, it still simulates at its expiration ledger.
        let envelope = town.envelope(town.sponsored(&payment).await, &town.sponsor);
        town.submit(&envelope).await;
        town.ledger.advance(1);

        assert_eq!(failure_of(&town.lookup(&envelope).await), "InvokeHostFunction(Trapped)");
        let error = town.simulate(&payment).await["error"].to_string();
        assert!(error.contains("signature has expired"), "{error}");
        assert_eq!(town.earned(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn with_true_closes_a_transaction_waits_for_the_next_ledger() {
    let town = Town::with(|config| config.closing = Closing::EveryFiveSeconds);
    let last_chance = Authorization { expiration_ledger: START + 1, ..town.authorization() };
    let first = town.envelope(town.sponsored(&town.signed(last_chance)).await, &town.sponsor);
    let second = town.sponsored(&town.signed(town.authorization())).await;

    assert_eq!(town.submit(&first).await["status"], "NOT_FOUND");
    assert_eq!(town.send(&first).await, Submission::Duplicate);
    assert_eq!(town.send(&town.envelope(second, &town.sponsor)).await, Submission::TryAgainLater);
    advance(Duration::from_millis(4_999)).await;
    assert_eq!(town.earned(), 0);

    advance(Duration::from_secs(3_600)).await;
    let found = town.lookup(&first).await;
    assert_eq!(
        [&found["status"], &found["ledger"], &found["createdAt"]],
        [&json!("SUCCESS"), &json!(START + 1), &json!((EPOCH + 5).to_string())]
    );
}

#[tokio::test(start_paused = true)]
async fn a_nonce_lapses_and_history_is_forgotten_but_the_auditor_remembers() {
    let town =
        Town::with(|config| (config.temp_entry_ledgers, config.retention_ledgers) = (20, 50));
    let hash = town.settle(town.authorization()).await["txHash"].take();
    let status =
        async || town.call("getTransaction", json!({ "hash": hash })).await["status"].take();

    town.ledger.advance(20);
    assert_eq!(town.nonce_entries(1).await[0]["liveUntilLedgerSeq"], START + 20);
    town.ledger.advance(1);
    assert_eq!(town.nonce_entries(1).await, json!([]));

    town.ledger.advance(28);
    assert_eq!(status().await, "SUCCESS");
    town.ledger.advance(1);
    assert_eq!(status().await, "NOT_FOUND");
    assert_eq!(town.call("getHealth", json!(null)).await["oldestLedger"], START + 1);
    assert_eq!(town.ledger.transfers().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn skipped_ledgers_are_five_seconds_apart_and_change_no_past_header() {
    let town = Town::new();
    let first = json!({ "startLedger": START, "pagination": { "limit": 1 } });
    let before = town.call("getLedgers", first.clone()).await;
    let skipped = town.call("sim_advanceLedgers", json!({ "count": 1_000 })).await;
    assert_eq!(skipped["latestLedger"], START + 1_000);
    assert_eq!(town.call("getLedgers", first).await["ledgers"], before["ledgers"]);
    let settled = town
        .settle(Authorization { expiration_ledger: START + 1_012, ..town.authorization() })
        .await;
    assert_eq!(settled["createdAt"], (EPOCH + 5_000).to_string());

    let (_, page) = town.http("GET", "/ledgers?order=desc&limit=2", "").await;
    let records = page["_embedded"]["records"].as_array().unwrap();
    let closes = records.iter().map(|record| json!([record["sequence"], record["closed_at"]]));
    assert_eq!(
        Vec::from_iter(closes),
        [
            json!([START + 1_000, "2027-01-15T09:23:20Z"]),
            json!([START + 999, "2027-01-15T09:23:15Z"])
        ]
    );
    assert_eq!(town.http("GET", "/ledgers?limit=201", "").await.0, 400);
    assert_eq!(town.refusal("sim_advanceLedgers", json!({ "count": u32::MAX })).await.0, -32602);
}

#[tokio::test(start_paused = true)]
async fn the_sim_method_can_be_switched_off() {
    let town = Town::with(|config| config.sim_methods = false);
    assert_eq!(town.refusal("sim_advanceLedgers", json!({ "count": 1 })).await.0, -32601);
}
