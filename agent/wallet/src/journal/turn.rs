//! One call at a time works on a purchase, across all processes.
//!
//! The lock is the operating system's, so a crash frees it at once and no lease has to run out.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use stellarsight_x402::Rejection;

use super::{
    Digest, Journal,
    file::{TURNS_FOLDER, same_file},
};
use crate::settings::files;

const PAUSE_MIN: Duration = Duration::from_millis(1);
const PAUSE_MAX: Duration = Duration::from_millis(50);

/// The right to work on one purchase, until dropped.
pub(crate) struct Turn {
    _locked: File,
    path: PathBuf,
}

impl Journal {
    /// Waits until no other call, in any process, is working on this purchase.
    pub(crate) async fn turn(&self, purchase: &Digest) -> Result<Turn, Rejection> {
        let path = self.home.join(TURNS_FOLDER).join(hex::encode(purchase));
        let mut pause = PAUSE_MIN;
        loop {
            match try_turn(&path).map_err(|error| self.unavailable(&error.into()))? {
                Some(turn) => return Ok(turn),
                None => tokio::time::sleep(pause).await,
            }
            pause = PAUSE_MAX.min(pause * 2);
        }
    }
}

fn try_turn(path: &Path) -> io::Result<Option<Turn>> {
    let file = files::private().create(true).open(path)?;
    match file.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => return Ok(None),
        Err(TryLockError::Error(error)) => return Err(error),
    }
    // The last holder may have removed this file between our opening and our locking it.
    let locked = file.metadata()?;
    let is_current = path.metadata().is_ok_and(|named| same_file(&named, &locked));
    Ok(is_current.then(|| Turn { _locked: file, path: path.to_owned() }))
}

impl Drop for Turn {
    fn drop(&mut self) {
        // Only Unix can tell a removed file from its successor. A leftover file is harmless.
        if cfg!(unix) {
            let _ = fs::remove_file(&self.path);
        }
    }
}
