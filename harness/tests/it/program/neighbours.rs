//! Other processes, and people, do things to the journal's folder while the program runs.
#![cfg(unix)]

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};
use stellarsight_sim::scenario::JournalChange;

use super::{
    host::Host,
    rig::{Rig, result_of, signal},
};

const SHOP: &str = r#"
    sell."/fx" = "0.01 USDC"
    sell."/tides" = "0.02 USDC"
"#;

/// A server that has paid once, so its journal is open.
fn running(rig: &Rig) -> Host {
    let mut host = Host::of_2025(rig, json!({}));
    assert_eq!(host.pay(&json!({"url": rig.seller("/fx?first")}))["money"], "moved");
    // It comes after the hand-over, which is then written.
    host.request("tools/call", json!({"name": "stellarsight_budget"}));
    host.result();
    host
}

#[test]
fn a_locked_journal_holds_up_only_the_call_that_needs_it() {
    let rig = Rig::new(SHOP);
    let mut host = running(&rig);
    let writer = rusqlite::Connection::open(rig.journal()).unwrap();
    writer.execute_batch("BEGIN IMMEDIATE").unwrap();

    let patient = json!({"url": rig.seller("/fx")});
    let (held, waiting) = rig.hold("quoted", || host.begin_paying(&patient));
    drop(held);
    // Both are answered while the first call still waits.
    let hurried = host.pay(&json!({"url": rig.seller("/tides"), "timeoutMs": 1000}));
    assert_eq!(hurried["code"], "STELLARSIGHT_JOURNAL_UNAVAILABLE", "{hurried}");
    assert_eq!((&hurried["money"], &hurried["retryable"]), (&json!("none"), &json!(true)));
    let ping = host.request("ping", json!({}));
    assert_eq!(host.read()["id"], ping);

    drop(writer);
    let answer = host.read();
    assert_eq!(answer["id"], waiting);
    assert_eq!(answer["result"]["structuredContent"]["money"], "moved");
    assert_eq!(rig.transfers(), 2);
}

#[test]
fn a_stopped_process_hangs_no_other_and_pays_no_second_time() {
    const PAY: [&str; 3] = ["pay", "{seller}/fx", "--json"];
    for point in ["quoted", "sent", "answered"] {
        let rig = Rig::new(SHOP);
        let (held, stopped) = rig.hold(point, || rig.spawn(&PAY));
        signal(&stopped, "STOP");
        drop(held);
        let other = result_of(&rig.run(&["pay", "{seller}/tides", "--json"]));
        let repeat = result_of(&rig.run(&PAY));
        signal(&stopped, "CONT");
        let woken = result_of(&stopped.wait_with_output().unwrap());

        assert_eq!(other["ok"], true, "{point}: {other}");
        assert_eq!(repeat["money"], "moved", "{point}: {repeat}");
        assert_eq!(woken["paymentId"], repeat["paymentId"], "{point}: {woken}");
        assert_eq!(woken["body"], json!({"sold": "/fx"}), "{point}: {woken}");
        assert_eq!((rig.signatures(), rig.transfers()), (2, 2), "{point}");
    }
}

#[test]
fn a_call_that_was_overtaken_while_it_stood_still_tells_of_the_others_payment() {
    let rig = Rig::new(SHOP);
    let hurried = ["pay", "{seller}/fx", "--json", "--timeout-ms", "2000"];
    let (_held, stopped) = rig.hold("quoted", || rig.spawn(&hurried));
    signal(&stopped, "STOP");
    rig.fault("on = 'seller paid'\ndo = 'drop-reply'");
    let other = rig.json(&["pay", "{seller}/fx"]);
    signal(&stopped, "CONT");
    let woken = result_of(&stopped.wait_with_output().unwrap());
    assert_eq!((&woken["money"], &woken["txHash"]), (&json!("moved"), &other["txHash"]));
}

#[test]
fn a_command_stays_until_a_locked_journal_has_its_answer() {
    let rig = Rig::new(SHOP);
    let (held, mut child) = rig.hold("answered", || rig.spawn(&["pay", "{seller}/fx", "--json"]));
    let writer = rusqlite::Connection::open(rig.journal()).unwrap();
    writer.execute_batch("BEGIN IMMEDIATE").unwrap();
    drop(held);
    let mut told = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(told.next().unwrap().unwrap().contains("The journal is locked"));
    drop(writer);
    assert!(child.wait_with_output().unwrap().status.success());
    assert_eq!(rig.json(&["pay", "--payment-id", "pay_1"])["body"], json!({"sold": "/fx"}));
    assert_eq!(rig.json(&["pay", "{seller}/fx"])["paymentId"], "pay_2");
}

#[test]
fn a_running_server_outlives_its_folder_of_locks() {
    let rig = Rig::new(SHOP);
    let mut host = running(&rig);
    std::fs::remove_dir_all(rig.journal().with_file_name("in-flight")).unwrap();
    assert_eq!(host.pay(&json!({"url": rig.seller("/fx")}))["body"], json!({"sold": "/fx"}));
}

#[test]
fn a_journal_moved_during_a_payment_lends_nothing_to_the_next() {
    for change in [JournalChange::Move, JournalChange::MoveFolder] {
        let rig = Rig::new(SHOP);
        let mut host = Host::of_2025(&rig, json!({}));
        let fx = json!({"url": rig.seller("/fx")});
        let (held, _) = rig.hold("answered", || host.begin_paying(&fx));
        rig.world.home().change_journal(&change).unwrap();
        let tides = json!({"url": rig.seller("/tides")});
        let second = host.pay(&tides);
        drop(held);
        let (first, repeat) = (host.result(), host.pay(&tides));

        let told = |result: &Value| (result["body"].clone(), result["txHash"].clone());
        assert_eq!(first["body"], json!({"sold": "/fx"}));
        assert_eq!(second["body"], json!({"sold": "/tides"}));
        assert_ne!(first["txHash"], second["txHash"]);
        assert_eq!(told(&repeat), told(&second));
        assert_eq!(rig.transfers(), 2);
    }
}
