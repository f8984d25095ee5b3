//! The part of a seller's answer that goes into one tool result.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use stellarsight_core::Cause;
use stellarsight_rejection::Rejection;

/// Some hosts drop a result above 25,000 tokens, and count both of its copies. Measured as JSON.
pub(crate) const EXCERPT_BYTES_MAX: usize = 20_000;
/// JSON readers stop at 128 levels or earlier, and the result and its envelope add some.
const JSON_DEPTH_MAX: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Excerpt {
    /// Parsed JSON when the whole answer is JSON and fits; else text.
    pub body: Value,
    pub is_base64: bool,
    /// The byte at which the next part starts, unless this is the last.
    pub next_offset: Option<usize>,
}

impl Excerpt {
    pub(super) fn of(answer: &[u8], offset: usize) -> Result<Self, Rejection> {
        let size = answer.len();
        if offset > 0 && offset >= size {
            return Err(
                Cause::argument("offset", format!("is past the answer's {size} bytes")).into()
            );
        }
        let (body, length, is_base64) = match str::from_utf8(answer) {
            Ok("") => (Value::Null, 0, false),
            Ok(text) => {
                if let Some(body) = (offset == 0).then(|| small_json(text)).flatten() {
                    return Ok(Self { body, is_base64: false, next_offset: None });
                }
                let rest = text.get(offset..).ok_or_else(|| {
                    Cause::argument("offset", "is inside a character; pass `nextOffset` as it came")
                })?;
                let part = fitting_prefix(rest);
                (part.into(), part.len(), false)
            }
            Err(_) => {
                let part = &answer[offset..size.min(offset + EXCERPT_BYTES_MAX / 4 * 3)];
                (BASE64_STANDARD.encode(part).into(), part.len(), true)
            }
        };
        Ok(Self { body, is_base64, next_offset: Some(offset + length).filter(|end| *end < size) })
    }
}

fn small_json(text: &str) -> Option<Value> {
    let text = Some(text).filter(|text| text.len() <= EXCERPT_BYTES_MAX)?;
    let value = serde_json::from_str(text.trim_start_matches('\u{FEFF}')).ok()?;
    (depth(&value) <= JSON_DEPTH_MAX).then_some(value)
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(entries) => 1 + entries.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// The longest run of whole characters that fits once it is escaped as a JSON string.
fn fitting_prefix(text: &str) -> &str {
    let mut escaped_bytes = 0;
    let end = text.char_indices().find(|(_, c)| {
        escaped_bytes += match c {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            '\0'..' ' => 6,
            _ => c.len_utf8(),
        };
        escaped_bytes > EXCERPT_BYTES_MAX
    });
    end.map_or(text, |(end, _)| &text[..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(answer: &[u8]) -> Vec<Excerpt> {
        let next = |part: &Excerpt| Some(Excerpt::of(answer, part.next_offset?).unwrap());
        std::iter::successors(Excerpt::of(answer, 0).ok(), next).collect()
    }

    #[test]
    fn text_parts_fit_and_join_to_the_whole() {
        for unit in ["語", "a😀", "\u{1}", "\"\\\n", "x"] {
            let answer = unit.repeat(50_000);
            let parts = parts(answer.as_bytes());
            assert!(parts.iter().all(|part| part.body.to_string().len() <= EXCERPT_BYTES_MAX + 2));
            let joined: String = parts.iter().map(|part| part.body.as_str().unwrap()).collect();
            assert_eq!(joined, answer);
        }
    }

    #[test]
    fn binary_parts_join_to_one_base64_text() {
        let answer: Vec<u8> = (0..=255).cycle().take(40_001).collect();
        let parts = parts(&answer);
        assert!(parts.iter().all(|part| part.is_base64));
        let joined: String = parts.iter().map(|part| part.body.as_str().unwrap()).collect();
        assert_eq!(BASE64_STANDARD.decode(joined).unwrap(), answer);
    }

    #[test]
    fn numbers_keep_their_digits() {
        let answer = r#"{"rate":5.4300,"id":123456789012345678901234567890}"#;
        assert_eq!(Excerpt::of(answer.as_bytes(), 0).unwrap().body.to_string(), answer);
    }

    #[test]
    fn json_too_deep_for_a_host_comes_as_text() {
        let answer = "[".repeat(100) + &"]".repeat(100);
        assert_eq!(Excerpt::of(answer.as_bytes(), 0).unwrap().body, answer);
    }

    #[test]
    fn an_offset_outside_the_answer_or_inside_a_character_is_refused() {
        let reason = |offset| Excerpt::of("語語".as_bytes(), offset).unwrap_err().reason;
        assert_eq!(reason(6), "`offset` is past the answer's 6 bytes.");
        assert!(reason(1).contains("inside a character"));
    }
}
