//! MCP 2026-07-28: no session, and headers that must agree with the body.

use axum::response::{IntoResponse, Response};
use base64::{Engine, engine::general_purpose::STANDARD};
use http::{StatusCode, request::Parts};
use serde_json::{Value, json};

use super::{McpBehaviour, Request, Server, header, methods};

pub(super) const VERSION: &str = "2026-07-28";
/// The argument that every tool wants repeated in a header.
pub(super) const ROUTED_ARGUMENT: &str = "region";
const STATE: &str = "second round";
const HEADER_MISMATCH: i32 = -32020;
const UNSUPPORTED_VERSION: i32 = -32022;

pub(super) fn routed_schema() -> Value {
    json!({ "type": "string", "x-mcp-header": "Region" })
}

pub(super) async fn serve(server: &Server, head: &Parts, request: Request) -> Response {
    let Request { id, method, params } = &request;
    let refuse = |code, message: &str, data| {
        (StatusCode::BAD_REQUEST, methods::error(id, code, message, data)).into_response()
    };
    let meta = &params["_meta"];
    if meta["io.modelcontextprotocol/protocolVersion"] != VERSION
        || !meta["io.modelcontextprotocol/clientCapabilities"].is_object()
    {
        let supported = json!({ "supported": [VERSION] });
        return refuse(UNSUPPORTED_VERSION, "Unsupported protocol version", Some(supported));
    }
    for (name, in_body) in [
        ("mcp-protocol-version", Some(VERSION)),
        ("mcp-method", Some(method.as_str())),
        ("mcp-name", params["name"].as_str()),
        ("mcp-param-region", params["arguments"][ROUTED_ARGUMENT].as_str()),
    ] {
        if header(head, name).and_then(decoded).as_deref() != in_body {
            return refuse(HEADER_MISMATCH, &format!("{name} does not match the body"), None);
        }
    }
    let asks_again = method == "tools/call" && server.does(McpBehaviour::AsksAgain);
    if asks_again && params["requestState"] != STATE {
        return methods::result(
            id,
            json!({ "resultType": "input_required", "requestState": STATE }),
        );
    }
    server.answer(head, request).await
}

fn decoded(value: &str) -> Option<String> {
    match value.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
        Some(encoded) => String::from_utf8(STANDARD.decode(encoded).ok()?).ok(),
        None => Some(value.to_owned()),
    }
}
