//! Whether a value keeps to a seller's schema, judged in bounded time.
//!
//! The validator never sees the schema itself. It gets a small copy with the references written
//! out, and only the keywords whose absence allows more. So whatever is left out rules nothing
//! out, nothing is fetched, and no cycle is followed.

use jsonschema::{Draft, PatternOptions, ValidationError, error::ValidationErrorKind};
use serde_json::{Map, Value, json};
use stellarsight_core::text;

use crate::schema::resolve;

/// How many schemas, and how many bytes of their keywords, are copied for one parameter.
const SCHEMAS_MAX: usize = 64;
const KEYWORD_BYTES_MAX: usize = 32 * 1024;
const DEPTH_MAX: usize = 8;
/// For one compiled pattern.
const PATTERN_BYTES_MAX: usize = 256 * 1024;
/// A larger value is judged by its type and length alone.
const VALUE_BYTES_MAX: usize = 16 * 1024;

const BOUNDS: [&str; 8] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
];

/// What a listing demands of one value. The default demands nothing.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct ValueRules {
    schema: Map<String, Value>,
    patterns: usize,
}

impl ValueRules {
    /// `roots` are the documents that a `$ref` may point into.
    pub(crate) fn of(schema: &Value, roots: &[&Value]) -> Self {
        let mut copier =
            Copier { roots, schemas_left: SCHEMAS_MAX, bytes_left: KEYWORD_BYTES_MAX, patterns: 0 };
        Self { schema: copier.copy(schema, 0), patterns: copier.patterns }
    }

    pub(crate) fn patterns(&self) -> usize {
        self.patterns
    }

    /// What is wrong with `value`, unless it or one of its other `readings` keeps to the rules.
    /// The words never hold the value.
    pub(crate) fn fault(&self, value: &Value, readings: &[Value], in_full: bool) -> Option<String> {
        if self.schema.is_empty() || !has_only_finite_numbers(value) {
            return None;
        }
        let mut schema = Value::from(self.schema.clone());
        if !in_full || value.to_string().len() > VALUE_BYTES_MAX {
            make_shallow(&mut schema);
        }
        let validator = jsonschema::options()
            .offline()
            .with_draft(Draft::Draft202012)
            // This engine does not backtrack.
            .with_pattern_options(PatternOptions::regex().size_limit(PATTERN_BYTES_MAX))
            .build(&schema)
            .ok()?;
        let error = validator.validate(value).err()?;
        let fits = |reading| has_only_finite_numbers(reading) && validator.is_valid(reading);
        (!readings.iter().any(fits)).then(|| text::excerpt(&words(&error)))
    }
}

struct Copier<'a> {
    roots: &'a [&'a Value],
    schemas_left: usize,
    bytes_left: usize,
    patterns: usize,
}

impl Copier<'_> {
    fn copy(&mut self, schema: &Value, depth: usize) -> Map<String, Value> {
        let mut copy = Map::new();
        let Some(keywords) = schema.as_object() else { return copy };
        if depth > DEPTH_MAX || self.schemas_left == 0 {
            return copy;
        }
        self.schemas_left -= 1;
        let mut all = Vec::new();
        for (keyword, value) in keywords {
            let kept = match (keyword.as_str(), value) {
                ("$ref", _) => {
                    all.extend(resolve(self.roots, value).map(|to| self.inner(to, depth)));
                    None
                }
                ("allOf", Value::Array(parts)) => {
                    all.extend(parts.iter().take(SCHEMAS_MAX).map(|it| self.inner(it, depth)));
                    None
                }
                // Alternatives that were cut short may overlap, so `oneOf` is read as `anyOf`.
                ("anyOf" | "oneOf", Value::Array(parts)) if parts.len() <= SCHEMAS_MAX => {
                    let parts: Value = parts.iter().map(|it| self.inner(it, depth)).collect();
                    all.push(json!({ "anyOf": parts }));
                    None
                }
                ("items", Value::Object(_)) if !keywords.contains_key("prefixItems") => {
                    Some(self.inner(value, depth))
                }
                ("properties", Value::Object(properties)) => {
                    let properties = properties.iter().take(self.schemas_left);
                    Some(properties.map(|(name, it)| (name, self.inner(it, depth))).collect())
                }
                ("pattern", Value::String(_)) => {
                    self.patterns += 1;
                    self.as_it_is(value)
                }
                ("type" | "const", _) | ("enum" | "required", Value::Array(_)) => {
                    self.as_it_is(value)
                }
                (bound, Value::Number(_)) if BOUNDS.contains(&bound) => self.as_it_is(value),
                _ => None,
            };
            copy.extend(kept.map(|kept| (keyword.clone(), kept)));
        }
        if !all.is_empty() {
            copy.insert("allOf".to_owned(), all.into());
        }
        // OpenAPI 3.0's way to allow null.
        if schema["nullable"] == true {
            return Map::from_iter([("anyOf".to_owned(), json!([copy, {"type": "null"}]))]);
        }
        copy
    }

    fn inner(&mut self, schema: &Value, depth: usize) -> Value {
        self.copy(schema, depth + 1).into()
    }

    fn as_it_is(&mut self, value: &Value) -> Option<Value> {
        if self.bytes_left == 0 {
            return None;
        }
        self.bytes_left = self.bytes_left.saturating_sub(value.to_string().len());
        (self.bytes_left > 0 && has_only_finite_numbers(value)).then(|| value.clone())
    }
}

/// Drops from a copy the keywords whose cost grows with the value.
fn make_shallow(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|keyword, _| !matches!(keyword.as_str(), "pattern" | "items" | "properties"));
    for combination in ["allOf", "anyOf"] {
        if let Some(Value::Array(parts)) = keywords.get_mut(combination) {
            parts.iter_mut().for_each(make_shallow);
        }
    }
}

/// Our JSON keeps numbers of any size, and the validator reads them as floats.
fn has_only_finite_numbers(value: &Value) -> bool {
    match value {
        Value::Number(number) => number.as_f64().is_some(),
        Value::Array(items) => items.iter().all(has_only_finite_numbers),
        Value::Object(fields) => fields.values().all(has_only_finite_numbers),
        _ => true,
    }
}

fn words(error: &ValidationError) -> String {
    let subject = match error.instance_path().as_str() {
        "" => "it".to_owned(),
        path => format!("its {path}"),
    };
    match error.kind() {
        ValidationErrorKind::Enum { options } => format!("{subject} is not one of {options}"),
        ValidationErrorKind::AnyOf { context } => {
            // The alternative of the value's own type says most.
            let is_type = |it: &&ValidationError| it.kind().keyword() == "type";
            let errors = || context.iter().flatten();
            let telling = errors().find(|it| !is_type(it)).or_else(|| errors().next());
            telling.map_or_else(|| format!("{subject} fits no alternative"), words)
        }
        _ => error.masked_with(subject).to_string(),
    }
}
