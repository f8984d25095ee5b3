//! Streamable HTTP with sessions, and what the seller remembers of them.

use std::collections::HashMap;

use axum::response::{IntoResponse, Response};
use http::{Method, StatusCode, header::SET_COOKIE, request::Parts};
use indexmap::IndexMap;
use serde_json::Value;
use tokio::sync::{oneshot, watch};

use super::{McpBehaviour, Server, header, not_allowed, streams};

const SESSION_ID: &str = "mcp-session-id";
const COOKIE: &str = "backend=b2";
/// The oldest session is forgotten past this many.
const SESSIONS_MAX: usize = 1000;

#[derive(Default)]
pub(crate) struct Sessions {
    opened: u64,
    pub(super) by_id: IndexMap<String, Session>,
    asked: u64,
    /// The server's own requests that await an answer.
    pub(super) questions: HashMap<String, oneshot::Sender<Value>>,
}

#[derive(Default)]
pub(super) struct Session {
    /// The stream of HTTP+SSE.
    pub(super) outbox: Option<streams::Outbox>,
    /// The latest streamed call: the id of its first event, and its response once there is one.
    pub(super) resumable: Option<(String, watch::Receiver<Option<String>>)>,
}

impl Sessions {
    pub(super) fn open(&mut self, session: Session) -> String {
        self.opened += 1;
        let id = format!("s{}", self.opened);
        self.by_id.insert(id.clone(), session);
        if self.by_id.len() > SESSIONS_MAX {
            self.by_id.shift_remove_index(0);
        }
        id
    }

    /// The id for a request of the server's, and the way by which its answer comes.
    pub(super) fn ask(&mut self) -> (String, oneshot::Receiver<Value>) {
        self.asked += 1;
        let (id, (sender, receiver)) = (format!("q{}", self.asked), oneshot::channel());
        self.questions.insert(id.clone(), sender);
        (id, receiver)
    }

    pub(super) fn hear(&mut self, id: &str, answer: Value) {
        if let Some(question) = self.questions.remove(id) {
            drop(question.send(answer));
        }
    }
}

pub(super) async fn serve(server: Server, head: &Parts, body: &[u8]) -> Response {
    let Some(id) = header(head, SESSION_ID) else { return initialize(&server, head, body).await };
    let has_cookie =
        header(head, "cookie").is_some_and(|all| all.split("; ").any(|it| it == COOKIE));
    let is_known = server.seller.books().sessions.by_id.contains_key(id);
    if !is_known || (server.does(McpBehaviour::Sticky) && !has_cookie) {
        return (StatusCode::NOT_FOUND, "Session not found").into_response();
    }
    if header(head, "mcp-protocol-version").is_none() {
        return (StatusCode::BAD_REQUEST, "MCP-Protocol-Version is missing").into_response();
    }
    let end = || drop(server.seller.books().sessions.by_id.shift_remove(id));
    match (&head.method, header(head, "last-event-id")) {
        (&Method::POST, _) => {}
        (&Method::GET, Some(event)) => return streams::resume(&server, id, event),
        (&Method::DELETE, _) => {
            end();
            return StatusCode::NO_CONTENT.into_response();
        }
        _ => return not_allowed("POST, DELETE"),
    }
    let request = match server.receive(body) {
        Ok(request) if request.method == "tools/call" => request,
        Ok(request) => return server.answer(head, request).await,
        Err(response) => return *response,
    };
    if server.does(McpBehaviour::ShortSessions) {
        end();
    }
    let streaming = [McpBehaviour::Streams, McpBehaviour::Polls, McpBehaviour::Pings];
    if streaming.into_iter().any(|behaviour| server.does(behaviour)) {
        return streams::call(server, id, head, request);
    }
    server.answer(head, request).await
}

async fn initialize(server: &Server, head: &Parts, body: &[u8]) -> Response {
    let Some(request) = server.receive(body).ok().filter(|it| it.method == "initialize") else {
        return (StatusCode::BAD_REQUEST, "Mcp-Session-Id is missing").into_response();
    };
    let id = server.seller.books().sessions.open(Session::default());
    let cookie = [(SET_COOKIE, format!("{COOKIE}; Path=/; HttpOnly"))];
    let cookie = server.does(McpBehaviour::Sticky).then_some(cookie);
    ([(SESSION_ID, id)], cookie, server.answer(head, request).await).into_response()
}
