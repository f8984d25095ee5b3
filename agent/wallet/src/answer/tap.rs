//! Following a call's answer while it arrives.

use std::io;

use bytes::Bytes;
use tokio::sync::watch;

use super::Answer;

const CHUNK_BYTES_MAX: usize = 1024 * 1024;

/// Put into a [`PayRequest`](crate::PayRequest), it shows the call's answer to a [`Follower`].
#[derive(Clone)]
pub struct Tap(watch::Sender<Shown>);

/// Reads one call's answer from its first byte, whether that is arriving or was stored before.
/// It gets only what began as a delivery: never an error's body, and never two bodies.
pub struct Follower {
    shown: watch::Receiver<Shown>,
    offset: u64,
}

#[derive(Clone, Default)]
struct Shown {
    answer: Option<Answer>,
    has_call_ended: bool,
}

impl Tap {
    pub fn new() -> (Self, Follower) {
        let (tap, shown) = watch::channel(Shown::default());
        (Self(tap), Follower { shown, offset: 0 })
    }

    /// A delivery that outlives its call shows nothing more.
    pub(crate) fn show(&self, answer: &Answer) {
        self.set(answer, false);
    }

    /// What a follower may have bytes of.
    pub(crate) fn begun(&self) -> Option<Answer> {
        self.0.borrow().answer.as_ref().map(Answer::so_far).filter(|answer| answer.size() > 0)
    }

    /// Shows the answer that the call ends with.
    pub fn end(&self, answer: &Answer) {
        self.set(answer, true);
    }

    fn set(&self, answer: &Answer, has_call_ended: bool) {
        self.0.send_modify(|shown| {
            if !shown.has_call_ended {
                let answer = Some(answer.clone()).filter(Answer::is_delivery);
                *shown = Shown { answer, has_call_ended };
            }
        });
    }
}

impl Follower {
    /// The answer as soon as its headers are there. `None` where the call ends without one.
    pub async fn answer(&mut self) -> Option<Answer> {
        let shown = self.shown.wait_for(|shown| shown.answer.is_some() || shown.has_call_ended);
        shown.await.ok()?.answer.clone()
    }

    /// The next bytes, or `None` after the last. Dropping the future loses none.
    pub async fn chunk(&mut self) -> io::Result<Option<Bytes>> {
        loop {
            let Some(answer) = self.answer().await else { return Ok(None) };
            let has_call_ended = self.shown.borrow().has_call_ended;
            let reaches = tokio::select! {
                biased;
                reaches = answer.content.reaches(self.offset) => reaches,
                Ok(()) = self.shown.changed() => continue,
            };
            if reaches {
                let chunk = answer.read(self.offset, CHUNK_BYTES_MAX).await?;
                self.offset += chunk.len() as u64;
                return Ok(Some(chunk));
            }
            // An attempt that brought no byte may yet give way to an earlier one's part.
            if self.offset > 0 || has_call_ended || self.shown.changed().await.is_err() {
                return Ok(None);
            }
        }
    }

    /// How many bytes it has given.
    pub fn offset(&self) -> u64 {
        self.offset
    }
}
