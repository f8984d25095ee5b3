//! Which stories can be played over real sockets, in real time.

use std::time::Duration;

use serde_json::Value;

use crate::scenario::{
    Action, Effect, JournalChange, Scenario, Setup, Step, party, template::to_json,
};

/// The longest wait worth sitting through.
const REAL_WAIT_MAX: Duration = Duration::from_secs(15);

/// Why a scenario can only run in process, if so.
pub fn needs_virtual_world(scenario: &Scenario) -> Option<&'static str> {
    if scenario.setups().any(|setup| setup.hosted.is_some()) {
        return Some("the hosted endpoint's clients have made-up addresses");
    }
    if scenario.world.pubnet {
        return Some("pubnet needs https");
    }
    if scenario.is_virtual {
        return Some("it counts on virtual time");
    }
    if leads_outside(scenario) {
        return Some("it names a host outside the world");
    }
    let is_made_up = |setup: &Setup| {
        setup.index.iter().chain(setup.indexes.values()).any(|stock| stock.filler.is_some())
    };
    if scenario.setups().any(is_made_up) && scenario.all_steps().any(|step| step.pay.is_some()) {
        return Some("it could pay a made-up listing's host");
    }
    let mut handlers =
        scenario.setups().flat_map(|setup| setup.sell.values()).filter_map(|sale| sale.takes);
    if handlers.any(|takes| takes.0 > REAL_WAIT_MAX) {
        return Some("it waits too long for real time");
    }
    let pays = || scenario.all_steps().filter(|step| step.pay.is_some());
    if pays().any(|step| step.approve.is_some()) && pays().any(|step| step.approve.is_none()) {
        return Some("an MCP host can ask a person always or never");
    }
    scenario.all_steps().find_map(step_needs_virtual_world)
}

/// A real process would really connect, so it is given no URL but the world's own, and no default.
fn leads_outside(scenario: &Scenario) -> bool {
    let has_url = |written: Value| {
        let text = written.to_string().to_lowercase();
        ["http:", "https:", "\"//"].iter().any(|start| text.contains(start))
    };
    let unsets = |setup: &Setup, variable| {
        setup.env.get(variable).is_some_and(|value: &String| value.trim().is_empty())
    };
    let is_open = |setup: &Setup| {
        !setup.hosts.is_empty() || unsets(setup, "STELLAR_RPC_URL") || unsets(setup, "INDEX_URL")
    };
    scenario.setups().any(is_open)
        || has_url(to_json(&scenario.world))
        || scenario.all_steps().any(|step| has_url(to_json(&step.bare())))
}

fn step_needs_virtual_world(step: &Step) -> Option<&'static str> {
    match step.action() {
        Action::Clock(_) => Some("it moves the agent's clock"),
        Action::Wait(span) if span.0 > REAL_WAIT_MAX => Some("it waits too long for real time"),
        Action::Fault(fault) if fault.by.is_some_and(|by| by.0 > REAL_WAIT_MAX) => {
            Some("it waits too long for real time")
        }
        Action::Fault(fault)
            if fault.effect == Effect::Refuse
                && [party::AGENT, party::ANY].contains(&fault.on.sender()) =>
        {
            Some("an open port cannot refuse a chosen request")
        }
        Action::Journal(JournalChange::Locked(span)) if span.0 > REAL_WAIT_MAX => {
            Some("it waits too long for real time")
        }
        Action::Cancel => Some("MCP gives a cancelled call no result"),
        _ if step.expect.contains_key("progress") => {
            Some("MCP's progress does not name its stages")
        }
        _ if step.gone || step.typed => Some("its caller is not an MCP host that stays"),
        _ => None,
    }
}
