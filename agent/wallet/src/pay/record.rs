//! A sent payment's events. After sending, a journal that fails must not cost the caller anything.

use std::time::Duration;

use stellarsight_core::{Cause, Payment, cause::JournalFault, payment::Event};
use stellarsight_journal::{Attachment, Journal};
use stellarsight_rejection::Rejection;
use tokio::time::Instant;

/// How long a write may keep the caller from its result.
const WRITE_DELAY_MAX: Duration = Duration::from_secs(1);

/// A payment that stays up to date in memory, whether or not the journal takes its events.
pub(super) struct Record<'a> {
    journal: &'a Journal,
    payment: Payment,
    /// What a locked journal has yet to take, in order.
    unsaved: Vec<(Event, Attachment)>,
}

impl<'a> Record<'a> {
    pub(super) fn new(journal: &'a Journal, payment: Payment) -> Self {
        Self { journal, payment, unsaved: Vec::new() }
    }

    pub(super) fn payment(&self) -> &Payment {
        &self.payment
    }

    pub(super) fn is_saved(&self) -> bool {
        self.unsaved.is_empty()
    }

    /// Whether the journal has it by now.
    pub(super) async fn add(&mut self, event: Event, attachment: Attachment) -> bool {
        if self.is_saved() {
            let journal = self.journal.until(Instant::now() + WRITE_DELAY_MAX);
            match journal.advance(&self.payment, event.clone(), attachment.clone()).await {
                Ok(payment) => {
                    self.payment = payment;
                    return true;
                }
                Err(cause) if will_pass(&cause) => self.unsaved.push((event.clone(), attachment)),
                Err(cause) => self.warn(cause),
            }
        } else {
            self.unsaved.push((event.clone(), attachment));
        }
        self.payment = self.payment.apply(&event);
        false
    }

    /// Keeps trying while the journal is locked.
    pub(super) async fn save(mut self, until: Instant) {
        for (event, attachment) in std::mem::take(&mut self.unsaved) {
            loop {
                match self.journal.advance(&self.payment, event.clone(), attachment.clone()).await {
                    Ok(_) => break,
                    Err(cause) if will_pass(&cause) && Instant::now() < until => {}
                    Err(cause) => return self.warn(cause),
                }
            }
        }
    }

    fn warn(&self, cause: Cause) {
        let rejection = Rejection::from(cause);
        tracing::warn!(payment = %self.payment.id, %rejection, "the journal missed an event");
    }
}

fn will_pass(cause: &Cause) -> bool {
    matches!(cause, Cause::Journal { fault: JournalFault::Locked | JournalFault::Slow, .. })
}
