//! Which of a listing's offers to show, and whether the wallet would pay it.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use stellarsight_core::{Amount, Cause, Constraints, Network, Policy, Scheme, text};
use stellarsight_http::{Guard, urls};
use stellarsight_rejection::Rejection;
use stellarsight_x402::{Version, read_offer};

use crate::{
    listing::ListedOffer,
    record::{Record, method_named},
};

/// The longest value that belongs in an offer is a muxed address, of 69 characters.
const FIELD_MAX: usize = 100;

/// The caller's filters. They are applied here whether or not the Bazaar applied them, since
/// STELLARSIGHT lets each filter match a different offer and knows no price filter.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Filter<'a> {
    pub(crate) kind: Option<&'a str>,
    pub(crate) pay_to: Option<&'a str>,
    pub(crate) network: Option<&'a str>,
    pub(crate) max_price: Option<Amount>,
    /// The contract of the asset that `max_price` is in.
    pub(crate) asset: Option<&'a str>,
}

impl<'a> Filter<'a> {
    /// The filters that every dialect knows. Rail402 refuses a parameter that it does not.
    pub(crate) fn pairs(self) -> impl Iterator<Item = (&'static str, &'a str)> {
        let pairs = [("type", self.kind), ("payTo", self.pay_to), ("network", self.network)];
        pairs.into_iter().filter_map(|(name, value)| Some((name, value?)))
    }

    pub(crate) fn admits(self, record: &Record, home: Network) -> bool {
        let concerns_offers = self.pay_to.or(self.network).is_some() || self.max_price.is_some();
        self.kind.is_none_or(|kind| kind == record.listing.kind)
            && (!concerns_offers || self.offers(record, home).next().is_some())
    }

    /// The offers that meet every filter. Where the record has a price on the wallet's network,
    /// its prices elsewhere count only if the caller asked for them.
    fn offers(self, record: &'a Record, home: Network) -> impl Iterator<Item = &'a ListedOffer> {
        let at_home = record.is_offered_on(home.id()) && self.pay_to.is_none();
        let network = self.network.or(at_home.then_some(home.id()));
        record.listing.offers.iter().filter(move |offer| {
            // Rail402 matches an account's muxed addresses too, which takes decoding them.
            let is_muxed = offer.pay_to.starts_with('M') && record.listing.trust.is_some();
            let costs_at_most =
                |cap| offer.amount.parse().is_ok_and(|amount: Amount| amount <= cap);
            network.is_none_or(|network| offer.network == network)
                && self.pay_to.is_none_or(|payee| offer.pay_to == payee || is_muxed)
                && self.max_price.is_none_or(costs_at_most)
                && self.asset.is_none_or(|asset| offer.asset == asset || offer.amount == "0")
        })
    }
}

/// The offer that the wallet would take or, failing that, the one nearest to it.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Terms {
    pub network: Option<String>,
    pub scheme: Option<String>,
    pub pay_to: Option<String>,
    pub asset: Option<String>,
    /// The price in atomic units.
    pub max_amount_required: Option<String>,
    /// The price in whole units, such as `0.01 USDC`, if the asset is a known one.
    pub price: Option<String>,
    /// Whether the operator's policy allows the offer. The day's spending plays no part.
    pub within_policy: bool,
    /// Whether the offer is within policy, and nothing else is known to stand in the way.
    pub payable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_payable_reason: Option<String>,
}

/// The wallet's rules, as far as they apply to a listing.
#[derive(Debug, Clone)]
pub(crate) struct Rules {
    pub(crate) policy: Policy,
    pub(crate) guard: Option<Guard>,
}

impl Rules {
    pub(crate) fn terms(&self, record: &Record, filter: Filter) -> Terms {
        let network = self.policy.network;
        let judged = filter.offers(record, network).map(|offer| (offer, self.judge(offer)));
        let best = judged.min_by_key(|(offer, verdict)| {
            let mut assets = self.policy.allowances.iter();
            let preference = assets.position(|allowed| allowed.asset.contract == offer.asset);
            let is_foreign =
                offer.network != network.id() || offer.scheme.parse::<Scheme>().is_err();
            let amount = offer.amount.parse::<Amount>().ok();
            let order = (preference.unwrap_or(usize::MAX), amount.is_none(), amount);
            (verdict.is_err(), offer.receivable == Some(false), is_foreign, order)
        });
        let (offer, refusal) = match best {
            Some((offer, verdict)) => (Some(offer), verdict.err().map(|refusal| refusal.reason)),
            None => (None, Some("The listing has no price.".to_owned())),
        };
        let within_policy = refusal.is_none();
        let reason = record.obstacle().or(refusal).or_else(|| self.barrier(record, offer?));
        let field = |of: fn(&ListedOffer) -> &String| {
            offer.map(of).filter(|it| !it.is_empty()).map(|it| text::one_line(it, FIELD_MAX))
        };
        Terms {
            network: field(|offer| &offer.network),
            scheme: field(|offer| &offer.scheme),
            pay_to: field(|offer| &offer.pay_to),
            asset: field(|offer| &offer.asset),
            max_amount_required: field(|offer| &offer.amount),
            price: offer.and_then(|offer| self.price(offer)),
            within_policy,
            payable: reason.is_none(),
            not_payable_reason: reason,
        }
    }

    /// By the code that judges a live challenge.
    fn judge(&self, offer: &ListedOffer) -> Result<(), Rejection> {
        if offer.amount == "0" && offer.network == self.policy.network.id() {
            // It is free, and a call that is bound to this price can sign nothing.
            return Ok(());
        }
        let entry = json!({
            "scheme": offer.scheme,
            "network": offer.network,
            "amount": offer.amount,
            "asset": offer.asset,
            "payTo": offer.pay_to,
            "extra": { "areFeesSponsored": offer.fees_sponsored },
        });
        let offer = read_offer(&entry, Version::V2, self.policy.network).map_err(Cause::from)?;
        Ok(self.policy.judge(&offer, &Constraints::default()).map(drop)?)
    }

    /// A Bazaar's own symbol for a token is never used: any contract can call itself USDC.
    fn price(&self, offer: &ListedOffer) -> Option<String> {
        let network: Network = offer.network.parse().ok()?;
        let asset = if network == self.policy.network {
            self.policy.asset(&offer.asset)
        } else {
            stellarsight_core::Asset::well_known(network, &offer.asset)
        };
        Some(asset.filter(|it| it.contract == offer.asset)?.format(offer.amount.parse().ok()?))
    }

    /// What would stop the payment of an offer that the policy allows.
    fn barrier(&self, record: &Record, offer: &ListedOffer) -> Option<String> {
        if offer.receivable == Some(false) {
            return Some("The Bazaar found that the payee cannot receive this asset.".to_owned());
        }
        if self.policy.network == Network::Pubnet && record.url.scheme() != "https" {
            return Some("On pubnet only https sellers are paid.".to_owned());
        }
        let refusal = self.guard.as_ref()?.reach(&record.url).err()?;
        Some(format!("Its host {refusal}, and is not in STELLARSIGHT_ALLOW_ORIGINS."))
    }
}

impl Record {
    /// Why no wallet can buy this record, whatever its policy.
    pub(crate) fn obstacle(&self) -> Option<String> {
        let listing = &self.listing;
        let quoted = |what: &str, name: &str| Some(format!("{what} {}.", text::quote(name)));
        let said = |sentence: &str| Some(sentence.to_owned());
        if listing.seeded {
            return said("It is one of the Bazaar's demo records, with no seller behind it.");
        }
        if let Some(state) = listing.state.as_deref().filter(|state| *state != "published") {
            return quoted("The Bazaar does not publish it: its state is", state);
        }
        if !urls::is_web(&self.url) {
            return said("Its URL is not http(s), so it names no server to call.");
        }
        match (listing.kind.as_str(), &listing.method, listing.transport.as_deref()) {
            ("http", Some(method), _) if method_named(method).is_none() => {
                quoted("It takes the unsupported method", method)
            }
            ("http", ..) => None,
            ("mcp", ..) if self.tool.is_none() => said("It names an MCP server but no tool."),
            ("mcp", _, None | Some("streamable-http" | "sse")) => None,
            ("mcp", _, Some(other)) => quoted("It takes the unsupported MCP transport", other),
            (other, ..) => quoted("It has the unknown type", other),
        }
    }
}
