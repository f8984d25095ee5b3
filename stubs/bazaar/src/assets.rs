//! The tokens that the Bazaar knows by symbol.

use stellarsight_stub_wire::stellar::{Asset, Network};

/// Every Stellar Asset Contract has seven decimals.
pub(crate) const DECIMALS: usize = 7;

/// Symbols by token contract.
pub(crate) struct Assets(Vec<(String, String)>);

impl Default for Assets {
    fn default() -> Self {
        let (testnet, pubnet) = (Network::testnet(), Network::pubnet());
        let known = [
            (&testnet, testnet.usdc()),
            (&pubnet, pubnet.usdc()),
            (&testnet, Asset::sxt()),
            (&testnet, Asset::Native),
        ];
        Self(known.map(|(network, asset)| (network.contract_address(&asset), asset.code())).into())
    }
}

impl Assets {
    pub(crate) fn name(&mut self, contract: &str, symbol: &str) {
        self.0.retain(|(known, _)| known != contract);
        self.0.push((contract.to_owned(), symbol.to_owned()));
    }

    pub(crate) fn symbol(&self, contract: &str) -> Option<&str> {
        self.0.iter().find(|(known, _)| known == contract).map(|(_, symbol)| symbol.as_str())
    }

    /// The contracts that a client may mean by a symbol or a contract.
    pub(crate) fn contracts(&self, asset: &str) -> Vec<String> {
        let named = self.0.iter().filter(|(_, symbol)| symbol.eq_ignore_ascii_case(asset));
        named.map(|(contract, _)| contract.clone()).chain([asset.to_owned()]).collect()
    }
}

/// The largest atomic amount that is no more than a decimal number of whole units.
pub(crate) fn atomic_ceiling(whole_units: &str) -> Option<i128> {
    let (whole, fraction) = whole_units.split_once('.').unwrap_or((whole_units, "0"));
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
    (is_digits(whole) && is_digits(fraction))
        .then(|| format!("{whole}{fraction:0<DECIMALS$.DECIMALS$}").parse().ok())?
}
