//! From SQLite's and the system's errors to why the journal cannot be used.

use std::{fs::TryLockError, io};

use rusqlite::{
    Error::{FromSqlConversionFailure, IntegralValueOutOfRange, InvalidColumnType},
    ErrorCode,
};
use stellarsight_core::cause::JournalFault;

pub(crate) type Result<T> = std::result::Result<T, Fault>;

#[derive(Debug)]
pub(crate) struct Fault(pub(crate) JournalFault);

impl Fault {
    pub(crate) fn damaged(detail: impl Into<String>) -> Self {
        Self(JournalFault::Damaged { detail: detail.into() })
    }

    pub(crate) fn other(error: impl ToString) -> Self {
        Self(JournalFault::Other { error: error.to_string() })
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        match (&error, error.sqlite_error_code()) {
            (_, Some(ErrorCode::DatabaseBusy)) => Self(JournalFault::Locked),
            (_, Some(ErrorCode::DiskFull)) => Self(JournalFault::DiskFull),
            (_, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
            | (
                FromSqlConversionFailure(..) | IntegralValueOutOfRange(..) | InvalidColumnType(..),
                _,
            ) => Self::damaged(error.to_string()),
            _ => Self::other(error),
        }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                Self(JournalFault::DiskFull)
            }
            _ => Self::other(error),
        }
    }
}

impl From<TryLockError> for Fault {
    fn from(error: TryLockError) -> Self {
        match error {
            TryLockError::WouldBlock => Self(JournalFault::Locked),
            TryLockError::Error(error) => error.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_disk_is_named_whoever_meets_it() {
        let db = rusqlite::Connection::open_in_memory().unwrap();
        let full =
            db.execute_batch("PRAGMA max_page_count = 1; CREATE TABLE more (x)").unwrap_err();
        assert_eq!(Fault::from(full).0, JournalFault::DiskFull);
        assert_eq!(
            Fault::from(io::Error::from(io::ErrorKind::StorageFull)).0,
            JournalFault::DiskFull
        );
    }
}
