//! Content codings. reqwest's own decoders would be switched on for every client of the program,
//! and take only one coding at a time.

use std::{io, pin::Pin};

use async_compression::tokio::bufread::{
    BrotliDecoder, DeflateDecoder, GzipDecoder, ZlibDecoder, ZstdDecoder,
};
use futures_util::{StreamExt, TryStreamExt, stream};
use http::{
    HeaderMap, HeaderValue, Response,
    header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH},
};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use tokio::{
    io::AsyncRead,
    time::{Instant, timeout_at},
};
use tokio_util::io::{ReaderStream, StreamReader};

use crate::{Body, HttpError};

const CHUNK_BYTES: usize = 64 * 1024;
/// Each decoder has a window of its own.
const CODINGS_MAX: usize = 4;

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
        let first_byte;
        (first_byte, body) = peek(body, deadline).await;
        // The answer to a HEAD names the coding of a body that it does not have.
        let Some(first_byte) = first_byte else {
            names.clear();
            break;
        };
        let Some(coding) = Coding::of(name, first_byte) else { break };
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

/// The body's first byte, and the body as it was.
async fn peek(body: Body, deadline: Instant) -> (Option<u8>, Body) {
    let mut chunks =
        body.into_data_stream().try_skip_while(|chunk| std::future::ready(Ok(chunk.is_empty())));
    let first = timeout_at(deadline, chunks.next()).await.unwrap_or(Some(Err(HttpError::Timeout)));
    let first_byte = first.as_ref().and_then(|chunk| chunk.as_ref().ok()?.first().copied());
    let Some(first) = first else { return (None, Body::default()) };
    (
        first_byte,
        StreamBody::new(stream::iter([first]).chain(chunks).map_ok(Frame::data)).boxed_unsync(),
    )
}

impl Coding {
    /// `None` also where the body does not begin as its label says. A decoder would eat it.
    fn of(name: &str, first_byte: u8) -> Option<Self> {
        match (name, first_byte) {
            ("gzip" | "x-gzip", 0x1F) => Some(Self::Gzip),
            ("deflate", _) if first_byte & 0x0F == 8 => Some(Self::Zlib),
            ("deflate", _) => Some(Self::BareDeflate),
            ("br", _) => Some(Self::Brotli),
            ("zstd", 0x28 | 0x50..=0x5F) => Some(Self::Zstd),
            _ => None,
        }
    }

    fn decode(self, body: Body) -> Body {
        let coded = StreamReader::new(body.into_data_stream().map_err(io::Error::other));
        let decoded: Pin<Box<dyn AsyncRead + Send>> = match self {
            Self::Gzip => {
                let mut decoder = GzipDecoder::new(coded);
                decoder.multiple_members(true);
                Box::pin(decoder)
            }
            Self::Zstd => {
                let mut decoder = ZstdDecoder::new(coded);
                decoder.multiple_members(true);
                Box::pin(decoder)
            }
            Self::Zlib => Box::pin(ZlibDecoder::new(coded)),
            Self::BareDeflate => Box::pin(DeflateDecoder::new(coded)),
            Self::Brotli => Box::pin(BrotliDecoder::new(coded)),
        };
        let broken = |error: io::Error| {
            let undecodable =
                |error| HttpError::Interrupted(format!("its coding is broken: {error}"));
            error.downcast().unwrap_or_else(undecodable)
        };
        let chunks = ReaderStream::with_capacity(decoded, CHUNK_BYTES);
        StreamBody::new(chunks.map_ok(Frame::data).map_err(broken)).boxed_unsync()
    }
}
