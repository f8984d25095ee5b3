//! An answer on its way from the socket to the disk. It never waits for a reader.

use std::{
    sync::{Arc, Once},
    time::Duration,
};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use stellarsight_core::{Cause, PaymentId, cause::SellerFault};
use stellarsight_http::{Body, HttpError};
use stellarsight_journal::{Content, Journal, Spool};
use tokio::time::{Instant, sleep, timeout_at};
use url::Url;

use super::{Answer, Redactor};
use crate::{
    Entropy, PAID_ANSWER_TIMEOUT, media,
    seller::{Reply, fault},
};

/// The longest that one answer may take to arrive.
const ARRIVAL_TIME_MAX: Duration = Duration::from_secs(3600);
/// A text of this size at most, which is all there within this time, needs no file.
const SHORT_BYTES_MAX: u64 = 16 * 1024;
const SHORT_TIME_MAX: Duration = Duration::from_millis(20);
/// A completion's last event. A stream that stays open after it is given this long to end.
const LAST_EVENT: &[u8] = b"data: [DONE]";
const AFTER_LAST_EVENT: Duration = Duration::from_secs(5);
/// While the disk takes nothing, memory takes this much. Then the download waits for room.
const UNFLUSHED_BYTES_MAX: u64 = 16 * 1024 * 1024;
const DISK_WAIT_MAX: Duration = Duration::from_secs(30);
const DISK_RETRY_PAUSE: Duration = Duration::from_secs(1);

/// Where answers go, and how large one may be.
#[derive(Clone)]
pub(crate) struct Intake {
    journal: Journal,
    bytes_max: u64,
    entropy: Entropy,
    swept: Arc<Once>,
}

pub(crate) struct Arrival {
    /// It grows until this arrival ends or is dropped.
    answer: Answer,
    spool: Spool,
    body: Body,
    redactor: Redactor,
    intake: Intake,
    url: Url,
    began: Instant,
    silence_max: Duration,
}

impl Intake {
    pub(crate) fn new(journal: Journal, bytes_max: u64, entropy: Entropy) -> Self {
        Self { journal, bytes_max, entropy, swept: Arc::new(Once::new()) }
    }

    /// Takes over a reply's body, read or unread.
    pub(crate) fn begin(&self, reply: &mut Reply, url: &Url, paid: Option<PaymentId>) -> Arrival {
        // The seller has no say in the name, but for the kind of file.
        let extension = media::extension_of(reply.body.content_type.as_deref());
        let entropy = self.entropy.clone();
        let spool = self.journal.spool(move || {
            let owner = paid.map_or("free".to_owned(), |id| id.to_string());
            format!("{owner}-{:012x}.{extension}", entropy.nonce().unwrap_or_default() >> 15)
        });
        let answer = reply.answer();
        if paid.is_some() && !answer.is_refusal {
            spool.content().keep();
        }
        let whole = |bytes: &Bytes| Full::new(bytes.clone()).map_err(|never| match never {});
        let body = reply.rest.take().unwrap_or_else(|| whole(&reply.body.bytes).boxed_unsync());
        let announced = http_body::Body::size_hint(&body).exact();
        Arrival {
            answer: Answer { content: spool.content(), announced, ..answer },
            spool,
            body,
            redactor: std::mem::take(&mut reply.redactor),
            intake: self.clone(),
            url: url.clone(),
            began: Instant::now(),
            silence_max: PAID_ANSWER_TIMEOUT,
        }
    }
}

impl Arrival {
    pub(crate) fn answer(&self) -> &Answer {
        &self.answer
    }

    /// Reads for a moment. `None` where there is more to come.
    pub(crate) async fn start(&mut self) -> Option<Result<(), Cause>> {
        let until = self.began + SHORT_TIME_MAX;
        while self.answer.size() <= SHORT_BYTES_MAX {
            if let Some(end) = timeout_at(until, self.take_chunk()).await.ok()? {
                return Some(end);
            }
        }
        None
    }

    /// Reads until something is on the disk, where a crash would leave it.
    pub(crate) async fn take_first(&mut self) -> Option<Result<(), Cause>> {
        self.intake.swept.call_once(|| self.intake.journal.sweep());
        self.take_until(|content| content.path().is_some()).await
    }

    pub(crate) async fn take_rest(&mut self) -> Result<(), Cause> {
        self.take_until(|_| false).await.unwrap_or(Ok(()))
    }

    /// Ends the answer, which has all that arrived.
    pub(crate) async fn end(mut self, is_whole: bool) -> Answer {
        self.spool.push(self.redactor.finish());
        let content = &self.answer.content;
        let is_short_text = content.length() <= SHORT_BYTES_MAX
            && content.in_memory().is_some_and(|bytes| str::from_utf8(&bytes).is_ok());
        if !is_short_text {
            // What the disk does not take stays in memory.
            drop(content.flush().await);
        }
        Answer { is_whole, ..self.answer }
    }

    async fn take_until(&mut self, is_enough: fn(&Content) -> bool) -> Option<Result<(), Cause>> {
        loop {
            if let Err(cause) = self.flush().await {
                return Some(Err(cause));
            }
            if is_enough(&self.answer.content) {
                return None;
            }
            let silent_until = Instant::now() + self.silence_max;
            let (until, after) = match self.began + ARRIVAL_TIME_MAX {
                last if last < silent_until => (last, ARRIVAL_TIME_MAX),
                _ => (silent_until, self.silence_max),
            };
            let Ok(taken) = timeout_at(until, self.take_chunk()).await else {
                let origin = self.url.origin().ascii_serialization();
                return Some(Err(SellerFault::Stalled { origin, after }.into()));
            };
            if taken.is_some() {
                return taken;
            }
        }
    }

    /// `Some` at the body's end.
    async fn take_chunk(&mut self) -> Option<Result<(), Cause>> {
        let mut chunk = match self.body.frame().await {
            None => return Some(Ok(())),
            Some(Err(error)) => return Some(Err(fault(&self.url, &error).into())),
            Some(Ok(frame)) => frame.into_data().ok()?,
        };
        let is_last_event = chunk.trim_ascii_end().ends_with(LAST_EVENT);
        self.silence_max = if is_last_event { AFTER_LAST_EVENT } else { PAID_ANSWER_TIMEOUT };

        let fit = |bytes: u64| usize::try_from(bytes).unwrap_or(usize::MAX);
        let room = fit(self.intake.bytes_max.saturating_sub(self.answer.size()));
        let is_too_large = chunk.len() > room;
        chunk.truncate(room);
        self.spool.push(self.redactor.push(chunk));
        let too_large = || fault(&self.url, &HttpError::TooLarge(fit(self.intake.bytes_max)));
        is_too_large.then(|| Err(too_large().into()))
    }

    async fn flush(&mut self) -> Result<(), Cause> {
        let (content, give_up_at) = (&self.answer.content, Instant::now() + DISK_WAIT_MAX);
        while let Err(error) = content.flush().await {
            if content.unflushed() <= UNFLUSHED_BYTES_MAX {
                break;
            }
            if Instant::now() >= give_up_at {
                return Err(self.intake.journal.file_fault(error));
            }
            sleep(DISK_RETRY_PAUSE).await;
        }
        Ok(())
    }
}
