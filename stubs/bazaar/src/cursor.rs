//! Where a search goes on. A cursor is sealed to the query and filters that it came from.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::{
    dialect::{Dialect, Problem},
    params::SearchRequest,
};

/// Rail402's cursors last 15 minutes.
const LIFETIME_MS: i64 = 15 * 60 * 1000;

#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Cursor {
    pub(crate) offset: usize,
    /// When the first page was ranked.
    pub(crate) started_ms: i64,
    pub(crate) revision: u64,
}

impl Cursor {
    /// The place that a request asks for, where `start` is the first page of a new search.
    pub(crate) fn of(
        request: &SearchRequest,
        start: Self,
        dialect: Dialect,
    ) -> Result<Self, Problem> {
        let Some(text) = &request.cursor else { return Ok(start) };
        let Some(cursor) = Self::open(text, request) else {
            let reason = "`cursor` does not come from this query and these filters.";
            return match dialect {
                Dialect::Stellarsight => Ok(start),
                _ => Err(Problem::bad_request("search_invalid_cursor", reason)),
            };
        };
        let is_stale = cursor.revision != start.revision
            || start.started_ms.saturating_sub(cursor.started_ms) > LIFETIME_MS;
        if is_stale && dialect == Dialect::Rail402 {
            let reason = "`cursor` is too old or the catalogue has changed; search again.";
            return Err(Problem::bad_request("search_cursor_expired", reason));
        }
        Ok(cursor)
    }

    pub(crate) fn seal(self, request: &SearchRequest) -> String {
        let Self { offset, started_ms, revision } = self;
        let place = format!("{offset},{started_ms},{revision}");
        let digest = Sha256::digest(format!("{place}\n{}\n{:?}", request.query, request.filter));
        URL_SAFE_NO_PAD.encode(format!("[[{place}],\"{}\"]", hex::encode(&digest[..6])))
    }

    fn open(text: &str, request: &SearchRequest) -> Option<Self> {
        let json = URL_SAFE_NO_PAD.decode(text).ok()?;
        let (cursor, _): (Self, String) = serde_json::from_slice(&json).ok()?;
        (cursor.seal(request) == text).then_some(cursor)
    }
}
