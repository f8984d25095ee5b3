//! Bytes to send, from memory or from a file that was checked and hashed.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    sync::Arc,
};

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use stellarsight_http::Chunks;

/// A file of this size at most is read once, and held.
pub(super) const HELD_BYTES_MAX: u64 = 256 * 1024;
const CHUNK_BYTES: u64 = 256 * 1024;

/// The content of a file or a field. A file comes from [`Wallet::open_file`](crate::Wallet::open_file).
#[derive(Clone)]
pub struct Source {
    place: Place,
    pub(super) length: u64,
    pub(super) hash: [u8; 32],
}

#[derive(Clone)]
enum Place {
    Memory(Bytes),
    File(Arc<Mutex<File>>),
}

impl Source {
    pub fn bytes(bytes: impl Into<Bytes>) -> Self {
        let bytes: Bytes = bytes.into();
        let (length, hash) = (bytes.len() as u64, Sha256::digest(&bytes).into());
        Self { place: Place::Memory(bytes), length, hash }
    }

    /// Reads the file through once, so it blocks.
    pub(super) fn of_file(mut file: File, length: u64) -> io::Result<Self> {
        file.rewind()?;
        if length <= HELD_BYTES_MAX {
            let mut bytes = Vec::new();
            file.take(HELD_BYTES_MAX).read_to_end(&mut bytes)?;
            return Ok(Self::bytes(bytes));
        }
        let mut hash = Sha256::new();
        let mut reader = io::BufReader::with_capacity(CHUNK_BYTES as usize, (&file).take(length));
        let length = io::copy(&mut reader, &mut hash)?;
        let hash = hash.finalize().into();
        Ok(Self { place: Place::File(Arc::new(Mutex::new(file))), length, hash })
    }

    /// A file that has changed ends in an error before its last chunk, so that no seller gets a
    /// whole request other than the one that names the purchase.
    pub(super) fn chunks(&self) -> Chunks {
        let file = match &self.place {
            Place::Memory(bytes) => return stream::iter([Ok(bytes.clone())]).boxed(),
            Place::File(file) => Arc::clone(file),
        };
        let pass =
            Pass { file, left: self.length, offset: 0, hash: Sha256::new(), expected: self.hash };
        let next = |pass: Pass| async { tokio::task::spawn_blocking(|| pass.next()).await? };
        stream::try_unfold(pass, next).boxed()
    }
}

/// One reading of a file.
struct Pass {
    file: Arc<Mutex<File>>,
    offset: u64,
    left: u64,
    hash: Sha256,
    expected: [u8; 32],
}

impl Pass {
    fn next(mut self) -> io::Result<Option<(Bytes, Self)>> {
        let wanted = self.left.min(CHUNK_BYTES);
        if wanted == 0 {
            return Ok(None);
        }
        let mut chunk = Vec::with_capacity(wanted as usize);
        {
            let mut file = self.file.lock();
            file.seek(SeekFrom::Start(self.offset))?;
            (&*file).take(wanted).read_to_end(&mut chunk)?;
        }
        self.hash.update(&chunk);
        (self.offset, self.left) = (self.offset + wanted, self.left - wanted);
        let differs = self.left == 0 && self.hash.clone().finalize()[..] != self.expected;
        if chunk.len() as u64 != wanted || differs {
            return Err(io::Error::other("the file changed while it was being sent"));
        }
        Ok(Some((chunk.into(), self)))
    }
}
