//! Waiting on an event stream for one response, and answering the server meanwhile.

use std::mem;

use bytes::Bytes;
use stellarsight_http::HttpError;
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::{
    events::Events,
    link::Link,
    message::{self, Call},
};
use crate::seller::Reply;

/// The server's own requests that are answered while one of ours is open.
const ANSWERS_MAX: usize = 1024;
/// Progress and log messages, on top of the response's own limit.
const OTHER_BYTES_MAX: usize = 16 * 1024 * 1024;

/// It may span several streams.
pub(super) struct Wait {
    id: u64,
    bytes_max: usize,
    /// Where answers to the server are posted.
    endpoint: Url,
    answers_left: usize,
    bytes_left: usize,
    /// The longest piece that may have been the response.
    partial: Bytes,
}

impl Wait {
    pub(super) fn new(call: &Call<'_>, endpoint: Url) -> Self {
        Self {
            id: call.id,
            bytes_max: call.bytes_max,
            endpoint,
            answers_left: ANSWERS_MAX,
            // A response that breaks off is sent again from its start.
            bytes_left: 2 * call.bytes_max + OTHER_BYTES_MAX,
            partial: Bytes::new(),
        }
    }

    /// Reads up to the response. After a timeout at `until`, the stream can be read on.
    pub(super) async fn read(
        &mut self,
        link: &mut Link,
        events: &mut Events,
        until: Instant,
    ) -> Result<Bytes, HttpError> {
        loop {
            let event = timeout_at(until, events.next(self.bytes_max)).await;
            let event = event.map_err(|_| HttpError::Timeout)??;
            self.bytes_left = self.bytes_left.saturating_sub(mem::take(&mut events.bytes_read));
            if event.kind.is_empty() {
                let sorted = message::sort(&event.data, Some(self.id), self.answers_left);
                if let Some(response) = sorted.response {
                    return Ok(response);
                }
                self.answers_left -= sorted.answers.len();
                for answer in &sorted.answers {
                    link.notify(&self.endpoint, answer).await;
                }
                if sorted.is_garbled {
                    self.keep(event.data);
                }
            }
            if self.bytes_left == 0 {
                return Err(HttpError::TooLarge(self.bytes_max));
            }
        }
    }

    /// Saves what is left on a stream that will not be read on.
    pub(super) fn salvage(&mut self, events: &mut Events) {
        self.bytes_left = self.bytes_left.saturating_sub(mem::take(&mut events.bytes_read));
        self.keep(events.take_unfinished());
    }

    /// Gives `reply` the response, or else the failure and as much as arrived.
    pub(super) fn end(
        self,
        link: &Link,
        mut reply: Reply,
        read: Result<Bytes, HttpError>,
    ) -> Reply {
        match read {
            Ok(response) => reply.body = message::body(response),
            Err(error) => {
                reply.kind = link.failed(&error);
                reply.body = message::body(self.partial);
            }
        }
        reply
    }

    fn keep(&mut self, piece: Bytes) {
        if piece.len() > self.partial.len() {
            self.partial = piece;
        }
    }
}
