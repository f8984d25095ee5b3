//! The wallet's promises under real races, real kills and a real flood.

use std::{
    collections::{BTreeMap, BTreeSet},
    thread,
    time::Instant,
};

use serde_json::json;
use stellarsight_sim::audit::journal_discrepancy;

use super::{
    host::Host,
    rig::{Rig, result_of},
};

/// Past the longest authorization.
const LEDGERS_TO_LAPSE: u32 = 100;

fn assert_journal_equals_ledger(rig: &Rig) {
    rig.advance(LEDGERS_TO_LAPSE);
    assert_eq!(rig.json(&["budget"])["assets"][0]["pending"], "0");
    let rows = rig.records();
    let (names, height) = (rig.world.names(), rig.world.chain().height());
    let recorder = rig.world.recorder();
    assert_eq!(recorder.read(|wire| journal_discrepancy(&rows, wire, &names, height, 0)), None);
}

#[test]
fn eight_processes_racing_for_one_budget_never_exceed_it() {
    let rig = Rig::new(
        r#"
        sell."/fx" = "0.01 USDC"
        env.STELLARSIGHT_MAX_PER_DAY = "0.13"
        "#,
    );
    let mut hosts = [(); 8].map(|()| Host::of_2025(&rig, json!({})));
    for call in 0..5 {
        for (process, host) in hosts.iter_mut().enumerate() {
            host.begin_paying(&json!({"url": rig.seller(&format!("/fx?n={process}-{call}"))}));
        }
    }
    let mut outcomes = BTreeMap::<String, usize>::new();
    for result in hosts.iter_mut().flat_map(|host| [(); 5].map(|()| host.result())) {
        *outcomes.entry(result["code"].as_str().unwrap_or("paid").into()).or_default() += 1;
    }
    assert_eq!(json!(outcomes), json!({"STELLARSIGHT_PRICE_EXCEEDS_BUDGET": 27, "paid": 13}));
    assert_eq!((rig.signatures(), rig.transfers()), (13, 13));
    assert_journal_equals_ledger(&rig);
}

#[test]
fn two_hundred_kills_pay_for_each_purchase_exactly_once() {
    const KILLS: usize = 200;
    let rig = Rig::new(
        r#"
        payer = "100 USDC"
        sell."/fx" = "0.01 USDC"
        env.STELLARSIGHT_MAX_PER_DAY = "100"
        "#,
    );
    let pay = |n: usize| rig.spawn(&["pay", &format!("{{seller}}/fx?n={n}"), "--json"]);
    let started = Instant::now();
    assert!(pay(0).wait_with_output().unwrap().status.success());
    let mut lasts = started.elapsed();

    let mut random = fastrand::Rng::with_seed(402);
    let (mut purchases, mut kills, mut resumed) = (1, 0, 0);
    while kills < KILLS {
        let mut child = pay(purchases);
        thread::sleep(lasts.mul_f64(random.f64()));
        child.kill().unwrap();
        let output = child.wait_with_output().unwrap();
        let was_killed = !output.status.success();
        kills += usize::from(was_killed);
        // The window follows the machine's speed, and settles just past a whole payment.
        lasts = lasts.mul_f64(if was_killed { 1.01 } else { 0.92 });
        if !output.stdout.ends_with(b"\n") {
            let repeat = result_of(&pay(purchases).wait_with_output().unwrap());
            assert_ne!(repeat["money"], "none", "{repeat}");
            resumed += usize::from(repeat["repeat"] == true);
        }
        purchases += 1;
    }

    let paid_for: Vec<String> = rig.world.recorder().read(|history| {
        let landed = |nonce| history.transfers.iter().any(|(_, it)| it.nonce == Some(nonce));
        let signatures = history.signatures().into_iter().filter(|(_, it)| landed(it.nonce));
        signatures.map(|(request, _)| request.url.to_string()).collect()
    });
    println!("{kills} kills in {purchases} purchases; {resumed} repeats took up a payment");
    assert!(resumed > 0, "no kill fell inside a payment");
    assert_eq!(BTreeSet::from_iter(&paid_for).len(), purchases, "a purchase was never paid");
    assert_eq!(rig.transfers(), purchases, "a purchase was paid twice");
    assert_journal_equals_ledger(&rig);
}

#[test]
#[cfg(target_os = "linux")]
fn an_endless_body_ends_at_its_limit_within_64_mib() {
    for (when, money) in [("unpaid", "none"), ("paid", "moved")] {
        let rig = Rig::new("sell.'/fx' = '0.01 USDC'\nenv.STELLARSIGHT_MAX_ANSWER_MIB = '80'");
        rig.fault(&format!("on = 'seller /fx {when}'\ndo = 'endless-body'\nbytes = 1048576"));
        let mut host = Host::of_2025(&rig, json!({}));
        let result = host.pay(&json!({"url": rig.seller("/fx")}));
        assert_eq!((&result["ok"], &result["money"]), (&json!(false), &json!(money)), "{result}");
        assert!(result["reason"].as_str().unwrap().contains("limit"), "{result}");

        let status = std::fs::read_to_string(format!("/proc/{}/status", host.server.id())).unwrap();
        let peak = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1);
        let peak_kib: u64 = peak.unwrap().parse().unwrap();
        println!("{when}: peak {peak_kib} KiB");
        assert!(peak_kib < 64 * 1024);
    }
}

#[test]
fn a_repeat_that_finds_the_server_full_is_still_told_of_its_money() {
    let rig = Rig::new(r#"sell = { "/fx" = "0.01 USDC", "/slow" = "0.01 USDC" }"#);
    let (mut host, fx) = (Host::of_2025(&rig, json!({})), json!({"url": rig.seller("/fx")}));
    host.pay(&fx);
    let ping = host.request("ping", json!({}));
    assert_eq!(host.read()["id"], ping);
    let slow = json!({"url": rig.seller("/slow"), "timeoutMs": 120_000});
    let _held = rig.hold("quoted", || host.begin_paying(&slow));
    for _ in 1..1024 {
        host.begin_paying(&slow);
    }
    let refused = host.pay(&fx);
    assert!(refused["reason"].as_str().unwrap().starts_with("1024 calls are running"), "{refused}");
    assert_eq!((&refused["money"], &refused["retryable"]), (&json!("moved"), &json!(true)));
}
