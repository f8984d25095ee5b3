//! The part of a seller's answer that goes into one tool result. It reads that part and no more.

use std::{borrow::Cow, ops::Range};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use stellarsight_core::Cause;
use stellarsight_rejection::{Code, Rejection};
use stellarsight_wallet::{Answer, Bytes, Charset};

/// Some hosts drop a result above 25,000 tokens, and count both of its copies. Measured as JSON.
pub(crate) const EXCERPT_BYTES_MAX: usize = 20_000;
/// As many bytes as fit in base64.
const BINARY_BYTES_MAX: usize = EXCERPT_BYTES_MAX / 4 * 3;
/// JSON readers stop at 128 levels or earlier, and the result and its envelope add some.
const JSON_DEPTH_MAX: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Excerpt {
    /// Parsed JSON when the whole answer is JSON and fits; else text.
    pub body: Value,
    pub is_base64: bool,
    /// Which of the answer's bytes it holds.
    pub bytes: Range<u64>,
    /// A charset that the seller names and that is not known.
    pub unknown_charset: Option<String>,
}

/// Enough of an answer to cut one excerpt from.
struct Window<'a> {
    /// The answer's first bytes, which say whether it is text.
    start: &'a [u8],
    bytes: &'a [u8],
    offset: Option<u64>,
    size: u64,
    /// `None` for bytes that are still coded.
    charset: Option<Charset>,
    is_incomplete: bool,
}

impl Excerpt {
    /// Without an `offset`, a binary answer is given only if it fits whole.
    pub(super) async fn of(answer: &Answer, offset: Option<u64>) -> Result<Self, Rejection> {
        let start = read(answer, 0, EXCERPT_BYTES_MAX).await?;
        let bytes = match offset {
            None | Some(0) => start.clone(),
            Some(offset) => read(answer, offset, EXCERPT_BYTES_MAX).await?,
        };
        let named = Charset::of(answer.content_type().as_deref(), &start);
        let charset =
            answer.content_encoding().is_none().then(|| named.clone().unwrap_or_default());
        let (size, is_incomplete) = (answer.size(), answer.is_incomplete());
        let window = Window { start: &start, bytes: &bytes, offset, size, charset, is_incomplete };
        Ok(Self { unknown_charset: named.err(), ..window.excerpt()? })
    }

    /// Stands for bytes that are given another way. Reading on from it gives them in base64.
    pub(super) fn withheld() -> Self {
        Self { body: "".into(), is_base64: true, ..Self::default() }
    }
}

pub(super) async fn read(answer: &Answer, offset: u64, length: usize) -> Result<Bytes, Rejection> {
    let unreadable = |error| {
        Code::JournalUnavailable.because(format!("The answer's file cannot be read: {error}."))
    };
    answer.read(offset, length).await.map_err(unreadable)
}

impl<'a> Window<'a> {
    fn excerpt(&self) -> Result<Excerpt, Cause> {
        let (offset, size) = (self.offset.unwrap_or(0), self.size);
        if offset > 0 && offset >= size {
            return Err(Cause::argument("offset", format!("is past the answer's {size} bytes")));
        }
        if size == 0 {
            return Ok(Excerpt::default());
        }
        let is_text = self.text(0, self.start).is_some();
        let (body, length, is_base64) = match self.text(offset, self.bytes).filter(|_| is_text) {
            Some((text, length)) => {
                let is_all = length as u64 == size && !self.is_incomplete;
                match is_all.then(|| small_json(&text)).flatten() {
                    Some(json) => (json, length, false),
                    None => {
                        let (text, length) = self.fitting(text, length);
                        (text.into(), length, false)
                    }
                }
            }
            None if is_text && self.is_inside_a_character(offset) => {
                return Err(Cause::argument(
                    "offset",
                    "is inside a character; pass `nextOffset` as it came",
                ));
            }
            None if self.offset.is_none() && size > BINARY_BYTES_MAX as u64 => {
                return Ok(Excerpt::withheld());
            }
            None => {
                let mut length = self.bytes.len().min(BINARY_BYTES_MAX);
                // The next part of a text with a stray byte in it starts with a whole character.
                while is_text
                    && length > BINARY_BYTES_MAX - 3
                    && self.bytes.get(length).is_some_and(continues)
                {
                    length -= 1;
                }
                (BASE64_STANDARD.encode(&self.bytes[..length]).into(), length, true)
            }
        };
        Ok(Excerpt {
            body,
            is_base64,
            bytes: offset..offset + length as u64,
            unknown_charset: None,
        })
    }

    /// The whole characters of `bytes`, which lie at `offset`, and how many bytes they take.
    fn text(&self, offset: u64, bytes: &'a [u8]) -> Option<(Cow<'a, str>, usize)> {
        let is_last = offset + bytes.len() as u64 == self.size && !self.is_incomplete;
        match is_last {
            true => Some((self.charset?.decode(bytes)?, bytes.len())),
            false => self.charset?.decode_start(bytes),
        }
    }

    /// Shortens a text until it fits once it is escaped as a JSON string.
    fn fitting(&self, mut text: Cow<'a, str>, mut length: usize) -> (Cow<'a, str>, usize) {
        loop {
            let shorter = length * fitting_bytes(&text) / text.len().max(1);
            match self.charset.and_then(|charset| charset.decode_start(&self.bytes[..shorter])) {
                Some(start) if shorter < length => (text, length) = start,
                _ => return (text, length),
            }
        }
    }

    fn is_inside_a_character(&self, offset: u64) -> bool {
        let skipped = self.bytes.iter().take(3).take_while(|byte| continues(byte)).count();
        let rest = &self.bytes[skipped..];
        skipped > 0
            && self.charset == Some(Charset::default())
            && self.text(offset + skipped as u64, rest).is_some()
    }
}

/// Whether a byte is the second or a later one of a character in UTF-8.
fn continues(byte: &u8) -> bool {
    byte & 0xC0 == 0x80
}

pub(super) fn small_json(text: &str) -> Option<Value> {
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

fn fitting_bytes(text: &str) -> usize {
    let mut escaped_bytes = 0;
    let end = text.char_indices().find(|(_, c)| {
        escaped_bytes += match c {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            '\0'..' ' => 6,
            _ => c.len_utf8(),
        };
        escaped_bytes > EXCERPT_BYTES_MAX
    });
    end.map_or(text.len(), |(end, _)| end)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excerpt(answer: &[u8], charset: &str, offset: Option<u64>) -> Result<Excerpt, Rejection> {
        let from = |offset: usize| {
            &answer[offset.min(answer.len())..answer.len().min(offset + EXCERPT_BYTES_MAX)]
        };
        let charset = Charset::of(Some(&format!("text/plain; charset={charset}")), answer).ok();
        let (start, bytes, size) =
            (from(0), from(offset.unwrap_or(0) as usize), answer.len() as u64);
        Ok(Window { start, bytes, offset, size, charset, is_incomplete: false }.excerpt()?)
    }

    fn parts(answer: &[u8], charset: &str) -> Vec<Excerpt> {
        let at = |offset| excerpt(answer, charset, Some(offset)).unwrap();
        let next =
            |part: &Excerpt| (part.bytes.end < answer.len() as u64).then(|| at(part.bytes.end));
        std::iter::successors(Some(at(0)), next).collect()
    }

    fn joined(parts: &[Excerpt]) -> String {
        parts.iter().map(|part| part.body.as_str().unwrap()).collect()
    }

    #[test]
    fn text_parts_fit_and_join_to_the_whole_in_any_charset() {
        let units: [(&str, &[u8], &str); 9] = [
            ("utf-8", "語".as_bytes(), "語"),
            ("utf-8", "a😀".as_bytes(), "a😀"),
            ("utf-8", b"\x01", "\u{1}"),
            ("utf-8", b"\"\\\n", "\"\\\n"),
            ("iso-8859-1", b"S\xe3o", "São"),
            ("shift_jis", b"a\x8c\xea", "a語"),
            ("utf-16le", b"a\0\x3d\xd8\x00\xde", "a😀"),
            ("gb18030", b"a\x94\x39\xfc\x36", "a😀"),
            ("iso-2022-jp", b"a\x1b$B8l8l\x1b(B", "a語語"),
        ];
        for (charset, unit, text) in units {
            let parts = parts(&unit.repeat(30_000), charset);
            assert!(parts.iter().all(|part| part.body.to_string().len() <= EXCERPT_BYTES_MAX + 2));
            assert!(joined(&parts) == text.repeat(30_000), "{charset} {text}");
        }
    }

    #[test]
    fn a_long_binary_answer_comes_in_base64_only_when_asked_for() {
        let answer: Vec<u8> = (0..=255).cycle().take(40_001).collect();
        assert_eq!(excerpt(&answer, "utf-8", None).unwrap().bytes, 0..0);
        assert_eq!(excerpt(&answer[..200], "utf-8", None).unwrap().bytes, 0..200);
        let parts = parts(&answer, "utf-8");
        assert!(parts.iter().all(|part| part.is_base64));
        assert_eq!(BASE64_STANDARD.decode(joined(&parts)).unwrap(), answer);
    }

    #[test]
    fn a_stray_byte_costs_one_part_its_text_and_loses_nothing() {
        let answer = ["語".repeat(9000).as_bytes(), b"\xff", "語".repeat(9000).as_bytes()].concat();
        let bytes = |part: &Excerpt| match part.body.as_str().unwrap() {
            encoded if part.is_base64 => BASE64_STANDARD.decode(encoded).unwrap(),
            text => text.into(),
        };
        let parts = parts(&answer, "utf-8");
        assert_eq!(parts.iter().filter(|part| part.is_base64).count(), 1);
        assert!(parts.iter().flat_map(bytes).eq(answer));
    }

    #[test]
    fn numbers_keep_their_digits() {
        let answer = r#"{"rate":5.4300,"id":123456789012345678901234567890}"#;
        assert_eq!(excerpt(answer.as_bytes(), "utf-8", None).unwrap().body.to_string(), answer);
    }

    #[test]
    fn json_too_deep_for_a_host_comes_as_text() {
        let answer = "[".repeat(100) + &"]".repeat(100);
        assert_eq!(excerpt(answer.as_bytes(), "utf-8", None).unwrap().body, answer);
    }

    #[test]
    fn an_offset_outside_the_answer_or_inside_a_character_is_refused() {
        let reason = |offset| excerpt("語語".as_bytes(), "utf-8", Some(offset)).unwrap_err().reason;
        assert_eq!(reason(6), "`offset` is past the answer's 6 bytes.");
        assert!(reason(1).contains("inside a character"));
    }
}
