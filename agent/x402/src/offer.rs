//! One entry of a challenge's `accepts`.

use std::time::Duration;

use serde_json::Value;

use crate::{Amount, Code, Network, Rejection, text};

/// What official sellers put in `maxTimeoutSeconds` when it is not configured.
const TIMEOUT_DEFAULT: Duration = Duration::from_secs(300);

/// The protocol version, which decides the name of the price field and the payment's shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    V1,
    V2,
}

/// An offer of the `exact` scheme on Stellar.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    pub amount: Amount,
    /// The token contract.
    pub asset: String,
    pub pay_to: String,
    /// How long the seller wants the authorization to last, at most.
    pub timeout: Duration,
}

impl Offer {
    /// Reads an entry, or says why a wallet on `network` cannot pay it.
    pub fn read(entry: &Value, version: Version, network: Network) -> Result<Self, Rejection> {
        let unsupported = |why: String| Err(Code::UnsupportedNetwork.because(why));
        let malformed = |field: &str, expected: &str| {
            let found = text::quote_value(&entry[field]);
            Code::ChallengeMalformed.because(format!("`{field}` is {found}, not {expected}."))
        };

        let offered = entry["network"].as_str().ok_or_else(|| malformed("network", "a name"))?;
        if offered != network.id() {
            let offered = text::quote(offered);
            return unsupported(format!("It is for {offered}; this wallet pays on {network}."));
        }
        if entry["scheme"] != "exact" {
            let scheme = text::quote_value(&entry["scheme"]);
            return unsupported(format!("Its scheme is {scheme}; this wallet pays \"exact\"."));
        }
        if entry["extra"]["areFeesSponsored"] == false {
            return unsupported("It leaves the network fee to the payer.".into());
        }
        let flow = &entry["extra"]["paymentFlow"];
        if !flow.is_null() && !matches!(flow.as_str(), Some("authorization" | "upfront" | "escrow"))
        {
            return unsupported(format!(
                "Its payment flow {} is unknown.",
                text::quote_value(flow)
            ));
        }

        let price_field = match version {
            Version::V1 => "maxAmountRequired",
            Version::V2 => "amount",
        };
        let amount = entry[price_field]
            .as_str()
            .and_then(|digits| digits.parse().ok())
            .filter(|amount| *amount > Amount::ZERO)
            .ok_or_else(|| malformed(price_field, "a string with a positive integer"))?;
        let asset = entry["asset"]
            .as_str()
            .filter(|asset| AddressKind::of(asset) == Some(AddressKind::Contract))
            .ok_or_else(|| malformed("asset", "a contract address"))?;
        let pay_to = entry["payTo"].as_str().unwrap_or_default();
        match AddressKind::of(pay_to) {
            Some(AddressKind::Account | AddressKind::Contract) => {}
            Some(AddressKind::Muxed) => {
                return unsupported(
                    "Its payee is a muxed (M) address, which facilitators cannot verify.".into(),
                );
            }
            None => return Err(malformed("payTo", "a Stellar address")),
        }
        let timeout = match &entry["maxTimeoutSeconds"] {
            Value::Null => TIMEOUT_DEFAULT,
            seconds => seconds
                .as_f64()
                .filter(|seconds| *seconds > 0.0)
                .map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
                .ok_or_else(|| malformed("maxTimeoutSeconds", "a positive number"))?,
        };
        Ok(Self { amount, asset: asset.into(), pay_to: pay_to.into(), timeout })
    }
}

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
