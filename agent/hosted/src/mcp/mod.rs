//! Stateless Streamable HTTP, for clients of 2025 and of 2026-07-28.
//!
//! rmcp decides what the protocol allows. Only the commonest request, a well-formed tool call,
//! takes a [shortcut](direct) around it.

mod direct;
mod handler;

use std::{borrow::Cow, sync::Arc};

use bytes::Bytes;
use http::{
    HeaderMap, HeaderValue, Request, Response, StatusCode,
    header::{ACCEPT, CONTENT_TYPE},
    request::Parts,
};
use http_body_util::{BodyExt, Full};
use rmcp::{
    model::{CallToolRequestMethod, ConstString, ErrorCode, JsonRpcError, ProtocolVersion},
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};
use serde::{Deserialize, de::IgnoredAny};

use self::{direct::ToolCall, handler::Handler};
use crate::{
    Code,
    code::Failure,
    metrics::Metrics,
    refusal::{JSON, json_reply, rpc_error},
    tools::{Caller, Tools},
};

const PROTOCOL_VERSION: &str = "mcp-protocol-version";
const JSON_AND_EVENTS: &str = "application/json, text/event-stream";
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The metrics' `reason` for a request that breaks the rules of JSON-RPC or MCP.
pub(crate) const PROTOCOL_REFUSAL: &str = "protocol";

/// A request's body, read as far as the limits need.
pub(crate) struct Message {
    bytes: Bytes,
    kind: Kind,
}

enum Kind {
    /// `None` for one that is malformed or unusual.
    ToolCall(Option<Box<ToolCall>>),
    Batch,
    NotJson,
    Other,
}

impl Message {
    pub(crate) fn read(mut bytes: Bytes) -> Self {
        #[derive(Deserialize)]
        struct Envelope<'a> {
            #[serde(borrow)]
            method: Cow<'a, str>,
        }
        if bytes.starts_with(BYTE_ORDER_MARK) {
            bytes = bytes.slice(BYTE_ORDER_MARK.len()..);
        }
        let is_array = bytes.trim_ascii_start().starts_with(b"[");
        let kind = if !is_array && let Ok(call) = serde_json::from_slice(&bytes) {
            Kind::ToolCall(Some(call))
        } else if serde_json::from_slice::<IgnoredAny>(&bytes).is_err() {
            Kind::NotJson
        } else if is_array {
            Kind::Batch
        } else if serde_json::from_slice::<Envelope>(&bytes)
            .is_ok_and(|envelope| envelope.method == CallToolRequestMethod::VALUE)
        {
            Kind::ToolCall(None)
        } else {
            Kind::Other
        };
        Self { bytes, kind }
    }

    pub(crate) fn is_batch(&self) -> bool {
        matches!(self.kind, Kind::Batch)
    }

    pub(crate) fn is_tool_call(&self) -> bool {
        matches!(self.kind, Kind::ToolCall(_))
    }
}

pub(crate) struct Mcp {
    tools: Arc<Tools>,
    service: StreamableHttpService<Handler, NeverSessionManager>,
    metrics: Arc<Metrics>,
}

impl Mcp {
    pub(crate) fn new(tools: Tools, metrics: Arc<Metrics>) -> Self {
        let tools = Arc::new(tools);
        let handler = Handler(tools.clone());
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            // The endpoint has checked the host already.
            .disable_allowed_hosts();
        let service =
            StreamableHttpService::new(move || Ok(handler.clone()), Arc::default(), config);
        Self { tools, service, metrics }
    }

    pub(crate) async fn answer(
        &self,
        mut head: Parts,
        message: Message,
        caller: Caller,
    ) -> Response<Bytes> {
        if !must_accept_events(&head.headers, &message.kind) {
            head.headers.insert(ACCEPT, HeaderValue::from_static(JSON_AND_EVENTS));
        }
        if let Kind::ToolCall(call) = message.kind {
            if let Some(call) = call.and_then(|call| call.if_regular(&head.headers)) {
                return call.answer(&self.tools, caller).await;
            }
            // No tool runs without a caller, so none runs that the budget did not count.
            head.extensions.insert(caller);
        }
        // Boxed, or every request would carry this large future around.
        Box::pin(self.through_rmcp(Request::from_parts(head, Full::new(message.bytes)))).await
    }

    async fn through_rmcp(&self, request: Request<Full<Bytes>>) -> Response<Bytes> {
        let (head, body) = self.service.handle(request).await.into_parts();
        if head.status.is_server_error() {
            let failure =
                Failure::new(Code::RpcInternalError, "The request failed inside the server.");
            return rpc_error(head.status, &failure.into_rpc_error(ErrorCode::INTERNAL_ERROR));
        }
        let Ok(body) = body.collect().await;
        let body = body.to_bytes();
        let error = serde_json::from_slice::<JsonRpcError>(&body).ok();
        if error.is_some() || head.status.is_client_error() {
            self.metrics.refusal(PROTOCOL_REFUSAL);
        }
        match error {
            Some(error) => coded(head.status, error),
            None => Response::from_parts(head, body),
        }
    }
}

/// Only a 2025 client has to accept an event stream, and it hears of a body that is not JSON first.
fn must_accept_events(headers: &HeaderMap, kind: &Kind) -> bool {
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let media_type = header(CONTENT_TYPE.as_str()).and_then(|value| value.split(';').next());
    header(PROTOCOL_VERSION).is_none_or(|version| version < ProtocolVersion::NO_INITIALIZE.as_str())
        && media_type.is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case(JSON))
        && !matches!(kind, Kind::NotJson)
}

/// Gives rmcp's own errors our code and reason.
fn coded(status: StatusCode, mut message: JsonRpcError) -> Response<Bytes> {
    let error = &message.error;
    let in_rmcps_words = |code| match error.data.as_ref().and_then(|data| data["detail"].as_str()) {
        Some(detail) => Failure::new(code, format!("{}: {detail}", error.message)),
        None => Failure::new(code, &error.message),
    };
    let failure = match error.code {
        _ if error.data.as_ref().is_some_and(|data| data["code"].is_string()) => None,
        ErrorCode::METHOD_NOT_FOUND => Some(Failure::new(
            Code::RpcMethodUnknown,
            "This server has no such method. It offers tools: start with tools/list.",
        )),
        ErrorCode::INVALID_PARAMS => Some(in_rmcps_words(Code::RpcParamsInvalid)),
        ErrorCode::INTERNAL_ERROR => Some(in_rmcps_words(Code::RpcInternalError)),
        _ => None,
    };
    if let Some(failure) = failure {
        message.error = failure.into_rpc_error(error.code);
    }
    // JSON-RPC wants `"id": null` where rmcp leaves the id out.
    match message.id {
        Some(_) => json_reply(status, &message),
        None => rpc_error(status, &message.error),
    }
}

#[cfg(test)]
mod tests {
    use rmcp::model::{ErrorData, RequestId};

    use super::*;

    #[test]
    fn an_internal_error_of_rmcp_gets_its_code() {
        let error = ErrorData::internal_error("the handler stopped", None);
        let response = coded(StatusCode::OK, JsonRpcError::new(Some(RequestId::Number(7)), error));
        insta::assert_snapshot!(str::from_utf8(response.body()).unwrap(), @r#"{"jsonrpc":"2.0","id":7,"error":{"code":-32603,"message":"the handler stopped","data":{"code":"rpc_internal_error","reason":"the handler stopped","retryable":false,"paid":"none"}}}"#);
    }
}
