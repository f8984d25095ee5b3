//! Turns text into the terms that queries and listings are matched by.

use rust_stemmers::{Algorithm, Stemmer};

/// A longer run of letters is an address or a hash, which nobody searches for by word.
const WORD_BYTES_MAX: usize = 40;

/// The words of a text as they are written, with `camelCase` and `snake_case` names taken apart.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|letter: char| !letter.is_alphanumeric());
        let mut after_lowercase = false;
        let end = rest.find(|letter: char| {
            let starts_next = after_lowercase && letter.is_uppercase();
            after_lowercase = letter.is_lowercase();
            starts_next || !letter.is_alphanumeric()
        });
        let word;
        (word, rest) = rest.split_at(end.unwrap_or(rest.len()));
        (!word.is_empty()).then_some(word)
    })
    .filter(|word| word.len() <= WORD_BYTES_MAX)
}

/// A word's stem in lower case, or `None` for a word too common to rank by.
pub(crate) fn term(word: &str) -> Option<String> {
    let word = word.to_lowercase();
    let is_stop_word = matches!(
        word.as_str(),
        "a" | "an"
            | "and"
            | "are"
            | "as"
            | "at"
            | "be"
            | "by"
            | "can"
            | "do"
            | "for"
            | "from"
            | "how"
            | "i"
            | "in"
            | "into"
            | "is"
            | "it"
            | "its"
            | "me"
            | "my"
            | "of"
            | "on"
            | "or"
            | "s"
            | "that"
            | "the"
            | "this"
            | "to"
            | "what"
            | "which"
            | "with"
            | "you"
            | "your"
    );
    (!is_stop_word).then(|| Stemmer::create(Algorithm::English).stem(&word).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_split_and_words_are_stemmed() {
        let terms: Vec<_> = words("An agent that reads maxPrice, USD/BRL due_dates in São Paulo")
            .filter_map(term)
            .collect();
        let stems = ["agent", "read", "max", "price", "usd", "brl", "due", "date", "são", "paulo"];
        assert_eq!(terms, stems);
    }
}
