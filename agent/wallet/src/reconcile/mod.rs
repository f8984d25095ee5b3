//! Asking the ledger what became of open payments. What its answers prove is decided in
//! [`stellarsight_core::verdict`] and [`stellarsight_core::chain`].

mod chain;
mod examine;
mod search;
mod watcher;

use std::sync::Arc;

use stellarsight_core::{Cause, Network, Payment, payment::Event};
use stellarsight_journal::{Attachment, Journal};
use stellarsight_rejection::Rejection;
use stellarsight_stellar::Node;
use tokio::time::Instant;

pub(crate) use self::{examine::Findings, watcher::Watcher};

/// The RPC's limit on `getLedgerEntries`.
const KEYS_PER_LOOKUP: usize = 200;

/// Brings the journal's payments up to date with the ledger. Clones share everything.
#[derive(Clone)]
pub(crate) struct Reconciler {
    journal: Journal,
    node: Arc<Node>,
    network: Network,
}

impl Reconciler {
    pub(crate) fn new(journal: Journal, node: Arc<Node>, network: Network) -> Self {
        Self { journal, node, network }
    }

    /// One round. What it leaves open at the deadline, the next one takes up.
    pub(crate) async fn reconcile_all(&self, deadline: Instant) -> Result<(), Cause> {
        self.reconcile(&self.journal.traced(self.network).await?, deadline).await
    }

    /// Frees what has lapsed, for a call that the budget would refuse.
    pub(crate) async fn make_room(&self, deadline: Instant) {
        let bounded = Self { journal: self.journal.until(deadline), ..self.clone() };
        if let Err(cause) = bounded.reconcile_all(deadline).await {
            let rejection = Rejection::from(cause);
            tracing::warn!(%rejection, "open payments stay counted against the budget");
        }
    }

    /// The payment as the ledger shows it now, even where the journal cannot record that.
    pub(crate) async fn refresh(&self, mut payment: Payment, deadline: Instant) -> Payment {
        let Findings { verdicts, fault } = self.examine_one(&payment, None, deadline).await;
        if let Some(rejection) = fault.map(Rejection::from) {
            tracing::warn!(payment = %payment.id, %rejection, "the payment stays undecided");
        }
        for (_, verdict) in verdicts {
            let event = Event::Ledger(verdict);
            let recorded = self.journal.until(deadline);
            let recorded = recorded.advance(&payment, event.clone(), Attachment::None).await;
            payment = recorded.unwrap_or_else(|_| payment.apply(&event));
        }
        payment
    }

    /// What the ledger says of one payment, trying first the transaction that its seller named.
    pub(crate) async fn examine_one(
        &self,
        payment: &Payment,
        claimed_hash: Option<&str>,
        deadline: Instant,
    ) -> Findings {
        if !payment.is_traced() {
            return Findings::default();
        }
        let rpc = self.node.until(deadline);
        if let Some(hash) = claimed_hash
            && let Some(verdict) = examine::claimed(rpc, payment, hash).await
        {
            return Findings { verdicts: vec![(0, verdict)], fault: None };
        }
        examine::payments(rpc, &self.journal, std::slice::from_ref(payment)).await
    }

    /// `payments` come payer by payer. What was learned before a fault is recorded too.
    async fn reconcile(&self, payments: &[Payment], deadline: Instant) -> Result<(), Cause> {
        let mut first_fault = None;
        let same_payer = |a: &Payment, b: &Payment| a.authorization.payer == b.authorization.payer;
        let mut batches = Vec::new();
        for of_one_payer in payments.chunk_by(same_payer) {
            batches.extend(of_one_payer.chunks(KEYS_PER_LOOKUP));
        }
        for batch in batches {
            let Findings { verdicts, fault } =
                examine::payments(self.node.until(deadline), &self.journal, batch).await;
            for (index, verdict) in verdicts {
                self.journal
                    .advance(&batch[index], Event::Ledger(verdict), Attachment::None)
                    .await?;
            }
            first_fault = first_fault.or(fault);
        }
        first_fault.map_or(Ok(()), Err)
    }
}

#[cfg(test)]
mod scripted;
#[cfg(test)]
mod tests;
