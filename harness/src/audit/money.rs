//! What each result says of the money, held against the ledger.

use std::rc::Rc;

use serde_json::Value;

use super::{
    Rule, Violation,
    evidence::{CROSSING, Evidence, Signature},
    order::{Order, is_dry_run, result_of},
    repeats::{is_current, is_owed_to_host},
    request::given,
};
use crate::record::{Call, Moment};

/// How many `recent` payments a budget result lists unless asked otherwise.
const RECENT_DEFAULT: usize = 10;

/// Why the result of a pay call is not true, if it is not.
pub(super) fn untrue_result(evidence: &Evidence, call: &Call, ended: Moment) -> Option<String> {
    let result = result_of(call);
    let money = &result["money"];
    let paid = match money.as_str() {
        Some("moved") => Value::Bool(true),
        Some("none") => Value::Bool(false),
        Some("unknown") => Value::Null,
        _ => return Some(format!("`money` is {money}")),
    };
    if result["paid"] != paid {
        return Some(format!("`money` is {money}, but `paid` is {}", result["paid"]));
    }
    if money == "moved" {
        let is_shown = own_payments(evidence, call).any(|it| shows_moved(it, result, ended));
        let untruth =
            "`money` is \"moved\", but the ledger shows no such transfer for this purchase";
        return (!is_shown).then(|| untruth.into());
    }
    if !result["txHash"].is_null() || !result["explorerUrl"].is_null() {
        return Some(format!("`money` is {money}, but a transaction is named"));
    }
    if money == "unknown" || is_dry_run(call) {
        return None;
    }
    let payment = match order_of(evidence, call) {
        Some(order) => current_payment(evidence, order, ended),
        None => with_id(evidence, &call.input["paymentId"], call).filter(|it| it.counts_at(ended)),
    };
    payment.map(|payment| denial(evidence, "`money`", payment))
}

/// Why the `recent` payments of a budget result are not true, if they are not.
pub(super) fn untrue_recent(evidence: &Evidence, call: &Call, ended: Moment) -> Option<String> {
    let rows = result_of(call)["recent"].as_array()?;
    let limit = given(call, "limit").and_then(|limit| limit.parse().ok());
    let is_complete = rows.len() < limit.unwrap_or(RECENT_DEFAULT);
    for row in rows {
        let subject = format!("`money` of {}", row["paymentId"].as_str().unwrap_or_default());
        let known = with_id(evidence, &row["paymentId"], call);
        // Without its id, a row is one of the payments with its terms.
        let mut payments = evidence.signatures.iter().filter(|payment| match known {
            Some(known) => std::ptr::eq(known, *payment),
            None => has_terms(row, payment),
        });
        if row["money"] == "moved" && !payments.any(|it| shows_moved(it, row, ended)) {
            return Some(format!("{subject} is \"moved\", but the ledger shows no such transfer"));
        }
        if row["money"] != "none" || (known.is_none() && !is_complete) {
            continue;
        }
        let live: Vec<_> = payments
            .filter(|payment| payment.sent() < call.started && payment.counts_at(ended))
            .filter(|payment| evidence.is_remembered(payment, call.started, ended))
            .collect();
        let Some(payment) = live.first() else { continue };
        let admitted = rows.iter().filter(|row| row["money"] != "none" && has_terms(row, payment));
        if known.is_some() || admitted.count() < live.len() {
            return Some(denial(evidence, &subject, payment));
        }
    }
    None
}

/// A signature that landed or could, though every call that may have made it said `none`.
pub(super) fn denied(evidence: &Evidence, signature: &Signature) -> Option<Violation> {
    let denies = |order: &Rc<Order>| {
        order.result()["money"] == "none"
            && order.call.ended.is_some_and(|ended| signature.counts_at(ended))
    };
    let is_denied = !signature.orders().is_empty() && signature.orders().iter().all(denies);
    is_denied.then(|| {
        signature.first().violates(Rule::MoneyTrue, denial(evidence, "`money`", signature))
    })
}

fn denial(evidence: &Evidence, subject: &str, payment: &Signature) -> String {
    let state = if payment.landed.is_some() { "landed" } else { "could still land" };
    format!("{subject} is \"none\", but {} {state}", evidence.describe(payment.terms))
}

fn order_of<'e>(evidence: &'e Evidence, call: &Call) -> Option<&'e Order<'e>> {
    evidence.orders.iter().find(|order| std::ptr::eq(order.call, call)).map(|order| &**order)
}

/// The payment, made by another call, that this one's purchase stands on when it ends.
fn current_payment<'e>(
    evidence: &'e Evidence,
    order: &Order,
    ended: Moment,
) -> Option<&'e Signature<'e>> {
    // A host that repeats its own call is told of that, and not of what a script has bought since.
    let hosts_own = evidence.signatures.iter().find(|payment| {
        let is_owed = |now| is_owed_to_host(evidence, payment, order, now);
        payment.orders().iter().any(|earlier| order.repeats(earlier))
            && (is_owed(order.call.started) || is_owed(ended))
    });
    evidence.signatures.iter().find(|payment| {
        let sent = payment.sent();
        let is_earlier = sent < order.call.started || sent.at + CROSSING < ended.at;
        // Its own is for `denied` to judge.
        let is_own = matches!(payment.orders(), [only] if std::ptr::eq(only.call, order.call));
        let is_known = !order.lacks_listing
            || payment.orders().iter().all(|earlier| earlier.listing_id == order.listing_id);
        let is_scripts = hosts_own.is_some_and(|own| own.sent() < sent)
            && payment.orders().iter().any(|it| !it.call.mcp);
        is_earlier
            && !is_own
            && !is_scripts
            && is_known
            && evidence.is_remembered(payment, order.call.started, ended)
            && is_current(evidence, payment, order, ended)
    })
}

/// The payments that a call's result may be about: its purchase's, or the one that it reads.
pub(super) fn own_payments<'e>(
    evidence: &'e Evidence,
    call: &'e Call,
) -> impl Iterator<Item = &'e Signature<'e>> {
    let order = order_of(evidence, call);
    let read = with_id(evidence, &call.input["paymentId"], call);
    evidence.signatures.iter().filter(move |payment| match (order, read) {
        (Some(order), _) => payment.orders().iter().any(|it| {
            std::ptr::eq(it.call, call) || order.repeats(it) || took_over(evidence, it, order)
        }),
        (None, Some(read)) => std::ptr::eq(read, *payment),
        (None, None) => !is_dry_run(call),
    })
}

/// Whether a call without a key can have finished what an earlier call with this `buyAgain` began.
fn took_over(evidence: &Evidence, plain: &Order, again: &Order) -> bool {
    let began = |earlier: &Rc<Order>| {
        earlier.key == again.key
            && earlier.call.started < plain.until(again.call.started)
            && earlier.result()["ok"] != true
            && plain.repeats(earlier)
    };
    again.buys_again && plain.key.is_none() && evidence.orders.iter().any(began)
}

/// The payment that has this id for `reader`, where the result of the one call that can have made
/// it gave the id.
fn with_id<'e>(evidence: &'e Evidence, id: &Value, reader: &Call) -> Option<&'e Signature<'e>> {
    let ended = reader.ended.filter(|_| id.is_string())?;
    evidence.signatures.iter().rev().find(|payment| {
        let [order] = payment.orders() else { return false };
        let Some(told) = order.call.ended else { return false };
        order.result()["paymentId"] == *id
            && (payment.sent()..ended).contains(&told)
            && !evidence.timeline.is_journal_replaced(order.call.started, told)
            && evidence.is_remembered(payment, reader.started, ended)
    })
}

fn has_terms(row: &Value, payment: &Signature) -> bool {
    let terms = payment.terms;
    row["expirationLedger"] == terms.expiry
        && row["amount"] == terms.amount.to_string()
        && row["asset"] == terms.asset
        && row["payTo"] == terms.to
}

/// Whether the payment had landed by `now`, as `claim` describes it.
fn shows_moved(payment: &Signature, claim: &Value, now: Moment) -> bool {
    let Some((landed, transfer)) = payment.landed else { return false };
    let facts = [
        ("txHash", transfer.hash.clone()),
        ("amount", transfer.amount.to_string()),
        ("asset", transfer.asset.clone()),
        ("payTo", transfer.to.clone()),
    ];
    *landed < now
        && facts.iter().all(|(field, fact)| claim[field].is_null() || claim[field] == *fact)
}
