//! The little of Stellar that the stubs need: networks, assets, keys, transactions and an RPC client.

mod authorization;
mod keypair;
mod network;
pub mod rpc;
pub mod transaction;

use sha2::{Digest, Sha256};
use stellar_xdr::{Limits, ReadXdr, VecM, WriteXdr};

pub use self::{
    authorization::{Authorization, Credentials},
    keypair::Keypair,
    network::{Asset, Network},
};

/// Far deeper than any real transaction, and shallow enough for a test thread's stack.
const XDR_DEPTH_MAX: u32 = 200;

/// Text that is not the Stellar value that it should be.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not {expected}")]
pub struct Malformed {
    text: String,
    expected: &'static str,
}

/// Reads an address or an asset code, naming what was `expected` if it is none.
pub fn parse<T: std::str::FromStr>(text: &str, expected: &'static str) -> Result<T, Malformed> {
    text.parse().map_err(|_| Malformed { text: text.to_owned(), expected })
}

/// Reads base64 XDR from outside, with its nesting and its allocations bounded.
pub fn from_base64<T: ReadXdr>(text: &str) -> Result<T, stellar_xdr::Error> {
    T::from_xdr_base64(text, Limits { depth: XDR_DEPTH_MAX, len: text.len() })
}

/// Writes a value as XDR.
pub fn to_bytes(value: &impl WriteXdr) -> Vec<u8> {
    value.to_xdr(Limits::none()).expect("writing XDR to memory without limits cannot fail")
}

/// Writes a value as base64 XDR.
pub fn to_base64(value: &impl WriteXdr) -> String {
    base64::Engine::encode(&base64::engine::general_purpose::STANDARD, to_bytes(value))
}

/// The SHA-256 of a value's XDR, which is how Stellar names and signs things.
pub fn hash(value: &impl WriteXdr) -> [u8; 32] {
    Sha256::digest(to_bytes(value)).into()
}

/// An XDR list of items that the caller knows to be within the list's bound.
pub fn list<T, const MAX: u32>(items: impl IntoIterator<Item = T>) -> VecM<T, MAX> {
    Vec::from_iter(items).try_into().expect("the caller keeps to the list's bound")
}

/// A contract symbol, such as a function's name.
pub fn symbol(name: &'static str) -> stellar_xdr::ScSymbol {
    stellar_xdr::ScSymbol(name.try_into().expect("symbols in the source are short"))
}
