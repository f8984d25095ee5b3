//! Request bodies that hold files: raw, or as a multipart form.

mod files;
mod source;

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use sha2::{Digest, Sha256};
use stellarsight_core::form;
use stellarsight_http::Outgoing;

pub(crate) use self::files::Files;
pub use self::{files::UPLOAD_BYTES_MAX, source::Source};
use crate::media;

/// A body that is streamed from its sources, each time that it is sent.
///
/// A file counts in the purchase by its content and type, and not by its name.
#[derive(Clone)]
pub struct Upload {
    content_type: String,
    pieces: Arc<[Source]>,
    hash: [u8; 32],
}

/// One field of a multipart form.
#[derive(Clone)]
pub struct Part {
    name: String,
    source: Source,
    file_name: Option<String>,
    content_type: Option<String>,
}

impl Part {
    /// A field that is no file.
    pub fn field(name: impl Into<String>, source: Source) -> Self {
        Self { name: name.into(), source, file_name: None, content_type: None }
    }

    /// A file, whose type follows from its name's extension.
    pub fn file(name: impl Into<String>, file_name: &str, source: Source) -> Self {
        let part = Self { file_name: Some(file_name.into()), ..Self::field(name, source) };
        part.content_type(media::type_of(file_name))
    }

    pub fn content_type(self, content_type: &str) -> Self {
        Self { content_type: Some(content_type.into()), ..self }
    }

    fn hash(&self) -> [u8; 32] {
        let file_name = self.file_name.as_ref().map(|_| "");
        let head = form::part_head("", &self.name, file_name, self.content_type.as_deref());
        Sha256::new().chain_update(head).chain_update(self.source.hash).finalize().into()
    }
}

impl Upload {
    /// The source's bytes as they are.
    pub fn raw(content_type: impl Into<String>, source: Source) -> Self {
        let content_type = content_type.into();
        let hash = Sha256::new().chain_update(source.hash).chain_update(&content_type).finalize();
        Self { content_type, hash: hash.into(), pieces: [source].into() }
    }

    /// `multipart/form-data`, with the parts in this order.
    pub fn form(parts: impl IntoIterator<Item = Part>) -> Self {
        let parts: Vec<Part> = parts.into_iter().collect();
        let mut in_order: Vec<_> = parts.iter().collect();
        in_order.sort_by_key(|part| &part.name);
        let hashes: Vec<_> = in_order.into_iter().map(Part::hash).collect();
        let hash: [u8; 32] = Sha256::digest(hashes.concat()).into();
        // No part can hold a digest of itself.
        let boundary = hex::encode(&hash[..20]);

        let mut pieces = Vec::new();
        for Part { name, source, file_name, content_type } in parts {
            let head =
                form::part_head(&boundary, &name, file_name.as_deref(), content_type.as_deref());
            pieces.extend([Source::bytes(head), source, Source::bytes(form::PART_END)]);
        }
        pieces.push(Source::bytes(form::end(&boundary)));
        Self { content_type: form::content_type(&boundary), pieces: pieces.into(), hash }
    }

    /// The media type that goes with a file name's extension.
    pub fn type_of(file_name: &str) -> &'static str {
        media::type_of(file_name)
    }

    /// A SHA-256 that is equal for equal content, in whatever order a form's fields come.
    pub fn hash(&self) -> [u8; 32] {
        self.hash
    }

    pub(crate) fn content_type(&self) -> &str {
        &self.content_type
    }

    pub(crate) fn outgoing(&self) -> Outgoing {
        let pieces = Arc::clone(&self.pieces);
        let length = pieces.iter().map(|piece| piece.length).sum();
        let open = move || stream::iter(pieces.to_vec()).flat_map(|piece| piece.chunks()).boxed();
        Outgoing::Streamed { length, open: Arc::new(open) }
    }
}
