//! Multipart request bodies.

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::stream;
use http::{HeaderMap, header::CONTENT_TYPE};
use serde_json::{Value, json};
use stellarsight_stub_wire::Object;

const PARTS_MAX: usize = 1000;
const ECHOED_BYTES_MAX: usize = 200;

/// One part of a `multipart/form-data` body.
#[derive(Clone, Debug)]
pub struct Part {
    pub name: String,
    pub file_name: Option<String>,
    pub content_type: Option<String>,
    pub bytes: Bytes,
}

impl Part {
    pub(crate) fn echo(&self) -> Value {
        let start = &self.bytes[..self.bytes.len().min(ECHOED_BYTES_MAX)];
        json!({
            "name": self.name, "fileName": self.file_name, "contentType": self.content_type,
            "bytes": self.bytes.len(), "text": String::from_utf8_lossy(start),
        })
    }
}

/// `None` where the body is of another type.
pub(crate) async fn parts(headers: &HeaderMap, body: &Bytes) -> Option<Result<Vec<Part>, String>> {
    let boundary = multer::parse_boundary(headers.get(CONTENT_TYPE)?.to_str().ok()?).ok()?;
    Some(read(body.clone(), boundary).await)
}

async fn read(body: Bytes, boundary: String) -> Result<Vec<Part>, String> {
    let broken = |error: multer::Error| format!("the multipart body is broken: {error}");
    let mut form = multer::Multipart::new(stream::iter([Ok::<_, Infallible>(body)]), boundary);
    let mut parts = Vec::new();
    while let Some(field) = form.next_field().await.map_err(broken)? {
        if parts.len() == PARTS_MAX {
            return Err(format!("a form may have {PARTS_MAX} parts"));
        }
        parts.push(Part {
            name: field.name().unwrap_or_default().to_owned(),
            file_name: field.file_name().map(str::to_owned),
            content_type: field.content_type().map(ToString::to_string),
            bytes: field.bytes().await.map_err(broken)?,
        });
    }
    Ok(parts)
}

pub(crate) fn fields_and_files(parts: Vec<Part>) -> (Object, Vec<Part>) {
    let (mut fields, mut files) = (Object::new(), Vec::new());
    for part in parts {
        if part.file_name.is_some() {
            files.push(part);
        } else {
            fields.insert(part.name, String::from_utf8_lossy(&part.bytes).into());
        }
    }
    (fields, files)
}
