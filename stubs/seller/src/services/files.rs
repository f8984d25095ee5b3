//! An upload and a download.

use bytes::Bytes;
use http::{Method, header::CONTENT_DISPOSITION};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::About;
use crate::{
    Seller,
    call::{Arguments, Handler},
    reply::{Content, Reply},
    route::{Param, Route},
};

const DOWNLOAD_BYTES_MAX: i64 = 2 << 30;
/// Each block of a download begins with its own offset, so that a missing piece shows.
const BLOCK_BYTES: usize = 4096;
const OFFSET_DIGITS: usize = 16;
const CHUNK_BYTES: usize = 16 * BLOCK_BYTES;

pub(super) fn checksums() -> Route {
    let file = Param::required("file", "The file; repeat the field for several", "report.pdf");
    About {
        name: "File checksums",
        description: "Takes an upload of one or more files in a multipart form, and gives the \
                      name, size and SHA-256 of each.",
        tags: &["upload", "file", "checksum", "sha256"],
        params: vec![
            Param { is_file: true, ..file },
            Param::optional("note", "Any text, which is given back", "first draft"),
        ],
    }
    .handle(
        Method::POST,
        "/v1/files/checksums",
        Handler { media_type: "application/json", respond: digest_files },
    )
}

fn digest_files(_: &Seller, given: &Arguments) -> Result<Reply, String> {
    let files = given.files.iter().map(|file| {
        let sha256 = hex::encode(Sha256::digest(&file.bytes));
        json!({ "name": file.file_name, "size": file.bytes.len(), "sha256": sha256 })
    });
    let mut answer = json!({ "files": Value::from_iter(files) });
    if given.has("note") {
        answer["note"] = given.text("note")?.into();
    }
    Ok(Reply::ok(Content::Json(answer)))
}

pub(super) fn download() -> Route {
    About {
        name: "Large download",
        description: "Sends a binary file of any size up to 2 GiB. Every 4096 bytes begin with \
                      their offset in 16 decimal digits.",
        tags: &["download", "large", "binary"],
        params: vec![Param::required("bytes", "The size of the download", 1_048_576)],
    }
    .handle(
        Method::GET,
        "/v1/download",
        Handler { media_type: "application/octet-stream", respond: start_download },
    )
}

fn start_download(_: &Seller, given: &Arguments) -> Result<Reply, String> {
    let bytes = given.integer("bytes", 0, DOWNLOAD_BYTES_MAX)? as u64;
    let disposition = format!("attachment; filename=\"blocks-{bytes}.bin\"");
    Ok(Reply::ok(Content::Download(bytes)).with_header(CONTENT_DISPOSITION, &disposition))
}

pub(crate) fn download_chunks(bytes: u64) -> impl Iterator<Item = Bytes> {
    let pattern: Vec<u8> = (0..=u8::MAX).cycle().take(CHUNK_BYTES).collect();
    (0..bytes).step_by(CHUNK_BYTES).map(move |start| {
        let mut chunk = pattern.clone();
        for at in (0..CHUNK_BYTES).step_by(BLOCK_BYTES) {
            let offset = format!("{:0OFFSET_DIGITS$}", start + at as u64);
            chunk[at..at + OFFSET_DIGITS].copy_from_slice(offset.as_bytes());
        }
        chunk.truncate((bytes - start).min(CHUNK_BYTES as u64) as usize);
        chunk.into()
    })
}
