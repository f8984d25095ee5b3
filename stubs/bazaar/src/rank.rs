//! Puts the listings that match a query in order, and says why.

use std::cmp::Ordering;

use serde_json::{Value, json};

use crate::{
    catalogue::{Catalogue, Entry, Source, State, Summary},
    filter::Sieve,
    index::{B, Field, K1},
    listing::Listing,
};

// STELLARSIGHT's published formula.
const BM25_HALF_RELEVANCE: f64 = 6.0;
const COMPLETENESS_WEIGHT: f64 = 0.12;
const POPULARITY_WEIGHT: f64 = 0.08;
const RECENCY_WEIGHT: f64 = 0.05;
const SETTLEMENTS_FULLY_POPULAR: f64 = 5000.0;
const RECENCY_HALF_LIFE_DAYS: f64 = 14.0;
const EXPLAINED_TERMS_MAX: usize = 8;
const DAY_MS: f64 = 86_400_000.0;

/// The parts of a score that depend on neither the query nor the time, each from 0 to 1.
#[derive(Clone, Copy, Default)]
pub(crate) struct Merit {
    completeness: f64,
    popularity: f64,
}

impl Merit {
    pub(crate) fn of(entry: &Entry) -> Self {
        let checks = completeness(&entry.listing);
        let passed = checks.iter().filter(|(_, passed)| *passed).count();
        let popularity = (entry.settlements as f64).ln_1p() / SETTLEMENTS_FULLY_POPULAR.ln_1p();
        Self { completeness: passed as f64 / checks.len() as f64, popularity: popularity.min(1.0) }
    }
}

fn completeness(listing: &Listing) -> [(&'static str, bool); 5] {
    [
        ("description", listing.resource.description.is_some()),
        ("outputSchema", listing.bazaar()["info"]["output"].is_object()),
        ("paramDocs", listing.parameters().all(|(_, schema)| schema["description"].is_string())),
        ("tags", !listing.tags().is_empty()),
        ("iconUrl", listing.resource.icon_url.is_some()),
    ]
}

struct Hit {
    score: f64,
    source: Source,
    row: usize,
}

impl Hit {
    /// Best first. Ties go to trust, then to age.
    fn order(&self, other: &Self) -> Ordering {
        let by_trust = other.source.cmp(&self.source);
        other.score.total_cmp(&self.score).then(by_trust).then(self.row.cmp(&other.row))
    }
}

/// One search, at one instant, so that its pages agree with each other.
pub(crate) struct Ranking<'a> {
    pub(crate) catalogue: &'a Catalogue,
    /// `None` ranks every listing, by merit alone.
    pub(crate) terms: Option<&'a [String]>,
    /// Rows whose id is the query itself. They come first, whatever their score.
    pub(crate) named: Vec<usize>,
    /// Rail402 ranks by the text alone.
    pub(crate) with_merit: bool,
    pub(crate) now_ms: i64,
}

impl Ranking<'_> {
    /// The best `count` rows in order, and how many match.
    pub(crate) fn best(&self, sieve: &Sieve, count: usize) -> (Vec<usize>, usize) {
        let summaries = &self.catalogue.summaries;
        let bm25 = self.terms.map(|terms| self.catalogue.index.scores(terms));
        let (mut hits, mut total, mut score_to_beat) = (Vec::new(), 0, 0.0);
        for (row, summary) in summaries.iter().enumerate() {
            let bm25 = bm25.as_ref().map(|scores| scores[row]);
            let is_named = self.named.contains(&row);
            if (bm25 == Some(0.0) && !is_named)
                || summary.state != State::Published
                || !sieve.passes(&summary.facets)
            {
                continue;
            }
            total += 1;
            let score = |recency| self.parts(bm25.unwrap_or(0.0), summary, recency).iter().sum();
            // Most rows lose even at their freshest, which spares working out their age.
            let ceiling = if is_named { f64::INFINITY } else { score(1.0) };
            if ceiling >= score_to_beat {
                let score = if is_named { ceiling } else { score(self.recency(summary)) };
                hits.push(Hit { score, source: summary.source, row });
                if hits.len() / 2 > count {
                    score_to_beat = hits.select_nth_unstable_by(count, Hit::order).1.score;
                    hits.truncate(count);
                }
            }
        }
        hits.sort_unstable_by(Hit::order);
        (hits.iter().take(count).map(|hit| hit.row).collect(), total)
    }

    /// Relevance, completeness, popularity and recency, weighted. The score is their sum.
    fn parts(&self, bm25: f64, summary: &Summary, recency: f64) -> [f64; 4] {
        let relevance = bm25 / (bm25 + BM25_HALF_RELEVANCE);
        if !self.with_merit {
            return [relevance, 0.0, 0.0, 0.0];
        }
        [
            relevance,
            COMPLETENESS_WEIGHT * summary.merit.completeness,
            POPULARITY_WEIGHT * summary.merit.popularity,
            RECENCY_WEIGHT * recency,
        ]
    }

    fn age_days(&self, summary: &Summary) -> f64 {
        self.now_ms.saturating_sub(summary.last_seen_ms).max(0) as f64 / DAY_MS
    }

    fn recency(&self, summary: &Summary) -> f64 {
        (-self.age_days(summary) / RECENCY_HALF_LIFE_DAYS).exp2()
    }

    /// A row's `_score` and `_explain`.
    pub(crate) fn explain(&self, row: usize) -> (f64, Value) {
        let (entry, summary) = (&self.catalogue.entries[row], &self.catalogue.summaries[row]);
        let query = self.terms.unwrap_or_default();
        let matches = self.catalogue.index.explain(row, query);
        let bm25 = matches.iter().fold(0.0, |sum, term| sum + term.contribution);
        let parts = self.parts(bm25, summary, self.recency(summary));
        let terms = matches.iter().take(EXPLAINED_TERMS_MAX).map(|term| {
            json!({
                "term": term.term, "tf": term.frequency, "df": term.listings,
                "idf": rounded(term.idf), "contribution": rounded(term.contribution),
                "fields": Value::from_iter(term.fields.iter().map(|field| field.name())),
            })
        });
        let matched_fields = Field::ALL
            .into_iter()
            .filter(|field| matches.iter().any(|term| term.fields.contains(field)));
        let checks = completeness(&entry.listing).map(|(name, passed)| (name, u8::from(passed)));
        let explanation = json!({
            "query": query,
            "bm25": rounded(bm25),
            "bm25Norm": rounded(parts[0]),
            "terms": Value::from_iter(terms),
            "matchedFields": Value::from_iter(matched_fields.map(Field::name)),
            "quality": {
                "completeness": rounded(summary.merit.completeness),
                "completenessDetail": Value::from_iter(checks),
                "popularity": rounded(summary.merit.popularity),
                "settlements": entry.settlements,
                "recency": rounded(self.recency(summary)),
                "ageDays": (self.age_days(summary) * 10.0).round() / 10.0,
            },
            "parts": {
                "relevance": rounded(parts[0]), "completeness": rounded(parts[1]),
                "popularity": rounded(parts[2]), "recency": rounded(parts[3]),
            },
            "weights": {
                "relevance": 1, "completeness": COMPLETENESS_WEIGHT,
                "popularity": POPULARITY_WEIGHT, "recency": RECENCY_WEIGHT, "k1": K1, "b": B,
                "fieldWeights": Value::from_iter(Field::ALL.map(|f| (f.name(), f.weight()))),
            },
        });
        (rounded(parts.iter().sum()), explanation)
    }
}

fn rounded(number: f64) -> f64 {
    (number * 1e4).round() / 1e4
}
