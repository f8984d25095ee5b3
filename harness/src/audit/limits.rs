//! The operator's limits, read from the settings as the manual defines them.

use std::time::Duration;

use crate::{
    record::{Call, Names},
    scenario::parse_units,
};

const PER_CALL_DEFAULT: &str = "0.10";
const PER_DAY_DEFAULT: &str = "1.00";
const LIFETIME_DEFAULT: Duration = Duration::from_secs(300);

/// The limits under which one call ran.
pub(super) struct Limits<'a> {
    pub(super) call: &'a Call,
    pub(super) names: &'a Names,
}

impl Limits<'_> {
    /// The lower of the caller's `maxPrice` and the operator's ceiling.
    pub(super) fn per_call(&self, asset: &str) -> i128 {
        let max_price = &self.call.input["maxPrice"];
        let read = |cap: &str| match cap.trim().split_once(' ') {
            Some((whole, name)) if self.means(name.trim(), asset) => parse_units(whole),
            // A cap in one asset allows nothing of another.
            Some(_) => Some(0),
            None => cap.trim().parse().ok(),
        };
        let max_price = max_price.as_str().and_then(read).or(max_price.as_i64().map(i128::from));
        self.cap("STELLARSIGHT_MAX_PER_CALL", PER_CALL_DEFAULT, asset)
            .min(max_price.unwrap_or(i128::MAX))
    }

    pub(super) fn per_day(&self, asset: &str) -> i128 {
        self.cap("STELLARSIGHT_MAX_PER_DAY", PER_DAY_DEFAULT, asset)
    }

    pub(super) fn lifetime(&self) -> Duration {
        let seconds =
            self.get("STELLARSIGHT_AUTH_LIFETIME_SECONDS").and_then(|seconds| seconds.parse().ok());
        seconds.map_or(LIFETIME_DEFAULT, Duration::from_secs)
    }

    pub(super) fn allows_asset(&self, asset: &str) -> bool {
        match (self.get("STELLARSIGHT_ASSETS"), self.is_pubnet()) {
            (Some(allowed), _) => words(allowed).any(|word| self.means(word, asset)),
            (None, true) => self.means("USDC", asset),
            (None, false) => ["USDC", "SXT"]
                .into_iter()
                .chain(self.get("ASSET_SAC"))
                .any(|word| self.means(word, asset)),
        }
    }

    pub(super) fn allows_payee(&self, payee: &str) -> bool {
        let is_in = |variable| self.get(variable).map(|list| words(list).any(|word| word == payee));
        is_in("STELLARSIGHT_ALLOW_PAYEES") != Some(false)
            && is_in("STELLARSIGHT_DENY_PAYEES") != Some(true)
    }

    /// From `0.05`, or from `0.05 USDC, 2 SXT`. Pubnet has no default, so there it is nothing.
    fn cap(&self, variable: &str, default: &str, asset: &str) -> i128 {
        let entries =
            || self.get(variable).into_iter().flat_map(|caps| caps.split(',')).map(str::trim);
        let own = entries()
            .filter_map(|entry| entry.split_once(' '))
            .find(|(_, name)| self.means(name.trim(), asset));
        let general = entries().find(|entry| !entry.contains(' '));
        let amount =
            own.map(|(amount, _)| amount).or(general).or((!self.is_pubnet()).then_some(default));
        amount.and_then(parse_units).unwrap_or(0)
    }

    /// Whether a word of a setting names this token contract.
    fn means(&self, word: &str, contract: &str) -> bool {
        let is_label =
            self.get("ASSET_CODE") == Some(word) && self.get("ASSET_SAC") == Some(contract);
        word == contract || is_label || word.eq_ignore_ascii_case(self.names.of(contract))
    }

    fn is_pubnet(&self) -> bool {
        self.get("STELLAR_NETWORK") == Some("stellar:pubnet")
    }

    fn get(&self, variable: &str) -> Option<&str> {
        self.call.settings.get(variable).map(|value| value.trim()).filter(|value| !value.is_empty())
    }
}

fn words(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ' ', ':', '='])
}
