//! Which stories can be played over real sockets, in real time.

use std::time::Duration;

use crate::scenario::{Action, Effect, Scenario, Setup, Step, party, template::to_json};

/// The longest wait worth sitting through.
const REAL_WAIT_MAX: Duration = Duration::from_secs(15);

/// Why a scenario can only run in process, if so.
pub fn needs_virtual_world(scenario: &Scenario) -> Option<&'static str> {
    let mut setups = scenario.setups();
    if scenario.world.pubnet {
        return Some("pubnet needs https");
    }
    // A real process would really connect, so it is given no URL but the world's own.
    let is_outward = |written: serde_json::Value| written.to_string().contains("://");
    let names_a_url = |step: &Step| {
        is_outward(to_json(&Step {
            expect: toml::Table::new(),
            meanwhile: Vec::new(),
            about: None,
            ..step.clone()
        }))
    };
    if setups.any(|setup| !setup.hosts.is_empty())
        || is_outward(to_json(&scenario.world))
        || scenario.all_steps().any(names_a_url)
    {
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
        Action::Cancel => Some("MCP gives a cancelled call no result"),
        _ if step.expect.contains_key("progress") => {
            Some("MCP's progress does not name its stages")
        }
        _ if step.gone || step.typed => Some("its caller is not an MCP host that stays"),
        _ => None,
    }
}
