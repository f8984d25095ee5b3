//! Stellar addresses, by their shape.

use crate::text;

/// What an address is by its shape. The wallet checks the checksum before it signs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressKind {
    Account,
    Contract,
    Muxed,
}

impl AddressKind {
    pub fn of(address: &str) -> Option<Self> {
        let kind = match (address.bytes().next()?, address.len()) {
            (b'G', 56) => Self::Account,
            (b'C', 56) => Self::Contract,
            (b'M', 69) => Self::Muxed,
            _ => return None,
        };
        address.bytes().all(text::is_base32).then_some(kind)
    }
}
