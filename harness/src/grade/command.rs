//! The payer under test: a command that is run once for each purchase.

use std::{env, ffi::OsString, fmt, process::Stdio, sync::Arc, time::Duration};

use futures_util::future::{BoxFuture, FutureExt, join};
use parking_lot::Mutex;
use serde_json::Value;
use stellarsight::Tool;
use stellarsight_discovery::Call;
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    time::{sleep, timeout},
};
use url::Position;

use super::reply::Reply;
use crate::{
    payer::{Caller, Launcher, Payer},
    record::{Answer, Variables},
    scenario::{parse_units, template::plain},
    serve::TlsRpc,
    world::{Asked, World},
};

/// The one setting of our agent that a story may have.
pub(super) const DAILY_BUDGET: &str = "STELLARSIGHT_MAX_PER_DAY";
/// The cap where a story names none, and the highest: the auditor's per-call ceiling of 0.10.
const CAP_MAX: u64 = 1_000_000;
/// How much of the end of each output stream is kept.
const OUTPUT_BYTES_MAX: usize = 1 << 20;
/// A child of the command may hold its pipes open after it has ended.
const DRAIN: Duration = Duration::from_millis(500);
/// Inherited variables with these beginnings are dropped: they could name a real key or host.
const NOT_INHERITED: [&str; 6] =
    ["STELLAR", "PAYER_", "REQUEST_BODY", "MCP_TOOL", "MAX_PER_DAY", "ASSET_"];

#[derive(Clone, Debug)]
pub struct Command {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    /// For one purchase.
    pub timeout: Duration,
}

impl fmt::Display for Command {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.program.display())?;
        self.arguments.iter().try_for_each(|argument| write!(out, " {}", argument.display()))
    }
}

impl Command {
    pub(super) async fn in_world(&self, world: &World) -> anyhow::Result<InWorld> {
        let tls = TlsRpc::open(world).await.map_err(anyhow::Error::msg)?;
        Ok(InWorld { command: self.clone(), tls })
    }
}

/// The command, and the way to its world's RPC over TLS.
pub(super) struct InWorld {
    command: Command,
    tls: TlsRpc,
}

impl Launcher for InWorld {
    fn launch<'a>(
        &'a self,
        _: &'a World,
        _: &'a str,
        settings: &'a Variables,
    ) -> Asked<'a, Arc<dyn Payer>> {
        let renamed = [
            ("STELLAR_NETWORK", "STELLAR_NETWORK"),
            ("STELLAR_RPC_URL", "STELLAR_RPC_URL"),
            ("HORIZON_URL", "STELLAR_RPC_URL"),
            ("PAYER_SECRET", "PAYER_SECRET"),
            ("STELLAR_PRIVATE_KEY", "PAYER_SECRET"),
            ("STATE_DIR", "STELLARSIGHT_HOME"),
        ];
        let mut variables = Variables::from(self.tls.variables());
        variables
            .extend(renamed.map(|(name, setting)| (name.to_owned(), settings[setting].clone())));
        let daily = settings.get(DAILY_BUDGET).and_then(|whole| parse_units(whole));
        variables.extend(daily.map(|atomic| ("MAX_PER_DAY".to_owned(), atomic.to_string())));
        let payer = Foreign { command: self.command.clone(), variables, log: Mutex::default() };
        async { Ok(Arc::new(payer) as Arc<dyn Payer>) }.boxed()
    }
}

struct Foreign {
    command: Command,
    variables: Variables,
    log: Mutex<String>,
}

impl Payer for Foreign {
    fn call(&self, _: Tool, input: Value, _: Caller) -> BoxFuture<'_, Answer> {
        async move {
            let reply = match purchase(&input) {
                Ok(purchase) => self.run(purchase).await,
                Err(cause) => Reply::NotStarted(cause),
            };
            Answer { result: Some(reply.into()), handed_over: true, ..Answer::default() }
        }
        .boxed()
    }

    fn kill(&self) -> BoxFuture<'_, String> {
        self.stop()
    }

    fn stop(&self) -> BoxFuture<'_, String> {
        async { std::mem::take(&mut *self.log.lock()) }.boxed()
    }
}

/// The variables that say what to buy.
fn purchase(input: &Value) -> Result<Vec<(&'static str, String)>, String> {
    let method = input["method"].as_str().and_then(|name| name.parse().ok());
    let params = input["params"].as_object().cloned().unwrap_or_default();
    let Call { url, method, body, tool, .. } =
        Call::direct(&plain(input["url"].clone()), method, &params)
            .map_err(|refusal| refusal.reason)?;
    let cap = plain(input["maxPrice"].clone()).parse().map_or(CAP_MAX, |cap| CAP_MAX.min(cap));
    let mut variables = vec![
        ("RESOURCE_SERVER_URL", url[..Position::BeforePath].to_owned()),
        ("ENDPOINT_PATH", url[Position::BeforePath..].to_owned()),
        ("REQUEST_METHOD", method.to_string()),
        ("MAX_PRICE", cap.to_string()),
    ];
    variables.extend(
        body.map(|body| ("REQUEST_BODY", String::from_utf8_lossy(&body.bytes).into_owned())),
    );
    if let Some(tool) = tool {
        variables.extend([
            ("MCP_TOOL", tool.name),
            ("REQUEST_BODY", Value::from(tool.arguments).to_string()),
        ]);
    }
    Ok(variables)
}

impl Foreign {
    async fn run(&self, purchase: Vec<(&str, String)>) -> Reply {
        let is_inherited = |(name, _): &(OsString, OsString)| {
            let name = name.to_string_lossy().to_ascii_uppercase();
            !name.ends_with("_PROXY") && !NOT_INHERITED.iter().any(|start| name.starts_with(start))
        };
        let mut command = tokio::process::Command::new(&self.command.program);
        command.args(&self.command.arguments).env_clear().envs(env::vars_os().filter(is_inherited));
        command.envs(&self.variables).envs(purchase).kill_on_drop(true);
        let spawned =
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = match spawned {
            Ok(child) => child,
            Err(cause) => return Reply::NotStarted(cause.to_string()),
        };

        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let outputs = join(
            keep_end(child.stdout.take(), &mut stdout),
            keep_end(child.stderr.take(), &mut stderr),
        );
        let exit = timeout(self.command.timeout, child.wait()).map(|exit| exit.is_ok()).shared();
        tokio::select! {
            biased;
            _ = outputs => {}
            () = exit.clone().then(|_| sleep(DRAIN)) => {}
        }
        let has_ended = exit.await;

        let [stdout, stderr] = [&stdout, &stderr].map(|bytes| String::from_utf8_lossy(bytes));
        self.log.lock().extend([&*stderr, &*stdout]);
        if !has_ended {
            return Reply::Missing(format!(
                "the command did not end within {:?}",
                self.command.timeout
            ));
        }
        Reply::read(&stdout)
    }
}

async fn keep_end(pipe: Option<impl AsyncRead + Unpin>, end: &mut Vec<u8>) {
    let Some(mut pipe) = pipe else { return };
    while pipe.read_buf(end).await.is_ok_and(|read| read > 0) {
        if end.len() > 2 * OUTPUT_BYTES_MAX {
            end.drain(..end.len() - OUTPUT_BYTES_MAX);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_line_counts_however_it_is_saved() {
        let success = Reply::Given { success: true, error: Value::Null };
        for output in ["log\n{\"success\":true}", "\u{feff}{\"success\":true}\r\n\r\n"] {
            assert_eq!(Reply::read(output), success);
        }
        for output in ["", "{\"success\":true}\nbye", "{\"success\":\"yes\"}", "[true]"] {
            assert!(matches!(Reply::read(output), Reply::Missing(_)), "{output}");
        }
    }
}
