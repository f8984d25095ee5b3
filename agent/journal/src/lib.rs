//! The payment journal: one SQLite file that every process of a wallet shares.
//!
//! Paying once rests on [`Journal::reserve`] alone. It is also the only write that waits for the
//! disk: any later one may be lost to a power cut without harm, because the payment then reads as
//! open and the ledger is asked again.
//!
//! No call blocks the runtime. SQLite runs on a thread of its own, and another process's lock is
//! waited for on tokio's clock.

mod answers;
mod backlog;
mod content;
mod fault;
mod file;
mod issued;
mod journal;
mod lock;
mod payments;
pub mod private;
mod queries;
mod retention;
mod row;
mod spending;
mod worker;

pub use self::{
    answers::Answer,
    content::{Content, Spool},
    file::JOURNAL_FILE,
    journal::Journal,
    lock::PurchaseLock,
    payments::{Attachment, Credential, NotReserved, Reading},
    queries::PaymentFilter,
    spending::{Account, Spending},
    worker::Threading,
};
