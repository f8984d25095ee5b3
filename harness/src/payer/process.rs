//! The real `stellarsight mcp`, driven over its pipes as a host drives it.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    process::Stdio,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use futures_util::future::{BoxFuture, FutureExt};
use parking_lot::Mutex;
use serde_json::{Value, json};
use stellarsight::Tool;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStdin, ChildStdout, Command},
    sync::{Mutex as AsyncMutex, oneshot},
    time::timeout,
};

use super::{Caller, Launcher, Payer, received::Received};
use crate::{
    record::{Answer, Variables},
    scenario::Approval,
    world::{Asked, World},
};

/// The last version in which a server asks the person while its call stays open.
const PROTOCOL_VERSION: &str = "2025-11-25";
/// For the handshake, and for finishing sent payments after the pipe closes.
const PATIENCE: Duration = Duration::from_secs(60);

/// Launches the agent's binary.
pub struct Binary {
    program: PathBuf,
    /// Whether the host says that it can ask a person.
    can_ask: bool,
    received: Arc<Mutex<Received>>,
}

impl Binary {
    /// A launcher for one run.
    pub fn new(program: PathBuf, can_ask: bool) -> Self {
        Self { program, can_ask, received: Arc::default() }
    }
}

impl Launcher for Binary {
    fn launch<'a>(
        &'a self,
        world: &'a World,
        _name: &'a str,
        settings: &'a Variables,
    ) -> Asked<'a, Arc<dyn Payer>> {
        async move {
            let mut command = Command::new(&self.program);
            // A story may have moved the home away.
            let folder = world.home().path().ancestors().find(|folder| folder.exists());
            command.arg("mcp").env_clear().envs(settings);
            command.current_dir(folder.ok_or("the agent has no folder to start in")?);
            command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .kill_on_drop(true);
            let mut child = command
                .spawn()
                .map_err(|cause| format!("cannot start {}: {cause}", self.program.display()))?;
            let (stdout, mut stderr) =
                child.stdout.take().zip(child.stderr.take()).ok_or("the agent has no pipes")?;
            let log = tokio::spawn(async move {
                let mut log = Vec::new();
                drop(stderr.read_to_end(&mut log).await);
                String::from_utf8_lossy(&log).into_owned()
            });
            let host = Arc::new(Host {
                stdin: AsyncMutex::new(child.stdin.take()),
                process: Mutex::new(Some((child, log))),
                open: Mutex::default(),
                next_id: AtomicU64::default(),
                received: self.received.clone(),
            });
            tokio::spawn(host.clone().read(stdout));
            host.shake_hands(self.can_ask).await?;
            Ok(host as Arc<dyn Payer>)
        }
        .boxed()
    }
}

struct Host {
    stdin: AsyncMutex<Option<ChildStdin>>,
    process: Mutex<Option<(Child, tokio::task::JoinHandle<String>)>>,
    open: Mutex<BTreeMap<u64, Open>>,
    next_id: AtomicU64,
    received: Arc<Mutex<Received>>,
}

/// A request that awaits its response.
struct Open {
    approve: Option<Approval>,
    answer: Answer,
    done: oneshot::Sender<Answer>,
}

impl Host {
    async fn shake_hands(&self, can_ask: bool) -> Result<(), String> {
        let capabilities = if can_ask { json!({"elicitation": {}}) } else { json!({}) };
        let client = json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")});
        let hello = json!({"protocolVersion": PROTOCOL_VERSION, "capabilities": capabilities, "clientInfo": client});
        let answer =
            timeout(PATIENCE, self.request("initialize", hello, None)).await.unwrap_or_default();
        answer.result.ok_or("the agent did not answer `initialize`")?;
        self.send(json!({"method": "notifications/initialized"})).await;
        Ok(())
    }

    async fn request(&self, method: &str, mut params: Value, approve: Option<Approval>) -> Answer {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        params["_meta"] = json!({"progressToken": id});
        let (done, answer) = oneshot::channel();
        self.open.lock().insert(id, Open { approve, answer: Answer::default(), done });
        self.send(json!({"id": id, "method": method, "params": params})).await;
        answer.await.unwrap_or_default()
    }

    async fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        if let Some(stdin) = self.stdin.lock().await.as_mut() {
            // A closed pipe shows as a call without an answer.
            drop(stdin.write_all(format!("{message}\n").as_bytes()).await);
        }
    }

    async fn read(self: Arc<Self>, stdout: ChildStdout) {
        let mut lines = BufReader::new(stdout).lines();
        while let Ok(Some(line)) = lines.next_line().await {
            if let Some(response) = self.take(serde_json::from_str(&line).unwrap_or_default()) {
                self.send(response).await;
            }
        }
        self.open.lock().clear();
    }

    /// Files one message of the agent's. Gives the response, if it needs one.
    fn take(&self, message: Value) -> Option<Value> {
        let open = &mut *self.open.lock();
        let params = &message["params"];
        match message["method"].as_str() {
            Some("notifications/progress") => {
                open.get_mut(&params["progressToken"].as_u64()?)?
                    .answer
                    .events
                    .push(params.clone());
                None
            }
            Some("elicitation/create") => {
                // The question does not say which call it is for.
                let call = open
                    .values_mut()
                    .find(|call| call.approve.is_some() && call.answer.questions.is_empty())?;
                call.answer.questions.push(params.clone());
                let fields =
                    params["requestedSchema"]["properties"].as_object().into_iter().flatten();
                let ticked: serde_json::Map<_, _> =
                    fields.map(|(name, _)| (name.clone(), true.into())).collect();
                let result = match call.approve? {
                    Approval::Yes => json!({"action": "accept", "content": ticked}),
                    Approval::No => json!({"action": "decline"}),
                    Approval::Never => return None,
                };
                Some(json!({"id": message["id"], "result": result}))
            }
            Some(_) => None,
            None => {
                let Open { answer, done, .. } = open.remove(&message["id"].as_u64()?)?;
                let result = message["result"].get("structuredContent").unwrap_or(&message).clone();
                drop(done.send(Answer { result: Some(result), handed_over: true, ..answer }));
                None
            }
        }
    }

    async fn end(&self, grace: Duration) -> String {
        let Some((mut child, log)) = self.process.lock().take() else { return String::new() };
        if !grace.is_zero() {
            self.stdin.lock().await.take();
            drop(timeout(grace, child.wait()).await);
        }
        drop(child.kill().await);
        log.await.unwrap_or_default()
    }
}

impl Payer for Host {
    fn call(&self, tool: Tool, input: Value, caller: Caller) -> BoxFuture<'_, Answer> {
        async move {
            let call = |input: &Value| {
                let params = json!({"name": tool.name(), "arguments": input});
                self.request("tools/call", params, caller.approve)
            };
            let had = self.received.lock().clone();
            let mut answer = call(&input).await;
            if let Some(result) = &answer.result
                && let Some(again) = had.buy_again(&input, result, caller.mcp)
            {
                answer = call(&again).await;
            }
            if let Some(result) = &answer.result {
                self.received.lock().note(&input, result, caller.mcp);
            }
            answer
        }
        .boxed()
    }

    fn kill(&self) -> BoxFuture<'_, String> {
        self.end(Duration::ZERO).boxed()
    }

    fn stop(&self) -> BoxFuture<'_, String> {
        self.end(PATIENCE).boxed()
    }
}
