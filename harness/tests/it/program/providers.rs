//! `wallet` and `doctor` behind an RPC that someone else runs.

use serde_json::Value;
use stellar_xdr::TransactionEnvelope;
use stellarsight_sim::serve::{Options, Stack};
use stellarsight_stub_wire::stellar::from_base64;
use stellarsight_wallet::{Cause, Env, PayRequest, Settings, Wallet, cause::AccountFault};

use super::rig::{Rig, result_of};

fn rig_with(world: &str, faults: &[&str]) -> Rig {
    let rig = Rig::new(world);
    faults.iter().for_each(|fault| rig.fault(&fault.replace("; ", "\n")));
    rig
}

fn trust(faults: &[&str]) -> (Value, Vec<u32>) {
    let rig = rig_with("payer = 'no trustline'", faults);
    let result = rig.json(&["wallet", "trust", "USDC"]);
    let bids = rig.world.recorder().read(|history| {
        let sendings = history.wire.iter().filter(|it| it.procedures == ["sendTransaction"]);
        let bid = |call: Value| match from_base64(call["params"]["transaction"].as_str().unwrap()) {
            Ok(TransactionEnvelope::Tx(envelope)) => envelope.tx.fee,
            other => panic!("{other:?}"),
        };
        sendings.map(|sending| bid(sending.request.json().unwrap())).collect()
    });
    (result, bids)
}

/// The status and detail of each line of `doctor` that is no `ok`, and is about the ledger.
fn troubles(rig: &Rig) -> Vec<String> {
    let report = rig.json(&["doctor"]);
    let checks = report["checks"].as_array().unwrap().iter();
    let bad = checks.filter(|check| check["status"] == "failed" || check["status"] == "warning");
    bad.map(|it| format!("{} {}", it["status"], it["detail"].as_str().unwrap())).collect()
}

#[test]
fn a_trustline_is_added_behind_a_busy_balanced_node_without_debug_text() {
    let (result, _) = trust(&[
        "on = 'rpc'; do = 'busy'; every = 4",
        "on = 'rpc'; do = 'replicas'; ledgers = 3",
        "on = 'rpc'; do = 'no-debug'",
    ]);
    assert_eq!(result["done"], "The trustline is added.", "{result}");
    assert_eq!(result["balances"][0]["state"], "ready");
}

#[test]
fn a_trustline_is_sent_again_and_bids_by_the_going_fee_up_to_a_cap() {
    let later = "on = 'rpc sendTransaction'; do = 'try-again-later'; times = 2";
    let no_statistics = "on = 'rpc getFeeStats'; do = 'answer'; status = 404";
    let surge = "on = 'rpc'; do = 'surge'; stroops = 300000";
    for (faults, expected) in [
        (&[later][..], &[100_000; 3][..]),
        (&[surge], &[600_000]),
        (&[no_statistics, surge], &[100_000, 200_000, 400_000]),
    ] {
        let (result, bids) = trust(faults);
        assert_eq!((&result["ok"], &*bids), (&true.into(), expected), "{result}");
    }

    let (result, bids) = trust(&["on = 'rpc'; do = 'surge'; stroops = 5000000"]);
    let reason = result["reason"].as_str().unwrap();
    assert!(
        reason.contains("outbid at 1000000 stroops") && !reason.contains("reserve"),
        "{reason}"
    );
    assert!(reason.split(' ').any(|word| word.len() == 64), "no hash in {reason}");
    assert_eq!(bids, [1_000_000]);
}

#[test]
fn a_trustline_whose_first_reply_is_lost_is_reported_as_added() {
    let lost = "on = 'rpc sendTransaction'; do = 'replace-reply'; status = 504; times = 1";
    let (result, bids) = trust(&[lost]);
    assert_eq!((&result["done"], bids.len()), (&"The trustline is added.".into(), 2), "{result}");
}

#[test]
fn doctor_tries_every_method_that_the_wallet_uses() {
    for (method, status) in [
        ("simulateTransaction", "failed"),
        ("getLedgerEntries", "failed"),
        ("getTransaction", "failed"),
        ("getEvents", "failed"),
        ("getLedgers", "failed"),
        ("getFeeStats", "warning"),
        ("sendTransaction", "warning"),
    ] {
        let fault = format!("on = 'rpc {method}'; do = 'answer'; body.error.code = -32601");
        let found = troubles(&rig_with("", &[&fault]));
        assert!(found[0].starts_with(&format!("\"{status}\" {method}")), "{found:?}");
        assert!(found[0].contains("does not serve"), "{found:?}");
    }
}

#[test]
fn doctor_passes_a_small_events_limit_and_warns_of_a_newer_protocol() {
    let rig = rig_with("", &["on = 'rpc'; do = 'events-limit'; limit = 50"]);
    assert_eq!(troubles(&rig), [""; 0]);
    rig.fault("on = 'rpc'\ndo = 'newer-protocol'");
    let found = troubles(&rig);
    assert!(found.len() == 1 && found[0].starts_with("\"warning\""), "{found:?}");
    assert!(found[0].contains("protocol 31"), "{found:?}");
}

#[test]
fn a_key_in_the_url_is_sent_over_sockets_and_never_printed() {
    let key = "on = 'rpc'; do = 'require-key'; headers.authorization = 'Basic bWU6czNjcmV0'";
    let rig = rig_with("", &[key]);
    let doctor = |password: &str| {
        let url = rig.world.url("rpc").unwrap().replace("//", &format!("//me:{password}@"));
        rig.command(&["doctor", "--json"]).env("STELLAR_RPC_URL", url).output().unwrap()
    };
    let (right, wrong) = (doctor("s3cret"), doctor("s3cre7"));
    assert_eq!([&result_of(&right)["ok"], &result_of(&wrong)["ok"]], [true, false]);
    let printed = format!("{right:?} {wrong:?}");
    assert!(printed.contains("[redacted]"), "{printed}");
    assert!(!printed.contains("s3cre") && !printed.contains("bWU6czNjcmU3"), "{printed}");
}

#[test]
fn a_local_node_without_a_friendbot_sends_nobody_to_the_public_one() {
    let unnamed = "on = 'rpc getNetwork'; do = 'patch'; remove = ['body.result.friendbotUrl']";
    let result = rig_with("", &[unnamed]).json(&["wallet", "fund"]);
    assert!(result["reason"].as_str().unwrap().contains("names no Friendbot"), "{result}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_key_that_cannot_sign_alone_is_named_by_a_payment_and_by_doctor() {
    let stack = Stack::local(&Options::default()).await.unwrap();
    let variables = stack.variables();
    let wallet = Wallet::builder(Settings::from_env(&Env::from_pairs(variables)).unwrap()).build();
    let address = variables["PAYER_PUBLIC"].clone();
    for (weight, threshold) in [(1, 2), (0, 0)] {
        stack.ledger().unwrap().set_key_weight(&address, weight, threshold).unwrap();
        let request = PayRequest::get(format!("{}/v1/fx/usd-brl", variables["SELLER_URL"]));
        let reason = wallet.pay_and_fetch(request).await.rejection.unwrap().reason;
        let fault = AccountFault::WeakKey { weight, threshold };
        let expected =
            stellarsight_wallet::Rejection::from(Cause::Payer { address: address.clone(), fault });
        assert!(reason.starts_with(&expected.reason), "{reason}");

        let program = stellarsight_sim::binaries::locate("stellarsight").unwrap();
        let mut doctor = tokio::process::Command::new(program);
        doctor.args(["doctor", "--json"]).env_clear().envs(variables).current_dir("/");
        let report = result_of(&doctor.output().await.unwrap());
        let account =
            report["checks"].as_array().unwrap().iter().find(|it| it["name"] == "account");
        assert_eq!(account.unwrap()["detail"], expected.reason);
    }
}
