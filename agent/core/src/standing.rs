//! What became of a purchase's money. Every `money` that a caller sees comes from here.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{Payment, payment::Funds};

/// none: nothing moved and nothing can. moved: the ledger shows the payment. unknown: it is not decided, or could not be looked up
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Money {
    None,
    Moved,
    Unknown,
}

/// What looking for a purchase's payment came to.
#[derive(Clone, Copy, Debug)]
pub enum Lookup<'a> {
    Found(&'a Payment),
    /// The purchase has no payment, or the call names no purchase.
    Absent,
    /// It has none yet, but another call is working on it.
    InFlight,
    /// The journal could not be asked, or the call could not say for what.
    Failed,
}

/// [`Money`], with the grounds for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Standing {
    NothingSigned,
    Released,
    Settled,
    /// An authorization is out and the ledger has not decided.
    Undecided,
    /// The RPC cannot say what became of the authorization.
    Untraceable,
    /// Another call may yet pay for this purchase.
    InFlight,
    /// It could not be looked up.
    Unasked,
}

impl Standing {
    pub fn of(lookup: Lookup) -> Self {
        match lookup {
            Lookup::Absent => Self::NothingSigned,
            Lookup::InFlight => Self::InFlight,
            Lookup::Failed => Self::Unasked,
            Lookup::Found(payment) => match payment.funds {
                Funds::Released => Self::Released,
                Funds::Settled { .. } => Self::Settled,
                // A power cut can lose the record of a signature, so a reservation may be out too.
                Funds::Reserved | Funds::Out => Self::Undecided,
                Funds::Untraceable(_) => Self::Untraceable,
            },
        }
    }

    pub fn money(self) -> Money {
        match self {
            Self::NothingSigned | Self::Released => Money::None,
            Self::Settled => Money::Moved,
            Self::Undecided | Self::Untraceable | Self::InFlight | Self::Unasked => Money::Unknown,
        }
    }
}
