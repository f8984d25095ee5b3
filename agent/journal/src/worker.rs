//! The thread on which SQLite runs. It takes its jobs in the order in which they were given.

use std::{
    path::PathBuf,
    sync::mpsc::{self, RecvTimeoutError},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::{
    fault::{Fault, Result},
    file::Home,
};

/// Between attempts at a write that met another process's lock.
const RETRY_PAUSE: Duration = Duration::from_millis(2);
/// For such writes, once the last handle is dropped.
const LAST_WAIT_MAX: Duration = Duration::from_secs(2);

/// Where the journal's work runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Threading {
    /// On a thread of its own, started on first use.
    #[default]
    OwnThread,
    /// On the caller's thread. It is for a paused clock, which would run ahead of another thread.
    Inline,
}

type Job = Box<dyn FnOnce(&mut Home) + Send>;

pub(crate) enum Worker {
    Thread { folder: PathBuf, running: Mutex<Option<Running>> },
    Inline(Box<Mutex<Home>>),
}

pub(crate) struct Running {
    jobs: mpsc::Sender<Job>,
    thread: JoinHandle<()>,
}

impl Worker {
    pub(crate) fn new(folder: PathBuf, threading: Threading) -> Self {
        match threading {
            Threading::OwnThread => Self::Thread { folder, running: Mutex::new(None) },
            Threading::Inline => Self::Inline(Box::new(Mutex::new(Home::new(folder)))),
        }
    }

    pub(crate) fn submit(&self, job: impl FnOnce(&mut Home) + Send + 'static) -> Result<()> {
        let (folder, mut running) = match self {
            Self::Thread { folder, running } => (folder, running.lock()),
            Self::Inline(home) => {
                let mut home = home.lock();
                drop(home.catch_up());
                job(&mut home);
                drop(home.catch_up());
                return Ok(());
            }
        };
        let running = match &mut *running {
            Some(running) => running,
            none => none.insert(start(Home::new(folder.clone()))?),
        };
        running.jobs.send(Box::new(job)).map_err(|_| ended())
    }
}

pub(crate) fn ended() -> Fault {
    Fault::other("its thread has ended")
}

fn start(home: Home) -> Result<Running> {
    let (jobs, queue) = mpsc::channel::<Job>();
    let work = move || serve(home, &queue);
    Ok(Running { jobs, thread: thread::Builder::new().name("journal".into()).spawn(work)? })
}

fn serve(mut home: Home, queue: &mpsc::Receiver<Job>) {
    loop {
        let job = match home.catch_up() {
            Ok(()) => queue.recv().map_err(RecvTimeoutError::from),
            Err(_) => queue.recv_timeout(RETRY_PAUSE),
        };
        match job {
            Ok(job) => job(&mut home),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    let give_up_at = Instant::now() + LAST_WAIT_MAX;
    while home.catch_up().is_err() && Instant::now() < give_up_at {
        thread::sleep(RETRY_PAUSE);
    }
}

/// A program that ends right after a payment still records that its answer was handed over.
impl Drop for Worker {
    fn drop(&mut self) {
        if let Self::Thread { running, .. } = self
            && let Some(Running { jobs, thread }) = running.get_mut().take()
        {
            drop(jobs);
            drop(thread.join());
        }
    }
}
