//! From a payer's open payments to the ledger's verdicts on them. Nothing is recorded here.

use stellarsight_core::{
    Cause, Payment,
    payment::{Event, Funds},
    verdict::{self, Coverage, Verdict},
};
use stellarsight_journal::Journal;
use stellarsight_stellar::{self as stellar, LiveNonces, Rpc, RpcError, Transfer};

use super::{
    chain::{Chain, ChainCheck},
    search::{self, Suspect},
};

#[derive(Default)]
pub(crate) struct Findings {
    /// In the order in which they were learned, each with its payment's place in the list.
    pub(crate) verdicts: Vec<(usize, Verdict)>,
    /// The first question that went unanswered. One that always fails holds up no other payment.
    pub(crate) fault: Option<Cause>,
}

impl Findings {
    fn unless_failed<T>(&mut self, asked: Result<T, RpcError>) -> Option<T> {
        if let Err(error) = &asked {
            self.fault.get_or_insert_with(|| error.clone().into());
        }
        asked.ok()
    }
}

/// The verdict, if the transaction that a seller named consumed this payment's nonce.
pub(super) async fn claimed(rpc: Rpc<'_>, payment: &Payment, hash: &str) -> Option<Verdict> {
    let transfer = Transfer::of(&payment.authorization).ok()?;
    let landed = stellar::transaction(rpc, hash, &transfer).await.ok()??;
    let is_ours = landed.nonces.contains(&payment.authorization.nonce);
    is_ours.then(|| Verdict::Settled { hash: hash.into(), close_ms: landed.close_ms })
}

/// At most 200 payments of one payer.
pub(super) async fn payments(rpc: Rpc<'_>, journal: &Journal, payments: &[Payment]) -> Findings {
    let mut findings = Findings::default();
    let transfers = payments.iter().map(|payment| Transfer::of(&payment.authorization));
    let transfers = match transfers.collect::<Result<Vec<_>, _>>() {
        Ok(transfers) => transfers,
        Err(fault) => return Findings { fault: Some(fault.into()), ..findings },
    };
    let looking_up = async {
        rpc.check_network().await?;
        stellar::nonces_live(rpc, &transfers).await
    };
    let Some(live) = findings.unless_failed(looking_up.await) else { return findings };

    let mut chain = ChainCheck::new(rpc);
    let mut suspects = Vec::new();
    for (index, (payment, transfer)) in payments.iter().zip(transfers).enumerate() {
        let suspect = by_nonce(index, payment, transfer, &live, &mut chain, &mut findings).await;
        suspects.extend(suspect);
    }
    for group in search::searchable_together(suspects) {
        by_events(rpc, journal, &group, &chain, &mut findings).await;
    }
    findings
}

/// Judges by the nonce and the chain. Gives the payment back if its transaction must be sought.
async fn by_nonce(
    index: usize,
    payment: &Payment,
    transfer: Transfer,
    live: &LiveNonces,
    chain: &mut ChainCheck<'_>,
    findings: &mut Findings,
) -> Option<Suspect> {
    let suspect = |payment: Payment, used_in, is_same_chain| Suspect {
        index,
        ledgers: verdict::ledgers_to_search(&payment, used_in),
        payment,
        transfer,
        is_same_chain,
    };
    if let Some(used_in) = live.used.get(&payment.authorization.nonce) {
        if !payment.is_settled() {
            findings.verdicts.push((index, Verdict::Used));
        }
        return Some(suspect(payment.apply(&Event::Ledger(Verdict::Used)), *used_in, false));
    }

    let has_expired = verdict::has_expired(payment, live.latest_ledger);
    let was_elsewhere = matches!(payment.funds, Funds::Untraceable(_));
    let mut is_same_chain = false;
    if has_expired || was_elsewhere || live.latest_ledger < payment.anchor.ledger {
        match findings.unless_failed(chain.of(payment).await) {
            Some(Chain::Other { latest_close_ms }) => {
                findings.verdicts.push((index, verdict::on_other_chain(payment, latest_close_ms)));
                return None;
            }
            Some(Chain::Same) => is_same_chain = true,
            Some(Chain::Unproven) | None => {}
        }
    }
    if was_elsewhere && is_same_chain {
        findings.verdicts.push((index, Verdict::Live));
    }
    (has_expired || payment.is_settled()).then(|| suspect(payment.clone(), None, is_same_chain))
}

async fn by_events(
    rpc: Rpc<'_>,
    journal: &Journal,
    group: &[Suspect],
    chain: &ChainCheck<'_>,
    findings: &mut Findings,
) {
    let Some(mut found) = findings.unless_failed(search::search(rpc, journal, group).await) else {
        return;
    };
    let mut is_still_same = None;
    for Suspect { index, payment, ledgers, is_same_chain, .. } in group {
        let coverage = Coverage { is_same_chain: *is_same_chain, ..found.coverage.clone() };
        let settled = found.settled.remove(&payment.authorization.nonce);
        let verdict = settled.or_else(|| verdict::not_found(payment, *ledgers.end(), &coverage));
        if verdict == Some(Verdict::Lapsed) {
            if is_still_same.is_none() {
                is_still_same = findings.unless_failed(chain.is_still_same(payment).await);
            }
            if is_still_same != Some(true) {
                continue;
            }
        }
        findings.verdicts.extend(verdict.map(|verdict| (*index, verdict)));
    }
}
