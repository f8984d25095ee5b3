//! An MCP host that writes and reads one line at a time.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdin, ChildStdout, Stdio},
};

use serde_json::{Value, json};

use super::rig::Rig;

pub(super) struct Host {
    pub server: Child,
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<BufReader<ChildStdout>>,
    /// What a host of 2026-07-28 puts into every request.
    meta: Value,
    next_id: u64,
}

pub(super) fn meta_of_2026(capabilities: Value) -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": capabilities,
    })
}

impl Host {
    fn start(rig: &Rig, meta: Value) -> Self {
        let mut command = rig.command(&["mcp"]);
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (stdin, stdout) = (server.stdin.take(), server.stdout.take().map(BufReader::new));
        Self { server, stdin, stdout, meta, next_id: 100 }
    }

    pub(super) fn of_2025(rig: &Rig, capabilities: Value) -> Self {
        let mut host = Self::start(rig, json!({}));
        let client = json!({"name": "test", "version": "1"});
        host.request(
            "initialize",
            json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": client}),
        );
        host.read();
        host.write(json!({"method": "notifications/initialized"}));
        host
    }

    pub(super) fn of_2026(rig: &Rig, capabilities: Value) -> Self {
        Self::start(rig, meta_of_2026(capabilities))
    }

    pub(super) fn write(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    pub(super) fn read(&mut self) -> Value {
        let mut line = String::new();
        self.stdout.as_mut().unwrap().read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// Sends a request, and returns its id.
    pub(super) fn request(&mut self, method: &str, mut params: Value) -> u64 {
        self.next_id += 1;
        for (name, value) in self.meta.as_object().unwrap() {
            params["_meta"][name] = value.clone();
        }
        self.write(json!({"id": self.next_id, "method": method, "params": params}));
        self.next_id
    }

    pub(super) fn begin_calling(&mut self, tool: &str, arguments: &Value) -> u64 {
        let name = format!("stellarsight_{tool}");
        self.request("tools/call", json!({"name": name, "arguments": arguments}))
    }

    pub(super) fn begin_paying(&mut self, arguments: &Value) -> u64 {
        self.begin_calling("pay", arguments)
    }

    /// The next message, which must be a tool's result.
    pub(super) fn result(&mut self) -> Value {
        let message = self.read();
        assert!(message["result"]["structuredContent"].is_object(), "{message}");
        message["result"]["structuredContent"].clone()
    }

    pub(super) fn pay(&mut self, arguments: &Value) -> Value {
        self.begin_paying(arguments);
        self.result()
    }

    /// Cancels a request, and returns once the server has read that.
    pub(super) fn cancel(&mut self, id: u64) {
        self.write(json!({"method": "notifications/cancelled", "params": {"requestId": id}}));
        let ping = self.request("ping", json!({}));
        while self.read()["id"] != ping {}
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
