//! Streamable HTTP: each request is a POST, answered with JSON or with an event stream.

use std::time::Duration;

use http::HeaderValue;
use http_body_util::BodyExt;
use stellarsight_core::Cause;
use stellarsight_http::{Body, HttpError};
use tokio::time::{Instant, sleep_until, timeout_at};

use super::{
    events::Events,
    link::{Link, is_event_stream},
    message::Call,
    wait::Wait,
};
use crate::seller::Reply;

/// The wait before a stream is resumed, where the server names none, and the least that it may name.
const RETRY_USUAL: Duration = Duration::from_secs(1);
const RETRY_MIN: Duration = Duration::from_millis(100);
/// Enough to poll at the shortest interval for as long as a paid answer is awaited.
const RESUMPTIONS_MAX: usize = 4096;
/// Attempts in a row that find the server away or failing.
const ATTEMPTS_MAX: usize = 3;

/// A delivered reply's body is the JSON-RPC response, however it was framed.
pub(super) async fn request(
    link: &mut Link,
    call: &Call<'_>,
    can_resume: bool,
) -> Result<Reply, Cause> {
    let url = link.url().clone();
    let response = link.post(&url, call).await?;
    if !response.status().is_success() {
        return Ok(link.refusal(response).await);
    }
    let mut reply = link.head_of(&response);
    if !is_event_stream(&response) {
        let mut bytes = Vec::new();
        let reading = read_into(&mut bytes, response.into_body(), call.bytes_max);
        if let Err(error) =
            timeout_at(link.deadline(), reading).await.unwrap_or(Err(HttpError::Timeout))
        {
            reply.kind = link.failed(&error);
        }
        reply.body.bytes = bytes.into();
        return Ok(reply);
    }

    let (mut wait, deadline) = (Wait::new(call, url), link.deadline());
    let mut events = Events::new(response.into_body());
    let mut resumptions_left = if can_resume { RESUMPTIONS_MAX } else { 0 };
    loop {
        let read = wait.read(link, &mut events, deadline).await;
        wait.salvage(&mut events);
        if matches!(read, Err(HttpError::Interrupted(_)))
            && resumptions_left > 0
            && let Some(id) = events.last_id.clone()
            && let Some(rest) = resume(link, id, events.retry).await
        {
            events = rest;
            resumptions_left -= 1;
            continue;
        }
        return Ok(wait.end(link, reply, read));
    }
}

/// The rest of a stream that the server closed for polling, or that something on the way cut.
async fn resume(link: &mut Link, id: HeaderValue, retry: Option<Duration>) -> Option<Events> {
    for _ in 0..ATTEMPTS_MAX {
        let then = Instant::now() + retry.unwrap_or(RETRY_USUAL).max(RETRY_MIN);
        if then >= link.deadline() {
            return None;
        }
        sleep_until(then).await;
        let Ok(response) = link.listen(Some(&id)).await else { continue };
        if is_event_stream(&response) {
            let mut events = Events::new(response.into_body());
            (events.last_id, events.retry) = (Some(id), retry);
            return Some(events);
        }
        // With 409, the server has yet to notice that the first stream is gone.
        if !response.status().is_server_error() && response.status() != 409 {
            return None;
        }
    }
    None
}

/// Whatever ends the reading, `bytes` has what arrived.
async fn read_into(bytes: &mut Vec<u8>, mut body: Body, bytes_max: usize) -> Result<(), HttpError> {
    while let Some(frame) = body.frame().await {
        let Ok(chunk) = frame?.into_data() else { continue };
        let room = bytes_max - bytes.len();
        bytes.extend_from_slice(&chunk[..chunk.len().min(room)]);
        if chunk.len() > room {
            return Err(HttpError::TooLarge(bytes_max));
        }
    }
    Ok(())
}
