//! The latest ledger. Calls that want it at the same time share one reading.

use std::time::{Duration, SystemTime};

use futures_util::future::{BoxFuture, FutureExt, Shared, WeakShared};
use stellarsight_core::{Pace, chain::LedgerClose};
use stellarsight_http::HttpError;
use tokio::time::{Instant, timeout_at};

use crate::{Rpc, RpcError, call::Dated};

/// A reading that began longer ago may be stuck, or bring an old ledger.
const JOINABLE_FOR: Duration = Duration::from_secs(1);

/// The latest ledger, and when we learned of it.
#[derive(Clone, Copy, Debug)]
pub struct Head {
    pub latest: LedgerClose,
    pub pace: Pace,
    /// How long ago it closed, by the node's own clock. Zero where the node gives no date.
    pub age: Duration,
    pub read_at: Instant,
}

type Reading = BoxFuture<'static, Result<Head, RpcError>>;

/// A reading under way. Whoever waits for it drives it, and it ends with the last of them.
pub(crate) struct SharedReading {
    reading: WeakShared<Reading>,
    began: Instant,
    deadline: Instant,
}

impl Rpc<'_> {
    /// The latest ledger of a node that serves the configured network.
    pub async fn head(self) -> Result<Head, RpcError> {
        loop {
            let (reading, its_deadline) = self.join_or_begin();
            let head = timeout_at(self.deadline, reading).await.map_err(|_| HttpError::Timeout)?;
            let ran_out = matches!(
                head,
                Err(RpcError::Busy(_)
                    | RpcError::Limited
                    | RpcError::Behind { .. }
                    | RpcError::Http(HttpError::Timeout))
            );
            // Another call's shorter timeout is not this one's.
            if !ran_out || its_deadline >= self.deadline {
                return head;
            }
        }
    }

    fn join_or_begin(self) -> (Shared<Reading>, Instant) {
        let mut current = self.node.head_reading.lock();
        if let Some(SharedReading { reading, began, deadline }) = &*current
            && began.elapsed() < JOINABLE_FOR
            && let Some(reading) = reading.upgrade().filter(|it| it.peek().is_none())
        {
            return (reading, *deadline);
        }
        let (node, began, deadline) = (self.node.clone(), Instant::now(), self.deadline);
        let reading = async move { node.until(deadline).read_head().await }.boxed().shared();
        *current = reading.downgrade().map(|reading| SharedReading { reading, began, deadline });
        (reading, deadline)
    }

    async fn read_head(self) -> Result<Head, RpcError> {
        let read_at = Instant::now();
        let (_, Dated { result: window, date }) =
            tokio::try_join!(biased; self.check_network(), self.dated_window())?;
        let closed = Duration::from_millis(window.latest.close_ms.unsigned_abs());
        let now = date.and_then(|date| date.duration_since(SystemTime::UNIX_EPOCH).ok());
        let age = now.unwrap_or_default().saturating_sub(closed);
        Ok(Head { latest: window.latest, pace: Pace::of(window), age, read_at })
    }
}
