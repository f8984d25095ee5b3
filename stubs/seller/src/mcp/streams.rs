//! Responses on event streams: those of Streamable HTTP, and the one stream of HTTP+SSE.

use std::{io, time::Duration};

use axum::{
    Extension,
    body::{Body, to_bytes},
    response::{IntoResponse, Response},
};
use futures_util::stream;
use http::{Method, StatusCode, request::Parts};
use serde_json::{Value, json};
use tokio::{
    sync::{mpsc, watch},
    time::timeout,
};

use super::{McpBehaviour, Request, Server, not_allowed, sessions::Session};
use crate::reply::{EVENT_STREAM, typed};

const RETRY_MS: u32 = 500;
/// How long a polling server holds a resumed stream.
const POLL_TIME: Duration = Duration::from_secs(1);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
/// The load balancer before an HTTP+SSE server cuts a stream that is silent for this long.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
const METHOD_NOT_FOUND: i32 = -32601;
const INTERNAL_ERROR: i32 = -32603;

/// Marks a response whose body may wait for its reader's next request, so it must not be buffered.
#[derive(Clone, Copy, Debug)]
pub struct OpenStream;

/// Takes whole events. The stream ends when the last of these is dropped.
pub(super) type Outbox = mpsc::UnboundedSender<String>;

/// Answers a tool call on a stream of its own.
pub(super) fn call(server: Server, session: &str, head: &Parts, request: Request) -> Response {
    let (outbox, stream) = open(Duration::MAX);
    let (finish, response) = watch::channel(None);
    let event = format!("{session}-{}", request.id);
    drop(outbox.send(format!("id: {event}\nretry: {RETRY_MS}\ndata: \n\n")));
    if let Some(session) = server.seller.books().sessions.by_id.get_mut(session) {
        session.resumable = Some((event, response));
    }
    let outbox = Some(outbox).filter(|_| !server.does(McpBehaviour::Polls));
    let head = head.clone();
    tokio::spawn(async move {
        let response = respond(&server, outbox.as_ref(), &head, request).await;
        if let Some(outbox) = outbox {
            drop(outbox.send(message(&response)));
        }
        finish.send_replace(Some(response));
    });
    stream
}

/// The rest of the stream that began with `event`.
pub(super) fn resume(server: &Server, session: &str, event: &str) -> Response {
    let resumable =
        server.seller.books().sessions.by_id.get(session).and_then(|it| it.resumable.clone());
    let Some((_, mut response)) = resumable.filter(|(first, _)| first == event) else {
        return (StatusCode::BAD_REQUEST, "No stream has this event").into_response();
    };
    let (outbox, stream) = open(Duration::MAX);
    let patience = if server.does(McpBehaviour::Polls) { POLL_TIME } else { Duration::MAX };
    tokio::spawn(async move {
        if let Ok(Ok(response)) = timeout(patience, response.wait_for(Option::is_some)).await {
            drop(outbox.send(message(response.as_deref().unwrap_or_default())));
        }
    });
    stream
}

/// HTTP+SSE. The endpoint for requests is the stream's own path, with the session in its query.
pub(super) fn serve_legacy(server: Server, head: &Parts, body: &[u8]) -> Response {
    let id = match (&head.method, head.uri.query().and_then(|it| it.strip_prefix("session="))) {
        (&Method::POST, Some(id)) => id,
        (&Method::GET, _) => {
            let (outbox, stream) = open(IDLE_TIMEOUT);
            let session = Session { outbox: Some(outbox.clone()), ..Session::default() };
            let id = server.seller.books().sessions.open(session);
            drop(
                outbox.send(format!("event: endpoint\ndata: {}?session={id}\n\n", head.uri.path())),
            );
            return stream;
        }
        _ => return not_allowed("GET"),
    };
    let outbox = server.seller.books().sessions.by_id.get(id).and_then(|it| it.outbox.clone());
    let Some(outbox) = outbox else {
        return (StatusCode::NOT_FOUND, "Session not found").into_response();
    };
    let request = match server.receive(body) {
        Ok(request) => request,
        Err(response) => return *response,
    };
    if request.method == "tools/call" && server.does(McpBehaviour::ShortSessions) {
        server.seller.books().sessions.by_id.shift_remove(id);
    }
    let head = head.clone();
    tokio::spawn(async move {
        let response = respond(&server, Some(&outbox), &head, request).await;
        drop(outbox.send(message(&response)));
    });
    StatusCode::ACCEPTED.into_response()
}

/// The JSON-RPC response to a request.
async fn respond(
    server: &Server,
    outbox: Option<&Outbox>,
    head: &Parts,
    request: Request,
) -> String {
    if let Some(outbox) = outbox
        && request.method == "tools/call"
        && server.does(McpBehaviour::Pings)
    {
        let pong = ask(server, outbox, "ping").await;
        let roots = ask(server, outbox, "roots/list").await;
        if pong["result"] != json!({}) || roots["error"]["code"] != METHOD_NOT_FOUND {
            let error = json!({ "code": INTERNAL_ERROR, "message": "The client does not answer" });
            return json!({ "jsonrpc": "2.0", "id": request.id, "error": error }).to_string();
        }
    }
    let body = server.answer(head, request).await.into_body();
    String::from_utf8_lossy(&to_bytes(body, usize::MAX).await.unwrap_or_default()).into_owned()
}

/// The client's answer to a request of the server's, or null.
async fn ask(server: &Server, outbox: &Outbox, method: &str) -> Value {
    let (id, answer) = server.seller.books().sessions.ask();
    drop(
        outbox.send(message(&json!({ "jsonrpc": "2.0", "id": id, "method": method }).to_string())),
    );
    let answer = timeout(ANSWER_TIMEOUT, answer).await;
    server.seller.books().sessions.questions.remove(&id);
    answer.ok().and_then(Result::ok).unwrap_or_default()
}

fn message(json: &str) -> String {
    format!("event: message\ndata: {json}\n\n")
}

/// A stream that breaks after a silence of `idle`.
fn open(idle: Duration) -> (Outbox, Response) {
    let (outbox, inbox) = mpsc::unbounded_channel();
    let events = stream::try_unfold(inbox, move |mut inbox| async move {
        let event = timeout(idle, inbox.recv()).await.map_err(io::Error::from)?;
        io::Result::Ok(event.map(|event| (event, inbox)))
    });
    (
        outbox,
        (Extension(OpenStream), typed(EVENT_STREAM, Body::from_stream(events))).into_response(),
    )
}
