//! The payment journal: one SQLite file that every process of a wallet shares.
//!
//! Only the reservation waits for the disk. Every later write may be lost to a power cut without
//! harm, because the payment then reads as open and the ledger is asked again.
//!
//! Calls block, briefly: no transaction spans an `await`.

mod answers;
mod file;
mod payment;
mod queries;
mod spending;
mod stages;
mod turn;

use std::{io, path::PathBuf};

pub use answers::{ANSWER_AGE_MAX, ANSWER_STORE_BYTES_MAX};
pub(crate) use answers::{Answer, StoredAnswer};
pub use file::JOURNAL_FILE;
use file::JournalFile;
use parking_lot::Mutex;
pub(crate) use payment::{Delivery, Digest, Payment, State};
use rusqlite::{Connection, ErrorCode};
pub(crate) use spending::Reservation;
pub(crate) use stages::{Presentation, Verdict};
use stellarsight_http::Clock;
use stellarsight_x402::{Code, Rejection};
pub(crate) use turn::Turn;

use crate::settings::files;

pub(crate) struct Journal {
    home: PathBuf,
    clock: Clock,
    /// Opened on first use, and again after a fault.
    file: Mutex<Option<JournalFile>>,
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error(
        "it is damaged ({0}). Restore its folder, or move the file away to start at zero spent"
    )]
    Damaged(String),
    #[error("it has format {0}, from a newer release. Upgrade stellarsight")]
    Newer(i64),
    #[error("the disk is full. Free some space")]
    Full,
    #[error("{0}")]
    Other(String),
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::Error::{
            FromSqlConversionFailure, IntegralValueOutOfRange, InvalidColumnType,
        };
        match (&error, error.sqlite_error_code()) {
            (_, Some(ErrorCode::DiskFull)) => Self::Full,
            (_, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
            | (
                FromSqlConversionFailure(..) | IntegralValueOutOfRange(..) | InvalidColumnType(..),
                _,
            ) => Self::Damaged(error.to_string()),
            _ => Self::Other(error.to_string()),
        }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::Full,
            _ => Self::Other(error.to_string()),
        }
    }
}

impl Journal {
    pub(crate) fn new(home: PathBuf, clock: Clock) -> Self {
        Self { home, clock, file: Mutex::new(None) }
    }

    /// Reads every page, and counts the payments.
    pub(crate) fn check(&self) -> Result<u64, Rejection> {
        self.reopen_if_changed();
        self.with_file(|JournalFile { db, .. }| {
            match db.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))? {
                verdict if verdict == "ok" => {}
                verdict => return Err(Fault::Damaged(verdict.replace('\n', " "))),
            }
            let count: i64 = db.query_row("SELECT count(*) FROM payment", [], |row| row.get(0))?;
            Ok(count.unsigned_abs())
        })
    }

    /// A long-lived process must not go on with a file that was removed, replaced, cut or migrated.
    fn reopen_if_changed(&self) {
        self.file.lock().take_if(|file| !file.is_current());
    }

    fn with<T>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Rejection> {
        self.with_file(|file| Ok(work(&file.db)?))
    }

    /// Runs `work` in one transaction that holds the write lock from its start.
    fn write<T>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Rejection> {
        self.with(|db| file::transaction(db, work))
    }

    fn with_file<T>(
        &self,
        work: impl FnOnce(&JournalFile) -> Result<T, Fault>,
    ) -> Result<T, Rejection> {
        let mut slot = self.file.lock();
        let file = slot.take().map_or_else(|| JournalFile::open(&self.home), Ok);
        let done = file.and_then(|file| work(&file).inspect(|_| *slot = Some(file)));
        done.map_err(|fault| self.unavailable(&fault))
    }

    fn unavailable(&self, fault: &Fault) -> Rejection {
        let path = files::show(&self.home.join(JOURNAL_FILE));
        Code::JournalUnavailable
            .because(format!("The journal {path} (in STELLARSIGHT_HOME) cannot be used: {fault}."))
    }
}

#[cfg(test)]
mod tests;
