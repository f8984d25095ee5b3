//! As much JSON Schema as it takes to name a value's type and an object's properties.

use serde_json::{Map, Value};

/// How many schemas one may draw in by reference and combination. Each counts once,
/// which ends cycles.
const PARTS_MAX: usize = 32;

pub(crate) const TYPES: [&str; 6] = ["string", "integer", "number", "boolean", "array", "object"];

pub(crate) fn type_of(value: &Value) -> Option<&'static str> {
    match value {
        Value::Null => None,
        Value::Bool(_) => Some("boolean"),
        Value::Number(number) if number.as_i128().is_some() => Some("integer"),
        Value::Number(_) => Some("number"),
        Value::String(_) => Some("string"),
        Value::Array(_) => Some("array"),
        Value::Object(_) => Some("object"),
    }
}

/// A schema together with those that it refers to or combines.
#[derive(Clone, Default)]
pub(crate) struct Schema<'a> {
    /// Where a `$ref` may point. Sellers embed schemas that were written as documents of their
    /// own, so every enclosing one is tried.
    roots: Vec<&'a Value>,
    parts: Vec<Part<'a>>,
    /// A reference leads nowhere, or there are more parts than are read.
    is_partial: bool,
}

#[derive(Clone, Copy)]
struct Part<'a> {
    keywords: &'a Map<String, Value>,
    /// Reached through `oneOf` or `anyOf`, so it need not hold.
    is_alternative: bool,
}

impl<'a> Schema<'a> {
    pub(crate) fn new(value: &'a Value) -> Self {
        Self::default().inner(value)
    }

    /// Reads a schema that lies within this one.
    pub(crate) fn inner(&self, value: &'a Value) -> Self {
        let mut roots = self.roots.clone();
        roots.push(value);
        let part = |value: &'a Value, is_alternative| {
            value.as_object().map(|keywords| Part { keywords, is_alternative })
        };
        let mut parts = Vec::from_iter(part(value, false));
        let (mut next, mut is_partial) = (0, false);
        while let Some(&Part { keywords, is_alternative }) = parts.get(next) {
            next += 1;
            let reference = keywords.get("$ref");
            let target = reference.and_then(|to| resolve(&roots, to));
            is_partial |= reference.is_some() && target.is_none();
            let all = target.into_iter().chain(list(keywords, "allOf"));
            let some = list(keywords, "oneOf").iter().chain(list(keywords, "anyOf"));
            let more = all.map(|of| (of, is_alternative)).chain(some.map(|of| (of, true)));
            for new in more.take(PARTS_MAX).filter_map(|(of, optional)| part(of, optional)) {
                let is_known = |known: &Part| std::ptr::eq(known.keywords, new.keywords);
                if parts.len() < PARTS_MAX && !parts.iter().any(is_known) {
                    parts.push(new);
                }
            }
        }
        is_partial |= parts.len() >= PARTS_MAX;
        Self { roots, parts, is_partial }
    }

    /// Where a `$ref` within this schema may point.
    pub(crate) fn roots(&self) -> &[&'a Value] {
        &self.roots
    }

    /// Whether an object may have properties that [`property_names`](Self::property_names) lacks.
    /// Silence does not count: few sellers write `additionalProperties: false`.
    pub(crate) fn allows_other_names(&self) -> bool {
        const OPENERS: [&str; 6] = [
            "additionalProperties",
            "unevaluatedProperties",
            "patternProperties",
            "dependentSchemas",
            "then",
            "else",
        ];
        let opens = |(keyword, value): (&String, &Value)| {
            OPENERS.contains(&keyword.as_str()) && (value == true || value.is_object())
        };
        self.is_partial || self.parts.iter().flat_map(|part| part.keywords).any(opens)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// The nearest value of a keyword.
    pub(crate) fn get(&self, keyword: &str) -> Option<&'a Value> {
        self.parts.iter().find_map(|part| part.keywords.get(keyword).filter(|is| !is.is_null()))
    }

    /// The keywords that hold whichever alternative is taken.
    pub(crate) fn keywords(&self) -> impl Iterator<Item = (&'a String, &'a Value)> {
        self.binding().flatten()
    }

    pub(crate) fn property_names(&self) -> impl Iterator<Item = &'a str> {
        self.property_maps().flat_map(Map::keys).map(String::as_str)
    }

    pub(crate) fn property(&self, name: &str) -> Option<Self> {
        self.property_maps().find_map(|all| all.get(name)).map(|schema| self.inner(schema))
    }

    /// A property's schema, if it holds whichever alternative is taken.
    pub(crate) fn binding_property(&self, name: &str) -> Option<&'a Value> {
        self.binding().find_map(|keywords| keywords.get("properties")?.get(name))
    }

    pub(crate) fn required_names(&self) -> impl Iterator<Item = &'a str> {
        self.binding().flat_map(|keywords| list(keywords, "required")).filter_map(Value::as_str)
    }

    /// The types that a value may have, `null` aside.
    pub(crate) fn types(&self) -> Vec<&'static str> {
        let mut types = Vec::new();
        for Part { keywords, .. } in &self.parts {
            let named: Vec<_> = match keywords.get("type") {
                Some(Value::String(name)) => vec![name.as_str()],
                Some(Value::Array(names)) => names.iter().filter_map(Value::as_str).collect(),
                _ if keywords.contains_key("properties") => vec!["object"],
                _ => choices(keywords).iter().filter_map(type_of).collect(),
            };
            for known in named.iter().filter_map(|name| TYPES.into_iter().find(|it| it == name)) {
                if !types.contains(&known) {
                    types.push(known);
                }
            }
        }
        types
    }

    /// Every allowed value. `None` if some alternative allows values that it does not list.
    pub(crate) fn choices(&self) -> Option<Vec<&'a Value>> {
        if let Some(listed) = self.binding().map(choices).find(|listed| !listed.is_empty()) {
            return Some(listed.iter().collect());
        }
        let alternatives = self.parts.iter().filter(|part| part.is_alternative);
        let is_open = |part: &Part| {
            let keywords = part.keywords;
            choices(keywords).is_empty() && keywords.get("type").is_some_and(|name| name != "null")
        };
        let listed: Vec<_> = alternatives.clone().flat_map(|part| choices(part.keywords)).collect();
        (!listed.is_empty() && !alternatives.clone().any(is_open)).then_some(listed)
    }

    fn binding(&self) -> impl Iterator<Item = &'a Map<String, Value>> {
        self.parts.iter().filter(|part| !part.is_alternative).map(|part| part.keywords)
    }

    fn property_maps(&self) -> impl Iterator<Item = &'a Map<String, Value>> {
        self.parts.iter().filter_map(|part| part.keywords.get("properties")?.as_object())
    }
}

/// What a `$ref` points to. Only a pointer into the listing itself is followed.
pub(crate) fn resolve<'a>(roots: &[&'a Value], reference: &Value) -> Option<&'a Value> {
    let pointer = reference.as_str()?.strip_prefix('#')?;
    roots.iter().find_map(|root| root.pointer(pointer))
}

fn list<'a>(keywords: &'a Map<String, Value>, keyword: &str) -> &'a [Value] {
    keywords.get(keyword).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

fn choices(keywords: &Map<String, Value>) -> &[Value] {
    keywords.get("const").map_or_else(|| list(keywords, "enum"), std::slice::from_ref)
}
