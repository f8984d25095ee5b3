//! What the STELLARSIGHT and Rail402 manners remember of their own settlements.

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

use tokio::{sync::watch, time::Instant};

use crate::{payment::AuthorizationId, submit::Progress};

const KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);
/// Some tens of megabytes. Forgetting is safe, since the ledger refuses a replay too.
const SETTLEMENTS_MAX: usize = 100_000;

#[derive(Clone)]
pub(crate) struct Remembered {
    /// A hash of the envelope, which holds the terms too. It tells a repeat from a conflict.
    pub fingerprint: [u8; 32],
    pub progress: watch::Receiver<Progress>,
    pub since: Instant,
}

#[derive(Default)]
pub(crate) struct Memory {
    settlements: HashMap<AuthorizationId, Remembered>,
    by_age: VecDeque<(Instant, AuthorizationId)>,
}

impl Memory {
    /// A settlement of this authorization that is under way or has succeeded.
    pub(crate) fn recall(&self, id: &AuthorizationId) -> Option<Remembered> {
        let known = self.settlements.get(id).filter(|known| known.since.elapsed() < KEPT_FOR)?;
        let has_failed = matches!(*known.progress.borrow(), Progress::Failed { .. });
        (!has_failed).then(|| known.clone())
    }

    pub(crate) fn remember(&mut self, id: AuthorizationId, settlement: Remembered) {
        self.by_age.push_back((settlement.since, id.clone()));
        self.settlements.insert(id, settlement);
        let is_full = self.by_age.len() > SETTLEMENTS_MAX;
        // One in, at most one out, so the memory never grows past its bound.
        let is_due = |(since, _): &mut (Instant, _)| is_full || since.elapsed() >= KEPT_FOR;
        if let Some((since, oldest)) = self.by_age.pop_front_if(is_due)
            && self.settlements.get(&oldest).is_some_and(|known| known.since == since)
        {
            self.settlements.remove(&oldest);
        }
    }
}
