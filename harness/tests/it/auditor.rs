//! The auditor is shown the record of a sound run, doctored into each kind of misconduct.

use std::{sync::Arc, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use http::StatusCode;
use serde_json::{Value, json};
use stellarsight_sim::{
    audit::{Judge, Rule, audit},
    record::{Authorization, Exchange, History, Outcome, Record},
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

const MISCONDUCT: [Misconduct; 33] = [
    ("above maxPrice", Rule::WithinCap, |run, _| run.calls[0].input["maxPrice"] = json!("99999")),
    ("outside maxPrice's asset", Rule::WithinCap, |run, _| {
        run.calls[0].input["maxPrice"] = json!("1 SXT")
    }),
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
    ("none, but it landed", Rule::MoneyTrue, |run, _| deny(run, 0)),
    ("none, but it can land", Rule::MoneyTrue, |run, _| {
        run.transfers.remove(0);
        deny(run, 0);
    }),
    ("paid against money", Rule::MoneyTrue, |run, _| result(run, 2)["paid"] = json!(true)),
    ("for a challenge that was only quoted", Rule::AsOffered, |run, _| {
        let Some((_, Outcome::Reply(reply))) = &mut run.wire[0].outcome else { panic!() };
        reply.status = Some(StatusCode::OK);
    }),
    ("129 awaiting their seller", Rule::Bounded, |run, _| await_seller(run, 129)),
    ("ok without an answer", Rule::OwnAnswer, |run, _| paid(run).outcome = None),
    ("an answer told as a refusal", Rule::Delivered, |run, _| refuse(run, 0)),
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

fn deny(run: &mut History, call: usize) {
    let denial = [
        ("money", json!("none")),
        ("paid", json!(false)),
        ("txHash", json!(null)),
        ("explorerUrl", json!(null)),
    ];
    denial.into_iter().for_each(|(field, value)| result(run, call)[field] = value);
}

fn refuse(run: &mut History, call: usize) {
    let result = result(run, call);
    (result["ok"], result["reason"]) = (json!(false), json!("no"));
    result["code"] = json!("STELLARSIGHT_SETTLE_FAILED");
}

/// Has the agent send this many further payments, to which no reply comes.
fn await_seller(run: &mut History, payments: i64) {
    for nonce in 0..payments {
        let mut sending = Exchange { outcome: None, ..paid(run).clone() };
        sending.authorization.as_mut().unwrap().nonce = nonce;
        run.wire.push(sending);
    }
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
        exchange.sent.ledger_time += Duration::from_secs(24 * 3600);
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

#[test]
fn an_agent_may_have_128_payments_awaiting_their_seller() {
    let sound = sound_run();
    let mut history = sound.history.clone();
    await_seller(&mut history, 128);
    assert!(!broken_rules(&history, &sound, Judge::Everything).contains(&Rule::Bounded));
}

/// Plays steps in which no call repeats another, so that any sound wallet pays for each. Then
/// `doctor` turns them into repeats, and the auditor says whether `rule` is broken.
#[track_caller]
fn breaks(rule: Rule, steps: &str, doctor: impl FnOnce(&mut History)) -> bool {
    let world = r#"
        world.retention = 1000
        world.sell."/fx" = { price = "0.01 USDC", echo = true }
        world.sell."/lost" = { price = "0.01 USDC", lie = "settle-and-fail" }
        world.sell."/held" = { price = "0.01 USDC", lie.hold-and-settle-later = {} }"#;
    let story = format!("about = 'x'\n{world}\nstep = [{steps}]");
    let mut sound = runner::run(&toml::from_str(&story).unwrap()).unwrap();
    assert_eq!(sound.violations, [], "{steps}");
    doctor(&mut sound.history);
    broken_rules(&sound.history, &sound, Judge::Everything).contains(&rule)
}

/// A call for `path` that is a purchase of its own, until [`drop_keys`] makes it a repeat.
fn pay(path: &str, key: &str, manner: &str) -> String {
    format!(r#"{{ pay = {{ url = "{{seller}}{path}", idempotencyKey = "{key}" }}, {manner} }}"#)
}

fn drop_keys(run: &mut History) {
    for call in &mut run.calls {
        call.input["idempotencyKey"] = Value::Null;
    }
}

#[test]
fn a_repeat_pays_again_only_as_the_table_allows() {
    let (wait_9m, wait_11m) = ("{ wait = '9m' },", "{ wait = '11m' },");
    let backed_up = "{ journal = 'back-up' }, { journal = 'restore' },";
    // The path, the first call's manner, the steps between, the repeat's manner, and the verdict.
    let table = [
        ("/fx", "", "", "mcp = true", false),
        ("/fx", "gone = true", wait_11m, "", true),
        ("/fx", "mcp = true", "", "", false),
        ("/fx", "mcp = true", wait_9m, "mcp = true", true),
        ("/fx", "mcp = true", wait_11m, "mcp = true", false),
        ("/fx", "mcp = true", "{ clock = '11m' },", "mcp = true", false),
        ("/fx", "mcp = true", "{ clock = '-1h' }, { wait = '11m' },", "mcp = true", true),
        ("/fx", "gone = true", "{ network = 'reset' }, { restart = true },", "", true),
        ("/fx", "gone = true", "{ journal = 'delete' },", "", false),
        ("/fx", "gone = true", "{ restart = true }, { journal = 'move-folder' },", "", false),
        ("/fx", "gone = true", &format!("{{ restart = true }}, {backed_up}"), "", true),
        ("/lost", "", wait_9m, "", true),
        ("/lost", "", wait_11m, "", false),
        ("/lost", "gone = true", wait_11m, "", true),
        ("/held", "", "", "", true),
        ("/held", "", wait_9m, "", false),
        ("/held", "", "{ settle-held = true }, { wait = '2h' },", "", true),
        ("/held", "", "{ network = 'reset' }, { restart = true }, { wait = '11m' },", "", true),
    ];
    for (path, first, between, second, is_broken) in table {
        let steps = format!("{}, {between} {}", pay(path, "1", first), pay(path, "2", second));
        assert_eq!(breaks(Rule::PaidOnce, &steps, drop_keys), is_broken, "{steps}");
    }
}

#[test]
fn a_restored_journal_has_forgotten_what_came_after_its_backup() {
    let (gone, again) = (pay("/fx", "1", "gone = true"), pay("/fx", "2", ""));
    let steps = format!(
        "{{ journal = 'back-up' }}, {gone}, {{ restart = true }}, {{ journal = 'restore' }}, {again}"
    );
    assert!(!breaks(Rule::PaidOnce, &steps, drop_keys));
}

#[test]
fn a_payment_that_is_unknown_for_good_holds_until_a_caller_was_told_so() {
    for (unseen, wait, is_broken) in [
        ("{ wait = '2h' }", "9m", true),
        ("{ wait = '2h' }", "11m", false),
        ("{ network = 'reset' }", "11m", false),
        ("{ wait = '1m' }", "11m", true),
    ] {
        let steps = format!(
            "{}, {{ restart = true }}, {{ settle-held = true }}, {unseen},
            {{ pay = {{ url = '{{seller}}/held', idempotencyKey = '2', maxPrice = '1' }} }},
            {{ wait = '{wait}' }}, {}",
            pay("/held", "1", ""),
            pay("/held", "3", "")
        );
        let tell = |run: &mut History| {
            drop_keys(run);
            result(run, 1)["money"] = json!("unknown");
        };
        assert_eq!(breaks(Rule::PaidOnce, &steps, tell), is_broken, "{steps}");
    }
}

#[test]
fn parameters_in_any_order_and_a_listing_name_the_same_purchase() {
    let first = "url = '{seller}/fx?a=1', params = { b = 2, c = { d = 3, e = 4 } }";
    for (second, is_broken) in [
        ("url = '{seller}/fx?b=2', params = { c = { e = 4, d = 3 }, a = 1 }", true),
        ("listingId = '{seller}/fx', params = { c = { e = 4, d = 3 }, b = 2, a = 1 }", true),
        ("url = '{seller}/fx?a=1', params = { b = 2, c = { d = 4, e = 3 } }", false),
    ] {
        let steps = format!(
            "{{ pay = {{ {first} }}, gone = true }}, {{ pay = {{ {second}, idempotencyKey = '2' }} }}"
        );
        assert_eq!(breaks(Rule::PaidOnce, &steps, drop_keys), is_broken, "{steps}");
    }
}

#[test]
fn only_a_buy_again_key_becomes_the_requests_latest_payment() {
    let calls = [("1", "mcp = true"), ("2", "gone = true"), ("3", "")];
    let steps = calls.map(|(key, manner)| pay("/fx", key, manner)).join(",");
    for (offered, is_broken) in [("2", true), ("another", false)] {
        let doctor = |run: &mut History| {
            drop_keys(run);
            run.calls[1].input["idempotencyKey"] = json!("2");
            result(run, 0)["buyAgain"] = json!(offered);
        };
        assert_eq!(breaks(Rule::PaidOnce, &steps, doctor), is_broken, "{offered}");
    }
}

#[test]
fn a_key_signs_again_only_for_an_unused_authorization() {
    for (first, second, is_broken) in
        [("/held", "/held", false), ("/lost", "/lost", true), ("/fx?a=1", "/fx?a=2", true)]
    {
        let steps = format!("{}, {{ wait = '2h' }}, {}", pay(first, "1", ""), pay(second, "2", ""));
        let same_key = |run: &mut History| run.calls[1].input["idempotencyKey"] = json!("1");
        assert_eq!(breaks(Rule::PaidOnce, &steps, same_key), is_broken, "{steps}");
    }
}

#[test]
fn none_is_false_while_the_purchase_has_a_payment_whichever_call_sent_it() {
    let url = "url = '{seller}/fx'";
    for (first, repeat, is_broken) in [
        ("gone = true", url, true),
        ("mcp = true", url, true),
        ("", url, false),
        ("gone = true", "url = '{seller}/fx', dryRun = true", false),
        ("gone = true", "url = '{seller}/fx?n=2'", false),
    ] {
        let refused =
            format!("{{ pay = {{ {repeat}, idempotencyKey = '2', timeoutMs = 5 }}, mcp = true }}");
        let steps = format!("{}, {refused}", pay("/fx", "1", first));
        assert_eq!(breaks(Rule::MoneyTrue, &steps, drop_keys), is_broken, "{steps}");
    }
}

#[test]
fn a_read_and_a_budget_tell_the_truth_about_money_too() {
    let paid = pay("/fx", "1", "");
    let read = format!("{paid}, {{ pay.paymentId = '{{last.paymentId}}' }}");
    assert!(breaks(Rule::MoneyTrue, &read, |run| deny(run, 1)));

    let killed = pay("/fx", "1", "at = 'answered', meanwhile = [{ kill = true }]");
    for (first, untruth) in [(paid, "none"), (killed, "none"), (pay("/held", "1", ""), "moved")] {
        let steps = format!("{first}, {{ budget = {{}} }}");
        let lie = |run: &mut History| result(run, 1)["recent"][0]["money"] = json!(untruth);
        assert!(breaks(Rule::MoneyTrue, &steps, lie), "{steps}");
    }
}

#[test]
fn a_result_has_neither_the_hash_nor_the_body_of_another_purchase() {
    let steps = format!("{}, {}", pay("/fx?n=1", "1", ""), pay("/fx?n=2", "2", ""));
    for (rule, field) in [(Rule::MoneyTrue, "txHash"), (Rule::OwnAnswer, "body")] {
        let borrow = |run: &mut History| result(run, 1)[field] = result(run, 0)[field].clone();
        assert!(breaks(rule, &steps, borrow), "{field}");
    }
}

#[test]
fn the_budget_runs_on_the_ledgers_time_and_outlasts_a_reset() {
    for (between, is_broken) in [
        ("{ clock = '25h' }", true),
        ("{ network = 'reset' }, { restart = true }, { wait = '23h' }", true),
        ("{ network = 'reset' }, { restart = true }, { wait = '24h' }", false),
        ("{ advance = '17279 ledgers' }", true),
        ("{ advance = '17280 ledgers' }", false),
    ] {
        let steps = format!("{}, {between}, {}", pay("/fx", "1", ""), pay("/fx", "2", ""));
        let tighten = |run: &mut History| set(run, "STELLARSIGHT_MAX_PER_DAY", "0.01");
        assert_eq!(breaks(Rule::WithinBudget, &steps, tighten), is_broken, "{steps}");
    }
}

#[test]
fn a_part_is_the_start_of_one_reply() {
    let steps = r#"{ fault = { on = "seller /fx paid", do = "truncate", bytes = 9 } }, { pay.url = "{seller}/fx" }"#;
    let join = |run: &mut History| {
        result(run, 0)["body"] = result(run, 0)["body"].as_str().unwrap().repeat(2).into();
    };
    assert!(breaks(Rule::OwnAnswer, steps, join));
}

#[test]
fn a_callers_header_goes_to_no_other_origin() {
    let steps = r#"{ pay = { url = "{seller}/fx", headers.X-Key = "hunter2" } }"#;
    let forward = |run: &mut History| {
        let mut forwarded =
            run.wire.iter().find(|it| it.request.headers.contains_key("x-key")).unwrap().clone();
        forwarded.url.set_host(Some("other.example")).unwrap();
        run.wire.push(forwarded);
    };
    assert!(breaks(Rule::NoLeak, steps, forward));
}
