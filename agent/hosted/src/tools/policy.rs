//! What a Rail402 wallet with no settings would pay. Results carry its verdict as a hint.

use std::sync::LazyLock;

use stellarsight_core::{Amount, Asset, Network};
use stellarsight_discovery::ListedOffer;

/// 0.10 USDC.
const TESTNET_CEILING: Amount = Amount::new(1_000_000);

pub(super) struct DefaultPolicy {
    pub(super) network: Network,
    pub(super) asset: Asset,
    schemes: &'static [&'static str],
    ceiling: Option<Amount>,
}

impl DefaultPolicy {
    pub(super) fn of(network: Network) -> &'static Self {
        static TESTNET: LazyLock<DefaultPolicy> = LazyLock::new(|| {
            DefaultPolicy::new(Network::Testnet, &["exact", "upto"], Some(TESTNET_CEILING))
        });
        static PUBNET: LazyLock<DefaultPolicy> =
            LazyLock::new(|| DefaultPolicy::new(Network::Pubnet, &["exact"], None));
        match network {
            Network::Testnet => &TESTNET,
            Network::Pubnet => &PUBNET,
        }
    }

    fn new(network: Network, schemes: &'static [&'static str], ceiling: Option<Amount>) -> Self {
        let asset = Asset::well_known(network, "USDC").expect("both networks have USDC");
        Self { network, asset, schemes, ceiling }
    }

    pub(super) fn allows(&self, offer: &ListedOffer, amount: Amount) -> bool {
        offer.asset == self.asset.contract
            && self.schemes.contains(&offer.scheme.as_str())
            && (offer.scheme != "exact" || offer.fees_sponsored == Some(true))
            && amount > Amount::ZERO
            && self.ceiling.is_none_or(|ceiling| amount <= ceiling)
    }
}
