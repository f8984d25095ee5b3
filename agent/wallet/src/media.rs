//! The media types that go with common file extensions.

use std::path::Path;

/// An extension's first row gives its type. None of them is run when it is opened.
const KINDS: [(&str, &str); 26] = [
    ("csv", "text/csv"),
    ("flac", "audio/flac"),
    ("gif", "image/gif"),
    ("gz", "application/gzip"),
    ("jpg", "image/jpeg"),
    ("jpeg", "image/jpeg"),
    ("json", "application/json"),
    ("jsonl", "application/x-ndjson"),
    ("m4a", "audio/mp4"),
    ("md", "text/markdown"),
    ("mp3", "audio/mpeg"),
    ("mp4", "video/mp4"),
    ("ogg", "audio/ogg"),
    ("pdf", "application/pdf"),
    ("png", "image/png"),
    ("tar", "application/x-tar"),
    ("tiff", "image/tiff"),
    ("txt", "text/plain"),
    ("wav", "audio/wav"),
    ("wav", "audio/x-wav"),
    ("webm", "video/webm"),
    ("webp", "image/webp"),
    ("xml", "application/xml"),
    ("xml", "text/xml"),
    ("yaml", "application/yaml"),
    ("zip", "application/zip"),
];
/// Known when a file is sent. An answer of such a type could hold a script, so it is saved as text.
const ACTIVE_KINDS: [(&str, &str); 2] = [("html", "text/html"), ("svg", "image/svg+xml")];

pub(crate) fn type_of(file_name: &str) -> &'static str {
    let extension = Path::new(file_name).extension().unwrap_or_default();
    let mut kinds = KINDS.iter().chain(&ACTIVE_KINDS);
    let known = kinds.find(|(known, _)| extension.eq_ignore_ascii_case(known));
    known.map_or("application/octet-stream", |(_, media_type)| media_type)
}

pub(crate) fn extension_of(content_type: Option<&str>) -> &'static str {
    let essence = content_type.and_then(|text| text.split(';').next()).unwrap_or_default().trim();
    match KINDS.iter().find(|(_, known)| essence.eq_ignore_ascii_case(known)) {
        Some((extension, _)) => extension,
        None if essence.starts_with("text/") || essence.ends_with("+xml") => "txt",
        None if essence.ends_with("+json") => "json",
        None => "bin",
    }
}
