//! A paid MCP tool: the rmcp client, carried over our guarded and bounded seam.

use std::sync::Arc;

use futures_util::StreamExt;
use http::{HeaderMap, Request, header::ACCEPT};
use parking_lot::Mutex;
use rmcp::{
    RoleClient, ServiceExt,
    model::{
        CallToolRequestParams, ClientJsonRpcMessage, ClientRequest, JsonRpcMessage,
        ServerJsonRpcMessage,
    },
    service::RunningService,
    transport::Transport,
};
use serde_json::{Value, json};
use sse_stream::SseStream;
use stellarsight_core::{
    Cause, ToolCall,
    cause::{ChallengeFault, SellerFault},
};
use stellarsight_http::{Http, HttpError, Limits};
use tokio::{
    sync::mpsc,
    time::{Instant, timeout_at},
};

use super::{Exchange, Paying, Reply, ReplyKind, Target, failure, fault, tool_reply, web};
use crate::Body;

const PAYMENT_META: &str = "x402/payment";
const SESSION_HEADER: &str = "mcp-session-id";
const VERSION_HEADER: &str = "mcp-protocol-version";
/// rmcp builds a tree of the handshake, which takes many times its size.
const HANDSHAKE_BYTES_MAX: usize = 128 * 1024;

/// One tool call. Its session stays open from the unpaid attempt to the paid one.
pub(super) struct Tool {
    http: Http,
    call: ToolCall,
    session: Option<Session>,
}

struct Session {
    client: RunningService<RoleClient, ()>,
    line: Arc<Mutex<Line>>,
}

/// What the call and the transport tell each other past rmcp, which knows nothing of HTTP.
struct Line {
    target: Target,
    limits: Limits,
    retry_until: Instant,
    session_headers: HeaderMap,
    payment_headers: HeaderMap,
    /// The last exchange as it came, so that a tool's answer keeps every field and digit.
    last: Option<Result<Reply, Cause>>,
}

impl Tool {
    pub(super) fn new(http: Http, call: ToolCall) -> Self {
        Self { http, call, session: None }
    }

    pub(super) async fn call(&mut self, exchange: Exchange<'_>) -> Result<Reply, Cause> {
        let Exchange { target, payment, limits, retry_until, .. } = exchange;
        let open = self.session.take().filter(|open| open.line.lock().target.url == target.url);
        let session = match open {
            Some(session) => session,
            None => match Session::open(&self.http, target, limits, retry_until).await {
                Ok(session) => session,
                Err(refused) => return *refused,
            },
        };

        let mut params = CallToolRequestParams::new(self.call.name.clone())
            .with_arguments(self.call.arguments.clone());
        {
            let mut line = session.line.lock();
            (line.limits, line.retry_until, line.last) = (limits, retry_until, None);
            if let Some(Paying { json, headers }) = payment {
                let payload = serde_json::from_str(json).unwrap_or_default();
                params.meta.get_or_insert_default().insert(PAYMENT_META.into(), payload);
                line.payment_headers = headers;
            }
        }
        // rmcp's own reading of the result is dropped for the untouched one on the line.
        let _ = timeout_at(limits.deadline, session.client.call_tool_once(params)).await;
        let last = session.line.lock().last.take();
        self.session = Some(session);
        last.unwrap_or_else(|| Err(failure(&target.url, &HttpError::Timeout))).map(tool_reply::read)
    }
}

impl Session {
    /// The error is what the server said in place of a handshake.
    async fn open(
        http: &Http,
        target: &Target,
        limits: Limits,
        retry_until: Instant,
    ) -> Result<Self, Box<Result<Reply, Cause>>> {
        let line = Arc::new(Mutex::new(Line {
            target: target.clone(),
            limits: Limits { body_bytes: HANDSHAKE_BYTES_MAX, ..limits },
            retry_until,
            session_headers: HeaderMap::new(),
            payment_headers: HeaderMap::new(),
            last: None,
        }));
        let (answers, inbox) = mpsc::unbounded_channel();
        let transport = Posting { http: http.clone(), line: line.clone(), answers, inbox };
        if let Ok(Ok(client)) = timeout_at(limits.deadline, ().serve(transport)).await {
            return Ok(Self { client, line });
        }
        let last = line.lock().last.take();
        Err(Box::new(match last {
            Some(Ok(Reply { kind: ReplyKind::PaymentRequired, .. })) => {
                Err(ChallengeFault::BeforeAnyCall.into())
            }
            Some(Ok(Reply { kind: ReplyKind::Delivered, .. })) | None => {
                Err(SellerFault::NoHandshake.into())
            }
            Some(failed) => failed,
        }))
    }
}

/// Streamable HTTP without the optional server stream: each message is one POST.
struct Posting {
    http: Http,
    line: Arc<Mutex<Line>>,
    answers: mpsc::UnboundedSender<ServerJsonRpcMessage>,
    inbox: mpsc::UnboundedReceiver<ServerJsonRpcMessage>,
}

#[derive(Debug, thiserror::Error)]
#[error("the server gave no JSON-RPC response")]
struct NoResponse;

impl Transport<RoleClient> for Posting {
    type Error = NoResponse;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), NoResponse>> + Send + 'static {
        let (http, line, answers) = (self.http.clone(), self.line.clone(), self.answers.clone());
        async move {
            let reply = post(&http, &line, &message).await;
            let JsonRpcMessage::Request(request) = message else { return Ok(()) };
            let delivered =
                reply.as_ref().ok().filter(|reply| matches!(reply.kind, ReplyKind::Delivered));
            let response = delivered.and_then(|reply| match request.request {
                ClientRequest::InitializeRequest(_) => agree_on_version(&line, reply),
                // A tool's answer may be large, and rmcp needs to know only that it came.
                _ => Some(json!({"jsonrpc": "2.0", "id": request.id, "result": {"content": []}})),
            });
            line.lock().last = Some(reply);
            let response = response.and_then(|json| serde_json::from_value(json).ok());
            answers.send(response.ok_or(NoResponse)?).map_err(|_| NoResponse)
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.inbox.recv().await
    }

    async fn close(&mut self) -> Result<(), NoResponse> {
        Ok(())
    }
}

fn agree_on_version(line: &Mutex<Line>, reply: &Reply) -> Option<Value> {
    let response = reply.body.to_json();
    let version = response["result"]["protocolVersion"].as_str()?.parse().ok()?;
    line.lock().session_headers.insert(VERSION_HEADER, version);
    Some(response)
}

/// Posts one message. A delivered reply's body is the JSON-RPC response, however it was framed.
async fn post(
    http: &Http,
    line: &Mutex<Line>,
    message: &ClientJsonRpcMessage,
) -> Result<Reply, Cause> {
    let mut request = Request::builder().header(ACCEPT, "application/json, text/event-stream");
    let (target, limits, retry_until) = {
        let line = line.lock();
        for (name, value) in line.session_headers.iter().chain(&line.payment_headers) {
            request = request.header(name, value);
        }
        (line.target.clone(), line.limits, line.retry_until)
    };
    let exchange = Exchange {
        target: &target,
        payment: None,
        own_headers: Default::default(),
        limits,
        retry_until,
    };
    let response = web::open(http, request, Some(&Body::json(&json!(message))), &exchange).await?;
    if let Some(session) = response.headers().get(SESSION_HEADER) {
        line.lock().session_headers.insert(SESSION_HEADER, session.clone());
    }

    let mut reply = Reply::of_head(http, &response);
    let is_stream = reply.body.content_type.as_ref().is_some_and(|t| t.contains("event-stream"));
    if !is_stream || !response.status().is_success() {
        return Ok(Reply::read(http, &target.url, response, limits).await);
    }
    let bounded = http_body_util::Limited::new(response.into_body(), limits.body_bytes);
    match timeout_at(limits.deadline, first_response(bounded)).await {
        Ok(Some(response)) => reply.body.bytes = response.into(),
        Ok(None) => {
            let ended =
                HttpError::Interrupted("the event stream ended, or passed the size limit".into());
            reply.kind = ReplyKind::Failed(fault(&target.url, &ended));
        }
        Err(_) => reply.kind = ReplyKind::Failed(fault(&target.url, &HttpError::Timeout)),
    }
    Ok(reply)
}

/// Skips the progress and log messages that may come before the response.
async fn first_response(body: http_body_util::Limited<stellarsight_http::Body>) -> Option<String> {
    #[derive(serde::Deserialize)]
    struct Message {
        method: Option<String>,
    }
    let body = http_body_util::BodyExt::map_err(body, std::io::Error::other);
    let mut events = std::pin::pin!(SseStream::new(body));
    loop {
        let data = events.next().await?.ok()?.data.unwrap_or_default();
        if serde_json::from_str(&data).is_ok_and(|message: Message| message.method.is_none()) {
            return Some(data);
        }
    }
}
