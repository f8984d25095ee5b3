//! Requests that the scenario sends itself, past the agent.

use std::time::Duration;

use axum::body::to_bytes;
use http::{Method, Request};
use serde_json::{Value, json};
use stellarsight_stub_wire::header::PAYMENT_SIGNATURE;
use tokio::time::timeout;

use super::Runner;
use crate::{
    net::Sender,
    record::{Message, Patch},
    scenario::{
        RawRequest, RawRpc, party,
        template::{fill, fill_text},
    },
};

const PATIENCE: Duration = Duration::from_secs(120);
const REPLY_BYTES_MAX: usize = 16 << 20;

impl Runner<'_> {
    /// The reply's view, or `{"error": …}`.
    pub(super) async fn http(&self, request: &RawRequest, n: u32) -> Result<Value, String> {
        let lookup = |name: &str| self.lookup(name, n);
        let mut message = Message::default();
        if let Some(nth) = request.replay {
            let header = self.payment_header(&nth.to_string());
            let header =
                header.ok_or_else(|| format!("the agent has sent no payment number {nth}"))?;
            message.headers.insert(PAYMENT_SIGNATURE, header);
        }
        let patch =
            Patch::of_message(&request.headers, request.body.as_ref(), &request.tamper, &lookup)?;
        let usual = if request.body.is_some() { "POST" } else { "GET" };
        let method = request
            .method
            .as_deref()
            .unwrap_or(usual)
            .parse()
            .map_err(|_| "that is no HTTP method")?;
        self.send(method, &fill_text(&request.url, &lookup)?, message.patched(&patch)?).await
    }

    /// The JSON-RPC response, with its `result` or `error`.
    pub(super) async fn rpc(&self, call: &RawRpc, n: u32) -> Result<Value, String> {
        let lookup = |name: &str| self.lookup(name, n);
        let body = json!({"jsonrpc": "2.0", "id": n, "method": call.method, "params": fill(&call.params, &lookup)?});
        let message = Message::default()
            .patched(&Patch { set: vec![json!({"body": body})], ..Patch::default() })?;
        let reply = self.send(Method::POST, &fill_text("{rpc}", &lookup)?, message).await?;
        Ok(
            json!({"status": reply["status"], "body": reply["body"]["result"], "error": reply.get("error").unwrap_or(&reply["body"]["error"])}),
        )
    }

    async fn send(&self, method: Method, url: &str, message: Message) -> Result<Value, String> {
        let request = Request::builder().method(method).uri(url).body(message.body);
        let mut request = request.map_err(|cause| format!("`{url}` is no URL: {cause}"))?;
        *request.headers_mut() = message.headers;
        let exchange = async {
            let response = self.world.net().send(&Sender::party(party::CLIENT), request).await;
            let (head, body) = response.map_err(|broken| broken.to_string())?.into_parts();
            let body = to_bytes(body, REPLY_BYTES_MAX).await.map_err(|cause| cause.to_string())?;
            Ok(Message { status: Some(head.status), headers: head.headers, body }.view())
        };
        let reply: Result<Value, String> =
            timeout(PATIENCE, exchange).await.unwrap_or(Err("no reply in time".into()));
        Ok(reply.unwrap_or_else(|error| json!({"error": error})))
    }
}
