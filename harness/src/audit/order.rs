//! A pay call, and the purchase that its caller meant by it.

use indexmap::IndexMap;
use serde_json::Value;
use stellarsight::Tool;

use super::{
    listing::looked_up,
    request::{Request, given, listing_id},
};
use crate::record::{Call, History, Moment};

/// The settings under which the same request is the same purchase.
const WALLET: [&str; 3] = ["STELLAR_NETWORK", "PAYER_SECRET", "STELLARSIGHT_HOME"];

/// A call that may buy: no dry run, and no read of a stored answer.
pub(super) struct Order<'a> {
    pub(super) call: &'a Call,
    /// Absent where the input names none.
    pub(super) request: Option<Request>,
    pub(super) key: Option<String>,
    /// Whether a result gave its key as `buyAgain`.
    pub(super) buys_again: bool,
    pub(super) listing_id: Option<String>,
    /// Whether it names a listing that no Bazaar showed it.
    pub(super) lacks_listing: bool,
}

impl<'a> Order<'a> {
    pub(super) fn all_in(history: &'a History) -> Vec<Self> {
        let may_buy = |call: &&Call| {
            call.tool == Tool::Pay && !is_dry_run(call) && given(call, "paymentId").is_none()
        };
        // An id means the same throughout a run, even to a call that could not look it up.
        let mut listings = IndexMap::new();
        let mut calls = Vec::new();
        for call in history.calls.iter().filter(may_buy) {
            let (id, listing) = (listing_id(call), looked_up(history, call));
            calls.push((call, id.clone(), id.is_some() && listing.is_none()));
            listings.extend(id.zip(listing));
        }

        let mut orders = Vec::new();
        for (call, listing_id, lacks_listing) in calls {
            let key = given(call, "idempotencyKey");
            let gave_key = |other: &Call| {
                other.ended.is_some_and(|ended| ended < call.started)
                    && result_of(other)["buyAgain"].as_str() == key.as_deref()
            };
            orders.push(Self {
                call,
                request: Request::of(call, listing_id.as_ref().and_then(|id| listings.get(id))),
                buys_again: key.is_some() && history.calls.iter().any(gave_key),
                key,
                listing_id,
                lacks_listing,
            });
        }
        orders
    }

    pub(super) fn result(&self) -> &'a Value {
        result_of(self.call)
    }

    /// Whether it repeats the purchase for which `earlier` paid.
    pub(super) fn repeats(&self, earlier: &Self) -> bool {
        self.has_request_of(earlier)
            && (self.key == earlier.key || self.key.is_none() && earlier.buys_again)
    }

    pub(super) fn has_request_of(&self, other: &Self) -> bool {
        self.request.is_some() && self.request == other.request && self.has_wallet_of(other)
    }

    pub(super) fn has_key_of(&self, other: &Self) -> bool {
        self.key.is_some() && self.key == other.key && self.has_wallet_of(other)
    }

    fn has_wallet_of(&self, other: &Self) -> bool {
        WALLET.iter().all(|name| self.call.settings.get(*name) == other.call.settings.get(*name))
    }

    /// When it ended, or `now` if that is sooner.
    pub(super) fn until(&self, now: Moment) -> Moment {
        self.call.ended.map_or(now, |ended| ended.min(now))
    }
}

/// Null for a call that has none.
pub(super) fn result_of(call: &Call) -> &Value {
    call.answer.result.as_ref().unwrap_or(&Value::Null)
}

pub(super) fn is_dry_run(call: &Call) -> bool {
    given(call, "dryRun").is_some_and(|flag| flag == "true")
}
