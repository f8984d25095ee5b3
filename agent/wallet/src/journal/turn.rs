//! One call at a time works on a purchase, across all processes.
//!
//! The lock is the operating system's, so a crash frees it at once and no lease has to run out.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::PathBuf,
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
        take_turn(path).await.map_err(|error| self.unavailable(&error.into()))
    }
}

async fn take_turn(path: PathBuf) -> io::Result<Turn> {
    let mut pause = PAUSE_MIN;
    loop {
        let file = files::private().create(true).open(&path)?;
        while let Err(refusal) = file.try_lock() {
            if let TryLockError::Error(error) = refusal {
                return Err(error);
            }
            tokio::time::sleep(pause).await;
            pause = PAUSE_MAX.min(pause * 2);
        }
        // The last holder may have removed this file between our opening and our locking it.
        let locked = file.metadata()?;
        if path.metadata().is_ok_and(|named| same_file(&named, &locked)) {
            return Ok(Turn { _locked: file, path });
        }
        // Others wait on the removed file too. The budget lets a timeout end even an endless chase.
        drop(file);
        tokio::task::coop::consume_budget().await;
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        // Only Unix can tell a removed file from its successor. A leftover file is harmless.
        if cfg!(unix) {
            let _ = fs::remove_file(&self.path);
        }
    }
}
