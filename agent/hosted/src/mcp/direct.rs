//! The shortcut for a tool call that is regular in every way.
//!
//! For each request rmcp spawns three tasks, tries the message against each of its request types
//! and builds the result as a tree, which together costs more than the search does. This path
//! refuses nothing: whatever it does not recognise goes to rmcp, and a test holds both to the same
//! answers.

use bytes::Bytes;
use http::{HeaderMap, Response, StatusCode};
use rmcp::model::{
    CallToolRequestMethod, ConstString, JsonObject, JsonRpcVersion2_0, ProtocolVersion, RequestId,
    RequestMetaObject,
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{JSON_AND_EVENTS, PROTOCOL_VERSION};
use crate::{
    refusal::{JSON, json_reply},
    tools::{Caller, Tool, Tools},
};

/// The order in which rmcp's own client writes them.
const EVENTS_AND_JSON: &str = "text/event-stream, application/json";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ToolCall {
    jsonrpc: JsonRpcVersion2_0,
    id: RequestId,
    #[serde(rename = "method")]
    _method: CallToolRequestMethod,
    params: Params,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Params {
    name: String,
    arguments: JsonObject,
    #[serde(rename = "_meta", default)]
    meta: RequestMetaObject,
}

pub(super) struct RegularCall {
    call: Box<ToolCall>,
    tool: Tool,
    /// 2026-07-28 and later.
    modern: bool,
}

impl ToolCall {
    pub(super) fn if_regular(self: Box<Self>, headers: &HeaderMap) -> Option<RegularCall> {
        let Params { name, meta, .. } = &self.params;
        let only = |name: &str, value: &str| headers.get_all(name).iter().eq([value]);
        let absent = |name: &str| !headers.contains_key(name);
        let version =
            ProtocolVersion::KNOWN_VERSIONS.iter().find(|v| only(PROTOCOL_VERSION, v.as_str()));
        let modern = version.filter(|version| !version.has_initialize());
        let versions_agree = match modern {
            Some(version) => {
                meta.protocol_version().as_ref() == Some(version)
                    && meta.missing_required_keys(version).is_empty()
                    && only("mcp-method", CallToolRequestMethod::VALUE)
                    && only("mcp-name", name)
            }
            None => {
                (version.is_some() || absent(PROTOCOL_VERSION)) && meta.protocol_version().is_none()
            }
        };
        let regular = versions_agree
            && only("content-type", JSON)
            && (only("accept", JSON_AND_EVENTS) || only("accept", EVENTS_AND_JSON))
            && absent("mcp-session-id")
            && absent("last-event-id");
        let tool = name.parse().ok().filter(|_| regular)?;
        Some(RegularCall { call: self, tool, modern: modern.is_some() })
    }
}

impl RegularCall {
    pub(super) async fn answer(self, tools: &Tools, caller: Caller) -> Response<Bytes> {
        let ToolCall { jsonrpc, id, params, .. } = *self.call;
        let outcome = tools.call(self.tool, params.arguments, caller).await;
        let result = ToolResult {
            result_type: self.modern.then_some("complete"),
            content: [Text { text: outcome.json.get() }],
            structured_content: &outcome.json,
            is_error: outcome.is_error,
        };
        json_reply(StatusCode::OK, &Answer { jsonrpc, id, result })
    }
}

#[derive(Serialize)]
struct Answer<'a> {
    jsonrpc: JsonRpcVersion2_0,
    id: RequestId,
    result: ToolResult<'a>,
}

/// rmcp's `CallToolResult`, around JSON that is already text.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ToolResult<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    result_type: Option<&'a str>,
    content: [Text<'a>; 1],
    structured_content: &'a RawValue,
    is_error: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "text")]
struct Text<'a> {
    text: &'a str,
}
