//! An MCP server's event stream, which may wait for its reader: passed on and recorded as it comes.

use axum::body::Body;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{Method, StatusCode};
use serde_json::Value;
use tokio::sync::mpsc;

use crate::record::{Exchange, History, Message, Moment, Outcome, Recorder};

const SESSION_ID: &str = "mcp-session-id";

pub(super) struct Relay {
    recorder: Recorder,
    /// The stream's place in the recorded wire.
    index: usize,
    head: Message,
    seen: Vec<u8>,
    /// Where HTTP+SSE has its requests posted.
    endpoint: Option<String>,
}

impl Relay {
    pub(super) fn new(recorder: Recorder, index: usize, head: Message) -> Self {
        Self { recorder, index, head, seen: Vec::new(), endpoint: None }
    }

    /// The body for the receiver. A task reads ahead of it, as a socket's buffer does.
    pub(super) fn start(mut self, body: Body) -> Body {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            let mut chunks = body.into_data_stream();
            loop {
                let chunk = tokio::select! {
                    biased;
                    chunk = chunks.next() => chunk,
                    () = sender.closed() => return,
                };
                match &chunk {
                    Some(Ok(event)) => self.record(Some(event)),
                    Some(Err(_)) => {}
                    None => self.record(None),
                }
                let Some(chunk) = chunk else { return };
                drop(sender.send(chunk));
            }
        });
        Body::from_stream(stream::poll_fn(move |context| receiver.poll_recv(context)))
    }

    /// The seller sends one event a chunk. `None` is the stream's end.
    fn record(&mut self, event: Option<&Bytes>) {
        self.seen.extend(event.into_iter().flatten());
        let text = event.and_then(|event| str::from_utf8(event).ok()).unwrap_or_default();
        let data = text.lines().find_map(|line| line.strip_prefix("data: ")).unwrap_or_default();
        if text.starts_with("event: endpoint") {
            self.endpoint = Some(data.to_owned());
        }
        self.recorder.write(|history, now| {
            let Some(exchange) = history.wire.get_mut(self.index) else { return };
            let reply = Message { body: self.seen.clone().into(), ..self.head.clone() };
            exchange.outcome = Some(match (event, &exchange.outcome) {
                (None, _) => (now, Outcome::Reply(reply)),
                (Some(_), Some((began, _))) => (*began, Outcome::Partial(reply)),
                (Some(_), None) => (now, Outcome::Partial(reply)),
            });
            if exchange.method == Method::GET {
                self.credit(history, now, data);
            }
        });
    }

    /// Records a response as the reply to its own request, where the auditor looks for it.
    fn credit(&self, history: &mut History, now: Moment, data: &str) -> Option<()> {
        let response: Value = serde_json::from_str(data).ok()?;
        let id = response.get("id").filter(|_| response.get("method").is_none())?;
        let stream = &history.wire[self.index];
        let url = stream.url.join(self.endpoint.as_deref().unwrap_or_default()).ok()?;
        let session = stream.request.headers.get(SESSION_ID).cloned();
        let is_its_request = |exchange: &&mut Exchange| {
            exchange.url == url
                && exchange.request.headers.get(SESSION_ID) == session.as_ref()
                && !exchange.procedures.is_empty()
                && exchange.request.json().is_some_and(|request| request["id"] == *id)
        };
        let request = history.wire.iter_mut().rev().find(is_its_request)?;
        let accepted = Message { status: Some(StatusCode::ACCEPTED), ..Message::default() };
        let head = request.reply().cloned().unwrap_or(accepted);
        let reply = Message { body: data.to_owned().into(), ..head };
        request.outcome = Some((now, Outcome::Reply(reply)));
        Some(())
    }
}
