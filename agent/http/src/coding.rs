//! Content codings. reqwest's own decoders would be switched on for every client of the program,
//! and take only one coding at a time.

use std::io;

use async_compression::tokio::bufread::{
    BrotliDecoder, DeflateDecoder, GzipDecoder, ZlibDecoder, ZstdDecoder,
};
use bytes::{Bytes, BytesMut};
use futures_util::{FutureExt, Stream, StreamExt, TryStreamExt, stream};
use http::{
    HeaderMap, HeaderValue, Response,
    header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH},
};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use tokio::{
    io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt},
    time::{Instant, timeout_at},
};
use tokio_util::io::{ReaderStream, StreamReader};

use crate::{Body, HttpError};

const CHUNK_BYTES: usize = 64 * 1024;
/// Each decoder has a window of its own.
const CODINGS_MAX: usize = 4;
/// How much a decoder may give before it counts as the right one.
const TRIAL_CHUNKS_MAX: usize = 16;
/// No compressor writes so much plain text.
const PLAIN_BYTES_MIN: usize = 12;
const GZIP_FIRST_BYTE: u8 = 0x1F;

#[derive(Clone, Copy)]
enum Coding {
    Gzip,
    Zlib,
    /// What some servers send as `deflate`, which HTTP defines as zlib.
    BareDeflate,
    Brotli,
    Zstd,
}

pub(crate) fn accept(headers: &mut HeaderMap) {
    headers.entry(ACCEPT_ENCODING).or_insert(HeaderValue::from_static("gzip"));
}

/// Undoes the codings, last first. One that cannot be undone stays in `Content-Encoding`, with
/// those under it, and the body keeps its bytes.
pub(crate) async fn decode(response: Response<Body>, deadline: Instant) -> Response<Body> {
    let (mut head, mut body) = response.into_parts();
    let mut names = codings_named(&head.headers);
    for _ in 0..CODINGS_MAX {
        let Some(name) = names.last() else { break };
        let start;
        (start, body) = peek(body, deadline).await;
        // The answer to a HEAD names the coding of a body that it does not have.
        let Some(start) = start else {
            names.clear();
            break;
        };
        let Some(coding) = Coding::of(name, start) else { break };
        body = coding.decode(body);
        head.headers.remove(CONTENT_LENGTH);
        names.pop();
    }
    head.headers.remove(CONTENT_ENCODING);
    if let Some(left) = names.join(", ").parse().ok().filter(|_| !names.is_empty()) {
        head.headers.insert(CONTENT_ENCODING, left);
    }
    Response::from_parts(head, body)
}

fn codings_named(headers: &HeaderMap) -> Vec<String> {
    let mut names = Vec::new();
    for value in headers.get_all(CONTENT_ENCODING) {
        let list = String::from_utf8_lossy(value.as_bytes()).to_ascii_lowercase();
        let listed =
            list.split(',').map(str::trim).filter(|name| !matches!(*name, "" | "identity"));
        names.extend(listed.map(str::to_owned));
    }
    names
}

/// The body's first chunk, and the body as it was.
async fn peek(body: Body, deadline: Instant) -> (Option<Bytes>, Body) {
    let mut chunks =
        body.into_data_stream().try_skip_while(|chunk| std::future::ready(Ok(chunk.is_empty())));
    let first = timeout_at(deadline, chunks.next()).await.unwrap_or(Some(Err(HttpError::Timeout)));
    let start = first.as_ref().and_then(|chunk| chunk.as_ref().ok().cloned());
    let Some(first) = first else { return (None, Body::default()) };
    (start, StreamBody::new(stream::iter([first]).chain(chunks).map_ok(Frame::data)).boxed_unsync())
}

impl Coding {
    /// `None` also where the body does not begin as its label says. A decoder would eat it.
    fn of(name: &str, start: Bytes) -> Option<Self> {
        let coding = match (name, *start.first()?) {
            ("gzip" | "x-gzip", GZIP_FIRST_BYTE) => Self::Gzip,
            ("deflate", byte) if byte & 0x0F == 8 => Self::Zlib,
            ("deflate", _) => Self::BareDeflate,
            ("br", _) => Self::Brotli,
            ("zstd", 0x28 | 0x50..=0x5F) => Self::Zstd,
            _ => return None,
        };
        (!is_plain_text(&start) && coding.can_begin_with(start)).then_some(coding)
    }

    fn can_begin_with(self, start: Bytes) -> bool {
        let unfinished = stream::iter([io::Result::Ok(start)]).chain(stream::pending());
        let mut trial = self.chunks(StreamReader::new(unfinished)).take(TRIAL_CHUNKS_MAX);
        while let Some(Some(chunk)) = trial.next().now_or_never() {
            if chunk.is_err() {
                return false;
            }
        }
        true
    }

    fn decode(self, body: Body) -> Body {
        let coded = StreamReader::new(body.into_data_stream().map_err(io::Error::other));
        let broken = |error: io::Error| {
            let undecodable =
                |error| HttpError::Interrupted(format!("its coding is broken: {error}"));
            error.downcast().unwrap_or_else(undecodable)
        };
        StreamBody::new(self.chunks(coded).map_ok(Frame::data).map_err(broken)).boxed_unsync()
    }

    fn chunks(
        self,
        coded: impl AsyncBufRead + Send + Unpin + 'static,
    ) -> stream::BoxStream<'static, io::Result<Bytes>> {
        match self {
            Self::Gzip => gzip_members(coded).boxed(),
            Self::Zstd => {
                let mut decoder = ZstdDecoder::new(coded);
                decoder.multiple_members(true);
                ReaderStream::with_capacity(decoder, CHUNK_BYTES).boxed()
            }
            Self::Zlib => ReaderStream::with_capacity(ZlibDecoder::new(coded), CHUNK_BYTES).boxed(),
            Self::BareDeflate => {
                ReaderStream::with_capacity(DeflateDecoder::new(coded), CHUNK_BYTES).boxed()
            }
            Self::Brotli => {
                ReaderStream::with_capacity(BrotliDecoder::new(coded), CHUNK_BYTES).boxed()
            }
        }
    }
}

/// Brotli and bare deflate have no signature, and make noise of most text without an error.
fn is_plain_text(start: &[u8]) -> bool {
    let text = start.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let plain = text.bytes().take_while(|it| !it.is_ascii_control() || it.is_ascii_whitespace());
    let plain_bytes = plain.take(2 * PLAIN_BYTES_MIN).count();
    plain_bytes >= PLAIN_BYTES_MIN && plain_bytes == start.len().min(2 * PLAIN_BYTES_MIN)
}

/// As in browsers, what follows a member and begins no other is padding.
fn gzip_members(coded: impl AsyncBufRead + Unpin) -> impl Stream<Item = io::Result<Bytes>> {
    stream::try_unfold(
        (GzipDecoder::new(coded), BytesMut::new()),
        |(mut member, mut chunk)| async {
            chunk.reserve(CHUNK_BYTES / 4);
            while member.read_buf(&mut chunk).await? == 0 {
                let mut rest = member.into_inner();
                if rest.fill_buf().await?.first() != Some(&GZIP_FIRST_BYTE) {
                    return Ok(None);
                }
                member = GzipDecoder::new(rest);
            }
            Ok(Some((chunk.split().freeze(), (member, chunk))))
        },
    )
}
