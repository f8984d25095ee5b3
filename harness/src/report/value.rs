//! JSON and outside text, fit for a page or a terminal.

use serde_json::Value;

use super::Aliases;

const LINE_CHARS: usize = 92;
/// A reason is shown whole up to the agent's own bound; a body only far enough to know it.
const REASON_CHARS_MAX: usize = 1200;
const VALUE_CHARS_MAX: usize = 600;
const ITEMS_MAX: usize = 12;
/// The transcript has a clock of its own, and the other two are the same words each time.
const UNSHOWN: [&str; 3] = ["timings", "hint", "untrusted"];

/// The text, or its beginning and its length.
pub fn cut(text: &str, chars_max: usize) -> String {
    match text.char_indices().nth(chars_max) {
        Some((end, _)) => format!("{}… ({} characters)", &text[..end], text.chars().count()),
        None => text.to_owned(),
    }
}

/// The text with control and invisible characters spelt out.
pub fn printable(text: &str) -> String {
    let mut shown = String::new();
    for c in text.chars() {
        if matches!(c, '"' | '\'' | '\\') { shown.push(c) } else { shown.extend(c.escape_debug()) }
    }
    shown
}

/// A value as TOML's inline form would have it, which has fewer quotes than JSON.
pub(super) fn inline(value: &Value) -> String {
    match value {
        Value::Object(fields) => {
            let fields = fields.iter().filter(|(_, value)| !value.is_null());
            let fields: Vec<_> =
                fields.map(|(key, value)| format!("{key} = {}", inline(value))).collect();
            if fields.is_empty() { "{}".into() } else { format!("{{ {} }}", fields.join(", ")) }
        }
        Value::Array(items) => {
            format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", "))
        }
        _ => value.to_string(),
    }
}

/// A result in a few lines: short fields side by side, and a list of tables one to a line.
pub(super) fn lines(result: &Value, aliases: &Aliases) -> Vec<String> {
    let show = |value: &Value, chars_max| cut(&aliases.apply(&inline(value)), chars_max);
    let mut result = result.clone();
    if let Some(Value::Object(headers)) = result.get_mut("headers") {
        // Their contents are shown decoded.
        headers.retain(|name, _| !name.contains("payment-"));
    }
    let Some(fields) = result.as_object() else { return vec![show(&result, VALUE_CHARS_MAX)] };
    let mut lines: Vec<String> = Vec::new();
    let mut has_room = false;
    for (key, value) in
        fields.iter().filter(|(key, value)| !value.is_null() && !UNSHOWN.contains(&key.as_str()))
    {
        if let Some(items) = value.as_array().filter(|items| items.iter().any(Value::is_object)) {
            lines.push(format!("{key} ({}):", items.len()));
            lines.extend(
                items
                    .iter()
                    .take(ITEMS_MAX)
                    .map(|item| format!("- {}", show(item, VALUE_CHARS_MAX))),
            );
            has_room = false;
            continue;
        }
        let field = format!(
            "{key} = {}",
            show(value, if key == "reason" { REASON_CHARS_MAX } else { VALUE_CHARS_MAX })
        );
        match lines.last_mut().filter(|line| has_room && line.len() + field.len() < LINE_CHARS) {
            Some(line) => line.extend([", ", &field]),
            None => lines.push(field),
        }
        has_room = true;
    }
    lines
}
