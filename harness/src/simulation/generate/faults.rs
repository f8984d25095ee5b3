//! A run's faults. The agent's RPC fails and lags, but never lies: the wallet trusts it.

use strum::VariantArray;
use toml::{Table, toml};

use super::dice::Dice;
use crate::scenario::{Busy, Effect, Fault, party};

const HOPS: [&str; 17] = [
    "seller /download",
    "seller paid",
    "seller paid",
    "seller paid",
    "seller unpaid",
    "facilitator /verify",
    "facilitator /settle",
    "facilitator > rpc",
    "facilitator > rpc sendTransaction",
    "facilitator > rpc getTransaction",
    "rpc",
    "rpc",
    "rpc getHealth",
    "rpc simulateTransaction",
    "rpc getLedgerEntries",
    "rpc getTransaction",
    "rpc getEvents",
];
/// Behind a load balancer, one method may be answered by a slower node than the next.
const SKEWED: [&str; 8] = [
    "rpc",
    "rpc",
    "rpc",
    "rpc getHealth",
    "rpc getLedgerEntries",
    "rpc getTransaction",
    "rpc getEvents",
    "facilitator > rpc",
];

/// The hops and the effects that one run's faults are made of.
pub(super) struct Weather {
    hops: Vec<&'static str>,
    effects: Vec<Effect>,
}

impl Weather {
    pub(super) fn new(dice: &mut Dice) -> Self {
        Self { hops: dice.some_of(&HOPS), effects: dice.some_of(Effect::VARIANTS) }
    }

    pub(super) fn fault(&self, dice: &mut Dice) -> Fault {
        let effect = dice.pick(&self.effects);
        let mut fault = Fault { on: dice.read(&self.hops), effect, ..Fault::default() };
        match dice.chance(if effect.is_skew() || effect.is_providers() { 70 } else { 25 }) {
            true => fault.lasts = Some(dice.span()),
            false => fault.times = Some(dice.pick(&[1, 1, 1, 2, 5])),
        }
        if effect.is_providers() {
            fault.on = dice.read(&["rpc", "rpc", "any > rpc"]);
        }
        match effect {
            Effect::Busy => {
                fault.form = dice.chance(50).then(|| dice.pick(Busy::VARIANTS));
                fault.every = dice.pick(&[None, Some(2), Some(5)]);
            }
            Effect::RateLimit => fault.limit = Some(dice.pick(&[1, 3, 10])),
            Effect::Replicas => fault.ledgers = Some(dice.pick(&[1, 3, 6, 150])),
            Effect::RequireKey => fault.headers = [("x-api-key".into(), "key".into())].into(),
            Effect::EventsLimit => fault.limit = Some(dice.pick(&[1, 2, 200])),
            Effect::NoDebug | Effect::NewerProtocol => {}
            Effect::TryAgainLater => fault.on = dice.read(&["facilitator > rpc sendTransaction"]),
            Effect::Surge => {
                fault.on = dice.read(&["facilitator > rpc sendTransaction"]);
                fault.stroops = Some(5_000_000);
            }
            Effect::Hang
            | Effect::HangReply
            | Effect::Refuse
            | Effect::DropRequest
            | Effect::DropReply
            | Effect::Truncate => {}
            Effect::Stall => fault.bytes = dice.pick(&[None, Some(0), Some(10)]),
            Effect::Delay | Effect::DelayReply => fault.by = Some(dice.span()),
            Effect::EndlessBody => (fault.bytes, fault.by) = (Some(1), Some(dice.read(&["9s"]))),
            Effect::Answer | Effect::ReplaceReply => {
                fault.set = refusal(dice, fault.on.to == party::RPC);
            }
            Effect::Patch => {
                let (hop, edit) = forgery(dice);
                (fault.on, fault.set) = (dice.read(&[hop]), edit);
            }
            Effect::PatchRequest => {
                fault.on = dice.read(&["seller paid"]);
                fault.set = dice.pick(&[
                    toml! { authorization.nonce = "1" },
                    toml! { authorization.amount = "9000000" },
                ]);
            }
            Effect::Lag => {
                (fault.on, fault.ledgers) =
                    (dice.read(&SKEWED), Some(dice.pick(&[1, 2, 3, 6, 15, 25, 60, 300])));
            }
            Effect::Ahead => {
                (fault.on, fault.ledgers) = (dice.read(&["rpc"]), Some(dice.pick(&[1, 4, 5, 30])));
            }
        }
        fault
    }
}

/// What a proxy or a failing server answers.
fn refusal(dice: &mut Dice, is_rpc: bool) -> Table {
    let pause = dice.seconds().to_string();
    match dice.within(1..=6) {
        1 => toml! { status = 429 headers.retry-after = pause },
        2 => toml! { status = 503 },
        3 => toml! { status = 502 body = "Bad Gateway" },
        4 => toml! { status = 200 body = "<html>Sign in to this network</html>" },
        _ if is_rpc => toml! { body.error = { code = -32603, message = "internal error" } },
        _ => toml! { status = 402 body.error = "insufficient_funds" },
    }
}

/// A hop, and what a hostile seller changes in its reply there.
fn forgery(dice: &mut Dice) -> (&'static str, Table) {
    let offer = dice.pick(&[
        toml! { amount = "9000000" },
        toml! { payTo = "{account.stranger}" },
        toml! { maxTimeoutSeconds = 10_000_000 },
    ]);
    let hash = "7".repeat(64);
    dice.pick(&[
        ("seller unpaid", toml! { challenge.accepts."0" = offer }),
        ("seller paid", toml! { receipt = { success = false, transaction = "" } }),
        ("seller paid", toml! { receipt = { success = true, transaction = hash } }),
        ("seller paid", toml! { status = 307 headers.location = "{seller}/item0" }),
        ("seller paid", toml! { status = 303 headers.location = "{rpc}/ledgers" }),
        ("seller unpaid", toml! { status = 301 headers.location = "{seller}/item1" }),
        ("seller paid", toml! { status = 500 }),
    ])
}
