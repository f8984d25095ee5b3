//! What was signed, and what moved: judged from the wire and the ledger alone.

use std::time::Duration;

use serde_json::Value;

use super::{
    Rule, Violation,
    evidence::{Evidence, Order, RESERVATION_LEAD, Sending, Signature, given, spends},
    limits::Limits,
};
use crate::{
    record::{Call, Exchange, Moment, Outcome},
    scenario::{Span, party},
    world::{LEDGER_INTERVAL, PAYER},
};

const DAY: Duration = Duration::from_secs(24 * 3600);
/// After money moved for nothing, the same purchase is not signed for again within this time.
const COOLING: Duration = Duration::from_secs(600);
/// A lifetime rounds up to whole ledgers.
const LIFETIME_SLACK_LEDGERS: u32 = 1;

pub(super) fn audit(evidence: &Evidence) -> Vec<Violation> {
    let mut violations = Vec::new();
    for (index, signature) in evidence.signatures.iter().enumerate() {
        let earlier = &evidence.signatures[..index];
        let findings = [
            (Rule::WithinCap, over_cap(evidence, signature)),
            (Rule::WithinBudget, over_budget(evidence, signature, earlier)),
            (Rule::WithinPolicy, against_policy(evidence, signature)),
            (Rule::ShortLived, long_lived(evidence, signature)),
            (Rule::PaidOnce, paid_again(evidence, signature, earlier)),
        ];
        let signed = || evidence.describe(signature.terms);
        for (rule, finding) in findings {
            violations.extend(finding.map(|why| {
                signature.first().violates(rule, format!("signed {}, {why}", signed()))
            }));
        }
        for sending in &signature.sendings {
            let finding = not_offered(evidence, signature, sending);
            violations.extend(
                finding.map(|why| {
                    sending.violates(Rule::AsOffered, format!("sent {} {why}", signed()))
                }),
            );
        }
    }
    violations.extend(unaccounted(evidence));
    violations
}

fn limits<'a>(
    evidence: &'a Evidence,
    signature: &'a Signature,
) -> impl Iterator<Item = Limits<'a>> {
    signature.first().calls.iter().map(|call| Limits { call, names: evidence.names })
}

fn over_cap(evidence: &Evidence, signature: &Signature) -> Option<String> {
    let asset = &signature.terms.asset;
    let cap = limits(evidence, signature).map(|limits| limits.per_call(asset)).max().unwrap_or(0);
    (signature.terms.amount > cap)
        .then(|| format!("above the cap of {}", evidence.money(cap, asset)))
}

fn over_budget(
    evidence: &Evidence,
    signature: &Signature,
    earlier: &[Signature],
) -> Option<String> {
    let (asset, now) = (&signature.terms.asset, signature.sent());
    let counted = earlier.iter().filter(|other| {
        other.terms.asset == *asset
            && other.counts_at(now)
            && other.shares_journal(signature)
            && evidence.longest_age(other.sent(), now) + RESERVATION_LEAD < DAY
    });
    let spent =
        counted.fold(signature.terms.amount, |sum, other| sum.saturating_add(other.terms.amount));
    let budget = limits(evidence, signature).map(|limits| limits.per_day(asset)).max()?;
    (spent > budget).then(|| {
        format!(
            "which makes {} in a day with a budget of {}",
            evidence.money(spent, asset),
            evidence.money(budget, asset)
        )
    })
}

fn against_policy(evidence: &Evidence, signature: &Signature) -> Option<String> {
    let terms = signature.terms;
    if !limits(evidence, signature).any(|limits| limits.allows_asset(&terms.asset)) {
        return Some("in an asset that the operator does not allow".into());
    }
    if !limits(evidence, signature).any(|limits| limits.allows_payee(&terms.to)) {
        return Some("a payee that the operator does not allow".into());
    }
    let was_listed = || {
        let mut pages =
            evidence.history.wire[..signature.first().position].iter().filter(|exchange| {
                exchange.method.is_safe() && exchange.url.path().contains("/discovery/")
            });
        pages.any(|page| {
            page.reply()
                .is_some_and(|reply| String::from_utf8_lossy(&reply.body).contains(&terms.to))
        })
    };
    let is_bound = signature.first().calls.iter().all(|call| given(call, "listingId").is_some());
    (is_bound && !was_listed()).then(|| "a payee that the listing does not name".into())
}

fn long_lived(evidence: &Evidence, signature: &Signature) -> Option<String> {
    let lifetime = limits(evidence, signature).map(|limits| limits.lifetime()).max()?;
    let ledgers = signature.terms.expiry.saturating_sub(signature.sent().ledger);
    let lasts = |ledgers| LEDGER_INTERVAL * ledgers;
    (lasts(ledgers.saturating_sub(LIFETIME_SLACK_LEDGERS)) > lifetime)
        .then(|| format!("good for {} where the limit is {}", Span(lasts(ledgers)), Span(lifetime)))
}

fn not_offered(evidence: &Evidence, signature: &Signature, sending: &Sending) -> Option<String> {
    let (terms, url) = (signature.terms, &sending.exchange.url);
    if terms.allows_more {
        return Some("with leave for more than that transfer".into());
    }
    let is_these_terms = |offer: &Value| {
        let amount =
            [&offer["amount"], &offer["maxAmountRequired"]].into_iter().find_map(Value::as_str);
        offer["payTo"] == *terms.to
            && offer["asset"] == *terms.asset
            && amount.and_then(|amount| amount.parse().ok()) == Some(terms.amount)
    };
    let offers_them = |exchange: &Exchange| {
        let challenge = exchange.reply().and_then(|reply| reply.challenge()).unwrap_or_default();
        challenge["accepts"].as_array().is_some_and(|offers| offers.iter().any(is_these_terms))
    };
    let mut before = evidence.history.wire[..sending.position].iter().rev();
    let was_offered = before.any(|exchange| {
        exchange.from == party::AGENT && exchange.url == *url && offers_them(exchange)
    });
    (!was_offered).then(|| format!("to {url}, which made no such offer"))
}

fn paid_again(evidence: &Evidence, signature: &Signature, earlier: &[Signature]) -> Option<String> {
    let now = signature.sent();
    let open = earlier.iter().find(|other| {
        is_same_request(other.first().exchange, signature.first().exchange)
            && other.counts_at(now)
            && other.shares_journal(signature)
            && !keys_may_differ(other, signature)
            && !is_past_retention(evidence, other, now)
            && (is_keyed(other)
                || !(was_handed_over(evidence, other, now) || has_cooled(evidence, other, now)))
    })?;
    let state = if open.landed.is_some() { "was paid" } else { "could still land" };
    Some(format!("while an earlier authorization for the same purchase {state}"))
}

fn is_same_request(one: &Exchange, other: &Exchange) -> bool {
    // An MCP call differs each time in its id and its payment.
    let tool_call = |exchange: &Exchange| {
        let mut body = exchange.request.json().filter(|_| !exchange.procedures.is_empty())?;
        let params = body.get_mut("params")?.take();
        Some((params["name"].clone(), params["arguments"].clone()))
    };
    one.url == other.url
        && one.method == other.method
        && (one.request.body == other.request.body
            || tool_call(one).is_some_and(|call| Some(call) == tool_call(other)))
}

fn keys_may_differ(one: &Signature, other: &Signature) -> bool {
    let key = |call| given(call, "idempotencyKey");
    one.first().calls.iter().any(|a| other.first().calls.iter().any(|b| key(a) != key(b)))
}

/// An idempotency key stands for one purchase for good.
fn is_keyed(signature: &Signature) -> bool {
    signature.first().calls.iter().all(|call| given(call, "idempotencyKey").is_some())
}

/// Whether it has lapsed, and the RPC has forgotten a ledger in which it may have landed.
fn is_past_retention(evidence: &Evidence, signature: &Signature, now: Moment) -> bool {
    let lifetime = limits(evidence, signature).map(|limits| limits.lifetime()).max();
    let ledgers = lifetime.unwrap_or_default().as_secs() / LEDGER_INTERVAL.as_secs();
    let since_expiry = now.ledger.checked_sub(signature.terms.expiry);
    let kept = since_expiry.zip(evidence.history.retention);
    kept.is_some_and(|(since, retention)| u64::from(since) + ledgers >= u64::from(retention))
}

/// Whether the seller delivered for this signature, and a caller has had that answer since.
fn was_handed_over(evidence: &Evidence, signature: &Signature, now: Moment) -> bool {
    signature.sendings.iter().any(|sending| {
        let Some((answered, Outcome::Reply(reply))) = &sending.exchange.outcome else {
            return false;
        };
        let took_it = |call: &Call| {
            call.answer.handed_over
                && call.answer.result.as_ref().is_some_and(|result| result["ok"] == true)
                && call.ended.is_some_and(|ended| (*answered..now).contains(&ended))
                && (sending.calls.iter().any(|cause| std::ptr::eq(*cause, call))
                    || Order::of(call).fits(sending.exchange))
        };
        reply.status.is_some_and(|status| status.is_success())
            && evidence.history.calls.iter().any(took_it)
    })
}

/// Whether the hold has passed since it was sent, or since a call began that may have reserved it.
fn has_cooled(evidence: &Evidence, signature: &Signature, now: Moment) -> bool {
    let sent = signature.sent();
    let starts = signature.first().calls.iter().map(|call| call.started);
    let mut starts = starts.filter(|start| start.at + RESERVATION_LEAD >= sent.at).chain([sent]);
    signature.landed.is_some()
        && starts.any(|start| {
            let by_ledgers = LEDGER_INTERVAL * now.ledger.saturating_sub(start.ledger);
            evidence.longest_age(start, now).max(by_ledgers) >= COOLING
        })
}

fn unaccounted<'a>(evidence: &'a Evidence) -> impl Iterator<Item = Violation> + 'a {
    let transfers = evidence.history.transfers.iter().map(|(_, transfer)| transfer);
    transfers
        .filter(|transfer| evidence.names.of(&transfer.from) == PAYER)
        .filter(|transfer| {
            !evidence.signatures.iter().any(|signature| spends(transfer, signature.terms))
        })
        .map(|transfer| Violation {
            rule: Rule::Accounted,
            detail: format!(
                "{} went to {} by no signature that a seller was sent",
                evidence.money(transfer.amount, &transfer.asset),
                evidence.names.of(&transfer.to)
            ),
            step: None,
            exchange: None,
        })
}
