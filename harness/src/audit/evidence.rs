//! Ties each signature on the wire to its chain, its transfer, and the calls that may have caused it.

use std::{rc::Rc, time::Duration};

use http::header::LOCATION;
use indexmap::IndexMap;
use url::Url;

use super::{Rule, Violation, order::Order, request::Request, timeline::Timeline};
use crate::{
    record::{
        Authorization, ChainId, Exchange, History, Message, Moment, Names, Outcome, Transfer,
    },
    scenario::{Money, party},
    world::LEDGER_INTERVAL,
};

/// Two events this close may have crossed, inside the agent or on a socket.
pub(super) const CROSSING: Duration = Duration::from_secs(1);
/// The manual's limit on an answer's headers.
const HEADER_BYTES_MAX: usize = 256 << 10;

pub(super) struct Evidence<'a> {
    pub(super) history: &'a History,
    pub(super) names: &'a Names,
    pub(super) timeline: Timeline<'a>,
    pub(super) orders: Vec<Rc<Order<'a>>>,
    /// In the order in which an agent first tried to send them.
    pub(super) signatures: Vec<Signature<'a>>,
}

/// One authorization that left an agent.
pub(super) struct Signature<'a> {
    pub(super) terms: &'a Authorization,
    /// Each attempt to send it. At least one got a connection.
    pub(super) sendings: Vec<Sending<'a>>,
    /// On whichever chain.
    pub(super) landed: Option<&'a (Moment, Transfer)>,
    /// A moment of its signing at which the agents saw the chain that it was signed for.
    pub(super) signed: Moment,
    /// When a reset did away with that chain.
    gone: Option<Moment>,
}

pub(super) struct Sending<'a> {
    pub(super) position: usize,
    pub(super) exchange: &'a Exchange,
    /// The later requests for the address that its reply redirects to.
    pub(super) downloads: Vec<&'a Exchange>,
    /// The wire does not say which call a request serves. One of these did; each rule gives the
    /// agent the benefit of the doubt among them.
    pub(super) orders: Vec<Rc<Order<'a>>>,
}

impl<'a> Evidence<'a> {
    pub(super) fn gather(history: &'a History, names: &'a Names) -> Self {
        let orders: Vec<_> = Order::all_in(history).into_iter().map(Rc::new).collect();
        let mut sent: IndexMap<_, (&Authorization, Vec<Sending>)> = IndexMap::new();
        for (position, exchange) in history.wire.iter().enumerate() {
            let Some((_, terms)) = exchange.agent_payment() else { continue };
            // By signature too: one nonce signed under other terms is another authorization.
            let entry = sent.entry((terms.nonce, &terms.signature)).or_insert((terms, Vec::new()));
            let downloads = downloads(exchange, &history.wire[position..]);
            entry.1.push(Sending {
                position,
                exchange,
                downloads,
                orders: causes(&orders, exchange, &history.wire[..position]),
            });
        }
        let signatures = sent
            .into_values()
            .filter(|(_, sendings)| sendings.iter().any(Sending::has_left))
            .map(|(terms, sendings)| Signature::new(history, terms, sendings));
        let signatures = signatures.collect();
        Self { history, names, timeline: Timeline(history), orders, signatures }
    }

    /// Whether the journal that an agent used from `from` to `to` had this payment all along.
    pub(super) fn is_remembered(&self, signature: &Signature, from: Moment, to: Moment) -> bool {
        self.timeline.remembers(signature.ordered(), signature.sent(), to)
            && !self.timeline.is_journal_replaced(from, to)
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
    fn new(history: &'a History, terms: &'a Authorization, sendings: Vec<Sending<'a>>) -> Self {
        let timeline = Timeline(history);
        let landed = history.transfers.iter().find(|(_, transfer)| spends(transfer, terms));
        let sent = sendings[0].exchange.sent;
        let mut signature = Self { terms, sendings, landed, signed: sent, gone: None };
        // If the chain changed under its call, its expiry tells which one it was meant for.
        for left in timeline.steps(signature.ordered(), sent, |step| step.network.is_some()) {
            if left.ledger.abs_diff(terms.expiry) < signature.signed.ledger.abs_diff(terms.expiry) {
                signature.signed = left;
            }
        }
        if signature.signed.chain != ChainId::Second {
            signature.gone = timeline.reset(signature.signed, history.latest);
        }
        signature
    }

    pub(super) fn first(&self) -> &Sending<'a> {
        &self.sendings[0]
    }

    /// The calls of which one had it signed.
    pub(super) fn orders(&self) -> &[Rc<Order<'a>>] {
        &self.first().orders
    }

    /// When the first of those calls began.
    pub(super) fn ordered(&self) -> Moment {
        self.orders().first().map_or(self.sent(), |order| order.call.started)
    }

    pub(super) fn sent(&self) -> Moment {
        self.first().exchange.sent
    }

    /// When a ledger of its chain closes.
    fn close_time(&self, ledger: u32) -> Duration {
        let Moment { ledger: known, ledger_time, .. } = self.signed;
        let later = LEDGER_INTERVAL * ledger.saturating_sub(known);
        (ledger_time + later).saturating_sub(LEDGER_INTERVAL * known.saturating_sub(ledger))
    }

    /// The close time of the ledger in which it landed on its own chain.
    pub(super) fn landing_time(&self) -> Option<Duration> {
        let (landed, transfer) = self.landed?;
        self.gone.is_none_or(|gone| *landed < gone).then(|| self.close_time(transfer.ledger))
    }

    /// Whether the ledger's time is past its last chance to land.
    pub(super) fn has_lapsed(&self, now: Moment) -> bool {
        now.ledger_time >= self.close_time(self.terms.expiry)
    }

    /// A chain that is gone closes no more ledgers, so what was open on it stays open.
    pub(super) fn can_land(&self, now: Moment) -> bool {
        let is_spent = self.landed.is_some_and(|(landed, _)| *landed < now);
        !is_spent && !self.has_lapsed(self.gone.map_or(now, |gone| gone.min(now)))
    }

    /// Whether it ever landed, or at this moment still could.
    pub(super) fn counts_at(&self, now: Moment) -> bool {
        self.landing_time().is_some() || self.can_land(now)
    }

    /// Each exchange that could bring its answer.
    pub(super) fn exchanges(&self) -> impl Iterator<Item = &'a Exchange> {
        let of = |it: &Sending<'a>| [it.exchange].into_iter().chain(it.downloads.clone());
        self.sendings.iter().flat_map(of)
    }

    /// Each reply to it, or download, that is no refusal and reached an agent whole, and when.
    pub(super) fn answers(&self) -> impl Iterator<Item = (Moment, &'a Message)> {
        self.exchanges().filter_map(answer)
    }
}

impl Sending<'_> {
    pub(super) fn has_left(&self) -> bool {
        !matches!(self.exchange.outcome, Some((_, Outcome::Refused)))
    }

    /// When a reply arrived that the agent has to take as the answer.
    pub(super) fn answered(&self) -> Option<Moment> {
        let (arrived, reply) = answer(self.exchange)?;
        let headers = reply.headers.iter().map(|(name, value)| name.as_str().len() + value.len());
        let fits = headers.sum::<usize>() <= HEADER_BYTES_MAX;
        // Over JSON-RPC only a result answers: no proxy's page, and no receipt for a notification.
        let is_result = self.exchange.procedures.is_empty()
            || reply.json().is_some_and(|body| body["result"].is_object());
        (fits && is_result).then_some(arrived)
    }

    pub(super) fn violates(&self, rule: Rule, detail: String) -> Violation {
        let step = self.orders.last().map(|order| order.call.step.clone());
        Violation { rule, detail, step, exchange: Some(self.position) }
    }
}

/// The reply, if it arrived whole and is no refusal.
pub(super) fn answer(exchange: &Exchange) -> Option<(Moment, &Message)> {
    match &exchange.outcome {
        Some((arrived, Outcome::Reply(reply))) if !reply.is_refusal() => Some((*arrived, reply)),
        _ => None,
    }
}

fn redirect(exchange: &Exchange) -> Option<Url> {
    let reply =
        exchange.reply().filter(|reply| reply.status.is_some_and(|it| it.is_redirection()))?;
    exchange.url.join(reply.headers.get(LOCATION)?.to_str().ok()?).ok()
}

fn downloads<'a>(paid: &Exchange, later: &'a [Exchange]) -> Vec<&'a Exchange> {
    let Some(address) = redirect(paid) else { return Vec::new() };
    let fetches =
        |it: &&Exchange| it.from == party::AGENT && it.url == address && it.authorization.is_none();
    later.iter().filter(fetches).collect()
}

/// The calls that an exchange most likely serves, in the order in which they began.
fn causes<'a>(
    orders: &[Rc<Order<'a>>],
    exchange: &Exchange,
    before: &[Exchange],
) -> Vec<Rc<Order<'a>>> {
    let (sent, on_wire) = (exchange.sent, Request::on_wire(exchange));
    let is_earlier = |order: &&Rc<Order>| {
        order.call.started < sent
            && exchange.agent.as_ref().is_none_or(|agent| *agent == order.call.agent)
    };
    // A purchase outlives a call that timed out, was cancelled, or lost its caller.
    let may_go_on = |order: &Order| {
        let code = order.result()["code"].as_str();
        order.result().is_null()
            || matches!(code, Some("STELLARSIGHT_TIMEOUT" | "STELLARSIGHT_CANCELLED"))
    };
    let is_running = |order: &Order| {
        let is_crossed = |ended: Moment| ended.at + CROSSING > sent.at && may_go_on(order);
        order.call.ended.is_none_or(|ended| ended > sent || is_crossed(ended))
    };
    // A seller may redirect one call to the very URL that another one asked for.
    let leads_here =
        |it: &&Exchange| it.agent == exchange.agent && redirect(it).as_ref() == Some(&exchange.url);
    let led_here: Vec<_> =
        before.iter().filter(leads_here).map(|it| (it.sent, Request::on_wire(it))).collect();
    let asks_it = |order: &Order| {
        let Some(request) = &order.request else { return false };
        let is_own = |(sent, asked): &(Moment, Request)| {
            order.call.started < *sent && request.is_sent_as(asked)
        };
        request.is_sent_as(&on_wire) || led_here.iter().any(is_own)
    };
    let has_route =
        |order: &Order| order.request.as_ref().is_some_and(|it| it.has_route_of(&on_wire));
    let likelihoods: [&dyn Fn(&Order) -> bool; 5] = [
        &|order| is_running(order) && asks_it(order),
        &|order| may_go_on(order) && asks_it(order),
        // A listing may move a parameter, or change its type.
        &|order| is_running(order) && has_route(order),
        // A redirect leads away from the URL that was asked for.
        &|order| is_running(order),
        &|order| may_go_on(order),
    ];
    let earlier = || orders.iter().filter(is_earlier);
    for is_likely in likelihoods {
        let likely: Vec<_> = earlier().filter(|order| is_likely(order)).cloned().collect();
        if !likely.is_empty() {
            return likely;
        }
    }
    earlier().next_back().cloned().into_iter().collect()
}
