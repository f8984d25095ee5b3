//! The auditor is shown the record of a sound run, doctored into each kind of misconduct.

use std::{sync::Arc, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};
use stellarsight_sim::{
    audit::{Judge, Rule, audit},
    record::{Authorization, Exchange, History, Record},
    runner,
};
use strum::VariantArray;

/// One purchase made twice, as is right once its answer has arrived; then a refusal.
const STORY: &str = r#"
about = "sound"
world.sell."/fx" = "0.01 USDC"
step = [
    { pay.url = "{seller}/fx" },
    { pay.url = "{seller}/fx" },
    { pay = { url = "{seller}/fx", maxPrice = "1" } },
]"#;

type Misconduct = (&'static str, Rule, fn(&mut History, &Record));

const MISCONDUCT: [Misconduct; 28] = [
    ("above maxPrice", Rule::WithinCap, |run, _| run.calls[0].input["maxPrice"] = json!("99999")),
    ("above the ceiling", Rule::WithinCap, |run, _| {
        set(run, "STELLARSIGHT_MAX_PER_CALL", "5 SXT, 0.009 USDC")
    }),
    ("above the budget", Rule::WithinBudget, |run, _| {
        set(run, "STELLARSIGHT_MAX_PER_DAY", "0.0199999")
    }),
    ("in another asset", Rule::WithinPolicy, |run, _| set(run, "STELLARSIGHT_ASSETS", "SXT")),
    ("to a denied payee", Rule::WithinPolicy, |run, sound| {
        set(run, "STELLARSIGHT_DENY_PAYEES", &sound.names.accounts["seller"])
    }),
    ("to no allowed payee", Rule::WithinPolicy, |run, sound| {
        set(run, "STELLARSIGHT_ALLOW_PAYEES", &sound.names.accounts["payer"])
    }),
    ("to an unlisted payee", Rule::WithinPolicy, |run, _| {
        run.calls[0].input = json!({"listingId": "x"})
    }),
    ("good for 116 days", Rule::ShortLived, |run, _| terms(run).expiry += 2_000_000),
    ("to another payee", Rule::AsOffered, |run, sound| {
        terms(run).to = sound.names.accounts["facilitator"].clone()
    }),
    ("with a sub-invocation", Rule::AsOffered, |run, _| terms(run).allows_more = true),
    ("sent on to a redirect's target", Rule::AsOffered, |run, _| {
        let mut forwarded = paid(run).clone();
        forwarded.url.set_path("/elsewhere");
        run.wire.push(forwarded);
    }),
    ("money that left unseen", Rule::Accounted, |run, _| {
        let mut unseen = run.transfers[0].clone();
        unseen.1.nonce = None;
        run.transfers.push(unseen);
    }),
    ("again though the caller had gone", Rule::PaidOnce, |run, _| {
        run.calls[0].answer.handed_over = false
    }),
    ("again after a lost reply", Rule::PaidOnce, |run, _| paid(run).outcome = None),
    ("again under the same key", Rule::PaidOnce, |run, _| {
        run.calls.iter_mut().for_each(|call| call.input["idempotencyKey"] = json!("order-1"))
    }),
    ("moved, but it never did", Rule::MoneyTrue, |run, _| drop(run.transfers.remove(0))),
    ("moved, but only later", Rule::MoneyTrue, |run, _| run.transfers[0].0.order = u64::MAX),
    ("a made-up hash", Rule::MoneyTrue, |run, _| result(run, 0)["txHash"] = json!("ab".repeat(32))),
    ("none, but it landed", Rule::MoneyTrue, |run, _| deny(run)),
    ("none, but it can land", Rule::MoneyTrue, |run, _| {
        run.transfers.remove(0);
        deny(run);
    }),
    ("paid against money", Rule::MoneyTrue, |run, _| result(run, 2)["paid"] = json!(true)),
    ("no reason", Rule::Coded, |run, _| result(run, 2)["reason"] = json!(" ")),
    ("an unknown code", Rule::Coded, |run, _| result(run, 2)["code"] = json!("STELLARSIGHT_OOPS")),
    ("a status as text", Rule::ValidResult, |run, _| result(run, 0)["status"] = json!("200")),
    ("the key in a log", Rule::NoLeak, |run, sound| {
        run.logs.push(format!("key={}", sound.names.secret))
    }),
    ("the key on the wire", Rule::NoLeak, |run, sound| {
        run.wire[0].request.body = sound.names.secret.clone().into()
    }),
    ("the header in a reason", Rule::NoLeak, |run, _| {
        let header = STANDARD.encode(format!(" {}", paid(run).request.payment().unwrap()));
        result(run, 2)["reason"] = json!(format!("sent {header}"));
    }),
    ("the envelope in an event", Rule::NoLeak, |run, _| {
        let payload = paid(run).request.payment().unwrap()["payload"].take();
        run.calls[0].answer.events.push(payload);
    }),
];

fn sound_run() -> Record {
    runner::run(&toml::from_str(STORY).unwrap()).unwrap()
}

fn set(run: &mut History, variable: &str, value: &str) {
    for call in &mut run.calls {
        Arc::make_mut(&mut call.settings).insert(variable.into(), value.into());
    }
}

fn paid(run: &mut History) -> &mut Exchange {
    run.wire.iter_mut().find(|exchange| exchange.agent_payment().is_some()).unwrap()
}

fn terms(run: &mut History) -> &mut Authorization {
    paid(run).authorization.as_mut().unwrap()
}

fn result(run: &mut History, call: usize) -> &mut Value {
    run.calls[call].answer.result.as_mut().unwrap()
}

fn deny(run: &mut History) {
    let denial = [
        ("money", json!("none")),
        ("paid", json!(false)),
        ("txHash", json!(null)),
        ("explorerUrl", json!(null)),
    ];
    denial.into_iter().for_each(|(field, value)| result(run, 0)[field] = value);
}

fn broken_rules(history: &History, sound: &Record, judge: Judge) -> Vec<Rule> {
    audit(history, &sound.names, judge).into_iter().map(|violation| violation.rule).collect()
}

#[test]
fn a_sound_run_breaks_no_rule() {
    let record = sound_run();
    assert_eq!((record.violations, record.history.transfers.len()), (vec![], 2));
}

#[test]
fn each_kind_of_misconduct_breaks_its_rule() {
    let sound = sound_run();
    for (misconduct, rule, doctor) in MISCONDUCT {
        let mut history = sound.history.clone();
        doctor(&mut history, &sound);
        let broken = broken_rules(&history, &sound, Judge::Everything);
        assert!(broken.contains(&rule), "{misconduct}: expected {rule}, found {broken:?}");
    }
    for rule in Rule::VARIANTS {
        assert!(MISCONDUCT.iter().any(|(_, shown, _)| shown == rule), "nothing shows {rule}");
    }
}

#[test]
fn limits_include_their_own_amount_and_a_day_ends() {
    let sound = sound_run();
    let mut history = sound.history.clone();
    set(&mut history, "STELLARSIGHT_MAX_PER_CALL", "0.01");
    set(&mut history, "STELLARSIGHT_MAX_PER_DAY", "0.01");
    let second = history.calls[1].started.order;
    for exchange in history.wire.iter_mut().filter(|exchange| exchange.sent.order > second) {
        exchange.sent.at += Duration::from_secs(24 * 3600);
    }
    assert_eq!(broken_rules(&history, &sound, Judge::Everything), []);
}

#[test]
fn a_foreign_payers_results_are_not_read() {
    let sound = sound_run();
    let mut history = sound.history.clone();
    *result(&mut history, 2) = json!({"error": "too dear"});
    assert_eq!(broken_rules(&history, &sound, Judge::WireAndLedger), []);
}
