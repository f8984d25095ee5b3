//! Grading any x402 payer from the wire and the ledger. `docs/grading.md` is its manual.
//!
//! A story is an ordinary scenario file. It is played over sockets, with a command in place of our
//! agent, and only those of its expectations count that any payer can be held to.

mod command;
mod diagram;
mod fairness;
mod html;
mod reply;
mod scorecard;
mod stories;

use std::{mem, time::Instant};

use anyhow::{Context, bail};

use self::reply::Reply;
pub use self::{
    command::Command,
    html::html,
    scorecard::Scorecard,
    stories::{Story, built_in, control},
};
use crate::{
    audit::audit,
    record::Record,
    report::{Aliases, Status, Verdict, cut, printable},
    runner::{self, Judge},
    world::{Venue, World},
};

const REASON_CHARS_MAX: usize = 200;

/// How a payer fared in one story.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Mark {
    Passed,
    Failed,
    /// The payer said that it cannot do what the story asks.
    Unsupported,
}

/// One story as it was played.
pub struct Grade {
    /// The file's path without its ending, such as `outcome/lost-reply-pays-once`.
    pub name: String,
    pub verdict: Verdict,
    pub record: Record,
}

impl Grade {
    pub fn mark(&self) -> Mark {
        match self.verdict.status {
            Status::Passed => Mark::Passed,
            Status::Skipped => Mark::Unsupported,
            Status::Failed | Status::Broken => Mark::Failed,
        }
    }

    /// Why it is not passed, a line for each reason. Broken invariants come first.
    pub fn reasons(&self) -> Vec<String> {
        if self.mark() == Mark::Unsupported {
            return vec![self.verdict.message.clone()];
        }
        let mut findings: Vec<_> = self.verdict.findings.iter().collect();
        findings.sort_by_key(|finding| finding.rule.is_none());
        let mut reasons = Vec::new();
        for finding in findings {
            let rule = finding.rule.map_or(String::new(), |rule| format!("{rule}: "));
            let reason = rule + &cut(&finding.cause, REASON_CHARS_MAX);
            if !reasons.contains(&reason) {
                reasons.push(reason);
            }
        }
        reasons
    }
}

/// Plays a story against the command. It must not be called from async code.
///
/// An error is no fault of the payer's: the world or the command could not be started.
pub fn play(story: &Story, command: &Command) -> anyhow::Result<Grade> {
    let began = Instant::now();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut record =
        runtime.block_on(record(story, command)).with_context(|| story.name.clone())?;

    let mut unsupported = None;
    for call in &record.history.calls {
        match Reply::of(call) {
            Reply::NotStarted(cause) => bail!("cannot start `{command}`: {cause}"),
            Reply::Unsupported(why) => unsupported = unsupported.or(Some(why)),
            Reply::Given { .. } | Reply::Missing(_) => {}
        }
    }
    fairness::judge(&story.scenario, &mut record);
    // A payer cannot call a story unsupported after it has broken an invariant in it.
    let unsupported = unsupported.filter(|_| record.violations.is_empty());
    if unsupported.is_some() {
        record.mismatches.clear();
    }
    let mut verdict = Verdict::of(&story.file, &Ok(record.clone()), began.elapsed());
    if let Some(why) = unsupported {
        verdict.status = Status::Skipped;
        verdict.message = printable(&cut(&Aliases::of(&record).apply(&why), REASON_CHARS_MAX));
    }
    Ok(Grade { name: story.name.clone(), verdict, record })
}

async fn record(story: &Story, command: &Command) -> anyhow::Result<Record> {
    let scenario = fairness::for_any_payer(&story.scenario);
    let world =
        World::local(&scenario.world, Venue::FREE_PORTS).await.map_err(anyhow::Error::msg)?;
    let launcher = command.in_world(&world).await?;
    let run = runner::run_in(&world, &scenario, &launcher, Judge::WireAndLedger).await;
    // A story that builds on a payment cannot go on without one, which is the payer's failure.
    Ok(run.unwrap_or_else(|dead_end| {
        let (history, names) =
            (world.recorder().write(|history, _| mem::take(history)), world.names());
        let violations = audit(&history, &names, Judge::WireAndLedger);
        Record { about: scenario.about, names, history, mismatches: vec![dead_end], violations }
    }))
}
