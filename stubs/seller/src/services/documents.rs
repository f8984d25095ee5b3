//! Invoices, summaries and word counts.

use std::collections::HashMap;

use jiff::civil::Date;
use serde_json::{Value, json};

use super::{About, rounded};
use crate::{
    call::Arguments,
    route::{Identifier, Param, Route},
};

/// Shorter words carry little of a text's subject.
const KEYWORD_BYTES_MIN: usize = 4;
const WORDS_READ_PER_MINUTE: usize = 240;

pub(super) fn invoice_reader() -> Route {
    let example =
        "Invoice 2027-0042\nDate: 2027-01-15\nHosting 120.00\nSupport 45.50\nTotal 165.50";
    let route = About {
        name: "Invoice reader",
        description: "Reads the text of an invoice or receipt and extracts its number, date, line \
                      items and total, then checks that the items add up.",
        tags: &["invoice", "ocr", "documents", "accounting"],
        params: vec![Param::required(
            "text",
            "The invoice as plain text, one entry a line",
            example,
        )],
    }
    .post("/v1/ocr/invoice", read_invoice);
    Route { identifier: Some(Identifier::Optional), ..route }
}

fn read_invoice(given: &Arguments) -> Result<Value, String> {
    let (mut number, mut date, mut total, mut items) = (None, None, None, Vec::new());
    for line in given.text("text")?.lines() {
        let Some((label, last)) = line.trim().rsplit_once(char::is_whitespace) else { continue };
        let label = label.trim().trim_end_matches(':');
        let lowered = label.to_lowercase();
        if let Ok(day) = last.parse::<Date>() {
            date.get_or_insert(day.to_string());
        } else if lowered.starts_with("invoice") {
            number = Some(last.trim_start_matches('#'));
        } else if lowered.starts_with("total") {
            total = cents(last);
        } else if let Some(amount) = cents(last).filter(|_| !lowered.starts_with("subtotal")) {
            items.push((label, amount));
        }
    }
    let sum: f64 = items.iter().map(|(_, amount)| amount).sum();
    let money = |cents: f64| rounded(cents / 100.0, 2);
    let items =
        items.iter().map(|(label, amount)| json!({ "label": label, "amount": money(*amount) }));
    Ok(json!({
        "number": number, "date": date, "items": Value::from_iter(items),
        "total": total.map(money), "addsUp": total == Some(sum),
    }))
}

/// A sum such as `$1,200.50`, in whole cents.
fn cents(text: &str) -> Option<f64> {
    let amount: f64 = text.trim_start_matches(['$', '€', '£']).replace(',', "").parse().ok()?;
    (amount.abs() < 1e12).then(|| (amount * 100.0).round())
}

pub(super) fn summarizer() -> Route {
    let example = "Stellar settles payments in seconds. Fees are small. \
                   Agents make small payments on Stellar for single requests.";
    About {
        name: "Text summarizer",
        description: "Summarizes an article or any long text by picking the sentences that best \
                      cover its subject.",
        tags: &["text", "summary", "nlp"],
        params: vec![
            Param::required("text", "What to summarize", example),
            Param::optional("sentences", "How many sentences to keep; 3 if left out", 1),
        ],
    }
    .post("/v1/text/summary", summarize)
}

fn summarize(given: &Arguments) -> Result<Value, String> {
    let text = given.text("text")?;
    let keep = if given.has("sentences") { given.integer("sentences", 1, 100)? } else { 3 };
    let keywords =
        |text| words(text).filter(|w| w.len() >= KEYWORD_BYTES_MIN).map(str::to_lowercase);
    let mut counts: HashMap<String, usize> = HashMap::new();
    keywords(text).for_each(|word| *counts.entry(word).or_default() += 1);
    let mut chosen: Vec<_> = sentences(text).enumerate().collect();
    let of_sentences = chosen.len();
    chosen.sort_by_cached_key(|(_, sentence)| {
        std::cmp::Reverse(keywords(sentence).filter_map(|word| counts.get(&word)).sum::<usize>())
    });
    chosen.truncate(keep as usize);
    chosen.sort();
    let summary: Vec<_> = chosen.into_iter().map(|(_, sentence)| sentence).collect();
    Ok(json!({ "summary": summary.join(" "), "ofSentences": of_sentences }))
}

pub(super) fn word_count() -> Route {
    About {
        name: "Word counter",
        description: "Counts the words, sentences and characters of a text, and estimates how \
                      long it takes to read.",
        tags: &["text", "words", "mcp"],
        params: vec![Param::required(
            "text",
            "What to count",
            "Pay per call. No keys, no accounts.",
        )],
    }
    .serve(Route::tool("word_count"), count_words)
}

fn count_words(given: &Arguments) -> Result<Value, String> {
    let text = given.text("text")?;
    let count = words(text).count();
    Ok(json!({
        "words": count, "sentences": sentences(text).count(), "characters": text.chars().count(),
        "readingSeconds": (count * 60).div_ceil(WORDS_READ_PER_MINUTE),
    }))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let bare =
        text.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    bare.filter(|word| !word.is_empty())
}

/// A sentence ends at a stop that is followed by white space, so `3.5` stays whole.
fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let mut after_stop = false;
    let ends_sentence = move |letter: char| {
        std::mem::replace(&mut after_stop, matches!(letter, '.' | '!' | '?'))
            && letter.is_whitespace()
    };
    text.split(ends_sentence).map(str::trim).filter(|sentence| !sentence.is_empty())
}
