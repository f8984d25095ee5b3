//! The programs that are measured, and the line-by-line talk with one that runs.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdin, ChildStdout, Command},
};

use crate::stage::Variables;

/// Every server is spoken to in this version, ours and the peers' alike.
pub const MCP_VERSION: &str = "2025-11-25";

/// Where the programs are. Each gets no environment but the variables that it is given.
pub struct Programs {
    /// Holds `stellarsight`, `rail402-mcp` and `stellarsight-sim`.
    pub bin_dir: PathBuf,
}

pub fn command(program: impl AsRef<OsStr>, variables: &Variables) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(variables).stdin(Stdio::null()).kill_on_drop(true);
    command
}

/// A path in the checkout that this program was built from.
pub fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

impl Programs {
    pub fn ours(&self, name: &str, arguments: &[&str], variables: &Variables) -> Command {
        let mut command = command(self.bin_dir.join(name), variables);
        command.args(arguments);
        command
    }

    /// One of the peers in `harness/interop/src/peers`, confined to loopback.
    pub fn node(&self, script: &str, variables: &Variables) -> Command {
        let mut command = command(in_checkout("harness/interop/node_modules/.bin/node"), variables);
        command.arg("--import").arg(in_checkout("harness/interop/src/loopback.mjs"));
        command.arg(in_checkout("harness/interop/src/peers").join(script));
        command
    }
}

pub(crate) fn spawn(command: &mut Command) -> Result<(Child, u32)> {
    let program = command.as_std().get_program().to_owned();
    let child = command.spawn().with_context(|| {
        format!("cannot start {}; `benches/run` builds all that is needed", program.display())
    })?;
    let pid = child.id().context("the program ended at once")?;
    Ok((child, pid))
}

/// A running program that answers each line of its input with a line of JSON.
pub struct Conversation {
    pub pid: u32,
    input: ChildStdin,
    output: Lines<BufReader<ChildStdout>>,
    child: Child,
}

impl Conversation {
    pub fn start(mut command: Command) -> Result<Self> {
        let (mut child, pid) = spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()))?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
        Ok(Self { pid, input, output: BufReader::new(output).lines(), child })
    }

    /// Starts an MCP server, and returns once it has answered `initialize`.
    pub async fn start_mcp(command: Command) -> Result<Self> {
        let mut server = Self::start(command)?;
        let host = json!({ "name": "benches", "version": "1" });
        let hello =
            json!({ "protocolVersion": MCP_VERSION, "capabilities": {}, "clientInfo": host });
        server.request("initialize", hello).await?;
        server
            .say(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }).to_string())
            .await?;
        Ok(server)
    }

    pub async fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        self.say(&rpc(0, method, params)).await?;
        let answer = self.hear().await?;
        ensure!(answer["result"].is_object(), "{method} failed: {answer}");
        Ok(answer)
    }

    /// Waits for a program that ends by itself.
    pub async fn finish(mut self) -> Result<()> {
        let status = self.child.wait().await?;
        ensure!(status.success(), "the program ended with {status}");
        Ok(())
    }

    pub async fn say(&mut self, line: &str) -> Result<()> {
        Ok(self.input.write_all(format!("{line}\n").as_bytes()).await?)
    }

    pub async fn hear(&mut self) -> Result<Value> {
        let line = self.output.next_line().await?.context("the program ended without an answer")?;
        serde_json::from_str(&line).with_context(|| format!("not JSON: {line:.300}"))
    }
}

pub(crate) fn rpc(id: usize, method: &str, params: Value) -> String {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }).to_string()
}
