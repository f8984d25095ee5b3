//! One exchange in a few words.

use serde_json::Value;

use super::{Aliases, cut};
use crate::{
    record::{Exchange, Message, Outcome},
    scenario::{Money, party, template::plain},
};

const OFFERS_SHOWN_MAX: usize = 3;
const TEXT_CHARS_MAX: usize = 160;

/// The labels of an exchange's two arrows. They hold outside text: escape them for their medium.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caption {
    /// `GET /fx with auth#1`
    pub request: String,
    /// `402 asks 0.01 USDC to seller`
    pub reply: String,
}

impl Caption {
    pub fn of(exchange: &Exchange, aliases: &Aliases) -> Self {
        let target = &exchange.url[url::Position::BeforePath..];
        let mut request = match exchange.procedures.join(" + ") {
            procedures if procedures.is_empty() => format!("{} {target}", exchange.method),
            procedures if exchange.to == party::RPC => procedures,
            procedures => format!("{target} {procedures}"),
        };
        if let Some(terms) = &exchange.authorization {
            request += &format!(" with {}", aliases.authorization(terms));
        }

        let gist = |message| gist(message, aliases);
        let mut reply = match &exchange.outcome {
            Some((_, Outcome::Reply(message))) => gist(message),
            Some((_, Outcome::Partial(message))) => {
                format!("{}, without the body's end", gist(message))
            }
            Some((_, Outcome::Refused)) => "connection refused".into(),
            Some((_, Outcome::Dropped)) => "connection dropped".into(),
            Some((_, Outcome::Abandoned)) => "nobody waits any more".into(),
            None => "no reply yet".into(),
        };
        if let Some(withheld) = &exchange.withheld {
            reply += &format!(" (the {} said {})", exchange.to, gist(withheld));
        }
        Self { request: cut(&aliases.apply(&request), TEXT_CHARS_MAX), reply }
    }
}

fn gist(reply: &Message, aliases: &Aliases) -> String {
    let text = |value: &Value| cut(&aliases.apply(&plain(value.clone())), TEXT_CHARS_MAX);
    let body = reply.json().unwrap_or_default();
    let mut words = vec![reply.status.unwrap_or_default().as_u16().to_string()];
    for header in ["retry-after", "location"] {
        let value =
            reply.headers.get(header).map(|value| String::from_utf8_lossy(value.as_bytes()).into());
        words.extend(value.map(|value| format!("{header} {}", text(&value))));
    }
    if let Some(challenge) = reply.challenge() {
        let offers = challenge["accepts"].as_array().map_or(&[][..], Vec::as_slice);
        let shown: Vec<_> =
            offers.iter().take(OFFERS_SHOWN_MAX).map(|entry| offer(entry, aliases)).collect();
        let more = if offers.len() > shown.len() { " or more" } else { "" };
        words.push(format!(
            "{} {}{more}",
            if reply.is_refusal() { "asks" } else { "quotes" },
            if shown.is_empty() { "nothing".into() } else { shown.join(" or ") }
        ));
        let is_news = |error: &&str| {
            !error.starts_with("Payment required") && !error.starts_with("This resource costs")
        };
        words.extend(
            challenge["error"]
                .as_str()
                .filter(is_news)
                .map(|error| format!("({})", text(&error.into()))),
        );
    }
    match (reply.receipt(), &body) {
        (Some(receipt), _) => words.push(format!("receipt: {}", settlement(&receipt, &text))),
        (None, body) if body["success"].is_boolean() => words.push(settlement(body, &text)),
        (None, body) if body["isValid"] == true => words.push("valid".into()),
        (None, body) if body["isValid"] == false => {
            words.push(format!("invalid ({})", text(&body["invalidReason"])))
        }
        (None, body) if body["jsonrpc"].is_string() && body["error"].is_object() => {
            words.push(format!("error {}", text(&body["error"]["code"])))
        }
        _ => {}
    }
    words.join(" ")
}

fn settlement(receipt: &Value, text: &dyn Fn(&Value) -> String) -> String {
    let hash = receipt["transaction"].as_str().filter(|hash| !hash.is_empty());
    let hash = hash.map_or(String::new(), |hash| format!(" {}", text(&hash.into())));
    if receipt["success"] == true {
        format!("settled{hash}")
    } else {
        format!("failed{hash} ({})", text(&receipt["errorReason"]))
    }
}

fn offer(entry: &Value, aliases: &Aliases) -> String {
    let field = |name: &str| cut(&aliases.apply(&plain(entry[name].clone())), 24);
    let amount = entry.get("amount").unwrap_or(&entry["maxAmountRequired"]);
    let price = match amount.as_str().and_then(|amount| amount.parse().ok()) {
        Some(atomic) => Money { atomic, asset: field("asset") }.to_string(),
        None => format!("{} of {}", cut(&amount.to_string(), 24), field("asset")),
    };
    format!("{price} to {}", field("payTo"))
}
