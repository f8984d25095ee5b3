//! Ranked search over all Bazaars at once.
//!
//! Each Bazaar is paged until it alone could fill the result. Their matches are then taken in
//! order of rank, and the cursor records how far each list was used.

use std::collections::{HashSet, VecDeque};

use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::Serialize;
use stellarsight_core::{Amount, Cause, Network, text};
use stellarsight_rejection::{Code, Rejection};

use crate::{
    Discovery,
    bazaar::{Bazaar, PAGE_ROWS, REQUEST_TIMEOUT, Round},
    check_limit,
    coverage::{Coverage, Outcome},
    cursor::{Cursor, Fingerprint, Position, UPSTREAM_BYTES_MAX, fingerprint},
    describe::short_parameters,
    listing::Page,
    record::Record,
    summary::Summary,
    verdict::Filter,
};

/// Rail402's bound.
pub const QUERY_CHARS_MAX: usize = 500;
/// How many pages of one Bazaar a call reads in search of matches. The cursor goes on from there.
pub(crate) const PAGES_MAX: usize = 10;
/// How many earlier hits the cursor remembers, at about 5 bytes each. One Bazaar repeats a hit
/// only when its ranking shifts; another may list the same one far down.
const REMEMBERED_OF_ONE: usize = SearchRequest::LIMIT_MAX;
const REMEMBERED_OF_SEVERAL: usize = 500;
/// How many of the best hits come with their parameters.
const CALLABLE_HITS: usize = 3;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SearchRequest {
    pub query: String,
    /// 1 to 50.
    pub limit: usize,
    /// A CAIP-2 id.
    pub network: Option<String>,
    /// In atomic units of whichever asset.
    pub max_price: Option<Amount>,
    /// From the previous page of the same query and filters.
    pub cursor: Option<String>,
}

impl SearchRequest {
    pub const LIMIT_DEFAULT: usize = 5;
    pub const LIMIT_MAX: usize = 50;
    /// Above what eight Bazaars' cursors and the fingerprints can add up to.
    pub const CURSOR_BYTES_MAX: usize = 32 * 1024;

    /// The first five hits, unfiltered.
    pub fn new(query: impl Into<String>) -> Self {
        Self {
            query: query.into(),
            limit: Self::LIMIT_DEFAULT,
            network: None,
            max_price: None,
            cursor: None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct SearchResult {
    /// Always true.
    pub ok: bool,
    pub query: String,
    /// Empty only in a partial result or on a later page.
    pub items: Vec<Summary>,
    pub pagination: Pagination,
    #[serde(flatten)]
    pub coverage: Coverage,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Pagination {
    pub limit: usize,
    /// `None` on the last page.
    pub cursor: Option<String>,
}

impl Discovery {
    /// Asks every Bazaar and merges their hits by rank. Fails only if none answers, or if all
    /// answer and nothing matches.
    pub async fn search(&self, request: &SearchRequest) -> Result<SearchResult, Rejection> {
        self.search_in(request, None).await
    }

    /// [`search`](Self::search) where `max_price` is in the token with this contract, and no other.
    pub async fn search_in(
        &self,
        request: &SearchRequest,
        asset: Option<&str>,
    ) -> Result<SearchResult, Rejection> {
        let query = request.query.trim();
        if !(1..=QUERY_CHARS_MAX).contains(&query.chars().count()) {
            return Err(Code::BadRequest
                .because(format!("`query` must have 1 to {QUERY_CHARS_MAX} characters.")));
        }
        check_limit(request.limit, SearchRequest::LIMIT_MAX)?;
        let network = request.network.as_deref();
        let filter = Filter { network, max_price: request.max_price, asset, ..Filter::default() };
        let mut cursor = self.cursor(query, filter);
        if let Some(token) = &request.cursor {
            cursor = cursor.resume(token)?;
        }

        let search = Search {
            query,
            filter,
            limit: request.limit,
            home: self.rules.policy.network,
            shown: cursor.shown.iter().copied().collect(),
            round: Round::within(REQUEST_TIMEOUT),
        };
        let asked = self.bazaars.iter().zip(&cursor.positions);
        let mut lists =
            join_all(asked.map(|(bazaar, from)| search.matches(bazaar, from.clone()))).await;
        let coverage =
            Coverage::of(self.bazaars.iter().zip(lists.iter().map(|list| &list.outcome)))?;
        let hits = merge(&mut lists, request.limit);

        let has_more = lists.iter().any(Matches::has_more);
        if hits.is_empty() && !has_more && !coverage.partial_results && request.cursor.is_none() {
            let mut nothing = nothing_matches(query, request);
            if let Some(asset) = asset.and_then(|contract| self.rules.policy.asset(contract)) {
                nothing = nothing.and(&format!("Only prices in {} count.", asset.code));
            }
            return Err(coverage.qualify(nothing));
        }
        let remembered = if lists.len() == 1 { REMEMBERED_OF_ONE } else { REMEMBERED_OF_SEVERAL };
        cursor.positions = lists.into_iter().map(Matches::into_position).collect();
        cursor.shown.extend(hits.iter().map(|hit| hit.fingerprint));
        cursor.shown.drain(..cursor.shown.len().saturating_sub(remembered));
        let summary = |(rank, Hit { record, .. }): (usize, &Hit)| Summary {
            parameters: (rank < CALLABLE_HITS).then(|| short_parameters(record)).flatten(),
            ..Summary::ranked(record, &self.rules, filter)
        };
        Ok(SearchResult {
            ok: true,
            query: query.to_owned(),
            items: hits.iter().enumerate().map(summary).collect(),
            pagination: Pagination {
                limit: request.limit,
                cursor: has_more.then(|| cursor.encode()),
            },
            coverage,
        })
    }

    fn cursor(&self, query: &str, filter: Filter) -> Cursor {
        let names: Vec<_> = self.bazaars.iter().map(|bazaar| &bazaar.name).collect();
        let Filter { network, max_price, asset, .. } = filter;
        let search = serde_json::json!([query, network, max_price, asset, names]);
        Cursor::start(fingerprint(&search.to_string()), names.len())
    }
}

fn nothing_matches(query: &str, request: &SearchRequest) -> Rejection {
    Rejection::from(Cause::NoListingMatches {
        query: text::excerpt(query),
        network: request.network.as_deref().map(text::excerpt),
        max_price: request.max_price,
    })
}

struct Search<'a> {
    query: &'a str,
    filter: Filter<'a>,
    limit: usize,
    home: Network,
    shown: HashSet<Fingerprint>,
    round: Round,
}

struct Hit {
    record: Record,
    fingerprint: Fingerprint,
    /// Where to resume if this hit is not used.
    at: Position,
}

/// One Bazaar's matches, best first.
struct Matches {
    hits: VecDeque<Hit>,
    /// Where to resume once all the hits are used.
    next: Option<Position>,
    outcome: Outcome,
}

impl Matches {
    /// A Bazaar that is down does not keep the paging alive by itself.
    fn has_more(&self) -> bool {
        !self.hits.is_empty() || (self.next.is_some() && self.outcome.answered)
    }

    fn into_position(mut self) -> Option<Position> {
        self.hits.pop_front().map(|hit| hit.at).or(self.next)
    }
}

impl Search<'_> {
    async fn matches(&self, bazaar: &Bazaar, from: Option<Position>) -> Matches {
        let mut matches =
            Matches { hits: VecDeque::new(), next: from, outcome: Outcome::default() };
        for pages in 0.. {
            let Some(at) = matches.next.clone().filter(|_| matches.hits.len() < self.limit) else {
                break;
            };
            if pages == PAGES_MAX {
                let what = format!(
                    "was searched through {PAGES_MAX} pages only; the cursor goes on from there"
                );
                matches.outcome.gap = Some(bazaar.fault(Code::IndexError, what));
                break;
            }
            // Most searches end with their first page, so that one is no larger than needed.
            let will_do = pages == 0 && self.filter.max_price.is_none();
            let size =
                if will_do { PAGE_ROWS.min(usize::from(at.skip) + self.limit) } else { PAGE_ROWS };
            match bazaar
                .search(self.query, self.filter, (at.page.as_deref(), size), &self.round)
                .await
            {
                Ok(page) => self.take(&mut matches, bazaar, at, size, page),
                Err(failure) => {
                    matches.outcome.gap = Some(failure);
                    break;
                }
            }
        }
        if !matches.hits.is_empty() {
            self.round.answered();
        }
        matches
    }

    /// Adds the matches of the page that was asked for `at` a position with `size` rows.
    fn take(
        &self,
        matches: &mut Matches,
        bazaar: &Bazaar,
        mut at: Position,
        size: usize,
        page: Page,
    ) {
        matches.outcome.answered = true;
        let rows = u16::try_from(page.rows.len()).unwrap_or(u16::MAX);
        // A Bazaar without cursors can still be asked for a longer first page.
        let may_grow = !page.paginated && page.rows.len() == size && size < PAGE_ROWS;
        let is_usable =
            |next: &String| next.len() <= UPSTREAM_BYTES_MAX && at.page.as_ref() != Some(next);
        let next_page = page.cursor.clone().filter(is_usable);
        if (page.is_incomplete() && !may_grow) || next_page != page.cursor {
            matches.outcome.gap =
                Some(bazaar.fault(Code::IndexError, "gave only part of its ranking"));
        }

        for row in page.rows.into_iter().skip(at.skip.into()) {
            if matches.hits.len() == self.limit {
                matches.next = Some(at);
                return;
            }
            match bazaar.record(row) {
                None => matches.outcome.skipped += 1,
                Some(record) if self.filter.admits(&record, self.home) => {
                    let fingerprint = fingerprint(&record.key(self.home));
                    let is_new = !self.shown.contains(&fingerprint)
                        && matches.hits.iter().all(|hit| hit.fingerprint != fingerprint);
                    if is_new {
                        matches.hits.push_back(Hit { record, fingerprint, at: at.clone() });
                    }
                    at.rank = at.rank.saturating_add(1);
                }
                Some(_) => {}
            }
            at.skip += 1;
        }
        matches.next = match next_page {
            Some(page) => Some(Position { page: Some(page), skip: at.skip - rows, rank: at.rank }),
            None => may_grow.then_some(at),
        };
    }
}

/// Takes the best `limit` hits. At equal rank the Bazaar that the operator listed first wins.
fn merge(lists: &mut [Matches], limit: usize) -> Vec<Hit> {
    let mut merged: Vec<Hit> = Vec::new();
    while merged.len() < limit {
        let heads = lists.iter_mut().filter_map(|list| Some((list.hits.front()?.at.rank, list)));
        let best = heads.min_by_key(|(rank, _)| *rank).and_then(|(_, list)| list.hits.pop_front());
        let Some(best) = best else { break };
        for list in &mut *lists {
            list.hits.retain(|hit| hit.fingerprint != best.fingerprint);
        }
        merged.push(best);
    }
    merged
}
