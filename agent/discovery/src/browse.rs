//! The catalogue, unranked.

use std::collections::HashSet;

use futures_util::{FutureExt, future::join_all};
use schemars::JsonSchema;
use serde::Serialize;
use stellarsight_core::Cause;
use stellarsight_rejection::{Code, Rejection};

use crate::{
    Discovery,
    bazaar::{Bazaar, PAGE_ROWS, Round, SCAN_TIMEOUT, is_last},
    check_limit,
    coverage::{Coverage, Outcome},
    listing::Contract,
    record::Record,
    search::PAGES_MAX,
    summary::Summary,
    verdict::Filter,
};

/// Several catalogues are merged from their beginnings, which is what leaves out duplicates.
const MERGED_OFFSET_MAX: usize = 20_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BrowseRequest {
    /// `http` or `mcp`.
    pub kind: Option<String>,
    pub pay_to: Option<String>,
    /// A CAIP-2 id.
    pub network: Option<String>,
    /// 1 to 100.
    pub limit: usize,
    pub offset: usize,
}

impl BrowseRequest {
    pub const LIMIT_DEFAULT: usize = 20;
    pub const LIMIT_MAX: usize = PAGE_ROWS;
    /// Rail402's bound.
    pub const OFFSET_MAX: usize = 1_000_000;
}

impl Default for BrowseRequest {
    fn default() -> Self {
        Self { kind: None, pay_to: None, network: None, limit: Self::LIMIT_DEFAULT, offset: 0 }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BrowseResult {
    /// Always true.
    pub ok: bool,
    /// Empty only in a partial result.
    pub items: Vec<Summary>,
    /// As the Bazaars count. A listing that several have is counted once if it lies before the
    /// end of this page.
    pub total: usize,
    pub limit: usize,
    pub offset: usize,
    /// Where the next page starts; null on the last.
    pub next_offset: Option<usize>,
    #[serde(flatten)]
    pub coverage: Coverage,
}

/// Consecutive matches from one Bazaar's list.
#[derive(Default)]
struct Stretch {
    records: Vec<Record>,
    /// The offset after them, unless the list ends there.
    next: Option<usize>,
    total: usize,
    outcome: Outcome,
}

impl Discovery {
    /// Lists one Bazaar in its own order, or several by turns and without duplicates.
    pub async fn browse(&self, request: &BrowseRequest) -> Result<BrowseResult, Rejection> {
        let &BrowseRequest { limit, offset, .. } = request;
        check_limit(limit, BrowseRequest::LIMIT_MAX)?;
        let is_merged = self.bazaars.len() > 1;
        let offset_max = if is_merged { MERGED_OFFSET_MAX } else { BrowseRequest::OFFSET_MAX };
        if offset > offset_max {
            return Err(Cause::argument("offset", format!("must be at most {offset_max}")).into());
        }
        let filter = Filter {
            kind: request.kind.as_deref(),
            pay_to: request.pay_to.as_deref(),
            network: request.network.as_deref(),
            ..Filter::default()
        };

        let (start, wanted) = if is_merged { (0, offset + limit) } else { (offset, limit) };
        let round = Round::within(SCAN_TIMEOUT);
        let read = |bazaar| {
            self.stretch(bazaar, filter, (start, wanted), &round).inspect(|stretch| {
                if !stretch.records.is_empty() {
                    round.answered();
                }
            })
        };
        let stretches = join_all(self.bazaars.iter().map(read)).await;
        let coverage =
            Coverage::of(self.bazaars.iter().zip(stretches.iter().map(|it| &it.outcome)))?;

        let (records, duplicates) = self.by_turns(&stretches);
        let page = records.iter().take(wanted).skip(offset - start);
        let items: Vec<_> = page.map(|record| Summary::of(record, &self.rules, filter)).collect();
        let total =
            stretches.iter().fold(0, |sum: usize, it| sum.saturating_add(it.total)) - duplicates;
        if items.is_empty() && !coverage.partial_results {
            return Err(coverage.qualify(match (offset, filter.pairs().next()) {
                (0, None) => Code::NoResults.because("The catalogue is empty."),
                (0, Some(_)) => Code::NoResults.because("No listing fits these filters."),
                _ => Cause::PastTheEnd { offset, total }.into(),
            }));
        }
        let next = stretches.iter().find_map(|stretch| stretch.next);
        let next_offset = if is_merged {
            (next.is_some() || records.len() > wanted).then_some(offset + items.len())
        } else {
            next
        };
        Ok(BrowseResult { ok: true, items, total, limit, offset, next_offset, coverage })
    }

    async fn stretch(
        &self,
        bazaar: &Bazaar,
        filter: Filter<'_>,
        (start, wanted): (usize, usize),
        round: &Round,
    ) -> Stretch {
        let network = self.rules.policy.network;
        let mut stretch = Stretch::default();
        let (mut offset, mut size, mut as_of) = (start, wanted.min(PAGE_ROWS), None);
        // A row added while we page pushes one that we have read onto the next page.
        let mut keys = HashSet::new();
        for _ in 0..wanted / PAGE_ROWS + PAGES_MAX {
            let mut page = match bazaar.list(filter, (offset, size), as_of.as_deref(), round).await
            {
                Ok(page) => page,
                Err(failure) => {
                    stretch.outcome.gap = Some(failure);
                    return stretch;
                }
            };
            stretch.outcome.answered = true;
            let page_end = offset + page.rows.len();
            let list_end = is_last(&page, (offset, size)).then_some(page_end);
            as_of = as_of.or(page.as_of.take());
            for row in page.rows {
                if stretch.records.len() == wanted {
                    break;
                }
                offset += 1;
                match bazaar.record(row) {
                    None => stretch.outcome.skipped += 1,
                    Some(mut record) => {
                        if filter.admits(&record, network) && keys.insert(record.key(network)) {
                            record.forget_contract();
                            stretch.records.push(record);
                        }
                    }
                }
            }
            stretch.total = page.total.unwrap_or(page_end).max(stretch.records.len());
            stretch.next = (list_end != Some(offset)).then_some(offset);
            if stretch.next.is_none() || stretch.records.len() == wanted {
                return stretch;
            }
            size = PAGE_ROWS;
        }
        let what = format!("was read up to row {offset} only");
        stretch.outcome.gap = Some(bazaar.fault(Code::IndexError, what));
        stretch
    }

    /// The first of each list, then the second of each, and so on; and how many were duplicates.
    fn by_turns<'a>(&self, stretches: &'a [Stretch]) -> (Vec<&'a Record>, usize) {
        let turns = stretches.iter().map(|stretch| stretch.records.len()).max().unwrap_or(0);
        let turn = |turn| stretches.iter().filter_map(move |stretch| stretch.records.get(turn));
        let mut keys = HashSet::new();
        let (distinct, duplicates): (Vec<_>, Vec<_>) = (0..turns)
            .flat_map(turn)
            .partition(|record: &&Record| keys.insert(record.key(self.rules.policy.network)));
        (distinct, duplicates.len())
    }
}

impl Record {
    /// Frees the schemas and examples, which are most of a record and no part of its summary.
    fn forget_contract(&mut self) {
        let method = self.method().to_string();
        self.listing.method.get_or_insert(method);
        self.listing.contract = Contract::default();
    }
}
