//! The ids that this process gave out. Its callers hold them, whatever becomes of the file.

use std::collections::VecDeque;

use stellarsight_core::{Payment, PaymentId};

/// An id is used to read an answer soon after it came.
const REMEMBERED_MAX: usize = 4096;

/// Each id with its payment's nonce, oldest first.
#[derive(Default)]
pub(crate) struct Issued(VecDeque<(PaymentId, i64)>);

impl Issued {
    pub(crate) fn add(&mut self, payment: &Payment) {
        if self.0.len() == REMEMBERED_MAX {
            self.0.pop_front();
        }
        self.0.push_back((payment.id, payment.authorization.nonce));
    }

    /// Zero before the first.
    pub(crate) fn last(&self) -> i64 {
        self.0.back().map_or(0, |(id, _)| id.number())
    }

    /// Whether the id was given out for another payment than the journal now has under it.
    pub(crate) fn is_stale(&self, id: PaymentId, found: Option<&Payment>) -> bool {
        let issued = self.0.iter().rfind(|(issued, _)| *issued == id);
        issued.is_some_and(|(_, nonce)| found.is_none_or(|it| it.authorization.nonce != *nonce))
    }
}
