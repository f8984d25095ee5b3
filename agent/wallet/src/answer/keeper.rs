//! Finds a payment's answer: in the journal, or in this process while the journal will not take it.

use std::{collections::VecDeque, sync::Arc};

use parking_lot::Mutex;
use stellarsight_core::{Cause, Payment, payment::Event};
use stellarsight_journal::{Attachment, Journal};
use tokio::time::Instant;

use crate::result::Response;

/// Of what only memory holds, and of answers in all. The oldest goes first.
const HELD_BYTES_MAX: u64 = 64 * 1024 * 1024;
const HELD_MAX: usize = 256;

/// Clones share everything.
#[derive(Clone)]
pub(crate) struct Keeper {
    journal: Journal,
    held: Arc<Mutex<VecDeque<Held>>>,
}

#[derive(Clone)]
struct Held {
    payment: Payment,
    event: Event,
    response: Response,
    /// Its courier has given up on the journal.
    is_stranded: bool,
}

impl Keeper {
    pub(crate) fn new(journal: Journal) -> Self {
        Self { journal, held: Arc::default() }
    }

    /// Holds an answer until it is [stored](Self::release).
    pub(crate) fn hold(&self, payment: &Payment, event: &Event, response: &Response) {
        let mut all = self.held.lock();
        all.retain(|held| !held.is_of(payment));
        let in_memory = |held: &Held| held.response.answer.content.unflushed();
        while all.len() >= HELD_MAX || all.iter().map(in_memory).sum::<u64>() > HELD_BYTES_MAX {
            all.pop_front();
        }
        all.push_back(Held {
            payment: payment.clone(),
            event: event.clone(),
            response: response.clone(),
            is_stranded: false,
        });
    }

    pub(crate) fn release(&self, payment: &Payment) {
        self.held.lock().retain(|held| !held.is_of(payment));
    }

    /// Leaves what is still held of this payment to [`store_held`](Self::store_held).
    pub(crate) fn strand(&self, payment: &Payment) {
        for held in self.held.lock().iter_mut().filter(|held| held.is_of(payment)) {
            held.is_stranded = true;
        }
    }

    /// The payment as this process knows it.
    pub(crate) fn with_held(&self, payment: Payment) -> Payment {
        match self.held.lock().iter().find(|held| held.is_of(&payment)) {
            Some(held) => payment.apply(&held.event),
            None => payment,
        }
    }

    /// The whole answer, else the best that there is of one.
    pub(crate) async fn find(
        &self,
        payment: &Payment,
        until: Instant,
    ) -> Result<Option<Response>, Cause> {
        let held = self.held.lock().iter().find(|held| held.is_of(payment)).cloned();
        let held = held.map(|held| held.response);
        if held.as_ref().is_some_and(|held| held.answer.is_whole) {
            return Ok(held);
        }
        let stored = match self.journal.until(until).answer(payment).await {
            Err(_) if held.is_some() => None,
            stored => stored?.map(Response::from),
        };
        let worth =
            |it: &Response| (it.answer.is_whole, it.answer.is_incomplete(), it.answer.size());
        Ok(stored.into_iter().chain(held).max_by_key(worth))
    }

    /// Offers the journal what it refused before, as when the disk has room again.
    pub(crate) async fn store_held(&self, until: Instant) {
        let all: Vec<_> = self.held.lock().iter().filter(|it| it.is_stranded).cloned().collect();
        for Held { payment, event, response, .. } in all {
            drop(response.answer.content.flush().await);
            let answer = Attachment::Answer(Box::new((&response).into()));
            if self.journal.until(until).advance(&payment, event, answer).await.is_ok() {
                self.held.lock().retain(|held| !(held.is_stranded && held.is_of(&payment)));
            }
        }
    }
}

impl Held {
    fn is_of(&self, payment: &Payment) -> bool {
        self.payment.authorization.nonce == payment.authorization.nonce
    }
}
