//! An x402 Bazaar: a catalogue of paid resources, searched with BM25, in three dialects.
//!
//! A resource gets in by a settled payment, by an announcement, or from the operator. Its first
//! payee owns the listing, and only the operator can name another.

mod access;
mod assets;
mod catalogue;
mod cursor;
mod dialect;
mod filler;
mod filter;
mod index;
mod item;
mod listing;
mod pages;
mod params;
mod rank;
mod routes;
mod words;

use std::{sync::Arc, time::UNIX_EPOCH};

use parking_lot::Mutex;
use stellarsight_stub_wire::{BazaarStatus, Cataloguer, Clock, Settled};

use self::{
    access::Budgets,
    catalogue::{Admission, Catalogue, Source},
    filter::base_account,
};
pub use self::{
    access::{AccessKey, Limits},
    catalogue::State,
    dialect::Dialect,
    filler::filler,
    listing::{Listing, Refusal},
};

/// A handle to one Bazaar. Clones share it.
#[derive(Clone)]
pub struct Bazaar {
    inner: Arc<Mutex<Inner>>,
    clock: Clock,
}

struct Inner {
    dialect: Dialect,
    catalogue: Catalogue,
    budgets: Option<Budgets>,
}

impl Bazaar {
    /// An empty Bazaar without rate limits.
    pub fn new(dialect: Dialect, clock: Clock) -> Self {
        let inner = Inner { dialect, catalogue: Catalogue::default(), budgets: None };
        Self { inner: Arc::new(Mutex::new(inner)), clock }
    }

    /// The discovery API. Budgets tell clients apart by axum's `ConnectInfo<SocketAddr>`.
    pub fn router(&self) -> axum::Router {
        routes::router(self.clone())
    }

    pub fn set_dialect(&self, dialect: Dialect) {
        self.inner.lock().dialect = dialect;
    }

    /// Turns Rail402's budgets on, unspent, or off.
    pub fn set_limits(&self, limits: Option<Limits>) {
        self.inner.lock().budgets = limits.map(Budgets::new);
    }

    /// Gives a token its symbol. USDC, the published SXT and testnet XLM have theirs.
    pub fn name_asset(&self, contract: &str, symbol: &str) {
        self.inner.lock().catalogue.assets.name(contract, symbol);
    }

    /// Lists a resource as the operator, over any earlier listing of it. Returns its Rail402 id.
    pub fn publish(&self, listing: Listing) -> String {
        self.admit(listing, Source::Operator).expect("the operator is never refused").0
    }

    /// Publishes many listings at once.
    pub fn load(&self, listings: impl IntoIterator<Item = Listing>) {
        let catalogue = &mut self.inner.lock().catalogue;
        let now_ms = self.now_ms();
        for listing in listings {
            catalogue
                .admit(listing, Source::Operator, now_ms)
                .expect("the operator is never refused");
        }
    }

    /// Counts a settled payment, and lists what the buyer echoed. `None` if nothing was echoed.
    pub fn catalogue(&self, settled: Settled<'_>) -> Option<BazaarStatus> {
        let Settled { payload, requirements, payer, .. } = settled;
        let extensions = payload.extensions.as_ref().filter(|echo| echo.contains_key("bazaar"))?;
        let resource = payload.resource.clone()?;
        let admitted = if base_account(&requirements.pay_to) == payer {
            Err(Refusal::SelfPayment)
        } else {
            Listing::new(resource, vec![requirements.clone()], extensions.clone())
                .and_then(|listing| self.admit(listing, Source::Settlement))
        };
        Some(match admitted {
            Ok(_) => BazaarStatus::Success,
            Err(refusal) => BazaarStatus::Rejected { reason: refusal.to_string() },
        })
    }

    /// [`Self::catalogue`] as a facilitator's hook.
    pub fn cataloguer(&self) -> Cataloguer {
        let bazaar = self.clone();
        Arc::new(move |settled| bazaar.catalogue(settled))
    }

    /// The Rail402 id of the first listing of a URL, of `url#METHOD` or of `url#toolName`.
    pub fn id_of(&self, id: &str) -> Option<String> {
        self.inner.lock().catalogue.uuid_named(id)
    }

    /// Moves the listing with this Rail402 id to another state. False if there is none.
    pub fn set_state(&self, uuid: &str, state: State) -> bool {
        self.inner.lock().catalogue.set_state(uuid, state)
    }

    /// The number of listings, in any state.
    pub fn len(&self) -> usize {
        self.inner.lock().catalogue.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn admit(&self, listing: Listing, source: Source) -> Result<(String, Admission), Refusal> {
        let catalogue = &mut self.inner.lock().catalogue;
        let (row, admission) = catalogue.admit(listing, source, self.now_ms())?;
        Ok((catalogue.uuid(row), admission))
    }

    fn now_ms(&self) -> i64 {
        (self.clock)().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
    }
}
