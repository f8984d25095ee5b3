//! How much room answers take, and which of them make way.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::{Connection, OptionalExtension};
use stellarsight_core::{Cause, PaymentId, payment::ANSWER_AGE_MAX};

use crate::{Threading, fault::Result};

/// The folder of the answers' files, in the wallet's home.
pub(crate) const ANSWERS_FOLDER: &str = "answers";
/// Each new answer removes up to this many old ones, which keeps pace without a long pause.
const AGED_OUT_AT_ONCE_MAX: usize = 64;

/// Where answers lie, and how many bytes of them.
#[derive(Clone)]
pub(crate) struct AnswerStore {
    pub(crate) folder: PathBuf,
    pub(crate) bytes_max: u64,
    pub(crate) threading: Threading,
}

impl AnswerStore {
    /// A name from a damaged row leads nowhere else.
    pub(crate) fn path_of(&self, name: &str) -> PathBuf {
        self.folder.join(Path::new(name).file_name().unwrap_or_default())
    }

    /// Removes what is too old, and then what nobody is owed, until `bytes` more fit. An answer
    /// that was paid for is stored even where they do not.
    pub(crate) fn make_room(&self, db: &Connection, bytes: u64, now_ms: i64) -> Result<()> {
        let aged =
            "SELECT id FROM answer WHERE id = (SELECT min(id) FROM answer) AND arrived_ms < ?";
        for _ in 0..AGED_OUT_AT_ONCE_MAX {
            if !self.remove_found(db, aged, now_ms - milliseconds(ANSWER_AGE_MAX))? {
                break;
            }
        }
        self.evict(db, bytes, now_ms).map(drop)
    }

    /// Why no further answer may be bought, if the store is full of unread ones.
    pub(crate) fn refusal(&self, db: &Connection, now_ms: i64) -> Result<Option<Cause>> {
        if self.evict(db, 1, now_ms)? {
            return Ok(None);
        }
        let sql = "SELECT payment FROM answer WHERE payment NOT NULL ORDER BY bytes DESC LIMIT 1";
        let largest = db.query_row(sql, [], |row| row.get(0)).optional()?.map(PaymentId::new);
        Ok(Some(Cause::AnswerStoreFull { bytes_max: self.bytes_max, largest }))
    }

    pub(crate) fn remove(&self, db: &Connection, id: i64) -> Result<()> {
        let mut delete = db.prepare_cached("DELETE FROM answer WHERE id = ? RETURNING file")?;
        if let Some(name) = delete.query_row([id], |row| row.get::<_, Option<String>>(0))? {
            // A leftover is swept once it is old.
            let _ = fs::remove_file(self.path_of(&name));
        }
        Ok(())
    }

    /// Removes the files that a crash or a moved journal left behind. None so old is served.
    pub(crate) fn sweep(&self) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let age = entry.metadata().ok().and_then(|file| file.modified().ok()?.elapsed().ok());
            if age.is_some_and(|age| age > ANSWER_AGE_MAX + Duration::from_secs(3600)) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    /// Whether `bytes` more fit afterwards.
    fn evict(&self, db: &Connection, bytes: u64, now_ms: i64) -> Result<bool> {
        let mut total = db.prepare_cached("SELECT answer_bytes FROM journal")?;
        let unowed = "SELECT id FROM answer WHERE kept_until_ms <= ? ORDER BY id LIMIT 1";
        loop {
            let stored: i64 = total.query_row([], |row| row.get(0))?;
            if stored.unsigned_abs().saturating_add(bytes) <= self.bytes_max {
                return Ok(true);
            }
            if !self.remove_found(db, unowed, now_ms)? {
                return Ok(false);
            }
        }
    }

    fn remove_found(&self, db: &Connection, query: &str, time_ms: i64) -> Result<bool> {
        let found = db.prepare_cached(query)?.query_row([time_ms], |row| row.get(0)).optional()?;
        found.map(|id| self.remove(db, id)).transpose().map(|removed| removed.is_some())
    }
}

pub(crate) fn milliseconds(span: Duration) -> i64 {
    span.as_millis().try_into().unwrap_or(i64::MAX)
}
