//! The headers, the raw body and the files of a pay call.

use std::path::Path;

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use http::{HeaderMap, HeaderName, HeaderValue};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use stellarsight_core::{Cause, text::quote};
use stellarsight_wallet::{Origin, Part, Rejection, Source, Upload, Wallet};

/// Each holds a descriptor while the call runs.
const FILES_MAX: usize = 64;
const ANY_PADDING: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// What a call sends besides its parameters, with every file opened.
#[derive(Default)]
pub(super) struct Attachments {
    pub(super) headers: HeaderMap,
    pub(super) body: Option<Upload>,
    pub(super) files: Vec<Part>,
    /// The names of the fields in `files`.
    pub(super) fields: Vec<String>,
}

/// A body or a file as a caller writes it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    text: Option<String>,
    base64: Option<String>,
    path: Option<String>,
    /// The file's name. An empty one makes a plain field.
    name: Option<String>,
    #[serde(rename = "type")]
    content_type: Option<String>,
}

/// Who opens the files, and for whom.
#[derive(Clone, Copy)]
pub(super) struct Opener<'a> {
    pub(super) wallet: &'a Wallet,
    pub(super) origin: Origin,
}

impl Attachments {
    pub(super) async fn open(
        headers: &Map<String, Value>,
        body: &Map<String, Value>,
        files: &Map<String, Value>,
        opener: Opener<'_>,
    ) -> Result<Self, Rejection> {
        let mut all = Self::default();
        for (name, values) in headers {
            for value in one_or_several(values) {
                add_header(&mut all.headers, name, value)?;
            }
        }
        if !body.is_empty() {
            if !files.is_empty() {
                return Err(Cause::argument(
                    "body",
                    "is the whole body, so no file can be added to it",
                )
                .into());
            }
            let written = Written::read("body", &body.clone().into())?;
            let source = written.open("body", opener).await?;
            all.body = Some(Upload::raw(written.type_of_body(), source));
        }
        for (field, entries) in files {
            all.fields.push(field.clone());
            for entry in one_or_several(entries) {
                if all.files.len() == FILES_MAX {
                    return Err(Cause::argument(
                        "files",
                        format!("has more than {FILES_MAX} files"),
                    )
                    .into());
                }
                let written = Written::read("files", entry)?;
                all.files.push(written.as_part(field, written.open("files", opener).await?));
            }
        }
        Ok(all)
    }

    pub(super) fn header_names(&self) -> Vec<String> {
        self.headers.keys().map(HeaderName::to_string).collect()
    }

    /// The body, where the files make a form with these text fields. Servers expect those first.
    pub(super) fn upload(&self, form: Option<Vec<(String, String)>>) -> Option<Upload> {
        let Some(fields) = form else { return self.body.clone() };
        let fields = fields.into_iter().map(|(name, text)| Part::field(name, Source::bytes(text)));
        Some(Upload::form(fields.chain(self.files.iter().cloned())))
    }

    /// Stands for them in a call's alias. `None` where there are none.
    pub(super) fn fingerprint(&self) -> Option<Value> {
        let mut headers: Vec<_> =
            self.headers.iter().map(|(name, value)| (name.as_str(), value)).collect();
        headers.sort_by_key(|(name, _)| *name);
        let headers: Vec<_> =
            headers.iter().map(|(name, value)| (name, Sha256::digest(value).to_vec())).collect();
        let upload =
            self.upload((!self.files.is_empty()).then(Vec::new)).map(|upload| upload.hash());
        (!headers.is_empty() || upload.is_some()).then(|| json!([headers, upload]))
    }
}

/// No refusal shows the value, nor a name that may be one.
pub(super) fn add_header(headers: &mut HeaderMap, name: &str, value: &Value) -> Result<(), Cause> {
    let refuse = |problem: String| Cause::argument("headers", problem);
    let name = HeaderName::from_bytes(name.trim().as_bytes()).map_err(|_| {
        refuse("has a name that is no header's: it may hold no space or colon".into())
    })?;
    let text = match value {
        Value::Null => return Ok(()),
        Value::String(text) => Some(text.trim().to_owned()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    };
    let value = text.and_then(|text| HeaderValue::try_from(text).ok()).ok_or_else(|| {
        refuse(format!("gives {} a value that is not one line of text", quote(name.as_str())))
    })?;
    headers.try_append(name, value).map(drop).map_err(|_| refuse("has too many entries".into()))
}

fn one_or_several(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

impl Written {
    fn read(argument: &'static str, value: &Value) -> Result<Self, Cause> {
        Self::deserialize(value)
            .ok()
            .filter(|_| value.is_object())
            .ok_or_else(|| Self::misshapen(argument))
    }

    fn misshapen(argument: &'static str) -> Cause {
        let each = if argument == "files" { "gives each field" } else { "is" };
        Cause::argument(
            argument,
            format!(
                "{each} an object with one of `text`, `base64` and `path`, and perhaps `type` and `name`"
            ),
        )
    }

    async fn open(&self, argument: &'static str, opener: Opener<'_>) -> Result<Source, Rejection> {
        // Hosts fill in what is left out with "", which is also an empty text.
        let given = |value: &Option<String>| value.clone().filter(|text| !text.is_empty());
        match (given(&self.text), given(&self.base64), given(&self.path)) {
            (Some(text), None, None) => Ok(Source::bytes(text)),
            (None, None, None) if self.text.is_some() => Ok(Source::bytes("")),
            (None, None, Some(path)) => opener.wallet.open_file(path, opener.origin).await,
            (None, Some(mut encoded), None) => {
                encoded.retain(|c| !c.is_ascii_whitespace());
                let invalid =
                    |_| Cause::argument(argument, "has a `base64` that is not standard base64");
                Ok(Source::bytes(ANY_PADDING.decode(encoded).map_err(invalid)?))
            }
            _ => Err(Self::misshapen(argument).into()),
        }
    }

    fn own_type(&self) -> Option<&str> {
        self.content_type.as_deref().map(str::trim).filter(|text| !text.is_empty())
    }

    fn file_name(&self) -> Option<&str> {
        self.name.as_deref().or_else(|| Path::new(self.path.as_ref()?).file_name()?.to_str())
    }

    fn type_of_body(&self) -> &str {
        match (self.own_type(), self.file_name(), &self.base64) {
            (Some(own), ..) => own,
            (None, None, None) => "text/plain; charset=utf-8",
            (None, name, _) => Upload::type_of(name.unwrap_or_default()),
        }
    }

    fn as_part(&self, field: &str, source: Source) -> Part {
        let part = match self.file_name().unwrap_or(field) {
            "" => Part::field(field, source),
            file_name => Part::file(field, file_name, source),
        };
        match self.own_type() {
            Some(own) => part.content_type(own),
            None => part,
        }
    }
}
