//! What the ledger's evidence proves of a payment.
//!
//! A live nonce proves that it moved. A missing one proves nothing, because the entry is
//! temporary: only the transfer events of every ledger in which the authorization could land, on
//! the chain that it was signed for, prove it unused.

use std::ops::RangeInclusive;

use crate::{Payment, payment::Untraceable};

/// The search starts this far before the anchor, in case that was misreported.
const LEDGERS_OF_DOUBT: u32 = 12;
/// A payment on another chain is given up after this long: no RPC remembers as much.
const OTHER_CHAIN_WAIT_MS: i64 = 30 * 24 * 3600 * 1000;

/// What was learned of a payment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// This transaction consumed the nonce, in a ledger that closed at this time.
    Settled {
        hash: String,
        close_ms: Option<i64>,
    },
    /// The nonce is consumed.
    Used,
    /// It can still land, on the chain that the RPC serves.
    Live,
    /// It is expired and unused.
    Lapsed,
    Untraceable(Untraceable),
}

/// How far the search for a settled payment's transaction has come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trace {
    Found(String),
    Sought,
    Lost,
}

/// What a search of transfer events covered, where it did not find the payment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    /// The ledgers of which every transfer was examined.
    pub examined: Option<RangeInclusive<u32>>,
    /// The node has forgotten all ledgers before this one.
    pub oldest_ledger: u32,
    /// Whether the node had the payment's anchor, both before and after the search.
    pub is_same_chain: bool,
}

/// The ledgers in which to look for a payment. `used_in` is the one that wrote its nonce.
pub fn ledgers_to_search(payment: &Payment, used_in: Option<u32>) -> RangeInclusive<u32> {
    match used_in {
        Some(ledger) => ledger..=ledger,
        None => {
            let first = payment.anchor.ledger.saturating_sub(LEDGERS_OF_DOUBT).max(1);
            first..=payment.authorization.expiration_ledger
        }
    }
}

/// Whether a node at this height has every ledger in which the payment could land.
pub fn has_expired(payment: &Payment, latest_ledger: u32) -> bool {
    latest_ledger >= payment.authorization.expiration_ledger
}

/// The verdict on a payment that a search up to `last_ledger` did not find. `None` where a later
/// search may know more.
pub fn not_found(payment: &Payment, last_ledger: u32, coverage: &Coverage) -> Option<Verdict> {
    let forgotten = Verdict::Untraceable(Untraceable::Forgotten);
    if coverage.oldest_ledger > last_ledger {
        return Some(forgotten);
    }
    let examined = coverage.examined.as_ref().filter(|examined| *examined.end() >= last_ledger)?;
    if payment.is_settled() || *examined.start() > payment.anchor.ledger {
        return Some(forgotten);
    }
    coverage.is_same_chain.then_some(Verdict::Lapsed)
}

/// The verdict on a payment from another chain than the one whose latest ledger closed then.
pub fn on_other_chain(payment: &Payment, latest_close_ms: i64) -> Verdict {
    let is_given_up = latest_close_ms.saturating_sub(payment.spent_ms) > OTHER_CHAIN_WAIT_MS;
    Verdict::Untraceable(if is_given_up { Untraceable::Forgotten } else { Untraceable::OtherChain })
}
