//! The HTTP+SSE transport of 2024-11-05. One event stream is the session and carries every
//! response; requests are posted to the endpoint that its first event names.

use std::time::Duration;

use futures_util::FutureExt;
use http::header::LOCATION;
use serde_json::json;
use stellarsight_core::Cause;
use stellarsight_http::{HttpError, urls};
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::{
    events::Events,
    link::{Incoming, Link},
    message::{self, Call},
    wait::Wait,
};
use crate::{Body, seller::Reply};

/// A server names its endpoint at once. A stream that does not is some other resource.
const ENDPOINT_TIMEOUT: Duration = Duration::from_secs(10);
/// The most events, and the largest, that are passed over while no request is open.
const IDLE_EVENTS_MAX: usize = 1024;
const IDLE_EVENT_BYTES_MAX: usize = 128 * 1024;
/// Load balancers cut a stream after 30 s or more of silence, and this one cannot be resumed.
const PING_INTERVAL: Duration = Duration::from_secs(20);

pub(super) struct Stream {
    events: Events,
    endpoint: Url,
    pings: u64,
    /// Owed for requests that the server made between two of ours.
    answers: Vec<Body>,
}

impl Stream {
    /// `None` where the stream names no endpoint, or one that a payment may not go to.
    pub(super) async fn open(link: &Link, response: Incoming) -> Option<Self> {
        let mut events = Events::new(response.into_body());
        let until = link.deadline().min(Instant::now() + ENDPOINT_TIMEOUT);
        for _ in 0..IDLE_EVENTS_MAX {
            let event = timeout_at(until, events.next(IDLE_EVENT_BYTES_MAX)).await.ok()?.ok()?;
            if event.kind == b"endpoint" {
                let endpoint = on_same_origin(link.url(), &event.data)?;
                return Some(Self { events, endpoint, pings: 0, answers: Vec::new() });
            }
        }
        None
    }

    pub(super) fn endpoint(&self) -> &Url {
        &self.endpoint
    }

    /// Whether a response could still arrive. A server may take a request though its stream is cut.
    pub(super) fn is_open(&mut self) -> bool {
        for _ in 0..IDLE_EVENTS_MAX {
            let next = tokio::task::unconstrained(self.events.next(IDLE_EVENT_BYTES_MAX));
            match next.now_or_never() {
                None => return true,
                Some(Err(_)) => return false,
                Some(Ok(event)) => self.answers.extend(message::sort(&event.data, None, 1).answers),
            }
        }
        false
    }

    pub(super) async fn request(
        &mut self,
        link: &mut Link,
        call: &Call<'_>,
    ) -> Result<Reply, Cause> {
        for answer in std::mem::take(&mut self.answers) {
            link.notify(&self.endpoint, &answer).await;
        }
        let mut response = link.post(&self.endpoint, call).await?;
        // Some frameworks add a final slash this way. Only the handshake follows, so no payment does.
        if call.opens_session
            && matches!(response.status().as_u16(), 307 | 308)
            && let Some(location) = response.headers().get(LOCATION)
            && let Some(moved) = on_same_origin(&self.endpoint, location.as_bytes())
        {
            self.endpoint = moved;
            response = link.post(&self.endpoint, call).await?;
        }
        // The stream is the session, whatever the headers say.
        link.forget_session();
        if !response.status().is_success() {
            return Ok(link.refusal(response).await);
        }
        let mut reply = link.head_of(&response);
        // Its 202 is the transport's, and would tell a caller that the answer is still to come.
        reply.status = 200;
        drop(response);

        let mut wait = Wait::new(call, self.endpoint.clone());
        loop {
            let until = link.deadline().min(Instant::now() + PING_INTERVAL);
            let read = wait.read(link, &mut self.events, until).await;
            if read == Err(HttpError::Timeout) && Instant::now() < link.deadline() {
                self.pings += 1;
                let id = format!("ping-{}", self.pings);
                let ping = Body::json(&json!({ "jsonrpc": "2.0", "id": id, "method": "ping" }));
                link.notify(&self.endpoint, &ping).await;
                continue;
            }
            wait.salvage(&mut self.events);
            return Ok(wait.end(link, reply, read));
        }
    }
}

/// The destination guard and the policy have judged only the origin of the server's own URL.
fn on_same_origin(base: &Url, reference: &[u8]) -> Option<Url> {
    let mut url = base.join(str::from_utf8(reference).ok()?).ok()?;
    url.set_fragment(None);
    (urls::is_web(&url) && url.origin() == base.origin() && !urls::has_credentials(&url))
        .then_some(url)
}
