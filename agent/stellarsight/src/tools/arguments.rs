//! Reads what a host sends into a tool's input type, by the schema that is derived from that type.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use stellarsight_core::{Amount, Cause, text};
use stellarsight_discovery::is_uuid;
use stellarsight_rejection::{Code, Rejection};

use super::price::{self, MaxPrice};

/// Enough for a scanned invoice in base64.
pub(crate) const OBJECT_BYTES_MAX: usize = 2 * 1024 * 1024;
/// A URL or an id: what common servers accept in a request line.
pub(super) const URL_CHARS_MAX: usize = 8192;

/// What becomes of an argument that the tool does not declare.
#[derive(Clone, Copy)]
pub(super) enum Unknown {
    Dropped,
    /// For a tool that spends: dropping a misspelt `dry_run` or `max_price` would cost money.
    RefusedExcept(&'static [&'static str]),
}

/// The one JSON type of an argument, and its bounds.
#[derive(Clone, Copy)]
enum Kind<'a> {
    Text {
        chars_max: u64,
    },
    Integer {
        min: u64,
        max: u64,
    },
    /// It travels as a string, since atomic units may exceed 2^53.
    Price,
    Choice(&'a [Value]),
    Flag,
    Object,
}

pub(super) fn read<T: DeserializeOwned>(
    schema: &'static Value,
    unknown: Unknown,
    arguments: &Value,
) -> Result<T, Rejection> {
    let none = Map::new();
    let given = match arguments {
        Value::Object(given) => given,
        Value::Null => &none,
        other => {
            let found = text::quote_value(other);
            return Err(bad_request(format!("The arguments must be an object, not {found}.")));
        }
    };
    let properties = || schema["properties"].as_object().into_iter().flatten();
    if let Unknown::RefusedExcept(ignored) = unknown {
        let names: Vec<_> = properties().map(|(name, _)| name.as_str()).collect();
        check_names(given, &names, ignored)?;
    }
    if properties().any(|(name, _)| synonym(name) != name) {
        check_ids(given)?;
    }
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let mut checked = Map::new();
    for (name, property) in properties() {
        let kind = Kind::of(property);
        match [name, synonym(name)]
            .into_iter()
            .filter_map(|it| given.get(it))
            .find(|it| !is_blank(it))
        {
            Some(value) => drop(checked.insert(name.clone(), kind.read(name, value)?)),
            None if required.iter().any(|required| required == name) => {
                let problem = format!("is required: {}", kind.expected());
                return Err(Cause::argument(name, problem).into());
            }
            None => {}
        }
    }
    // Through text: `from_value` would respell a number such as 1.50 inside `params`.
    serde_json::from_str(&Value::from(checked).to_string())
        .map_err(|error| bad_request(format!("The arguments cannot be read: {error}.")))
}

/// Results give a listing's id under both names, so each works wherever the other does.
fn synonym(name: &str) -> &str {
    match name {
        "id" => "listingId",
        "listingId" => "id",
        name => name,
    }
}

/// A hit may have a URL as its `id` and a UUID as its `listingId`. Two of one kind are two listings.
fn check_ids(given: &Map<String, Value>) -> Result<(), Rejection> {
    let id = |name| given.get(name)?.as_str().map(str::trim).filter(|id| !id.is_empty());
    match (id("id"), id("listingId")) {
        (Some(one), Some(other)) if one != other && is_uuid(one) == is_uuid(other) => {
            Err(bad_request("`id` and `listingId` name different listings. Give one of them."))
        }
        _ => Ok(()),
    }
}

fn check_names(
    given: &Map<String, Value>,
    names: &[&str],
    ignored: &[&str],
) -> Result<(), Rejection> {
    for (name, value) in given {
        let is_known = names.contains(&name.as_str())
            || names.contains(&synonym(name))
            || ignored.contains(&name.as_str());
        if !is_known && !is_blank(value) {
            return Err(bad_request(format!(
                "{} is not an argument of this tool. It takes: {}.",
                text::quote(name),
                names.join(", ")
            )));
        }
    }
    Ok(())
}

impl<'a> Kind<'a> {
    fn of(property: &'a Value) -> Self {
        let bound = |keyword: &str| property[keyword].as_u64();
        match (property["type"].as_str(), property["enum"].as_array()) {
            (_, Some(choices)) => Self::Choice(choices),
            (Some("integer"), _) => Self::Integer {
                min: bound("minimum").unwrap_or(0),
                max: bound("maximum").unwrap_or(u64::MAX),
            },
            (Some("boolean"), _) => Self::Flag,
            (Some("object"), _) => Self::Object,
            _ if property["format"] == Amount::FORMAT => Self::Price,
            _ => Self::Text { chars_max: bound("maxLength").unwrap_or(u64::MAX) },
        }
    }

    fn read(self, name: &'static str, value: &Value) -> Result<Value, Cause> {
        self.coerce(value).ok_or_else(|| {
            let found = match (self, value) {
                (Self::Object, Value::Object(_)) => "a larger one".into(),
                // It may be a header's value.
                (Self::Object, Value::String(_)) if name == "headers" => "other text".into(),
                _ => text::quote_value(value),
            };
            Cause::argument(name, format!("must be {}, not {found}", self.expected()))
        })
    }

    /// The value in this kind's own type, if nothing is lost on the way.
    fn coerce(self, value: &Value) -> Option<Value> {
        let word = || scalar_text(value);
        match self {
            Self::Text { chars_max } => {
                word().filter(|text| text.chars().count() as u64 <= chars_max).map(Value::from)
            }
            Self::Integer { min, max } => {
                let number = whole_digits(&word()?)?.parse::<u64>().ok()?;
                (min..=max).contains(&number).then(|| number.into())
            }
            Self::Price => {
                let word = word()?;
                let text = if value.is_number() { whole_digits(&word)? } else { &word };
                MaxPrice::split(text).map(|_| text.into())
            }
            Self::Choice(choices) => {
                let word = word()?;
                let mut choices = choices.iter().filter_map(Value::as_str);
                choices.find(|choice| choice.eq_ignore_ascii_case(&word)).map(Value::from)
            }
            Self::Flag => word()?.to_ascii_lowercase().parse::<bool>().ok().map(Value::from),
            Self::Object => coerce_object(value),
        }
    }

    fn expected(self) -> String {
        match self {
            Self::Text { chars_max } => format!("text of 1 to {chars_max} characters"),
            Self::Integer { min, max } => format!("an integer from {min} to {max}"),
            Self::Price => price::FORMS.into(),
            Self::Choice(choices) => {
                let choices: Vec<_> = choices.iter().filter_map(Value::as_str).collect();
                format!("one of {}", choices.join(", "))
            }
            Self::Flag => "true or false".into(),
            Self::Object => format!("a JSON object of at most {} MiB", OBJECT_BYTES_MAX >> 20),
        }
    }
}

pub(crate) fn bad_request(reason: impl Into<String>) -> Rejection {
    Code::BadRequest.because(reason)
}

/// Hosts fill in optional arguments with `null` or `""`.
fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
}

fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// The digits of `5` or `5.0`: some hosts know no integers.
fn whole_digits(text: &str) -> Option<&str> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    fraction.bytes().all(|byte| byte == b'0').then_some(whole)
}

fn coerce_object(value: &Value) -> Option<Value> {
    match value {
        Value::Object(_) if value.to_string().len() <= OBJECT_BYTES_MAX => Some(value.clone()),
        Value::String(text) if text.len() <= OBJECT_BYTES_MAX => {
            serde_json::from_str(text).map(Value::Object).ok()
        }
        _ => None,
    }
}
