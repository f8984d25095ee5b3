use std::{
    net::{SocketAddr, TcpListener},
    sync::Arc,
    time::SystemTime,
};

use stellarsight_sim::serve::Front;
use stellarsight_stub_ledger::{Ledger, LedgerConfig};
use stellarsight_stub_wire::stellar::Network;

use super::{finish, sim};
use crate::format::suite_root;

pub(super) fn closed_port() -> SocketAddr {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

fn run_live(target: &str, stories: &[&str]) -> (Option<i32>, String, String) {
    let files = stories.iter().map(|story| suite_root().join(format!("live/{story}.toml")));
    finish(sim(&["run"]).args(files).env("STELLARSIGHT_LIVE", target))
}

async fn outside(network: Network) -> (Ledger, Front) {
    let usual = LedgerConfig::new(Arc::new(SystemTime::now));
    let ledger = Ledger::new(LedgerConfig { network, sim_methods: false, ..usual });
    let front = Front::open(ledger.router(), None).await.unwrap();
    (ledger, front)
}

#[test]
fn without_a_target_a_live_story_is_skipped_with_the_reason() {
    let (status, stdout, stderr) = run_live("", &["paid-call"]);
    assert_eq!((status, &*stdout), (Some(0), "0 passed, 1 skipped\n"));
    assert!(stderr.contains("set STELLARSIGHT_LIVE"), "{stderr}");
}

/// The story of expiry has to sit through its ledgers, so `.ci/live` plays that one.
#[tokio::test(flavor = "multi_thread")]
async fn the_stories_set_themselves_up_on_a_network_known_by_url() {
    let (ledger, front) = outside(Network::testnet()).await;
    let stories = ["paid-call", "replay", "low-balance", "reconciliation"];
    let (status, stdout, _) = run_live(front.url(), &stories);
    assert_eq!((status, &*stdout), (Some(0), "4 passed\n"));
    let payments = ledger.transfers().into_iter().filter(|transfer| transfer.nonce.is_some());
    let tokens: std::collections::BTreeSet<_> = payments.map(|payment| payment.asset).collect();
    assert_eq!(tokens.len(), stories.len());
}

#[tokio::test(flavor = "multi_thread")]
async fn pubnet_and_other_passphrases_are_refused_before_anything_is_sent() {
    let standalone = "Standalone Network ; February 2017".to_owned();
    for (network, reason) in [
        (Network::pubnet(), "that is pubnet"),
        (Network { passphrase: standalone, ..Network::testnet() }, "NETWORK_PASSPHRASE"),
    ] {
        let (ledger, front) = outside(network).await;
        let (status, stdout, _) = run_live(front.url(), &["paid-call"]);
        assert!(status == Some(1) && stdout.contains(reason), "{stdout}");
        assert_eq!(ledger.transfers(), []);
    }
}

#[test]
fn an_unreachable_network_is_a_failure_and_a_misspelt_one_a_broken_call() {
    let (status, stdout, _) =
        run_live(&format!("http://{}/secret-key", closed_port()), &["replay"]);
    assert!(status == Some(1) && stdout.contains("did not answer getNetwork"), "{stdout}");
    assert!(!stdout.contains("secret-key"), "{stdout}");
    let (status, _, stderr) = run_live("tesnet", &["replay"]);
    assert!(status == Some(2) && stderr.contains("STELLARSIGHT_LIVE: expected"), "{stderr}");
}
