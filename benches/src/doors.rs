//! The ways into the product. Every call through one must succeed, so no failure is ever timed.

use std::{
    process::Stdio,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use futures_util::future::{join_all, try_join_all};
use http::Request;
use serde_json::{Value, json};
use stellarsight::{Agent, Tool};
use stellarsight_http::{Http, Limits, Outgoing, Reach};
use stellarsight_wallet::Env;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use crate::{
    programs::{Conversation, MCP_VERSION, Programs, rpc, spawn},
    stage::Variables,
};

const CALL_TIME_MAX: Duration = Duration::from_secs(30);

/// One operation, in the terms of each door that offers it.
#[derive(Clone, Default)]
pub struct Operation {
    pub tool: Option<(Tool, Value)>,
    pub command: Vec<String>,
    pub hosted: Option<(&'static str, Value)>,
}

impl Operation {
    pub fn command(words: &[&str]) -> Self {
        Self { command: words.iter().map(|&word| word.to_owned()).collect(), ..Self::default() }
    }

    pub fn tool(tool: Tool, arguments: Value, command: &[&str]) -> Self {
        Self { tool: Some((tool, arguments)), ..Self::command(command) }
    }

    pub fn search(query: &str) -> Self {
        let arguments = json!({ "query": query });
        let hosted = Some(("search_stellar_resources", arguments.clone()));
        Self { hosted, ..Self::tool(Tool::Search, arguments, &["search", query]) }
    }

    pub fn pay(url: &str) -> Self {
        Self::tool(Tool::Pay, json!({ "url": url }), &["pay", url])
    }
}

pub enum Door<'a> {
    Library(Agent),
    /// A new process for every call.
    Cli(&'a Programs, Variables),
    Mcp(Box<Conversation>),
    Http(Box<Endpoint>),
    /// A payer that takes one URL a line.
    Lines(Box<Conversation>),
}

pub fn agent(variables: Variables) -> Agent {
    Agent::builder(Env::from_pairs(variables)).build()
}

impl Door<'_> {
    pub async fn mcp(command: Command) -> Result<Self> {
        Ok(Self::Mcp(Box::new(Conversation::start_mcp(command).await?)))
    }

    pub fn lines(command: Command) -> Result<Self> {
        Ok(Self::Lines(Box::new(Conversation::start(command)?)))
    }

    /// The process that stays behind this door.
    pub fn pid(&self) -> Result<u32> {
        match self {
            Self::Mcp(program) | Self::Lines(program) => Ok(program.pid),
            Self::Http(endpoint) => Ok(endpoint.pid),
            Self::Library(_) | Self::Cli(..) => bail!("this door has no process of its own"),
        }
    }

    pub fn offers(&self, operation: &Operation) -> bool {
        match self {
            Self::Library(_) | Self::Mcp(_) => operation.tool.is_some(),
            Self::Cli(..) => !operation.command.is_empty(),
            Self::Http(_) => operation.hosted.is_some(),
            Self::Lines(_) => matches!(operation.tool, Some((Tool::Pay, _))),
        }
    }

    /// Makes all the calls at once, and gives the time until the last is answered.
    pub async fn time(&mut self, operations: &[Operation]) -> Result<Duration> {
        let started = Instant::now();
        let results = self.call(operations).await?;
        let elapsed = started.elapsed();
        ensure!(results.len() == operations.len(), "this door does not offer that operation");
        if let Some(failure) = results.iter().find(|result| result["ok"] != true) {
            bail!("a call failed: {:.1000}", failure.to_string());
        }
        Ok(elapsed)
    }

    async fn call(&mut self, operations: &[Operation]) -> Result<Vec<Value>> {
        let tools = operations.iter().filter_map(|operation| operation.tool.clone());
        let mut results = Vec::new();
        match self {
            Self::Library(agent) => {
                results =
                    join_all(tools.map(|(tool, arguments)| agent.call(tool, arguments))).await;
            }
            Self::Cli(programs, variables) => {
                let runs = operations.iter().map(|operation| run(programs, variables, operation));
                results = try_join_all(runs).await?;
            }
            Self::Mcp(server) => {
                for (id, (tool, arguments)) in tools.enumerate() {
                    server.say(&tool_call(id + 1, tool.name(), &arguments)).await?;
                }
                for _ in operations {
                    results.push(tool_result(server.hear().await?));
                }
            }
            Self::Http(endpoint) => {
                let calls = operations.iter().filter_map(|operation| operation.hosted.as_ref());
                results =
                    try_join_all(calls.map(|(tool, given)| endpoint.call(tool, given))).await?;
            }
            Self::Lines(payer) => {
                for (_, arguments) in tools {
                    payer.say(arguments["url"].as_str().unwrap_or_default()).await?;
                    results.push(payer.hear().await?);
                }
            }
        }
        Ok(results)
    }
}

async fn run(programs: &Programs, variables: &Variables, operation: &Operation) -> Result<Value> {
    let mut command = programs.ours("stellarsight", &[], variables);
    command.args(&operation.command).stdout(Stdio::piped()).stderr(Stdio::piped());
    let output = spawn(&mut command)?.0.wait_with_output().await?;
    if output.status.success() {
        return Ok(json!({ "ok": true }));
    }
    let said = [&output.stderr, &output.stdout].map(|text| String::from_utf8_lossy(text));
    Ok(json!({ "ok": false, "command": operation.command, "said": said }))
}

fn tool_call(id: usize, name: &str, arguments: &Value) -> String {
    rpc(id, "tools/call", json!({ "name": name, "arguments": arguments }))
}

fn tool_result(mut answer: Value) -> Value {
    answer.pointer_mut("/result/structuredContent").map(Value::take).unwrap_or(answer)
}

/// A hosted discovery endpoint, ours or the peer's.
pub struct Endpoint {
    pid: u32,
    url: String,
    client: Http,
    _child: Child,
}

impl Endpoint {
    /// The variables of an endpoint on a free port whose limits are all on, but out of reach.
    pub fn variables(index_url: &str) -> Variables {
        let pairs = [
            ("RAIL402_MCP_UPSTREAM", index_url),
            ("RAIL402_MCP_RATE_PER_MINUTE", "10000"),
            ("RAIL402_MCP_UPSTREAM_PER_MINUTE", "100000"),
            ("PUBLIC_HOSTS", "127.0.0.1"),
            ("TRUSTED_PROXY_HOPS", "0"),
            ("HOST", "127.0.0.1"),
            ("PORT", "0"),
            ("METRICS_PORT", "0"),
        ];
        pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
    }

    /// Starts a program whose first line on standard error is JSON with its `port`.
    pub async fn start(mut command: Command) -> Result<Box<Self>> {
        let (mut child, pid) = spawn(command.stderr(Stdio::piped()))?;
        let mut log = BufReader::new(child.stderr.take().context("no pipe")?).lines();
        let line = log.next_line().await?.unwrap_or_default();
        let port = serde_json::from_str::<Value>(&line).ok().and_then(|said| said["port"].as_u64());
        let port = port.with_context(|| format!("the endpoint did not start: {line}"))?;
        tokio::spawn(async move { while let Ok(Some(_)) = log.next_line().await {} });
        let client = Http::sockets();
        Ok(Box::new(Self {
            pid,
            url: format!("http://127.0.0.1:{port}/mcp/testnet"),
            client,
            _child: child,
        }))
    }

    async fn call(&self, tool: &str, arguments: &Value) -> Result<Value> {
        let request = Request::post(&self.url)
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream")
            .header("mcp-protocol-version", MCP_VERSION);
        let request = request.body(Outgoing::Whole(tool_call(1, tool, arguments).into()))?;
        let limits = Limits {
            reach: Reach::Anywhere,
            deadline: tokio::time::Instant::now() + CALL_TIME_MAX,
            body_bytes: 1 << 20,
        };
        let answer = self.client.send(request, limits).await?;
        Ok(tool_result(serde_json::from_slice(answer.body())?))
    }
}
