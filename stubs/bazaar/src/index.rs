//! An inverted index with BM25 scores, updated one listing at a time.

use std::collections::HashMap;

use crate::{
    listing::{Call, Listing},
    words::{term, words},
};

pub(crate) const K1: f64 = 1.2;
pub(crate) const B: f64 = 0.75;
/// Bounds the work of one search, which is a pass over the listings of each term.
const QUERY_TERMS_MAX: usize = 16;

/// The parts of a listing that are searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    ServiceName,
    Description,
    Tags,
    Params,
    OutputFormat,
    Url,
}

impl Field {
    pub(crate) const ALL: [Self; 6] = [
        Self::ServiceName,
        Self::Description,
        Self::Tags,
        Self::Params,
        Self::OutputFormat,
        Self::Url,
    ];

    pub(crate) fn name(self) -> &'static str {
        ["serviceName", "description", "tags", "params", "outputFormat", "url"][self as usize]
    }

    /// How many occurrences one word in this field counts as.
    pub(crate) fn weight(self) -> u16 {
        match self {
            Self::ServiceName => 3,
            Self::Description | Self::Tags | Self::Params => 2,
            Self::OutputFormat | Self::Url => 1,
        }
    }

    fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// The searchable texts of a listing.
fn texts(listing: &Listing) -> Vec<(Field, &str)> {
    let resource = &listing.resource;
    let info = &listing.bazaar()["info"];
    let path = resource.url.splitn(4, '/').nth(3);
    let mut texts = vec![
        (Field::ServiceName, resource.service_name.as_deref()),
        (Field::Description, resource.description.as_deref()),
        (Field::OutputFormat, info["output"]["format"].as_str()),
        (Field::Url, path),
    ];
    if let Call::Mcp { tool } = &listing.call {
        texts.push((Field::Url, Some(tool)));
    }
    texts.extend(listing.tags().iter().map(|tag| (Field::Tags, Some(tag.as_str()))));
    for (name, schema) in listing.parameters() {
        texts.push((Field::Params, Some(name)));
        texts.push((Field::Params, schema["description"].as_str()));
    }
    texts.into_iter().filter_map(|(field, text)| Some((field, text?))).collect()
}

type TermId = usize;

#[derive(Clone, Copy)]
struct Posting {
    row: u32,
    /// Occurrences, weighted by field.
    frequency: u16,
    fields: u8,
}

/// What one query term adds to one listing's score.
#[derive(Debug)]
pub(crate) struct TermMatch<'a> {
    pub(crate) term: &'a str,
    pub(crate) frequency: u16,
    pub(crate) listings: usize,
    pub(crate) idf: f64,
    pub(crate) contribution: f64,
    pub(crate) fields: Vec<Field>,
}

#[derive(Default)]
pub(crate) struct Index {
    /// Every word as it was written, so that each is stemmed once.
    by_word: HashMap<Box<str>, Option<TermId>>,
    by_term: HashMap<String, TermId>,
    /// For each term, in order of row.
    postings: Vec<Vec<Posting>>,
    terms_of_row: Vec<Box<[TermId]>>,
    length_of_row: Vec<u32>,
    total_length: u64,
}

/// The distinct terms of a query, in its own order.
pub(crate) fn query_terms(query: &str) -> Vec<String> {
    let mut terms = Vec::new();
    for term in words(query).filter_map(term) {
        if terms.len() < QUERY_TERMS_MAX && !terms.contains(&term) {
            terms.push(term);
        }
    }
    terms
}

impl Index {
    /// Indexes the listing of a row, in place of what the row held before.
    pub(crate) fn put(&mut self, row: usize, listing: &Listing) {
        if row >= self.length_of_row.len() {
            self.length_of_row.resize(row + 1, 0);
            self.terms_of_row.resize(row + 1, Box::default());
        }
        for &term in &self.terms_of_row[row] {
            if let Ok(at) = position(&self.postings[term], row) {
                self.postings[term].remove(at);
            }
        }
        let (mut terms, mut length) = (Vec::new(), 0);
        for (field, text) in texts(listing) {
            for word in words(text) {
                let Some(term) = self.intern(word) else { continue };
                let postings = &mut self.postings[term];
                let at = position(postings, row).unwrap_or_else(|at| {
                    postings.insert(at, Posting { row: row as u32, frequency: 0, fields: 0 });
                    terms.push(term);
                    at
                });
                postings[at].frequency = postings[at].frequency.saturating_add(field.weight());
                postings[at].fields |= field.bit();
                length += u32::from(field.weight());
            }
        }
        self.total_length -= u64::from(self.length_of_row[row]);
        self.total_length += u64::from(length);
        self.length_of_row[row] = length;
        self.terms_of_row[row] = terms.into();
    }

    /// The BM25 score of every row: zero where no term matches.
    pub(crate) fn scores(&self, terms: &[String]) -> Vec<f64> {
        let mut scores = vec![0.0; self.length_of_row.len()];
        let per_length = self.per_length();
        for postings in terms.iter().filter_map(|term| self.postings_of(term)) {
            let idf = self.idf(postings);
            for posting in postings {
                scores[posting.row as usize] += idf * self.saturation(posting, per_length);
            }
        }
        scores
    }

    /// The parts of one row's score, largest first.
    pub(crate) fn explain<'a>(&self, row: usize, terms: &'a [String]) -> Vec<TermMatch<'a>> {
        let explain = |term: &'a String| {
            let postings = self.postings_of(term)?;
            let posting = &postings[position(postings, row).ok()?];
            let idf = self.idf(postings);
            Some(TermMatch {
                term,
                frequency: posting.frequency,
                listings: postings.len(),
                idf,
                contribution: idf * self.saturation(posting, self.per_length()),
                fields: Field::ALL.into_iter().filter(|f| posting.fields & f.bit() != 0).collect(),
            })
        };
        let mut matches: Vec<_> = terms.iter().filter_map(explain).collect();
        matches.sort_by(|a, b| b.contribution.total_cmp(&a.contribution));
        matches
    }

    fn postings_of(&self, term: &str) -> Option<&[Posting]> {
        Some(&self.postings[*self.by_term.get(term)?])
    }

    fn idf(&self, postings: &[Posting]) -> f64 {
        let (all, matching) = (self.length_of_row.len() as f64, postings.len() as f64);
        (1.0 + (all - matching + 0.5) / (matching + 0.5)).ln()
    }

    /// The inverse of the average length.
    fn per_length(&self) -> f64 {
        self.length_of_row.len() as f64 / self.total_length.max(1) as f64
    }

    fn saturation(&self, posting: &Posting, per_length: f64) -> f64 {
        let frequency = f64::from(posting.frequency);
        let relative_length = f64::from(self.length_of_row[posting.row as usize]) * per_length;
        frequency * (K1 + 1.0) / (frequency + K1 * (1.0 - B + B * relative_length))
    }

    fn intern(&mut self, word: &str) -> Option<TermId> {
        if let Some(&known) = self.by_word.get(word) {
            return known;
        }
        let id = term(word).map(|term| {
            *self.by_term.entry(term).or_insert_with(|| {
                self.postings.push(Vec::new());
                self.postings.len() - 1
            })
        });
        self.by_word.insert(word.into(), id);
        id
    }
}

/// Where a row is among a term's postings, or where it belongs. New rows go last, so look there first.
fn position(postings: &[Posting], row: usize) -> Result<usize, usize> {
    let row = row as u32;
    match postings.last() {
        Some(last) if last.row == row => Ok(postings.len() - 1),
        Some(last) if last.row > row => postings.binary_search_by_key(&row, |posting| posting.row),
        _ => Err(postings.len()),
    }
}
