//! The listings, who owns each, and how they are found by id.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{
    assets::Assets,
    filter::{Facets, Names, base_account},
    index::Index,
    listing::{Call, Listing, METHODS, OFFERS_MAX, Refusal},
    rank::Merit,
};

/// Ten times the largest catalogue that is benchmarked.
const LISTINGS_MAX: usize = 1_000_000;
/// Writes that may wait for the next search to index them. A small world that never searches
/// then never builds an index, and no search inherits more than this much work.
const UNINDEXED_MAX: usize = 32;

/// Where a listing stands. Only published ones are listed and searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Pending,
    Published,
    Quarantined,
}

/// Who vouches for a listing's content. Nobody may overwrite what a stronger source said.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Source {
    /// Anyone at all.
    Announcement,
    /// A buyer who paid the owner.
    Settlement,
    /// The Bazaar's operator, who has it from the resource itself.
    Operator,
}

/// A listing with its history. Times are milliseconds since the Unix epoch.
pub(crate) struct Entry {
    pub(crate) listing: Listing,
    pub(crate) version: u32,
    pub(crate) settlements: u64,
    pub(crate) first_seen_ms: i64,
    pub(crate) last_settled_ms: Option<i64>,
}

/// What a scan of the whole catalogue reads of an entry.
pub(crate) struct Summary {
    pub(crate) state: State,
    pub(crate) source: Source,
    pub(crate) last_seen_ms: i64,
    pub(crate) merit: Merit,
    pub(crate) facets: Facets,
}

/// What became of a listing that was offered to the catalogue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Admission {
    Created,
    Updated,
    /// The resource was listed by a stronger source, whose content stays.
    Unchanged,
}

/// Rail402's id of a listing on one network. It depends on nothing else, so runs agree on it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Uuid([u8; 16]);

impl Uuid {
    pub(crate) fn of(listing: &Listing, network: &str) -> Self {
        let call = match &listing.call {
            Call::Http { method } => *method,
            Call::Mcp { tool } => tool,
        };
        let parts = [network, &listing.resource.url, listing.call.kind(), call];
        let mut bytes = [0; 16];
        bytes.copy_from_slice(&Sha256::digest(parts.join("\n"))[..16]);
        // The marks of version 4, which strict readers demand.
        bytes[6] = bytes[6] & 0x0f | 0x40;
        bytes[8] = bytes[8] & 0x3f | 0x80;
        Self(bytes)
    }

    fn parse(text: &str) -> Option<Self> {
        let mut bytes = [0; 16];
        hex::decode_to_slice(text.replace('-', ""), &mut bytes).ok()?;
        Some(Self(bytes)).filter(|uuid| uuid.to_string() == text)
    }
}

impl std::fmt::Display for Uuid {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let hex = hex::encode(self.0);
        write!(
            out,
            "{}-{}-{}-{}-{}",
            &hex[..8],
            &hex[8..12],
            &hex[12..16],
            &hex[16..20],
            &hex[20..]
        )
    }
}

/// Rows are in order of first publication and never move.
#[derive(Default)]
pub(crate) struct Catalogue {
    pub(crate) entries: Vec<Entry>,
    pub(crate) summaries: Vec<Summary>,
    pub(crate) names: Names,
    pub(crate) assets: Assets,
    /// Counts the changes of content and state.
    pub(crate) revision: u64,
    pub(crate) index: Index,
    unindexed: Vec<usize>,
    by_identity: HashMap<(String, Call), usize>,
    by_uuid: HashMap<Uuid, usize>,
}

impl Catalogue {
    /// Lists a resource or refreshes its listing, and returns its row.
    pub(crate) fn admit(
        &mut self,
        listing: Listing,
        source: Source,
        now_ms: i64,
    ) -> Result<(usize, Admission), Refusal> {
        let identity = (listing.resource.url.clone(), listing.call.clone());
        let (row, admission) = match self.by_identity.get(&identity) {
            Some(&row) => (row, self.refresh(row, listing, source)?),
            None if source != Source::Operator && self.entries.len() >= LISTINGS_MAX => {
                return Err(Refusal::CatalogueFull);
            }
            None => {
                self.by_identity.insert(identity, self.entries.len());
                (self.append(listing, source, now_ms), Admission::Created)
            }
        };
        let (entry, summary) = (&mut self.entries[row], &mut self.summaries[row]);
        if source == Source::Settlement {
            entry.settlements += 1;
            entry.last_settled_ms = Some(now_ms);
        }
        if source == Source::Settlement || admission != Admission::Unchanged {
            summary.last_seen_ms = now_ms;
            summary.merit = Merit::of(entry);
        }
        Ok((row, admission))
    }

    fn append(&mut self, listing: Listing, source: Source, now_ms: i64) -> usize {
        let row = self.entries.len();
        self.summaries.push(Summary {
            state: State::Published,
            source,
            last_seen_ms: now_ms,
            merit: Merit::default(),
            facets: Facets::of(&listing, &mut self.names),
        });
        self.entries.push(Entry {
            listing,
            version: 1,
            settlements: 0,
            first_seen_ms: now_ms,
            last_settled_ms: None,
        });
        self.content_changed(row);
        row
    }

    fn refresh(
        &mut self,
        row: usize,
        mut listing: Listing,
        source: Source,
    ) -> Result<Admission, Refusal> {
        let (entry, summary) = (&mut self.entries[row], &mut self.summaries[row]);
        if source != Source::Operator && !pays_only_owners(&listing, &entry.listing) {
            return Err(Refusal::OwnerConflict);
        }
        if source < summary.source {
            return Ok(Admission::Unchanged);
        }
        if source == Source::Settlement {
            keep_other_offers(&mut listing, &entry.listing);
        }
        summary.source = source;
        if listing != entry.listing {
            summary.facets = Facets::of(&listing, &mut self.names);
            entry.listing = listing;
            entry.version += 1;
            self.content_changed(row);
        }
        Ok(Admission::Updated)
    }

    fn content_changed(&mut self, row: usize) {
        let listing = &self.entries[row].listing;
        for network in listing.networks() {
            self.by_uuid.insert(Uuid::of(listing, network), row);
        }
        self.revision += 1;
        self.unindexed.push(row);
        if self.unindexed.len() > UNINDEXED_MAX {
            self.update_index();
        }
    }

    pub(crate) fn update_index(&mut self) {
        for row in self.unindexed.drain(..) {
            self.index.put(row, &self.entries[row].listing);
        }
    }

    /// The rows of a URL, of `url#METHOD` or of `url#toolName`, oldest first.
    pub(crate) fn rows_named(&self, id: &str) -> Vec<usize> {
        let (url, fragment) = id.split_once('#').map_or((id, None), |(url, f)| (url, Some(f)));
        let methods = METHODS.into_iter().filter(|method| fragment.is_none_or(|f| f == *method));
        let tool = fragment.map(|tool| Call::Mcp { tool: tool.to_owned() });
        let calls = methods.map(|method| Call::Http { method }).chain(tool);
        let mut rows: Vec<_> = calls
            .filter_map(|call| self.by_identity.get(&(url.to_owned(), call)).copied())
            .collect();
        rows.sort_unstable();
        rows
    }

    /// The Rail402 id of the oldest of [`rows_named`](Self::rows_named).
    pub(crate) fn uuid_named(&self, id: &str) -> Option<String> {
        Some(self.uuid(*self.rows_named(id).first()?))
    }

    /// The row and the network that a Rail402 id stands for.
    pub(crate) fn find(&self, uuid: &str) -> Option<(usize, &str)> {
        let uuid = Uuid::parse(uuid)?;
        let row = *self.by_uuid.get(&uuid)?;
        let listing = &self.entries[row].listing;
        let mut networks = listing.networks().into_iter();
        Some((row, networks.find(|network| Uuid::of(listing, network) == uuid)?))
    }

    /// The Rail402 id of a row, on the network of its first offer.
    pub(crate) fn uuid(&self, row: usize) -> String {
        let listing = &self.entries[row].listing;
        Uuid::of(listing, &listing.accepts[0].network).to_string()
    }

    pub(crate) fn set_state(&mut self, uuid: &str, state: State) -> bool {
        let Some((row, _)) = self.find(uuid) else { return false };
        self.summaries[row].state = state;
        self.revision += 1;
        true
    }
}

fn pays_only_owners(claim: &Listing, listed: &Listing) -> bool {
    let owners: Vec<_> = listed.accepts.iter().map(|offer| base_account(&offer.pay_to)).collect();
    claim.accepts.iter().all(|offer| owners.contains(&base_account(&offer.pay_to)))
}

/// A payment shows one offer. It replaces the listed one of its kind, and the others stay.
fn keep_other_offers(paid: &mut Listing, listed: &Listing) {
    let Some(offer) = paid.accepts.pop() else { return };
    paid.accepts.clone_from(&listed.accepts);
    let same_kind = paid.accepts.iter().position(|known| {
        (&known.scheme, &known.network, &known.asset)
            == (&offer.scheme, &offer.network, &offer.asset)
    });
    match same_kind {
        Some(at) => paid.accepts[at] = offer,
        None if paid.accepts.len() < OFFERS_MAX => paid.accepts.push(offer),
        None => {}
    }
}
