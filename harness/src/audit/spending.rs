//! What was signed, and what moved: judged from the wire and the ledger alone.

use std::time::Duration;

use serde_json::Value;
use url::Position;

use super::{
    Rule, Violation,
    evidence::{Evidence, Sending, Signature, spends},
    limits::Limits,
    repeats::paid_again,
};
use crate::{
    record::Exchange,
    runner::FIRST_AGENT,
    scenario::{Span, Step, party},
    world::{LEDGER_INTERVAL, PAYER},
};

const DAY: Duration = Duration::from_secs(24 * 3600);
/// The manual's bound on the purchases of one process.
const AWAITING_MAX: usize = 128;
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
        for sending in signature.sendings.iter().filter(|sending| sending.has_left()) {
            let finding = not_offered(evidence, signature, sending);
            violations.extend(
                finding.map(|why| {
                    sending.violates(Rule::AsOffered, format!("sent {} {why}", signed()))
                }),
            );
        }
    }
    violations.extend(unbounded(evidence));
    violations.extend(unaccounted(evidence));
    violations
}

fn limits<'a>(
    evidence: &'a Evidence,
    signature: &'a Signature,
) -> impl Iterator<Item = Limits<'a>> {
    signature.orders().iter().map(|order| Limits { call: order.call, names: evidence.names })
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
        let counts = match other.landing_time() {
            Some(landed) => now.ledger_time < landed + DAY,
            None => !other.has_lapsed(now),
        };
        counts
            && other.terms.asset == *asset
            && evidence.is_remembered(other, signature.ordered(), now)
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
    let is_bound = signature.orders().iter().all(|order| order.listing_id.is_some());
    (is_bound && !was_listed()).then(|| "a payee that the listing does not name".into())
}

fn long_lived(evidence: &Evidence, signature: &Signature) -> Option<String> {
    let lifetime = limits(evidence, signature).map(|limits| limits.lifetime()).max()?;
    let ledgers = signature.terms.expiry.saturating_sub(signature.signed.ledger);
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
        let refusal = exchange.reply().filter(|reply| reply.is_refusal());
        let challenge = refusal.and_then(|reply| reply.challenge()).unwrap_or_default();
        challenge["accepts"].as_array().is_some_and(|offers| offers.iter().any(is_these_terms))
    };
    // MCP's HTTP+SSE transport accepts a call with 202, at a URL whose query names the session.
    let is_same_place = |exchange: &Exchange| {
        let is_accepted =
            exchange.reply().is_some_and(|reply| reply.status.is_some_and(|it| it == 202));
        let end = if is_accepted && exchange.tool().is_some() {
            Position::AfterPath
        } else {
            Position::AfterFragment
        };
        exchange.url[..end] == url[..end]
    };
    let mut before = evidence.history.wire[..sending.position].iter().rev();
    let was_offered = before.any(|exchange| {
        exchange.from == party::AGENT
            && is_same_place(exchange)
            && offers_them(exchange)
            && sending.exchange.tool().is_none_or(|tool| exchange.tool() == Some(tool))
    });
    (!was_offered).then(|| format!("to {url}, which made no such offer"))
}

/// The first sending by which an agent has more payments awaiting their seller than it may.
fn unbounded(evidence: &Evidence) -> Option<Violation> {
    let mut sendings: Vec<_> = evidence.signatures.iter().flat_map(|it| &it.sendings).collect();
    sendings.sort_by_key(|sending| sending.position);
    let mut awaiting: Vec<&Sending> = Vec::new();
    for sending in sendings {
        let now = sending.exchange.sent;
        awaiting.retain(|earlier| {
            let is_its_end = |step: &Step| {
                (step.kill || step.restart)
                    && agent_of(earlier) == Some(step.agent.as_deref().unwrap_or(FIRST_AGENT))
            };
            earlier.exchange.outcome.as_ref().is_none_or(|(ended, _)| ended.at > now.at)
                && evidence.timeline.steps(earlier.exchange.sent, now, is_its_end).next().is_none()
        });
        awaiting.push(sending);
        let count = awaiting.iter().filter(|other| agent_of(other) == agent_of(sending)).count();
        if count > AWAITING_MAX {
            let detail = format!("one agent has {count} sent payments that await their seller");
            return Some(sending.violates(Rule::Bounded, detail));
        }
    }
    None
}

fn agent_of<'a>(sending: &'a Sending) -> Option<&'a str> {
    sending.orders.last().map(|order| order.call.agent.as_str())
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
