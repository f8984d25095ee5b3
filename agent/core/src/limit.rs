//! Limits on spending, and by how much a price passes one.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use crate::{Amount, Asset};

/// Which limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "camelCase")]
#[schemars(with = "String", description = "")]
#[non_exhaustive]
pub enum LimitKind {
    /// The caller's own cap on this call.
    MaxPrice,
    /// The operator's ceiling on any one call.
    PerCall,
    /// The operator's budget over a rolling 24 hours.
    PerDay,
}

impl LimitKind {
    /// How long a payment counts against such a limit, by the ledger's close times.
    pub fn window(self) -> Duration {
        match self {
            Self::MaxPrice | Self::PerCall => Duration::ZERO,
            Self::PerDay => Duration::from_secs(24 * 3600),
        }
    }
}

/// The most that may be spent of one asset within a window.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limit {
    pub kind: LimitKind,
    pub asset: Asset,
    pub max: Amount,
}

/// A price that passes a limit. Amounts are in atomic units.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Excess {
    /// maxPrice, perCall or perDay
    pub limit: LimitKind,
    #[serde(serialize_with = "contract")]
    #[schemars(with = "String")]
    pub asset: Asset,
    pub price: Amount,
    pub max: Amount,
    /// What the limit still allows.
    pub left: Amount,
}

fn contract<S: Serializer>(asset: &Asset, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&asset.contract)
}

impl Limit {
    /// `spent` is what counts within the window, undecided payments included.
    pub fn admits(&self, price: Amount, spent: Amount) -> Result<(), Box<Excess>> {
        let left = self.max.saturating_sub(spent);
        if price <= left {
            return Ok(());
        }
        let Self { kind, asset, max } = self.clone();
        Err(Box::new(Excess { limit: kind, asset, price, max, left }))
    }
}

impl Excess {
    /// Whether the price will fit once earlier payments have aged or lapsed.
    pub fn passes_with_time(&self) -> bool {
        self.price <= self.max
    }
}
