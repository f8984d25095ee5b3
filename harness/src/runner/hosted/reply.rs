//! The endpoint's answer as one flat table for expectations and transcripts.

use std::sync::LazyLock;

use bytes::Bytes;
use http::{Response, header::CONTENT_TYPE};
use jsonschema::Validator;
use rail402_mcp::Tool;
use serde_json::{Map, Value, json};

/// The status and headers; then a tool's result, an error's fields, or any other `body`.
pub(super) fn view(response: &Response<Bytes>, tool: Option<Tool>) -> Value {
    let status = response.status().as_u16();
    let text = String::from_utf8_lossy(response.body());
    let message: Value = serde_json::from_str(&text).unwrap_or_default();
    let (result, error) = (&message["result"], &message["error"]);

    let mut view = Map::new();
    let mut add = |fields: &Value| {
        let fields = fields.as_object().into_iter().flatten().filter(|(key, _)| *key != "error");
        view.extend(fields.map(|(key, value)| (key.clone(), value.clone())));
    };
    add(&json!({ "status": status, "refusal": refusal(status, error) }));
    for (name, value) in response.headers().iter().filter(|(name, _)| *name != CONTENT_TYPE) {
        add(&json!({ name.as_str(): String::from_utf8_lossy(value.as_bytes()) }));
    }
    match tool.filter(|_| result.is_object()) {
        Some(tool) => {
            add(&result["structuredContent"]);
            add(&result["structuredContent"]["error"]);
            add(&json!({ "resultType": result["resultType"], "invalid": fault_of(tool, result) }));
        }
        None if message["jsonrpc"].is_null() && error.is_object() => add(error),
        None if error.is_object() => {
            add(&json!({ "rpc": error["code"], "code": null, "reason": error["message"] }));
            add(&error["data"]);
        }
        None if result.is_object() => add(&json!({ "body": result })),
        None => add(&json!({ "body": (!text.is_empty()).then(|| text.trim()) })),
    }
    view.into()
}

/// The reason under which the endpoint should have counted this answer, from the answer alone.
fn refusal(status: u16, error: &Value) -> Option<&'static str> {
    Some(match (status, error["data"]["code"].as_str()) {
        (429, Some("rpc_rate_limited")) => "rate_limited",
        (400, Some("rpc_batch_unsupported")) => "batch",
        (503, Some("rpc_overloaded")) => "overloaded",
        (503, Some("rpc_upstream_budget")) => "upstream_budget",
        (403, None) => "host",
        (404, None) => "not_found",
        (405, None) => "method_not_allowed",
        (408, None) => "incomplete",
        (413, None) => "too_large",
        _ if status >= 400 || error.is_object() => "protocol",
        _ => return None,
    })
}

/// What is wrong with a tool's result as MCP carries it, if anything.
fn fault_of(tool: Tool, result: &Value) -> Option<String> {
    static SCHEMAS: LazyLock<[Validator; 2]> = LazyLock::new(|| {
        [Tool::Search, Tool::Get]
            .map(|tool| jsonschema::validator_for(&tool.output_schema()).expect("a valid schema"))
    });
    let content = &result["structuredContent"];
    if let Err(cause) = SCHEMAS[usize::from(tool == Tool::Get)].validate(content) {
        return Some(format!("the result breaks its output schema: {cause}"));
    }
    let agrees = result["content"] == json!([{ "type": "text", "text": content.to_string() }])
        && result["isError"] == (content["ok"] == false);
    (!agrees).then(|| "`content` or `isError` disagrees with `structuredContent`".into())
}
