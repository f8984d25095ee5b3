//! Recording that a result reached whoever asked.

use std::ops::Range;

use stellarsight_core::{
    Payment,
    payment::{Channel, Event},
};
use stellarsight_http::Clock;
use stellarsight_journal::{Journal, Reading};

use crate::Answer;

/// Proof that a result went to its caller. Dropping it unconfirmed means "the caller had gone".
#[must_use = "unconfirmed, the same request returns this answer again"]
#[derive(Default)]
pub struct Handover(Option<Box<Unconfirmed>>);

struct Unconfirmed {
    journal: Journal,
    clock: Clock,
    payment: Payment,
    news: News,
    /// The bytes of the answer that go with the result, and how many it has in all.
    bytes: Option<(Range<u64>, u64)>,
}

/// What the result tells its caller of the purchase.
pub(crate) enum News {
    Answer(Channel),
    Loss,
    None,
}

impl Handover {
    pub(crate) fn new(
        journal: &Journal,
        clock: &Clock,
        payment: &Payment,
        news: News,
        answer: &Answer,
    ) -> Self {
        let (journal, clock, payment) = (journal.clone(), clock.clone(), payment.clone());
        let is_goods = answer.is_whole || (answer.is_incomplete() && answer.size() > 0);
        let bytes = is_goods.then(|| (0..answer.size(), answer.size()));
        Self(Some(Box::new(Unconfirmed { journal, clock, payment, news, bytes })))
    }

    /// For a caller that passes on only these bytes of the answer. The journal keeps an answer for
    /// a day from each reading, until all of it has been read.
    pub fn of_bytes(mut self, range: Range<u64>) -> Self {
        if let Some((bytes, _)) = self.0.as_mut().and_then(|it| it.bytes.as_mut()) {
            *bytes = range;
        }
        self
    }

    /// Call this once the result is flushed. A whole answer then ends its purchase, and the report
    /// of a loss starts the ten minutes after which the same request may pay again.
    ///
    /// It does not wait for the journal, so no caller can be cut off between this and its result.
    pub fn confirm(self) {
        let Some(unconfirmed) = self.0 else { return };
        let Unconfirmed { journal, clock, payment, news, bytes } = *unconfirmed;
        let at_ms = clock.now_ms();
        let is_page = bytes.as_ref().is_some_and(|(range, size)| *range != (0..*size));
        let event = match news {
            News::Answer(Channel::Direct) if is_page => Some(Event::PageHandedOver { at_ms }),
            News::Answer(channel) => Some(Event::HandedOver { channel, at_ms }),
            News::Loss => Some(Event::Reported { at_ms }),
            News::None => None,
        };
        let event = event.filter(|event| payment.apply(event) != payment);
        let read = bytes.map(|(range, _)| Reading { range, at_ms });
        if event.is_some() || read.is_some() {
            journal.advance_detached(&payment, event, read);
        }
    }
}
