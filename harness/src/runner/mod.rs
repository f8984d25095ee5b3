//! Plays a scenario in a world, and has the auditor judge it.

mod agents;
mod checks;
mod hosted;
mod panics;
mod placeholders;
mod raw;
mod suitability;

use std::time::Duration;

use futures_util::future::try_join_all;
use indexmap::IndexMap;
use serde_json::Value;
use stellarsight::Tool;
use tokio::time::{Instant, sleep, timeout};

use self::agents::{Agents, Ending, Running};
pub use self::{agents::nth_name, suitability::needs_virtual_world};
pub use crate::audit::Judge;
use crate::{
    audit::audit,
    net::Armed,
    payer::{InProcess, Launcher},
    record::{Played, Record},
    scenario::{Action, Advance, Location, Problem, Scenario, Step, template},
    world::{Venue, World},
};

/// Virtual time jumps to this once nothing else can happen, so a deadlock is an error, not a hang.
const STORY_TIME_MAX: Duration = Duration::from_secs(50 * 365 * 86_400);
/// How long a `settle-held` step waits for a facilitator, as the official seller does.
const SELLER_PATIENCE: Duration = Duration::from_secs(90);

/// The agent of a step that names none.
pub const FIRST_AGENT: &str = "a";

/// Runs a scenario in process on virtual time. It must not be called from async code.
///
/// An error is a mistake in the scenario. A failure of the product is in the record.
pub fn run(scenario: &Scenario) -> Result<Record, Problem> {
    run_at(Venue::InProcess, scenario, &InProcess::new(scenario.seed), Judge::Everything)
}

/// Like [`run`], at any venue and with any kind of payer.
pub fn run_at(
    venue: Venue,
    scenario: &Scenario,
    launcher: &dyn Launcher,
    judge: Judge,
) -> Result<Record, Problem> {
    let in_world = |cause: String| Problem::new(Location::default().at("world"), cause);
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    match venue {
        Venue::InProcess => runtime.enable_time().start_paused(true),
        Venue::Loopback(_) => runtime.enable_all(),
    };
    let runtime = runtime.build().map_err(|cause| in_world(cause.to_string()))?;
    let story = async {
        let world = World::local(&scenario.world, venue).await.map_err(in_world)?;
        let played = timeout(STORY_TIME_MAX, run_in(&world, scenario, launcher, judge)).await;
        played.map_err(|_| in_world("the story waits for something that never comes".into()))?
    };
    panics::watch(|| runtime.block_on(story)).map_err(in_world)?
}

/// Runs a scenario in a world that was built from its `[world]`, with any kind of payer.
pub async fn run_in(
    world: &World,
    scenario: &Scenario,
    launcher: &dyn Launcher,
    judge: Judge,
) -> Result<Record, Problem> {
    world.recorder().write(|history, _| history.retention = world.retention());
    let mut runner = Runner {
        world,
        judge,
        agents: Agents::new(world, launcher),
        background: Vec::new(),
        saved: IndexMap::new(),
        mismatches: Vec::new(),
    };
    let played = runner.play_all(scenario).await;
    runner.agents.end_all(if played.is_ok() { Ending::Stop } else { Ending::Kill }).await;
    played?;

    let history = world.recorder().write(|history, _| std::mem::take(history));
    let names = world.names();
    let violations = audit(&history, &names, judge);
    Ok(Record {
        about: scenario.about.clone(),
        names,
        history,
        mismatches: runner.mismatches,
        violations,
    })
}

struct Runner<'a> {
    world: &'a World,
    judge: Judge,
    agents: Agents<'a>,
    /// The calls that no step has joined yet, by name.
    background: Vec<(Option<String>, Vec<Running>)>,
    /// Results by name, and the latest under `last`.
    saved: IndexMap<String, Value>,
    mismatches: Vec<Problem>,
}

/// Where a step stands in the story.
#[derive(Clone)]
struct Cue {
    location: Location,
    number: String,
}

impl Runner<'_> {
    async fn play_all(&mut self, scenario: &Scenario) -> Result<(), Problem> {
        for (index, step) in scenario.steps.iter().enumerate() {
            self.play(
                step,
                Cue { location: Location::step(index), number: (index + 1).to_string() },
            )
            .await?;
        }
        let last = Location::step(scenario.steps.len().saturating_sub(1));
        for (_, calls) in std::mem::take(&mut self.background) {
            self.agents.results(calls).await.map_err(|cause| Problem::new(last.clone(), cause))?;
        }
        self.agents.wait_for_abandoned().await.map_err(|cause| Problem::new(last, cause))
    }

    async fn play(&mut self, step: &Step, cue: Cue) -> Result<(), Problem> {
        let began = Instant::now();
        let entry = self.world.recorder().write(|history, started| {
            let Cue { location, number } = cue.clone();
            history.steps.push(Played {
                location,
                number,
                step: step.clone(),
                started,
                results: Vec::new(),
            });
            history.steps.len() - 1
        });
        let blame = |cause: String| Problem::new(cue.location.at(step.action_key()), cause);

        let lack = step.journal.as_ref().and_then(|change| self.world.home().lacks_for(change));
        self.mismatches.extend(lack.map(|what| blame(format!("there is no {what} at this point"))));

        let results = match step.action() {
            Action::Call(tool, input) => self.call(step, &cue, tool, input).await?,
            Action::Join(name) => self.join(name).await.map_err(blame)?,
            action => {
                let results = self.act(step, action).await.map_err(blame)?;
                self.world.recorder().write(|history, now| {
                    history.steps[entry].results =
                        results.iter().map(|result| (now, result.clone())).collect();
                });
                results
            }
        };
        if let Some(mistake) = self.world.net().with_faults(|faults| faults.mistake.take()) {
            return Err(blame(mistake));
        }
        if step.hosted.is_some() {
            let faults = self.hosted_faults(&results);
            self.mismatches.extend(faults.into_iter().map(blame));
        }
        if let Some(result) = results.last() {
            for name in step.name.as_deref().or(step.join.as_deref()).into_iter().chain(["last"]) {
                self.saved.insert(name.to_owned(), result.clone());
            }
        }
        self.check(step, &cue.location, &results, began.elapsed()).await
    }

    /// Everything but a tool call. Gives the step's results, if it has any.
    async fn act(&mut self, step: &Step, action: Action<'_>) -> Result<Vec<Value>, String> {
        let world = self.world;
        let agent = step.agent.as_deref().unwrap_or(FIRST_AGENT);
        let numbers = 1..=step.burst.unwrap_or(1);
        match action {
            Action::Http(request) => {
                return try_join_all(numbers.map(|n| self.http(request, n))).await;
            }
            Action::Rpc(call) => return try_join_all(numbers.map(|n| self.rpc(call, n))).await,
            Action::Hosted(request) => return self.hosted(request, step.burst).await,
            Action::Fault(fault) => {
                let armed = Armed::new(fault, &|name| self.lookup(name, 1))?;
                world.net().with_faults(|faults| faults.add(armed));
            }
            Action::Heal => {
                world.net().with_faults(|faults| faults.heal());
                world.home().unlock_journal();
            }
            Action::Wait(span) => sleep(span.0).await,
            Action::Advance(advance) => world.chain().advance(self.ledgers_until(advance)?).await?,
            Action::Clock(shift) => world.recorder().shift_clock(shift.0),
            Action::Change(setup) => world.apply(setup).await?,
            Action::SettleHeld => {
                drop(timeout(SELLER_PATIENCE, world.seller().settle_held()).await)
            }
            Action::Cancel => self.agents.cancel(agent).await,
            Action::Kill => self.agents.end(agent, Ending::Kill).await,
            Action::Restart => self.agents.end(agent, Ending::Stop).await,
            Action::Journal(change) => self.agents.change_journal(change).await?,
            Action::Network(change) => world.switch_network(change)?,
            Action::Call(..) | Action::Join(_) | Action::Expect => {}
        }
        Ok(Vec::new())
    }

    async fn call(
        &mut self,
        step: &Step,
        cue: &Cue,
        tool: Tool,
        input: &toml::Table,
    ) -> Result<Vec<Value>, Problem> {
        let blame = |cause: String| Problem::new(cue.location.at(step.action_key()), cause);
        let held = step
            .at
            .as_ref()
            .map(|point| (point, self.world.net().with_faults(|faults| faults.hold(point))));
        let mut calls = Vec::new();
        for n in 1..=step.burst.unwrap_or(1) {
            let input = template::fill(input, &|name| self.lookup(name, n)).map_err(blame)?;
            calls.push(self.agents.call(step, cue, n, tool, input).await.map_err(blame)?);
        }

        if let Some((point, mut held)) = held {
            let is_reached = tokio::select! {
                biased;
                reached = &mut held.reached => reached.is_ok(),
                _ = self.agents.wait_for(&calls) => false,
            };
            if !is_reached {
                self.mismatches.push(Problem::new(
                    cue.location.at("at"),
                    format!("the call ended before {point}"),
                ));
            }
            for (index, inner) in step.meanwhile.iter().enumerate().filter(|_| is_reached) {
                let location = cue.location.at("meanwhile").at(index);
                Box::pin(self.play(
                    inner,
                    Cue { location, number: format!("{}.{}", cue.number, index + 1) },
                ))
                .await?;
            }
        }

        if step.background {
            self.background.push((step.name.clone(), calls));
            let_tasks_run(self.world).await;
            return Ok(Vec::new());
        }
        self.agents.results(calls).await.map_err(blame)
    }

    async fn join(&mut self, name: &str) -> Result<Vec<Value>, String> {
        let at = self.background.iter().position(|(named, _)| named.as_deref() == Some(name));
        let (_, calls) =
            self.background.remove(at.ok_or("that call has not started, or was joined already")?);
        self.agents.results(calls).await
    }

    fn ledgers_until(&self, advance: Advance) -> Result<u32, String> {
        match advance {
            Advance::Ledgers(count) => Ok(count),
            Advance::Expiry(offset) => {
                let expiry = self
                    .world
                    .recorder()
                    .read(|history| history.signatures().last().map(|(_, terms)| terms.expiry));
                let target =
                    expiry.ok_or("nothing has been signed yet")?.saturating_add_signed(offset);
                target
                    .checked_sub(self.world.chain().height())
                    .ok_or("the ledger is past that already".into())
            }
        }
    }
}

/// Returns once whatever was just set going has to wait.
async fn let_tasks_run(world: &World) {
    // Virtual time moves only once every task is idle. A process has to be given real time.
    sleep(Duration::from_millis(if world.is_virtual() { 1 } else { 300 })).await;
}
