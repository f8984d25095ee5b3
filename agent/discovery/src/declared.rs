//! Every parameter of a listing in one flat list.
//!
//! Sellers spread the facts: examples are in `info.input`, while types, descriptions and what is
//! required are in a schema, which each dialect keeps in another place.

use http::HeaderName;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};
use stellarsight_core::text;
use stellarsight_x402::header;

use crate::{
    call::BodyType,
    listing::placeholder,
    parameters::{CONSTRAINTS, NAME_MAX, Parameter, Place, open},
    record::Record,
    schema::{Schema, TYPES},
    value_rules::ValueRules,
};

/// For each place. No result shows more entries of one object either.
const PARAMETERS_MAX: usize = 100;
/// The name given to a body that is a text or a list, and so has no names of its own.
const WHOLE_BODY: &str = "body";

/// The body's encoding decides these.
const CODING_HEADERS: [&str; 3] = ["accept-encoding", "content-encoding", "content-type"];

/// What a listing declares.
pub(crate) struct Declared {
    pub(crate) parameters: Vec<Parameter>,
    /// The listing names its parameters and all were read, so any other name is a mistake.
    pub(crate) is_complete: bool,
}

/// What a listing says about one place.
struct Section<'a> {
    place: Place,
    schema: Schema<'a>,
    examples: &'a Value,
    is_form_data: bool,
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
        let schema = self.schema.property(name).or_else(|| shared.property(name));
        let descriptor = given.filter(|fields| schema.is_none() && is_descriptor(fields));
        let schema = schema.or_else(|| descriptor.map(Schema::new)).unwrap_or_default();
        let example = given.filter(|_| descriptor.is_none());
        let mut parameter = Parameter::new(name, self.place, &schema, example);
        let binding = self.schema.binding_property(name).or_else(|| shared.binding_property(name));
        if let Some(binding) = binding.or(descriptor) {
            parameter.rules = ValueRules::of(binding, schema.roots());
        }
        parameter.is_file = self.is_form_data && is_binary(&schema);
        parameter.required |=
            self.schema.required_names().chain(shared.required_names()).any(|it| it == name);
        parameter
    }

    fn headers(&self, shared: &Schema<'a>) -> Vec<Parameter> {
        let mut headers: Vec<Parameter> = Vec::new();
        for name in distinct(self.names()) {
            let Ok(lower) = name.parse::<HeaderName>() else { continue };
            let is_ours =
                header::is_reserved(lower.as_str()) || CODING_HEADERS.contains(&lower.as_str());
            if name.len() > NAME_MAX || is_ours {
                continue;
            }
            let header = self.parameter(name, shared);
            match headers.iter_mut().find(|known| known.is_named(name)) {
                Some(known) => {
                    known.required |= header.required;
                    known.example = known.example.take().or(header.example);
                }
                None => headers.push(header),
            }
        }
        headers
    }

    fn whole_body(&self) -> Option<Parameter> {
        let has_fields = self.names().next().is_some() || self.examples.is_object();
        let is_declared =
            !self.examples.is_null() || self.schema.types().iter().any(|it| *it != "object");
        (self.place == Place::Body && is_declared && !has_fields).then(|| Parameter {
            required: true,
            is_whole_body: true,
            rules: self
                .schema
                .roots()
                .last()
                .map(|own| ValueRules::of(own, self.schema.roots()))
                .unwrap_or_default(),
            ..Parameter::new(WHOLE_BODY, self.place, &self.schema, Some(self.examples))
        })
    }
}

/// A file, or a list of files.
fn is_binary(schema: &Schema) -> bool {
    let has_format = |of: &Schema| of.get("format").is_some_and(|format| format == "binary");
    has_format(schema) || schema.get("items").is_some_and(|items| has_format(&schema.inner(items)))
}

/// Whether these names all become parameters as they are spelled.
fn are_all_read<'a>(names: impl Iterator<Item = &'a str>) -> bool {
    let names = distinct(names);
    names.len() < PARAMETERS_MAX
        && names.into_iter().all(|name| text::one_line(name, NAME_MAX) == name)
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
    /// The path, query, body and header parameters, or a tool's arguments. A name that the seller
    /// declares in two places appears in both.
    pub fn parameters(&self) -> Vec<Parameter> {
        self.declared().parameters
    }

    pub(crate) fn declared(&self) -> Declared {
        let contract = &self.listing.contract;
        let documents = [
            &contract.schema,
            &contract.input_schema,
            &contract.path_params,
            &contract.query_params,
            &contract.body,
            &contract.headers,
            &contract.example,
        ];
        let opened = documents.map(open);
        let mut is_complete = documents.iter().zip(&opened).all(|(raw, value)| {
            !value.is_null() || raw.as_ref().is_none_or(|raw| raw.get() == "null")
        });
        let [schema, own_schema, path, query, body, headers, arguments] = opened;
        let (whole, own) = (Schema::new(&schema), Schema::new(&own_schema));
        let input = declared_input(&whole).filter(|_| schema != own_schema);
        let shared = if own.is_empty() && input.is_none() { whole } else { own };
        is_complete &= !shared.allows_other_names();
        let section = |place, field, examples| {
            let schema = input.as_ref().and_then(|input| input.property(field));
            let is_form_data = place == Place::Body && self.body_type() == Some(BodyType::FormData);
            Section { place, schema: schema.unwrap_or_default(), examples, is_form_data }
        };

        if self.listing.is_mcp() {
            let (place, examples) = (Place::McpArgument, &arguments);
            let tool = Section { place, schema: shared, examples, is_form_data: false };
            let names = distinct(tool.names());
            let parameters = names.iter().map(|name| tool.parameter(name, &Schema::default()));
            is_complete &= !names.is_empty() && are_all_read(tool.names());
            return Declared { parameters: parameters.collect(), is_complete };
        }
        let path = section(Place::Path, "pathParams", &path);
        let headers = section(Place::Header, "headers", &headers);
        let others =
            [section(Place::Query, "queryParams", &query), section(Place::Body, "body", &body)];
        let mut parameters = self.path_parameters(&path, &others, &shared);
        let is_placed = |name: &str| {
            parameters.iter().any(|known| known.name == name)
                || others.iter().any(|it| it.has(name))
                || headers.has(name)
        };
        let unplaced = distinct(names_in(&shared).filter(|name| !is_placed(name)));
        for section in &others {
            let is_usual = section.place == Place::usual_for(&self.method());
            let names =
                distinct(section.names().chain(unplaced.iter().copied().filter(|_| is_usual)));
            parameters.extend(names.iter().map(|name| section.parameter(name, &shared)));
            parameters.extend(section.whole_body());
            is_complete &= !section.schema.allows_other_names() && are_all_read(names.into_iter());
        }
        // A route shows its path parameters even where the rest of the declaration is missing.
        is_complete &= parameters.iter().any(|it| it.place != Place::Path);
        parameters.extend(headers.headers(&shared));
        Declared { parameters, is_complete }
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
