//! From a failing run to a scenario that fails in the same way, and from which nothing can be taken.

use toml::Value;

use super::{Failure, FailureKind, Plan, play};
use crate::scenario::{Scenario, Step};

/// How deep single keys are taken out: `world.sell."/x".lie` is four deep.
const DEPTH_MAX: usize = 4;

/// Simplifies `plan` for as long as it still fails as `kind`.
pub fn shrink(plan: &Plan, kind: &FailureKind) -> Scenario {
    let mut shrinker = Shrinker { best: plan.clone(), kind };
    loop {
        let before = shrinker.best.clone();
        // The ending goes whole or not at all: without its wait, any open payment would fail it.
        shrinker.attempt(|plan| plan.ends_calm = false);
        shrinker.drop_steps();
        shrinker.simplify_steps();
        shrinker.drop_keys();
        if shrinker.best == before {
            return before.scenario();
        }
    }
}

struct Shrinker<'a> {
    best: Plan,
    kind: &'a FailureKind,
}

impl Shrinker<'_> {
    /// Keeps an edit that changes something and still fails.
    fn attempt(&mut self, edit: impl FnOnce(&mut Plan)) -> bool {
        let mut plan = self.best.clone();
        edit(&mut plan);
        let scenario = plan.scenario();
        let is_kept = plan != self.best
            && scenario.validate().is_ok()
            && Failure::of(&play(&scenario)).is_some_and(|failure| failure.kind == *self.kind);
        if is_kept {
            self.best = plan;
        }
        is_kept
    }

    /// Tries long stretches first, then ever shorter ones; and the late ones first, which are
    /// the least likely to matter.
    fn drop_steps(&mut self) {
        let mut length = self.best.storm.steps.len().div_ceil(2);
        while length > 0 {
            for end in (1..=self.best.storm.steps.len()).rev().step_by(length) {
                self.attempt(|plan| drop(plan.storm.steps.drain(end.saturating_sub(length)..end)));
            }
            length /= 2;
        }
    }

    /// Plays what happens inside a call after it or before it instead, or plays less of it.
    fn simplify_steps(&mut self) {
        for index in (0..self.best.storm.steps.len()).rev() {
            for inner in (0..self.best.storm.steps[index].meanwhile.len()).rev() {
                self.attempt(|plan| drop(plan.storm.steps[index].meanwhile.remove(inner)));
            }
            self.attempt(|plan| {
                let step = &mut plan.storm.steps[index];
                (step.burst, step.agents) = (None, None);
            });
            let _ = [index + 1, index].into_iter().any(|place| {
                self.attempt(|plan| {
                    let Step { at, meanwhile, .. } = &mut plan.storm.steps[index];
                    let (_, inner) = (at.take(), std::mem::take(meanwhile));
                    plan.storm.steps.splice(place..place, inner);
                })
            });
        }
    }

    fn drop_keys(&mut self) {
        let mut skipped = 0;
        while let Ok(mut document) = Value::try_from(&self.best.storm)
            && remove_nth_key(&mut document, &mut { skipped }, DEPTH_MAX)
        {
            let smaller = document.try_into::<Scenario>();
            if !smaller.is_ok_and(|storm| self.attempt(|plan| plan.storm = storm)) {
                skipped += 1;
            }
        }
    }
}

/// Removes the key that is `nth` from the start, if there are that many.
fn remove_nth_key(value: &mut Value, nth: &mut usize, depth: usize) -> bool {
    match value {
        Value::Array(items) => items.iter_mut().any(|item| remove_nth_key(item, nth, depth)),
        Value::Table(table) if depth > 0 => {
            table.keys().cloned().collect::<Vec<_>>().into_iter().any(|key| {
                let Some(rest) = nth.checked_sub(1) else {
                    // `at` and `meanwhile` stand or fall together.
                    table.retain(|other, _| other != key && !(key == "at" && other == "meanwhile"));
                    return true;
                };
                *nth = rest;
                remove_nth_key(&mut table[&key], nth, depth - 1)
            })
        }
        _ => false,
    }
}
