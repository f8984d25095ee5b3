//! Paid tools over x402's MCP transport, on stateless Streamable HTTP unless a route asks for more.
//!
//! Written on the wire, without an MCP library, so that it checks the agent's client too.

mod methods;
mod per_request;
mod sessions;
mod streams;

use std::sync::Arc;

use axum::response::{IntoResponse, Response};
use http::{Method, StatusCode, header::ALLOW, request::Parts};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::sessions::Sessions;
pub use self::streams::OpenStream;
use crate::{Seller, route::Route};

const PARSE_ERROR: i32 = -32700;

/// Something that the specification lets a server do, and a client must cope with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum McpBehaviour {
    /// Names a session at `initialize`, and demands it afterwards.
    Sessions,
    /// Forgets a session after its first tool call.
    ShortSessions,
    /// Finds a session only by a load balancer's cookie.
    Sticky,
    /// Answers a tool call with an event stream that can be resumed.
    Streams,
    /// Closes that stream whenever the result is not ready.
    Polls,
    /// Sends requests of its own on that stream, and waits for their answers.
    Pings,
    /// Has no `initialize`, and checks the headers of 2026-07-28.
    #[serde(rename = "only-2026")]
    Only2026,
    /// In 2026-07-28, wants each tool call repeated with a `requestState`.
    AsksAgain,
    /// Speaks only HTTP+SSE.
    Sse,
}

/// The server at one path.
#[derive(Clone)]
struct Server {
    seller: Seller,
    tools: Vec<Arc<Route>>,
}

struct Request {
    id: Value,
    method: String,
    params: Value,
}

pub(crate) async fn serve(
    seller: &Seller,
    tools: Vec<Arc<Route>>,
    head: &Parts,
    body: &[u8],
) -> Response {
    let server = Server { seller: seller.clone(), tools };
    if server.does(McpBehaviour::Sse) {
        return streams::serve_legacy(server, head, body);
    }
    let is_per_request = server.does(McpBehaviour::Only2026);
    if !is_per_request && server.tools.iter().any(|tool| !tool.mcp.is_empty()) {
        return sessions::serve(server, head, body).await;
    }
    if head.method != Method::POST {
        return not_allowed("POST");
    }
    match server.receive(body) {
        Err(response) => *response,
        Ok(request) if is_per_request => per_request::serve(&server, head, request).await,
        Ok(request) => server.answer(head, request).await,
    }
}

impl Server {
    fn does(&self, behaviour: McpBehaviour) -> bool {
        self.tools.iter().any(|tool| tool.mcp.contains(&behaviour))
    }

    /// The request in a body. Anything else is dealt with here, and the error is its response.
    fn receive(&self, body: &[u8]) -> Result<Request, Box<Response>> {
        let message: Value = serde_json::from_slice(body).unwrap_or_default();
        match (message["id"].clone(), message["method"].as_str()) {
            (Value::Null, Some(_)) => {}
            (id, Some(method)) => {
                return Ok(Request {
                    id,
                    method: method.into(),
                    params: message["params"].clone(),
                });
            }
            (Value::String(id), None) => self.seller.books().sessions.hear(&id, message),
            (_, None) => {
                let refusal = methods::error(
                    &Value::Null,
                    PARSE_ERROR,
                    "Expected one JSON-RPC message",
                    None,
                );
                return Err(Box::new((StatusCode::BAD_REQUEST, refusal).into_response()));
            }
        }
        Err(Box::new(StatusCode::ACCEPTED.into_response()))
    }

    async fn answer(&self, head: &Parts, request: Request) -> Response {
        methods::answer(&self.seller, self.tools.clone(), head, request).await
    }
}

fn not_allowed(allowed: &'static str) -> Response {
    (StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, allowed)]).into_response()
}

fn header<'a>(head: &'a Parts, name: &str) -> Option<&'a str> {
    head.headers.get(name)?.to_str().ok()
}
