//! What a seller asks.

use std::time::Duration;

use crate::Amount;

/// The x402 schemes that the wallet pays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Scheme {
    /// One transfer of a fixed amount.
    Exact,
}

/// One way to pay a seller on the wallet's network.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Offer {
    pub scheme: Scheme,
    pub amount: Amount,
    /// The token contract.
    pub asset: String,
    pub pay_to: String,
    /// How long the seller wants the authorization to last, at most.
    pub timeout: Duration,
    /// The seller settles before it does the work, so a failure costs the price too.
    pub settles_first: bool,
}

impl Offer {
    pub fn new(
        scheme: Scheme,
        amount: Amount,
        asset: &str,
        pay_to: &str,
        timeout: Duration,
    ) -> Self {
        let (asset, pay_to) = (asset.into(), pay_to.into());
        Self { scheme, amount, asset, pay_to, timeout, settles_first: false }
    }
}
