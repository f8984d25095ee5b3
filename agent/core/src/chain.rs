//! Whether the RPC serves the chain that a payment was signed for.
//!
//! The passphrase does not say: a reset testnet and a local network have testnet's too. So each
//! payment is anchored to a ledger and its close time, which no other chain has in common.

use std::ops::RangeInclusive;

use crate::Payment;

/// Journal format 1 kept no close times. The machine's clock stands in, if it was this near.
const CLOCK_ERROR_MS: i64 = 3600 * 1000;
/// Each ledger closes at least this long after the one before.
const LEDGER_GAP_MIN_MS: i64 = 1000;

/// No node that is fit to pay through lags further behind another.
pub const LAG_LEDGERS_MAX: u32 = 100;

/// A ledger, and when it closed in Unix milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LedgerClose {
    pub ledger: u32,
    pub close_ms: i64,
}

/// The ledgers that a node has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub oldest: LedgerClose,
    pub latest: LedgerClose,
}

/// The latest ledger when a payment was reserved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Anchor {
    pub ledger: u32,
    pub close_ms: Option<i64>,
}

/// Where a payment's anchor lies for a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The node has a ledger of that number. [`is_anchor`] says whether it is the same one.
    Within,
    /// The node lags behind it, for all that can be told.
    Ahead,
    /// The node has forgotten it, for all that can be told.
    Forgotten,
    /// No one chain can hold both the anchor and the node's ledgers.
    OtherChain,
}

impl From<LedgerClose> for Anchor {
    fn from(LedgerClose { ledger, close_ms }: LedgerClose) -> Self {
        Self { ledger, close_ms: Some(close_ms) }
    }
}

pub fn locate(payment: &Payment, Window { oldest, latest }: Window) -> Place {
    let (ledger, closed) = (payment.anchor.ledger, close_time(payment));
    let fits = |earlier: LedgerClose, later: LedgerClose| {
        let least_ms = i64::from(later.ledger - earlier.ledger) * LEDGER_GAP_MIN_MS;
        later.close_ms.saturating_sub(earlier.close_ms) >= least_ms
    };
    let (place, is_possible) = if ledger > latest.ledger {
        (Place::Ahead, fits(latest, LedgerClose { ledger, close_ms: *closed.end() }))
    } else if ledger < oldest.ledger {
        (Place::Forgotten, fits(LedgerClose { ledger, close_ms: *closed.start() }, oldest))
    } else {
        (Place::Within, true)
    };
    if is_possible { place } else { Place::OtherChain }
}

/// Whether a node's ledger of the anchor's number, closed at this time, is the anchor.
pub fn is_anchor(payment: &Payment, close_ms: i64) -> bool {
    close_time(payment).contains(&close_ms)
}

/// Whether an authorization would last far too long on a node at this height, as after a reset.
pub fn is_far_ahead(payment: &Payment, latest_ledger: u32) -> bool {
    payment.anchor.ledger.saturating_sub(latest_ledger) > LAG_LEDGERS_MAX
}

fn close_time(payment: &Payment) -> RangeInclusive<i64> {
    match payment.anchor.close_ms {
        Some(exact) => exact..=exact,
        None => payment.created_ms - CLOCK_ERROR_MS..=payment.created_ms + CLOCK_ERROR_MS,
    }
}
