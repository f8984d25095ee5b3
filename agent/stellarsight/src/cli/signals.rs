//! The signals that ask a process to end, for the commands that may have a payment in flight.

use std::{
    io,
    sync::{Arc, OnceLock, Weak, mpsc},
    time::Duration,
};

use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::Exit;
use crate::{Agent, FINISH_BOUND};

/// For writing out the last result.
const GRACE: Duration = Duration::from_secs(5);
/// `timeout` and shells send one signal twice: to the process, and to its group.
const ECHO_TIME: Duration = Duration::from_millis(150);

/// The first signal asks the work to stop, and the process ends once it has kept what it paid for.
/// A second one ends it at once, which the journal survives like any crash.
pub(super) struct Signals {
    pub stop: CancellationToken,
    first: Arc<OnceLock<Exit>>,
    /// The thread never ends, so it holds the agent weakly, and the journal still gets closed.
    _agent: Arc<Agent>,
}

impl Signals {
    /// Listens on a thread of its own, so that the process ends even while a write to stdout blocks.
    pub(super) fn listen(agent: &Agent) -> io::Result<Self> {
        let (stop, first) = (CancellationToken::new(), Arc::<OnceLock<Exit>>::default());
        let _agent = Arc::new(agent.clone());
        let agent = Arc::downgrade(&_agent);
        let signals = Self { stop: stop.clone(), first: Arc::clone(&first), _agent };
        let (report, listening) = mpsc::channel();
        std::thread::Builder::new().name("signals".into()).spawn(move || {
            let watched = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let watched = watched.and_then(|runtime| {
                runtime.block_on(async {
                    let mut next = subscribe()?;
                    let _ = report.send(Ok(()));
                    let exit = next().await;
                    first.get_or_init(|| exit);
                    stop.cancel();
                    tokio::select! {
                        () = insisted(&mut next) => {}
                        () = finished(&agent) => {}
                    }
                    Ok(exit)
                })
            });
            match watched {
                Ok(exit) => std::process::exit(exit as i32),
                Err(error) => drop(report.send(Err(error))),
            }
        })?;
        listening.recv().map_err(io::Error::other)?.map(|()| signals)
    }

    /// The status that the signal calls for, if one came.
    pub(super) fn exit(&self) -> Option<Exit> {
        self.first.get().copied()
    }
}

/// A terminal that closes asks for nothing, however often it says so.
async fn insisted(next: &mut impl AsyncFnMut() -> Exit) {
    let first_at = Instant::now();
    while next().await == Exit::HungUp || first_at.elapsed() < ECHO_TIME {}
}

async fn finished(agent: &Weak<Agent>) {
    // A payment that was signed just before the signal is sent within this time.
    sleep(GRACE).await;
    if let Some(agent) = agent.upgrade() {
        agent.finish(FINISH_BOUND).await;
    }
    sleep(GRACE).await;
}

#[cfg(unix)]
fn subscribe() -> io::Result<impl AsyncFnMut() -> Exit> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let heeds_hangup = !runs_under_nohup();
    let (mut hangup, mut quit) = (signal(SignalKind::hangup())?, signal(SignalKind::quit())?);
    Ok(async move || {
        tokio::select! {
            biased;
            _ = interrupt.recv() => Exit::Interrupted,
            _ = terminate.recv() => Exit::Terminated,
            _ = hangup.recv(), if heeds_hangup => Exit::HungUp,
            _ = quit.recv() => Exit::Quit,
        }
    })
}

/// Whether SIGHUP, the lowest bit of the mask, came ignored. Only Linux says so without `unsafe`.
#[cfg(unix)]
fn runs_under_nohup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    ignored.is_some_and(|mask| u64::from_str_radix(mask.trim(), 16).is_ok_and(|mask| mask & 1 == 1))
}

#[cfg(windows)]
fn subscribe() -> io::Result<impl AsyncFnMut() -> Exit> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move || {
        interrupt.recv().await;
        Exit::Interrupted
    })
}
