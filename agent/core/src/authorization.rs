//! What the payer signs, and for how long.

use std::time::Duration;

use crate::{Amount, Network, Scheme, chain::Window};

/// The usual pace: ledgers close every 5 s and a little.
pub(crate) const LEDGER_SECONDS_MAX: u32 = 6;
/// A slower mean comes from a network that was paused, and says nothing of the next ledgers.
const PACE_SECONDS_MAX: u32 = 10;
/// Close times are whole seconds, so fewer intervals than this give no mean.
const INTERVALS_MIN: u32 = 10;
/// How far the official facilitator lets an expiry pass its own bound.
const LEDGERS_TOLERATED: u32 = 2;
/// The least that every facilitator takes.
const LEDGERS_MIN: u32 = 2;
/// stellar-rpc calls itself healthy until its latest ledger is this old.
const HEALTHY_AGE_MAX: Duration = Duration::from_secs(30);

/// The whole seconds within which ledgers close, on average.
///
/// A facilitator allows `timeout / pace` ledgers, by the mean of the last 19 intervals rounded up.
/// Ours is the mean of the node's whole history, so it gets a tenth more before it is rounded up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pace {
    seconds: u32,
}

impl Pace {
    pub fn of(Window { oldest, latest }: Window) -> Self {
        let intervals = latest.ledger.saturating_sub(oldest.ledger);
        let span_ms = u64::try_from(latest.close_ms.saturating_sub(oldest.close_ms)).unwrap_or(0);
        if intervals < INTERVALS_MIN || span_ms == 0 {
            return Self { seconds: LEDGER_SECONDS_MAX };
        }
        let mean_ms = span_ms / u64::from(intervals);
        let seconds = u32::try_from((mean_ms + mean_ms / 10).div_ceil(1000)).unwrap_or(u32::MAX);
        Self { seconds: seconds.clamp(1, PACE_SECONDS_MAX) }
    }

    /// For how many ledgers to sign an offer, from a latest ledger that closed `age` ago.
    pub fn ledgers_for(self, timeout: Duration, lifetime: Duration, age: Duration) -> u32 {
        let timeout = whole_seconds(timeout.min(lifetime));
        let allowed = timeout.div_ceil(self.seconds);
        // A few slow ledgers add a second to the facilitator's pace, which costs a long offer more.
        let allowed_if_slower = timeout.div_ceil(self.seconds + 1) + LEDGERS_TOLERATED;
        // A node that lags has missed ledgers which the facilitator counts from. Up to two
        // intervals are no lag: a close time is set before its ledger is agreed and published.
        let missed = (whole_seconds(age.min(HEALTHY_AGE_MAX)) / self.seconds).saturating_sub(1);
        let ledgers = allowed.min(allowed_if_slower).max(LEDGERS_MIN).saturating_add(missed);
        ledgers.min(self.ledgers_within(lifetime))
    }

    /// The most ledgers that the operator's lifetime allows.
    pub fn ledgers_within(self, lifetime: Duration) -> u32 {
        (whole_seconds(lifetime) / self.seconds).max(LEDGERS_MIN)
    }

    /// The longest that these ledgers take. Quick ones may go back to the usual pace.
    pub(crate) fn longest_ms(self, ledgers: u32) -> i64 {
        i64::from(ledgers) * i64::from(self.seconds.max(LEDGER_SECONDS_MAX)) * 1000
    }
}

fn whole_seconds(duration: Duration) -> u32 {
    u32::try_from(duration.as_secs()).unwrap_or(u32::MAX)
}

/// The kind of address credentials. Each is signed over its own preimage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[non_exhaustive]
pub enum Credentials {
    /// Accepted by every facilitator.
    #[default]
    Address,
    /// CAP-71. Older facilitators call it malformed.
    #[strum(to_string = "address-v2", serialize = "addressv2")]
    AddressV2,
}

/// Leave for one payment. The nonce makes it spendable once, by whoever holds it signed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Authorization {
    pub network: Network,
    pub scheme: Scheme,
    pub credentials: Credentials,
    pub payer: String,
    pub pay_to: String,
    /// The token contract.
    pub asset: String,
    /// The most that it can move.
    pub amount: Amount,
    pub nonce: i64,
    /// The last ledger in which it can land.
    pub expiration_ledger: u32,
}
