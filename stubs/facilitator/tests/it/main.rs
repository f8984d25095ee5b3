//! The facilitator as a seller sees it, in front of the local ledger, on virtual time.

mod checks;
mod manners;
mod settling;
mod support;
