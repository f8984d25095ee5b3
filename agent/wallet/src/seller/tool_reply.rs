//! What an MCP server's JSON-RPC response says.
//!
//! The response stays text. A tree of it could take fifty times its size, and would fail on JSON
//! that is only odd (deep, or with half a surrogate pair) and has perhaps been paid for.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, value::RawValue};
use stellarsight_core::{cause::SellerFault, text};
use stellarsight_x402::{Challenge, SettleResponse};

use super::{Reply, ReplyKind, reply::REASON_BYTES_MAX};
use crate::Body;

/// The type of `{"content":…,"structuredContent":…}`, the answer of a result that holds several things.
pub(crate) const ENVELOPE_TYPE: &str = "application/json; profile=mcp-tool-result";
const MEDIA_TYPE_MAX: usize = 200;

/// A field that may be missing, or of any type.
type Raw<'a> = Option<&'a RawValue>;

#[derive(Default, Deserialize)]
struct Response<'a> {
    #[serde(borrow)]
    result: Raw<'a>,
    error: Raw<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ToolResult<'a> {
    #[serde(borrow)]
    content: Raw<'a>,
    structured_content: Raw<'a>,
    result_type: Raw<'a>,
    is_error: Raw<'a>,
    #[serde(rename = "_meta")]
    meta: Raw<'a>,
}

#[derive(Default, Deserialize)]
struct Error<'a> {
    #[serde(borrow)]
    message: Raw<'a>,
    data: Raw<'a>,
}

/// What x402 puts into a result's `_meta` or an error's `data`.
#[derive(Default, Deserialize)]
struct Attached<'a> {
    #[serde(borrow, rename = "x402/payment-response")]
    receipt: Raw<'a>,
    #[serde(rename = "x402")]
    challenge: Raw<'a>,
}

/// One block of a result's `content`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Block<'a> {
    #[serde(borrow, rename = "type")]
    kind: Raw<'a>,
    text: Raw<'a>,
    data: Raw<'a>,
    mime_type: Raw<'a>,
}

/// Turns a JSON-RPC response into a challenge, a failure or the tool's own answer.
pub(super) fn read(mut reply: Reply) -> Reply {
    if !matches!(reply.kind, ReplyKind::Delivered) {
        return reply;
    }
    let bytes = reply.body.bytes.clone();
    let response: Response = serde_json::from_slice(&bytes).unwrap_or_default();

    let Some(result) = parse::<ToolResult>(response.result) else {
        let Error { message, data } = parse(response.error).unwrap_or_default();
        let nested = parse::<Attached>(data).unwrap_or_default().challenge;
        if let Some(challenge) = challenge_in([data, nested].map(|raw| raw.map(RawValue::get))) {
            return Reply { kind: ReplyKind::PaymentRequired, body: challenge, ..reply };
        }
        let error = text::quote_value(&small(message));
        reply.kind = ReplyKind::Failed(SellerFault::NoToolResult { error });
        return reply;
    };

    let attached: Attached = parse(result.meta).unwrap_or_default();
    if let Some(receipt) = small(attached.receipt).as_object() {
        reply.receipt = Some(SettleResponse::from_object(receipt));
    }
    if parse::<String>(result.result_type).is_some_and(|kind| kind == "input_required") {
        let error = text::quote_value(&"input_required".into());
        reply.kind = ReplyKind::Failed(SellerFault::NoToolResult { error });
        return reply;
    }
    let structured = result.structured_content.map(RawValue::get);
    let text: Option<String> = result.first_block().and_then(|block| parse(block.text));
    // A result that is no error is the tool's answer, even where it quotes someone's challenge.
    if parse(result.is_error) == Some(true) {
        if let Some(challenge) = challenge_in([structured, text.as_deref()]) {
            return Reply { kind: ReplyKind::PaymentRequired, body: challenge, ..reply };
        }
        reply.kind = ReplyKind::Failed(SellerFault::ToolFailed);
    }
    reply.body = result.answer(text);
    reply
}

impl<'a> ToolResult<'a> {
    fn first_block(&self) -> Option<Block<'a>> {
        let blocks = self.content?.get().strip_prefix('[')?;
        Block::deserialize(&mut serde_json::Deserializer::from_str(blocks)).ok()
    }

    /// The one thing that the result holds, or else all of it. `text` is its first block's.
    fn answer(&self, text: Option<String>) -> Body {
        let structured = self.structured_content.map(RawValue::get);
        // `IgnoredAny` has no size, so a list of any length is counted without memory.
        let blocks = match self.content {
            None => Some(0),
            content => parse::<Vec<IgnoredAny>>(content).map(|blocks| blocks.len()),
        };
        let alone = match (blocks, structured, text) {
            (Some(0), Some(structured), _) => Some(json(structured.into())),
            (Some(1), Some(structured), Some(text)) if is_same_json(&text, structured) => {
                Some(json(structured.into()))
            }
            (Some(1), None, Some(text)) => Some(Body::new("text/plain", text)),
            (Some(1), None, None) => self.first_block().and_then(|block| block.media()),
            _ => None,
        };
        alone.unwrap_or_else(|| {
            let content = self.content.map_or("[]", RawValue::get);
            let structured = structured.unwrap_or("null");
            Body::new(
                ENVELOPE_TYPE,
                format!(r#"{{"content":{content},"structuredContent":{structured}}}"#),
            )
        })
    }
}

impl Block<'_> {
    /// A picture or a sound, decoded.
    fn media(&self) -> Option<Body> {
        let (kind, media_type): (String, String) = (parse(self.kind)?, parse(self.mime_type)?);
        let is_media = matches!(kind.as_str(), "image" | "audio")
            && media_type.starts_with(&format!("{kind}/"))
            && media_type == text::one_line(&media_type, MEDIA_TYPE_MAX);
        let data: String = parse(self.data.filter(|_| is_media))?;
        Some(Body::new(media_type, STANDARD.decode(data).ok()?))
    }
}

/// Whether a text block only repeats the structured content. When in doubt, it does not.
fn is_same_json(text: &str, structured: &str) -> bool {
    if without_spacing(text).eq(without_spacing(structured)) {
        return true;
    }
    // Trees forgive another order of keys and other escapes, but they may round numbers.
    let tree = |json: &str| serde_json::from_str::<Value>(json).ok();
    let digits = |json: &str| {
        let mut digits: Vec<_> = json.bytes().filter(u8::is_ascii_digit).collect();
        digits.sort_unstable();
        digits
    };
    text.len().max(structured.len()) <= REASON_BYTES_MAX
        && digits(text) == digits(structured)
        && tree(text).is_some_and(|text| Some(text) == tree(structured))
}

/// JSON less the white space outside its strings.
fn without_spacing(json: &str) -> impl Iterator<Item = u8> {
    let (mut in_string, mut is_escaped) = (false, false);
    json.bytes().filter(move |&byte| {
        in_string ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        in_string || !byte.is_ascii_whitespace()
    })
}

fn challenge_in(places: [Option<&str>; 2]) -> Option<Body> {
    let found = places.into_iter().flatten().find(|place| Challenge::is_attempted_by(place));
    found.map(|challenge| json(challenge.into()))
}

fn parse<'a, T: Deserialize<'a>>(raw: Raw<'a>) -> Option<T> {
    serde_json::from_str(raw?.get()).ok()
}

/// A message or a receipt as a tree, unless it is too long to be one.
fn small(raw: Raw<'_>) -> Value {
    parse(raw.filter(|raw| raw.get().len() <= REASON_BYTES_MAX)).unwrap_or_default()
}

fn json(text: String) -> Body {
    Body { content_type: Some("application/json".into()), bytes: text.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_dropped_only_where_it_says_nothing_more() {
        for (text, structured, is_same) in [
            ("{\n  \"a\": [1, 2]\n}", r#"{"a":[1,2]}"#, true),
            (r#"{"b":1,"a":2}"#, r#"{"a":2,"b":1}"#, true),
            (r#"{"a":"x\" y"}"#, r#"{"a":"x\"y"}"#, false),
            (r#"{"n":12345678901234567890123}"#, r#"{"n":1.2345678901234568e22}"#, false),
            ("high tide", r#"{"words":2}"#, false),
        ] {
            assert_eq!(is_same_json(text, structured), is_same, "{text}");
        }
    }
}
