//! Creating, opening and migrating the journal, so that damage never reads as an empty one.

use std::{
    fs::{self, File, Metadata},
    io::{self, Read, Seek, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::{Connection, OpenFlags, config::DbConfig};
use rusqlite_migration::{M, Migrations};

use super::Fault;
use crate::settings::files;

/// The journal's name in the wallet's home.
pub const JOURNAL_FILE: &str = "journal.sqlite";
/// Locked while the journal is opened. It also holds the id of the last reservation, since SQLite
/// takes a write-ahead log that was cut or deleted for one that ended there.
const MARK_FILE: &str = "journal.mark";
pub(super) const TURNS_FOLDER: &str = "in-flight";

/// Append only: each released format must open in every later release.
const MIGRATIONS: &[M<'static>] = &[M::up(include_str!("schema-1.sql"))];
const FORMAT: i64 = MIGRATIONS.len() as i64;

/// Other processes hold the write lock for one disk flush at a time.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
const CACHE_KIB: i32 = 1024;
const STATEMENTS_CACHED: usize = 32;
/// A large answer must not leave a write-ahead log of its size behind.
const LOG_BYTES_KEPT: i64 = 8 * 1024 * 1024;

pub(super) struct JournalFile {
    pub(super) db: Connection,
    mark: File,
    path: PathBuf,
    opened: Metadata,
}

impl JournalFile {
    pub(super) fn open(home: &Path) -> Result<Self, Fault> {
        files::create_private_folder(&home.join(TURNS_FOLDER))?;
        let mut mark = files::private().create(true).open(home.join(MARK_FILE))?;
        mark.lock()?;
        let path = home.join(JOURNAL_FILE);
        if !path.try_exists()? {
            mark.set_len(0)?;
            create(&path)?;
        }
        let opened = path.metadata()?;
        if opened.len() == 0 {
            return Err(Fault::Damaged("the file is empty".into()));
        }
        let mut marked = [0; 8];
        let marked = mark.read_exact(&mut marked).map_or(0, |()| i64::from_be_bytes(marked));

        let mut db = connect(&path)?;
        match format_of(&db)? {
            ..=0 => return Err(Fault::Damaged("it has no format version".into())),
            format if format > FORMAT => return Err(Fault::Newer(format)),
            _ => migrate(&mut db)?,
        }
        let last: i64 =
            db.query_row("SELECT ifnull(max(id), 0) FROM payment", [], |row| row.get(0))?;
        if last < marked {
            return Err(Fault::Damaged(format!(
                "it ends at payment {last}, and {MARK_FILE} beside it knows of {marked}"
            )));
        }
        mark.unlock()?;
        Ok(Self { db, mark, path, opened })
    }

    /// Whether the path still names the file that was opened, no shorter and in our format.
    pub(super) fn is_current(&self) -> bool {
        let now = self.path.metadata();
        now.is_ok_and(|now| same_file(&now, &self.opened) && now.len() >= self.opened.len())
            && format_of(&self.db).is_ok_and(|format| format == FORMAT)
    }

    /// A [`transaction`] that is on the disk when this returns.
    pub(super) fn durably<T>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<T> {
        self.db.execute_batch("PRAGMA synchronous = FULL")?;
        let done = transaction(&self.db, work);
        self.db.execute_batch("PRAGMA synchronous = NORMAL")?;
        done
    }

    /// Called after the durable commit, so the mark can trail the journal but never lead it.
    pub(super) fn mark(&self, payment: i64) -> io::Result<()> {
        (&self.mark).rewind()?;
        (&self.mark).write_all(&payment.to_be_bytes())
    }
}

/// Takes the write lock first, so that what `work` reads still holds when it writes.
pub(super) fn transaction<T>(
    db: &Connection,
    work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
) -> rusqlite::Result<T> {
    let run = |sql| db.prepare_cached(sql)?.execute([]);
    run("BEGIN IMMEDIATE")?;
    let done = work(db).and_then(|value| run("COMMIT").map(|_| value));
    if !db.is_autocommit() {
        run("ROLLBACK")?;
    }
    done
}

/// The journal appears under its name only once whole, so an empty file there is always damage.
fn create(path: &Path) -> Result<(), Fault> {
    let beside = |suffix: &str| path.with_file_name(format!("{JOURNAL_FILE}{suffix}"));
    for leftover in [".new", ".new-journal", ".new-wal", ".new-shm", "-wal", "-shm"].map(beside) {
        match fs::remove_file(leftover) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
            _ => {}
        }
    }
    let draft = beside(".new");
    drop(files::private().create_new(true).open(&draft)?);
    let mut db = connect(&draft)?;
    db.execute_batch("PRAGMA synchronous = OFF")?;
    migrate(&mut db)?;
    db.execute_batch("PRAGMA journal_mode = WAL")?;
    db.close().map_err(|(_, error)| error)?;
    files::private().open(&draft)?.sync_all()?;
    // SQLite flushes the folder, and with it this rename, when it first flushes its log.
    Ok(fs::rename(draft, path)?)
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = Connection::open_with_flags(path, flags)?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    db.set_prepared_statement_cache_capacity(STATEMENTS_CACHED);
    // Else a query on a table with a partial index is planned anew for each value bound to it.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    // `fullfsync`: on macOS a plain fsync stops at the drive's cache.
    db.execute_batch(&format!(
        "PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY;
         PRAGMA cache_size = -{CACHE_KIB}; PRAGMA journal_size_limit = {LOG_BYTES_KEPT}"
    ))?;
    Ok(db)
}

fn format_of(db: &Connection) -> rusqlite::Result<i64> {
    db.prepare_cached("PRAGMA user_version")?.query_row([], |row| row.get(0))
}

fn migrate(db: &mut Connection) -> Result<(), Fault> {
    Migrations::from_slice(MIGRATIONS).to_latest(db).map_err(|error| match error {
        rusqlite_migration::Error::RusqliteError { err, .. } => err.into(),
        error => Fault::Other(error.to_string()),
    })
}

#[cfg(unix)]
pub(super) fn same_file(a: &Metadata, b: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    (a.dev(), a.ino()) == (b.dev(), b.ino())
}

#[cfg(not(unix))]
pub(super) fn same_file(a: &Metadata, b: &Metadata) -> bool {
    a.created().ok() == b.created().ok()
}
