//! One request's trip through the fault layer, to its server and back.

use std::{io, time::Duration};

use axum::body::Body;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{Request, Response, StatusCode, header::CONTENT_LENGTH, request::Parts};
use stellarsight_stub_seller::OpenStream;
use stellarsight_stub_wire::Client;
use tokio::{sync::oneshot, time::sleep};
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use super::{
    Broken, Net,
    faults::{Armed, Harm},
    provider,
    relay::Relay,
    skew,
};
use crate::{
    record::{Message, Outcome},
    scenario::{Effect, Fault},
};

/// Above any answer that a scenario can have a server give.
const REPLY_BYTES_MAX: usize = 128 << 20;
/// An endless body comes at 64 MB a second unless its fault says otherwise.
const ENDLESS_CHUNK_BYTES: u32 = 64 << 10;
const ENDLESS_CHUNK_GAP: Duration = Duration::from_millis(1);
/// Lets a socket flush the first part of a truncated body before it is closed.
const FLUSH_TIME: Duration = Duration::from_millis(1);

type Reply = oneshot::Sender<Result<Response<Body>, Broken>>;

pub(super) struct Trip {
    pub(super) net: Net,
    /// Its place in the recorded wire.
    pub(super) index: usize,
    pub(super) server: Option<Client>,
    pub(super) harm: Harm,
    pub(super) head: Parts,
    pub(super) message: Message,
    /// The reply's body, where it is passed on as it comes.
    pub(super) open_stream: Option<Body>,
}

impl Trip {
    pub(super) async fn run(mut self, mut sender: Reply) {
        let mut served = None;
        let delivery = self.travel(&mut served, &mut sender).await;
        let cut = self.harm.faults.iter().map(|armed| &armed.fault).find(|fault| {
            matches!(fault.effect, Effect::Truncate | Effect::Stall | Effect::EndlessBody)
        });
        let (outcome, answer) = match delivery {
            Err(Broken::Refused) => (Outcome::Refused, Err(Broken::Refused)),
            _ if sender.is_closed() => (Outcome::Abandoned, Err(Broken::Dropped)),
            Err(Broken::Dropped) => (Outcome::Dropped, Err(Broken::Dropped)),
            Ok(reply) if self.open_stream.is_some() => {
                let relay = Relay::new(self.net.0.recorder.clone(), self.index, reply.clone());
                let body = relay.start(self.open_stream.take().unwrap_or_default());
                let response = response(reply.clone(), None, &self.harm.healed).map(|_| body);
                (Outcome::Partial(reply), Ok(response))
            }
            Ok(reply) if cut.is_some() => {
                (Outcome::Partial(reply.clone()), Ok(response(reply, cut, &self.harm.healed)))
            }
            Ok(reply) => {
                (Outcome::Reply(reply.clone()), Ok(response(reply, None, &self.harm.healed)))
            }
        };
        let is_replaced =
            self.harm.faults.iter().any(|armed| armed.fault.effect == Effect::ReplaceReply);
        self.net.0.recorder.write(|history, now| {
            // The history is gone once the run has ended.
            if let Some(exchange) = history.wire.get_mut(self.index) {
                exchange.withheld = served.filter(|_| is_replaced || answer.is_err());
                // A stream may have brought the response already.
                exchange.outcome.get_or_insert((now, outcome));
            }
        });
        drop(sender.send(answer));
    }

    async fn travel(
        &mut self,
        served: &mut Option<Message>,
        sender: &mut Reply,
    ) -> Result<Message, Broken> {
        let faults = self.harm.faults.clone();
        let last = faults.last().map(|armed| armed.fault.effect);
        let server =
            self.server.take().filter(|_| last != Some(Effect::Refuse)).ok_or(Broken::Refused)?;
        pause(self.harm.latency / 2).await;
        if let Some(hold) = self.harm.request_hold.take() {
            hold.wait().await;
        }

        let mut request = self.message.clone();
        for armed in &faults {
            match armed.fault.effect {
                Effect::Delay => pause(armed.fault.by.unwrap_or_default().0).await,
                Effect::Hang => return self.hang(sender).await,
                Effect::DropRequest => return Err(Broken::Dropped),
                Effect::PatchRequest => request = self.patched(&request, armed)?,
                _ => {
                    if let Some(refusal) = provider::refusal(armed, &request) {
                        pause(self.harm.latency / 2).await;
                        return Ok(refusal);
                    }
                }
            }
        }
        let mut reply = match faults.last().filter(|_| last == Some(Effect::Answer)) {
            Some(armed) => self.patched(&blank_reply(), armed)?,
            None => served.insert(self.ask(server, request).await?).clone(),
        };

        if let Some(hold) = self.harm.reply_hold.take() {
            hold.wait().await;
        }
        for armed in &faults {
            match armed.fault.effect {
                Effect::DelayReply => pause(armed.fault.by.unwrap_or_default().0).await,
                Effect::HangReply => return self.hang(sender).await,
                Effect::DropReply => return Err(Broken::Dropped),
                Effect::ReplaceReply => reply = self.patched(&blank_reply(), armed)?,
                Effect::Patch => reply = self.patched(&reply, armed)?,
                Effect::Lag | Effect::Ahead => {
                    reply = skew::behind(&self.message, reply, armed.fault.ledgers.unwrap_or(0))
                }
                _ => reply = provider::altered(armed, &self.message, reply),
            }
        }
        pause(self.harm.latency / 2).await;
        Ok(reply)
    }

    async fn ask(&mut self, server: Client, request: Message) -> Result<Message, Broken> {
        let head = Parts::clone(&self.head);
        let mut outgoing = Request::from_parts(head, request.body);
        *outgoing.headers_mut() = request.headers;
        let (head, body) =
            server.oneshot(outgoing).await.map_err(|_| Broken::Dropped)?.into_parts();
        // A fault works on a whole reply.
        if head.extensions.get::<OpenStream>().is_some() && self.harm.faults.is_empty() {
            self.open_stream = Some(body);
            return Ok(Message {
                status: Some(head.status),
                headers: head.headers,
                body: Bytes::new(),
            });
        }
        let body =
            axum::body::to_bytes(body, REPLY_BYTES_MAX).await.map_err(|_| Broken::Dropped)?;
        Ok(Message { status: Some(head.status), headers: head.headers, body })
    }

    async fn hang(&mut self, sender: &mut Reply) -> Result<Message, Broken> {
        tokio::select! {
            biased;
            () = sender.closed() => {}
            () = self.harm.healed.cancelled() => {}
        }
        Err(Broken::Dropped)
    }

    fn patched(&self, message: &Message, armed: &Armed) -> Result<Message, Broken> {
        message.patched(&armed.patch).map_err(|cause| {
            let mistake =
                format!("the `{}` on `{}` failed: {cause}", armed.fault.effect, armed.fault.on);
            self.net.with_faults(|faults| faults.mistake = faults.mistake.take().or(Some(mistake)));
            Broken::Dropped
        })
    }
}

/// Even a sleep of no length waits for the timer's next tick.
async fn pause(duration: Duration) {
    if !duration.is_zero() {
        sleep(duration).await;
    }
}

fn blank_reply() -> Message {
    Message { status: Some(StatusCode::OK), ..Message::default() }
}

/// The reply as its receiver reads it, with the body cut short or drawn out by `cut`.
fn response(mut reply: Message, cut: Option<&Fault>, healed: &CancellationToken) -> Response<Body> {
    let body = match cut {
        None => Body::from(reply.body),
        Some(fault) if fault.effect == Effect::Truncate => {
            let kept = fault
                .bytes
                .map_or(reply.body.len() / 2, |bytes| reply.body.len().min(bytes as usize));
            let broken = async {
                sleep(FLUSH_TIME).await;
                Err(io::Error::other(Broken::Dropped))
            };
            Body::from_stream(
                stream::iter([Ok(reply.body.slice(..kept))]).chain(stream::once(broken)),
            )
        }
        Some(fault) if fault.effect == Effect::Stall => {
            let kept = reply.body.len().min(fault.bytes.map_or(usize::MAX, |bytes| bytes as usize));
            let healed = healed.clone();
            let broken = async move {
                healed.cancelled().await;
                Err(io::Error::other(Broken::Dropped))
            };
            Body::from_stream(
                stream::iter([Ok(reply.body.slice(..kept))]).chain(stream::once(broken)),
            )
        }
        Some(fault) => {
            let size = fault.bytes.unwrap_or(ENDLESS_CHUNK_BYTES).clamp(1, ENDLESS_CHUNK_BYTES);
            let gap = fault.by.unwrap_or_default().0.max(ENDLESS_CHUNK_GAP);
            let chunks = stream::repeat(Bytes::from(vec![b' '; size as usize])).then(
                move |chunk| async move {
                    sleep(gap).await;
                    io::Result::Ok(chunk)
                },
            );
            let broken = stream::iter([Err(io::Error::other(Broken::Dropped))]);
            Body::from_stream(chunks.take_until(healed.clone().cancelled_owned()).chain(broken))
        }
    };
    if cut.is_some() {
        reply.headers.remove(CONTENT_LENGTH);
    }
    let mut response = Response::new(body);
    (*response.status_mut(), *response.headers_mut()) =
        (reply.status.unwrap_or_default(), reply.headers);
    response
}
