//! How long the caller waits.

use std::time::Duration;

use stellarsight_core::Cause;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

/// A party that had less time than this is not to blame for giving no answer.
const FAIR_TIME_MIN: Duration = Duration::from_millis(250);
/// What a call that has run out of time may still take to leave the journal in order.
const CLEAN_UP_TIME: Duration = Duration::from_millis(250);
const RECONCILE_TIME_MAX: Duration = Duration::from_secs(10);

/// The end of a call's time, and its cancellation.
pub(super) struct Deadline {
    timeout: Duration,
    at: Instant,
    cancel: CancellationToken,
}

impl Deadline {
    pub(super) fn new(timeout: Duration, cancel: CancellationToken) -> Self {
        Self { timeout, at: Instant::now() + timeout, cancel }
    }

    pub(super) fn at(&self) -> Instant {
        self.at
    }

    /// Runs a step until the caller cancels or the time is up.
    pub(super) async fn run<T>(
        &self,
        step: impl Future<Output = Result<T, Cause>>,
    ) -> Result<T, Cause> {
        let timed_out = Cause::Timeout { after: self.timeout };
        let had_fair_time = Instant::now() + FAIR_TIME_MIN <= self.at;
        tokio::select! {
            biased;
            () = self.cancel.cancelled() => Err(Cause::Cancelled),
            done = step => match done {
                Err(_) if !had_fair_time && Instant::now() >= self.at => Err(timed_out),
                done => done,
            },
            () = sleep_until(self.at) => Err(timed_out),
        }
    }

    /// Runs a step whose time does not count, until the caller cancels.
    pub(super) async fn run_untimed<T>(
        &mut self,
        step: impl Future<Output = T>,
    ) -> Result<T, Cause> {
        let began = Instant::now();
        let done = self.cancel.run_until_cancelled(step).await;
        self.at += began.elapsed();
        done.ok_or(Cause::Cancelled)
    }

    /// The end of a reconciliation on the way, which must leave the call half of its time.
    pub(super) fn for_reconciling(&self) -> Instant {
        let now = Instant::now();
        now + RECONCILE_TIME_MAX.min(self.at.saturating_duration_since(now) / 2)
    }

    pub(super) fn for_cleaning_up(&self) -> Instant {
        let soon = Instant::now() + CLEAN_UP_TIME;
        if self.cancel.is_cancelled() { soon } else { soon.max(self.at) }
    }
}
