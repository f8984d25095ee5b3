//! The pictures and sound in an answer, for a host that shows them to its model.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use stellarsight_wallet::Answer;

use super::excerpt::{Excerpt, read, small_json};

/// In base64 this stays under the 1 MB above which some hosts drop a whole result.
const MEDIA_BYTES_MAX: u64 = 700_000;
/// The content type of a seller's MCP result that has several blocks.
const TOOL_RESULT: &str = "profile=mcp-tool-result";

/// The pictures that models take, by their first bytes. A mislabelled one fails the conversation.
const PICTURES: [(&str, usize, &[u8]); 4] = [
    ("image/png", 0, b"\x89PNG\r\n\x1a\n"),
    ("image/jpeg", 0, b"\xff\xd8\xff"),
    ("image/gif", 0, b"GIF8"),
    ("image/webp", 8, b"WEBPVP8"),
];

/// One block of an MCP result.
pub(crate) struct Media {
    pub media_type: String,
    pub base64: String,
}

impl Media {
    fn of(content_type: &str, bytes: &[u8]) -> Option<Self> {
        let essence = content_type.split(';').next()?.trim().to_ascii_lowercase();
        let is_there = |(_, at, mark): &(&str, usize, &[u8])| {
            bytes.get(*at..).is_some_and(|rest| rest.starts_with(mark))
        };
        let media_type = match PICTURES.into_iter().find(is_there) {
            Some((picture, ..)) => picture.to_owned(),
            None if essence.starts_with("audio/") => essence,
            None => return None,
        };
        Some(Self { media_type, base64: BASE64_STANDARD.encode(bytes) })
    }
}

/// The blocks of a whole answer that has any, and what is left for `body`.
pub(super) async fn lift(answer: &Answer, excerpt: &Excerpt) -> Option<(Vec<Media>, Excerpt)> {
    let content_type = answer.content_type().unwrap_or_default();
    let is_tool_result = content_type.ends_with(TOOL_RESULT);
    let bytes_max = if is_tool_result { MEDIA_BYTES_MAX / 3 * 4 } else { MEDIA_BYTES_MAX };
    if !(excerpt.is_base64 || is_tool_result) || answer.size() > bytes_max {
        return None;
    }
    let (bytes, all) = (read(answer, 0, usize::MAX).await.ok()?, 0..answer.size());
    if !is_tool_result {
        return Some((
            vec![Media::of(&content_type, &bytes)?],
            Excerpt { bytes: all, ..Excerpt::default() },
        ));
    }
    let mut result: Value = serde_json::from_slice(&bytes).ok()?;
    let mut lifted = Vec::new();
    for block in
        result.get_mut("content")?.as_array_mut()?.iter_mut().filter_map(Value::as_object_mut)
    {
        let text = |key: &str| block.get(key)?.as_str();
        let data = text("data").and_then(|data| BASE64_STANDARD.decode(data).ok());
        if let Some(media) =
            text("mimeType").zip(data).and_then(|(named, data)| Media::of(named, &data))
        {
            lifted.push(media);
            block.shift_remove("data");
        }
    }
    let body = small_json(&result.to_string()).filter(|_| !lifted.is_empty())?;
    Some((lifted, Excerpt { body, bytes: all, ..Excerpt::default() }))
}
