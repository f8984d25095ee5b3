//! A `hosted` step as the HTTP request that an MCP client would send.

use std::{convert::Infallible, net::IpAddr};

use axum::body::Body;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::Request;
use indexmap::IndexMap;
use rail402_mcp::Tool;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    scenario::{
        HostedRequest,
        template::{Lookup, fill, fill_text},
    },
    world::Hosted,
};

const USUAL_PEER: &str = "203.0.113.7";
const USUAL_PATH: &str = "/mcp/testnet";
const USUAL_PROTOCOL: &str = "2025-11-25";
/// From this version on there is no handshake, and each request describes its client.
const FIRST_STATELESS_PROTOCOL: &str = "2026-07-28";

pub(super) struct Outgoing {
    pub(super) request: Request<Body>,
    pub(super) peer: IpAddr,
    /// The tool that it calls, if the endpoint has it.
    pub(super) tool: Option<Tool>,
}

impl Outgoing {
    pub(super) fn new(written: &HostedRequest, n: u32, lookup: Lookup) -> Result<Self, String> {
        let protocol = written.protocol.as_deref().unwrap_or(USUAL_PROTOCOL);
        let mut body = match &written.body {
            Some(text) => fill_text(text, lookup)?,
            None => message(written, n, protocol, lookup)?.to_string(),
        };
        let message: Value = serde_json::from_str(&body).unwrap_or_default();
        let [method, name] = [&message["method"], &message["params"]["name"]].map(Value::as_str);
        body += &" ".repeat(written.pad_to.unwrap_or(0).saturating_sub(body.len()));

        let mut headers = IndexMap::from([
            ("host", Hosted::HOST),
            ("content-type", "application/json"),
            ("accept", "application/json, text/event-stream"),
        ]);
        if method != Some("initialize") {
            headers.insert("mcp-protocol-version", protocol);
        }
        if protocol >= FIRST_STATELESS_PROTOCOL {
            headers
                .extend([("mcp-method", method.unwrap_or("")), ("mcp-name", name.unwrap_or(""))]);
        }
        headers.extend(written.headers.iter().map(|(name, value)| (name.as_str(), value.as_str())));

        let to = written.to.as_deref().unwrap_or(USUAL_PATH);
        let (verb, path) = to.split_once(' ').unwrap_or(("POST", to));
        let mut request = Request::builder().method(verb).uri(path);
        for (name, value) in headers.into_iter().filter(|(_, value)| !value.is_empty()) {
            request = request.header(name, fill_text(value, lookup)?);
        }
        let body = match written.chunks_apart {
            None => Body::from(body),
            Some(gap) => {
                let mut first = Bytes::from(body);
                let second = first.split_off(first.len() / 2);
                let later = stream::once(async move {
                    sleep(gap.0).await;
                    second
                });
                Body::from_stream(stream::iter([first]).chain(later).map(Ok::<_, Infallible>))
            }
        };
        let peer = fill_text(written.from.as_deref().unwrap_or(USUAL_PEER), lookup)?;
        Ok(Self {
            request: request
                .body(body)
                .map_err(|cause| format!("that is no HTTP request: {cause}"))?,
            peer: peer.parse().map_err(|_| format!("`{peer}` is not an IP address"))?,
            tool: name.filter(|_| method == Some("tools/call")).and_then(|name| name.parse().ok()),
        })
    }
}

fn message(
    written: &HostedRequest,
    n: u32,
    protocol: &str,
    lookup: Lookup,
) -> Result<Value, String> {
    let call = |tool: Tool, arguments| {
        fill(arguments, lookup)
            .map(|arguments| json!({ "name": tool.name(), "arguments": arguments }))
    };
    let method = written.method.as_deref().unwrap_or("tools/call");
    let mut params = match (&written.search, &written.get, &written.params) {
        (Some(arguments), ..) => call(Tool::Search, arguments)?,
        (_, Some(arguments), _) => call(Tool::Get, arguments)?,
        (.., Some(params)) => fill(params, lookup)?,
        _ if method == "initialize" => json!({
            "protocolVersion": protocol,
            "capabilities": {},
            "clientInfo": { "name": "scenario", "version": "1" },
        }),
        _ => json!({}),
    };
    if protocol >= FIRST_STATELESS_PROTOCOL {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": protocol,
            "io.modelcontextprotocol/clientCapabilities": {},
        });
    }
    let mut message = json!({ "jsonrpc": "2.0", "method": method, "params": params });
    if !method.starts_with("notifications/") {
        message["id"] = n.into();
    }
    Ok(message)
}
