//! XDR in base64, within limits.

use stellar_xdr::{Limits, ReadXdr, ScSymbol, ScVal, WriteXdr};
use stellarsight_core::Cause;

/// The protocol of our `stellar-xdr`. A later one may have types that it cannot read.
pub const PROTOCOL_MAX: u32 = 30;

/// The Soroban host's own depth limit, and more bytes than any transaction's meta.
pub(crate) const LIMITS: Limits = Limits { depth: 500, len: 16 * 1024 * 1024 };

pub(crate) type Result<T> = std::result::Result<T, stellar_xdr::Error>;

pub(crate) fn decode<T: ReadXdr>(base64: &str) -> Result<T> {
    T::from_xdr_base64(base64, LIMITS)
}

pub(crate) fn encode(value: &impl WriteXdr) -> Result<String> {
    value.to_xdr_base64(LIMITS)
}

pub(crate) fn symbol(name: &str) -> Result<ScVal> {
    Ok(ScVal::Symbol(ScSymbol(name.try_into()?)))
}

pub(crate) fn unbuildable(error: stellar_xdr::Error) -> Cause {
    Cause::Unbuildable { error: error.to_string() }
}
