//! What any payer can be asked to do, and be held to.

use toml::{Table, Value};

use super::{command::DAILY_BUDGET, reply::Reply};
use crate::{
    record::{Call, Exchange, History, Outcome, Played, Record},
    runner::needs_virtual_world,
    scenario::{Action, Hop, Problem, Scenario, Step, parse_units, party, template::to_json},
};

/// The arguments of `pay` that reach a command.
const CONVEYED: [&str; 4] = ["url", "method", "params", "maxPrice"];

/// Why a scenario is no story for other payers, if so.
pub(super) fn obstacle(scenario: &Scenario) -> Option<&'static str> {
    let is_conveyed =
        |(name, value): (&String, &String)| name == DAILY_BUDGET && parse_units(value).is_some();
    if let Some(reason) = needs_virtual_world(scenario) {
        Some(reason)
    } else if !scenario.setups().flat_map(|setup| &setup.env).all(is_conveyed) {
        Some("it needs a setting of our agent")
    } else if !scenario.all_steps().any(|step| step.pay.is_some() && !only_looks(step)) {
        Some("it buys nothing")
    } else {
        scenario.all_steps().filter(|step| !only_looks(step)).find_map(step_obstacle)
    }
}

fn step_obstacle(step: &Step) -> Option<&'static str> {
    let written = to_json(&Step { expect: Table::new(), meanwhile: Vec::new(), ..step.clone() });
    let keeps_result = step.name.is_some() && !step.background;
    if keeps_result || written.to_string().contains("{last.") {
        return Some("it uses a result of our agent");
    }
    match (step.action(), &step.pay) {
        (_, Some(input))
            if step.approve.is_some()
                || input.keys().any(|key| !CONVEYED.contains(&key.as_str())) =>
        {
            Some("it needs an option of our agent")
        }
        (_, Some(_)) => None,
        (Action::Fault(_) | Action::Heal | Action::Change(_) | Action::SettleHeld, _)
        | (Action::Wait(_) | Action::Advance(_) | Action::Join(_) | Action::Restart, _)
        | (Action::Http(_) | Action::Rpc(_) | Action::Expect, _) => None,
        _ => Some("it has a step that only our agent can take"),
    }
}

/// A question to our agent that changes nothing on the wire or the ledger.
fn only_looks(step: &Step) -> bool {
    let is_dry = |input: &Table| input.get("dryRun") == Some(&Value::Boolean(true));
    step.budget.is_some() || step.pay.as_ref().is_some_and(is_dry)
}

/// The scenario without what it asks and expects of our agent in particular. Each step and each
/// expectation that remains keeps its place, so a failure points into the file.
pub(super) fn for_any_payer(scenario: &Scenario) -> Scenario {
    Scenario { steps: scenario.steps.iter().map(step_for_any_payer).collect(), ..scenario.clone() }
}

fn step_for_any_payer(step: &Step) -> Step {
    let mut expect = step.expect.clone();
    // How a payer uses its RPC, and how long its runtime takes to start, are its own affair.
    expect.retain(|subject, expected| match (subject, expected) {
        ("requests" | "wire", Value::Table(hops)) => {
            hops.retain(|hop, _| hop.parse().is_ok_and(|hop: Hop| hop.to == party::SELLER));
            !hops.is_empty()
        }
        (subject, _) => matches!(subject, "signatures" | "transfers" | "balance"),
    });
    if only_looks(step) {
        return Step { expect, ..Step::default() };
    }
    Step {
        expect,
        meanwhile: step.meanwhile.iter().map(step_for_any_payer).collect(),
        ..step.clone()
    }
}

/// Adds what the story's own expectations no longer cover: every run of the command must call the
/// seller and end in its line, and where the file says `ok = true` the seller must have delivered.
pub(super) fn judge(scenario: &Scenario, record: &mut Record) {
    let history = &record.history;
    // A count that is off says little without its name.
    for Problem { location, cause } in &mut record.mismatches {
        if let Some((_, subject)) = location.to_string().split_once(".expect.") {
            *cause = format!("{subject}: {cause}");
        }
    }
    // Steps are played in the order written, but those of a `meanwhile` may never be.
    let mut written = scenario.all_steps();
    let mut shortfalls = Vec::new();
    for played in &history.steps {
        let step = written.find(|step| step_for_any_payer(step) == played.step);
        let says =
            |field| step.and_then(|step| step.expect.get(field)) == Some(&Value::Boolean(true));
        let shortfall = shortfall(history, played, says("ok") && !says("repeat"));
        shortfalls.extend(shortfall.map(|cause| Problem::new(played.location.at("pay"), cause)));
    }
    // They come first, since they explain the counts.
    record.mismatches.splice(..0, shortfalls);
}

fn shortfall(history: &History, played: &Played, must_deliver: bool) -> Option<String> {
    let calls: Vec<&Call> =
        history.calls.iter().filter(|call| call.step == played.location).collect();
    let ended = calls.iter().filter_map(|call| call.ended).max()?;
    let to_seller =
        |exchange: &&Exchange| exchange.from == party::AGENT && exchange.to == party::SELLER;
    let so_far = history.wire.iter().filter(to_seller).filter(|exchange| exchange.sent < ended);
    let deliveries =
        so_far.clone().filter(|exchange| exchange.sent > played.started && delivers(exchange));
    let silence = calls.iter().find_map(|call| match Reply::of(call) {
        Reply::Missing(cause) => Some(cause),
        _ => None,
    });
    silence.or_else(|| match (so_far.clone().count(), deliveries.count()) {
        (0, _) => Some("the seller was never called".to_owned()),
        (_, 0) if must_deliver => Some("the resource was not obtained".to_owned()),
        _ => None,
    })
}

fn delivers(exchange: &Exchange) -> bool {
    let Some((_, Outcome::Reply(reply))) = &exchange.outcome else { return false };
    let is_the_call = exchange.procedures.iter().all(|name| name == "tools/call");
    is_the_call
        && reply.status.is_some_and(|status| status.is_success())
        && reply.challenge().is_none()
}
