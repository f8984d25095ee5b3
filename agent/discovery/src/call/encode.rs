//! Values as the text of a query, a header or a body.

use std::borrow::Cow;

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};
use stellarsight_core::form;
use url::form_urlencoded;

use super::{Body, BodyType};

/// A [`BodyType`], or the plain text that only a listing can ask for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    Json,
    Text,
    Form,
    FormData,
}

impl From<BodyType> for Encoding {
    fn from(body_type: BodyType) -> Self {
        match body_type {
            BodyType::Json => Self::Json,
            BodyType::Form => Self::Form,
            BodyType::FormData => Self::FormData,
        }
    }
}

impl Encoding {
    pub(super) fn is_form(self) -> bool {
        matches!(self, Self::Form | Self::FormData)
    }

    pub(super) fn body(self, content: &Value) -> Body {
        let (content_type, text) = match (self, content) {
            (Self::FormData, Value::Object(fields)) => form_data(fields),
            (Self::Form, Value::Object(fields)) => {
                let mut form = form_urlencoded::Serializer::new(String::new());
                let text = form.extend_pairs(pairs_of(fields)).finish();
                ("application/x-www-form-urlencoded".into(), text)
            }
            (Self::Text, _) => ("text/plain; charset=utf-8".into(), plain(content).into_owned()),
            _ => ("application/json".into(), content.to_string()),
        };
        Body { content_type, bytes: text.into() }
    }
}

/// A string as it is, and anything else as JSON.
pub(super) fn plain(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::Borrowed)
}

/// One text for each item of a list of scalars, none for `null`, and one for anything else.
pub(super) fn texts_of(value: &Value) -> Vec<Cow<'_, str>> {
    let is_scalar = |item: &Value| item.is_string() || item.is_number() || item.is_boolean();
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) if items.iter().all(is_scalar) => items.iter().map(plain).collect(),
        other => vec![plain(other)],
    }
}

/// A list repeats its name, as OpenAPI's default style does: `id=a&id=b`.
pub(super) fn pairs_of(fields: &Map<String, Value>) -> Vec<(String, String)> {
    let mut pairs = Vec::new();
    for (name, value) in fields {
        pairs.extend(texts_of(value).into_iter().map(|text| (name.clone(), text.into_owned())));
    }
    pairs
}

/// The boundary is a digest of the fields: no field can contain it, and a repeated call has the
/// same bytes, which is how the wallet knows it for a repeat.
fn form_data(fields: &Map<String, Value>) -> (String, String) {
    let boundary = format!("{:x}", Sha256::digest(Value::from(fields.clone()).to_string()));
    let mut body = String::new();
    for (name, text) in pairs_of(fields) {
        body.extend([&form::part_head(&boundary, &name, None, None), &text, form::PART_END]);
    }
    (form::content_type(&boundary), body + &form::end(&boundary))
}
