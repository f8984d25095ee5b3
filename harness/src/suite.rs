//! Playing scenario files: from a path to a verdict.

use std::{
    num::NonZeroUsize,
    path::{Path, PathBuf},
    sync::{
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    thread,
    time::Instant,
};

use url::Url;

use crate::{
    live::{self, Halt},
    payer::Binary,
    report::{Status, Verdict},
    runner::{self, Judge},
    scenario::{Scenario, ScenarioFile},
    world::Venue,
};

/// How the agent is run.
#[derive(Clone, Debug)]
pub enum Mode {
    /// In process, on virtual time.
    Virtual,
    /// As this binary, on real sockets and in real time.
    Sockets { agent: PathBuf },
    /// In process and in real time, on the outside network whose RPC is here.
    Live { rpc_url: Url },
}

/// Reads and parses a file. The error is its verdict.
pub fn load(path: &Path) -> Result<(ScenarioFile, Scenario), Box<Verdict>> {
    let loaded =
        ScenarioFile::read(path).and_then(|file| file.parse().map(|scenario| (file, scenario)));
    loaded
        .map_err(|message| Box::new(Verdict::without_run(path.to_owned(), Status::Broken, message)))
}

/// Whether a file holds a story for an outside network.
pub fn is_live(path: &Path) -> bool {
    load(path).is_ok_and(|(_, scenario)| scenario.live)
}

/// Plays one file. It must not be called from async code.
pub fn play_file(path: &Path, mode: &Mode) -> Verdict {
    let (file, scenario) = match load(path) {
        Ok(loaded) => loaded,
        Err(verdict) => return *verdict,
    };
    let began = Instant::now();
    let run = match mode {
        Mode::Virtual => runner::run(&scenario),
        Mode::Sockets { agent } => {
            if let Some(reason) = runner::needs_virtual_world(&scenario) {
                return Verdict::without_run(file.path, Status::Skipped, reason.to_owned());
            }
            let can_ask = scenario.all_steps().any(|step| step.approve.is_some());
            runner::run_at(
                Venue::FREE_PORTS,
                &scenario,
                &Binary::new(agent.clone(), can_ask),
                Judge::Everything,
            )
        }
        Mode::Live { rpc_url } => match live::run(&scenario, rpc_url) {
            Ok(record) => Ok(record),
            Err(Halt::Story(problem)) => Err(problem),
            Err(Halt::Network(cause)) => {
                let message = format!("{}: {cause}", file.path.display());
                return Verdict::without_run(file.path, Status::Failed, message);
            }
        },
    };
    Verdict::of(&file, &run, began.elapsed())
}

/// How many threads keep the machine busy.
pub fn cores() -> NonZeroUsize {
    thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)
}

/// Does `work` for each of `0..count` on `jobs` threads, and gives each outcome to `take` as it
/// comes. Once `take` returns false, no further work is begun.
pub fn in_parallel<T: Send>(
    count: usize,
    jobs: NonZeroUsize,
    work: impl Fn(usize) -> T + Sync,
    mut take: impl FnMut(T) -> bool,
) {
    let (next, work) = (&AtomicUsize::new(0), &work);
    let (done, outcomes) = mpsc::channel();
    thread::scope(|scope| {
        for done in vec![done; jobs.get().min(count)] {
            scope.spawn(move || {
                let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                indexes
                    .take_while(|index| *index < count)
                    .try_for_each(|index| done.send(work(index)).ok())
            });
        }
        for outcome in outcomes {
            if !take(outcome) {
                next.fetch_max(count, Ordering::Relaxed);
            }
        }
    });
}
