//! How a facilitator tells a Bazaar of a settled payment.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{PaymentPayload, PaymentRequirements};

/// Lists the resource of a settled payment. `None` when the buyer echoed nothing to list.
pub type Cataloguer = Arc<dyn Fn(Settled<'_>) -> Option<BazaarStatus> + Send + Sync>;

/// A payment that the ledger has applied.
#[derive(Clone, Copy, Debug)]
pub struct Settled<'a> {
    /// Written by the buyer, so anyone can put anything in it.
    pub payload: &'a PaymentPayload,
    /// The terms that were really paid.
    pub requirements: &'a PaymentRequirements,
    pub payer: &'a str,
    pub transaction: &'a str,
}

/// The `bazaar` member of `EXTENSION-RESPONSES`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
pub enum BazaarStatus {
    Success,
    Rejected {
        #[serde(rename = "rejectedReason")]
        reason: String,
    },
}
