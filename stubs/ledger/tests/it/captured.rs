//! The ledger against captures of the public testnet.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use stellar_xdr::{TransactionEnvelope, TransactionExt};
use stellarsight_stub_ledger::Trustline;
use stellarsight_stub_wire::stellar::Asset;

use crate::support::{START, Town, XLM, failure_of, xdr};

fn capture(name: &str) -> Option<Value> {
    let path = format!("{}/../../../shared/data/testnet/{name}", env!("CARGO_MANIFEST_DIR"));
    let Ok(text) = std::fs::read_to_string(path) else {
        eprintln!("skipped: ../shared/data/testnet/{name} is absent");
        return None;
    };
    Some(serde_json::from_str(&text).expect("JSON"))
}

#[tokio::test(start_paused = true)]
async fn a_real_payment_settles_at_its_own_height_and_only_once() {
    let Some(captured) = capture("settled-payload.json") else { return };
    let payload = &captured["paymentPayload"];
    let TransactionEnvelope::Tx(real) = xdr(&payload["payload"]["transaction"]) else { panic!() };
    let payer = captured["expect"]["address"].as_str().unwrap();
    let seller = payload["accepted"]["payTo"].as_str().unwrap();
    // It was signed to last 120 s, which is 24 ledgers, until ledger 4,259,116.
    let town = Town::with(|config| config.start_ledger = 4_259_116 - 24);
    for (holder, balance) in [(payer, 250_000), (seller, 0)] {
        town.ledger.create_account(holder, 10 * XLM).unwrap();
        town.ledger.set_trustline(holder, &Asset::sxt(), Trustline::holding(balance)).unwrap();
    }
    // With the footprint, the resources and the fee that the real network's simulation gave it.
    let submit = async || {
        let mut tx = town.next_of(&town.sponsor, real.tx.operations.to_vec()).await;
        (tx.fee, tx.ext) = (real.tx.fee, real.tx.ext.clone());
        town.submit(&town.envelope(tx, &town.sponsor)).await
    };

    let ours = town.sponsored(&real.tx).await;
    let [TransactionExt::V1(ours), TransactionExt::V1(theirs)] = [&ours.ext, &real.tx.ext] else {
        panic!("no Soroban data");
    };
    assert_eq!(ours.resources.footprint, theirs.resources.footprint);
    assert_eq!(submit().await["status"], "SUCCESS");
    assert_eq!(failure_of(&submit().await), "InvokeHostFunction(Trapped)");

    let replay = town.simulate(&real.tx).await["error"].to_string();
    assert!(replay.contains("nonce already exists for address"), "{replay}");
    assert_eq!(town.ledger.balance(seller, &Asset::sxt()), Some(100_000));
    assert_eq!(town.ledger.transfers()[0].nonce, Some(2_171_347_318_856_102_110));
}

/// Each field with its JSON type. The captures were asked for XDR as JSON, so those differ by name.
fn shape(answer: &Value) -> BTreeSet<String> {
    let fields = answer.as_object().expect("an object").iter();
    let is_xdr = |name: &str| {
        name.ends_with("Json") || name.ends_with("Xdr") || matches!(name, "topic" | "value")
    };
    let typed = fields.filter(|(name, _)| !is_xdr(name));
    typed.map(|(name, value)| format!("{name}: {:?}", std::mem::discriminant(value))).collect()
}

#[tokio::test(start_paused = true)]
async fn answers_have_the_real_fields_and_types() {
    let (Some(transaction), Some(events)) =
        (capture("get-transaction-plain.json"), capture("get-events.json"))
    else {
        return;
    };
    let town = Town::new();
    assert_eq!(shape(&town.settle(town.authorization()).await), shape(&transaction["result"]));
    let page = town.call("getEvents", json!({ "startLedger": START })).await;
    assert_eq!(shape(&page), shape(&events["result"]));
    assert_eq!(shape(&page["events"][0]), shape(&events["result"]["events"][0]));
}
