//! Chat completions in OpenAI's shape, from a Markov chain over words.

use std::{
    collections::HashMap,
    time::{Duration, UNIX_EPOCH},
};

use http::Method;
use serde_json::{Value, json};

use super::About;
use crate::{
    Seller,
    call::{Arguments, Handler},
    reply::{Content, Reply},
    route::{Param, Route},
};

const MODEL: &str = "markov-1";
const WORDS_USUAL: i64 = 24;
const WORDS_MAX: i64 = 2000;
/// The chain learns from no more of a conversation than this.
const PROMPT_WORDS_MAX: usize = 10_000;
const WORD_GAP: Duration = Duration::from_millis(30);
const CORPUS: &str = "The tide comes in and the boats rise with the water. The wind turns and the \
    boats leave the harbour before the rain. A pilot reads the water and the sky, and a pilot \
    waits for the tide. The harbour is quiet in the morning and the market is loud in the \
    evening. A buyer pays for the fish and the boats leave with the wind. The rain comes in the \
    evening and the sky is clear before the morning.";

pub(super) fn chat() -> Route {
    let messages = json!([{ "role": "user", "content": "Tell me about the tide" }]);
    About {
        name: "Chat completion",
        description: "Continues a chat with a tiny language model, in the shape of OpenAI's chat \
                      completions. It can stream its reply word by word.",
        tags: &["chat", "completion", "llm", "stream"],
        params: vec![
            Param::optional("model", "Any name; there is one model", MODEL),
            Param::required("messages", "The chat so far, each with role and content", messages),
            Param::optional("stream", "Whether to answer with server-sent events", false),
            Param::optional("max_tokens", "Words in the reply; 24 if left out", WORDS_USUAL),
        ],
    }
    .handle(
        Method::POST,
        "/v1/chat/completions",
        Handler { media_type: "application/json", respond: complete },
    )
}

fn complete(seller: &Seller, given: &Arguments) -> Result<Reply, String> {
    let prompt = prompt_words(given)?;
    let length = given.integer_or("max_tokens", 1, WORDS_MAX, WORDS_USUAL)? as usize;
    let model = if given.has("model") { given.text("model")? } else { MODEL };
    let is_streamed = match given.values.get("stream") {
        None | Some(Value::Null) => false,
        Some(value) => value.as_bool().ok_or("`stream` must be true or false")?,
    };

    let nth = {
        let completions = &mut seller.books().completions;
        *completions += 1;
        *completions
    };
    // Seeded by the count and the clock, which a scenario replays exactly.
    let created = given.now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let words = sample(&prompt, length, &mut fastrand::Rng::with_seed((created << 20) ^ nth));
    let envelope = |object: &str, choice: Value| {
        json!({
            "id": format!("chatcmpl-{nth}"), "object": object, "created": created, "model": model,
            "choices": [choice],
        })
    };

    if !is_streamed {
        let message = json!({ "role": "assistant", "content": words.join(" "), "refusal": null });
        let choice =
            json!({ "index": 0, "message": message, "logprobs": null, "finish_reason": "stop" });
        let mut completion = envelope("chat.completion", choice);
        completion["usage"] = json!({
            "prompt_tokens": prompt.len(), "completion_tokens": length,
            "total_tokens": prompt.len() + length,
        });
        return Ok(Reply::ok(Content::Json(completion)));
    }
    let chunk = |delta: Value, finish: Option<&str>| {
        let choice = json!({ "index": 0, "delta": delta, "finish_reason": finish });
        envelope("chat.completion.chunk", choice).to_string()
    };
    let mut data = vec![chunk(json!({ "role": "assistant", "content": "" }), None)];
    for (nth, word) in words.iter().enumerate() {
        let space = if nth == 0 { "" } else { " " };
        data.push(chunk(json!({ "content": format!("{space}{word}") }), None));
    }
    data.extend([chunk(json!({}), Some("stop")), "[DONE]".to_owned()]);
    Ok(Reply::ok(Content::Events { data, gap: WORD_GAP }))
}

/// A message's content is a text, or a list of parts of which some have one.
fn prompt_words(given: &Arguments) -> Result<Vec<&str>, String> {
    let messages = given.values.get("messages").and_then(Value::as_array);
    let messages = messages
        .filter(|messages| !messages.is_empty() && messages.iter().all(|it| it["role"].is_string()))
        .ok_or("`messages` must be a list of objects with a role and a content")?;
    let mut texts = Vec::new();
    for message in messages {
        match &message["content"] {
            Value::Array(parts) => texts.extend(parts.iter().filter_map(|it| it["text"].as_str())),
            content => texts.extend(content.as_str()),
        }
    }
    Ok(texts.into_iter().flat_map(str::split_whitespace).take(PROMPT_WORDS_MAX).collect())
}

/// Goes on from the prompt's last word, each time with a word that has followed the one before.
fn sample<'a>(prompt: &[&'a str], length: usize, dice: &mut fastrand::Rng) -> Vec<&'a str> {
    let known: Vec<_> = CORPUS.split_whitespace().chain(prompt.iter().copied()).collect();
    let mut followers: HashMap<&str, Vec<&str>> = HashMap::new();
    for pair in known.windows(2) {
        followers.entry(pair[0]).or_default().push(pair[1]);
    }
    let (mut last, mut words) = (prompt.last().copied().unwrap_or_default(), Vec::new());
    for _ in 0..length {
        let choices = followers.get(last).unwrap_or(&known);
        // As a u32, so that a seed gives the same words on any machine.
        last = choices[dice.u32(..choices.len() as u32) as usize];
        words.push(last);
    }
    words
}
