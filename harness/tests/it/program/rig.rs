//! A world on loopback, for tests that start processes and wait for them.

use std::{
    path::PathBuf,
    process::{Child, Command, Output, Stdio},
    time::Duration,
};

use serde_json::Value;
use stellarsight_sim::{
    net::{Armed, Held},
    scenario::{Fault, Point},
    world::{Venue, World},
};
use stellarsight_wallet::{Env, JOURNAL_FILE, PaymentFilter, PaymentRecord, Settings, Wallet};
use tokio::runtime::{Builder, Runtime};

/// Only a hung test waits this long.
pub(super) const PATIENCE: Duration = Duration::from_secs(90);

pub(super) struct Rig {
    pub world: World,
    runtime: Runtime,
}

impl Rig {
    /// `world` holds the keys of a scenario's `[world]` table.
    pub(super) fn new(world: &str) -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let setup = toml::from_str(world).unwrap();
        Self { world: runtime.block_on(World::local(&setup, Venue::FREE_PORTS)).unwrap(), runtime }
    }

    pub(super) fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    pub(super) fn change(&self, world: &str) {
        self.runtime.block_on(self.world.apply(&toml::from_str(world).unwrap())).unwrap();
    }

    pub(super) fn advance(&self, ledgers: u32) {
        self.runtime.block_on(self.world.chain().advance(ledgers)).unwrap();
    }

    pub(super) fn fault(&self, fault: &str) {
        let fault: Fault = toml::from_str(fault).unwrap();
        let _inside = self.runtime.enter();
        let armed = Armed::new(&fault, &|name| self.world.lookup(name)).unwrap();
        self.world.net().with_faults(|faults| faults.add(armed));
    }

    /// Does `start`, and returns once a call is held at the point. Dropping the hold frees it.
    pub(super) fn hold<T>(&self, point: &str, start: impl FnOnce() -> T) -> (Held, T) {
        let point = point.parse::<Point>().unwrap();
        let mut held = self.world.net().with_faults(|faults| faults.hold(&point));
        let started = start();
        let reached = async { tokio::time::timeout(PATIENCE, &mut held.reached).await };
        self.runtime.block_on(reached).unwrap().unwrap();
        (held, started)
    }

    /// Under `nohup`, children would inherit that SIGHUP is ignored. A handler is not inherited.
    #[cfg(unix)]
    pub(super) fn heed_hangups(&self) {
        use tokio::signal::unix::{SignalKind, signal};
        let _inside = self.runtime.enter();
        drop(signal(SignalKind::hangup()).unwrap());
    }

    pub(super) fn seller(&self, path: &str) -> String {
        self.world.url("seller").unwrap() + path
    }

    pub(super) fn journal(&self) -> PathBuf {
        self.world.home().path().join(JOURNAL_FILE)
    }

    /// The journal as it stands, newest first, without asking the ledger.
    pub(super) fn records(&self) -> Vec<PaymentRecord> {
        let settings = Settings::from_env(&Env::from_pairs(self.world.settings())).unwrap();
        let wallet = Wallet::builder(settings).build();
        self.runtime.block_on(wallet.payments(&PaymentFilter::default())).unwrap()
    }

    pub(super) fn recorded_money(&self) -> String {
        self.records()[0].money.to_string()
    }

    pub(super) fn transfers(&self) -> usize {
        self.world.chain().transfers_from(0).len()
    }

    pub(super) fn signatures(&self) -> usize {
        self.world.recorder().read(|history| history.signatures().len())
    }

    /// `{seller}` in an argument stands for the seller's URL.
    pub(super) fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(stellarsight_sim::binaries::locate("stellarsight").unwrap());
        command.args(args.iter().map(|arg| arg.replace("{seller}", &self.seller(""))));
        command.env_clear().envs(self.world.settings()).current_dir("/").stdin(Stdio::null());
        command
    }

    pub(super) fn spawn(&self, args: &[&str]) -> Child {
        self.command(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub(super) fn run(&self, args: &[&str]) -> Output {
        self.command(args).output().unwrap()
    }

    pub(super) fn json(&self, args: &[&str]) -> Value {
        result_of(&self.command(args).arg("--json").output().unwrap())
    }
}

pub(super) fn result_of(output: &Output) -> Value {
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("not JSON: {output:?}"))
}

#[cfg(unix)]
pub(super) fn signal(child: &Child, name: &str) {
    let kill = format!("kill -{name} {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}
