//! From a failing run to the smallest scenario that fails in the same way.

use toml::Value;

use super::{FailureKind, Plan};
use crate::scenario::Scenario;

/// How far into the world or a step single keys are taken out: `world.sell."/x".lie` is four deep.
const DEPTH_MAX: usize = 4;

/// Takes steps and keys out for as long as `failure_of` still gives `kind`.
pub fn shrink(
    plan: &Plan,
    kind: &FailureKind,
    failure_of: impl Fn(&Scenario) -> Option<FailureKind>,
) -> Scenario {
    let fails = |plan: &Plan| {
        let scenario = plan.scenario();
        scenario.validate().is_ok() && failure_of(&scenario).as_ref() == Some(kind)
    };
    // The ending goes whole or not at all: without its wait, any open payment would fail it.
    let without_ending = Plan { calm: Vec::new(), ..plan.clone() };
    let mut plan = if fails(&without_ending) { without_ending } else { plan.clone() };
    loop {
        let before = plan.clone();
        drop_steps(&mut plan, &fails);
        drop_keys(&mut plan, &fails);
        if plan == before {
            return plan.scenario();
        }
    }
}

/// Tries long stretches first, then ever shorter ones.
fn drop_steps(plan: &mut Plan, fails: &impl Fn(&Plan) -> bool) {
    let mut length = plan.storm.steps.len().next_power_of_two();
    while length > 0 {
        let mut start = 0;
        while start < plan.storm.steps.len() {
            let mut shorter = plan.clone();
            shorter.storm.steps.drain(start..plan.storm.steps.len().min(start + length));
            if fails(&shorter) { *plan = shorter } else { start += length }
        }
        length /= 2;
    }
}

fn drop_keys(plan: &mut Plan, fails: &impl Fn(&Plan) -> bool) {
    let mut skipped = 0;
    while let Ok(mut document) = Value::try_from(&plan.storm) {
        if !remove_nth_key(&mut document, &mut { skipped }, DEPTH_MAX) {
            return;
        }
        let smaller = document.try_into().ok().map(|storm| Plan { storm, calm: plan.calm.clone() });
        match smaller.filter(|smaller| smaller != plan && fails(smaller)) {
            Some(smaller) => *plan = smaller,
            None => skipped += 1,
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
                    // These two stand or fall together.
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
