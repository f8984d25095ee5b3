//! The windows that replicas share, in Redis or Valkey.

use std::{
    convert::Infallible,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use parking_lot::Mutex;
use redis::{AsyncConnectionConfig, RedisError, RedisResult, Script, aio::MultiplexedConnection};
use secrecy::ExposeSecret;
use tokio::time::{sleep, timeout};

use super::{
    limiter::Demand,
    window::{Millis, WINDOW_MS},
};
use crate::{client::Pseudonyms, settings::Settings};

/// Redis answers in about a millisecond. After this long the request is better served without it.
const ANSWER_TIMEOUT: Duration = Duration::from_millis(250);
/// Covers the name lookup, TLS and authentication. No request waits for it.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const RECONNECT_INTERVAL: Duration = Duration::from_secs(1);

const BUDGET_KEY: &str = "rail402-mcp:tool-calls";
const CLIENT_KEY_PREFIX: &str = "rail402-mcp:client:";

pub(super) enum Verdict {
    Admitted,
    /// The client's window has room again after `wait`.
    Rate {
        wait: Millis,
    },
    Budget,
}

pub(super) struct Shared {
    client: redis::Client,
    script: Script,
    pseudonyms: Pseudonyms,
    tool_calls_per_minute: usize,
    /// Empty from a failure until the next reconnection, so that only the first request waits.
    connection: Mutex<Option<MultiplexedConnection>>,
    /// Lets an outage be logged once.
    failing: AtomicBool,
}

impl Shared {
    pub(super) fn new(settings: &Settings) -> Option<Self> {
        let client = settings.redis.clone()?;
        // Without a secret, anyone who reads Redis could hash every IPv4 address to find a client.
        // The prefix keeps these names apart from the ones that the Bazaar sees.
        let access_key = settings.access_key.as_ref().map(ExposeSecret::expose_secret);
        let password = client.get_connection_info().redis_settings().password();
        let secret = access_key.or(password).unwrap_or_default();
        Some(Self {
            pseudonyms: Pseudonyms::new(&format!("{CLIENT_KEY_PREFIX}{secret}")),
            client,
            script: Script::new(include_str!("admit.lua")),
            tool_calls_per_minute: settings.tool_calls_per_minute,
            connection: Mutex::new(None),
            failing: AtomicBool::new(false),
        })
    }

    /// Decides atomically and in one round trip. `None` when Redis is down or slow.
    pub(super) async fn admit(&self, demand: Demand) -> Option<Verdict> {
        let mut connection = self.connection.lock().clone()?;
        let client_key = format!("{CLIENT_KEY_PREFIX}{}", self.pseudonyms.of(demand.client));
        let mut script = self.script.key(client_key);
        script.arg(WINDOW_MS).arg(demand.per_minute);
        if demand.tool_call {
            script.key(BUDGET_KEY).arg(self.tool_calls_per_minute);
        }
        let answer = within(ANSWER_TIMEOUT, script.invoke_async(&mut connection)).await;
        let (full_window, wait): (u8, Millis) = answer.map_err(|error| self.fail(&error)).ok()?;
        if self.failing.swap(false, Ordering::Relaxed) {
            tracing::info!("Redis answers again; the replicas share their limits");
        }
        Some(match full_window {
            0 => Verdict::Admitted,
            1 => Verdict::Rate { wait },
            _ => Verdict::Budget,
        })
    }

    pub(super) fn is_connected(&self) -> bool {
        self.connection.lock().is_some()
    }

    pub(super) async fn connect(&self) {
        let connecting = async {
            let config = AsyncConnectionConfig::new()
                .set_connection_timeout(None)
                .set_response_timeout(None);
            let mut connection =
                self.client.get_multiplexed_async_connection_with_config(&config).await?;
            // Also shows that Redis is quick enough to be put back in front of requests.
            within(ANSWER_TIMEOUT, self.script.load_async(&mut connection)).await?;
            Ok(connection)
        };
        match within(CONNECT_TIMEOUT, connecting).await {
            Ok(connection) => *self.connection.lock() = Some(connection),
            Err(error) => self.fail(&error),
        }
    }

    pub(super) async fn stay_connected(&self) -> Infallible {
        loop {
            sleep(RECONNECT_INTERVAL).await;
            if !self.is_connected() {
                self.connect().await;
            }
        }
    }

    fn fail(&self, error: &RedisError) {
        *self.connection.lock() = None;
        if !self.failing.swap(true, Ordering::Relaxed) {
            tracing::warn!(%error, "Redis is unavailable; this replica limits clients by itself");
        }
    }
}

async fn within<T>(limit: Duration, work: impl Future<Output = RedisResult<T>>) -> RedisResult<T> {
    timeout(limit, work).await.map_err(std::io::Error::from)?
}
