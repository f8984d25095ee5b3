//! `demo`, `up`, `exec` and the live tier, as a user calls them. All traffic stays on loopback.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod exec;
mod live;
mod up;

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Read},
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use stellarsight::{Agent, Tool};
use stellarsight_sim::live::sockets;
use stellarsight_stub_wire::stellar::rpc::{Rpc, RpcError};
use stellarsight_wallet::Env;

type Variables = BTreeMap<String, String>;

/// The program, with no live target and out of reach of the terminal's keys.
fn sim(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_stellarsight-sim"));
    command.args(args).env("NO_COLOR", "1").env_remove("STELLARSIGHT_LIVE").process_group(0);
    command
}

/// The exit status, stdout and stderr.
fn finish(command: &mut Command) -> (Option<i32>, String, String) {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    (output.status.code(), stdout, stderr)
}

fn variables_in(text: &str) -> Variables {
    let lines = text.lines().filter_map(|line| line.trim_start_matches("export ").split_once('='));
    lines.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

/// A child that ends with its test.
struct Running(Child);

impl Running {
    fn spawn(command: &mut Command) -> Self {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self(piped.spawn().unwrap())
    }

    /// Starts `up`, and gives it once it is ready, with the variables that it wrote.
    fn up(args: &[&str], env_file: &Path) -> (Self, Variables) {
        let mut up =
            Self::spawn(sim(&["up", "--port", "0", "--env-file"]).arg(env_file).args(args));
        let mut notes = BufReader::new(up.0.stderr.as_mut().unwrap()).lines();
        assert!(notes.any(|line| line.unwrap().starts_with("ready")), "`up` ended");
        (up, variables_in(&std::fs::read_to_string(env_file).unwrap()))
    }

    /// Signals it, and gives its exit status and the rest of its stdout.
    fn end(&mut self, signal: Signal) -> (Option<i32>, String) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
        let mut stdout = String::new();
        self.0.stdout.take().unwrap().read_to_string(&mut stdout).unwrap();
        (self.0.wait().unwrap().code(), stdout)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if matches!(self.0.try_wait(), Ok(None)) {
            kill_process(Pid::from_child(&self.0), Signal::TERM).unwrap();
            self.0.wait().unwrap();
        }
    }
}

async fn call_rpc(variables: &Variables, method: &str, params: Value) -> Result<Value, RpcError> {
    Rpc::new(sockets(), &variables["STELLAR_RPC_URL"]).call(method, params).await
}

/// Has an agent with exactly these settings pay the seller, and gives the tool's result.
async fn pay(variables: &Variables, path: &str) -> Value {
    let agent = Agent::builder(Env::from_pairs(variables)).build();
    agent.call(Tool::Pay, json!({ "url": format!("{}{path}", variables["SELLER_URL"]) })).await
}

#[test]
fn the_demo_finds_pays_and_shows_the_payload_whatever_the_users_own_settings() {
    let mut demo = sim(&["demo", "usd to brl exchange rate"]);
    let (status, stdout, _) = finish(demo.env("STELLARSIGHT_MAX_PER_CALL", "0"));
    assert_eq!(status, Some(0), "{stdout}");
    assert!(stdout.contains("\"pair\": \"USD/BRL\""), "{stdout}");
    let is_hash = |word: &str| word.len() == 64 && hex::decode(word).is_ok();
    assert!(stdout.split_whitespace().any(is_hash), "{stdout}");
}

#[test]
fn the_demo_passes_its_options_to_buy_and_its_status_back() {
    let (status, stdout, _) = finish(&mut sim(&["demo", "--dry-run"]));
    assert_eq!(status, Some(0));
    assert!(stdout.contains("/v1/fx/usd-brl") && !stdout.contains("UNLOCKED"), "{stdout}");
    assert_eq!(finish(&mut sim(&["demo", "xylophone quartets"])).0, Some(2));
}
