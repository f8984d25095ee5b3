//! From an answer's bytes to text.

use std::borrow::Cow;

use encoding_rs::{DecoderResult, Encoding, ISO_2022_JP, UTF_8};

/// No charset has a longer character.
const CHARACTER_BYTES_MAX: usize = 4;
/// Ends a shift of ISO-2022-JP, the one charset that cannot be read from any character on.
const BACK_TO_ASCII: &[u8] = b"\x1b(B";

/// One of the charsets that browsers know. The default is UTF-8.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Charset(&'static Encoding);

/// Decodes a text that comes in chunks.
pub struct TextDecoder(encoding_rs::Decoder);

impl Charset {
    /// By the byte-order mark, else by the content type. The error is a name that is not known.
    pub fn of(content_type: Option<&str>, first_bytes: &[u8]) -> Result<Self, String> {
        if let Some((encoding, _)) = Encoding::for_bom(first_bytes) {
            return Ok(Self(encoding));
        }
        let media_type = content_type.and_then(|text| text.parse::<mime::Mime>().ok());
        let Some(name) = media_type.as_ref().and_then(|it| it.get_param(mime::CHARSET)) else {
            return Ok(Self::default());
        };
        let encoding = Encoding::for_label_no_replacement(name.as_str().as_bytes());
        encoding.map(Self).ok_or_else(|| name.to_string())
    }

    /// `None` where the bytes are no text in this charset. As for curl, a NUL is not text.
    pub fn decode(self, bytes: &[u8]) -> Option<Cow<'_, str>> {
        let text = self.0.decode_without_bom_handling_and_without_replacement(bytes);
        text.filter(|text| !text.contains('\0'))
    }

    /// Decodes the start of a longer text, up to where its rest can be decoded alone. It also gives
    /// the number of bytes that this took.
    pub fn decode_start(self, bytes: &[u8]) -> Option<(Cow<'_, str>, usize)> {
        let mut end = bytes.len();
        if self.0 == ISO_2022_JP {
            let last_shift = memchr::memrchr(BACK_TO_ASCII[0], bytes);
            if last_shift.is_some_and(|at| !bytes[at..].starts_with(BACK_TO_ASCII)) {
                end = last_shift.unwrap_or(end);
            }
        }
        let ends = (end.saturating_sub(CHARACTER_BYTES_MAX - 1).max(1)..=end).rev();
        ends.into_iter().find_map(|end| Some((self.decode(&bytes[..end])?, end)))
    }

    pub fn decoder(self) -> TextDecoder {
        TextDecoder(self.0.new_decoder_with_bom_removal())
    }
}

impl Default for Charset {
    fn default() -> Self {
        Self(UTF_8)
    }
}

impl TextDecoder {
    /// The characters that `chunk` completes. `None` where it is not text.
    pub fn push(&mut self, chunk: &[u8]) -> Option<String> {
        let mut text =
            String::with_capacity(self.0.max_utf8_buffer_length_without_replacement(chunk.len())?);
        let (result, _) = self.0.decode_to_string_without_replacement(chunk, &mut text, false);
        (result == DecoderResult::InputEmpty && !text.contains('\0')).then_some(text)
    }
}
