//! Which offer may be paid.

use std::time::Duration;

use crate::{
    Amount, Asset, Cause, Limit, LimitKind, Network, Offer,
    cause::OfferFault,
    text::{self, TAG_MAX},
};

/// How many offers a refusal explains, so that a seller cannot flood a model through it.
const EXPLAINED_OFFERS_MAX: usize = 5;

/// The operator's rules. Neither a model nor a seller can loosen them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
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
#[non_exhaustive]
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
    /// The contract of the asset that `max_price` is in. It then allows no other.
    pub max_price_asset: Option<String>,
    /// Where set, the live offer must keep to one of these.
    pub listed: Option<Vec<Listed>>,
}

/// Terms that a listing advertised. The live price may be lower, never higher.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listed {
    pub pay_to: String,
    pub asset: String,
    pub amount: Amount,
}

/// An offer that passed the policy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quote {
    /// Its place among the challenge's offers.
    pub index: usize,
    pub offer: Offer,
    pub allowance: Allowance,
}

/// Why no offer of a challenge may be paid.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NoOffer {
    pub cause: Cause,
    /// The offer that came nearest, if any could be read.
    pub nearest: Option<Box<Offer>>,
}

impl Listed {
    pub fn new(pay_to: impl Into<String>, asset: impl Into<String>, amount: Amount) -> Self {
        Self { pay_to: pay_to.into(), asset: asset.into(), amount }
    }
}

impl Allowance {
    pub fn new(asset: Asset, per_call: Amount, per_day: Amount) -> Self {
        Self { asset, per_call, per_day, approve_above: None }
    }

    /// The testnet defaults: 0.10 a call and 1.00 a day.
    pub fn testnet(asset: Asset) -> Self {
        let whole = |text| Amount::from_whole(text, asset.decimals).unwrap_or_default();
        let (per_call, per_day) = (whole("0.10"), whole("1"));
        Self::new(asset, per_call, per_day)
    }

    pub fn needs_approval(&self, price: Amount) -> bool {
        self.approve_above.is_some_and(|threshold| price > threshold)
    }

    /// The limits that depend on what was spent before.
    pub fn budgets(&self) -> Vec<Limit> {
        vec![self.limit(LimitKind::PerDay, self.per_day)]
    }

    fn limit(&self, kind: LimitKind, max: Amount) -> Limit {
        Limit { kind, asset: self.asset.clone(), max }
    }
}

impl Policy {
    pub const AUTHORIZATION_LIFETIME_DEFAULT: Duration = Duration::from_secs(300);

    /// Pays any payee, in these assets.
    pub fn new(network: Network, allowances: impl IntoIterator<Item = Allowance>) -> Self {
        Self {
            network,
            allowances: allowances.into_iter().collect(),
            allowed_payees: None,
            denied_payees: Vec::new(),
            authorization_lifetime: Self::AUTHORIZATION_LIFETIME_DEFAULT,
        }
    }

    /// The policy of a testnet wallet with no settings.
    pub fn testnet() -> Self {
        let assets = ["USDC", "SXT"].map(|code| Asset::well_known(Network::Testnet, code));
        Self::new(Network::Testnet, assets.into_iter().flatten().map(Allowance::testnet))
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
    /// At one price, an offer that settles after the work comes first. The list is never empty.
    pub fn choose(
        &self,
        offers: impl IntoIterator<Item = Result<Offer, OfferFault>>,
        constraints: &Constraints,
    ) -> Result<Vec<Quote>, NoOffer> {
        let mut permitted = Vec::new();
        let mut refused = Vec::new();
        for (index, offer) in offers.into_iter().enumerate() {
            match offer {
                Ok(offer) => match self.judge(&offer, constraints) {
                    Ok(_) => permitted.push((index, offer)),
                    Err(cause) => refused.push(NoOffer { cause, nearest: Some(Box::new(offer)) }),
                },
                Err(fault) => refused.push(NoOffer { cause: fault.into(), nearest: None }),
            }
        }
        let mut quotes = Vec::new();
        for allowance in &self.allowances {
            let in_asset = permitted.iter().filter(|(_, o)| o.asset == allowance.asset.contract);
            let best = in_asset.min_by_key(|(_, offer)| (offer.amount, offer.settles_first));
            if let Some((index, offer)) = best {
                let (index, offer, allowance) = (*index, offer.clone(), allowance.clone());
                quotes.push(Quote { index, offer, allowance });
            }
        }
        if quotes.is_empty() { Err(sum_up(refused)) } else { Ok(quotes) }
    }

    /// Judges one offer by everything but what was spent already: see [`Allowance::budgets`].
    pub fn judge(&self, offer: &Offer, constraints: &Constraints) -> Result<&Allowance, Cause> {
        let Offer { amount, asset, pay_to, .. } = offer;
        let Some(allowance) = self.allowance(asset) else {
            return Err(Cause::AssetNotAllowed { contract: asset.clone() });
        };
        if self.denied_payees.contains(pay_to) {
            return Err(Cause::PayeeDenied { payee: pay_to.clone() });
        }
        if self.allowed_payees.as_ref().is_some_and(|allowed| !allowed.contains(pay_to)) {
            return Err(Cause::PayeeNotAllowed { payee: pay_to.clone() });
        }
        if let Some(listed) = &constraints.listed {
            keeps_to_listing(offer, &allowance.asset, listed)?;
        }
        // The operator's ceiling comes first: a higher cap of the caller's would not help against it.
        allowance.limit(LimitKind::PerCall, allowance.per_call).admits(*amount, Amount::ZERO)?;
        if let Some(capped) = constraints.max_price_asset.as_ref().filter(|it| *it != asset) {
            let capped = self.asset(capped).map_or_else(|| capped.clone(), |asset| asset.code);
            return Err(Cause::CapInOtherAsset { capped, asked: allowance.asset.format(*amount) });
        }
        if let Some(cap) = constraints.max_price {
            allowance.limit(LimitKind::MaxPrice, cap).admits(*amount, Amount::ZERO)?;
        }
        Ok(allowance)
    }
}

fn keeps_to_listing(offer: &Offer, asset: &Asset, listed: &[Listed]) -> Result<(), Cause> {
    let in_asset: Vec<_> = listed.iter().filter(|terms| terms.asset == offer.asset).collect();
    let Some(first) = in_asset.first() else {
        return Err(Cause::AssetChanged { asset: asset.clone() });
    };
    let to_payee = in_asset.iter().filter(|terms| terms.pay_to == offer.pay_to);
    match to_payee.map(|terms| terms.amount).max() {
        None => Err(Cause::PayeeChanged {
            listed: text::one_line(&first.pay_to, TAG_MAX),
            asked: offer.pay_to.clone(),
        }),
        Some(listed) if offer.amount > listed => {
            Err(Cause::PriceChanged { asset: asset.clone(), listed, asked: offer.amount })
        }
        Some(_) => Ok(()),
    }
}

/// One refusal for a whole challenge, led by the offer that came nearest.
fn sum_up(mut refused: Vec<NoOffer>) -> NoOffer {
    if let [NoOffer { nearest: Some(_), .. }] = refused[..] {
        return refused.remove(0);
    }
    let count = refused.len();
    let mut ranked: Vec<_> = (1..).zip(refused).collect();
    ranked.sort_by_key(|(_, it)| (distance(&it.cause), it.nearest.as_ref().map(|o| o.amount)));
    ranked.truncate(EXPLAINED_OFFERS_MAX);
    let offer = ranked.first().and_then(|(_, refusal)| refusal.nearest.clone());
    let nearest = ranked.into_iter().map(|(number, refusal)| (number, refusal.cause)).collect();
    NoOffer { cause: Cause::NoOfferPayable { count, nearest }, nearest: offer }
}

/// How far a refused offer is from being paid.
fn distance(cause: &Cause) -> u8 {
    match cause {
        Cause::OverLimit(_) => 0,
        Cause::AssetChanged { .. } | Cause::PayeeChanged { .. } | Cause::PriceChanged { .. } => 1,
        Cause::Offer(OfferFault::Malformed { .. }) => 3,
        Cause::Offer(_) => 4,
        _ => 2,
    }
}
