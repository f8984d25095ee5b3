//! Every parameter of a listing in one flat list.
//!
//! Sellers spread the facts: examples are in `info.input`, while types, descriptions and what is
//! required are in a schema, which each dialect keeps in another place.

use http::Method;
use percent_encoding::percent_decode_str;
use schemars::JsonSchema;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, value::RawValue};
use stellarsight_core::text;

use crate::{
    listing::placeholder,
    record::Record,
    schema::{Schema, TYPES, type_of},
};

/// For each place. No result shows more entries of one object either.
const PARAMETERS_MAX: usize = 100;
const NAME_MAX: usize = 128;
/// A schema or an example above this is not opened. Rail402 lists none over 32 KiB.
const DOCUMENT_BYTES_MAX: usize = 128 * 1024;
/// The name given to a body that is a text or a list, and so has no names of its own.
const WHOLE_BODY: &str = "body";

/// The keywords that narrow a value beyond its type and its choices.
const CONSTRAINTS: [&str; 18] = [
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
}

fn joined<S: Serializer>(types: &[&str], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&types.join("|"))
}

impl Parameter {
    fn new(name: &str, place: Place, schema: &Schema, example: Option<&Value>) -> Self {
        let example = example
            .filter(|example| !example.is_null())
            .or_else(|| schema.get("example"))
            .or_else(|| schema.get("examples")?.get(0))
            .or_else(|| schema.get("default"));
        let mut types = schema.types();
        if types.is_empty() {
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
        }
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

/// What a listing says about one place.
struct Section<'a> {
    place: Place,
    schema: Schema<'a>,
    examples: &'a Value,
}

impl<'a> Section<'a> {
    fn names(&self) -> impl Iterator<Item = &'a str> {
        let examples = self.examples.as_object().into_iter().flat_map(Map::keys);
        names_in(&self.schema).chain(examples.map(String::as_str))
    }

    fn has(&self, name: &str) -> bool {
        self.examples.get(name).is_some() || self.schema.property(name).is_some()
    }

    /// `shared` is a schema of all parameters that does not tell their places.
    fn parameter(&self, name: &str, shared: &Schema<'a>) -> Parameter {
        let given = self.examples.get(name);
        let mut parameter =
            match (self.schema.property(name).or_else(|| shared.property(name)), given) {
                (Some(schema), _) => Parameter::new(name, self.place, &schema, given),
                (None, Some(fields)) if is_descriptor(fields) => {
                    Parameter::new(name, self.place, &Schema::new(fields), None)
                }
                (None, _) => Parameter::new(name, self.place, &Schema::default(), given),
            };
        parameter.required |=
            self.schema.required_names().chain(shared.required_names()).any(|it| it == name);
        parameter
    }

    fn whole_body(&self) -> Option<Parameter> {
        let has_fields = self.names().next().is_some() || self.examples.is_object();
        let is_declared =
            !self.examples.is_null() || self.schema.types().iter().any(|it| *it != "object");
        (self.place == Place::Body && is_declared && !has_fields).then(|| Parameter {
            required: true,
            is_whole_body: true,
            ..Parameter::new(WHOLE_BODY, self.place, &self.schema, Some(self.examples))
        })
    }
}

fn names_in<'a>(schema: &Schema<'a>) -> impl Iterator<Item = &'a str> {
    schema.property_names().chain(schema.required_names())
}

/// Whether an object in the place of an example describes the value instead, as in version 1.
fn is_descriptor(value: &Value) -> bool {
    const KEYS: [&str; 4] = ["type", "description", "enum", "example"];
    let Some(fields) = value.as_object() else { return false };
    let describes = match &value["type"] {
        Value::String(name) => TYPES.contains(&name.as_str()),
        _ => value["required"].is_boolean() || value["description"].is_string(),
    };
    describes && fields.keys().all(|key| KEYS.iter().chain(&CONSTRAINTS).any(|known| known == key))
}

/// The schema of `info.input`, if `schema` describes the whole declaration as the protocol says.
fn declared_input<'a>(schema: &Schema<'a>) -> Option<Schema<'a>> {
    let input = schema.property("input")?;
    let is_declaration = schema.property_names().all(|name| matches!(name, "input" | "output"));
    (is_declaration && input.types() == ["object"]).then_some(input)
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = Vec::new();
    for name in names {
        if seen.len() < PARAMETERS_MAX && !seen.contains(&name) {
            seen.push(name);
        }
    }
    seen
}

impl Record {
    /// The path, query and body parameters, or a tool's arguments. A name that the seller
    /// declares in two places appears in both.
    pub fn parameters(&self) -> Vec<Parameter> {
        let contract = &self.listing.contract;
        let [schema, own_schema, path, query, body, arguments] = [
            &contract.schema,
            &contract.input_schema,
            &contract.path_params,
            &contract.query_params,
            &contract.body,
            &contract.example,
        ]
        .map(open);
        let (whole, own) = (Schema::new(&schema), Schema::new(&own_schema));
        let input = declared_input(&whole).filter(|_| schema != own_schema);
        let shared = if own.is_empty() && input.is_none() { whole } else { own };
        let section = |place, field, examples| {
            let schema = input.as_ref().and_then(|input| input.property(field));
            Section { place, schema: schema.unwrap_or_default(), examples }
        };

        if self.listing.is_mcp() {
            let tool = Section { place: Place::McpArgument, schema: shared, examples: &arguments };
            let names = distinct(tool.names());
            return names.iter().map(|name| tool.parameter(name, &Schema::default())).collect();
        }
        let path = section(Place::Path, "pathParams", &path);
        let others =
            [section(Place::Query, "queryParams", &query), section(Place::Body, "body", &body)];
        let mut parameters = self.path_parameters(&path, &others, &shared);
        let is_placed = |name: &str| {
            parameters.iter().any(|known| known.name == name)
                || others.iter().any(|it| it.has(name))
        };
        let unplaced = distinct(names_in(&shared).filter(|name| !is_placed(name)));
        for section in &others {
            let is_usual = section.place == Place::usual_for(&self.method());
            let names =
                distinct(section.names().chain(unplaced.iter().copied().filter(|_| is_usual)));
            parameters.extend(names.iter().map(|name| section.parameter(name, &shared)));
            parameters.extend(section.whole_body());
        }
        parameters
    }

    fn path_parameters<'a>(
        &self,
        path: &Section<'a>,
        others: &[Section<'a>],
        shared: &Schema<'a>,
    ) -> Vec<Parameter> {
        let segments = || self.route.path().split('/').zip(self.url.path().split('/'));
        let in_route = segments().filter_map(|(pattern, _)| placeholder(pattern));
        let parameter = |name: &str| {
            // Some sellers describe a path's value only where they repeat it, in the query.
            let section = std::iter::once(path).chain(others).find(|section| section.has(name));
            let described = section.unwrap_or(path).parameter(name, shared);
            let segment = segments().find(|(pattern, _)| placeholder(pattern) == Some(name));
            let as_listed =
                segment.filter(|(pattern, actual)| pattern != actual).and_then(|(_, actual)| {
                    text::clean_json(&percent_decode_str(actual).decode_utf8_lossy().into())
                });
            let example = described.example.clone().or(as_listed);
            Parameter { place: Place::Path, required: segment.is_some(), example, ..described }
        };
        distinct(in_route.chain(path.names())).into_iter().map(parameter).collect()
    }
}
