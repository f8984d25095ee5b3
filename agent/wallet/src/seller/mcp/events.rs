//! Server-sent events.
//!
//! By hand, because an event that breaks off may have been paid for and must be given up as far
//! as it came. The sse-stream crate also fails on unknown fields, which the format allows.

use std::{mem, time::Duration};

use bytes::{Buf, Bytes};
use http::HeaderValue;
use http_body_util::BodyExt;
use parking_lot::Mutex;
use stellarsight_http::{Body, HttpError};

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
/// Of an event's id or type.
const FIELD_BYTES_MAX: usize = 4096;
/// Room for the name of the field that is being read.
const NAME_BYTES: usize = "data: ".len();

#[derive(Debug, Default, PartialEq)]
pub(super) struct Event {
    /// Empty for the usual type.
    pub(super) kind: Vec<u8>,
    pub(super) data: Bytes,
}

pub(super) struct Events {
    /// Never locked: the mutex only makes a session `Sync`.
    body: Mutex<Body>,
    unread: Bytes,
    line: Vec<u8>,
    after_return: bool,
    kind: Vec<u8>,
    data: Vec<u8>,
    id: Option<HeaderValue>,
    /// Of the latest whole event that had one.
    pub(super) last_id: Option<HeaderValue>,
    /// The wait before a reconnection that the server asks for.
    pub(super) retry: Option<Duration>,
    /// In all, with comments and field names.
    pub(super) bytes_read: usize,
}

impl Events {
    pub(super) fn new(body: Body) -> Self {
        Self {
            body: Mutex::new(body),
            unread: Bytes::new(),
            line: Vec::new(),
            after_return: false,
            kind: Vec::new(),
            data: Vec::new(),
            id: None,
            last_id: None,
            retry: None,
            bytes_read: 0,
        }
    }

    /// The next event, which may have no data. Dropping the future loses nothing.
    pub(super) async fn next(&mut self, bytes_max: usize) -> Result<Event, HttpError> {
        loop {
            // A stream that is always ready must still let its deadline be seen.
            tokio::task::consume_budget().await;
            if self.unread.is_empty() {
                let Some(frame) = self.body.get_mut().frame().await else {
                    return Err(HttpError::Interrupted("the event stream ended".into()));
                };
                self.unread = frame?.into_data().unwrap_or_default();
                self.bytes_read = self.bytes_read.saturating_add(self.unread.len());
                continue;
            }
            if mem::take(&mut self.after_return) && self.unread.starts_with(b"\n") {
                self.unread.advance(1);
            }
            let end = self.unread.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let piece = self.unread.split_to(end.unwrap_or(self.unread.len()));
            let room = (bytes_max + NAME_BYTES).saturating_sub(self.data.len() + self.line.len());
            self.line.extend_from_slice(&piece[..piece.len().min(room)]);
            if piece.len() > room {
                return Err(HttpError::TooLarge(bytes_max));
            }
            if end.is_some() {
                self.after_return = self.unread.get_u8() == b'\r';
                if let Some(event) = self.end_line() {
                    return Ok(event);
                }
            }
        }
    }

    /// The data of the event that was being read.
    pub(super) fn take_unfinished(&mut self) -> Bytes {
        if self.line.starts_with(b"data:") {
            self.end_line();
        }
        self.take_data()
    }

    fn end_line(&mut self) -> Option<Event> {
        let mut whole = mem::take(&mut self.line);
        let line = whole.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&whole);
        if line.is_empty() {
            self.last_id = self.id.take().or(self.last_id.take()).filter(|id| !id.is_empty());
            return Some(Event { kind: mem::take(&mut self.kind), data: self.take_data() });
        }
        let colon = line.iter().position(|byte| *byte == b':').unwrap_or(line.len());
        let value = line.get(colon + 1..).unwrap_or_default();
        let value = value.strip_prefix(b" ").unwrap_or(value);
        match &line[..colon] {
            // The one line of a large response is moved, not copied.
            b"data" if self.data.is_empty() => {
                whole.drain(..whole.len() - value.len());
                self.data = whole;
                self.data.push(b'\n');
            }
            b"data" => {
                self.data.extend_from_slice(value);
                self.data.push(b'\n');
            }
            _ if value.len() > FIELD_BYTES_MAX => {}
            b"event" if value != b"message" => self.kind = value.to_vec(),
            b"id" => self.id = HeaderValue::from_bytes(value).ok(),
            b"retry" => {
                let millis = str::from_utf8(value).ok().and_then(|text| text.parse::<u32>().ok());
                self.retry = millis.map(|ms| Duration::from_millis(ms.into())).or(self.retry);
            }
            _ => {}
        }
        None
    }

    fn take_data(&mut self) -> Bytes {
        self.data.pop();
        mem::take(&mut self.data).into()
    }
}

#[cfg(test)]
mod tests {
    use futures_util::{StreamExt, stream};
    use http_body_util::{Full, StreamBody};

    use super::*;

    fn in_pieces(text: &'static str, size: usize) -> Events {
        let frames = stream::iter(text.as_bytes().chunks(size)).then(|piece| async move {
            let frame = Full::new(Bytes::from_static(piece)).frame().await;
            frame.and_then(Result::ok).ok_or(HttpError::Timeout)
        });
        Events::new(StreamBody::new(frames).boxed_unsync())
    }

    #[tokio::test]
    async fn events_are_the_same_however_they_are_cut() {
        let text = "\u{feff}event: endpoint\r\ndata: /a\r\n\r\n: note\rodd\rid: 7\rretry: 50\r\
                    data:1\rdata\rdata:  2\r\rid: 8\ndata: {\"cut";
        for size in 1..=text.len() {
            let mut events = in_pieces(text, size);
            let first = Event { kind: "endpoint".into(), data: "/a".into() };
            assert_eq!(events.next(99).await, Ok(first));
            assert_eq!(events.next(99).await, Ok(Event { kind: vec![], data: "1\n\n 2".into() }));
            assert!(matches!(events.next(99).await, Err(HttpError::Interrupted(_))));
            assert_eq!(events.take_unfinished(), "{\"cut");
            assert_eq!(events.last_id, Some(HeaderValue::from_static("7")));
            assert_eq!(events.retry, Some(Duration::from_millis(50)));
        }
    }

    #[tokio::test]
    async fn an_event_past_the_limit_is_kept_up_to_it() {
        let mut events = in_pieces("data: 1234\n\ndata: 12345\n\n", 3);
        assert_eq!(events.next(4).await.map(|event| event.data), Ok("1234".into()));
        assert_eq!(events.next(4).await, Err(HttpError::TooLarge(4)));
        assert_eq!(events.take_unfinished(), "1234");
    }
}
