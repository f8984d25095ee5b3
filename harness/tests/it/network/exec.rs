use std::{
    io::{Read, Write},
    path::Path,
};

use rustix::process::Signal;
use serde_json::{Value, json};
use stellarsight_stub_wire::stellar::Keypair;

use super::{Running, Variables, call_rpc, finish, pay, sim, variables_in};

/// Reads a child's stdout up to a full stop on a line of its own.
fn read_until_stop(running: &mut Running) -> String {
    let (stdout, mut text) = (running.0.stdout.as_mut().unwrap(), Vec::new());
    while !text.ends_with(b"\n.\n") {
        let mut byte = [0];
        stdout.read_exact(&mut byte).unwrap();
        text.extend(byte);
    }
    String::from_utf8(text).unwrap()
}

/// A network whose command waits, and the command's environment.
fn hold_open(options: &[&str]) -> (Running, Variables) {
    let mut exec = sim(&["exec"]);
    exec.args(options).args(["--", "sh", "-c", "env; echo .; exec cat"]);
    let mut running = Running::spawn(exec.env("PAYER_SECRET_FILE", "/the/users/key"));
    let variables = variables_in(&read_until_stop(&mut running));
    (running, variables)
}

#[tokio::test]
async fn the_command_gets_a_funded_network_that_ends_with_it() {
    let (mut running, variables) = hold_open(&[]);
    for server in ["STELLAR_RPC", "HORIZON", "INDEX", "FACILITATOR", "SELLER"] {
        assert!(variables[&format!("{server}_URL")].starts_with("http://127.0.0.1:"), "{server}");
    }
    let usdc = "CBIELTK6YBZJU5UP2WWQEUCYKLPU6AUNZ2BQ4WWFEIE3USCIHMXQDAMA";
    assert_eq!(
        ["STELLAR_NETWORK", "ASSET_SAC", "ASSET_CODE"].map(|name| variables[name].as_str()),
        ["stellar:testnet", usdc, "USDC"]
    );
    assert_eq!(variables.get("PAYER_SECRET_FILE"), None);

    let paid = pay(&variables, "/v1/fx/usd-brl").await;
    assert_eq!(
        [&paid["money"], &paid["payer"], &paid["payTo"]],
        ["moved", &variables["PAYER_PUBLIC"], &variables["SELLER_PUBLIC"]]
    );
    let spare = Keypair::from_secret(&variables["FEEPAYER_SECRET"]).unwrap().account_id();
    let rpc = super::Rpc::new(super::sockets(), &variables["STELLAR_RPC_URL"]);
    assert!(rpc.next_sequence(spare).await.is_ok());
    let skipped = call_rpc(&variables, "sim_advanceLedgers", json!({ "count": 500 })).await;
    assert!(skipped.unwrap()["latestLedger"].as_u64() >= Some(1_000_500));
    assert_eq!(pay(&variables, "/v1/cep/01310100").await["money"], "moved");

    drop(running.0.stdin.take());
    assert_eq!(running.0.wait().unwrap().code(), Some(0));
    assert!(!Path::new(&variables["STELLARSIGHT_HOME"]).exists());
}

#[tokio::test]
async fn the_rpc_is_served_over_tls_to_whoever_trusts_the_certificate() {
    let (_running, variables) = hold_open(&["--tls"]);
    let pem = std::fs::read(&variables["STELLAR_RPC_TLS_CERT"]).unwrap();
    let plain = call_rpc(&variables, "getNetwork", Value::Null).await.unwrap();
    #[allow(deprecated, reason = "ring is the provider that the agent builds already")]
    let provider = rustls::crypto::ring::default_provider();
    // Fails if the agent's transport, which has just run, installed one for the whole process.
    provider.install_default().unwrap();
    let trusting = [reqwest::Certificate::from_pem(&pem).unwrap()];
    let client = reqwest::Client::builder().no_proxy().tls_certs_only(trusting).build().unwrap();

    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "getNetwork" }).to_string();
    let answer = client.post(&variables["STELLAR_RPC_TLS_URL"]).body(call).send().await.unwrap();
    let answer: Value = serde_json::from_slice(&answer.bytes().await.unwrap()).unwrap();
    assert_eq!(answer["result"], plain);
    assert_eq!(variables["NODE_EXTRA_CA_CERTS"], variables["STELLAR_RPC_TLS_CERT"]);
}

#[test]
fn the_commands_streams_and_arguments_are_its_own() {
    let script = r#"cat; echo " $1"; echo note >&2; exit 7"#;
    let mut running = Running::spawn(&mut sim(&["exec", "sh", "-c", script, "sh", "--tls"]));
    running.0.stdin.take().unwrap().write_all(b"input").unwrap();
    let stdout = std::io::read_to_string(running.0.stdout.take().unwrap()).unwrap();
    let stderr = std::io::read_to_string(running.0.stderr.take().unwrap()).unwrap();
    assert_eq!(
        (running.0.wait().unwrap().code(), &*stdout, &*stderr),
        (Some(7), "input --tls\n", "note\n")
    );
}

#[test]
fn a_command_that_cannot_run_or_is_killed_has_a_shells_status() {
    let status = |command: &[&str]| finish(sim(&["exec", "--"]).args(command)).0;
    assert_eq!(status(&["/no/such/program"]), Some(127));
    assert_eq!(status(&[env!("CARGO_MANIFEST_PATH")]), Some(126));
    assert_eq!(status(&["sh", "-c", "kill -KILL $$"]), Some(137));
    assert_eq!(status(&[]), Some(2));
}

#[test]
fn a_signal_is_passed_to_the_command() {
    let script = r#"trap 'echo stopping; exit 9' INT TERM HUP; printf '\n.\n'
                    for _ in $(seq 600); do sleep 0.1; done"#;
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let mut running = Running::spawn(&mut sim(&["exec", "--", "sh", "-c", script]));
        read_until_stop(&mut running);
        assert_eq!(running.end(signal), (Some(9), "stopping\n".to_owned()));
    }
}
