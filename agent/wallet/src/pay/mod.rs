//! The one pay path, for HTTP resources and MCP tools alike.
//!
//! ```text
//!  decide ── buy ──► Quoted ──► Reserved ──► Signed ──► sent ──► the ledger decides
//!    │               policy,    journal,     simulated  outlives
//!    │               approval   on disk      once       the call
//!    ├─ resend: the same authorization ────────┘
//!    └─ replay, share or report: nothing is signed
//! ```
//!
//! Until the payment is sent, a timeout or a cancellation stops everything and frees the budget.
//! From then on only the ledger can say "unpaid". Every stage leaves enough in the journal for a
//! repeat to go on, so dropping the future is as safe as a crash.

mod approval;
mod call;
mod collect;
mod deadline;
mod deliver;
mod driver;
mod free;
mod handover;
mod quote;
mod record;
mod repeat;
mod sign;
mod target;

pub(crate) use self::{
    deliver::Courier, driver::Driver, handover::News, quote::Quoter, repeat::Repeats, sign::Signing,
};
pub use self::{deliver::DELIVERY_TIME_MAX, handover::Handover};
