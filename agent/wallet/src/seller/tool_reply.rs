//! What an MCP server's JSON-RPC response says.
//!
//! The response stays text. A tree of it could take fifty times its size, and would fail on JSON
//! that is only odd (deep, or with half a surrogate pair) and has perhaps been paid for.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, value::RawValue};
use stellarsight_core::{cause::SellerFault, text};
use stellarsight_x402::{Challenge, SettleResponse};

use super::{Reply, ReplyKind, reply::REASON_BYTES_MAX};
use crate::Body;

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

/// It has no size, so a list of any length is checked without memory.
#[derive(Deserialize)]
struct TextBlock {
    #[serde(rename = "type")]
    _kind: TextKind,
}

#[derive(Deserialize)]
enum TextKind {
    #[serde(rename = "text")]
    Text,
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
    let (structured, text) = (result.structured_content.map(RawValue::get), result.first_text());
    // A result that is no error is the tool's answer, even where it quotes someone's challenge.
    if parse(result.is_error) == Some(true) {
        if let Some(challenge) = challenge_in([structured, text.as_deref()]) {
            return Reply { kind: ReplyKind::PaymentRequired, body: challenge, ..reply };
        }
        reply.kind = ReplyKind::Failed(SellerFault::ToolFailed);
    }
    reply.body = match (structured, text) {
        (Some(structured), _) if result.is_all_text() => json(structured.into()),
        (_, Some(text)) if parse::<[IgnoredAny; 1]>(result.content).is_some() => {
            Body { content_type: Some("text/plain".into()), bytes: text.into() }
        }
        _ => {
            let content = result.content.map_or("[]", RawValue::get);
            let structured = structured.unwrap_or("null");
            json(format!(r#"{{"content":{content},"structuredContent":{structured}}}"#))
        }
    };
    reply
}

impl ToolResult<'_> {
    fn first_text(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct Block {
            text: String,
        }
        let blocks = self.content?.get().strip_prefix('[')?;
        Some(Block::deserialize(&mut serde_json::Deserializer::from_str(blocks)).ok()?.text)
    }

    fn is_all_text(&self) -> bool {
        self.content.is_none() || parse::<Vec<TextBlock>>(self.content).is_some()
    }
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
