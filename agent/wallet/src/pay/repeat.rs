//! Waits for calls that are working on the same purchase, and finds out what they left.

use std::{sync::Arc, time::Duration};

use stellarsight_core::{
    Cause, Payment, Purchase,
    payment::Event,
    repeat::{self, Next},
};
use stellarsight_http::Clock;
use stellarsight_journal::Journal;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout},
};

use super::{
    call::{Call, Finding, Replay},
    deliver::{DELIVERY_TIME_MAX, Permit},
};
use crate::{answer::Keeper, reconcile::Reconciler};

/// Each holds a lock file and a socket or two. Further calls wait, within their timeout.
const PURCHASES_AT_ONCE_MAX: usize = 128;
/// A stored answer is not held back for longer than this to learn what became of its money.
const REPLAY_DELAY_MAX: Duration = Duration::from_secs(2);

pub(crate) struct Repeats {
    journal: Journal,
    keeper: Keeper,
    reconciler: Reconciler,
    clock: Clock,
    slots: Arc<Semaphore>,
}

/// What a call does now that it holds the purchase.
pub(super) struct Decided {
    pub(super) permit: Permit,
    pub(super) next: Next,
    pub(super) latest: Option<Payment>,
}

impl Repeats {
    pub(crate) fn new(
        journal: Journal,
        keeper: Keeper,
        reconciler: Reconciler,
        clock: Clock,
    ) -> Self {
        Self {
            journal,
            keeper,
            reconciler,
            clock,
            slots: Arc::new(Semaphore::new(PURCHASES_AT_ONCE_MAX)),
        }
    }

    pub(super) async fn decide(
        &self,
        call: &mut Call<'_>,
        purchase: &Purchase,
    ) -> Result<Decided, Cause> {
        call.finding = Finding::Unasked;
        if call.on_arrival.is_none() {
            let journal = self.journal.until(call.deadline.at());
            call.on_arrival = Some(call.deadline.run(journal.latest(purchase)).await?);
        }
        let permit = self.acquire(call, purchase).await?;
        let journal = self.journal.until(call.deadline.at());
        let (mut next, mut latest) = call.deadline.run(self.read(&journal, call, purchase)).await?;

        // The call that this one waited for has only just asked the ledger.
        let asks_ledger = !matches!(next, Next::Buy | Next::Share(_));
        if let Some(open) = latest.take_if(|payment| asks_ledger && payment.is_traced()) {
            let mut until = call.deadline.for_reconciling();
            if next == Next::Replay {
                until = until.min(Instant::now() + REPLAY_DELAY_MAX);
            }
            let refreshing = async { Ok(self.reconciler.refresh(open, until).await) };
            latest = Some(self.keeper.with_held(call.deadline.run(refreshing).await?));
            next = self.next(call, purchase, latest.as_ref());
        }

        call.finding = Finding::Absent;
        if let Some(payment) = latest.as_ref().filter(|_| next.adopts_payment()) {
            if let (Some(alias), None) = (purchase.alias, payment.purchase.alias) {
                self.journal.advance_detached(payment, Some(Event::Aliased(alias)), None);
            }
            call.finding = Finding::Earlier(payment.clone());
        }
        Ok(Decided { permit, next, latest })
    }

    /// Puts a payment's stored answer into the call's result.
    pub(super) async fn replay(
        &self,
        call: &mut Call<'_>,
        purchase: &Purchase,
        payment: &Payment,
    ) -> Result<(), Cause> {
        let until = call.deadline.for_cleaning_up();
        let found = self.keeper.find(payment, until).await?;
        let response = found.filter(|found| found.answer.is_whole).ok_or(Cause::AnswerGone)?;
        let of_request = self.journal.until(until).latest(&purchase.unkeyed()).await?;
        let latest_nonce = of_request.as_ref().unwrap_or(payment).authorization.nonce;
        call.response = response;
        call.replay = Some(Replay {
            age: payment.answer_age(self.clock.now_ms()).unwrap_or_default(),
            buy_again: purchase.buy_again(latest_nonce),
        });
        Ok(())
    }

    /// For a call that ended before it could decide: it still tells of the purchase's money.
    pub(super) async fn look_up(&self, call: &Call<'_>, purchase: &Purchase) -> Finding {
        // Asked first: a holder that ends before the journal is read has left its payment there.
        let is_in_flight = self.journal.is_locked(purchase);
        let journal = self.journal.until(call.deadline.for_cleaning_up());
        let Ok((next, latest)) = self.read(&journal, call, purchase).await else {
            return Finding::Unasked;
        };
        match latest.filter(|_| next.adopts_payment()) {
            Some(payment) => Finding::Earlier(payment),
            None if is_in_flight => Finding::InFlight,
            None => Finding::Absent,
        }
    }

    /// What the journal says that the call should do, and with which payment.
    async fn read(
        &self,
        journal: &Journal,
        call: &Call<'_>,
        purchase: &Purchase,
    ) -> Result<(Next, Option<Payment>), Cause> {
        let latest = journal.latest(purchase).await?.map(|latest| self.keeper.with_held(latest));
        let next = self.next(call, purchase, latest.as_ref());
        if let Some(latest) = &latest
            && repeat::looks_further_back(latest, &next, call.as_repeat(purchase, None))
            && let Some(sent) = journal.last_sent_to_host(purchase).await?
            && let sent = self.keeper.with_held(sent)
            && let Some(owed) = repeat::owed_to_host(&sent, self.clock.now_ms())
        {
            return Ok((owed, Some(sent)));
        }
        Ok((next, latest))
    }

    fn next(&self, call: &Call<'_>, purchase: &Purchase, latest: Option<&Payment>) -> Next {
        repeat::decide(latest, call.as_repeat(purchase, latest), self.clock.now_ms())
    }

    /// A call holds no slot while it waits for another, so repeats crowd out nothing.
    async fn acquire(&self, call: &mut Call<'_>, purchase: &Purchase) -> Result<Permit, Cause> {
        loop {
            let slot = self.slot(call).await?;
            if let Some(lock) = self.journal.try_lock(purchase)? {
                return Ok(Permit { lock, _slot: slot });
            }
            drop(slot);
            let locking = self.journal.lock(purchase);
            drop(if call.request.waits_for_answer {
                let waited = call.deadline.run_untimed(timeout(DELIVERY_TIME_MAX, locking)).await?;
                waited.map_err(|_| Cause::Timeout { after: DELIVERY_TIME_MAX })??
            } else {
                call.deadline.run(locking).await?
            });
        }
    }

    async fn slot(&self, call: &Call<'_>) -> Result<OwnedSemaphorePermit, Cause> {
        let slot = async { self.slots.clone().acquire_owned().await.map_err(|_| Cause::Stopped) };
        call.deadline.run(slot).await.map_err(|cause| match cause {
            Cause::Timeout { .. } => Cause::Crowded { purchases_max: PURCHASES_AT_ONCE_MAX },
            cause => cause,
        })
    }
}
