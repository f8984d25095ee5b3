//! Finding a listing by its id.
//!
//! Only Rail402 has a route for that, and only for its UUIDs. For any other id, a search with the
//! id as the query nearly always brings the row. Failing that, the catalogue is read through.

use std::collections::HashSet;

use futures_util::{StreamExt, stream};
use stellarsight_core::{Network, text};
use stellarsight_rejection::{Code, Rejection};
use url::Url;

use crate::{
    Discovery,
    bazaar::{Bazaar, PAGE_ROWS, Round, SCAN_TIMEOUT, is_last},
    coverage::joined,
    listing::{Listing, Page},
    record::{ID_BYTES_MAX, Record, is_uuid, method_named},
    search::QUERY_CHARS_MAX,
    verdict::Filter,
};

/// Enough to hold one URL's methods and tools, and the URLs that look like it.
const SEARCH_ROWS: usize = 25;
/// How far a catalogue is read.
const SCAN_ROWS_MAX: usize = 100_000;
/// Half of the requests that Rail402 lets one client have at once.
const PAGES_AT_ONCE: usize = 4;
/// How many ids a refusal offers in place of an ambiguous one.
const NEAR_MAX: usize = 10;

impl Discovery {
    /// Finds a listing by an id from a result, by `url`, `url#tool` or `url#POST`, or by Rail402's
    /// UUID. A bare URL that is no listing's id means the only one at that URL. Where several
    /// Bazaars have it, the one that the operator listed first wins.
    pub async fn find(&self, id: &str) -> Result<Record, Rejection> {
        let id = id.trim();
        if !(1..=ID_BYTES_MAX).contains(&id.len()) {
            return Err(Code::BadRequest.because(format!("An id has 1 to {ID_BYTES_MAX} bytes.")));
        }
        let lookup = Lookup {
            id,
            url: Url::parse(id).ok(),
            network: self.rules.policy.network,
            round: Round::within(SCAN_TIMEOUT),
        };
        let mut trails: Vec<_> = self.bazaars.iter().map(Trail::new).collect();
        for step in [Step::Ask, Step::Scan] {
            if let Some(record) = lookup.first(&mut trails, step).await {
                return Ok(record);
            }
        }
        lookup.conclude(trails)
    }
}

#[derive(Clone, Copy)]
enum Step {
    Ask,
    Scan,
}

/// What one Bazaar has shown so far.
struct Trail<'a> {
    bazaar: &'a Bazaar,
    exact: Option<Record>,
    /// At the wanted URL, but under another method or as a tool.
    near: Vec<Record>,
    failure: Option<Rejection>,
    /// Nothing more is to be learnt from it.
    is_exhausted: bool,
}

impl<'a> Trail<'a> {
    fn new(bazaar: &'a Bazaar) -> Self {
        Self { bazaar, exact: None, near: Vec::new(), failure: None, is_exhausted: false }
    }
}

struct Lookup<'a> {
    id: &'a str,
    url: Option<Url>,
    network: Network,
    round: Round,
}

/// Consecutive rows of a list.
#[derive(Default)]
struct FullPage {
    rows: Vec<Option<Listing>>,
    total: Option<usize>,
    as_of: Option<String>,
    is_last: bool,
}

impl Lookup<'_> {
    /// Takes a step in every Bazaar at once, and waits no longer than the answer needs.
    async fn first(&self, trails: &mut [Trail<'_>], step: Step) -> Option<Record> {
        let steps: Vec<_> = trails.iter_mut().map(|trail| self.take(step, trail)).collect();
        let mut found = stream::FuturesOrdered::from_iter(steps);
        let mut elsewhere = None;
        while let Some(result) = found.next().await {
            match result {
                Some(record) if record.is_offered_on(self.network.id()) => return Some(record),
                other => elsewhere = elsewhere.or(other),
            }
        }
        elsewhere
    }

    async fn take(&self, step: Step, trail: &mut Trail<'_>) -> Option<Record> {
        let result = match step {
            _ if trail.is_exhausted => return None,
            Step::Ask => self.ask(trail).await,
            Step::Scan => self.scan(trail).await,
        };
        if let Err(failure) = result {
            (trail.failure, trail.is_exhausted) = (Some(failure), true);
        }
        trail.exact.take().inspect(|_| self.round.answered())
    }

    async fn ask(&self, trail: &mut Trail<'_>) -> Result<(), Rejection> {
        let bazaar = trail.bazaar;
        if is_uuid(self.id) {
            let row = bazaar.by_uuid(&self.id.to_ascii_lowercase(), &self.round).await?;
            self.look(trail, vec![row]);
            trail.is_exhausted = true;
            return Ok(());
        }
        let words = match self.id.rsplit_once('#') {
            Some((url, name)) if method_named(name).is_some() => url,
            _ => self.id,
        };
        let query = &words[..words.floor_char_boundary(QUERY_CHARS_MAX)];
        match bazaar.search(query, Filter::default(), (None, SEARCH_ROWS), &self.round).await {
            Ok(page) => self.look(trail, page.rows),
            // A Bazaar that cannot search may still list.
            Err(failure) if failure.code == Code::IndexError && !bazaar.is_paused() => {}
            Err(failure) => return Err(failure),
        }
        Ok(())
    }

    async fn scan(&self, trail: &mut Trail<'_>) -> Result<(), Rejection> {
        if self.scan_once(trail).await? && trail.exact.is_none() {
            self.scan_once(trail).await?;
        }
        Ok(())
    }

    /// Reads the list until the id turns up. True if its length changed meanwhile, since a row
    /// may then have slipped between two pages.
    async fn scan_once(&self, trail: &mut Trail<'_>) -> Result<bool, Rejection> {
        let bazaar = trail.bazaar;
        let FullPage { rows, total, as_of, is_last } = self.full_page(bazaar, 0, None).await?;
        self.look(trail, rows);
        if is_last || trail.exact.is_some() {
            return Ok(false);
        }
        let end = total.unwrap_or(usize::MAX);
        let offsets = (PAGE_ROWS..end.min(SCAN_ROWS_MAX)).step_by(PAGE_ROWS);
        let read = |offset| self.full_page(bazaar, offset, as_of.as_deref());
        let mut pages = stream::iter(offsets).map(read).buffered(PAGES_AT_ONCE);
        let (mut has_shifted, mut has_ended) = (false, end <= SCAN_ROWS_MAX);
        while let Some(full) = pages.next().await.transpose()? {
            self.look(trail, full.rows);
            if trail.exact.is_some() {
                return Ok(false);
            }
            has_shifted |= full.total != total;
            if full.is_last {
                has_ended = true;
                break;
            }
        }
        drop(pages);
        // STELLARSIGHT moves a row to the front when it is paid for, so the front is read again.
        self.look(trail, self.full_page(bazaar, 0, None).await?.rows);
        if !has_ended && trail.exact.is_none() {
            let what = format!("was read up to row {SCAN_ROWS_MAX} only");
            return Err(bazaar.fault(Code::NotFound, what));
        }
        Ok(has_shifted)
    }

    /// A full page's worth of rows, in several requests where the Bazaar ends its pages early.
    async fn full_page(
        &self,
        bazaar: &Bazaar,
        start: usize,
        as_of: Option<&str>,
    ) -> Result<FullPage, Rejection> {
        let mut full = FullPage::default();
        while full.rows.len() < PAGE_ROWS && !full.is_last {
            let range = (start + full.rows.len(), PAGE_ROWS - full.rows.len());
            let page = bazaar.list(Filter::default(), range, as_of, &self.round).await?;
            full.is_last = is_last(&page, range);
            let Page { rows, total, as_of, .. } = page;
            (full.total, full.as_of) = (total, as_of);
            full.rows.extend(rows);
        }
        Ok(full)
    }

    fn look(&self, trail: &mut Trail, rows: Vec<Option<Listing>>) {
        let bazaar = trail.bazaar;
        let is_payable_here = |record: &Record| record.is_offered_on(self.network.id());
        for record in rows.into_iter().filter_map(|row| bazaar.record(row)) {
            if self.is_exactly(&record) {
                if trail
                    .exact
                    .as_ref()
                    .is_none_or(|held| !is_payable_here(held) && is_payable_here(&record))
                {
                    trail.exact = Some(record);
                }
            } else if self.is_at(&record)
                && trail.near.len() < NEAR_MAX
                && trail.near.iter().all(|known| known.id != record.id)
            {
                trail.near.push(record);
            }
        }
    }

    fn is_at(&self, record: &Record) -> bool {
        let Some(url) = &self.url else { return false };
        let wanted = &url[..url::Position::AfterQuery];
        wanted == record.url.as_str() || wanted == record.route.as_str()
    }

    fn is_exactly(&self, record: &Record) -> bool {
        let mut uuids = record.listing.registrations.iter();
        let name = self.id.split_once('#').map(|(_, name)| name);
        let is_named = || match (&record.tool, name) {
            (Some(tool), _) => name == Some(tool),
            (None, Some(name)) => record.method() == name,
            // A Bazaar that calls its GET listing `url#GET` has given the bare URL to another.
            (None, None) => record.method() == "GET" && !record.id.contains('#'),
        };
        record.id == self.id
            || uuids.any(|entry| entry.id.eq_ignore_ascii_case(self.id))
            || (self.is_at(record) && is_named())
    }

    /// No Bazaar has the id itself.
    fn conclude(&self, trails: Vec<Trail>) -> Result<Record, Rejection> {
        let failures: Vec<_> = trails.iter().filter_map(|trail| trail.failure.clone()).collect();
        let mut near: Vec<_> = trails.into_iter().flat_map(|trail| trail.near).collect();
        let mut keys = HashSet::new();
        near.retain(|record| keys.insert(record.key(self.network)));
        let is_bare = !self.id.contains('#');
        if near.len() == 1 && is_bare && failures.is_empty() {
            return Ok(near.remove(0));
        }

        let id = text::quote(self.id);
        let refusal = match joined(&failures) {
            Some(failure) => failure.and(&format!("So it is not known whether {id} is listed.")),
            None if is_bare && !near.is_empty() => {
                Code::BadRequest.because(format!("Several listings have the URL {id}."))
            }
            None => Code::NotFound.because(format!("No listing has the id {id}.")),
        };
        let ids: Vec<_> =
            near.iter().take(NEAR_MAX).map(|record| text::quote(&record.id)).collect();
        Err(match ids.as_slice() {
            [] => refusal,
            ids => refusal.and(&format!("Ids at that URL: {}.", ids.join(", "))),
        })
    }
}
