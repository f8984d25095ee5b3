//! The accounts that submit settlements. Each is lent to one settlement at a time, so no two
//! transactions ever claim the same sequence number.

use std::collections::VecDeque;

use parking_lot::Mutex;
use stellarsight_stub_wire::stellar::Keypair;
use tokio::sync::{Semaphore, SemaphorePermit};

pub(crate) struct Channels {
    free: Mutex<VecDeque<(Keypair, Option<i64>)>>,
    available: Semaphore,
}

/// A borrowed account, given back when dropped.
pub(crate) struct Channel<'a> {
    pub key: Keypair,
    /// Its next sequence number, when that is known without asking the ledger.
    pub sequence: Option<i64>,
    owner: &'a Channels,
    _permit: SemaphorePermit<'a>,
}

impl Channels {
    pub(crate) fn new(keys: &[Keypair]) -> Self {
        let free = keys.iter().map(|key| (key.clone(), None)).collect();
        Self { free: Mutex::new(free), available: Semaphore::new(keys.len()) }
    }

    /// Waits in line for an account.
    pub(crate) async fn borrow(&self) -> Channel<'_> {
        let permit = self.available.acquire().await.expect("the semaphore is never closed");
        let (key, sequence) = self.free.lock().pop_front().expect("a permit stands for an account");
        Channel { key, sequence, owner: self, _permit: permit }
    }
}

impl Drop for Channel<'_> {
    fn drop(&mut self) {
        self.owner.free.lock().push_back((self.key.clone(), self.sequence));
    }
}
