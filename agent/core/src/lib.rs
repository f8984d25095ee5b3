//! Amounts, limits, a payment's states, and every decision about them.
//!
//! Nothing here does I/O or reads a clock. A decision is a plain function that is told the facts
//! and the time, so its test is a table:
//!
//! | Question | Answered by |
//! |---|---|
//! | Which offer may be paid? | [`Policy::choose`], [`Limit::admits`] |
//! | Are two calls one purchase? | [`Purchase::of`] |
//! | What does an earlier payment mean for this call? | [`repeat::decide`] |
//! | What does an event do to a payment? | [`Payment::apply`] |
//! | What does the ledger's evidence prove? | [`chain`], [`verdict`] |
//! | Did money move? | [`Standing::of`] |

mod address;
mod amount;
mod asset;
mod authorization;
mod canonical;
pub mod cause;
pub mod chain;
pub mod form;
mod limit;
mod network;
mod offer;
pub mod payment;
mod policy;
mod purchase;
pub mod repeat;
mod standing;
pub mod text;
mod tool;
pub mod verdict;

pub use self::{
    address::AddressKind,
    amount::{Amount, AmountError},
    asset::Asset,
    authorization::{Authorization, Credentials, Pace},
    cause::Cause,
    limit::{Excess, Limit, LimitKind},
    network::Network,
    offer::{Offer, Scheme},
    payment::{Payment, PaymentId},
    policy::{Allowance, Constraints, Listed, NoOffer, Policy, Quote},
    purchase::{Buyer, Content, Digest, Key, Purchase, Request},
    standing::{Lookup, Money, Standing},
    tool::ToolCall,
};
