//! Where `pay` writes an answer as it arrives: a file, a pipe, or as harmless text a terminal.

use std::{
    fs::{self, File},
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use stellarsight_core::text;
use stellarsight_rejection::Rejection;
use stellarsight_wallet::{Answer, Bytes, Charset, Follower, TextDecoder};
use tokio::time::Instant;

use super::terminal;
use crate::tools::bad_request;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

pub(super) enum Sink {
    File(OutputFile),
    Pipe,
    Terminal,
}

/// It is opened before anything is paid, and left as it was until there is an answer for it.
pub(super) struct OutputFile {
    file: Arc<File>,
    path: PathBuf,
    is_new: bool,
}

/// What was written of an answer.
#[derive(Default)]
pub(super) struct Written {
    pub bytes: u64,
    /// A terminal was spared the rest.
    pub is_binary: bool,
    /// Whether there was an answer, however short.
    pub has_answer: bool,
}

impl Sink {
    pub(super) fn open(output: Option<&Path>) -> Result<Self, Rejection> {
        let Some(path) = output.filter(|path| *path != Path::new("-")) else {
            return Ok(if io::stdout().is_terminal() { Self::Terminal } else { Self::Pipe });
        };
        let is_new = path.symlink_metadata().is_err();
        let file = File::options().write(true).create(true).truncate(false).open(path).map_err(
            |error| {
                bad_request(format!("`--output` {} cannot be written: {error}.", text::path(path)))
            },
        )?;
        Ok(Self::File(OutputFile { file: file.into(), path: path.into(), is_new }))
    }

    pub(super) fn path(&self) -> Option<&Path> {
        match self {
            Self::File(output) => Some(&output.path),
            Self::Pipe | Self::Terminal => None,
        }
    }

    pub(super) async fn write(
        &self,
        mut follower: Follower,
        written: &mut Written,
    ) -> io::Result<()> {
        let (mut decoder, mut shown_at) = (None, Instant::now());
        while let Some(chunk) = follower.chunk().await? {
            let (Some(answer), length) = (follower.answer().await, chunk.len() as u64) else {
                break;
            };
            if !std::mem::replace(&mut written.has_answer, true) {
                terminal::end_status();
                self.clear()?;
            }
            let chunk = match self {
                Self::Terminal => as_text(&answer, &mut decoder, &chunk),
                _ => Some(chunk),
            };
            let Some(chunk) = chunk else {
                written.is_binary = true;
                return Ok(());
            };
            self.put(chunk).await?;
            written.bytes += length;
            if self.path().is_some() && shown_at.elapsed() >= PROGRESS_INTERVAL {
                terminal::progress(&progress(written.bytes, answer.announced_size()));
                shown_at = Instant::now();
            }
        }
        if !written.has_answer && follower.answer().await.is_some_and(|it| !it.is_incomplete()) {
            written.has_answer = true;
            self.clear()?;
        }
        Ok(())
    }

    /// Takes away a file that was made for an answer that never came.
    pub(super) fn close(&self, written: &Written) {
        if let Self::File(OutputFile { path, is_new: true, .. }) = self
            && !written.has_answer
        {
            drop(fs::remove_file(path));
        }
    }

    fn clear(&self) -> io::Result<()> {
        match self {
            Self::File(OutputFile { file, .. }) if file.metadata()?.is_file() => file.set_len(0),
            _ => Ok(()),
        }
    }

    /// On another thread, so that a slow reader never holds up the download.
    async fn put(&self, chunk: Bytes) -> io::Result<()> {
        let file = match self {
            Self::File(output) => Some(Arc::clone(&output.file)),
            Self::Pipe | Self::Terminal => None,
        };
        let writing = move || match file {
            Some(file) => (&*file).write_all(&chunk),
            None => terminal::print_bytes(&chunk),
        };
        tokio::task::spawn_blocking(writing).await?
    }
}

/// Without whatever would move the cursor or hide text. `None` where it is not text.
fn as_text(answer: &Answer, decoder: &mut Option<TextDecoder>, chunk: &[u8]) -> Option<Bytes> {
    let charset = || Charset::of(answer.content_type().as_deref(), chunk).unwrap_or_default();
    let mut text = decoder.get_or_insert_with(|| charset().decoder()).push(chunk)?;
    text.retain(|c| !text::is_hidden(c) && c != '\r');
    Some(text.into())
}

fn progress(bytes: u64, announced: Option<u64>) -> String {
    match announced.filter(|all| *all >= bytes.max(1)) {
        Some(all) => format!("{} of {} ({}%)", size(bytes), size(all), bytes * 100 / all),
        None => size(bytes),
    }
}

pub(super) fn size(bytes: u64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    match units.into_iter().find(|(shift, _)| bytes >> shift > 0) {
        Some((shift, unit)) => format!("{:.1} {unit}", bytes as f64 / (1u64 << shift) as f64),
        None => format!("{bytes} bytes"),
    }
}
