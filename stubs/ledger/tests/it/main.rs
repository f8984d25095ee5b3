//! The ledger as its clients see it: through its router, on virtual time.

mod captured;
mod classic;
mod closing;
mod envelopes;
mod events;
mod payments;
mod protocol;
mod support;
