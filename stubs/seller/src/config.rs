//! What can differ between one seller and another.

use std::{sync::Arc, time::SystemTime};

use serde::{Deserialize, Serialize};
use stellarsight_stub_wire::{
    Client, Clock, PaymentRequirements,
    stellar::{Asset, Network},
};

/// The `maxTimeoutSeconds` of the seller's offers, which is also STELLARSIGHT's.
const OFFER_TIMEOUT_S: u64 = 120;

/// Whose seller this one behaves like.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Manner {
    /// Checks the echo strictly, settles after a handler that succeeds, and reports a failed
    /// settlement in `PAYMENT-RESPONSE`.
    #[default]
    Official,
    /// Reads `X-PAYMENT` too, settles before the handler, puts every failure in a new challenge,
    /// and passes `EXTENSION-RESPONSES` on.
    Stellarsight,
}

/// How to set a seller up. Start from [`SellerConfig::new`].
#[derive(Clone)]
pub struct SellerConfig {
    /// The seller's address as buyers know it.
    pub base_url: String,
    pub pay_to: String,
    pub facilitator_url: String,
    pub client: Client,
    pub clock: Clock,
    pub manner: Manner,
    /// A CAIP-2 id.
    pub network: String,
    /// The token contract that prices are in.
    pub asset: String,
    pub asset_code: String,
    /// The SXT contract, for the one service priced in it. Without it, that one is in `asset` too.
    pub second_asset: Option<String>,
    /// Whether to open with the built-in services.
    pub services: bool,
}

impl SellerConfig {
    /// The built-in services on testnet, for USDC and the published SXT, in the official manner.
    pub fn new(
        base_url: impl Into<String>,
        pay_to: impl Into<String>,
        facilitator_url: impl Into<String>,
        client: Client,
    ) -> Self {
        let testnet = Network::testnet();
        Self {
            base_url: base_url.into(),
            pay_to: pay_to.into(),
            facilitator_url: facilitator_url.into(),
            client,
            clock: Arc::new(SystemTime::now),
            manner: Manner::default(),
            network: testnet.id.clone(),
            asset: testnet.contract_address(&testnet.usdc()),
            asset_code: "USDC".to_owned(),
            second_asset: Some(testnet.contract_address(&Asset::sxt())),
            services: true,
        }
    }

    pub(crate) fn offer(&self, asset: &str, code: &str, amount: i128) -> PaymentRequirements {
        let mut offer =
            PaymentRequirements::exact(&self.network, asset, amount, &self.pay_to, OFFER_TIMEOUT_S);
        if self.manner == Manner::Stellarsight {
            offer.extra.get_or_insert_default().insert("assetCode".to_owned(), code.into());
        }
        offer
    }
}
