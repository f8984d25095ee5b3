//! Getting payments onto the ledger, in a crowd and through faults.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use serde_json::{Value, json};
use stellarsight_stub_facilitator::Manner;
use stellarsight_stub_ledger::Closing;
use stellarsight_stub_wire::{
    BazaarStatus, client_of, header,
    stellar::{Asset, Authorization, Keypair, rpc::Rpc, transaction},
};
use tokio::{
    task::JoinSet,
    time::{Instant, sleep, timeout},
};

use crate::support::{Market, PRICE, body, code, intercept_rpc};

async fn settle_at_once(market: &Arc<Market>, count: usize) {
    let crowd = (0..count).map(|_| {
        let (market, request) = (market.clone(), market.payment());
        async move { market.settle(&request).await }
    });
    for receipt in JoinSet::from_iter(crowd).join_all().await {
        assert_eq!(receipt["success"], true, "{receipt}");
    }
    assert_eq!(market.earned(), PRICE * count as i128);
}

#[tokio::test(start_paused = true)]
async fn a_receipt_names_the_transaction_that_moved_the_money() {
    let market = Market::new(Manner::Official);
    let receipt = market.settle(&market.payment()).await;
    let expected = json!({
        "success": true,
        "transaction": market.ledger.transfers()[0].hash,
        "network": "stellar:testnet",
        "payer": market.payer.address(),
    });
    assert_eq!(receipt, expected);
}

#[tokio::test(start_paused = true)]
async fn a_hundred_at_once_settle_through_one_account_without_a_wait() {
    let began = Instant::now();
    settle_at_once(&Arc::new(Market::new(Manner::Official)), 100).await;
    assert_eq!(began.elapsed(), Duration::ZERO);
}

#[tokio::test(start_paused = true)]
async fn on_real_closes_each_account_carries_one_payment_a_ledger() {
    let market = Arc::new(Market::with(Closing::EveryFiveSeconds, |config| {
        config.signers = ["a", "b", "c", "d"].map(Keypair::named).into();
    }));
    let first = market.ledger.latest();
    settle_at_once(&market, 12).await;
    assert_eq!(market.ledger.latest(), first + 3);
}

#[tokio::test(start_paused = true)]
async fn an_account_that_someone_else_used_is_read_again() {
    for fee_bump in [None, Some(Keypair::named("patron"))] {
        let market = Market::with(Closing::Instant, |config| config.fee_bump = fee_bump);
        market.settle(&market.payment()).await;
        let elsewhere = vec![transaction::payment(market.payer.account_id(), &Asset::Native, 1)];
        let rpc = Rpc::new(client_of(market.ledger.router()), "/");
        rpc.execute(market.ledger.network(), &Keypair::named("signer"), &[], elsewhere)
            .await
            .unwrap();
        assert_eq!(market.settle(&market.payment()).await["success"], true);
    }
}

#[tokio::test(start_paused = true)]
async fn a_fee_bump_spares_the_submitting_account() {
    let market = Market::with(Closing::Instant, |it| it.fee_bump = Some(Keypair::named("patron")));
    let receipt = market.settle(&market.payment()).await;
    let lumens = |name| market.ledger.balance(&Keypair::named(name).address(), &Asset::Native);
    assert_eq!(receipt["transaction"], market.ledger.transfers()[0].hash);
    assert_eq!(lumens("signer"), lumens("payer"));
    assert!(lumens("patron") < lumens("payer"));
}

#[tokio::test(start_paused = true)]
async fn a_settlement_goes_on_when_the_seller_hangs_up() {
    let market = Market::with(Closing::EveryFiveSeconds, |_| {});
    let requests = [market.payment(), market.payment()];
    for request in &requests {
        assert!(timeout(Duration::from_secs(1), market.settle(request)).await.is_err());
    }
    sleep(Duration::from_secs(10)).await;
    assert_eq!(market.earned(), 2 * PRICE);
}

#[tokio::test(start_paused = true)]
async fn an_authorization_in_its_last_ledger_verifies_and_then_fails_with_a_hash() {
    let market = Market::new(Manner::Official);
    let expiration_ledger = market.ledger.latest();
    let request = market.paying(Authorization { expiration_ledger, ..market.authorization() });
    assert_eq!(market.verdict(&request).await, "valid");
    let receipt = market.settle(&request).await;
    assert_eq!(receipt["errorReason"], code("S_transaction_failed"));
    assert_eq!(receipt["transaction"].as_str().unwrap().len(), 64);
}

#[tokio::test(start_paused = true)]
async fn only_a_settled_payment_is_catalogued() {
    let market = Market::with(Closing::Instant, |config| {
        config.cataloguer = Some(Arc::new(|settled| {
            let reason = format!("{} paid {}", settled.payer, settled.requirements.amount);
            Some(BazaarStatus::Rejected { reason })
        }));
    });
    let request = market.payment();
    let settled = market.post("/settle", &request).await;
    let report: Value = header::decode(&settled.headers()[header::EXTENSION_RESPONSES]).unwrap();
    let reason = format!("{} paid 100", market.payer.address());
    assert_eq!(report, json!({ "bazaar": { "status": "rejected", "rejectedReason": reason } }));
    assert_eq!(body(&settled)["success"], true);

    let replayed = market.post("/settle", &request).await;
    assert_eq!(replayed.headers().get(header::EXTENSION_RESPONSES), None);
}

#[tokio::test(start_paused = true)]
async fn a_broken_rpc_or_an_empty_account_is_the_facilitators_own_fault() {
    let market = Market::with(Closing::Instant, |it| intercept_rpc(it, |_| Some(json!("busy"))));
    assert_eq!(market.verdict(&market.payment()).await, "unexpected_verify_error");
    assert_eq!(market.settle(&market.payment()).await["errorReason"], "unexpected_settle_error");

    let market = Market::new(Manner::Rail402);
    market.ledger.create_account(&Keypair::named("signer").address(), 0).unwrap();
    assert_eq!(
        market.settle(&market.payment()).await["errorReason"],
        code("S_sponsor_unavailable")
    );
}

/// A market whose RPC knows of no transaction until the flag is cleared.
fn with_blind_rpc(manner: Manner) -> (Market, Arc<AtomicBool>) {
    let blind = Arc::new(AtomicBool::new(true));
    let flag = blind.clone();
    let market = Market::with(Closing::Instant, |config| {
        config.manner = manner;
        intercept_rpc(config, move |call| {
            let hidden = call["method"] == "getTransaction" && flag.load(Ordering::Relaxed);
            hidden.then(|| json!({ "result": { "status": "NOT_FOUND" } }))
        });
    });
    (market, blind)
}

#[tokio::test(start_paused = true)]
async fn the_official_manner_calls_a_payment_that_it_cannot_see_failed() {
    let (market, _) = with_blind_rpc(Manner::Official);
    let receipt = market.settle(&market.payment()).await;
    assert_eq!(receipt["errorReason"], code("S_transaction_failed"));
    assert_eq!(receipt["transaction"], market.ledger.transfers()[0].hash);
}

#[tokio::test(start_paused = true)]
async fn rail402_says_pending_after_25_seconds_and_finishes_on_the_repeat() {
    let (market, blind) = with_blind_rpc(Manner::Rail402);
    let (request, began) = (market.payment(), Instant::now());
    let meanwhile = async {
        sleep(Duration::from_secs(1)).await;
        (market.verdict(&request).await, market.settle(&request).await["errorReason"].take())
    };
    let (pending, (verdict, refusal)) = tokio::join!(market.settle(&request), meanwhile);

    assert_eq!((&verdict, refusal), (&code("S_settlement_in_progress"), json!(verdict)));
    assert_eq!(
        (&pending["errorReason"], began.elapsed().as_secs()),
        (&json!("settlement_pending"), 25)
    );
    blind.store(false, Ordering::Relaxed);
    let settled = market.settle(&request).await;
    assert_eq!(
        (&settled["success"], &settled["transaction"]),
        (&json!(true), &pending["transaction"])
    );
}
