//! Random choices that depend on the seed alone.

use std::{fmt::Debug, ops::RangeInclusive, str::FromStr, time::Duration};

use crate::scenario::Span;

/// Around each of the wallet's bounds: polling, timeouts, lifetimes, the hold after a loss.
const SECONDS: [u64; 10] = [1, 2, 4, 9, 12, 28, 45, 100, 125, 280];

pub(super) struct Dice(fastrand::Rng);

impl Dice {
    pub(super) fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub(super) fn within(&mut self, range: RangeInclusive<u32>) -> u32 {
        self.0.u32(range)
    }

    pub(super) fn chance(&mut self, percent: u32) -> bool {
        self.within(1..=100) <= percent
    }

    /// One of at least one. A choice that is listed twice is twice as likely.
    pub(super) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.0.u32(..choices.len() as u32) as usize].clone()
    }

    /// One of these texts of the scenario format, as the value that it stands for.
    pub(super) fn read<T: FromStr<Err: Debug>>(&mut self, texts: &[&str]) -> T {
        self.pick(texts).parse().expect("the generator's tables are in the scenario format")
    }

    /// About half of them, and at least one.
    pub(super) fn some_of<T: Clone>(&mut self, choices: &[T]) -> Vec<T> {
        let chosen: Vec<T> = choices.iter().filter(|_| self.chance(50)).cloned().collect();
        if chosen.is_empty() { vec![self.pick(choices)] } else { chosen }
    }

    pub(super) fn shuffle<T>(&mut self, items: &mut [T]) {
        self.0.shuffle(items);
    }

    pub(super) fn seconds(&mut self) -> u64 {
        self.pick(&SECONDS)
    }

    pub(super) fn span(&mut self) -> Span {
        Span(Duration::from_secs(self.seconds()))
    }
}
