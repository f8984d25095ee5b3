//! An answer's bytes: in memory while they are few, and otherwise in a file beside the journal.
//!
//! A file takes bytes while SQLite is locked, is read by range at the cost of that range, and is
//! itself what a caller is given, so no answer is on the disk twice.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, Ordering},
    },
};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{Threading, private};

/// An answer's bytes, which may still be arriving. Clones share them.
#[derive(Clone)]
pub struct Content {
    place: Place,
    /// Set where this handle stays as long as the content was at one moment.
    fixed_length: Option<u64>,
}

#[derive(Clone)]
enum Place {
    Memory(Bytes),
    Spool(Arc<Shared>),
}

/// The writing end of a [`Content`], which ends when this is dropped.
pub struct Spool(Arc<Shared>);

pub(crate) type Naming = Box<dyn FnOnce() -> PathBuf + Send>;

struct Shared {
    /// Chosen when the file is first needed, which for most answers is never.
    path: LazyLock<PathBuf, Naming>,
    threading: Threading,
    /// Created by the first flush.
    file: Mutex<Option<File>>,
    extent: watch::Sender<Extent>,
    /// Whether the file outlives its last handle.
    is_kept: AtomicBool,
}

#[derive(Default)]
struct Extent {
    on_disk: u64,
    /// What follows the file's end.
    tail: Vec<Bytes>,
    length: u64,
    has_ended: bool,
}

impl Spool {
    pub(crate) fn new(naming: Naming, threading: Threading) -> Self {
        let path = LazyLock::new(naming);
        let (file, extent, is_kept) = Default::default();
        Self(Arc::new(Shared { path, threading, file, extent, is_kept }))
    }

    /// Readers get the bytes at once. The disk gets them with [`Content::flush`].
    pub fn push(&self, chunk: Bytes) {
        self.0.extent.send_modify(|extent| {
            extent.length += chunk.len() as u64;
            extent.tail.push(chunk);
        });
    }

    pub fn content(&self) -> Content {
        Content { place: Place::Spool(Arc::clone(&self.0)), fixed_length: None }
    }
}

impl Drop for Spool {
    fn drop(&mut self) {
        self.0.extent.send_modify(|extent| extent.has_ended = true);
    }
}

impl Content {
    pub(crate) fn open(path: PathBuf, threading: Threading) -> io::Result<Self> {
        let file = File::open(&path)?;
        let length = file.metadata()?.len();
        let extent = Extent { on_disk: length, tail: Vec::new(), length, has_ended: true };
        let (file, extent) = (Mutex::new(Some(file)), watch::Sender::new(extent));
        let path = LazyLock::new(Box::new(|| path) as Naming);
        let shared = Shared { path, threading, file, extent, is_kept: true.into() };
        Ok(Self { place: Place::Spool(Arc::new(shared)), fixed_length: None })
    }

    /// How many bytes there are by now.
    pub fn length(&self) -> u64 {
        self.fixed_length.unwrap_or_else(|| match &self.place {
            Place::Memory(bytes) => bytes.len() as u64,
            Place::Spool(shared) => shared.extent.borrow().length,
        })
    }

    /// Whether more may yet arrive.
    pub(crate) fn is_growing(&self) -> bool {
        matches!(&self.place, Place::Spool(shared) if !shared.extent.borrow().has_ended)
    }

    /// What has arrived by now, and never more.
    pub fn so_far(&self) -> Self {
        Self { place: self.place.clone(), fixed_length: Some(self.length()) }
    }

    /// Waits for a byte at `offset`. `false` where the content ends before it.
    pub async fn reaches(&self, offset: u64) -> bool {
        if let (Place::Spool(shared), None) = (&self.place, self.fixed_length) {
            let mut extent = shared.extent.subscribe();
            drop(extent.wait_for(|extent| extent.length > offset || extent.has_ended).await);
        }
        self.length() > offset
    }

    /// Up to `length` bytes from `offset`, of those that have arrived.
    pub async fn read(&self, offset: u64, length: usize) -> io::Result<Bytes> {
        let end = self.length().min(offset.saturating_add(length as u64));
        let offset = offset.min(end);
        let shared = match &self.place {
            Place::Memory(bytes) => return Ok(bytes.slice(offset as usize..end as usize)),
            Place::Spool(shared) => shared,
        };
        let (on_disk, from_tail) = {
            let extent = shared.extent.borrow();
            (extent.on_disk, extent.tail_between(offset, end))
        };
        if offset >= on_disk {
            return Ok(from_tail);
        }
        let reading = move |shared: &Shared| {
            let mut bytes = shared.read(offset, end.min(on_disk) - offset)?;
            bytes.extend_from_slice(&from_tail);
            Ok(bytes.into())
        };
        shared.off_the_runtime(reading).await
    }

    /// Writes what is only in memory to the file. After a failure it is still in memory.
    pub async fn flush(&self) -> io::Result<()> {
        match &self.place {
            Place::Spool(shared) if self.unflushed() > 0 => {
                shared.off_the_runtime(Shared::flush).await
            }
            _ => Ok(()),
        }
    }

    /// How many bytes only this process has.
    pub fn unflushed(&self) -> u64 {
        match &self.place {
            Place::Memory(bytes) => bytes.len() as u64,
            Place::Spool(shared) => {
                let extent = shared.extent.borrow();
                extent.length - extent.on_disk
            }
        }
    }

    /// All of it, where none is in a file.
    pub fn in_memory(&self) -> Option<Bytes> {
        match &self.place {
            Place::Memory(bytes) => Some(bytes.clone()),
            Place::Spool(shared) => {
                let length = self.length();
                let extent = shared.extent.borrow();
                (extent.on_disk == 0).then(|| extent.tail_between(0, length))
            }
        }
    }

    /// The file, once it holds some of the bytes.
    pub fn path(&self) -> Option<&Path> {
        let Place::Spool(shared) = &self.place else { return None };
        (shared.extent.borrow().on_disk > 0).then(|| shared.path.as_path())
    }

    /// Lets the file outlive this process.
    pub fn keep(&self) {
        if let Place::Spool(shared) = &self.place {
            shared.is_kept.store(true, Ordering::Relaxed);
        }
    }
}

impl From<Bytes> for Content {
    fn from(bytes: Bytes) -> Self {
        Self { place: Place::Memory(bytes), fixed_length: None }
    }
}

impl Default for Content {
    fn default() -> Self {
        Bytes::new().into()
    }
}

impl Extent {
    /// The part of the range that lies past the file's end.
    fn tail_between(&self, offset: u64, end: u64) -> Bytes {
        let mut pieces = Vec::new();
        let mut start = self.on_disk;
        for chunk in &self.tail {
            let within = |at: u64| at.saturating_sub(start).min(chunk.len() as u64) as usize;
            if within(offset) < within(end) {
                pieces.push(chunk.slice(within(offset)..within(end)));
            }
            start += chunk.len() as u64;
        }
        match &pieces[..] {
            [one] => one.clone(),
            several => several.concat().into(),
        }
    }
}

impl Shared {
    async fn off_the_runtime<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        if self.threading == Threading::Inline {
            return work(self);
        }
        let shared = Arc::clone(self);
        tokio::task::spawn_blocking(move || work(&shared)).await?
    }

    fn read(&self, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        let file = self.file.lock();
        let mut file = file.as_ref().ok_or(io::ErrorKind::NotFound)?;
        file.seek(SeekFrom::Start(offset))?;
        let mut bytes = Vec::with_capacity(length as usize);
        match file.take(length).read_to_end(&mut bytes)? as u64 == length {
            true => Ok(bytes),
            false => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }

    fn flush(&self) -> io::Result<()> {
        let mut file = self.file.lock();
        let file = match &mut *file {
            Some(file) => file,
            none => {
                self.path.parent().map_or(Ok(()), private::create_folder)?;
                none.insert(private::create_read_only(&self.path)?)
            }
        };
        let (on_disk, tail) = {
            let extent = self.extent.borrow();
            (extent.on_disk, extent.tail.clone())
        };
        // An earlier write may have failed half way, and is then written over.
        file.seek(SeekFrom::Start(on_disk))?;
        for chunk in &tail {
            file.write_all(chunk)?;
        }
        self.extent.send_if_modified(|extent| {
            let flushed = extent.tail.drain(..tail.len());
            extent.on_disk += flushed.map(|chunk| chunk.len() as u64).sum::<u64>();
            false
        });
        Ok(())
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if self.file.get_mut().take().is_some() && !*self.is_kept.get_mut() {
            // A leftover is swept once it is old.
            let _ = fs::remove_file(&*self.path);
        }
    }
}
