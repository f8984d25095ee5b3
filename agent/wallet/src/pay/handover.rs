//! Recording that a result reached whoever asked.

use stellarsight_core::{
    Payment,
    payment::{Channel, Event},
};
use stellarsight_http::Clock;
use stellarsight_journal::Journal;

/// Proof that a result went to its caller. Dropping it unconfirmed means "the caller had gone".
#[must_use = "unconfirmed, the same request returns this answer again"]
#[derive(Default)]
pub struct Handover(pub(super) Option<Box<Unconfirmed>>);

pub(super) struct Unconfirmed {
    pub(super) journal: Journal,
    pub(super) clock: Clock,
    pub(super) payment: Payment,
    pub(super) news: News,
}

/// What the result tells its caller.
pub(super) enum News {
    Answer(Channel),
    Loss,
}

impl Handover {
    /// Call this once the result is flushed. An answer then ends its purchase, and the report of a
    /// loss starts the ten minutes after which the same request may pay again.
    ///
    /// It does not wait for the journal, so no caller can be cut off between this and its result.
    pub fn confirm(self) {
        let Some(unconfirmed) = self.0 else { return };
        let Unconfirmed { journal, clock, payment, news } = *unconfirmed;
        let at_ms = clock.now_ms();
        let event = match news {
            News::Answer(channel) => Event::HandedOver { channel, at_ms },
            News::Loss => Event::Reported { at_ms },
        };
        if payment.apply(&event) != payment {
            journal.advance_detached(&payment, event);
        }
    }
}
