//! Pieces of output schemas, kept to what every host accepts: inlined, one `type` each, and
//! `anyOf` only below the root.

use serde_json::{Map, Value, json};

pub(super) type Property = (&'static str, Value);

pub(super) fn text() -> Value {
    json!({"type": "string"})
}

pub(super) fn integer() -> Value {
    json!({"type": "integer"})
}

pub(super) fn number() -> Value {
    json!({"type": "number"})
}

pub(super) fn flag() -> Value {
    json!({"type": "boolean"})
}

pub(super) fn any_object() -> Value {
    json!({"type": "object"})
}

pub(super) fn any_json() -> Value {
    let types = ["object", "array", "string", "number", "boolean", "null"];
    json!({"anyOf": types.map(|name| json!({"type": name}))})
}

pub(super) fn list(item: Value) -> Value {
    json!({"type": "array", "items": item})
}

pub(super) fn nullable(schema: Value) -> Value {
    json!({"anyOf": [schema, {"type": "null"}]})
}

pub(super) fn described(mut schema: Value, about: &str) -> Value {
    schema["description"] = about.into();
    schema
}

pub(super) fn object(properties: impl IntoIterator<Item = Property>) -> Value {
    let properties: Map<_, _> =
        properties.into_iter().map(|(name, schema)| (name.to_owned(), schema)).collect();
    json!({"type": "object", "properties": properties})
}

/// One flat schema for a tool's successes and rejections: clients validate both against it.
pub(super) fn result(properties: impl IntoIterator<Item = Property>) -> Value {
    let verdict = [
        ("ok", flag()),
        ("code", described(text(), "Why the call was refused, when `ok` is false")),
        ("reason", text()),
        ("hint", described(text(), "The usual next step")),
    ];
    let mut schema = object(verdict.into_iter().chain(properties));
    schema["required"] = json!(["ok"]);
    schema
}

pub(super) fn money() -> Value {
    let about = "none: nothing moved and nothing can. moved: the ledger shows the payment. \
                 unknown: an authorization is out and the ledger has not decided";
    json!({"type": "string", "enum": ["none", "moved", "unknown"], "description": about})
}
