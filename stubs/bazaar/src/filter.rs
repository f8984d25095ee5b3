//! The filters of a list or a search, judged on numbers so that 100,000 rows take a millisecond.

use std::collections::HashMap;

use smallvec::SmallVec;
use stellar_strkey::ed25519::{MuxedAccount, PublicKey};

use crate::listing::Listing;

/// The account behind a muxed address; any other address as it is.
pub(crate) fn base_account(address: &str) -> String {
    match address.starts_with('M').then(|| MuxedAccount::from_string(address)) {
        Some(Ok(muxed)) => PublicKey(muxed.ed25519).to_string().as_str().to_owned(),
        _ => address.to_owned(),
    }
}

/// A string that some listing holds, as a number.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Name(u32);

#[derive(Default)]
pub(crate) struct Names(HashMap<Box<str>, Name>);

impl Names {
    fn intern(&mut self, text: &str) -> Name {
        if let Some(&known) = self.0.get(text) {
            return known;
        }
        let name = Name(self.0.len() as u32);
        self.0.insert(text.into(), name);
        name
    }

    /// A string that no listing holds gets a name that matches nothing.
    fn find(&self, text: &str) -> Name {
        self.0.get(text).copied().unwrap_or(Name(u32::MAX))
    }
}

/// What filters read of a listing, kept inline for a fast scan.
pub(crate) struct Facets {
    kind: Name,
    seeded: bool,
    extensions: SmallVec<[Name; 4]>,
    offers: SmallVec<[OfferFacets; 1]>,
}

struct OfferFacets {
    scheme: Name,
    network: Name,
    asset: Name,
    pay_to: Name,
    base_account: Name,
    amount: i128,
}

impl Facets {
    pub(crate) fn of(listing: &Listing, names: &mut Names) -> Self {
        let offers = listing.accepts.iter().map(|offer| OfferFacets {
            scheme: names.intern(&offer.scheme),
            network: names.intern(&offer.network),
            asset: names.intern(&offer.asset),
            pay_to: names.intern(&offer.pay_to),
            base_account: names.intern(&base_account(&offer.pay_to)),
            amount: offer.atomic_amount().unwrap_or(i128::MAX),
        });
        Self {
            offers: offers.collect(),
            kind: names.intern(listing.call.kind()),
            seeded: listing.seeded,
            extensions: listing.extensions.keys().map(|key| names.intern(key)).collect(),
        }
    }
}

/// The filters as a client asked for them.
#[derive(Debug, Default)]
pub(crate) struct Filter {
    pub(crate) kind: Option<String>,
    pub(crate) seeded: Option<bool>,
    pub(crate) extensions: Vec<String>,
    pub(crate) scheme: Option<String>,
    pub(crate) network: Option<String>,
    pub(crate) pay_to: Option<String>,
    /// Token contracts, of which an offer must use one.
    pub(crate) assets: Option<Vec<String>>,
    pub(crate) amount_max: Option<i128>,
    /// STELLARSIGHT lets each filter be met by a different offer.
    pub(crate) across_offers: bool,
}

impl Filter {
    pub(crate) fn compile(&self, names: &Names) -> Sieve {
        let find = |text: &Option<String>| text.as_deref().map(|text| names.find(text));
        let find_all = |texts: &Vec<String>| texts.iter().map(|text| names.find(text)).collect();
        Sieve {
            kind: find(&self.kind),
            seeded: self.seeded,
            extensions: find_all(&self.extensions),
            scheme: find(&self.scheme),
            network: find(&self.network),
            pay_to: find(&self.pay_to),
            assets: self.assets.as_ref().map(find_all),
            amount_max: self.amount_max.unwrap_or(i128::MAX),
            across_offers: self.across_offers,
        }
    }
}

/// A filter in the terms of one catalogue's names.
pub(crate) struct Sieve {
    kind: Option<Name>,
    seeded: Option<bool>,
    extensions: Vec<Name>,
    scheme: Option<Name>,
    network: Option<Name>,
    pay_to: Option<Name>,
    assets: Option<Vec<Name>>,
    amount_max: i128,
    across_offers: bool,
}

impl Sieve {
    pub(crate) fn passes(&self, listing: &Facets) -> bool {
        let any_offer = |test: fn(&Self, &OfferFacets) -> bool| {
            listing.offers.iter().any(|offer| test(self, offer))
        };
        self.kind.is_none_or(|kind| kind == listing.kind)
            && self.seeded.is_none_or(|seeded| seeded == listing.seeded)
            && self.extensions.iter().all(|key| listing.extensions.contains(key))
            && if self.across_offers {
                any_offer(Self::scheme) && any_offer(Self::network) && any_offer(Self::payee)
            } else {
                any_offer(Self::all)
            }
    }

    /// The positions of the offers that meet every filter.
    pub(crate) fn offers(&self, listing: &Facets) -> Vec<usize> {
        (0..listing.offers.len()).filter(|&at| self.all(&listing.offers[at])).collect()
    }

    fn all(&self, offer: &OfferFacets) -> bool {
        self.scheme(offer)
            && self.network(offer)
            && self.payee(offer)
            && self.assets.as_ref().is_none_or(|assets| assets.contains(&offer.asset))
            && offer.amount <= self.amount_max
    }

    fn scheme(&self, offer: &OfferFacets) -> bool {
        self.scheme.is_none_or(|scheme| scheme == offer.scheme)
    }

    fn network(&self, offer: &OfferFacets) -> bool {
        self.network.is_none_or(|network| network == offer.network)
    }

    fn payee(&self, offer: &OfferFacets) -> bool {
        self.pay_to.is_none_or(|payee| payee == offer.pay_to || payee == offer.base_account)
    }
}
