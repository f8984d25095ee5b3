//! The per-client rate and the budget of tool calls: in memory, and across replicas with Redis.
//!
//! The in-memory windows are charged even while Redis decides. They refuse a flood without a
//! round trip, and they are up to date at the moment when Redis fails.

mod limiter;
mod shared;
mod window;

use std::convert::Infallible;

use parking_lot::Mutex;
use tokio::time::Instant;

pub(crate) use self::limiter::{Demand, Exceeded};
use self::{
    limiter::{Capacity, Limiter},
    shared::{Shared, Verdict},
    window::Millis,
};
use crate::{
    client::Client,
    metrics::{Metrics, Warning},
    settings::Settings,
};

/// About 2 MB of recent clients. At the default rate the limited ones take 30 MB at most, and
/// filling their table takes 50,000 admitted requests a second.
const CAPACITY: Capacity = Capacity { recent: 10_000, limited: 50_000 };

pub(crate) struct Limits {
    local: Mutex<Limiter>,
    shared: Option<Shared>,
    started: Instant,
}

impl Limits {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self {
            local: Mutex::new(Limiter::new(settings.tool_calls_per_minute, CAPACITY)),
            shared: Shared::new(settings),
            started: Instant::now(),
        }
    }

    /// Whether the client is already known to be over its rate.
    pub(crate) fn is_limited(&self, client: Client, per_minute: usize) -> bool {
        self.local.lock().is_limited(client, per_minute, self.now())
    }

    pub(crate) async fn admit(&self, demand: Demand, metrics: &Metrics) -> Result<(), Exceeded> {
        if let Some(shared) = &self.shared {
            match shared.admit(demand).await {
                Some(Verdict::Admitted) => {}
                Some(Verdict::Rate { wait }) => {
                    self.local.lock().bar(demand.client, wait, self.now());
                    return Err(Exceeded::Rate);
                }
                Some(Verdict::Budget) => {
                    self.local.lock().admit(Demand { tool_call: false, ..demand }, self.now())?;
                    return Err(Exceeded::Budget);
                }
                None => _ = metrics.warn(Warning::RedisUnavailable),
            }
        }
        self.local.lock().admit(demand, self.now())
    }

    /// Makes the first attempt to reach Redis, if there is one.
    pub(crate) async fn connect(&self) {
        if let Some(shared) = &self.shared {
            shared.connect().await;
        }
    }

    /// Reconnects to Redis whenever it was lost.
    pub(crate) async fn stay_connected(&self) -> Infallible {
        match &self.shared {
            Some(shared) => shared.stay_connected().await,
            None => std::future::pending().await,
        }
    }

    pub(crate) fn are_shared(&self) -> bool {
        self.shared.as_ref().is_some_and(Shared::is_connected)
    }

    pub(crate) fn clients(&self) -> usize {
        self.local.lock().clients()
    }

    fn now(&self) -> Millis {
        Millis::try_from(self.started.elapsed().as_millis()).unwrap_or(Millis::MAX)
    }
}
