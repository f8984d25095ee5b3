//! x402 wire types, header codecs, amounts, assets and price policy for Stellar. No I/O.
//!
//! ```
//! use stellarsight_x402::{Challenge, Constraints, Policy};
//!
//! let body = br#"{"x402Version":2,"accepts":[{"scheme":"exact","network":"stellar:testnet",
//!   "amount":"100000","asset":"CBIELTK6YBZJU5UP2WWQEUCYKLPU6AUNZ2BQ4WWFEIE3USCIHMXQDAMA",
//!   "payTo":"GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5","maxTimeoutSeconds":60}]}"#;
//! let challenge = Challenge::read(None, body).unwrap();
//! let quotes = Policy::testnet().choose(&challenge, &Constraints::default()).unwrap();
//! assert_eq!(quotes[0].price(), "0.01 USDC");
//! ```

mod amount;
mod asset;
mod challenge;
mod code;
mod failure;
pub mod header;
mod network;
mod offer;
mod policy;
mod receipt;
pub mod text;
mod tool;

pub use self::{
    amount::{Amount, AmountError},
    asset::Asset,
    challenge::{Challenge, OFFERS_MAX},
    code::{Code, Rejection},
    failure::classify_settle_failure,
    network::Network,
    offer::{AddressKind, Offer, Version},
    policy::{Allowance, Constraints, Listed, Policy, Quote, Refusal},
    receipt::Receipt,
    tool::ToolCall,
};
