//! The thread on which SQLite runs. It takes its jobs in the order in which they were given.

use std::{
    path::PathBuf,
    sync::mpsc,
    thread::{self, JoinHandle},
};

use parking_lot::Mutex;

use crate::{
    fault::{Fault, Result},
    file::Home,
};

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

    pub(crate) fn has_own_thread(&self) -> bool {
        matches!(self, Self::Thread { .. })
    }

    pub(crate) fn submit(&self, job: impl FnOnce(&mut Home) + Send + 'static) -> Result<()> {
        let (folder, mut running) = match self {
            Self::Thread { folder, running } => (folder, running.lock()),
            Self::Inline(home) => {
                job(&mut home.lock());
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

fn start(mut home: Home) -> Result<Running> {
    let (jobs, queue) = mpsc::channel::<Job>();
    let work = move || queue.into_iter().for_each(|job| job(&mut home));
    Ok(Running { jobs, thread: thread::Builder::new().name("journal".into()).spawn(work)? })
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
