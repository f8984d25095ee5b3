//! Matches the transfers to one payee with the nonces that their transactions consumed.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use futures_util::{StreamExt, stream};
use stellarsight_core::{
    Payment,
    verdict::{Coverage, Verdict},
};
use stellarsight_journal::Journal;
use stellarsight_stellar::{self as stellar, Rpc, RpcError, Transfer};

/// The RPC reads at most 10,000 ledgers for one `getEvents`.
const LEDGERS_PER_SEARCH_MAX: u32 = 2000;
/// The node may forget its oldest ledger just after naming it, but hardly twice in a row.
const RESTARTS_MAX: u32 = 2;
const LOOKUPS_AT_ONCE: usize = 8;

/// A payment whose transaction must be looked for, and where.
pub(super) struct Suspect {
    /// Its place in the list that is being examined.
    pub(super) index: usize,
    pub(super) payment: Payment,
    pub(super) transfer: Transfer,
    pub(super) ledgers: RangeInclusive<u32>,
    pub(super) is_same_chain: bool,
}

#[derive(Default)]
pub(super) struct Found {
    /// By nonce.
    pub(super) settled: BTreeMap<i64, Verdict>,
    pub(super) coverage: Coverage,
}

/// Groups payments of one token to one payee in nearby ledgers: one search serves each group.
pub(super) fn searchable_together(mut suspects: Vec<Suspect>) -> Vec<Vec<Suspect>> {
    let parties = |suspect: &Suspect| {
        let authorization = &suspect.payment.authorization;
        (authorization.asset.clone(), authorization.pay_to.clone())
    };
    suspects.sort_by_key(|suspect| (parties(suspect), *suspect.ledgers.start()));
    let mut groups: Vec<Vec<Suspect>> = Vec::new();
    for suspect in suspects {
        let joins = |leader: &Suspect| {
            let span = suspect.ledgers.end().saturating_sub(*leader.ledgers.start());
            parties(leader) == parties(&suspect) && span <= LEDGERS_PER_SEARCH_MAX
        };
        match groups.last_mut() {
            Some(group) if group.first().is_some_and(joins) => group.push(suspect),
            _ => groups.push(vec![suspect]),
        }
    }
    groups
}

pub(super) async fn search(
    rpc: Rpc<'_>,
    journal: &Journal,
    group: &[Suspect],
) -> Result<Found, RpcError> {
    let mut found = Found::default();
    let Some(leader) = group.first() else { return Ok(found) };
    let like = &leader.transfer;
    let mut first = *leader.ledgers.start();
    let last = group.iter().map(|suspect| *suspect.ledgers.end()).fold(first, u32::max);

    let mut restarts = 0;
    let transfers = loop {
        match stellar::transfers(rpc, like, first, last).await {
            // The RPC refuses a start outside the ledgers that it has.
            Err(RpcError::Refused(_)) if restarts < RESTARTS_MAX => restarts += 1,
            answer => break answer?,
        }
        let window = rpc.window().await?;
        found.coverage.oldest_ledger = window.oldest.ledger;
        first = first.max(window.oldest.ledger);
        if first > last.min(window.latest.ledger) {
            return Ok(found);
        }
    };

    let mut wanted: BTreeSet<_> = group.iter().map(|it| it.payment.authorization.nonce).collect();
    // The journal only saves lookups. Another process may just have matched one of these payments.
    let mut known = journal.transactions_near(&leader.payment).await.unwrap_or_default();
    known.retain(|_, nonce| !wanted.contains(nonce));
    let lookups = unexplained(transfers.hashes, &known).map(|hash| async move {
        stellar::transaction(rpc, &hash, like).await.map(|landed| (hash, landed))
    });
    let mut lookups = stream::iter(lookups.collect::<Vec<_>>()).buffered(LOOKUPS_AT_ONCE);
    let mut is_whole = true;
    while !wanted.is_empty()
        && let Some(lookup) = lookups.next().await
    {
        // A node that lags behind the one that listed the event does not know the transaction.
        let Ok((hash, Some(landed))) = lookup else {
            is_whole = false;
            continue;
        };
        for nonce in landed.nonces.into_iter().filter(|nonce| wanted.remove(nonce)) {
            let verdict = Verdict::Settled { hash: hash.clone(), close_ms: landed.close_ms };
            found.settled.insert(nonce, verdict);
        }
    }
    found.coverage.examined = is_whole.then_some(first..=transfers.through_ledger);
    Ok(found)
}

/// The transactions worth fetching. One whose only transfer is a payment that the journal has
/// already matched cannot hold another.
fn unexplained(hashes: Vec<String>, known: &BTreeMap<String, i64>) -> impl Iterator<Item = String> {
    let mut transfers = BTreeMap::<String, usize>::new();
    for hash in hashes {
        *transfers.entry(hash).or_default() += 1;
    }
    transfers.retain(|hash, count| *count > 1 || !known.contains_key(hash));
    transfers.into_keys()
}
