//! The folder that a world's agents share, and what a story can do to the journal in it.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use rusqlite::Connection;
use stellarsight_wallet::JOURNAL_FILE;
use tempfile::TempDir;
use tower::BoxError;

use crate::scenario::JournalChange;

/// A fresh `STELLARSIGHT_HOME`, removed when dropped.
pub struct Home {
    folder: TempDir,
    lock: Mutex<Option<WriteLock>>,
    backup: Mutex<Option<TempDir>>,
    /// What was moved away. Agents may still have it open.
    moved: Mutex<Vec<TempDir>>,
}

/// The connection that holds the journal's write lock, until its time is up.
type WriteLock = Arc<Mutex<Option<Connection>>>;

impl Home {
    /// With `in_memory`, on a file system in memory where there is one: a run on virtual time
    /// would otherwise spend most of its real time waiting for the disk.
    pub(super) fn new(in_memory: bool) -> io::Result<Self> {
        let fast = in_memory.then(|| private_folder(Path::new("/dev/shm")).ok()).flatten();
        let folder = fast.map_or_else(|| private_folder(&std::env::temp_dir()), Ok)?;
        let (lock, backup, moved) = Default::default();
        Ok(Self { folder, lock, backup, moved })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// What a change needs and does not find, so that it would do nothing.
    pub fn lacks_for(&self, change: &JournalChange) -> Option<&'static str> {
        match change {
            JournalChange::Locked(_) | JournalChange::Move | JournalChange::MoveFolder => {
                (!self.has_journal()).then_some("journal")
            }
            JournalChange::Restore => self.backup.lock().is_none().then_some("backup"),
            _ => None,
        }
    }

    /// For a change that [stops the agents](JournalChange::stops_agents), none may be running.
    pub fn change_journal(&self, change: &JournalChange) -> Result<(), BoxError> {
        let file = self.journal();
        let sql = |statements: &str| Connection::open(&file)?.execute_batch(statements);
        if *change != JournalChange::BackUp {
            self.unlock_journal();
        }
        if change.stops_agents() {
            if !self.has_journal() {
                return Err("there is none before the first payment".into());
            }
            // Folds the write-ahead log in, so that it cannot undo the damage.
            drop(sql("PRAGMA wal_checkpoint(TRUNCATE)"));
        }
        match change {
            JournalChange::Delete => {
                fs::remove_dir_all(self.path())?;
                fs::create_dir(self.path())?;
            }
            JournalChange::Empty => fs::write(&file, "")?,
            JournalChange::Truncate => {
                let half = fs::metadata(&file)?.len() / 2;
                fs::OpenOptions::new().write(true).open(&file)?.set_len(half)?;
            }
            JournalChange::Garble => fs::write(&file, "This is not a database. ".repeat(200))?,
            JournalChange::NewerFormat => sql("PRAGMA user_version = 1000")?,
            JournalChange::Sql(statements) => sql(statements)?,
            JournalChange::Locked(span) => self.lock_journal(span.0)?,
            JournalChange::Move => self.move_database()?,
            JournalChange::MoveFolder => self.move_folder()?,
            JournalChange::BackUp => *self.backup.lock() = Some(self.copy_of(self.path())?),
            JournalChange::Restore => {
                let Some(backup) = &*self.backup.lock() else { return Ok(()) };
                let copy = self.copy_of(backup.path())?;
                self.move_folder()?;
                fs::rename(copy.path(), self.path())?;
            }
        }
        Ok(())
    }

    pub fn unlock_journal(&self) {
        self.lock.lock().take();
    }

    fn journal(&self) -> PathBuf {
        self.path().join(JOURNAL_FILE)
    }

    fn has_journal(&self) -> bool {
        self.journal().exists()
    }

    fn lock_journal(&self, duration: Duration) -> rusqlite::Result<()> {
        // Opening it would make an empty file, which is damage.
        if !self.has_journal() {
            return Ok(());
        }
        let connection = Connection::open(self.journal())?;
        connection.execute_batch("BEGIN IMMEDIATE")?;
        let lock = Arc::new(Mutex::new(Some(connection)));
        let held = Arc::downgrade(&lock);
        *self.lock.lock() = Some(lock);
        let time_is_up = tokio::time::sleep(duration);
        tokio::spawn(async move {
            time_is_up.await;
            if let Some(lock) = held.upgrade() {
                lock.lock().take();
            }
        });
        Ok(())
    }

    fn move_database(&self) -> io::Result<()> {
        let aside = self.folder_beside()?;
        for suffix in ["", "-wal", "-shm"] {
            let name = format!("{JOURNAL_FILE}{suffix}");
            if self.path().join(&name).exists() {
                fs::rename(self.path().join(&name), aside.path().join(&name))?;
            }
        }
        self.moved.lock().push(aside);
        Ok(())
    }

    fn move_folder(&self) -> io::Result<()> {
        let aside = self.folder_beside()?;
        if self.path().exists() {
            fs::rename(self.path(), aside.path().join("home"))?;
        }
        self.moved.lock().push(aside);
        Ok(())
    }

    fn copy_of(&self, folder: &Path) -> io::Result<TempDir> {
        let copy = self.folder_beside()?;
        if folder.exists() {
            copy_contents(folder, copy.path())?;
        }
        Ok(copy)
    }

    /// On the home's file system, so that a rename reaches it.
    fn folder_beside(&self) -> io::Result<TempDir> {
        private_folder(self.path().parent().ok_or(io::ErrorKind::NotFound)?)
    }
}

fn private_folder(parent: &Path) -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.prefix("stellarsight-sim-");
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.tempdir_in(parent)
}

fn copy_contents(from: &Path, to: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let target = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            fs::create_dir(&target)?;
            fs::set_permissions(&target, entry.metadata()?.permissions())?;
            copy_contents(&entry.path(), &target)?;
        } else {
            fs::copy(entry.path(), &target)?;
        }
    }
    Ok(())
}
