//! A process that is asked to end cancels what is unsigned and finishes what it sent.
#![cfg(unix)]

use std::{
    io::{BufRead, BufReader},
    thread,
    time::Duration,
};

use serde_json::json;

use super::{
    host::Host,
    rig::{Rig, result_of, signal},
};

const FX: &str = r#"sell."/fx" = "0.01 USDC""#;
const PAY: [&str; 3] = ["pay", "{seller}/fx", "--json"];

const WAYS_TO_END_A_SERVER: [fn(&mut Host); 3] = [
    |host| host.stdin = None,
    |host| signal(&host.server, "TERM"),
    |host| signal(&host.server, "INT"),
];

fn assert_the_repeat_gets_the_answer_for_nothing(rig: &Rig) {
    let repeat = result_of(&rig.run(&PAY));
    assert_eq!((&repeat["repeat"], &repeat["body"]), (&json!(true), &json!({"sold": "/fx"})));
    assert_eq!((rig.signatures(), rig.transfers()), (1, 1));
}

#[test]
fn an_ending_server_cancels_a_call_that_has_not_signed() {
    for end in WAYS_TO_END_A_SERVER {
        let rig = Rig::new(FX);
        let mut host = Host::of_2025(&rig, json!({}));
        let _held = rig.hold("quoted", || host.begin_paying(&json!({"url": rig.seller("/fx")})));
        end(&mut host);
        let result = host.result();
        assert_eq!(
            (&result["code"], &result["money"]),
            (&json!("STELLARSIGHT_CANCELLED"), &json!("none"))
        );
        assert!(host.server.wait().unwrap().success());
        assert_eq!(rig.signatures(), 0);
    }
}

#[test]
fn an_ending_server_finishes_a_payment_that_it_sent() {
    for end in WAYS_TO_END_A_SERVER {
        let rig = Rig::new(FX);
        let mut host = Host::of_2025(&rig, json!({}));
        let held = rig.hold("sent", || host.begin_paying(&json!({"url": rig.seller("/fx")})));
        end(&mut host);
        assert_eq!(host.result()["money"], "unknown");
        drop(held);
        assert!(host.server.wait().unwrap().success());
        assert_the_repeat_gets_the_answer_for_nothing(&rig);
    }
}

#[test]
fn an_interrupted_command_that_has_not_signed_pays_nothing() {
    let rig = Rig::new(FX);
    let (_held, child) = rig.hold("quoted", || rig.spawn(&PAY));
    signal(&child, "INT");
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &result_of(&output)["money"]), (Some(130), &json!("none")));
    assert_eq!(rig.signatures(), 0);
}

#[test]
fn a_command_finishes_a_payment_that_it_sent_whichever_signal_stops_it() {
    for (name, status) in [("HUP", 129), ("INT", 130), ("QUIT", 131), ("TERM", 143)] {
        let rig = Rig::new(FX);
        rig.heed_hangups();
        let (held, mut child) = rig.hold("sent", || rig.spawn(&PAY));
        signal(&child, name);
        let mut told = BufReader::new(child.stderr.take().unwrap()).lines();
        assert!(told.next().unwrap().unwrap().contains("Waiting up to 330 s"));
        drop(held);
        assert_eq!(child.wait().unwrap().code(), Some(status));
        assert_the_repeat_gets_the_answer_for_nothing(&rig);
    }
}

#[test]
fn a_command_past_its_timeout_keeps_the_answer_before_it_ends() {
    let rig = Rig::new(FX);
    let hurried = [&PAY[..], &["--timeout-ms", "2000"]].concat();
    let (held, mut child) = rig.hold("answered", || rig.spawn(&hurried));
    let mut told = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(told.next().unwrap().unwrap().contains("to keep its answer"));
    drop(held);
    assert_eq!(result_of(&child.wait_with_output().unwrap())["ok"], false);
    assert_the_repeat_gets_the_answer_for_nothing(&rig);
}

#[test]
#[ignore = "takes 65 s"]
fn a_command_that_nobody_stops_waits_for_a_slow_seller_and_says_so() {
    let rig = Rig::new(r#"sell."/fx" = { price = "0.01 USDC", upfront = true, takes = "65s" }"#);
    let output = rig.run(&PAY);
    assert_eq!(
        (output.status.code(), &result_of(&output)["body"]),
        (Some(0), &json!({"sold": "/fx"}))
    );
    let told = String::from_utf8(output.stderr).unwrap();
    assert_eq!(told, "The payment was sent. Waiting up to 330 s for its answer.\n");
}

#[test]
fn a_second_signal_ends_the_wait_and_the_repeat_still_pays_once() {
    let rig = Rig::new(FX);
    let (_held, mut child) = rig.hold("answered", || rig.spawn(&PAY));
    signal(&child, "INT");
    BufReader::new(child.stderr.take().unwrap()).lines().next();
    // Any sooner, it would count as an echo of the first.
    thread::sleep(Duration::from_millis(200));
    signal(&child, "INT");
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(result_of(&rig.run(&PAY))["money"], "moved");
    assert_eq!((rig.signatures(), rig.transfers()), (1, 1));
}

#[test]
fn an_answer_that_nobody_read_is_kept_for_the_repeat() {
    let rig = Rig::new(FX);
    let (held, mut child) = rig.hold("answered", || rig.spawn(&PAY[..2]));
    child.stdout = None;
    drop(held);
    assert_eq!(child.wait().unwrap().code(), Some(141));
    assert_the_repeat_gets_the_answer_for_nothing(&rig);
}
