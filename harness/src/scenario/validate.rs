//! The mistakes that serde cannot see. A slip must never turn into a check that passes.

use serde_json::Value;
use stellarsight::Tool;
use stellarsight_rejection::Code;

use super::{
    Action, Check, Fault, Hop, JournalChange, Location, Matcher, Problem, Scenario, Setup, Step,
    Subject, party, template,
};

/// Enough to pass any limit under test, and few enough to hold every exchange in memory.
const BURST_MAX: u32 = 1000;
/// Each agent holds a journal connection, or over sockets a process.
const AGENTS_MAX: u32 = 64;
/// The largest catalogue that the Bazaar is meant for, twice.
const FILLER_MAX: u32 = 200_000;
/// Each level of a path into a message is a level of recursion.
const PATH_DEPTH_MAX: usize = 64;
/// The flags that stand in for the result of a call that gave its caller none.
const NO_RESULT: [&str; 2] = ["killed", "gave-up"];
const HOME: &str = "STELLARSIGHT_HOME";

pub(super) fn validate(scenario: &Scenario) -> Result<(), Problem> {
    let root = Location::default();
    require(!scenario.about.trim().is_empty(), &root, "about", "say what the story shows")?;
    require(!scenario.steps.is_empty(), &root, "step", "a story needs a step")?;
    check_setup(&scenario.world, &root.at("world"))?;
    let mut steps = scenario.steps.iter().enumerate();
    steps.try_for_each(|(index, step)| check_step(scenario, step, &Location::step(index)))
}

fn require(holds: bool, place: &Location, key: &str, cause: impl ToString) -> Result<(), Problem> {
    if holds { Ok(()) } else { Err(Problem::new(place.at(key), cause)) }
}

fn check_setup(setup: &Setup, place: &Location) -> Result<(), Problem> {
    for path in setup.sell.keys() {
        require(path.starts_with('/'), &place.at("sell"), path, "a path starts with `/`")?;
    }
    let keeps_home = setup.env.get(HOME).is_none_or(|home| home.starts_with("{home}"));
    require(
        keeps_home,
        &place.at("env"),
        HOME,
        "start it with `{home}`, away from any real journal",
    )?;
    let mut stocks = setup.index.iter().chain(setup.indexes.values());
    let fits = stocks.all(|stock| stock.filler.unwrap_or(0) <= FILLER_MAX);
    require(fits, place, "index", format!("`filler` is {FILLER_MAX} at most"))
}

fn check_step(scenario: &Scenario, step: &Step, place: &Location) -> Result<(), Problem> {
    let key = step.action_key();
    if let Some((second, _)) = step.actions().nth(1) {
        let cause = format!("a step has one action, and this one has `{key}` already");
        return Err(Problem::new(place.at(second), cause));
    }
    check_manner(step, place)?;
    match step.action() {
        Action::Expect if step.expect.is_empty() => {
            return Err(Problem::new(place.clone(), "this step does nothing and expects nothing"));
        }
        Action::Fault(fault) => check_fault(scenario, fault, &place.at(key))?,
        Action::Hosted(request) => {
            if let Some((inner, cause)) = request.misfit(step.burst.is_some()) {
                return Err(Problem::new(place.at(key).at(inner), cause));
            }
        }
        Action::Change(setup) => {
            check_setup(setup, &place.at(key))?;
            if let Some(fixed) = setup.fixed_key() {
                return Err(Problem::new(place.at(key).at(fixed), "only `[world]` can set this"));
            }
        }
        Action::Journal(JournalChange::Restore) => {
            let mut before = scenario.all_steps().take_while(|other| !std::ptr::eq(*other, step));
            let has_backup = before.any(|other| other.journal == Some(JournalChange::BackUp));
            require(has_backup, place, key, "no earlier step has `journal = \"back-up\"`")?;
        }
        Action::Join(name) => {
            let is_started = background_step(scenario, name).is_some();
            require(is_started, place, key, format!("no background call is named `{name}`"))?;
        }
        _ => {}
    }
    if let Some(point) = &step.at {
        check_hop(scenario, &point.on).map_err(|cause| Problem::new(place.at("at"), cause))?;
    }
    for (index, inner) in step.meanwhile.iter().enumerate() {
        let place = place.at("meanwhile").at(index);
        require(inner.at.is_none(), &place, "at", "a step of `meanwhile` cannot be held itself")?;
        check_step(scenario, inner, &place)?;
    }
    Check::all(&template::to_json(&step.expect), place)?.into_iter().try_for_each(|check| {
        check_subject(scenario, step, &check).map_err(|cause| Problem::new(check.location, cause))
    })
}

/// The keys that say how an action is carried out must suit the action, and each other.
fn check_manner(step: &Step, place: &Location) -> Result<(), Problem> {
    let action = step.action();
    let is_call = matches!(action, Action::Call(..));
    let is_pay = matches!(action, Action::Call(Tool::Pay, _));
    let has_agent = is_call || matches!(action, Action::Cancel | Action::Kill | Action::Restart);
    let keys = [
        ("agent", step.agent.is_some(), has_agent),
        ("name", step.name.is_some(), has_result(action)),
        ("burst", step.burst.is_some(), has_result(action) && step.join.is_none()),
        ("agents", step.agents.is_some(), is_call),
        ("background", step.background, is_call),
        ("at", step.at.is_some(), is_call),
        ("mcp", step.mcp, is_call),
        ("typed", step.typed, is_pay),
        ("gone", step.gone, is_pay),
        ("approve", step.approve.is_some(), is_pay),
    ];
    for (key, is_given, suits) in keys {
        require(
            !is_given || suits,
            place,
            key,
            format!("`{}` takes no `{key}`", step.action_key()),
        )?;
    }
    for (key, count, max) in [("burst", step.burst, BURST_MAX), ("agents", step.agents, AGENTS_MAX)]
    {
        require((1..=max).contains(&count.unwrap_or(1)), place, key, format!("use 1 to {max}"))?;
    }
    require(
        step.agents.is_none() || step.burst.is_some(),
        place,
        "agents",
        "`agents` needs `burst`",
    )?;
    require(step.gives_up.is_none() || step.mcp, place, "gives-up", "`gives-up` needs `mcp`")?;
    require(
        step.gives_up.is_none() || !step.gone,
        place,
        "gives-up",
        "the agent hears of a caller who is `gone`, and never of one who `gives-up`",
    )?;
    require(
        step.at.is_none() || !step.meanwhile.is_empty(),
        place,
        "at",
        "`at` needs `meanwhile`",
    )?;
    require(
        step.at.is_some() || step.meanwhile.is_empty(),
        place,
        "meanwhile",
        "`meanwhile` needs `at`",
    )
}

fn has_result(action: Action) -> bool {
    matches!(
        action,
        Action::Call(..) | Action::Http(_) | Action::Rpc(_) | Action::Hosted(_) | Action::Join(_)
    )
}

fn check_fault(scenario: &Scenario, fault: &Fault, place: &Location) -> Result<(), Problem> {
    check_hop(scenario, &fault.on).map_err(|cause| Problem::new(place.at("on"), cause))?;
    if let Some((key, cause)) = fault.misfit() {
        return Err(Problem::new(place.at(key), cause));
    }
    let is_shallow = fault.copy.keys().all(|path| path.split('.').count() <= PATH_DEPTH_MAX);
    require(is_shallow, place, "copy", format!("a path has {PATH_DEPTH_MAX} parts at most"))?;
    let is_status = (200..=599).contains(&fault.status.unwrap_or(200));
    require(is_status, place, "status", "use a status from 200 to 599")?;
    let fits_hop = !fault.effect.is_providers() || fault.on.to == party::RPC;
    require(fits_hop, place, "on", format!("`{}` is for `rpc` only", fault.effect))?;
    require(
        !fault.effect.is_skew() || fault.on.to == party::RPC,
        place,
        "on",
        "only `rpc` can lag or run ahead",
    )
}

fn check_hop(scenario: &Scenario, hop: &Hop) -> Result<(), String> {
    let added = scenario.setups().flat_map(|setup| setup.hosts.keys().chain(setup.indexes.keys()));
    let known: Vec<&str> = party::ALL.into_iter().chain(added.map(String::as_str)).collect();
    match [hop.sender(), &hop.to].into_iter().find(|name| !known.contains(name)) {
        Some(name) => Err(format!("`{name}` is none of `{}`", known.join("`, `"))),
        None => Ok(()),
    }
}

fn check_subject(scenario: &Scenario, step: &Step, check: &Check) -> Result<(), String> {
    let joined = step.join.as_deref().and_then(|name| background_step(scenario, name));
    let action = joined.unwrap_or(step).action();
    match (&check.subject, action) {
        (Subject::Requests(hop) | Subject::Wire(hop, _), _) => check_hop(scenario, hop),
        (Subject::Approvals | Subject::Reconciled, _) => Ok(()),
        (subject, _) if subject.is_observable() => Ok(()),
        _ if step.background => {
            Err("a background call has no result yet; expect this of its `join`".into())
        }
        _ if !has_result(action) => {
            Err(format!("`{}` has no result to look into", step.action_key()))
        }
        (Subject::Tally(outcome), Action::Call(..))
            if outcome != "ok" && !NO_RESULT.contains(&outcome.as_str()) =>
        {
            check_code(outcome)
        }
        (Subject::Result(path), Action::Call(tool, _)) => match (&path[..], &check.matcher) {
            ([field], Matcher::Is(Value::String(code)) | Matcher::Not(Value::String(code)))
                if field == "code" =>
            {
                check_code(code)
            }
            ([field, ..], _) if !NO_RESULT.contains(&field.as_str()) => check_field(tool, field),
            _ => Ok(()),
        },
        _ => Ok(()),
    }
}

fn check_code(code: &str) -> Result<(), String> {
    Code::parse(code).map(drop).ok_or_else(|| format!("`{code}` is not a registered code"))
}

fn check_field(tool: Tool, field: &str) -> Result<(), String> {
    let schema = tool.output_schema();
    let fields = schema["properties"].as_object().into_iter().flat_map(|fields| fields.keys());
    let fields: Vec<&str> = fields.map(String::as_str).collect();
    fields.contains(&field).then_some(()).ok_or_else(|| {
        format!("the result of {} has no `{field}`; it has `{}`", tool.name(), fields.join("`, `"))
    })
}

fn background_step<'a>(scenario: &'a Scenario, name: &str) -> Option<&'a Step> {
    scenario.all_steps().find(|step| step.background && step.name.as_deref() == Some(name))
}
