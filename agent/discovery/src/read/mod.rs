//! One tolerant reader for the official, STELLARSIGHT and Rail402 dialects.

mod loose;
mod row;

use serde::{Deserialize, de::IgnoredAny};

use self::{
    loose::{Leaf, List, Object, text_of},
    row::Row,
};
use crate::listing::{Listing, Page};

/// Twenty times the largest page that any dialect allows.
const ROWS_MAX: usize = 2_000;

type Rows<'a> = List<Object<Row<'a>>, ROWS_MAX>;

/// Why a Bazaar's answer is of no use.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("something that is not JSON")]
    NotJson,
    #[error("JSON that holds no listings")]
    WrongShape,
}

impl ReadError {
    fn of(text: &str) -> Self {
        match serde_json::from_str::<IgnoredAny>(text) {
            Ok(_) => Self::WrongShape,
            Err(_) => Self::NotJson,
        }
    }
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a, R: Deserialize<'de> + Default")]
struct Envelope<'a, R> {
    resources: R,
    /// Left unread at first, since STELLARSIGHT sends a copy of `resources` here.
    items: Leaf<'a>,
    results: Leaf<'a>,
    partial_results: Leaf<'a>,
    total: Leaf<'a>,
    pagination: Object<Pagination<'a>>,
    rail402: Object<Ranking<'a>>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Pagination<'a> {
    cursor: Leaf<'a>,
    total: Leaf<'a>,
    as_of: Leaf<'a>,
}

#[derive(Deserialize, Default)]
#[serde(default, bound = "'de: 'a")]
struct Ranking<'a> {
    method: Leaf<'a>,
}

impl<R> Envelope<'_, R> {
    fn into_page(self, read: impl FnOnce(R) -> Option<Vec<Option<Listing>>>) -> Option<Page> {
        let rows = read(self.resources).or_else(|| rows_in(self.items.or(self.results).json()?))?;
        let paginated = self.pagination.0.is_some();
        let pagination = self.pagination.fields();
        Some(Page {
            rows,
            cursor: pagination.cursor.text_or_digits(),
            paginated,
            partial: self.partial_results.scalar().unwrap_or(false),
            total: pagination.total.scalar().or_else(|| self.total.scalar()),
            as_of: pagination.as_of.text_or_digits(),
            rail402: self.rail402.0.is_some(),
            stellarsight: self.total.json().is_some(),
            method: self.rail402.fields().method.text(),
        })
    }
}

impl Page {
    /// Reads an answer of `/discovery/search` or `/discovery/resources`.
    ///
    /// A row that cannot be read keeps its place as `None`, and never spoils the others.
    pub fn read(body: &[u8]) -> Result<Self, ReadError> {
        let text = text_of(body);
        let page = if text.starts_with('[') {
            rows_in(&text).map(|rows| Self { rows, ..Self::default() })
        } else if let Ok(envelope) = serde_json::from_str::<Envelope<Rows>>(&text) {
            envelope.into_page(listings)
        } else {
            let envelope = serde_json::from_str::<Envelope<Leaf>>(&text).ok();
            envelope.and_then(|envelope| envelope.into_page(|rows| rows_in(rows.json()?)))
        };
        page.ok_or_else(|| ReadError::of(&text))
    }
}

impl Listing {
    /// Reads an answer of `/discovery/resources/{id}`.
    pub fn read(body: &[u8]) -> Result<Self, ReadError> {
        let text = text_of(body);
        serde_json::from_str(&text).ok().and_then(listing).ok_or_else(|| ReadError::of(&text))
    }
}

/// Reads an array in one pass or, if a row defeats that (with a repeated key, say), row by row.
fn rows_in(array: &str) -> Option<Vec<Option<Listing>>> {
    if let Ok(rows) = serde_json::from_str(array) {
        return listings(rows);
    }
    let rows = serde_json::from_str::<List<Leaf, ROWS_MAX>>(array).ok()?.0?;
    Some(rows.into_iter().map(|row| listing(row.parse()?)).collect())
}

fn listings(rows: Rows) -> Option<Vec<Option<Listing>>> {
    Some(rows.0?.into_iter().map(listing).collect())
}

fn listing(row: Object<Row>) -> Option<Listing> {
    row.0?.into_listing()
}

/// What a Bazaar says in refusing a request.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Complaint {
    pub code: Option<String>,
    pub reason: Option<String>,
}

impl Complaint {
    /// STELLARSIGHT sends `{error, message}` or `{reason}`, Rail402 `{error: {code, reason}}`.
    pub fn read(body: &[u8]) -> Self {
        #[derive(Deserialize, Default)]
        #[serde(default, bound = "'de: 'a")]
        struct Fields<'a> {
            error: Leaf<'a>,
            code: Leaf<'a>,
            message: Leaf<'a>,
            reason: Leaf<'a>,
        }
        let text = text_of(body);
        let outer: Fields = serde_json::from_str(&text).map(Object::fields).unwrap_or_default();
        let inner: Fields = outer.error.parse().map(Object::fields).unwrap_or_default();
        Self {
            code: inner.code.or(outer.code).or(outer.error).text(),
            reason: inner.reason.or(inner.message).or(outer.reason).or(outer.message).text(),
        }
    }
}
