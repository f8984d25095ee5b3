//! The handle on the journal, and how long it waits for other processes.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use stellarsight_core::{Cause, cause::JournalFault};
use tokio::{
    sync::oneshot,
    time::{Instant, sleep, timeout_at},
};

use crate::{
    Spool,
    fault::{Fault, Result},
    file::{Home, JOURNAL_FILE},
    retention::{ANSWERS_FOLDER, AnswerStore},
    worker::{self, Threading, Worker},
};

/// Other processes hold the write lock for one disk flush at a time.
const LOCK_WAIT_MAX: Duration = Duration::from_secs(5);
const PAUSE_MIN: Duration = Duration::from_millis(1);
const PAUSE_MAX: Duration = Duration::from_millis(25);

/// The journal in one folder. Clones share their connection, which is opened on first use.
#[derive(Clone)]
pub struct Journal {
    folder: Arc<Path>,
    worker: Arc<Worker>,
    pub(crate) store: Arc<AnswerStore>,
    deadline: Option<Instant>,
}

impl Journal {
    /// `answer_bytes_max` is the room for all stored answers together.
    pub fn new(folder: PathBuf, threading: Threading, answer_bytes_max: u64) -> Self {
        let answers = folder.join(ANSWERS_FOLDER);
        let store =
            Arc::new(AnswerStore { folder: answers, bytes_max: answer_bytes_max, threading });
        let worker = Arc::new(Worker::new(folder.clone(), threading));
        Self { folder: folder.into(), worker, store, deadline: None }
    }

    /// The same journal, for a caller that waits no longer than this.
    pub fn until(&self, deadline: Instant) -> Self {
        Self { deadline: Some(deadline), ..self.clone() }
    }

    /// A place for an answer that is about to arrive. If it needs a file, `name` gives that a name
    /// that no other has.
    pub fn spool(&self, name: impl FnOnce() -> String + Send + 'static) -> Spool {
        let store = Arc::clone(&self.store);
        Spool::new(Box::new(move || store.path_of(&name())), self.store.threading)
    }

    /// Removes answers' files that are past their age, with nobody waiting.
    pub fn sweep(&self) {
        let store = Arc::clone(&self.store);
        drop(self.worker.submit(move |_| store.sweep()));
    }

    /// Reads every page for damage, and counts the payments.
    pub async fn check(&self) -> std::result::Result<u64, Cause> {
        self.run(|home| {
            let db = &home.journal()?.db;
            let verdict: String = db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
            if verdict != "ok" {
                return Err(Fault::damaged(verdict.replace('\n', " ")));
            }
            let count: i64 = db.query_row("SELECT count(*) FROM payment", [], |row| row.get(0))?;
            Ok(count.unsigned_abs())
        })
        .await
    }

    /// Returns once the writes that nobody waits for are done, however long the journal is locked.
    pub async fn flush(&self) {
        let is_locked = |cause| matches!(cause, Cause::Journal { fault: JournalFault::Locked, .. });
        while self.run(Home::catch_up).await.is_err_and(is_locked) {}
    }

    /// Runs `work`, and again while another process holds a lock that it needs.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl Fn(&mut Home) -> Result<T> + Send + Sync + 'static,
    ) -> std::result::Result<T, Cause> {
        let work = Arc::new(work);
        let give_up_at = Instant::now() + LOCK_WAIT_MAX;
        let give_up_at = self.deadline.map_or(give_up_at, |deadline| deadline.min(give_up_at));
        let mut pause = PAUSE_MIN;
        loop {
            match self.attempt(Arc::clone(&work)).await {
                Err(Fault(JournalFault::Locked)) if Instant::now() + pause < give_up_at => {}
                done => return done.map_err(|fault| self.unavailable(fault)),
            }
            sleep(pause).await;
            pause = PAUSE_MAX.min(pause * 2);
        }
    }

    async fn attempt<T: Send + 'static>(
        &self,
        work: Arc<impl Fn(&mut Home) -> Result<T> + Send + Sync + 'static>,
    ) -> Result<T> {
        let (reply, done) = oneshot::channel();
        self.worker.submit(move |home| drop(reply.send(home.recovering(&*work))))?;
        let done = match self.deadline {
            Some(deadline) => {
                timeout_at(deadline, done).await.map_err(|_| Fault(JournalFault::Slow))?
            }
            None => done.await,
        };
        done.map_err(|_| worker::ended())?
    }

    /// Runs `work` before this process next looks up a purchase, with nobody waiting for it.
    pub(crate) fn detach(&self, work: impl Fn(&mut Home) -> Result<()> + Send + 'static) {
        if let Err(Fault(fault)) = self.worker.submit(|home| home.backlog.push(Box::new(work))) {
            tracing::warn!(?fault, "the journal missed an event");
        }
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// The refusal for a fault of an answer's file.
    pub fn file_fault(&self, error: std::io::Error) -> Cause {
        self.unavailable(error.into())
    }

    pub(crate) fn unavailable(&self, Fault(fault): Fault) -> Cause {
        Cause::Journal { path: self.folder.join(JOURNAL_FILE), fault }
    }
}
