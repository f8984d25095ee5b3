//! What each method answers, whatever transport carries it.

use std::sync::Arc;

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use base64::{Engine, engine::general_purpose::STANDARD};
use http::request::Parts;
use serde::Deserialize;
use serde_json::{Value, json};
use stellarsight_stub_wire::{Object, PaymentPayload, PaymentRequired};

use super::{McpBehaviour, Request, per_request};
use crate::{
    Seller,
    call::{Arguments, Call, echo_headers},
    challenge::object_schema,
    reply::{Content, Reply},
    route::{Answer, ChallengeForm, Route},
    sale::{Outcome, ask_again, transact},
    web,
};

/// The versions that begin with `initialize`, newest first.
const HANDSHAKE_VERSIONS: [&str; 3] = ["2025-11-25", "2025-06-18", "2025-03-26"];
const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
const PAYMENT_REQUIRED: i32 = 402;
const ELICITATION_REQUIRED: i32 = -32042;

pub(super) async fn answer(
    seller: &Seller,
    tools: Vec<Arc<Route>>,
    head: &Parts,
    request: Request,
) -> Response {
    let Request { id, method, params } = request;
    let server = json!({ "name": "stellarsight-seller", "version": env!("CARGO_PKG_VERSION") });
    let answer = match method.as_str() {
        "initialize" => {
            let shared = HANDSHAKE_VERSIONS.into_iter().find(|v| params["protocolVersion"] == *v);
            json!({
                "protocolVersion": shared.unwrap_or(HANDSHAKE_VERSIONS[0]),
                "capabilities": { "tools": {} },
                "serverInfo": server,
            })
        }
        "server/discover" => json!({
            "resultType": "complete", "ttlMs": 0, "cacheScope": "public",
            "supportedVersions": ([&[per_request::VERSION][..], &HANDSHAKE_VERSIONS].concat()),
            "capabilities": { "tools": {} },
            "_meta": { "io.modelcontextprotocol/serverInfo": server },
        }),
        "ping" => json!({}),
        "tools/list" => json!({
            "resultType": "complete", "ttlMs": 0, "cacheScope": "public",
            "tools": Value::from_iter(tools.iter().filter_map(|route| describe(route))),
        }),
        "tools/call" => {
            let named =
                |route: &Arc<Route>| route.tool.as_ref().is_some_and(|t| params["name"] == **t);
            return match tools.into_iter().find(named) {
                Some(route) => call_tool(seller, route, head, &id, &params).await,
                None => error(&id, INVALID_PARAMS, "Unknown tool", None),
            };
        }
        _ => return error(&id, METHOD_NOT_FOUND, "Method not found", None),
    };
    result(&id, answer)
}

fn describe(route: &Route) -> Option<Value> {
    let mut tool = json!({
        "name": route.tool.as_ref()?,
        "description": route.description.as_deref().unwrap_or_default(),
        "inputSchema": object_schema(&route.params),
    });
    if route.mcp.contains(&McpBehaviour::Only2026) {
        tool["inputSchema"]["properties"][per_request::ROUTED_ARGUMENT] =
            per_request::routed_schema();
    }
    // A challenge is not valid against this schema, which is a trap that real paid tools set too.
    if let Some(Value::Object(example)) = &route.example {
        tool["outputSchema"] =
            json!({ "type": "object", "required": Vec::from_iter(example.keys()) });
    }
    Some(tool)
}

async fn call_tool(
    seller: &Seller,
    route: Arc<Route>,
    head: &Parts,
    id: &Value,
    params: &Value,
) -> Response {
    let (manner, form) = (seller.manner(), route.challenge);
    let values = params["arguments"].as_object().cloned().unwrap_or_default();
    let mut echo = json!({ "tool": route.tool, "arguments": values });
    echo_headers(&mut echo, &head.headers);
    let call = Call {
        url: seller.url(&route.path),
        echo,
        arguments: Ok(Arguments { values, files: Vec::new(), now: seller.now() }),
        path_params: Object::new(),
    };
    let over_http = form == ChallengeForm::Http402;
    let in_header = web::payment(&head.headers, manner).filter(|_| over_http);
    let payment = PaymentPayload::deserialize(&params["_meta"]["x402/payment"]).ok().or(in_header);
    let is_whole_result = matches!(route.answer, Answer::ToolResult(_));
    match transact(seller, route, call, payment).await {
        Outcome::Answered(reply, receipt) => {
            let mut answer = match reply.content {
                Content::Json(whole @ Value::Object(_)) if is_whole_result && !reply.failed() => {
                    whole
                }
                _ => tool_result(reply),
            };
            if let Some(receipt) = &receipt {
                answer["_meta"] = json!({ "x402/payment-response": receipt.settlement });
            }
            let headers = receipt.filter(|_| over_http).map(|r| web::receipt_headers(r, manner));
            (headers, result(id, answer)).into_response()
        }
        Outcome::Owed(challenge, setback) if over_http => {
            web::demand(*challenge, setback, manner, form)
        }
        Outcome::Owed(challenge, setback) => demand(id, &ask_again(*challenge, setback), form),
    }
}

fn tool_result(reply: Reply) -> Value {
    let failed = reply.failed();
    match reply.content {
        Content::Text(text) => blocks(&String::from_utf8_lossy(&text), None, failed),
        Content::Events { data, .. } => blocks(&data.join("\n"), None, failed),
        Content::Empty => result_of(json!([]), failed),
        Content::Binary(media_type, bytes) => {
            let data = STANDARD.encode(bytes);
            let block = match media_type.split_once('/') {
                Some((kind @ ("image" | "audio"), _)) => {
                    json!({ "type": kind, "data": data, "mimeType": media_type })
                }
                _ => json!({
                    "type": "resource",
                    "resource": { "uri": "seller:answer", "blob": data, "mimeType": media_type },
                }),
            };
            result_of(json!([block]), failed)
        }
        Content::Download(_) => blocks("A download is served over plain HTTP only", None, true),
        Content::Json(value) => {
            blocks(&value.to_string(), (value.is_object() && !failed).then_some(value), failed)
        }
    }
}

fn demand(id: &Value, challenge: &PaymentRequired, form: ChallengeForm) -> Response {
    let (challenge, words) = (json!(challenge), "Payment required");
    match form {
        ChallengeForm::RpcError => error(id, PAYMENT_REQUIRED, words, Some(challenge)),
        ChallengeForm::RpcElicitationError => {
            error(id, ELICITATION_REQUIRED, words, Some(challenge))
        }
        ChallengeForm::Structured => result(id, blocks(words, Some(challenge), true)),
        ChallengeForm::Text => result(id, blocks(&challenge.to_string(), None, true)),
        _ => result(id, blocks(&challenge.to_string(), Some(challenge), true)),
    }
}

fn blocks(text: &str, structured: Option<Value>, is_error: bool) -> Value {
    let mut answer = result_of(json!([{ "type": "text", "text": text }]), is_error);
    if let Some(structured) = structured {
        answer["structuredContent"] = structured;
    }
    answer
}

fn result_of(content: Value, is_error: bool) -> Value {
    json!({ "resultType": "complete", "content": content, "isError": is_error })
}

pub(super) fn result(id: &Value, result: Value) -> Response {
    Json(json!({ "jsonrpc": "2.0", "id": id, "result": result })).into_response()
}

pub(super) fn error(id: &Value, code: i32, message: &str, data: Option<Value>) -> Response {
    let mut error = json!({ "code": code, "message": message });
    if let Some(data) = data {
        error["data"] = data;
    }
    Json(json!({ "jsonrpc": "2.0", "id": id, "error": error })).into_response()
}
