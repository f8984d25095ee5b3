//! From a seed to a scenario.
//!
//! Each run first switches about half of all kinds of choice off. What is left then comes often,
//! and undisturbed by the rest, which reaches states that an even mix of everything never does.

mod dice;
mod faults;
mod purchases;
mod schedule;
mod world;

use std::ops::RangeInclusive;

use strum::VariantArray;

use self::{dice::Dice, faults::Weather, purchases::Purchase, world::Route};
use super::Plan;
use crate::scenario::Scenario;

const STEPS: RangeInclusive<u32> = 30..=70;
const AGENTS: RangeInclusive<u32> = 1..=3;

/// What goes wrong in a run, besides lying sellers.
#[derive(Clone, Copy, PartialEq, VariantArray)]
enum Trouble {
    Faults,
    Kills,
    Restarts,
    Cancels,
    Waits,
    SkippedLedgers,
    ClockJumps,
    Changes,
    JournalLocks,
    JournalMoves,
    JournalRestores,
    Resets,
}

/// What a run's sellers and callers may do.
#[derive(Clone, Copy, PartialEq, VariantArray)]
enum Habit {
    Lies,
    SlowHandlers,
    FailingHandlers,
    TightBudget,
    Approvals,
    Listings,
    IdempotencyKeys,
    Bursts,
    BackgroundCalls,
    ShortTimeouts,
    CallersLeave,
    Mcp,
    HostsGiveUp,
    BuyingAgain,
    NestedParams,
    BadArguments,
    QuotedChallenges,
    Streams,
    Uploads,
    Headers,
    Redirects,
}

/// Draws up one scenario.
struct Author {
    dice: Dice,
    troubles: Vec<Trouble>,
    habits: Vec<Habit>,
    weather: Weather,
    agents: u32,
    routes: Vec<Route>,
    /// What has been asked for so far, to be asked for again.
    purchases: Vec<Purchase>,
    /// The latest call whose host may give up. The next call repeats it.
    impatient: Option<Purchase>,
    /// The latest call whose result may offer `buyAgain`, and the name of that result.
    offered: Option<(Purchase, String)>,
    has_backup: bool,
}

/// The scenario of a seed. It depends on nothing else.
pub fn generate(seed: u64) -> Plan {
    let mut dice = Dice::new(seed);
    let mut author = Author {
        troubles: dice.some_of(Trouble::VARIANTS),
        habits: dice.some_of(Habit::VARIANTS),
        weather: Weather::new(&mut dice),
        agents: dice.within(AGENTS),
        routes: Vec::new(),
        purchases: Vec::new(),
        impatient: None,
        offered: None,
        has_backup: false,
        dice,
    };
    let storm = Scenario {
        about: format!("Generated from seed {seed}."),
        seed: author.dice.within(0..=u32::MAX),
        world: author.world(),
        steps: (0..author.dice.within(STEPS)).map(|_| author.step()).collect(),
        ..Scenario::default()
    };
    Plan::new(storm)
}

impl Author {
    /// Never where the run lacks the habit.
    fn indulges(&mut self, habit: Habit, percent: u32) -> bool {
        self.habits.contains(&habit) && self.dice.chance(percent)
    }
}
