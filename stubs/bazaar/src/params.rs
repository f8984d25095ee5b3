//! Reads the query string of a list or a search, as strictly as the dialect does.

use jiff::Timestamp;
use stellar_strkey::Strkey;

use crate::{
    assets::{Assets, atomic_ceiling},
    dialect::{Dialect, Problem},
    filter::Filter,
};

const PAGE_DEFAULT: usize = 20;
const PAGE_MAX: usize = 100;
const RAIL402_SEARCH_PAGE_DEFAULT: usize = 10;
const RAIL402_SEARCH_PAGE_MAX: usize = 50;
const OFFSET_MAX: usize = 1_000_000;
const QUERY_CHARS_MAX: usize = 500;
const INVALID: &str = "discovery_invalid_parameter";

pub(crate) struct ListRequest {
    pub(crate) filter: Filter,
    pub(crate) limit: usize,
    pub(crate) offset: usize,
    /// Leaves out what was published later, so that pages do not shift.
    pub(crate) as_of_ms: Option<i64>,
}

pub(crate) struct SearchRequest {
    pub(crate) filter: Filter,
    pub(crate) limit: usize,
    /// Empty only for STELLARSIGHT, where that lists everything.
    pub(crate) query: String,
    pub(crate) cursor: Option<String>,
}

/// The parameters that have not been read yet.
pub(crate) struct Params {
    dialect: Dialect,
    pairs: Vec<(String, String)>,
}

impl Params {
    pub(crate) fn new(query: Option<&str>, dialect: Dialect) -> Self {
        let pairs = url::form_urlencoded::parse(query.unwrap_or_default().as_bytes());
        Self { dialect, pairs: pairs.into_owned().collect() }
    }

    pub(crate) fn list(mut self) -> Result<ListRequest, Problem> {
        let filter = self.filter()?;
        let limit = self.limit()?.unwrap_or(PAGE_DEFAULT).min(PAGE_MAX);
        let offset = self.read("offset", "a whole number up to 1000000", |text| {
            text.parse().ok().filter(|offset| *offset <= OFFSET_MAX)
        })?;
        let mut as_of_ms = None;
        if self.dialect.has_rail402() {
            as_of_ms = self.read("asOf", "the `pagination.asOf` of an earlier page", |text| {
                text.parse().ok().map(Timestamp::as_millisecond)
            })?;
        }
        self.finish()?;
        Ok(ListRequest { filter, limit, offset: offset.unwrap_or(0), as_of_ms })
    }

    pub(crate) fn search(mut self, assets: &Assets) -> Result<SearchRequest, Problem> {
        let query = self.query()?;
        let mut filter = self.filter()?;
        if self.dialect.has_rail402() {
            filter.amount_max =
                self.read("maxPrice", "whole units, such as 0.05", atomic_ceiling)?;
            // A price without an asset is in dollars.
            let asset = self.take("asset").or(filter.amount_max.map(|_| "USDC".to_owned()));
            filter.assets = asset.map(|asset| assets.contracts(&asset));
        }
        let (default, max) = match self.dialect {
            Dialect::Rail402 => (RAIL402_SEARCH_PAGE_DEFAULT, RAIL402_SEARCH_PAGE_MAX),
            _ => (PAGE_DEFAULT, PAGE_MAX),
        };
        let limit = self.limit()?.unwrap_or(default).min(max);
        let cursor = self.take("cursor");
        self.finish()?;
        Ok(SearchRequest { filter, limit, query, cursor })
    }

    /// Rail402 refuses a parameter that it does not know, or that came twice.
    pub(crate) fn finish(self) -> Result<(), Problem> {
        match self.pairs.first() {
            Some((name, _)) if self.dialect == Dialect::Rail402 => {
                Err(Problem::bad_request(INVALID, format!("Unknown parameter `{name:.64}`.")))
            }
            _ => Ok(()),
        }
    }

    fn query(&mut self) -> Result<String, Problem> {
        let Some(query) = self.take("query") else {
            let code = if self.dialect.has_rail402() { INVALID } else { "missing_query" };
            return Err(Problem::bad_request(code, "The `query` parameter is required."));
        };
        let query = query.trim();
        if query.is_empty() && self.dialect != Dialect::Stellarsight {
            return Err(Problem::bad_request("search_query_required", "`query` is blank."));
        }
        if query.chars().count() > QUERY_CHARS_MAX && self.dialect.has_rail402() {
            let reason = format!("`query` is over {QUERY_CHARS_MAX} characters.");
            return Err(Problem::bad_request("search_query_too_long", reason));
        }
        Ok(query.chars().take(QUERY_CHARS_MAX).collect())
    }

    fn filter(&mut self) -> Result<Filter, Problem> {
        let strict = self.dialect == Dialect::Rail402;
        let mut checked = |name, form, is_valid: fn(&str) -> bool| {
            self.read(name, form, |text| (!strict || is_valid(text)).then(|| text.to_owned()))
        };
        let mut filter = Filter {
            kind: checked("type", "`http` or `mcp`", |text| matches!(text, "http" | "mcp"))?,
            pay_to: checked("payTo", "a Stellar address", |text| {
                text.starts_with(['G', 'C', 'M']) && Strkey::from_string(text).is_ok()
            })?,
            network: checked("network", "a CAIP-2 id", |text| text.contains(':'))?,
            scheme: self.take("scheme"),
            across_offers: self.dialect == Dialect::Stellarsight,
            ..Filter::default()
        };
        if let Some(keys) = self.take("extensions") {
            let keys = keys.split(',').map(str::trim).filter(|key| !key.is_empty());
            filter.extensions = keys.map(str::to_owned).collect();
        }
        if self.dialect.has_stellarsight() {
            filter.seeded = self.take("seeded").and_then(|text| text.parse().ok());
        }
        Ok(filter)
    }

    fn limit(&mut self) -> Result<Option<usize>, Problem> {
        let strict = self.dialect == Dialect::Rail402;
        self.read("limit", "a whole number from 1", |text| {
            text.parse::<usize>().ok().filter(|&limit| limit > 0 || !strict).map(|n| n.max(1))
        })
    }

    /// A malformed value is refused by Rail402 and counts as absent elsewhere.
    fn read<T>(
        &mut self,
        name: &str,
        form: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>, Problem> {
        match self.take(name).map(|text| parse(&text)) {
            Some(None) if self.dialect.has_rail402() => {
                Err(Problem::bad_request(INVALID, format!("`{name}` must be {form}.")))
            }
            parsed => Ok(parsed.flatten()),
        }
    }

    fn take(&mut self, name: &str) -> Option<String> {
        let at = self.pairs.iter().position(|(key, _)| key == name)?;
        Some(self.pairs.remove(at).1)
    }
}
