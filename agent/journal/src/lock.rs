//! Lets a repeat wait for the call that is working on its purchase, in any process.
//!
//! Paying once does not rest on this lock, so it may be broken. It is the operating system's, which
//! frees it at once in a crash. A holder that is only stopped shows by its missing heartbeat.

use std::{
    fs::{self, File, Metadata, TryLockError},
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use stellarsight_core::{Cause, Purchase};
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use crate::{journal::Journal, private};

const FOLDER: &str = "in-flight";
/// The holder lengthens its file by a byte this often.
const HEARTBEAT: Duration = Duration::from_secs(1);
/// After this long without one, a waiting call takes the lock.
const STOPPED_AFTER: Duration = Duration::from_secs(3);
const PAUSE_MIN: Duration = Duration::from_millis(1);
const PAUSE_MAX: Duration = Duration::from_millis(50);

/// The right to work on one purchase, until dropped.
pub struct PurchaseLock {
    file: Arc<File>,
    path: PathBuf,
    opened: Metadata,
    _heartbeat: AbortOnDropHandle<()>,
}

enum Attempt {
    Taken(PurchaseLock),
    /// With the holder's file as it is now.
    Held(Metadata),
}

impl Journal {
    /// Waits until no other call is working on this purchase.
    pub async fn lock(&self, purchase: &Purchase) -> Result<PurchaseLock, Cause> {
        wait_for(&self.lock_path(purchase)).await.map_err(|error| self.unavailable(error.into()))
    }

    /// `None` while another call is working on this purchase.
    pub fn try_lock(&self, purchase: &Purchase) -> Result<Option<PurchaseLock>, Cause> {
        match attempt(&self.lock_path(purchase)) {
            Ok(Attempt::Taken(lock)) => Ok(Some(lock)),
            Ok(Attempt::Held(_)) => Ok(None),
            Err(error) => Err(self.unavailable(error.into())),
        }
    }

    /// Whether a call is working on this purchase.
    pub fn is_locked(&self, purchase: &Purchase) -> bool {
        let file = File::open(self.lock_path(purchase));
        file.is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    fn lock_path(&self, purchase: &Purchase) -> PathBuf {
        self.folder().join(FOLDER).join(hex::encode(purchase.lock_name()))
    }
}

async fn wait_for(path: &Path) -> io::Result<PurchaseLock> {
    let mut pause = PAUSE_MIN;
    let mut last_beat: Option<(Metadata, Instant)> = None;
    loop {
        let holder = match attempt(path)? {
            Attempt::Taken(lock) => return Ok(lock),
            Attempt::Held(holder) => holder,
        };
        match &last_beat {
            Some((seen, at)) if private::is_same(seen, &holder) && seen.len() == holder.len() => {
                if at.elapsed() >= STOPPED_AFTER {
                    remove(path, &holder);
                }
            }
            _ => last_beat = Some((holder, Instant::now())),
        }
        sleep(pause).await;
        pause = PAUSE_MAX.min(pause * 2);
    }
}

/// None of these system calls waits for another process.
fn attempt(path: &Path) -> io::Result<Attempt> {
    let open = || private::file().create(true).open(path);
    let file = match (open(), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == io::ErrorKind::NotFound => {
            private::create_folder(folder)?;
            open()?
        }
        (opened, _) => opened?,
    };
    let opened = file.metadata()?;
    match file.try_lock() {
        // The last holder may have removed this file between our opening and our locking it.
        Ok(()) if private::is_at(path, &opened) => {}
        Ok(()) | Err(TryLockError::WouldBlock) => return Ok(Attempt::Held(opened)),
        Err(TryLockError::Error(error)) => return Err(error),
    }
    let file = Arc::new(file);
    let _heartbeat = AbortOnDropHandle::new(tokio::spawn(beat(Arc::clone(&file))));
    Ok(Attempt::Taken(PurchaseLock { file, path: path.to_owned(), opened, _heartbeat }))
}

async fn beat(file: Arc<File>) {
    for beats in 1.. {
        sleep(HEARTBEAT).await;
        // Without a heartbeat a repeat only stops waiting early.
        let _ = file.set_len(beats);
    }
}

/// Leaves the file of a later holder alone. A leftover file is harmless.
fn remove(path: &Path, opened: &Metadata) {
    if private::is_at(path, opened) {
        let _ = fs::remove_file(path);
    }
}

impl PurchaseLock {
    /// Whether its file was taken away, so that another call may have worked on the purchase too.
    pub fn is_broken(&self) -> bool {
        !private::is_at(&self.path, &self.opened)
    }
}

impl Drop for PurchaseLock {
    fn drop(&mut self) {
        // Only Unix can tell a removed file from its successor.
        if cfg!(unix) {
            remove(&self.path, &self.opened);
        }
        // The heartbeat's task may keep the file open a moment longer.
        let _ = self.file.unlock();
    }
}
