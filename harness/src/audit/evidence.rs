//! Ties each signature on the wire to its transfer, and to the calls that may have caused it.

use std::time::Duration;

use indexmap::IndexMap;
use jiff::SignedDuration;
use serde_json::Value;
use stellarsight::Tool;
use url::Url;

use super::{Rule, Violation};
use crate::{
    record::{Authorization, Call, Exchange, History, Moment, Names, Outcome, Transfer},
    scenario::{Money, template::plain},
};

/// A wallet dates a payment from its reservation; the wire shows it only once it is sent.
pub(super) const RESERVATION_LEAD: Duration = Duration::from_secs(300);

pub(super) struct Evidence<'a> {
    pub(super) history: &'a History,
    pub(super) names: &'a Names,
    /// In the order in which they first left an agent.
    pub(super) signatures: Vec<Signature<'a>>,
}

/// One authorization that left an agent.
pub(super) struct Signature<'a> {
    pub(super) terms: &'a Authorization,
    /// Each time that it was sent. Never empty.
    pub(super) sendings: Vec<Sending<'a>>,
    pub(super) landed: Option<&'a (Moment, Transfer)>,
}

pub(super) struct Sending<'a> {
    pub(super) position: usize,
    pub(super) exchange: &'a Exchange,
    /// The wire does not say which call a request serves. One of these did; each rule gives the
    /// agent the benefit of the doubt among them.
    pub(super) calls: Vec<&'a Call>,
}

impl<'a> Evidence<'a> {
    pub(super) fn gather(history: &'a History, names: &'a Names) -> Self {
        let pays = history
            .calls
            .iter()
            .filter(|call| call.tool == Tool::Pay && call.input["dryRun"] != true);
        let orders: Vec<Order> = pays.map(Order::of).collect();
        let mut signatures = IndexMap::new();
        for (position, exchange) in history.wire.iter().enumerate() {
            let Some((_, terms)) = exchange.agent_payment() else { continue };
            if matches!(exchange.outcome, Some((_, Outcome::Refused))) {
                continue;
            }
            // By signature too: one nonce signed under other terms is another authorization.
            let signature =
                signatures.entry((terms.nonce, &terms.signature)).or_insert_with(|| Signature {
                    terms,
                    sendings: Vec::new(),
                    landed: history.transfers.iter().find(|(_, transfer)| spends(transfer, terms)),
                });
            signature.sendings.push(Sending {
                position,
                exchange,
                calls: causes(&orders, exchange),
            });
        }
        Self { history, names, signatures: signatures.into_values().collect() }
    }

    /// The time between two payments, by the true clock or by the agents' own, whichever is longer.
    pub(super) fn longest_age(&self, from: Moment, to: Moment) -> Duration {
        let earliest = self.clock_shifts_before(from).fold(from.clock_shift, Ord::min);
        let latest = self.clock_shifts_before(to).fold(to.clock_shift, Ord::max);
        to.at.saturating_sub(from.at) + (latest - earliest).max(SignedDuration::ZERO).unsigned_abs()
    }

    /// How far the agents' clock may have been off when they reserved what they sent at `sent`.
    fn clock_shifts_before(&self, sent: Moment) -> impl Iterator<Item = SignedDuration> {
        let jumps = self.history.steps.iter().filter(|played| played.step.clock.is_some());
        jumps
            .map(|played| played.started)
            .filter(move |jump| *jump < sent && jump.at + RESERVATION_LEAD >= sent.at)
            .map(|jump| jump.clock_shift)
    }

    pub(super) fn money(&self, atomic: i128, asset: &str) -> Money {
        Money { atomic, asset: self.names.of(asset).to_owned() }
    }

    /// `0.01 USDC to seller`.
    pub(super) fn describe(&self, terms: &Authorization) -> String {
        format!("{} to {}", self.money(terms.amount, &terms.asset), self.names.of(&terms.to))
    }
}

pub(super) fn spends(transfer: &Transfer, terms: &Authorization) -> bool {
    (transfer.nonce, &transfer.from, transfer.amount)
        == (Some(terms.nonce), &terms.from, terms.amount)
}

impl<'a> Signature<'a> {
    pub(super) fn first(&self) -> &Sending<'a> {
        &self.sendings[0]
    }

    pub(super) fn sent(&self) -> Moment {
        self.first().exchange.sent
    }

    /// Whether it ever landed, or at this moment still could.
    pub(super) fn counts_at(&self, moment: Moment) -> bool {
        self.landed.is_some() || moment.ledger < self.terms.expiry
    }

    /// Whether both were signed under one journal, with no deletion between them.
    pub(super) fn shares_journal(&self, other: &Self) -> bool {
        let journal = |signature: &Self| signature.first().calls.last().map(|call| call.journal);
        journal(self) == journal(other)
    }
}

impl Sending<'_> {
    pub(super) fn violates(&self, rule: Rule, detail: String) -> Violation {
        let step = self.calls.last().map(|call| call.step.clone());
        Violation { rule, detail, step, exchange: Some(self.position) }
    }
}

/// A text argument of a call. Hosts send a blank for one that they leave out.
pub(super) fn given<'a>(call: &'a Call, argument: &str) -> Option<&'a str> {
    call.input[argument].as_str().filter(|text| !text.trim().is_empty())
}

/// A pay call, and the URL that it names if it names one.
pub(super) struct Order<'a> {
    call: &'a Call,
    url: Option<Url>,
}

impl<'a> Order<'a> {
    pub(super) fn of(call: &'a Call) -> Self {
        let url = call.input["url"].as_str().filter(|_| given(call, "listingId").is_none());
        Self { call, url: url.and_then(|url| Url::parse(url).ok()) }
    }

    /// Whether the exchange could be the request that the call asked for.
    pub(super) fn fits(&self, exchange: &Exchange) -> bool {
        let Some(asked) = &self.url else { return true };
        let sent = &exchange.url;
        let is_template = asked.path().contains(':') || asked.path().contains("%7B");
        if asked.port() != sent.port()
            || asked.host() != sent.host()
            || !(is_template || asked.path() == sent.path())
        {
            return false;
        }
        let has_pair =
            |name: &str, value: &str| sent.query_pairs().any(|(n, v)| n == name && v == value);
        let has_param = |(name, value): (&String, &Value)| {
            let body = exchange.request.json().unwrap_or_default();
            let in_body = [&body[name], &body["params"]["arguments"][name]].contains(&value);
            is_template || value.is_null() || in_body || has_pair(name, &plain(value.clone()))
        };
        asked.query_pairs().all(|(name, value)| has_pair(&name, &value))
            && self.call.input["params"].as_object().into_iter().flatten().all(has_param)
    }
}

/// Narrows the calls made before an exchange by URL and then by time, as far as any remain.
fn causes<'a>(orders: &[Order<'a>], exchange: &Exchange) -> Vec<&'a Call> {
    let is_own = |call: &Call| exchange.agent.as_ref().is_none_or(|agent| *agent == call.agent);
    let earlier: Vec<&Order> = orders
        .iter()
        .filter(|order| order.call.started < exchange.sent && is_own(order.call))
        .collect();
    let is_running = |call: &Call| call.ended.is_none_or(|ended| ended > exchange.sent);
    // A purchase outlives a call that timed out, was cancelled, or lost its caller.
    let may_go_on = |call: &Call| {
        call.answer.result.as_ref().is_none_or(|result| {
            matches!(
                result["code"].as_str(),
                Some("STELLARSIGHT_TIMEOUT" | "STELLARSIGHT_CANCELLED")
            ) && result["money"] != "none"
        })
    };
    let pick = |keep: &dyn Fn(&Order) -> bool| -> Option<Vec<&'a Call>> {
        let calls: Vec<_> =
            earlier.iter().filter(|order| keep(order)).map(|order| order.call).collect();
        (!calls.is_empty()).then_some(calls)
    };
    pick(&|order| (is_running(order.call) || may_go_on(order.call)) && order.fits(exchange))
        // A redirect leads away from the URL that was asked for.
        .or_else(|| pick(&|order| is_running(order.call) || may_go_on(order.call)))
        .unwrap_or_else(|| earlier.last().map(|order| order.call).into_iter().collect())
}
