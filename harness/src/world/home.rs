//! The folder that a world's agents share.

use std::{fs, io, path::Path};

use rusqlite::Connection;
use stellarsight_wallet::JOURNAL_FILE;
use tempfile::TempDir;
use tower::BoxError;

use crate::scenario::Damage;

/// A fresh `STELLARSIGHT_HOME`, removed when dropped.
pub struct Home(TempDir);

impl Home {
    /// With `in_memory`, on a file system in memory where there is one: a run on virtual time
    /// would otherwise spend most of its real time waiting for the disk.
    pub(super) fn new(in_memory: bool) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder.prefix("stellarsight-sim-");
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let fast = in_memory.then(|| builder.tempdir_in("/dev/shm").ok()).flatten();
        fast.map_or_else(|| builder.tempdir(), Ok).map(Self)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// No agent may have the journal open.
    pub fn damage_journal(&self, damage: &Damage) -> Result<(), BoxError> {
        let file = self.path().join(JOURNAL_FILE);
        let length = |file| fs::metadata(file).map(|facts| facts.len());
        length(&file).map_err(|_| "there is none before the first payment")?;
        // Folds the write-ahead log in, so that it cannot undo the damage.
        let sql = |statements: &str| Connection::open(&file)?.execute_batch(statements);
        drop(sql("PRAGMA wal_checkpoint(TRUNCATE)"));
        match damage {
            Damage::Delete => {
                fs::remove_dir_all(self.path())?;
                fs::create_dir(self.path())?;
            }
            Damage::Empty => fs::write(&file, "")?,
            Damage::Truncate => {
                fs::OpenOptions::new().write(true).open(&file)?.set_len(length(&file)? / 2)?
            }
            Damage::Garble => fs::write(&file, "This is not a database. ".repeat(200))?,
            Damage::NewerFormat => sql("PRAGMA user_version = 1000")?,
            Damage::Sql(statements) => sql(statements)?,
        }
        Ok(())
    }
}
