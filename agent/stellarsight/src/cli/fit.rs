//! Whether a search's best hit is what was asked for. A Bazaar ranks whatever shares one word with
//! the query, and only some give scores, so `buy` judges by the words themselves.

use std::collections::BTreeSet;

use rust_stemmers::{Algorithm, Stemmer};
use stellarsight_discovery::Summary;

/// Words that could stand in a request for any service.
const FILLER: &str = "a about agent an and any api are as at be between buy by calculate call can \
    check compute convert cost current data do does endpoint fetch find for from get give how i in \
    into is it its latest let like live look lookup make many me much my need now of on one or \
    please price read return s service show some something tell that the these thing this to today \
    tool up us use want what when where which who will with would you";

/// The words of the query that the listing lacks, where they are too many for a match.
/// `given` are the call's own parameters, which may hold a city or a date.
pub(super) fn misfit(query: &str, listing: &Summary, given: &[String]) -> Option<Vec<String>> {
    let stemmer = Stemmer::create(Algorithm::English);
    let stem = |word: &str| stemmer.stem(word).into_owned();
    let text = [vec![text_of(listing)], given.to_vec()].concat().join(" ").to_lowercase();
    let known: BTreeSet<_> = words(&text).map(stem).collect();
    let filler: BTreeSet<_> = words(FILLER).map(stem).collect();

    let query = query.to_lowercase();
    let mut asked: Vec<_> = words(&query).collect();
    let is_telling =
        |word: &&str| !filler.contains(&stem(word)) && word.contains(char::is_alphabetic);
    if !asked.iter().any(is_telling) {
        return Some(asked.into_iter().map(str::to_owned).collect());
    }
    asked.retain(is_telling);
    // Some scripts have no spaces between their words.
    let is_known =
        |word: &str| known.contains(&stem(word)) || (!word.is_ascii() && text.contains(word));
    let lacking: Vec<_> =
        asked.iter().filter(|word| !is_known(word)).map(|&it| it.into()).collect();
    // "harbour tide tables" only narrows "Tide tables". In "usd to eur exchange rate", one word
    // asks for another service than "USD/BRL exchange rate".
    let name = listing.resource.service_name.as_deref().map(str::to_lowercase);
    let in_query: BTreeSet<_> = words(&query).map(stem).collect();
    let says_name =
        name.is_some_and(|name| words(&name).all(|word| in_query.contains(&stem(word))));
    let one_in = if says_name { 2 } else { 4 };
    (one_in * lacking.len() >= asked.len()).then_some(lacking)
}

fn text_of(Summary { id, resource, parameters, .. }: &Summary) -> String {
    let mut parts = vec![id.clone(), resource.tags.join(" ")];
    parts.extend([&resource.service_name, &resource.description].into_iter().flatten().cloned());
    for parameter in parameters.iter().flatten() {
        parts.push(parameter.name.clone());
        parts.extend(parameter.description.clone());
        parts.extend(parameter.choices.as_ref().map(ToString::to_string));
    }
    parts.join(" ")
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}
