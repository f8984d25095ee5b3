//! A repeat pays once: what an earlier call for the same purchase means for this one.

use std::time::Duration;

use stellarsight_x402::{Code, Rejection};

use super::Call;
use crate::journal::{Delivery, Payment, Presentation, State, Turn};

/// After money moved for nothing, this long passes before the same request signs again.
pub(super) const UNDELIVERED_HOLD: Duration = Duration::from_secs(600);

pub(super) enum Earlier {
    /// There was none, or it is over: this is a new purchase.
    None,
    /// Its outcome is this call's too.
    Decides(Result<(), Rejection>),
    /// Its authorization can still land, or has landed: present that one again.
    Unanswered(Box<Payment>, Box<Presentation>),
}

/// The purchase as it stood before this call waited for its turn.
struct Arrival {
    payment: Option<Payment>,
    refusals: i64,
}

impl Call<'_> {
    /// Waits for any call in flight on the same purchase, then sees what it left.
    pub(super) async fn take_turn(&self) -> Result<(Turn, Earlier), Rejection> {
        let (journal, key) = (&self.wallet.0.journal, &self.purchase.key);
        let payment = journal.latest(key)?;
        let unanswered = payment.as_ref().filter(|payment| !payment.delivery.is_answered());
        let refusal = unanswered.map(|payment| journal.last_refusal(payment.id)).transpose()?;
        let arrival =
            Arrival { payment, refusals: refusal.flatten().map_or(0, |last| last.number) };

        let taken = self.patience.bear(async {
            let turn = journal.turn(key).await?;
            match journal.latest(key)? {
                Some(payment) => Ok((turn, self.earlier(payment, &arrival).await?)),
                None => Ok((turn, Earlier::None)),
            }
        });
        taken.await.inspect_err(|_| {
            // A call that gave up waiting still tells what is known of the purchase's money.
            let latest = journal.latest(key).ok().flatten();
            if let Some(payment) = latest.filter(|payment| self.concerns(payment, &arrival)) {
                self.show_earlier(&payment);
            }
        })
    }

    async fn earlier(&self, mut payment: Payment, arrival: &Arrival) -> Result<Earlier, Rejection> {
        let journal = &self.wallet.0.journal;
        if self.is_history(&payment, arrival) {
            return Ok(Earlier::None);
        }
        let is_new = arrival.payment.as_ref().is_none_or(|seen| seen.id != payment.id);
        let seen_refusals = if is_new { 0 } else { arrival.refusals };
        let shared = journal.last_refusal(payment.id)?.filter(|last| last.number > seen_refusals);
        if shared.is_none() {
            let rpc = self.wallet.0.node.until(self.patience.errand_deadline());
            if let Err(rejection) = self.wallet.reconcile_one(rpc, &mut payment, None).await {
                tracing::warn!(payment = %payment.id, %rejection, "the payment stays undecided");
            }
        }

        let stored = journal.answer(payment.id)?;
        if stored.is_none() && self.is_over(&payment) {
            return Ok(Earlier::None);
        }
        if payment.request != self.purchase.request {
            return Err(Code::BadRequest.because(format!(
                "This `idempotencyKey` belongs to another request, paid as {}. Use a new key.",
                payment.id
            )));
        }
        self.show_earlier(&payment);
        if let Some(stored) = stored {
            self.draft.edit(|result| result.show_stored(stored));
            return Ok(Earlier::Decides(Ok(())));
        }
        if let Some(refusal) = shared {
            self.draft.edit(|result| result.status = refusal.status);
            return Ok(Earlier::Decides(Err(refusal.rejection)));
        }
        Ok(match journal.presentation(payment.id)? {
            Some(presentation) => Earlier::Unanswered(Box::new(payment), Box::new(presentation)),
            None => Earlier::Decides(Err(Code::ReplayRejected.because(
                "This purchase was delivered before, and its answer is no longer stored.",
            ))),
        })
    }

    /// Its answer had reached a caller before this call began.
    fn is_history(&self, payment: &Payment, arrival: &Arrival) -> bool {
        let seen = arrival.payment.as_ref().filter(|seen| seen.id == payment.id);
        !self.purchase.is_keyed() && seen.is_some_and(|seen| seen.delivery == Delivery::HandedOver)
    }

    /// Whether a payment with no stored answer has stopped standing in the way of a new one.
    fn is_over(&self, payment: &Payment) -> bool {
        // The clock may have been set back between the two, and put right since.
        let since_ms = payment.created_ms.max(payment.decided_ms.unwrap_or(i64::MIN));
        let held_ms = self.wallet.0.clock.now_ms() - since_ms;
        let hold_ended = u128::try_from(held_ms).is_ok_and(|ms| ms >= UNDELIVERED_HOLD.as_millis());
        match payment.state {
            State::Released => true,
            State::Open => false,
            _ if payment.delivery.is_answered() => !self.purchase.is_keyed(),
            State::Untraceable => true,
            State::Moved => hold_ended && !self.purchase.is_keyed(),
        }
    }

    fn concerns(&self, payment: &Payment, arrival: &Arrival) -> bool {
        payment.request == self.purchase.request
            && !self.is_history(payment, arrival)
            && (payment.delivery.is_answered() || !self.is_over(payment))
    }

    fn show_earlier(&self, payment: &Payment) {
        self.show(payment);
        self.draft.edit(|result| result.repeat = true);
    }
}
