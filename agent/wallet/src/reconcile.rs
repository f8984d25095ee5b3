//! Asking the ledger what became of open payments.
//!
//! A live nonce proves that a payment moved. A missing one proves nothing, because the entry is
//! temporary: only the transfer events of every ledger in which the authorization could land can
//! prove it unused.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
    time::Duration,
};

use futures_util::{StreamExt, stream};
use stellarsight_x402::Rejection;

use crate::{
    Wallet,
    journal::{Payment, State, Verdict},
    stellar::{self, Rpc, RpcError},
};

/// For one round of reconciliation. What it leaves open, the next one takes up.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(10);

/// The RPC's limit on `getLedgerEntries`.
const KEYS_PER_LOOKUP: usize = 200;
/// The search starts this far before the ledger that we signed at, in case that was misreported.
const LEDGERS_OF_DOUBT: u32 = 12;
/// The RPC reads at most 10,000 ledgers for one `getEvents`.
const LEDGERS_PER_SEARCH_MAX: u32 = 2000;
/// A node that after a day is still a day's ledgers short of the signing one has been reset, as
/// testnet is. One that is less far behind only lags, whatever our clock says.
const RESET_AFTER_MS: i64 = 24 * 3600 * 1000;
const RESET_LEDGERS_MIN: u32 = 17_280;
/// The node may forget its oldest ledger just after naming it, but hardly twice in a row.
const SEARCH_RESTARTS_MAX: u32 = 2;
const LOOKUPS_AT_ONCE: usize = 8;

/// A payment whose transaction must be looked for, and where.
struct Suspect<'a> {
    payment: &'a Payment,
    moved: bool,
    ledgers: RangeInclusive<u32>,
}

/// What the transfer events of a range of ledgers showed.
#[derive(Default)]
struct Search {
    transactions: BTreeMap<i64, String>,
    /// The ledgers of which every transfer was examined.
    examined: Option<RangeInclusive<u32>>,
    /// The node has forgotten all ledgers before this one.
    oldest_ledger: u32,
}

impl Wallet {
    /// Asks the ledger about every undecided payment of this payer, and records what it proves.
    ///
    /// The wallet does this by itself before a budget refusal, on a repeat and in
    /// [`budget`](Self::budget).
    pub async fn reconcile(&self) -> Result<(), Rejection> {
        self.reconcile_all(self.0.node.within(TIMEOUT)).await
    }

    pub(crate) async fn reconcile_all(&self, rpc: Rpc<'_>) -> Result<(), Rejection> {
        let payments = self.0.journal.being_traced(self.policy().network, self.address()?)?;
        let mut outcome = Ok(());
        for batch in payments.chunks(KEYS_PER_LOOKUP) {
            outcome = outcome.and(self.reconcile_batch(rpc, batch).await);
        }
        outcome
    }

    /// Brings one payment up to date, trying first the transaction that the seller named.
    /// What was learned before an error is recorded too.
    pub(crate) async fn reconcile_one(
        &self,
        rpc: Rpc<'_>,
        payment: &mut Payment,
        claimed: Option<&str>,
    ) -> Result<(), Rejection> {
        if !payment.tracing {
            return Ok(());
        }
        if let Some(hash) = claimed {
            let authorization = &payment.authorization;
            let nonces = stellar::transaction_nonces(rpc, hash, &authorization.payer).await;
            if nonces.is_ok_and(|found| found.is_some_and(|n| n.contains(&authorization.nonce))) {
                *payment = self.0.journal.decide(payment.id, &Verdict::MovedIn(hash.into()))?;
                return Ok(());
            }
        }
        let asked = self.reconcile_batch(rpc, std::slice::from_ref(payment)).await;
        if let Some(updated) = self.0.journal.payment(payment.id)? {
            *payment = updated;
        }
        asked
    }

    async fn reconcile_batch(&self, rpc: Rpc<'_>, payments: &[Payment]) -> Result<(), Rejection> {
        let Some(first) = payments.first() else { return Ok(()) };
        let journal = &self.0.journal;
        rpc.check_network().await?;
        let authorizations = payments.iter().map(|payment| &payment.authorization);
        let live = stellar::nonces_live(rpc, &first.authorization.payer, authorizations).await?;

        let mut suspects = Vec::new();
        for payment in payments {
            let used_in = live.used.get(&payment.authorization.nonce);
            let moved = used_in.is_some() || payment.state == State::Moved;
            let expiry = payment.authorization.expiration_ledger;
            if moved && payment.state != State::Moved {
                journal.decide(payment.id, &Verdict::Moved { traceable: true })?;
            }
            if payment.first_ledger.saturating_sub(live.latest_ledger) > RESET_LEDGERS_MIN
                && self.0.clock.now_ms() - payment.created_ms > RESET_AFTER_MS
            {
                journal.decide(payment.id, &lost(moved))?;
            } else if moved || live.latest_ledger >= expiry {
                let ledgers = match used_in {
                    Some(Some(ledger)) => *ledger..=*ledger,
                    _ => payment.first_ledger.saturating_sub(LEDGERS_OF_DOUBT).max(1)..=expiry,
                };
                suspects.push(Suspect { payment, moved, ledgers });
            }
        }

        // A search that always fails must not keep every later payment undecided.
        let mut outcome = Ok(());
        for group in searchable_together(suspects) {
            let search = self.search(rpc, &group).await.unwrap_or_else(|failure| {
                outcome = Err(failure);
                Search::default()
            });
            for suspect in group {
                if let Some(verdict) = search.verdict(&suspect) {
                    journal.decide(suspect.payment.id, &verdict)?;
                }
            }
        }
        outcome
    }

    /// Matches the transfers to one payee with the nonces that their transactions consumed.
    async fn search(&self, rpc: Rpc<'_>, group: &[Suspect<'_>]) -> Result<Search, Rejection> {
        let mut search = Search::default();
        let Some(leader) = group.first() else { return Ok(search) };
        let like = &leader.payment.authorization;
        let mut first = *leader.ledgers.start();
        let last = group.iter().map(|suspect| *suspect.ledgers.end()).fold(first, u32::max);

        let mut restarts = 0;
        let transfers = loop {
            match stellar::transfers(rpc, like, first, last).await {
                // The RPC refuses a start outside the ledgers that it has.
                Err(RpcError::Refused(_)) if restarts < SEARCH_RESTARTS_MAX => restarts += 1,
                answer => break answer?,
            }
            let health = rpc.health().await?;
            search.oldest_ledger = health.oldest_ledger;
            first = first.max(health.oldest_ledger);
            if first > last.min(health.latest_ledger) {
                return Ok(search);
            }
        };

        let attributed = self.0.journal.hashes_near(leader.payment.id)?;
        let lookups = unexplained(transfers.hashes, &attributed).map(|hash| async move {
            stellar::transaction_nonces(rpc, &hash, &like.payer).await.map(|found| (hash, found))
        });
        let mut lookups = stream::iter(lookups.collect::<Vec<_>>()).buffered(LOOKUPS_AT_ONCE);
        let mut wanted: BTreeSet<_> = group.iter().map(|s| s.payment.authorization.nonce).collect();
        let mut is_whole = true;
        while !wanted.is_empty()
            && let Some(lookup) = lookups.next().await
        {
            // A node that lags behind the one that listed the event does not know the transaction.
            let Ok((hash, Some(nonces))) = lookup else {
                is_whole = false;
                continue;
            };
            for nonce in nonces.into_iter().filter(|nonce| wanted.remove(nonce)) {
                search.transactions.insert(nonce, hash.clone());
            }
        }
        search.examined = is_whole.then_some(first..=transfers.through_ledger);
        Ok(search)
    }
}

impl Search {
    /// `None` where a later search may know more.
    fn verdict(&self, Suspect { payment, moved, ledgers }: &Suspect<'_>) -> Option<Verdict> {
        if let Some(hash) = self.transactions.get(&payment.authorization.nonce) {
            return Some(Verdict::MovedIn(hash.clone()));
        }
        if self.oldest_ledger > *ledgers.end() {
            return Some(lost(*moved));
        }
        let examined = self.examined.as_ref().filter(|examined| examined.end() >= ledgers.end())?;
        let is_partly_forgotten = *examined.start() > payment.first_ledger;
        Some(if *moved || is_partly_forgotten { lost(*moved) } else { Verdict::Released })
    }
}

/// The verdict when the ledger has nothing more to tell.
fn lost(moved: bool) -> Verdict {
    if moved { Verdict::Moved { traceable: false } } else { Verdict::Untraceable }
}

/// Groups payments of one token to one payee in nearby ledgers: one search serves each group.
fn searchable_together(mut suspects: Vec<Suspect<'_>>) -> Vec<Vec<Suspect<'_>>> {
    let parties = |suspect: &Suspect<'_>| {
        let authorization = &suspect.payment.authorization;
        (authorization.asset.clone(), authorization.pay_to.clone())
    };
    suspects.sort_by_key(|suspect| (parties(suspect), *suspect.ledgers.start()));
    let mut groups: Vec<Vec<Suspect<'_>>> = Vec::new();
    for suspect in suspects {
        let joins = |leader: &Suspect<'_>| {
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

/// The transactions worth fetching. One whose only transfer is a payment that the journal has
/// already matched cannot hold another.
fn unexplained(hashes: Vec<String>, attributed: &BTreeSet<String>) -> impl Iterator<Item = String> {
    let mut transfers = BTreeMap::<String, usize>::new();
    for hash in hashes {
        *transfers.entry(hash).or_default() += 1;
    }
    transfers.retain(|hash, count| *count > 1 || !attributed.contains(hash));
    transfers.into_keys()
}

#[cfg(test)]
mod tests;
