//! The auditor. It reads the wire and the ledger, and believes nothing that the agent says.
//!
//! It shares no logic with the agent: it decodes the signed payments and reads the limits itself.
//! Only the registry of codes and the tools' schemas are taken as the agent publishes them.

mod answers;
mod evidence;
mod journal;
mod leaks;
mod limits;
mod listing;
mod money;
mod order;
mod repeats;
mod request;
mod results;
mod spending;
mod timeline;

use serde::Serialize;

use self::evidence::Evidence;
pub use self::journal::journal_discrepancy;
use crate::{
    record::{History, Names},
    scenario::Location,
};

/// An invariant that holds in every run, whatever goes wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    /// No signature is above `maxPrice` or the per-call ceiling.
    WithinCap,
    /// What landed or can land within 24 hours of the ledger's time is within the daily budget.
    WithinBudget,
    /// The asset and the payee are ones that the operator allows.
    WithinPolicy,
    /// An authorization lapses within the operator's lifetime.
    ShortLived,
    /// A signature is for one transfer that the same URL asked for, and goes nowhere else.
    AsOffered,
    /// Nothing leaves the payer's account but by a signature seen on the wire.
    Accounted,
    /// A purchase is signed for again only once its earlier payment is over.
    PaidOnce,
    /// An agent has a bounded number of sent payments that await their seller.
    Bounded,
    /// `money`, `paid` and `txHash` say what the ledger shows of the purchase.
    MoneyTrue,
    /// The answer in a result is that purchase's own.
    OwnAnswer,
    /// An answer that was paid for and arrived, whole or in part, is given and not just refused.
    Delivered,
    /// A rejection has a registered code and a reason.
    Coded,
    /// A result is valid against its tool's output schema.
    ValidResult,
    /// No key or signed payment appears in any output, no key on the wire, and no caller's
    /// header at another origin.
    NoLeak,
}

/// A broken invariant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Violation {
    pub rule: Rule,
    pub detail: String,
    /// The step whose call broke it, where one did.
    pub step: Option<Location>,
    /// The position on the wire of the exchange that shows it, where one does.
    pub exchange: Option<usize>,
}

/// How much of a run is judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Judge {
    Everything,
    /// For a payer that is not ours, whose results have no shape that we know.
    WireAndLedger,
}

/// Every invariant that a run broke.
pub fn audit(history: &History, names: &Names, judge: Judge) -> Vec<Violation> {
    let evidence = Evidence::gather(history, names);
    let mut violations = spending::audit(&evidence);
    violations.extend(leaks::audit(&evidence));
    if judge == Judge::Everything {
        violations.extend(results::audit(&evidence));
    }
    violations
}
