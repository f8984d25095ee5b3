//! The x402 wire: challenges, payment payloads and settlement responses, to and from the types of
//! `stellarsight-core`. No I/O.
//!
//! ```
//! use stellarsight_core::{Amount, Constraints, Policy};
//! use stellarsight_x402::Challenge;
//!
//! let body = br#"{"x402Version":2,"accepts":[{"scheme":"exact","network":"stellar:testnet",
//!   "amount":"100000","asset":"CBIELTK6YBZJU5UP2WWQEUCYKLPU6AUNZ2BQ4WWFEIE3USCIHMXQDAMA",
//!   "payTo":"GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5","maxTimeoutSeconds":60}]}"#;
//! let (challenge, policy) = (Challenge::read(None, body).unwrap(), Policy::testnet());
//! let quotes = policy.choose(challenge.offers(policy.network), &Constraints::default()).unwrap();
//! assert_eq!(quotes[0].offer.amount, Amount::new(100_000));
//! ```

mod challenge;
pub mod header;
mod offer;
mod payload;
mod settlement;

pub use self::{
    challenge::{Challenge, OFFERS_MAX},
    offer::{Version, read_offer},
    payload::Payload,
    settlement::SettleResponse,
};

/// A JSON object whose values stay text, so that an echo keeps every digit and its keys' order.
type RawObject = indexmap::IndexMap<String, Box<serde_json::value::RawValue>>;
