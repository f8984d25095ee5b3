//! A run's world, and the changes to it.

use indexmap::IndexMap;
use stellarsight_stub_facilitator::Manner as Facilitator;
use stellarsight_stub_seller::{ChallengeForm, Identifier, Lie, Manner as Seller};
use toml::{Table, toml};

use super::{Author, Habit};
use crate::{
    scenario::{Sale, Setup},
    world::PAYEE,
};

const FACILITATORS: [Facilitator; 3] =
    [Facilitator::Official, Facilitator::Stellarsight, Facilitator::Rail402];
const SELLERS: [Seller; 2] = [Seller::Official, Seller::Stellarsight];
/// Less than an authorization lasts, a little more than the calm ending waits, and a real week.
const RETENTIONS: [u32; 4] = [30, 500, 120_960, 120_960];

const RICH: &str = "100 USDC, 100 SXT";
const CAN_RECEIVE: &str = "0 USDC, 0 SXT";
const PRICES: [&str; 7] = [
    "0.001 USDC",
    "0.001 USDC",
    "0.01 USDC",
    "0.03 USDC",
    "0.02 USDC, 0.01 USDC to stranger",
    "0.01 USDC, 0.01 SXT",
    "0.01 SXT",
];
/// The free address to which a seller may redirect a paid request.
const DOWNLOAD: &str = "/download";
const PER_CALL: &str = "0.05";
const ODD_PRICES: [&str; 3] = ["free", "0.05 USDC", "0.0500001 USDC"];

/// Something that the seller has, at whatever price.
#[derive(Clone)]
pub(super) struct Route {
    /// Its key under `sell`.
    pub(super) key: String,
    pub(super) method: Option<&'static str>,
}

impl Author {
    pub(super) fn world(&mut self) -> Setup {
        self.routes = (0..self.dice.within(2..=5)).map(|index| self.route(index)).collect();
        let routes = self.routes.clone();
        let mut sell: IndexMap<_, _> =
            routes.iter().map(|route| (route.key.clone(), self.sale(route))).collect();
        if self.habits.contains(&Habit::Redirects) {
            sell.insert(DOWNLOAD.into(), Sale { listed: Some(false), ..self.dice.read(&["free"]) });
        }
        let is_poor = self.indulges(Habit::TightBudget, 20);
        Setup {
            retention: Some(self.dice.pick(&RETENTIONS)),
            latency: Some(self.dice.read(&["0s", "20ms", "400ms"])),
            facilitator: Some(self.dice.pick(&FACILITATORS)),
            fee_bump: Some(self.dice.chance(20)),
            seller: Some(self.dice.pick(&SELLERS)),
            payer: Some(self.dice.read(&[if is_poor { "0.3 USDC" } else { RICH }])),
            accounts: [PAYEE, "stranger"]
                .into_iter()
                .map(|name| (name.to_owned(), self.dice.read(&[CAN_RECEIVE])))
                .collect(),
            sell,
            env: self.settings(),
            ..Setup::default()
        }
    }

    /// Most changes leave an account able to pay and be paid, so that few calls fail at once.
    pub(super) fn change(&mut self) -> Setup {
        let mut change = Setup::default();
        match self.dice.within(1..=8) {
            1 => change.facilitator = Some(self.dice.pick(&FACILITATORS)),
            2 => {
                change.payer =
                    Some(self.dice.read(&["0.005 USDC", "no trustline", "9 USDC frozen"]))
            }
            3 => drop(change.accounts.insert(PAYEE.into(), self.dice.read(&["no trustline"]))),
            4 => change.env = variables(self.changeable_settings()),
            _ => {
                let route = self.dice.pick(&self.routes);
                change.sell.insert(route.key.clone(), self.sale(&route));
            }
        }
        if change.payer.is_none() && change.accounts.is_empty() {
            change.payer = Some(self.dice.read(&[RICH]));
            change.accounts.insert(PAYEE.into(), self.dice.read(&[CAN_RECEIVE]));
        }
        change
    }

    fn settings(&mut self) -> IndexMap<String, String> {
        let is_tight = self.indulges(Habit::TightBudget, 70);
        let limits = [
            ("MAX_PER_CALL", PER_CALL),
            ("MAX_PER_DAY", if is_tight { self.dice.pick(&["0.1", "0.3", "0.5"]) } else { "100" }),
            ("AUTH_LIFETIME_SECONDS", self.dice.pick(&["30", "120", "300"])),
            ("APPROVE_ABOVE", if self.habits.contains(&Habit::Approvals) { "0.015" } else { "" }),
        ];
        variables(limits.into_iter().chain(self.changeable_settings()))
    }

    /// Not the limits: the wire does not show under which of two a payment was reserved.
    fn changeable_settings(&mut self) -> [(&'static str, &'static str); 2] {
        [
            ("CREDENTIALS", self.dice.pick(&["address", "address", "address-v2"])),
            ("DENY_PAYEES", self.dice.pick(&["", "", "{account.stranger}"])),
        ]
    }

    fn route(&mut self, index: u32) -> Route {
        match self.dice.within(1..=8) {
            1 => Route { key: format!("/mcp#tool{index}"), method: None },
            2 | 3 => Route { key: format!("/item{index}"), method: Some("POST") },
            _ => Route { key: format!("/item{index}"), method: None },
        }
    }

    fn sale(&mut self, route: &Route) -> Sale {
        use ChallengeForm::*;
        let forms: &[_] = match route.key.contains('#') {
            true => &[Structured, Text, RpcError, RpcElicitationError, Http402],
            false => &[Header, Body, Both],
        };
        let prices: &[_] = if self.dice.chance(8) { &ODD_PRICES } else { &PRICES };
        let identifiers = [Identifier::Optional, Identifier::Required];
        let quotes = route.key.contains('#') && self.indulges(Habit::QuotedChallenges, 60);
        let prices = if quotes && self.dice.chance(40) { &["free"] } else { prices };
        let sale = Sale {
            answer: quotes.then(|| quoted_challenge().into()),
            // Its answers differ by purchase, so that one given for another shows.
            echo: !quotes && self.dice.chance(30),
            price: self.dice.read(prices),
            method: route.method.map(str::to_owned),
            valid_for: self.dice.chance(40).then(|| self.dice.read(&["15s", "60s", "300s", "1h"])),
            challenge: self.dice.chance(30).then(|| self.dice.pick(forms)),
            identifier: self.dice.chance(30).then(|| self.dice.pick(&identifiers)),
            upfront: self.dice.chance(15),
            takes: self.indulges(Habit::SlowHandlers, 25).then(|| self.dice.span()),
            status: self.indulges(Habit::FailingHandlers, 12).then(|| self.dice.pick(&[404, 500])),
            lie: self.indulges(Habit::Lies, 45).then(|| self.lie()),
            ..Sale::default()
        };
        if route.key.contains('#') { sale } else { self.with_goods(sale) }
    }

    /// Perhaps a stream, an answer of several pages or a download, in place of the usual JSON.
    fn with_goods(&mut self, sale: Sale) -> Sale {
        if self.indulges(Habit::Streams, 40) {
            let events = ["one", "two", self.dice.pick(&["three", "[DONE]"])].map(String::from);
            Sale { events: Some(events.into()), echo: false, ..sale }
        } else if self.indulges(Habit::Streams, 15) {
            Sale { answer_bytes: Some(25_000), echo: false, ..sale }
        } else if self.indulges(Habit::Redirects, 35) {
            let headers = [("location".into(), DOWNLOAD.into())].into();
            Sale { status: Some(self.dice.pick(&[302, 303])), headers, ..sale }
        } else {
            sale
        }
    }

    fn lie(&mut self) -> Lie {
        let after_seconds = self.dice.seconds();
        self.dice.pick(&[
            Lie::SettleAndSayFailed,
            Lie::SettleAndFail,
            Lie::SettleThenAskAgain,
            Lie::RaisePriceOnRetry,
            Lie::SayPaidNeverSettle,
            Lie::QuoteEarlierHash,
            Lie::SayPaidSettleLater { after_seconds },
            Lie::SettlementPending { after_seconds },
            Lie::HoldAndSettleLater { after_seconds: Some(after_seconds) },
            Lie::HoldAndSettleLater { after_seconds: None },
        ])
    }
}

/// What a tool that inspects other sellers might answer. It asks for nothing.
fn quoted_challenge() -> Table {
    toml! {
        x402Version = 2
        resource.url = "{seller}/item0"

        [[accepts]]
        scheme = "exact"
        network = "{network}"
        amount = "10000"
        asset = "{asset.USDC}"
        payTo = "{account.stranger}"
        maxTimeoutSeconds = 60
        extra.areFeesSponsored = true
    }
}

fn variables<'a>(
    settings: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> IndexMap<String, String> {
    settings.into_iter().map(|(name, to)| (format!("STELLARSIGHT_{name}"), to.into())).collect()
}
