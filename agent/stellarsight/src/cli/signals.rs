//! SIGINT and SIGTERM, for the commands that may have a payment in flight.

use std::{
    io,
    sync::{Arc, OnceLock, mpsc},
    time::Duration,
};

use tokio_util::sync::CancellationToken;

use super::Exit;
use crate::FINISH_BOUND;

/// For writing out the last result.
const GRACE: Duration = Duration::from_secs(5);

/// The first signal asks the work to stop. A second one, or the end of the bound, ends the process,
/// which the journal survives like any crash.
pub(super) struct Signals {
    pub stop: CancellationToken,
    first: Arc<OnceLock<Exit>>,
}

impl Signals {
    /// Listens on a thread of its own, so that the bound holds even while a write to stdout blocks.
    pub(super) fn listen() -> io::Result<Self> {
        let (stop, first) = (CancellationToken::new(), Arc::<OnceLock<Exit>>::default());
        let signals = Self { stop: stop.clone(), first: Arc::clone(&first) };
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
                    let _ = tokio::time::timeout(FINISH_BOUND + GRACE, next()).await;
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

#[cfg(unix)]
fn subscribe() -> io::Result<impl AsyncFnMut() -> Exit> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move || {
        tokio::select! {
            biased;
            _ = interrupt.recv() => Exit::Interrupted,
            _ = terminate.recv() => Exit::Terminated,
        }
    })
}

#[cfg(windows)]
fn subscribe() -> io::Result<impl AsyncFnMut() -> Exit> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move || {
        interrupt.recv().await;
        Exit::Interrupted
    })
}
