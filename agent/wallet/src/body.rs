//! A request's or an answer's content.

use std::borrow::Cow;

use base64::{Engine, engine::general_purpose::STANDARD};
use bytes::Bytes;
use serde_json::Value;

use crate::Charset;

/// A request's or an answer's content.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Body {
    pub content_type: Option<String>,
    pub bytes: Bytes,
}

impl Body {
    pub fn new(content_type: impl Into<String>, bytes: impl Into<Bytes>) -> Self {
        Self { content_type: Some(content_type.into()), bytes: bytes.into() }
    }

    pub fn json(value: &Value) -> Self {
        Self::new("application/json", value.to_string())
    }

    /// `None` where the bytes are not UTF-8.
    pub fn text(&self) -> Option<&str> {
        str::from_utf8(&self.bytes).ok()
    }

    /// The text in the charset that the content type names. `None` where it is no text in that.
    pub fn decoded(&self) -> Option<Cow<'_, str>> {
        Charset::of(self.content_type.as_deref(), &self.bytes)
            .unwrap_or_default()
            .decode(&self.bytes)
    }

    /// JSON; else text; else base64. An empty body is `null`.
    ///
    /// Numbers keep all their digits if your program builds `serde_json` with
    /// `arbitrary_precision`. [`bytes`](Self::bytes) always has them.
    pub fn to_json(&self) -> Value {
        match self.decoded().as_deref() {
            Some("") => Value::Null,
            Some(text) => serde_json::from_str(text.trim_start_matches('\u{FEFF}'))
                .unwrap_or_else(|_| text.into()),
            None => STANDARD.encode(&self.bytes).into(),
        }
    }
}
