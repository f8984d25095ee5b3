//! A request's body, which can be sent more than once.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use bytes::Bytes;
use futures_util::{TryStreamExt, stream::BoxStream};

/// One pass over a body that is too large to hold.
pub type Chunks = BoxStream<'static, io::Result<Bytes>>;

/// A request's body.
#[derive(Clone)]
pub enum Outgoing {
    Whole(Bytes),
    /// Each call of `open` gives the same `length` bytes, or ends in an error.
    Streamed {
        length: u64,
        open: Arc<dyn Fn() -> Chunks + Send + Sync>,
    },
}

impl Outgoing {
    /// Gives a way to ask whether the latest sending came to the body's end.
    pub fn watch(&mut self) -> impl Fn() -> bool + use<> {
        let unsent = Arc::new(AtomicU64::new(0));
        if let Self::Streamed { length, open } = self {
            let (length, unwatched, unsent) = (*length, Arc::clone(open), Arc::clone(&unsent));
            *open = Arc::new(move || {
                unsent.store(length, Relaxed);
                let unsent = Arc::clone(&unsent);
                Box::pin(unwatched().inspect_ok(move |chunk| {
                    unsent.fetch_sub(chunk.len() as u64, Relaxed);
                }))
            });
        }
        move || unsent.load(Relaxed) == 0
    }

    /// All of it in memory, for a transport that has no socket to stream to.
    pub async fn collect(self) -> io::Result<Bytes> {
        match self {
            Self::Whole(bytes) => Ok(bytes),
            Self::Streamed { open, .. } => Ok(open().map_ok(Vec::from).try_concat().await?.into()),
        }
    }
}

impl Default for Outgoing {
    fn default() -> Self {
        Self::Whole(Bytes::new())
    }
}

impl From<Bytes> for Outgoing {
    fn from(bytes: Bytes) -> Self {
        Self::Whole(bytes)
    }
}
