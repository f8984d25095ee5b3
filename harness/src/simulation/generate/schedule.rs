//! A run's steps: purchases, their repeats, and the trouble between and inside them.

use toml::{Table, toml};

use super::{Author, Habit, Trouble};
use crate::{
    runner::nth_name,
    scenario::{Advance, Approval, Point, Step},
};

/// A hop, and whether its reply is held: every message between the wallet's writes to its journal.
const POINTS: [(&str, bool); 10] = [
    ("seller unpaid", true),
    ("rpc simulateTransaction", false),
    ("rpc simulateTransaction", true),
    ("seller paid", false),
    ("facilitator /settle", false),
    ("facilitator > rpc sendTransaction", false),
    ("seller paid", true),
    ("rpc getTransaction", true),
    ("rpc getLedgerEntries", true),
    ("rpc getEvents", true),
];
const WAITS: [&str; 10] = ["1s", "5s", "30s", "2m", "5m", "9m", "11m", "70m", "23h", "25h"];
/// Around the ends of the authorizations that the lifetimes give, and past the nonces' own.
const SKIPS: [u32; 9] = [1, 2, 3, 8, 17, 18, 19, 48, 800];
const JUMPS: [&str; 7] = ["-25h", "-1h", "-30s", "30s", "11m", "25h", "200h"];

/// The arguments of the pay tool that a repeat has in common with its first call.
pub(super) type Purchase = Table;

impl Author {
    pub(super) fn step(&mut self) -> Step {
        let agent = self.agent();
        match self.dice.within(1..=100) {
            1..=28 => self.trouble(agent),
            29..=31 => Step { budget: Some(Table::new()), agent: Some(agent), ..Step::default() },
            _ => self.call(agent),
        }
    }

    fn call(&mut self, agent: String) -> Step {
        let mut step = self.pay(agent.clone());
        if self.indulges(Habit::Bursts, 25) {
            (step.agent, step.agents) = (None, Some(self.agents));
            step.burst = Some(self.dice.within(2..=6));
        }
        step.background = self.indulges(Habit::BackgroundCalls, 40);
        if self.dice.chance(30) {
            let (hop, reply) = self.dice.pick(&POINTS);
            step.at = Some(Point { on: self.dice.read(&[hop]), reply });
            step.meanwhile = (0..self.dice.pick(&[1, 1, 2, 3]))
                .map(|_| match self.dice.chance(20) {
                    true => self.rival_call(),
                    false => self.trouble(agent.clone()),
                })
                .collect();
        }
        step
    }

    /// A call while another is held. It may have to wait for that one, so nobody waits for it.
    fn rival_call(&mut self) -> Step {
        let agent = self.agent();
        Step { background: true, ..self.pay(agent) }
    }

    fn pay(&mut self, agent: String) -> Step {
        let mut input = self.purchase();
        if self.indulges(Habit::ShortTimeouts, 30) {
            input.insert("timeoutMs".into(), self.dice.pick(&[1000, 3000, 12_000]).into());
        }
        match self.dice.within(1..=100) {
            1..=6 => input.insert("maxPrice".into(), "100000".into()),
            7 => input.insert("dryRun".into(), true.into()),
            _ => None,
        };
        let answers = [Approval::Yes, Approval::Yes, Approval::Yes, Approval::No];
        Step {
            pay: Some(input),
            agent: Some(agent),
            gone: self.indulges(Habit::CallersLeave, 20),
            approve: self.indulges(Habit::Approvals, 90).then(|| self.dice.pick(&answers)),
            ..Step::default()
        }
    }

    /// Often the latest one again, as a model retries; sometimes an older one; else a new one.
    fn purchase(&mut self) -> Purchase {
        let purchase = match (self.dice.within(1..=10), self.purchases.last()) {
            (1..=3, Some(latest)) => latest.clone(),
            (4 | 5, Some(_)) => self.dice.pick(&self.purchases),
            _ => self.new_purchase(),
        };
        self.purchases.push(purchase.clone());
        purchase
    }

    fn new_purchase(&mut self) -> Purchase {
        let route = self.dice.pick(&self.routes);
        let number = self.purchases.len();
        // The calls of a burst race for one purchase, or with `{n}` for the budget alone.
        let item = format!("{number}{}", self.dice.pick(&["", "-{n}", "-{n}"]));
        let address = if self.indulges(Habit::Listings, 10) { "listingId" } else { "url" };
        let mut purchase = Table::from_iter([
            (address.into(), format!("{{seller}}{}", route.key).into()),
            ("params".into(), toml! { item = (item.as_str()) }.into()),
        ]);
        purchase.extend(route.method.map(|method| ("method".into(), method.into())));
        if self.indulges(Habit::IdempotencyKeys, 35) {
            let is_misused = self.dice.chance(10);
            let key = if is_misused { "shared".into() } else { format!("order-{item}") };
            purchase.insert("idempotencyKey".into(), key.into());
        }
        purchase
    }

    fn trouble(&mut self, agent: String) -> Step {
        let mut step = Step::default();
        if self.indulges(Habit::Lies, 8) {
            return Step { settle_held: true, ..step };
        }
        // There are more kinds of fault than of all other trouble together.
        let is_fault = self.troubles.contains(&Trouble::Faults) && self.dice.chance(40);
        match if is_fault { Trouble::Faults } else { self.dice.pick(&self.troubles) } {
            Trouble::Faults if self.dice.chance(10) => step.heal = true,
            Trouble::Faults => step.fault = Some(self.weather.fault(&mut self.dice)),
            Trouble::Kills => (step.kill, step.agent) = (true, Some(agent)),
            Trouble::Restarts => (step.restart, step.agent) = (true, Some(agent)),
            Trouble::Cancels => (step.cancel, step.agent) = (true, Some(agent)),
            Trouble::Waits => step.wait = Some(self.dice.read(&WAITS)),
            Trouble::SkippedLedgers => {
                step.advance = Some(Advance::Ledgers(self.dice.pick(&SKIPS)))
            }
            Trouble::ClockJumps => step.clock = Some(self.dice.read(&JUMPS)),
            Trouble::Changes => step.change = Some(self.change()),
        }
        step
    }

    fn agent(&mut self) -> String {
        nth_name(self.dice.within(0..=self.agents - 1))
    }
}
