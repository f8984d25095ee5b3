//! Settings whose every server is down.

use std::{
    io::Write,
    process::{Command, Output, Stdio},
};

use stellarsight::{Agent, Env};
use stellarsight_wallet::LocalKey;
use tempfile::TempDir;
use tokio::net::TcpSocket;

pub(crate) struct Offline {
    pub home: TempDir,
    pub url: String,
    /// Bound and not listening: the port is ours, and refuses every connection.
    _port: TcpSocket,
}

impl Offline {
    pub(crate) fn new() -> Self {
        let port = TcpSocket::new_v4().unwrap();
        port.bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let url = format!("http://{}", port.local_addr().unwrap());
        Self { home: TempDir::new().unwrap(), url, _port: port }
    }

    pub(crate) fn with_key() -> Self {
        let offline = Self::new();
        LocalKey::create(&offline.home.path().join("payer.key")).unwrap();
        offline
    }

    pub(crate) fn settings(&self) -> Vec<(&str, String)> {
        let servers = ["STELLAR_RPC_URL", "INDEX_URL", "FACILITATOR_URL", "SELLER_URL"];
        let home = ("STELLARSIGHT_HOME", self.home.path().display().to_string());
        servers.map(|name| (name, self.url.clone())).into_iter().chain([home]).collect()
    }

    pub(crate) fn agent(&self) -> Agent {
        Agent::builder(Env::from_pairs(self.settings())).build()
    }

    /// Started in `/` with no other variable, as MCP hosts do.
    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_stellarsight"));
        command.args(args).env_clear().envs(self.settings()).current_dir("/");
        command
    }
}

pub(crate) fn feed(command: &mut Command, input: &[u8]) -> Output {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    })
}
