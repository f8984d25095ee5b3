//! Requests that are turned away before any tool runs.

use bytes::Bytes;
use http::{
    HeaderName, HeaderValue, Response, StatusCode,
    header::{ALLOW, CONNECTION, CONTENT_TYPE, RETRY_AFTER},
};
use rmcp::model::{ErrorCode, ErrorData};
use serde::Serialize;
use strum::{IntoStaticStr, VariantNames};

use crate::{
    Code,
    body::{BODY_BYTES_MAX, BODY_TIMEOUT},
    code::{Failure, SERVER_ERROR},
    endpoint::RUNNING_MAX,
};

pub(crate) const JSON: &str = "application/json";
pub(crate) const PLAIN_TEXT: &str = "text/plain; charset=utf-8";

/// In the order of the checks. A variant's name is its `reason` in the metrics.
#[derive(Clone, Copy, Debug, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Refusal {
    TooLarge,
    /// The body came too slowly, or broke off.
    Incomplete,
    NotFound,
    MethodNotAllowed,
    Host,
    RateLimited {
        per_minute: usize,
    },
    Batch,
    Overloaded,
    UpstreamBudget,
}

impl Refusal {
    pub(crate) fn response(self) -> Response<Bytes> {
        let busy = |status, code, seconds, reason: &str| {
            let error = Failure::new(code, reason).into_rpc_error(SERVER_ERROR);
            with(RETRY_AFTER, seconds, rpc_error(status, &error))
        };
        match self {
            Self::TooLarge => {
                let text = format!("A request body may have at most {BODY_BYTES_MAX} bytes.\n");
                with(CONNECTION, "close", reply(StatusCode::PAYLOAD_TOO_LARGE, PLAIN_TEXT, text))
            }
            Self::Incomplete => {
                let text = format!("The whole body must arrive within {BODY_TIMEOUT:?}.\n");
                with(CONNECTION, "close", reply(StatusCode::REQUEST_TIMEOUT, PLAIN_TEXT, text))
            }
            Self::NotFound => reply(
                StatusCode::NOT_FOUND,
                PLAIN_TEXT,
                "Not found. Each network that is served has a path: /mcp/testnet or /mcp/pubnet.\n",
            ),
            Self::MethodNotAllowed => {
                let reason = "This endpoint is stateless and opens no stream. Use POST.";
                let error = serde_json::json!({
                    "error": { "code": Code::MethodNotAllowed, "reason": reason }
                });
                with(ALLOW, "POST", json_reply(StatusCode::METHOD_NOT_ALLOWED, &error))
            }
            Self::Host => {
                let reason = "The Host header is not one of this endpoint's PUBLIC_HOSTS.";
                rpc_error(StatusCode::FORBIDDEN, &ErrorData::new(SERVER_ERROR, reason, None))
            }
            Self::RateLimited { per_minute } => busy(
                StatusCode::TOO_MANY_REQUESTS,
                Code::RpcRateLimited,
                "60",
                &format!("This address may make {per_minute} requests a minute. Retry in 60 s."),
            ),
            Self::Batch => {
                let reason = "Batches are not supported. Send one JSON-RPC message per request.";
                let failure = Failure::new(Code::RpcBatchUnsupported, reason);
                let error = failure.into_rpc_error(ErrorCode::INVALID_REQUEST);
                rpc_error(StatusCode::BAD_REQUEST, &error)
            }
            Self::Overloaded => busy(
                StatusCode::SERVICE_UNAVAILABLE,
                Code::RpcOverloaded,
                "1",
                &format!("{RUNNING_MAX} requests are running already. Retry in 1 s."),
            ),
            Self::UpstreamBudget => busy(
                StatusCode::SERVICE_UNAVAILABLE,
                Code::RpcUpstreamBudget,
                "10",
                "This minute's tool calls, shared by all clients, are used up. Retry in 10 s.",
            ),
        }
    }
}

/// A JSON-RPC error about a request whose id was not read.
pub(crate) fn rpc_error(status: StatusCode, error: &ErrorData) -> Response<Bytes> {
    #[derive(Serialize)]
    struct Message<'a> {
        jsonrpc: &'a str,
        id: (),
        error: &'a ErrorData,
    }
    json_reply(status, &Message { jsonrpc: "2.0", id: (), error })
}

pub(crate) fn json_reply(status: StatusCode, body: &impl Serialize) -> Response<Bytes> {
    reply(status, JSON, serde_json::to_vec(body).expect("our replies have only string keys"))
}

pub(crate) fn reply(
    status: StatusCode,
    content_type: &'static str,
    body: impl Into<Bytes>,
) -> Response<Bytes> {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    with(CONTENT_TYPE, content_type, response)
}

fn with(name: HeaderName, value: &'static str, mut response: Response<Bytes>) -> Response<Bytes> {
    response.headers_mut().insert(name, HeaderValue::from_static(value));
    response
}
