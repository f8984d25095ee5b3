//! What the payer signs, and for how long.

use std::time::Duration;

use crate::{Amount, Network, Scheme};

/// Ledgers close every 5 s and a little; facilitators round that up when they bound the expiry.
pub(crate) const LEDGER_SECONDS_MAX: u32 = 6;
/// With the 2 ledgers that facilitators tolerate, our RPC may run 4 ahead of theirs.
const LEDGERS_OF_SKEW: u32 = 2;
/// The least that every facilitator takes.
const LEDGERS_MIN: u32 = 2;

/// For how many ledgers to sign so that an authorization lasts no longer than `lifetime`.
pub fn ledgers_for(lifetime: Duration) -> u32 {
    let seconds = u32::try_from(lifetime.as_secs()).unwrap_or(u32::MAX);
    (seconds / LEDGER_SECONDS_MAX).saturating_sub(LEDGERS_OF_SKEW).max(LEDGERS_MIN)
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
