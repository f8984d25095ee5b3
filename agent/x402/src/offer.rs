//! One entry of a challenge's `accepts`.

use std::time::Duration;

use serde_json::Value;
use stellarsight_core::{AddressKind, Amount, Network, Offer, cause::OfferFault, text};

/// What official sellers put in `maxTimeoutSeconds` when it is not configured.
const TIMEOUT_DEFAULT: Duration = Duration::from_secs(300);

/// The protocol version, which decides the name of the price field and the payment's shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    V1,
    V2,
}

/// Reads an entry, or says why a wallet on `network` cannot pay it.
pub fn read_offer(entry: &Value, version: Version, network: Network) -> Result<Offer, OfferFault> {
    let malformed = |field: &'static str, expected| OfferFault::Malformed {
        field,
        found: text::quote_value(&entry[field]),
        expected,
    };

    let offered = entry["network"].as_str().ok_or_else(|| malformed("network", "a name"))?;
    if offered != network.id() {
        return Err(OfferFault::OtherNetwork { offered: text::quote(offered), ours: network });
    }
    let Some(scheme) = entry["scheme"].as_str().and_then(|name| name.parse().ok()) else {
        return Err(OfferFault::OtherScheme { offered: text::quote_value(&entry["scheme"]) });
    };
    if entry["extra"]["areFeesSponsored"] == false {
        return Err(OfferFault::FeeNotSponsored);
    }
    let flow = &entry["extra"]["paymentFlow"];
    if !flow.is_null() && !matches!(flow.as_str(), Some("authorization" | "upfront" | "escrow")) {
        return Err(OfferFault::UnknownFlow { flow: text::quote_value(flow) });
    }
    // Stellar has one way to transfer. The official library calls it "default", and leaves it out.
    let method = &entry["extra"]["assetTransferMethod"];
    if !method.is_null() && method != "default" {
        return Err(OfferFault::UnknownTransferMethod { method: text::quote_value(method) });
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
        Some(AddressKind::Muxed) => return Err(OfferFault::MuxedPayee),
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
    let mut offer = Offer::new(scheme, amount, asset, pay_to, timeout);
    offer.settles_first = matches!(flow.as_str(), Some("upfront" | "escrow"));
    Ok(offer)
}
