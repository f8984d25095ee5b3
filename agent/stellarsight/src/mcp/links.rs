//! Answers that lie in files, as MCP's resources.

use std::{collections::VecDeque, io, path::PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use rmcp::{
    ErrorData,
    model::{Resource, ResourceContents},
};
use stellarsight_wallet::{Answer, BODY_BYTES_MAX, Body, Url};

/// A link is followed soon after it is given.
const LINKS_MAX: usize = 256;

/// The links that this session gave out. No other file is ever read for a host.
#[derive(Default)]
pub(super) struct Links(Mutex<VecDeque<(Resource, PathBuf)>>);

impl Links {
    pub(super) fn give(&self, answer: &Answer) -> Option<Resource> {
        let path = answer.file()?;
        let uri = Url::from_file_path(path).ok()?;
        let mut link = Resource::new(uri.as_str(), path.file_name()?.to_string_lossy());
        (link.mime_type, link.size) = (answer.content_type(), Some(answer.size()));
        let mut given = self.0.lock();
        given.retain(|(earlier, _)| earlier.uri != link.uri);
        given.truncate(LINKS_MAX - 1);
        given.push_front((link.clone(), path.to_owned()));
        Some(link)
    }

    pub(super) fn list(&self) -> Vec<Resource> {
        self.0.lock().iter().map(|(link, _)| link.clone()).collect()
    }

    pub(super) async fn read(&self, uri: &str) -> Result<ResourceContents, ErrorData> {
        let found = self.0.lock().iter().find(|(link, _)| link.uri == uri).cloned();
        let unknown =
            || ErrorData::resource_not_found("No result of this session links there.", None);
        let (Resource { uri, mime_type, .. }, path) = found.ok_or_else(unknown)?;
        let reading = tokio::task::spawn_blocking(move || match path.metadata()?.len() {
            ..=BODY_BYTES_MAX => std::fs::read(path),
            _ => Err(io::Error::other("it is too large for one message; open the file itself")),
        });
        let unreadable = |error: io::Error| {
            ErrorData::internal_error(format!("The answer cannot be sent: {error}."), None)
        };
        let bytes = reading.await.unwrap_or_else(|error| Err(error.into())).map_err(unreadable)?;
        let body = Body::new(mime_type.clone().unwrap_or_default(), bytes);
        let contents = match body.decoded() {
            Some(text) => ResourceContents::text(text, uri),
            None => ResourceContents::blob(BASE64_STANDARD.encode(&body.bytes), uri),
        };
        Ok(contents.with_mime_type(mime_type.unwrap_or("application/octet-stream".into())))
    }
}
