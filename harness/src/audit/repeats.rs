//! When a payment is over, so that the same call again is a new purchase.

use jiff::SignedDuration;
use serde_json::Value;
use stellarsight_stub_ledger::RETENTION_LEDGERS;

use super::{
    evidence::{Evidence, Sending, Signature},
    limits::Limits,
    order::{Order, result_of},
    timeline::clock,
};
use crate::{record::Moment, world::LEDGER_INTERVAL};

/// For how long an answer sent over MCP is replayed, and a loss that was told holds its purchase.
const WINDOW: SignedDuration = SignedDuration::from_mins(10);

/// Why a signature is one too many, whichever of its possible calls made it.
pub(super) fn paid_again(
    evidence: &Evidence,
    signature: &Signature,
    earlier: &[Signature],
) -> Option<String> {
    let now = signature.sent();
    let mut finding = None;
    for order in signature.orders() {
        let mut remembered = earlier
            .iter()
            .filter(|payment| evidence.is_remembered(payment, order.call.started, now));
        finding = Some(remembered.find_map(|payment| forbids(evidence, payment, order, now))?);
    }
    finding
}

fn forbids(evidence: &Evidence, payment: &Signature, order: &Order, now: Moment) -> Option<String> {
    let state = if payment.landed.is_some() { "was paid" } else { "could still land" };
    if is_current(evidence, payment, order, now) {
        return Some(format!("while an earlier authorization for the same purchase {state}"));
    }
    if payment.orders().is_empty() || !payment.orders().iter().all(|it| order.has_key_of(it)) {
        return None;
    }
    if payment.counts_at(now) {
        return Some(format!("under the key of another request, whose authorization {state}"));
    }
    let is_delivered = deliveries(evidence, payment, now)
        .any(|(ended, _)| evidence.timeline.remembers(payment.sent(), ended, now));
    is_delivered.then(|| "under a key for which an answer was delivered".into())
}

/// Whether a payment that landed or can land is, at `now`, the one that `order` has to report.
pub(super) fn is_current(
    evidence: &Evidence,
    payment: &Signature,
    order: &Order,
    now: Moment,
) -> bool {
    let is_repeated = payment.orders().iter().all(|earlier| order.repeats(earlier));
    if payment.orders().is_empty() || !is_repeated || !payment.counts_at(now) {
        return false;
    }
    // A key stands for one purchase for good.
    if order.key.is_some() {
        return true;
    }
    !is_over(evidence, payment, order, now) && !is_succeeded(evidence, payment, order, now)
}

/// Whether another call has since begun a new purchase of the request, which is now its latest.
fn is_succeeded(evidence: &Evidence, payment: &Signature, order: &Order, now: Moment) -> bool {
    let is_owed = is_owed_to_host(evidence, payment, order, now);
    evidence.orders.iter().any(|other| {
        let (result, until) = (other.result(), other.until(now));
        let may_have_bought = other.call.started < now
            && until > payment.sent()
            && result["repeat"] != true
            && result["code"] != "STELLARSIGHT_BAD_REQUEST"
            && !std::ptr::eq(&**other, order)
            && order.repeats(other);
        may_have_bought
            && match other.buys_again {
                true => payment.orders().iter().any(|earlier| earlier.key != other.key),
                false => !is_owed && is_over(evidence, payment, other, until),
            }
    })
}

/// Whether `order` is a host's repeat of this payment's answer, whatever a script has bought since.
pub(super) fn is_owed_to_host(
    evidence: &Evidence,
    payment: &Signature,
    order: &Order,
    now: Moment,
) -> bool {
    let sendings = deliveries(evidence, payment, now)
        .filter(|(_, earlier)| earlier.call.mcp && earlier.call.answer.handed_over);
    let first = sendings.map(|(sent, _)| sent).min();
    let is_recent = |sent| evidence.timeline.clock_max(sent, now) - clock(sent) < WINDOW;
    order.call.mcp && first.is_some_and(is_recent)
}

/// The table of repeats, for a call without a key.
fn is_over(evidence: &Evidence, payment: &Signature, order: &Order, now: Moment) -> bool {
    let latest_clock = evidence.timeline.clock_max(order.call.started, now);
    let has_waited = |since: Moment| latest_clock - clock(since) >= WINDOW;

    for (sent, earlier) in deliveries(evidence, payment, now) {
        let has_all = earlier.call.mcp || is_read_to_end(evidence, earlier, now);
        let is_known_to_have_it =
            (has_all && !(earlier.call.mcp && order.call.mcp)) || has_waited(sent);
        if earlier.call.answer.handed_over && is_known_to_have_it {
            return true;
        }
    }

    let is_unseen = |moment: Moment| moment.chain != payment.signed.chain;
    if payment.can_land(now) && !is_unseen(now) && !is_unseen(order.call.started) {
        return false;
    }
    reports(evidence, payment, now).any(|(told, earlier)| {
        let result = earlier.result();
        let is_unknown_for_good = is_unseen(told)
            || is_unseen(earlier.call.started)
            || is_forgotten_by_rpc(evidence, payment, told);
        let is_loss =
            result["money"] == "moved" || result["money"] == "unknown" && is_unknown_for_good;
        result["ok"] == false
            && is_loss
            && earlier.call.answer.handed_over
            && has_waited(told)
            && !has_answer_since(evidence, payment, told, now)
    })
}

/// Whether the answer that a call gave was whole, or its last page has been read since.
fn is_read_to_end(evidence: &Evidence, order: &Order, now: Moment) -> bool {
    let is_last_page = |result: &Value| {
        result["ok"] == true
            && result["truncated"] != true
            && result["paymentId"] == order.result()["paymentId"]
    };
    let mut since = evidence.history.calls.iter().filter(|call| {
        call.started >= order.call.started && call.ended.is_some_and(|ended| ended < now)
    });
    since.any(|call| is_last_page(result_of(call)))
}

/// The calls that ended before `now` with a result about this payment, and when each did.
fn reports<'e>(
    evidence: &'e Evidence,
    payment: &'e Signature,
    now: Moment,
) -> impl Iterator<Item = (Moment, &'e Order<'e>)> {
    evidence.orders.iter().filter_map(move |order| {
        let ended = order.call.ended.filter(|ended| (payment.sent()..now).contains(ended))?;
        let hash = order.result()["txHash"].as_str();
        let is_about_it = payment.orders().iter().any(|earlier| order.repeats(earlier))
            && hash.is_none_or(|hash| payment.landed.is_some_and(|(_, it)| it.hash == hash));
        is_about_it.then_some((ended, &**order))
    })
}

/// The reports that gave the seller's answer.
fn deliveries<'e>(
    evidence: &'e Evidence,
    payment: &'e Signature,
    now: Moment,
) -> impl Iterator<Item = (Moment, &'e Order<'e>)> {
    reports(evidence, payment, now).filter(move |(ended, order)| {
        order.result()["ok"] == true && payment.answers().any(|(arrived, _)| arrived < *ended)
    })
}

/// Whether an answer has come since a loss was told, and nothing can have kept it from the store.
fn has_answer_since(evidence: &Evidence, payment: &Signature, told: Moment, now: Moment) -> bool {
    let mut upsets = evidence.timeline.steps(told, now, |step| {
        step.kill || step.restart || step.clock.is_some() || step.journal.is_some()
    });
    let mut arrivals = payment.sendings.iter().filter_map(Sending::answered);
    arrivals.any(|arrived| (told..now).contains(&arrived)) && upsets.next().is_none()
}

/// Whether it has lapsed, and the RPC has forgotten a ledger in which it may have landed.
fn is_forgotten_by_rpc(evidence: &Evidence, payment: &Signature, now: Moment) -> bool {
    let limits = |order: &Order| Limits { call: order.call, names: evidence.names }.lifetime();
    let lifetime = payment.orders().iter().map(|order| limits(order)).max().unwrap_or_default();
    let ledgers = (lifetime.as_secs() / LEDGER_INTERVAL.as_secs()).try_into().unwrap_or(u32::MAX);
    let first_ledger = payment.signed.ledger.min(payment.terms.expiry.saturating_sub(ledgers));
    let retention = evidence.history.retention.unwrap_or(RETENTION_LEDGERS);
    payment.has_lapsed(now) && now.ledger.saturating_sub(first_ledger) >= retention
}
