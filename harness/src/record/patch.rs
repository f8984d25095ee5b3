//! Edits to the JSON view of a message.

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::scenario::template::{Lookup, fill, follow};

/// Edits to a message's view, made in the order of these fields.
#[derive(Clone, Debug, Default)]
pub struct Patch {
    /// Dotted paths: the first of a pair receives what the second names.
    pub copy: Vec<(String, String)>,
    pub remove: Vec<String>,
    /// Merged in: tables descend, into lists by position, and anything else replaces.
    pub set: Vec<Value>,
}

impl Patch {
    /// The edits that give a message these headers and this body, and then `set` more.
    pub fn of_message(
        headers: &IndexMap<String, String>,
        body: Option<&toml::Value>,
        set: &toml::Table,
        lookup: Lookup,
    ) -> Result<Self, String> {
        let mut edits = Vec::new();
        for (name, value) in headers {
            edits.push(json!({"headers": {name.to_lowercase(): fill(value, lookup)?}}));
        }
        if let Some(body) = body {
            edits.extend([json!({"body": null}), json!({"body": fill(body, lookup)?})]);
        }
        if !set.is_empty() {
            edits.push(fill(set, lookup)?);
        }
        Ok(Self { set: edits, ..Self::default() })
    }

    pub(super) fn apply(&self, view: &mut Value) {
        for (target, source) in &self.copy {
            let value = follow(view, source.split('.')).cloned().unwrap_or_default();
            *target.split('.').fold(&mut *view, child) = value;
        }
        for path in &self.remove {
            let (parent, key) = path.rsplit_once('.').unwrap_or(("", path));
            let pointer: String = parent
                .split_terminator('.')
                .map(|key| format!("/{}", key.replace('/', "~1")))
                .collect();
            match (view.pointer_mut(&pointer), key.parse::<usize>()) {
                (Some(Value::Array(items)), Ok(at)) if at < items.len() => drop(items.remove(at)),
                (Some(Value::Object(fields)), _) => drop(fields.shift_remove(key)),
                _ => {}
            }
        }
        self.set.iter().for_each(|changes| merge(view, changes));
    }
}

pub(super) fn merge(target: &mut Value, changes: &Value) {
    match changes.as_object().filter(|fields| !fields.is_empty()) {
        Some(fields) => fields.iter().for_each(|(key, inner)| merge(child(target, key), inner)),
        None => *target = changes.clone(),
    }
}

/// The member of a list or a table, made if it is missing. A position past the end appends.
fn child<'a>(parent: &'a mut Value, key: &str) -> &'a mut Value {
    if let (Some(items), Ok(at)) = (parent.as_array_mut(), key.parse::<usize>()) {
        let at = at.min(items.len());
        items.resize(items.len().max(at + 1), Value::Null);
        return &mut parent[at];
    }
    if !parent.is_object() {
        *parent = json!({});
    }
    &mut parent[key]
}
