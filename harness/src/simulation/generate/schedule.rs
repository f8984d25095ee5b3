//! A run's steps: calls, and the trouble between and inside them.

use toml::Table;

use super::{Author, Habit, Trouble};
use crate::{
    runner::nth_name,
    scenario::{Advance, JournalChange, NetworkChange, Point, Step},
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
            Trouble::JournalLocks => step.journal = Some(JournalChange::Locked(self.dice.span())),
            // These three end every open purchase, so they come seldom enough to let some grow.
            Trouble::JournalMoves | Trouble::JournalRestores | Trouble::Resets
                if self.dice.chance(50) =>
            {
                step.wait = Some(self.dice.span());
            }
            Trouble::JournalMoves => {
                let moves = [JournalChange::Move, JournalChange::MoveFolder];
                step.journal = Some(self.dice.pick(&moves));
            }
            Trouble::JournalRestores => step.journal = Some(self.back_up_or_restore()),
            Trouble::Resets => step.network = Some(NetworkChange::Reset),
        }
        step
    }

    fn back_up_or_restore(&mut self) -> JournalChange {
        if self.has_backup && self.dice.chance(65) {
            return JournalChange::Restore;
        }
        self.has_backup = true;
        JournalChange::BackUp
    }

    fn agent(&mut self) -> String {
        nth_name(self.dice.within(0..=self.agents - 1))
    }
}
