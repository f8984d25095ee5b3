//! Putting a verified payment on the ledger, in a transaction of the facilitator's own.

use std::time::{Duration, UNIX_EPOCH};

use stellar_xdr::{
    InnerTransactionResultResult, OperationBody, Preconditions, SorobanTransactionData, TimeBounds,
    Transaction, TransactionEnvelope, TransactionResultResult,
};
use stellarsight_stub_wire::{
    BazaarStatus, FacilitatorRequest, PaymentRequirements, Settled,
    stellar::{
        Keypair,
        rpc::{RpcError, Status, Submission},
        transaction,
    },
};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use crate::{
    Facilitator, Manner, Resources,
    channels::Channel,
    payment::Payment,
    refusal::{Refusal, UNEXPECTED_IN_SETTLE},
};

/// However long an offer allows, one settlement holds an account for no longer than this.
const PATIENCE_SECONDS_MAX: u64 = 300;
/// Two ledgers, so that one has closed after a transaction's time bound.
const EXPIRY_PROOF: Duration = Duration::from_secs(10);
/// Enough to outlast a ledger in which the account already has a transaction.
const SEND_ATTEMPTS_MAX: u32 = 7;
const SEND_PAUSE: Duration = Duration::from_secs(1);

/// How far a settlement has come.
#[derive(Clone, Debug)]
pub(crate) enum Progress {
    Verifying,
    Sent { hash: String },
    Settled { hash: String, listing: Option<BazaarStatus> },
    Failed { hash: Option<String>, refusal: Refusal },
}

impl Progress {
    pub(crate) fn is_final(&self) -> bool {
        matches!(self, Self::Settled { .. } | Self::Failed { .. })
    }
}

impl Facilitator {
    /// Settles to the end, whether or not anyone still waits for the answer.
    pub(crate) async fn carry_out(
        self,
        request: FacilitatorRequest,
        payment: Payment,
        progress: watch::Sender<Progress>,
    ) {
        let (payload, requirements) = (&request.payment_payload, &request.payment_requirements);
        let outcome = match self.land(&payment, requirements, &progress).await {
            Ok(hash) => {
                let payer = &payment.from.to_string();
                let settled = Settled { payload, requirements, payer, transaction: &hash };
                let listing = self.0.config.cataloguer.as_ref().and_then(|list| list(settled));
                Progress::Settled { hash, listing }
            }
            Err(refusal) => match &*progress.borrow() {
                Progress::Sent { hash } => Progress::Failed { hash: Some(hash.clone()), refusal },
                _ => Progress::Failed { hash: None, refusal },
            },
        };
        progress.send_replace(outcome);
    }

    async fn land(
        &self,
        payment: &Payment,
        terms: &PaymentRequirements,
        progress: &watch::Sender<Progress>,
    ) -> Result<String, Refusal> {
        let is_rail402 = self.0.config.manner == Manner::Rail402;
        let resources = self.verify_on_ledger(payment, terms, UNEXPECTED_IN_SETTLE).await?;
        let patience = Duration::from_secs(terms.max_timeout_seconds.min(PATIENCE_SECONDS_MAX));
        let busy = if is_rail402 { "channel_unavailable" } else { "signer_selection_failed" };
        let channel = timeout(patience, self.0.channels.borrow()).await;
        let mut channel = channel.map_err(|_| Refusal::settlement(busy))?;

        let unsigned = self.rebuild(payment, resources, patience);
        let (hash, sequence) = self.send(&mut channel, unsigned).await?;
        progress.send_replace(Progress::Sent { hash: hash.clone() });

        let patience = if is_rail402 { patience + EXPIRY_PROOF } else { patience };
        let status = self.0.rpc.wait_for(&hash, patience).await;
        if matches!(status, Ok(Status::Success | Status::Failed)) {
            channel.sequence = sequence.checked_add(1);
        }
        drop(channel);
        match status {
            Ok(Status::Success) => Ok(hash),
            _ if !is_rail402 => Err(Refusal::settlement("transaction_failed")),
            Ok(Status::NotFound) => Err(Refusal::settlement("transaction_expired")),
            Ok(Status::Failed) => {
                let cause = self.verify_on_ledger(payment, terms, UNEXPECTED_IN_SETTLE).await.err();
                Err(cause.unwrap_or_else(|| Refusal::code("invalid_transaction_state")))
            }
            Err(fault) => Err(Refusal::code(UNEXPECTED_IN_SETTLE).because(fault)),
        }
    }

    /// The payer's operation in a new transaction, which still lacks its source and sequence.
    fn rebuild(
        &self,
        payment: &Payment,
        resources: SorobanTransactionData,
        lifetime: Duration,
    ) -> Transaction {
        let call = OperationBody::InvokeHostFunction(payment.operation.clone());
        let mut tx = transaction::build(Default::default(), 0, vec![transaction::operation(call)]);
        let now = (self.0.config.clock)().duration_since(UNIX_EPOCH).unwrap_or_default();
        let max_time = (now + lifetime).as_secs().into();
        tx.cond = Preconditions::Time(TimeBounds { min_time: 0.into(), max_time });
        match self.0.config.resources {
            Resources::Simulated => transaction::with_resources(tx, resources),
            Resources::FromEnvelope => {
                Transaction { fee: payment.tx.fee, ext: payment.tx.ext.clone(), ..tx }
            }
        }
    }

    /// Gives the hash and the sequence number under which the network took the transaction.
    async fn send(
        &self,
        channel: &mut Channel<'_>,
        unsigned: Transaction,
    ) -> Result<(String, i64), Refusal> {
        let (config, rpc) = (&self.0.config, &self.0.rpc);
        let no_sponsor = || match config.manner {
            Manner::Rail402 => Refusal::settlement("sponsor_unavailable"),
            _ => Refusal::settlement("transaction_submission_failed"),
        };
        let unexpected = |fault| match fault {
            RpcError::NoAccount(_) => no_sponsor(),
            fault => Refusal::code(UNEXPECTED_IN_SETTLE).because(fault),
        };
        for _ in 0..SEND_ATTEMPTS_MAX {
            // Taken, so that after any doubt the next settlement asks the ledger again.
            let sequence = match channel.sequence.take() {
                Some(known) => known,
                None => rpc.next_sequence(channel.key.account_id()).await.map_err(unexpected)?,
            };
            let envelope = self.sign(unsigned.clone(), &channel.key, sequence);
            match rpc.send(&envelope).await.map_err(unexpected)? {
                Submission::Pending => {
                    let hash = transaction::hash(&envelope, &config.network);
                    return Ok((hex::encode(hash), sequence));
                }
                Submission::TryAgainLater => sleep(SEND_PAUSE).await,
                Submission::Refused(result) if is_stale_sequence(&result) => {}
                Submission::Refused(TransactionResultResult::TxInsufficientBalance) => {
                    return Err(no_sponsor());
                }
                Submission::Duplicate | Submission::Refused(_) => break,
            }
        }
        Err(Refusal::settlement("transaction_submission_failed"))
    }

    fn sign(&self, unsigned: Transaction, source: &Keypair, sequence: i64) -> TransactionEnvelope {
        let config = &self.0.config;
        let source_account = source.account_id().into();
        let tx = Transaction { source_account, seq_num: sequence.into(), ..unsigned };
        let signed = transaction::sign(tx, &[source], &config.network);
        match &config.fee_bump {
            Some(sponsor) => transaction::fee_bump(signed, sponsor, &config.network),
            None => TransactionEnvelope::Tx(signed),
        }
    }
}

fn is_stale_sequence(result: &TransactionResultResult) -> bool {
    match result {
        TransactionResultResult::TxFeeBumpInnerFailed(inner) => {
            inner.result.result == InnerTransactionResultResult::TxBadSeq
        }
        _ => *result == TransactionResultResult::TxBadSeq,
    }
}
