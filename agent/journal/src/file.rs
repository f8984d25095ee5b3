//! Creating, opening and migrating the journal, so that damage never reads as an empty one.
//!
//! Nothing here waits for another process: a lock that is held is a fault, and is tried again.

use std::{
    fs::{self, File, Metadata},
    io::{self, Read, Seek, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::{Connection, OpenFlags, config::DbConfig};
use stellarsight_core::cause::JournalFault;

use crate::{
    backlog::Backlog,
    fault::{Fault, Result},
    issued::Issued,
    private,
};

/// The journal's name in the wallet's home.
pub const JOURNAL_FILE: &str = "journal.sqlite";
/// Locked while the journal is created. It also holds the id of the last reservation, since SQLite
/// takes a write-ahead log that was cut or deleted for one that ended there.
const MARK_FILE: &str = "journal.mark";

/// Append only: each released format must open in every later release.
const MIGRATIONS: [&str; 2] = [include_str!("schema-1.sql"), include_str!("schema-2.sql")];
const FORMAT: i64 = MIGRATIONS.len() as i64;

const ID_PLAUSIBLE_MAX: i64 = 1 << 48;
const CACHE_KIB: i32 = 1024;
const STATEMENTS_CACHED: usize = 48;
/// A large answer must not leave a write-ahead log of its size behind.
const LOG_BYTES_KEPT: i64 = 8 * 1024 * 1024;

/// The journal's place, and the connection to whichever file is there now.
pub(crate) struct Home {
    folder: PathBuf,
    open: Option<JournalFile>,
    pub(crate) issued: Issued,
    pub(crate) backlog: Backlog,
}

pub(crate) struct JournalFile {
    pub(crate) db: Connection,
    mark: File,
    path: PathBuf,
    opened: Metadata,
}

impl Home {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self { folder, open: None, issued: Issued::default(), backlog: Backlog::default() }
    }

    /// The journal, created if there is none.
    pub(crate) fn journal(&mut self) -> Result<&JournalFile> {
        // A long-lived process must not go on with a file that was moved, replaced, cut or migrated.
        let file = match self.open.take().filter(JournalFile::is_current) {
            Some(file) => file,
            None => JournalFile::open(&self.folder)?,
        };
        Ok(self.open.insert(file))
    }

    /// The journal, if there is one.
    pub(crate) fn existing_journal(&mut self) -> Result<Option<&JournalFile>> {
        if !self.folder.join(JOURNAL_FILE).try_exists()? {
            self.close();
            return Ok(None);
        }
        self.journal().map(Some)
    }

    /// After a fault of the file's own, the next job opens it afresh.
    pub(crate) fn recovering<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let done = work(self);
        if matches!(&done, Err(Fault(fault)) if *fault != JournalFault::Locked) {
            self.close();
        }
        done
    }

    fn close(&mut self) {
        self.open = None;
    }
}

impl JournalFile {
    fn open(folder: &Path) -> Result<Self> {
        private::create_folder(folder)?;
        let mark = private::file().create(true).open(folder.join(MARK_FILE))?;
        let path = folder.join(JOURNAL_FILE);
        if !path.try_exists()? {
            mark.try_lock()?;
            if !path.try_exists()? {
                create(&path, marked_id(&mark))?;
            }
            mark.unlock()?;
        }
        let opened = path.metadata()?;
        if opened.len() == 0 {
            return Err(Fault::damaged("the file is empty"));
        }
        // Read before the journal, which is then at least as new.
        let marked = marked_id(&mark);
        let file = Self { db: connect(&path)?, mark, path, opened };
        match format_of(&file.db)? {
            ..=0 => return Err(Fault::damaged("it has no format version")),
            FORMAT => {}
            format if format > FORMAT => return Err(Fault(JournalFault::NewerFormat { format })),
            _ => file.durably(migrate)?,
        }
        let last = last_id(&file.db)?;
        if last < marked {
            return Err(Fault::damaged(format!(
                "it ends at payment {last}, and {MARK_FILE} beside it knows of {marked}"
            )));
        }
        Ok(file)
    }

    /// Whether the path still names the file that was opened, no shorter and in our format.
    fn is_current(&self) -> bool {
        let is_whole =
            |now: Metadata| private::is_same(&now, &self.opened) && now.len() >= self.opened.len();
        self.path.metadata().is_ok_and(is_whole)
            && format_of(&self.db).is_ok_and(|format| format == FORMAT)
    }

    /// Takes the write lock first, so that what `work` reads still holds when it writes.
    pub(crate) fn write<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        transaction(&self.db, "BEGIN IMMEDIATE", work)
    }

    /// Gives all of `work` one state of the journal, and waits for no writer.
    pub(crate) fn read<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        transaction(&self.db, "BEGIN", work)
    }

    /// A [`write`](Self::write) that is on the disk when this returns.
    pub(crate) fn durably<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.db.execute_batch("PRAGMA synchronous = FULL")?;
        let done = self.write(work);
        self.db.execute_batch("PRAGMA synchronous = NORMAL")?;
        done
    }

    /// Called after the durable commit, so the mark can trail the journal but never lead it.
    pub(crate) fn mark(&self, id: i64) -> io::Result<()> {
        (&self.mark).rewind()?;
        (&self.mark).write_all(&id.to_be_bytes())
    }
}

/// The last id that this journal, or the one that it replaced, gave out.
pub(crate) fn last_id(db: &Connection) -> Result<i64> {
    let sql = "SELECT max(id_floor, (SELECT ifnull(max(id), 0) FROM payment)) FROM journal";
    Ok(db.prepare_cached(sql)?.query_row([], |row| row.get(0))?)
}

/// Zero for a mark that is missing or nonsense: it only helps to notice damage.
fn marked_id(mut mark: &File) -> i64 {
    let mut bytes = [0; 8];
    let read = mark.rewind().and_then(|()| mark.read_exact(&mut bytes));
    let id = read.map_or(0, |()| i64::from_be_bytes(bytes));
    if (0..=ID_PLAUSIBLE_MAX).contains(&id) { id } else { 0 }
}

fn transaction<T>(
    db: &Connection,
    begin: &str,
    work: impl FnOnce(&Connection) -> Result<T>,
) -> Result<T> {
    let run = |sql| db.prepare_cached(sql)?.execute([]);
    run(begin)?;
    let done = work(db).and_then(|value| {
        run("COMMIT")?;
        Ok(value)
    });
    if !db.is_autocommit() {
        run("ROLLBACK")?;
    }
    done
}

/// The journal appears under its name only once whole, so an empty file there is always damage.
fn create(path: &Path, id_floor: i64) -> Result<()> {
    let beside = |suffix: &str| path.with_file_name(format!("{JOURNAL_FILE}{suffix}"));
    for leftover in [".new", ".new-journal", ".new-wal", ".new-shm", "-wal", "-shm"].map(beside) {
        match fs::remove_file(leftover) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
            _ => {}
        }
    }
    let draft = beside(".new");
    drop(private::file().create_new(true).open(&draft)?);
    let db = connect(&draft)?;
    db.execute_batch("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")?;
    transaction(&db, "BEGIN", migrate)?;
    db.execute("UPDATE journal SET id_floor = ?", [id_floor])?;
    db.execute_batch("PRAGMA journal_mode = WAL")?;
    db.close().map_err(|(_, error)| error)?;
    private::file().open(&draft)?.sync_all()?;
    // SQLite flushes the folder, and with it this rename, when it first flushes its log.
    Ok(fs::rename(draft, path)?)
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = Connection::open_with_flags(path, flags)?;
    db.busy_timeout(Duration::ZERO)?;
    db.set_prepared_statement_cache_capacity(STATEMENTS_CACHED);
    // Else a query on a table with a partial index is planned anew for each value bound to it.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    // `fullfsync`: on macOS a plain fsync stops at the drive's cache.
    db.execute_batch(&format!(
        "PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY;
         PRAGMA foreign_keys = ON; PRAGMA cache_size = -{CACHE_KIB};
         PRAGMA journal_size_limit = {LOG_BYTES_KEPT}"
    ))?;
    Ok(db)
}

fn format_of(db: &Connection) -> rusqlite::Result<i64> {
    db.prepare_cached("PRAGMA user_version")?.query_row([], |row| row.get(0))
}

/// Runs inside one transaction, so a kill leaves the earlier format whole. The format is read
/// again there, since another process may have migrated meanwhile.
fn migrate(db: &Connection) -> Result<()> {
    let done = format_of(db)?;
    for (format, migration) in (1..).zip(MIGRATIONS).filter(|(format, _)| *format > done) {
        db.execute_batch(migration)?;
        db.pragma_update(None, "user_version", format)?;
    }
    Ok(())
}
