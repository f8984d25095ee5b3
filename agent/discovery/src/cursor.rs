//! Where a search stands in each Bazaar, as a token that the caller hands back.
//!
//! It holds all the state, so it works in another process too.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use sha2::{Digest, Sha256};
use stellarsight_core::Cause;
use stellarsight_rejection::Rejection;

use crate::SearchRequest;

/// The longest cursor of a Bazaar that is followed. Rail402's stay below 512.
pub(crate) const UPSTREAM_BYTES_MAX: usize = 1024;

/// A short digest. It tells mistakes and duplicates apart, and guards nothing.
pub(crate) type Fingerprint = [u8; 4];

pub(crate) fn fingerprint(text: &str) -> Fingerprint {
    let digest = Sha256::digest(text);
    [digest[0], digest[1], digest[2], digest[3]]
}

/// A place in one Bazaar's ranking.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Position {
    /// The Bazaar's cursor for the page; `None` for the first.
    pub(crate) page: Option<String>,
    /// How many rows from there on are behind us.
    pub(crate) skip: u16,
    /// How many matches are behind us: the rank by which Bazaars are merged.
    pub(crate) rank: u32,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Cursor {
    /// Of the query, its filters and the Bazaars.
    pub(crate) search: Fingerprint,
    /// One for each Bazaar; `None` once it has no more.
    pub(crate) positions: Vec<Option<Position>>,
    /// The latest hits, oldest first, so that they are not shown again.
    pub(crate) shown: Vec<Fingerprint>,
}

type Positions = Vec<Option<(u32, u16, Option<String>)>>;

impl Cursor {
    pub(crate) fn start(search: Fingerprint, bazaars: usize) -> Self {
        Self { search, positions: vec![Some(Position::default()); bazaars], shown: Vec::new() }
    }

    /// The positions as JSON, a dot, and the fingerprints; each part in base64url.
    pub(crate) fn encode(&self) -> String {
        let compact = |at: &Position| (at.rank, at.skip, at.page.clone());
        let positions: Positions =
            self.positions.iter().map(|at| at.as_ref().map(compact)).collect();
        let fingerprints = [&self.search[..], self.shown.as_flattened()].concat();
        let positions = serde_json::to_vec(&positions).unwrap_or_default();
        [positions, fingerprints].map(|part| URL_SAFE_NO_PAD.encode(part)).join(".")
    }

    /// Reads a token, which must come from the search that `self` starts.
    pub(crate) fn resume(&self, token: &str) -> Result<Self, Rejection> {
        let refuse = |why: &str| Rejection::from(Cause::argument("cursor", why));
        let cursor = Self::decode(token)
            .ok_or_else(|| refuse("is not one that a search returned; pass it on unchanged"))?;
        if cursor.search != self.search || cursor.positions.len() != self.positions.len() {
            return Err(refuse(
                "belongs to another search; repeat its query and filters unchanged",
            ));
        }
        Ok(cursor)
    }

    fn decode(token: &str) -> Option<Self> {
        let (positions, fingerprints) =
            token.split_once('.').filter(|_| token.len() <= SearchRequest::CURSOR_BYTES_MAX)?;
        let positions: Positions =
            serde_json::from_slice(&URL_SAFE_NO_PAD.decode(positions).ok()?).ok()?;
        let fingerprints = URL_SAFE_NO_PAD.decode(fingerprints).ok()?;
        let ([search, shown @ ..], []) = fingerprints.as_chunks() else { return None };
        let position = |(rank, skip, page)| Position { page, skip, rank };
        let positions = positions.into_iter().map(|at| at.map(position)).collect();
        Some(Self { search: *search, positions, shown: shown.to_vec() })
    }
}
