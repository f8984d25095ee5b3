//! Sellers' text, made safe to show: cleaned of what hides or steers, and bounded.

use std::{borrow::Cow, path::Path};

use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};

pub const SERVICE_NAME_MAX: usize = 200;
pub const DESCRIPTION_MAX: usize = 1000;
pub const TAGS_MAX: usize = 16;
pub const TAG_MAX: usize = 64;
pub const SYMBOL_MAX: usize = 16;

const QUOTE_MAX: usize = 300;
const JSON_STRING_MAX: usize = 1000;
const JSON_KEY_MAX: usize = 128;
const JSON_ENTRIES_MAX: usize = 100;
const JSON_DEPTH_MAX: usize = 12;
const JSON_BYTES_MAX: usize = 16_384;

/// The shortest run of base64 or hex that could be a signature or a payment.
const SECRET_RUN_MIN: usize = 64;
const SEED_LENGTH: usize = 56;

/// Control characters other than tab and line ends, and those that are invisible or reorder text.
pub fn is_hidden(c: char) -> bool {
    matches!(c,
        '\0'..='\u{8}' | '\u{B}' | '\u{C}' | '\u{E}'..='\u{1F}' | '\u{7F}'..='\u{9F}' | '\u{AD}'
        | '\u{61C}' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{2064}'
        | '\u{2066}'..='\u{2069}' | '\u{FEFF}' | '\u{E0000}'..='\u{E007F}')
}

/// Drops hidden characters, and past `limit` UTF-16 units cuts the text and appends `…`.
pub fn clean(text: &str, limit: usize) -> String {
    if text.len() <= limit && text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.to_owned();
    }
    let mut cleaned = String::with_capacity(text.len().min(limit));
    let mut units = 0;
    for c in text.chars().filter(|c| !is_hidden(*c)) {
        units += c.len_utf16();
        if units > limit {
            cleaned.push('…');
            break;
        }
        cleaned.push(c);
    }
    cleaned
}

/// [`clean`], with every kind of white space as a plain space, for a terminal line or a sentence.
pub fn one_line(text: &str, limit: usize) -> String {
    clean(text, limit).replace(char::is_whitespace, " ")
}

/// Cleans a schema or an example. `None` where it is too large even so.
pub fn clean_json(value: &Value) -> Option<Value> {
    let cleaned = clean_nested(value, 0);
    let bytes = serde_json::to_vec(&cleaned).ok()?.len();
    (bytes <= JSON_BYTES_MAX).then_some(cleaned)
}

/// [`clean_json`] for JSON as text. What needs no change is passed on without being parsed.
pub fn clean_raw_json(json: &RawValue) -> Option<Cow<'_, RawValue>> {
    if is_clean_and_compact(json.get()) {
        return Some(Cow::Borrowed(json));
    }
    let cleaned = clean_json(&serde_json::from_str(json.get()).ok()?)?;
    to_raw_value(&cleaned).ok().map(Cow::Owned)
}

/// One pass over valid JSON. It counts bytes for characters and all commas for one container's,
/// so it may say no of a clean text, and never yes of another.
fn is_clean_and_compact(json: &str) -> bool {
    if json.len() > JSON_BYTES_MAX || (!json.is_ascii() && json.contains(is_hidden)) {
        return false;
    }
    let (mut depth, mut commas, mut string_bytes) = (0, 0, 0);
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        let fits = match byte {
            b'"' => {
                let Some(length) = skip_plain_string(&mut bytes) else { return false };
                string_bytes = length;
                length <= JSON_STRING_MAX
            }
            b':' => string_bytes <= JSON_KEY_MAX,
            b',' => {
                commas += 1;
                commas < JSON_ENTRIES_MAX
            }
            b'{' | b'[' => {
                depth += 1;
                depth <= JSON_DEPTH_MAX
            }
            b'}' | b']' => {
                depth -= 1;
                true
            }
            other => !other.is_ascii_whitespace(),
        };
        if !fits {
            return false;
        }
    }
    true
}

/// The length of the rest of a JSON string; `None` if it could hide a character.
fn skip_plain_string(bytes: &mut impl Iterator<Item = u8>) -> Option<usize> {
    let mut length = 0;
    loop {
        match bytes.next()? {
            b'"' => return Some(length),
            0x7F => return None,
            b'\\' if matches!(bytes.next()?, b'u' | b'b' | b'f') => return None,
            _ => length += 1,
        }
    }
}

fn clean_nested(value: &Value, depth: usize) -> Value {
    match value {
        Value::String(text) => clean(text, JSON_STRING_MAX).into(),
        Value::Array(_) | Value::Object(_) if depth >= JSON_DEPTH_MAX => Value::Null,
        Value::Array(items) => {
            items.iter().take(JSON_ENTRIES_MAX).map(|item| clean_nested(item, depth + 1)).collect()
        }
        Value::Object(entries) => entries
            .iter()
            .take(JSON_ENTRIES_MAX)
            .map(|(key, entry)| (clean(key, JSON_KEY_MAX), clean_nested(entry, depth + 1)))
            .collect(),
        scalar => scalar.clone(),
    }
}

/// Someone else's words, fit to keep: one short line without secrets.
pub fn excerpt(text: &str) -> String {
    // Cleaning comes first, so that a hidden character cannot split a secret into short runs.
    let line = one_line(text, 16 * QUOTE_MAX);
    clean(&redact(&line), QUOTE_MAX)
}

/// An [`excerpt`] in quotes, for one of our own sentences.
pub fn quote(text: &str) -> String {
    Value::from(excerpt(text)).to_string()
}

/// A path for a message. People paste a seed where a path belongs, so each part is redacted.
pub fn path(path: &Path) -> String {
    let path = path.display().to_string();
    path.split('/').map(redact).collect::<Vec<_>>().join("/")
}

/// [`quote`] for a JSON field of any type.
pub fn quote_value(value: &Value) -> String {
    match value {
        Value::Null => "missing".into(),
        Value::String(text) => quote(text),
        Value::Array(_) => "a list".into(),
        Value::Object(_) => "an object".into(),
        scalar => clean(&scalar.to_string(), TAG_MAX),
    }
}

/// Replaces secret seeds, and base64 or hex runs long enough to be a signature, by `[redacted]`.
pub fn redact(text: &str) -> Cow<'_, str> {
    let in_run = |c: char| c.is_ascii_alphanumeric() || matches!(c, '+' | '/' | '=');
    let is_seed = |window: &[u8]| window[0] == b'S' && window.iter().copied().all(is_base32);
    let mut redacted = Cow::Borrowed(text);
    for run in text.split(|c| !in_run(c)) {
        if run.len() >= SECRET_RUN_MIN || run.as_bytes().windows(SEED_LENGTH).any(is_seed) {
            redacted = redacted.replacen(run, "[redacted]", 1).into();
        }
    }
    redacted
}

pub(crate) fn is_base32(byte: u8) -> bool {
    matches!(byte, b'A'..=b'Z' | b'2'..=b'7')
}
