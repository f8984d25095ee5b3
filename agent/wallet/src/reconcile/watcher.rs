//! Reconciles in the background, so that no open payment outlives the RPC's history, and stores
//! the answers that the journal could not take before.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use stellarsight_core::{Cause, Payment};
use stellarsight_http::Clock;
use tokio::{
    runtime::Handle,
    sync::Notify,
    time::{Instant, sleep_until},
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::Reconciler;
use crate::{DELIVERY_TIME_MAX, answer::Keeper};

/// Keeps the first round out of the way of the program's start.
const START_DELAY: Duration = Duration::from_secs(1);
/// The pause between rounds is a quarter of the time since the last reservation, within these.
const PAUSE_MIN: Duration = Duration::from_secs(10);
const PAUSE_MAX: Duration = Duration::from_secs(3600);
const ROUND_TIMEOUT: Duration = Duration::from_secs(60);

/// Owns the background task, which ends with it. A round that finds nothing open asks no node.
pub(crate) struct Watcher {
    rounds: Rounds,
    aborted: CancellationToken,
    task: Mutex<Option<AbortOnDropHandle<Option<()>>>>,
}

#[derive(Clone)]
struct Rounds {
    reconciler: Reconciler,
    keeper: Keeper,
    clock: Clock,
    reserved: Arc<Notify>,
}

impl Watcher {
    pub(crate) fn new(
        reconciler: Reconciler,
        keeper: Keeper,
        clock: Clock,
        aborted: &CancellationToken,
    ) -> Self {
        let rounds = Rounds { reconciler, keeper, clock, reserved: Arc::default() };
        Self { rounds, aborted: aborted.clone(), task: Mutex::new(None) }
    }

    /// Does nothing outside a runtime, or while the task runs. A wallet can outlive a runtime.
    pub(crate) fn start(&self) {
        let mut task = self.task.lock();
        if task.as_ref().is_none_or(AbortOnDropHandle::is_finished)
            && let Ok(runtime) = Handle::try_current()
        {
            let rounds = self.aborted.clone().run_until_cancelled_owned(self.rounds.clone().run());
            *task = Some(AbortOnDropHandle::new(runtime.spawn(rounds)));
        }
    }

    /// Brings the rounds back to their quickest pace.
    pub(crate) fn note_reservation(&self) {
        self.rounds.reserved.notify_one();
    }
}

impl Rounds {
    async fn run(self) {
        let mut last_reserved = Instant::now();
        let mut next_round = last_reserved + START_DELAY;
        loop {
            tokio::select! {
                biased;
                () = sleep_until(next_round) => {
                    if let Err(cause) = self.round().await {
                        tracing::debug!(?cause, "open payments wait for the next round");
                    }
                    let pause = (last_reserved.elapsed() / 4).clamp(PAUSE_MIN, PAUSE_MAX);
                    next_round = Instant::now() + pause;
                }
                () = self.reserved.notified() => {
                    last_reserved = Instant::now();
                    next_round = next_round.min(last_reserved + PAUSE_MIN);
                }
            }
        }
    }

    async fn round(&self) -> Result<(), Cause> {
        self.keeper.store_held(Instant::now() + ROUND_TIMEOUT).await;
        let Reconciler { journal, network, .. } = &self.reconciler;
        let mut payments = journal.traced(*network).await?;
        // A call in flight watches its own payment, unless it has hung for longer than any may.
        let is_in_flight = |payment: &Payment| {
            let age_ms = self.clock.now_ms().abs_diff(payment.created_ms);
            Duration::from_millis(age_ms) < DELIVERY_TIME_MAX
                && journal.is_locked(&payment.purchase)
        };
        payments.retain(|payment| !is_in_flight(payment));
        self.reconciler.reconcile(&payments, Instant::now() + ROUND_TIMEOUT).await
    }
}
