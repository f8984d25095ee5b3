//! The operator's RPC node, and what all of a wallet's calls know of it.

use std::{ops::Deref, sync::Arc, time::Duration};

use parking_lot::Mutex;
use stellar_xdr::ReadXdr;
use stellarsight_core::Network;
use stellarsight_http::{Http, HttpError};
use tokio::{
    sync::Notify,
    time::{Instant, sleep},
};
use url::Url;

use crate::{
    Access, PROTOCOL_MAX, RpcError, head::SharedReading, height::Highest, throttle::Throttle, xdr,
};

const POLL_PAUSE_MIN: Duration = Duration::from_millis(50);
const POLL_PAUSE_MAX: Duration = Duration::from_secs(1);
/// Leaves five rounds of questions in ten seconds, the second of them soon after a single blip.
const FAILURE_PAUSE_FACTOR: u32 = 3;

/// The operator's RPC node. Clones share everything.
#[derive(Clone)]
pub struct Node(Arc<State>);

/// The inside of a [`Node`], which only this crate can see into.
pub struct State {
    pub(crate) http: Http,
    pub(crate) access: Access,
    pub(crate) network: Network,
    pub(crate) network_checked: Mutex<Option<Instant>>,
    pub(crate) protocol: Mutex<Option<u32>>,
    pub(crate) throttle: Mutex<Throttle>,
    pub(crate) turns_voided: Notify,
    pub(crate) highest: Mutex<Highest>,
    pub(crate) head_reading: Mutex<Option<SharedReading>>,
    /// Its `max-events-limit`, once it has refused a larger page.
    pub(crate) events_limit: Mutex<Option<usize>>,
    jitter: Mutex<fastrand::Rng>,
}

impl Deref for Node {
    type Target = State;

    fn deref(&self) -> &State {
        &self.0
    }
}

/// A [`Node`] and the time by which it must have answered.
#[derive(Clone, Copy)]
pub struct Rpc<'a> {
    pub(crate) node: &'a Node,
    pub(crate) deadline: Instant,
}

/// Ever longer waits between questions to the node.
pub struct Backoff {
    next: Duration,
    deadline: Instant,
}

impl Backoff {
    /// A node that fails is asked less often than one that has no news yet.
    pub fn slow_down(&mut self) {
        self.next *= FAILURE_PAUSE_FACTOR;
    }

    /// `false`, at once, where no time would be left to ask again.
    pub async fn wait(&mut self) -> bool {
        let has_time = Instant::now() + self.next < self.deadline;
        if has_time {
            sleep(self.next).await;
            self.next = POLL_PAUSE_MAX.min(self.next * 2);
        }
        has_time
    }
}

impl Node {
    /// `jitter_seed` should differ between processes, and need not be secret.
    pub fn new(http: Http, access: Access, network: Network, jitter_seed: u64) -> Self {
        Self(Arc::new(State {
            http,
            access,
            network,
            network_checked: Mutex::default(),
            protocol: Mutex::default(),
            throttle: Mutex::default(),
            turns_voided: Notify::new(),
            highest: Mutex::default(),
            head_reading: Mutex::default(),
            events_limit: Mutex::default(),
            jitter: Mutex::new(fastrand::Rng::with_seed(jitter_seed)),
        }))
    }

    /// Without its user and password.
    pub fn url(&self) -> &Url {
        self.access.url()
    }

    /// The protocol that it last named, if that is newer than this release's XDR.
    pub fn newer_protocol(&self) -> Option<u32> {
        self.protocol.lock().filter(|protocol| *protocol > PROTOCOL_MAX)
    }

    pub(crate) fn unreadable(&self) -> RpcError {
        self.newer_protocol().map_or(RpcError::Malformed, RpcError::NewerProtocol)
    }

    pub(crate) fn decode<T: ReadXdr>(&self, base64: &str) -> Result<T, RpcError> {
        xdr::decode(base64).map_err(|_| self.unreadable())
    }

    pub(crate) fn jitter(&self, longest: Duration) -> Duration {
        longest.mul_f64(self.jitter.lock().f64())
    }

    pub fn until(&self, deadline: Instant) -> Rpc<'_> {
        Rpc { node: self, deadline }
    }

    pub fn within(&self, timeout: Duration) -> Rpc<'_> {
        self.until(Instant::now() + timeout)
    }
}

impl Rpc<'_> {
    pub fn backoff(self) -> Backoff {
        Backoff { next: POLL_PAUSE_MIN, deadline: self.deadline }
    }

    /// Asks again until there is something, or the deadline has come.
    pub async fn poll<T, F>(self, mut ask: impl FnMut() -> F) -> Result<T, RpcError>
    where
        F: Future<Output = Result<Option<T>, RpcError>>,
    {
        let mut backoff = self.backoff();
        loop {
            match ask().await? {
                Some(found) => return Ok(found),
                None if backoff.wait().await => {}
                None => return Err(HttpError::Timeout.into()),
            }
        }
    }

    pub(crate) fn at_most(self, timeout: Duration) -> Self {
        Self { deadline: self.deadline.min(Instant::now() + timeout), ..self }
    }
}
