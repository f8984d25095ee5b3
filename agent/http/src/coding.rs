//! Content codings. reqwest's own decoders would be switched on for every client of the program.

use std::io;

use async_compression::tokio::bufread::GzipDecoder;
use futures_util::TryStreamExt;
use http::{
    HeaderMap, HeaderValue, Response,
    header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH},
};
use http_body::{Body as _, Frame};
use http_body_util::{BodyExt, StreamBody};
use tokio_util::io::{ReaderStream, StreamReader};

use crate::{Body, HttpError};

const CHUNK_BYTES: usize = 32 * 1024;

pub(crate) fn accept(headers: &mut HeaderMap) {
    headers.entry(ACCEPT_ENCODING).or_insert(HeaderValue::from_static("gzip"));
}

pub(crate) fn decode(mut response: Response<Body>) -> Response<Body> {
    let coding = response.headers().get(CONTENT_ENCODING);
    let is_gzip = coding.is_some_and(|coding| coding.as_bytes().eq_ignore_ascii_case(b"gzip"));
    // The answer to a HEAD names the coding of a body that it does not have.
    if !is_gzip || response.body().is_end_stream() {
        return response;
    }
    response.headers_mut().remove(CONTENT_ENCODING);
    response.headers_mut().remove(CONTENT_LENGTH);
    response.map(|body| {
        let coded = StreamReader::new(body.into_data_stream().map_err(io::Error::other));
        let mut decoder = GzipDecoder::new(coded);
        decoder.multiple_members(true);
        let chunks = ReaderStream::with_capacity(decoder, CHUNK_BYTES);
        let broken = |error: io::Error| {
            error.downcast().unwrap_or_else(|error| HttpError::Interrupted(error.to_string()))
        };
        StreamBody::new(chunks.map_ok(Frame::data).map_err(broken)).boxed_unsync()
    })
}
