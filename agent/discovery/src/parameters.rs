//! One parameter of a listing, as `describe` shows it and a call uses it.

use http::Method;
use schemars::JsonSchema;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, value::RawValue};
use stellarsight_core::text;

use crate::{
    schema::{Schema, type_of},
    value_rules::ValueRules,
};

pub(crate) const NAME_MAX: usize = 128;
/// A schema or an example above this is not opened. Rail402 lists none over 32 KiB.
const DOCUMENT_BYTES_MAX: usize = 128 * 1024;

/// The keywords that narrow a value beyond its type and its choices.
pub(crate) const CONSTRAINTS: [&str; 18] = [
    "format",
    "pattern",
    "minLength",
    "maxLength",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "items",
    "minItems",
    "maxItems",
    "uniqueItems",
    "properties",
    "required",
    "oneOf",
    "anyOf",
    "default",
];

/// Where a parameter travels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[derive(strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Place {
    Path,
    Query,
    Header,
    Body,
    McpArgument,
}

impl Place {
    /// Where a method carries the parameters that nothing else places.
    pub(crate) fn usual_for(method: &Method) -> Self {
        match *method {
            Method::POST | Method::PUT | Method::PATCH => Self::Body,
            _ => Self::Query,
        }
    }
}

/// One parameter. All of its text is the seller's, cleaned and bounded.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Parameter {
    pub name: String,
    #[serde(rename = "in")]
    pub place: Place,
    /// JSON Schema's names, such as `string` or `integer|string`.
    #[serde(rename = "type", serialize_with = "joined")]
    #[schemars(with = "String")]
    pub types: Vec<&'static str>,
    pub required: bool,
    pub description: Option<String>,
    #[serde(rename = "enum")]
    pub choices: Option<Value>,
    pub example: Option<Value>,
    /// What else the schema demands, such as `pattern`, `maximum` or `items`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub constraints: Option<Value>,
    /// The value is the body itself, not a field of it.
    #[serde(skip)]
    pub(crate) is_whole_body: bool,
    /// A `form-data` field of format `binary`, which takes a file and no text.
    #[serde(rename = "file", skip_serializing_if = "std::ops::Not::not")]
    pub is_file: bool,
    /// The schema names the types. Otherwise they are a guess from the example.
    #[serde(skip)]
    pub(crate) has_declared_type: bool,
    #[serde(skip)]
    pub(crate) rules: ValueRules,
}

fn joined<S: Serializer>(types: &[&str], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&types.join("|"))
}

impl Parameter {
    pub(crate) fn new(name: &str, place: Place, schema: &Schema, example: Option<&Value>) -> Self {
        let example = example
            .filter(|example| !example.is_null())
            .or_else(|| schema.get("example"))
            .or_else(|| schema.get("examples")?.get(0))
            .or_else(|| schema.get("default"));
        let mut types = schema.types();
        let has_declared_type = !types.is_empty();
        if !has_declared_type {
            types.push(example.and_then(type_of).unwrap_or("string"));
        }
        let constraints: Map<_, _> = schema
            .keywords()
            .filter(|(keyword, value)| {
                CONSTRAINTS.contains(&keyword.as_str()) && !is_flag(keyword, value)
            })
            .map(|(keyword, value)| (keyword.clone(), value.clone()))
            .collect();
        let description = schema.get("description").and_then(Value::as_str);
        Self {
            name: text::one_line(name, NAME_MAX),
            place,
            types,
            required: place == Place::Path || schema.get("required") == Some(&Value::Bool(true)),
            description: description.map(|words| text::clean(words, text::DESCRIPTION_MAX)),
            choices: schema
                .choices()
                .and_then(|all| text::clean_json(&all.into_iter().cloned().collect())),
            example: example.and_then(text::clean_json),
            constraints: Some(constraints)
                .filter(|all| !all.is_empty())
                .and_then(|all| text::clean_json(&all.into())),
            is_whole_body: false,
            is_file: false,
            has_declared_type,
            rules: ValueRules::default(),
        }
    }

    /// A header's name has no case.
    pub(crate) fn is_named(&self, name: &str) -> bool {
        self.name == name || (self.place == Place::Header && self.name.eq_ignore_ascii_case(name))
    }

    /// A shell has only text, and hosts send numbers as text too: `"5"` becomes 5 where the seller
    /// declares a number and no string.
    pub(crate) fn as_declared(&self, value: &Value) -> Value {
        let allows = |name| self.types.contains(&name);
        let fits = |parsed: &Value| {
            type_of(parsed)
                .is_some_and(|name| allows(name) || (name == "integer" && allows("number")))
        };
        let text = value.as_str().filter(|_| !allows("string"));
        let parsed = text.and_then(|text| serde_json::from_str(text).ok());
        parsed.filter(fits).unwrap_or_else(|| value.clone())
    }

    /// What stands for the value in `howToCall` where the seller gives no example.
    pub(crate) fn blank(&self) -> String {
        format!("<{}>", self.types.join("|"))
    }
}

/// Version 1 marks a field itself as `required: true`.
fn is_flag(keyword: &str, value: &Value) -> bool {
    keyword == "required" && value.is_boolean()
}

/// Opens a schema or an example; `null` where it is absent, too large or too deep.
pub(crate) fn open(raw: &Option<Box<RawValue>>) -> Value {
    let json = raw.as_deref().map(RawValue::get).filter(|json| json.len() <= DOCUMENT_BYTES_MAX);
    json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}
