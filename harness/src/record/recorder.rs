//! Writes the history as it happens.

use std::sync::Arc;

use jiff::SignedDuration;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::{History, Moment};
use crate::world::{Chain, Tip};

/// The run's clock and its history. Clones share both.
#[derive(Clone)]
pub struct Recorder(Arc<Shared>);

struct Shared {
    chain: Arc<dyn Chain>,
    began: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    history: History,
    events: u64,
    clock_shift: SignedDuration,
}

impl Recorder {
    pub fn new(chain: Arc<dyn Chain>) -> Self {
        Self(Arc::new(Shared { chain, began: Instant::now(), state: Mutex::default() }))
    }

    /// Adds to the history at a new moment, after whatever the ledger has applied by now.
    pub fn write<T>(&self, entry: impl FnOnce(&mut History, Moment) -> T) -> T {
        let State { history, events, clock_shift } = &mut *self.0.state.lock();
        let (at, Tip { chain, ledger, close_time }) = (self.0.began.elapsed(), self.0.chain.tip());
        let mut now = || {
            *events += 1;
            let (order, clock_shift) = (*events, *clock_shift);
            Moment { order, at, chain, ledger, ledger_time: close_time, clock_shift }
        };
        let landed = self.0.chain.transfers_from(history.transfers.len());
        history.transfers.extend(landed.into_iter().map(|transfer| (now(), transfer)));
        let now = now();
        history.latest = now;
        entry(history, now)
    }

    /// Looks at the history up to now.
    pub fn read<T>(&self, look: impl FnOnce(&History) -> T) -> T {
        self.write(|history, _| look(history))
    }

    /// How far the agents' wall clock is off.
    pub fn clock_shift(&self) -> SignedDuration {
        self.0.state.lock().clock_shift
    }

    pub fn shift_clock(&self, by: SignedDuration) {
        self.0.state.lock().clock_shift += by;
    }
}
