//! Which offer may be paid. Plain functions: the wallet brings the facts.

use std::time::Duration;

use crate::{Amount, Asset, Challenge, Code, Network, Offer, Rejection};

/// How many offers a refusal explains, so that a seller cannot flood a model through it.
const EXPLAINED_OFFERS_MAX: usize = 5;

/// From the refusal that is furthest from a payment to the nearest, whose code is reported.
const REFUSAL_ORDER: [Code; 5] = [
    Code::UnsupportedNetwork,
    Code::ChallengeMalformed,
    Code::PolicyRefused,
    Code::OfferChanged,
    Code::PriceExceedsBudget,
];

/// The operator's rules. Neither a model nor a seller can loosen them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Policy {
    pub network: Network,
    /// The allowed assets, in order of preference.
    pub allowances: Vec<Allowance>,
    /// Where set, the only payees.
    pub allowed_payees: Option<Vec<String>>,
    pub denied_payees: Vec<String>,
    /// The longest that a signed authorization may stay spendable.
    pub authorization_lifetime: Duration,
}

/// What may be spent of one asset.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allowance {
    pub asset: Asset,
    pub per_call: Amount,
    /// Over a rolling 24 hours.
    pub per_day: Amount,
    /// A higher price needs a person's approval.
    pub approve_above: Option<Amount>,
}

/// What one call adds to the policy. It can only narrow it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Constraints {
    pub max_price: Option<Amount>,
    /// Where set, the live offer must keep to one of these.
    pub listed: Option<Vec<Listed>>,
}

/// Terms that a listing advertised. The live price may be lower, never higher.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed {
    pub pay_to: String,
    pub asset: String,
    pub amount: Amount,
}

/// An offer that passed the policy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quote {
    /// Its place in the challenge's `accepts`.
    pub index: usize,
    pub offer: Offer,
    pub allowance: Allowance,
}

/// Why no offer of a challenge may be paid.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub rejection: Rejection,
    /// The offer that came nearest, if any could be read.
    pub offer: Option<Box<Offer>>,
}

impl Allowance {
    pub fn needs_approval(&self, price: Amount) -> bool {
        self.approve_above.is_some_and(|threshold| price > threshold)
    }

    /// The testnet defaults: 0.10 a call and 1.00 a day.
    pub fn testnet(asset: Asset) -> Self {
        let whole = |text| Amount::from_whole(text, asset.decimals).unwrap_or_default();
        Self { per_call: whole("0.10"), per_day: whole("1"), approve_above: None, asset }
    }
}

impl Policy {
    pub const AUTHORIZATION_LIFETIME_DEFAULT: Duration = Duration::from_secs(300);

    /// The policy of a testnet wallet with no settings.
    pub fn testnet() -> Self {
        let assets = ["USDC", "SXT"].map(|code| Asset::well_known(Network::Testnet, code));
        Self {
            network: Network::Testnet,
            allowances: assets.into_iter().flatten().map(Allowance::testnet).collect(),
            allowed_payees: None,
            denied_payees: Vec::new(),
            authorization_lifetime: Self::AUTHORIZATION_LIFETIME_DEFAULT,
        }
    }

    pub fn allowance(&self, contract: &str) -> Option<&Allowance> {
        self.allowances.iter().find(|allowance| allowance.asset.contract == contract)
    }

    /// The allowed asset with this code or contract.
    pub fn allowed_asset(&self, name: &str) -> Option<&Asset> {
        self.allowances.iter().map(|allowance| &allowance.asset).find(|asset| asset.is_named(name))
    }

    /// The asset behind a contract, if the operator allows it or everyone knows it.
    pub fn asset(&self, contract: &str) -> Option<Asset> {
        match self.allowance(contract) {
            Some(allowance) => Some(allowance.asset.clone()),
            None => Asset::well_known(self.network, contract).filter(|a| a.contract == contract),
        }
    }

    /// The permitted offers, best first: the cheapest of each asset, in the operator's order.
    /// The list is never empty.
    pub fn choose(
        &self,
        challenge: &Challenge,
        constraints: &Constraints,
    ) -> Result<Vec<Quote>, Refusal> {
        let mut permitted = Vec::new();
        let mut refused = Vec::new();
        for (index, offer) in challenge.offers(self.network).enumerate() {
            match offer {
                Ok(offer) => match self.judge(&offer, constraints) {
                    Ok(_) => permitted.push((index, offer)),
                    Err(rejection) => refused.push(Refusal::of(rejection, offer)),
                },
                Err(rejection) => refused.push(Refusal { rejection, offer: None }),
            }
        }
        let cheapest = |allowance: &Allowance| {
            let in_asset = permitted.iter().filter(|(_, o)| o.asset == allowance.asset.contract);
            let (index, offer) = in_asset.min_by_key(|(_, offer)| offer.amount)?;
            Some(Quote { index: *index, offer: offer.clone(), allowance: allowance.clone() })
        };
        let quotes: Vec<_> = self.allowances.iter().filter_map(cheapest).collect();
        if quotes.is_empty() { Err(Refusal::summing_up(refused)) } else { Ok(quotes) }
    }

    /// Judges one offer by everything but what was spent already: see [`Quote::fits_budget`].
    pub fn judge(&self, offer: &Offer, constraints: &Constraints) -> Result<&Allowance, Rejection> {
        let Offer { amount, asset, pay_to, .. } = offer;
        let refused = |why: String| Code::PolicyRefused.because(why);
        let allowance = self.allowance(asset).ok_or_else(|| {
            refused(format!("The token {asset} is not in the operator's STELLARSIGHT_ASSETS."))
        })?;
        if self.denied_payees.contains(pay_to) {
            return Err(refused(format!(
                "The payee {pay_to} is in the operator's STELLARSIGHT_DENY_PAYEES."
            )));
        }
        if self.allowed_payees.as_ref().is_some_and(|allowed| !allowed.contains(pay_to)) {
            return Err(refused(format!(
                "The payee {pay_to} is not in the operator's STELLARSIGHT_ALLOW_PAYEES."
            )));
        }
        if let Some(listed) = &constraints.listed {
            keeps_to_listing(offer, &allowance.asset, listed)?;
        }
        let too_dear = |limit: String| {
            let price = allowance.asset.show(*amount);
            Code::PriceExceedsBudget
                .because(format!("The seller asks {price} ({amount} units); {limit}."))
        };
        // The operator's ceiling is named first: raising `maxPrice` would not help against it.
        if *amount > allowance.per_call {
            return Err(too_dear(format!(
                "the per-call ceiling is {}, and only the operator can raise it, with \
                 STELLARSIGHT_MAX_PER_CALL",
                allowance.asset.show(allowance.per_call)
            )));
        }
        match constraints.max_price {
            Some(cap) if *amount > cap => {
                Err(too_dear(format!("maxPrice is {cap} units, and the caller can raise it")))
            }
            _ => Ok(allowance),
        }
    }
}

fn keeps_to_listing(offer: &Offer, asset: &Asset, listed: &[Listed]) -> Result<(), Rejection> {
    let changed = |what: String| Err(Code::OfferChanged.because(what));
    let in_asset: Vec<_> = listed.iter().filter(|terms| terms.asset == offer.asset).collect();
    let Some(first) = in_asset.first() else {
        return changed(format!("The asset changed: the listing has no price in {}.", asset.code));
    };
    let to_payee = in_asset.iter().filter(|terms| terms.pay_to == offer.pay_to);
    match to_payee.map(|terms| terms.amount).max() {
        None => changed(format!(
            "The payee changed: the listing names {}, and the seller now names {}.",
            crate::text::one_line(&first.pay_to, crate::text::TAG_MAX),
            offer.pay_to
        )),
        Some(advertised) if offer.amount > advertised => changed(format!(
            "The price changed: the listing says {}, and the seller now asks {}.",
            asset.show(advertised),
            asset.show(offer.amount)
        )),
        Some(_) => Ok(()),
    }
}

impl Quote {
    /// The price for people: `0.01 USDC`.
    pub fn price(&self) -> String {
        self.allowance.asset.show(self.offer.amount)
    }

    /// Judges the price against the daily budget. `spent` includes payments still undecided.
    pub fn fits_budget(&self, spent: Amount) -> Result<(), Rejection> {
        let Allowance { asset, per_day, .. } = &self.allowance;
        let left = per_day.saturating_sub(spent);
        if self.offer.amount <= left {
            return Ok(());
        }
        let outlook = if self.offer.amount <= *per_day {
            "It frees up as payments turn 24 hours old or lapse unused"
        } else {
            "The whole budget is below this price"
        };
        Err(Code::PriceExceedsBudget.because(format!(
            "The seller asks {} ({} units); {} is left of the daily budget of {}. {outlook}; only \
             the operator can raise it, with STELLARSIGHT_MAX_PER_DAY.",
            self.price(),
            self.offer.amount,
            asset.show(left),
            asset.show(*per_day),
        )))
    }
}

impl Refusal {
    pub fn of(rejection: Rejection, offer: Offer) -> Self {
        Self { rejection, offer: Some(Box::new(offer)) }
    }

    /// One refusal for a whole challenge, led by the offer that came nearest.
    fn summing_up(refused: Vec<Self>) -> Self {
        let count = refused.len();
        let mut ranked: Vec<_> = (1..).zip(refused).collect();
        ranked.sort_by_key(|(_, refusal)| {
            let distance = REFUSAL_ORDER.iter().rev().position(|c| *c == refusal.rejection.code);
            (distance, refusal.offer.as_ref().map(|offer| offer.amount))
        });
        let mut reason = match count {
            1 => "The offer cannot be paid.".to_owned(),
            _ => format!("None of the {count} offers can be paid."),
        };
        for (number, Self { rejection, .. }) in ranked.iter().take(EXPLAINED_OFFERS_MAX) {
            let label = if count == 1 { String::new() } else { format!(" Offer {number}:") };
            reason += &format!("{label} {}", rejection.reason);
        }
        match ranked.into_iter().next() {
            Some((_, only)) if count == 1 && only.offer.is_some() => only,
            Some((_, nearest)) => {
                Self { rejection: nearest.rejection.code.because(reason), ..nearest }
            }
            None => Self { rejection: Code::ChallengeMalformed.because(reason), offer: None },
        }
    }
}
