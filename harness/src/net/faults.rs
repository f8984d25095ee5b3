//! The rules of the fault layer: which request meets which harm.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde_json::json;
use tokio::{sync::oneshot, time::Instant};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::provider::Tally;
use crate::{
    record::{Exchange, Patch},
    scenario::{Effect, Fault, Hop, Point, party, template::Lookup},
};

/// The faults in force.
#[derive(Default)]
pub struct Faults {
    rules: Vec<Rule>,
    holds: Vec<(Point, Hold)>,
    /// Cancelled to end the hangs.
    healed: CancellationToken,
    /// The round trip of an agent's request.
    pub latency: Duration,
    /// The first edit that could not be made, which is a mistake in the scenario.
    pub mistake: Option<String>,
}

struct Rule {
    hop: Hop,
    armed: Arc<Armed>,
    until: Option<Instant>,
    seen: u32,
}

/// A fault with its placeholders filled in.
pub struct Armed {
    pub(super) fault: Fault,
    pub(super) patch: Patch,
    pub(super) tally: Mutex<Tally>,
}

/// What is in store for one request.
pub(super) struct Harm {
    pub(super) faults: Vec<Arc<Armed>>,
    pub(super) request_hold: Option<Hold>,
    pub(super) reply_hold: Option<Hold>,
    pub(super) healed: CancellationToken,
    pub(super) latency: Duration,
}

impl Harm {
    pub(super) fn effects(&self) -> Vec<Effect> {
        self.faults.iter().map(|armed| armed.fault.effect).collect()
    }
}

/// The network's end of a hold.
pub(super) struct Hold {
    reached: oneshot::Sender<()>,
    released: CancellationToken,
}

impl Hold {
    pub(super) async fn wait(self) {
        if self.reached.send(()).is_ok() {
            self.released.cancelled().await;
        }
    }
}

/// The runner's end of a hold. Dropping it lets the message go on.
pub struct Held {
    /// Resolves once a message waits at the point.
    pub reached: oneshot::Receiver<()>,
    _release: DropGuard,
}

impl Armed {
    pub fn new(fault: &Fault, lookup: Lookup) -> Result<Self, String> {
        let mut patch = Patch::of_message(&fault.headers, fault.body.as_ref(), &fault.set, lookup)?;
        patch.set.extend(fault.status.map(|status| json!({"status": status})));
        patch.copy = fault.copy.clone().into_iter().collect();
        patch.remove = fault.remove.clone();
        Ok(Self { fault: fault.clone(), patch, tally: Mutex::default() })
    }
}

impl Faults {
    /// Adds a rule after the others.
    pub fn add(&mut self, armed: Armed) {
        let until = armed.fault.lasts.map(|span| Instant::now() + span.0);
        self.rules.push(Rule { hop: armed.fault.hop(), armed: Arc::new(armed), until, seen: 0 });
    }

    /// Ends every fault. A connection that hangs breaks.
    pub fn heal(&mut self) {
        self.rules.clear();
        std::mem::take(&mut self.healed).cancel();
    }

    /// Holds the next message that passes `point`.
    pub fn hold(&mut self, point: &Point) -> Held {
        let (reach, reached) = oneshot::channel();
        let released = CancellationToken::new();
        self.holds.push((point.clone(), Hold { reached: reach, released: released.clone() }));
        Held { reached, _release: released.drop_guard() }
    }

    /// Every rule that catches the request, in order, up to the first that stops it.
    pub(super) fn catch(&mut self, exchange: &Exchange) -> Harm {
        let mut faults = Vec::new();
        for rule in &mut self.rules {
            if rule.catches(exchange) {
                faults.push(rule.armed.clone());
                if rule.armed.fault.effect.stops_request() {
                    break;
                }
            }
        }
        self.holds.retain(|(_, hold)| !hold.released.is_cancelled());
        let mut hold = |reply| {
            let at = self
                .holds
                .iter()
                .position(|(point, _)| point.reply == reply && exchange.matches(&point.on))?;
            Some(self.holds.remove(at).1)
        };
        Harm {
            faults,
            request_hold: hold(false),
            reply_hold: hold(true),
            healed: self.healed.clone(),
            latency: if exchange.from == party::AGENT { self.latency } else { Duration::ZERO },
        }
    }
}

impl Rule {
    fn catches(&mut self, exchange: &Exchange) -> bool {
        let fault = &self.armed.fault;
        // No node is ahead of the network. One is ahead when all the others are behind.
        let matches = match fault.effect {
            Effect::Ahead => exchange.to == party::RPC && !exchange.matches(&self.hop),
            _ => exchange.matches(&self.hop),
        };
        if !matches || self.until.is_some_and(|until| Instant::now() >= until) {
            return false;
        }
        self.seen = self.seen.saturating_add(1);
        let nth = self.seen.saturating_sub(fault.skip.unwrap_or(0));
        (1..=fault.times.unwrap_or(u32::MAX)).contains(&nth)
    }
}
