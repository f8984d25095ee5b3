//! A tool's schemas, derived from its input and result types and kept to what every host accepts:
//! inlined, with one `type` each, and `anyOf` only below the root of an output.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::{Map, Value, json};
use stellarsight_core::Amount;

use super::definition::Refused;

/// With the format that marks an amount, which [`published`] leaves out.
pub(super) fn input<T: JsonSchema>() -> Value {
    let mut schema = derive::<T>(SchemaSettings::draft2020_12().for_deserialize());
    simplify(&mut schema, Direction::Input);
    as_root(schema)
}

pub(super) fn published(mut input: Value) -> Value {
    for property in input["properties"].as_object_mut().into_iter().flat_map(Map::values_mut) {
        property.as_object_mut().map(|keywords| keywords.shift_remove("format"));
        // Converters close an object that does not say that it is open. Google's Python one fails
        // on `true`, and `{}` is false to one that tests it in Python.
        if property["type"] == "object" {
            property["additionalProperties"] = json!({"description": "Any value"});
        }
    }
    input
}

/// One flat schema for a tool's successes and rejections: clients validate both against it.
pub(super) fn output<T: JsonSchema>() -> Value {
    let settings = || SchemaSettings::draft2020_12().for_serialize();
    let (mut schema, mut own) = (derive::<Refused>(settings()), derive::<T>(settings()));
    simplify(&mut schema, Direction::Output);
    simplify(&mut own, Direction::Output);
    if let (Value::Object(all), Value::Object(own)) =
        (&mut schema["properties"], own["properties"].take())
    {
        for (name, property) in own {
            all.entry(name).or_insert(property);
        }
    }
    schema["required"] = json!(["ok"]);
    as_root(schema)
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Input,
    Output,
}

impl Direction {
    fn keeps(self, keyword: &str, value: &Value) -> bool {
        match keyword {
            "type" | "properties" | "items" | "enum" => true,
            "description" => value != "",
            "required" | "minimum" | "maximum" | "maxLength" => self == Self::Input,
            "default" => self == Self::Input && value.is_number(),
            "format" => self == Self::Input && value == Amount::FORMAT,
            _ => false,
        }
    }
}

fn derive<T: JsonSchema>(settings: SchemaSettings) -> Value {
    let settings = settings.with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// The comment on a type is for programmers; a tool has its own description.
fn as_root(mut schema: Value) -> Value {
    schema.as_object_mut().map(|keywords| keywords.shift_remove("description"));
    schema
}

fn simplify(schema: &mut Value, direction: Direction) {
    if !schema.is_object() {
        *schema = json!({});
    }
    let required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    for (name, property) in
        schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten()
    {
        // What may be left out is never written as null, and a null argument is read as left out.
        if !required.iter().any(|required| required == name) {
            drop_null(property);
        }
        simplify(property, direction);
    }
    if let Some(items) = schema.get_mut("items") {
        simplify(items, direction);
    }
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|keyword, value| direction.keeps(keyword, value));
    let description = keywords.shift_remove("description");
    match keywords.get("type") {
        Some(Value::String(_)) => {}
        Some(_) => {
            drop_null(schema);
            *schema = json!({"anyOf": [schema.take(), {"type": "null"}]});
        }
        None => {
            let types = ["object", "array", "string", "number", "boolean", "null"];
            *schema = json!({"anyOf": types.map(|name| json!({"type": name}))});
        }
    }
    if let Some(Value::String(description)) = description {
        schema["description"] = description.replace('\n', " ").into();
    }
}

fn drop_null(schema: &mut Value) {
    if let Some(Value::Array(types)) = schema.get("type")
        && let Some(kind) = types.iter().find(|kind| *kind != "null").cloned()
    {
        schema["type"] = kind;
    }
}
