//! A seller's answer: its arrival, its keeping and its reading.

mod arrival;
mod charset;
mod download;
mod keeper;
mod redactor;
mod tap;

use std::{fmt, io, path::Path, sync::Arc};

use bytes::Bytes;
use http::{
    HeaderMap, HeaderName, HeaderValue,
    header::{CONTENT_ENCODING, CONTENT_TYPE},
};
use stellarsight_core::text;
use stellarsight_journal::Content;

pub(crate) use self::{
    arrival::{Arrival, Intake},
    keeper::Keeper,
    redactor::Redactor,
};
pub use self::{
    charset::{Charset, TextDecoder},
    download::Download,
    tap::{Follower, Tap},
};
use crate::Body;

const LABEL_CHARS_MAX: usize = 200;

/// What a seller sent: status, headers and bytes. It is untrusted data.
///
/// A large one lies on the disk, and is read from there by range. Clones share it.
#[derive(Clone, Default)]
pub struct Answer {
    pub(crate) status: u16,
    pub(crate) headers: Arc<HeaderMap>,
    pub(crate) content: Content,
    pub(crate) is_whole: bool,
    /// It delivers nothing, whatever its status says: an MCP server refuses under 200.
    pub(crate) is_refusal: bool,
    /// The size that the seller announced.
    pub(crate) announced: Option<u64>,
}

impl Answer {
    /// The seller's HTTP status, or 0 where it did not answer.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// All but cookies, the payment's own and those of the connection.
    pub fn headers(&self) -> &HeaderMap {
        &self.headers
    }

    pub fn content_type(&self) -> Option<String> {
        self.label(CONTENT_TYPE)
    }

    /// A content coding that could not be undone. The bytes are then as they came.
    pub fn content_encoding(&self) -> Option<String> {
        self.label(CONTENT_ENCODING)
    }

    /// How many bytes have arrived.
    pub fn size(&self) -> u64 {
        self.content.length()
    }

    /// How many bytes the seller said that it would send.
    pub fn announced_size(&self) -> Option<u64> {
        self.announced
    }

    /// Whether it began as a delivery, and broke off or has yet to end.
    pub fn is_incomplete(&self) -> bool {
        !self.is_whole && self.is_delivery()
    }

    pub(crate) fn is_delivery(&self) -> bool {
        (200..300).contains(&self.status) && !self.is_refusal
    }

    /// Up to `length` bytes from `offset`.
    pub async fn read(&self, offset: u64, length: usize) -> io::Result<Bytes> {
        self.content.read(offset, length).await
    }

    /// The read-only file of a long or binary answer, in the wallet's home. A free answer's is
    /// removed with its last handle, unless [`Wallet::keep`](crate::Wallet::keep) is called.
    pub fn file(&self) -> Option<&Path> {
        self.content.path().filter(|_| self.content.unflushed() == 0)
    }

    /// All of it in memory.
    pub async fn to_body(&self) -> io::Result<Body> {
        Ok(Body { content_type: self.content_type(), bytes: self.read(0, usize::MAX).await? })
    }

    pub(crate) fn so_far(&self) -> Self {
        Self { content: self.content.so_far(), ..self.clone() }
    }

    /// The headers as the journal stores them. No value can hold a line end.
    pub(crate) fn header_lines(&self) -> Vec<u8> {
        let mut lines = Vec::new();
        for (name, value) in self.headers.iter() {
            lines.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\n"].concat());
        }
        lines
    }

    pub(crate) fn headers_in(lines: &[u8]) -> HeaderMap {
        let header = |line: &[u8]| {
            let (name, value) = line.split_at(line.iter().position(|byte| *byte == b':')?);
            let value = HeaderValue::from_bytes(value.get(2..)?).ok()?;
            Some((HeaderName::from_bytes(name).ok()?, value))
        };
        lines.split(|byte| *byte == b'\n').filter_map(header).collect()
    }

    fn label(&self, name: HeaderName) -> Option<String> {
        let value = String::from_utf8_lossy(self.headers.get(name)?.as_bytes());
        Some(text::one_line(&value, LABEL_CHARS_MAX))
    }
}

/// It shows no byte and no header.
impl fmt::Debug for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Answer {{ status: {}, size: {} }}", self.status, self.size())
    }
}
