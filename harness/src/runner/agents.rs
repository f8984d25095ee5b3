//! The agents of a run: starting them, calling them, ending them.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use indexmap::IndexMap;
use serde_json::{Value, json};
use stellarsight::Tool;
use tokio::{sync::watch, time::timeout};
use tokio_util::sync::CancellationToken;

use super::{Cue, FIRST_AGENT, let_tasks_run};
use crate::{
    payer::{Caller, Launcher, Payer},
    record::{Answer, Call, Recorder, Variables},
    scenario::{JournalChange, Step},
    world::World,
};

/// Far past the longest timeout that a call can ask for.
const CALL_TIME_MAX: Duration = Duration::from_secs(600);

/// How an agent ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Kill,
    /// As when its host goes away: it finishes what it has sent.
    Stop,
}

/// A call under way, by its place in the history.
#[derive(Clone)]
pub(super) struct Running {
    index: usize,
    /// Closes when the call has ended.
    done: watch::Receiver<()>,
    /// Closes when its caller waits no more, which may be sooner.
    waited: watch::Receiver<()>,
}

pub(super) struct Agents<'a> {
    world: &'a World,
    launcher: &'a dyn Launcher,
    alive: IndexMap<String, Alive>,
    /// The calls that may run on after their host has given up.
    impatient: Vec<Running>,
}

struct Alive {
    payer: Arc<dyn Payer>,
    settings: Arc<Variables>,
    /// Replaced once used, so that later calls are not cancelled.
    cancel: CancellationToken,
    ended: CancellationToken,
}

impl<'a> Agents<'a> {
    pub(super) fn new(world: &'a World, launcher: &'a dyn Launcher) -> Self {
        Self { world, launcher, alive: IndexMap::new(), impatient: Vec::new() }
    }

    /// Starts the nth call of a step, and its agent if that is not running.
    pub(super) async fn call(
        &mut self,
        step: &Step,
        cue: &Cue,
        n: u32,
        tool: Tool,
        input: Value,
    ) -> Result<Running, String> {
        let name = match step.agents {
            Some(agents) => nth_name((n - 1) % agents),
            None => step.agent.as_deref().unwrap_or(FIRST_AGENT).to_owned(),
        };
        let recorder = self.world.recorder().clone();
        let agent = self.start(&name).await?;
        let index = recorder.write(|history, started| {
            history.calls.push(Call {
                step: cue.location.clone(),
                label: step
                    .burst
                    .map_or_else(|| cue.number.clone(), |_| format!("{}#{n}", cue.number)),
                agent: name,
                tool,
                input: input.clone(),
                settings: agent.settings.clone(),
                mcp: step.mcp,
                started,
                gave_up: None,
                ended: None,
                answer: Answer::default(),
            });
            history.calls.len() - 1
        });

        let caller = Caller {
            typed: step.typed,
            gone: step.gone,
            mcp: step.mcp,
            approve: step.approve,
            cancel: agent.cancel.child_token(),
        };
        let (payer, ended) = (agent.payer.clone(), agent.ended.clone());
        let (running, done) = watch::channel(());
        let waited = match step.gives_up {
            Some(patience) => wait_or_give_up(recorder.clone(), index, done.clone(), patience.0),
            None => done.clone(),
        };
        tokio::spawn(async move {
            let answer = tokio::select! {
                biased;
                () = ended.cancelled() => Answer::default(),
                answer = payer.call(tool, input, caller) => answer,
            };
            recorder.write(|history, now| {
                if let Some(call) = history.calls.get_mut(index) {
                    (call.ended, call.answer) = (Some(now), answer);
                }
            });
            drop(running);
        });
        let call = Running { index, done, waited };
        if step.gives_up.is_some() {
            self.impatient.push(call.clone());
        }
        Ok(call)
    }

    /// The agent of this name, started now unless it is running.
    async fn start(&mut self, name: &str) -> Result<&Alive, String> {
        if !self.alive.contains_key(name) {
            let settings = Arc::new(self.world.settings());
            let payer = self.launcher.launch(self.world, name, &settings).await?;
            let (cancel, ended) = Default::default();
            self.alive.insert(name.to_owned(), Alive { payer, settings, cancel, ended });
        }
        Ok(&self.alive[name])
    }

    /// Waits until the agents have ended these calls, whether or not their callers still wait.
    pub(super) async fn wait_for(&self, calls: &[Running]) -> Result<(), String> {
        all_closed(calls.iter().map(|call| &call.done)).await
    }

    /// Lets the calls end whose hosts gave up, so that the auditor sees what the agents said.
    pub(super) async fn wait_for_abandoned(&self) -> Result<(), String> {
        self.wait_for(&self.impatient).await
    }

    /// What each call came to. One whose agent ended first gives `{"killed": true}`, and one whose
    /// host did not wait `{"gave-up": true}`.
    pub(super) async fn results(&self, calls: Vec<Running>) -> Result<Vec<Value>, String> {
        all_closed(calls.iter().map(|call| &call.waited)).await?;
        self.world.chain().refresh().await?;
        self.world.recorder().read(|history| {
            let result = |Running { index, .. }: &Running| {
                let call = &history.calls[*index];
                if call.gave_up.is_some() {
                    return Ok(json!({"gave-up": true}));
                }
                call.ended.ok_or("the agent panicked")?;
                Ok(call.answer.result.clone().unwrap_or_else(|| json!({"killed": true})))
            };
            calls.iter().map(result).collect()
        })
    }

    pub(super) async fn cancel(&mut self, name: &str) {
        if let Some(agent) = self.alive.get_mut(name) {
            std::mem::take(&mut agent.cancel).cancel();
            let_tasks_run(self.world).await;
        }
    }

    pub(super) async fn end(&mut self, name: &str, ending: Ending) {
        let Some(Alive { payer, ended, .. }) = self.alive.shift_remove(name) else { return };
        ended.cancel();
        let log = match ending {
            Ending::Kill => payer.kill().await,
            Ending::Stop => payer.stop().await,
        };
        drop(payer);
        if self.world.is_virtual() {
            // Its tasks close the journal as they are dropped.
            let_tasks_run(self.world).await;
        }
        self.world.recorder().write(|history, _| history.logs.push(log));
    }

    pub(super) async fn end_all(&mut self, ending: Ending) {
        while let Some(name) = self.alive.keys().next().cloned() {
            self.end(&name, ending).await;
        }
    }

    pub(super) async fn change_journal(&mut self, change: &JournalChange) -> Result<(), String> {
        if change.stops_agents() {
            self.end_all(Ending::Stop).await;
        }
        let changed = self.world.home().change_journal(change);
        changed.map_err(|cause| format!("cannot do that to the journal: {cause}"))
    }
}

/// A host that waits this long for a call. What it gives closes when it waits no more.
fn wait_or_give_up(
    recorder: Recorder,
    index: usize,
    mut done: watch::Receiver<()>,
    patience: Duration,
) -> watch::Receiver<()> {
    let (waiting, waited) = watch::channel(());
    tokio::spawn(async move {
        if timeout(patience, done.changed()).await.is_err() {
            recorder.write(|history, now| {
                if let Some(call) = history.calls.get_mut(index) {
                    call.gave_up = Some(now);
                }
            });
        }
        drop(waiting);
    });
    waited
}

async fn all_closed(channels: impl Iterator<Item = &watch::Receiver<()>>) -> Result<(), String> {
    let ends = channels.cloned().map(|mut channel| async move { drop(channel.changed().await) });
    let all_ended = timeout(CALL_TIME_MAX, join_all(ends)).await;
    all_ended.map(drop).map_err(|_| "a call was still running after 10 minutes".into())
}

/// `a`, `b`, … `z`, `a1`, `b1`.
pub fn nth_name(index: u32) -> String {
    let letter = char::from(b'a' + (index % 26) as u8);
    match index / 26 {
        0 => letter.to_string(),
        round => format!("{letter}{round}"),
    }
}
