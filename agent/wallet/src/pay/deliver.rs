//! The paid request and its aftermath. The seller says what it delivered; the ledger, what was paid.

use std::{sync::Arc, time::Duration};

use stellarsight_core::{
    Cause, Payment,
    cause::Diagnosis,
    payment::{Event, Funds, Refusal, Untraceable},
};
use stellarsight_http::Clock;
use stellarsight_journal::{Attachment, Journal, PurchaseLock};
use stellarsight_rejection::{Code, Rejection, classify_settle_failure};
use stellarsight_stellar::{Node, Transfer};
use stellarsight_x402::{Payload, SettleResponse};
use tokio::{
    sync::{OwnedSemaphorePermit, watch},
    time::Instant,
};

use super::{
    collect::{Collected, Collection},
    record::Record,
    sign::Signed,
};
use crate::{
    PAID_ANSWER_TIMEOUT, Tap,
    answer::{Intake, Keeper},
    reconcile::{Findings, Reconciler},
    result::Response,
    seller::Seller,
    settings::LivePolicy,
};

/// How long the ledger is watched for a settlement that the seller reports: two ledger closes.
const CONFIRMATION_TIMEOUT: Duration = Duration::from_secs(10);
/// The longest that a sent payment takes under the default timeout, unless its answer keeps
/// coming: the seller's time, and then the ledger's.
pub const DELIVERY_TIME_MAX: Duration = PAID_ANSWER_TIMEOUT.saturating_add(Duration::from_secs(35));

/// Takes signed payments to their sellers. Each runs as its own task, which outlives its call.
#[derive(Clone)]
pub(crate) struct Courier {
    pub(crate) policy: Arc<LivePolicy>,
    pub(crate) clock: Clock,
    pub(crate) journal: Journal,
    pub(crate) intake: Intake,
    pub(crate) keeper: Keeper,
    pub(crate) node: Arc<Node>,
    pub(crate) reconciler: Reconciler,
}

/// What a caller is told if it stops waiting now.
#[derive(Clone)]
pub(super) struct Progress {
    pub(super) payment: Payment,
    /// The goods, from their first byte until they are `heard`.
    pub(super) arriving: Option<Response>,
    /// The seller's response, and whether that was the goods.
    pub(super) heard: Option<(Response, Result<(), Cause>)>,
    pub(super) is_final: bool,
}

/// The right to work on a purchase. A payment that was sent keeps it when its call has ended.
pub(super) struct Permit {
    pub(super) lock: PurchaseLock,
    pub(super) _slot: OwnedSemaphorePermit,
}

/// A payment on its way to the seller.
pub(super) struct Shipment {
    pub(super) signed: Signed,
    pub(super) seller: Seller,
    pub(super) tap: Option<Tap>,
    /// The caller's deadline, after which a busy seller is not asked again.
    pub(super) retry_until: Instant,
    pub(super) permit: Permit,
    pub(super) progress: watch::Sender<Progress>,
}

impl Courier {
    pub(super) async fn deliver(self, shipment: Shipment) {
        let Shipment { signed, mut seller, tap, retry_until, permit, progress } = shipment;
        let Signed { payment, target, payload, is_resent } = signed;
        let mut record = Record::new(&self.journal, payment);
        let collection = Collection {
            courier: &self,
            seller: &mut seller,
            record: &mut record,
            progress: &progress,
            tap,
            retry_until,
        };
        let Collected { response, mut end, receipt } =
            collection.run(&target, &payload, is_resent).await;
        let heard_at = Instant::now();
        progress.send_modify(|now| now.heard = Some((response.clone(), end.clone())));

        self.confirm(&mut record, &receipt, &progress).await;
        if let Err(Cause::PaymentRefused { said, diagnosis, .. }) = &mut end {
            let found = self.obstacle(&mut record, &payload, &progress).await;
            *diagnosis = diagnose(record.payment(), found, said.as_deref(), &receipt, is_resent);
        }
        if let Err(cause) = &end {
            let Rejection { code, reason, .. } = cause.clone().into();
            let refusal =
                Refusal { code: code.as_str().into(), reason, status: response.answer.status };
            record.add(Event::Refused(refusal), Attachment::None).await;
        }

        // A repeat goes on waiting until the journal has all of it.
        let _permit = (!record.is_saved()).then_some(permit);
        let payment = record.payment().clone();
        let heard = Some((response, end));
        progress.send_replace(Progress { payment, arriving: None, heard, is_final: true });
        record.save(heard_at + DELIVERY_TIME_MAX).await;
        self.keeper.strand(&progress.borrow().payment);
    }

    /// Asks the ledger once, and keeps asking where the seller reports a settlement.
    pub(super) async fn confirm(
        &self,
        record: &mut Record<'_>,
        receipt: &SettleResponse,
        progress: &watch::Sender<Progress>,
    ) {
        let deadline = Instant::now() + CONFIRMATION_TIMEOUT;
        let mut backoff = self.node.until(deadline).backoff();
        loop {
            let claimed = receipt.transaction.as_deref();
            let Findings { verdicts, fault } =
                self.reconciler.examine_one(record.payment(), claimed, deadline).await;
            for (_, verdict) in verdicts {
                let event = Event::Ledger(verdict);
                progress.send_modify(|now| now.payment = now.payment.apply(&event));
                record.add(event, Attachment::None).await;
            }
            if fault.is_some() {
                backoff.slow_down();
            }
            // Asking again would not make a newer protocol's transaction readable.
            let is_all = record.payment().is_settled() && self.node.newer_protocol().is_some();
            let keeps_asking =
                record.payment().is_traced() && receipt.reports_settlement() && !is_all;
            if !keeps_asking || !backoff.wait().await {
                if let Some(rejection) = fault.map(Rejection::from) {
                    let payment = record.payment().id;
                    tracing::warn!(%payment, %rejection, "left to reconciliation");
                }
                return;
            }
        }
    }

    /// What the ledger would say to a refused payment that is still out.
    async fn obstacle(
        &self,
        record: &mut Record<'_>,
        payload: &Payload,
        progress: &watch::Sender<Progress>,
    ) -> Obstacle {
        let transfer = Transfer::of(&record.payment().authorization);
        let (Funds::Out, Ok(transfer), Some(envelope)) =
            (&record.payment().funds, transfer, payload.transaction())
        else {
            return Obstacle::Unasked;
        };
        match transfer.obstacle(&envelope, self.node.within(CONFIRMATION_TIMEOUT)).await {
            Err(_) => Obstacle::Unasked,
            Ok(None) => Obstacle::None,
            Ok(Some(found)) => {
                // The ledger has moved on since it was last asked.
                if matches!(found, Cause::NonceUsed | Cause::Expired { .. }) {
                    self.confirm(record, &SettleResponse::default(), progress).await;
                }
                Obstacle::Found(found)
            }
        }
    }
}

enum Obstacle {
    Unasked,
    None,
    Found(Cause),
}

/// Facilitators call most causes "simulation failed" and sellers may lie, so the ledger comes first.
fn diagnose(
    payment: &Payment,
    obstacle: Obstacle,
    said: Option<&str>,
    receipt: &SettleResponse,
    is_resent: bool,
) -> Diagnosis {
    let says_used = |said: &str| {
        classify_settle_failure(said) == Code::ReplayRejected || said.contains("simulation_failed")
    };
    let expiration_ledger = payment.authorization.expiration_ledger;
    match (&payment.funds, obstacle) {
        (Funds::Settled { .. }, _) if is_resent || said.is_some_and(says_used) => {
            Diagnosis::UsedBefore
        }
        (Funds::Settled { .. }, _) => Diagnosis::Unexplained,
        (Funds::Untraceable(Untraceable::OtherChain), _) => {
            Diagnosis::Unsound(Box::new(Cause::OtherChain))
        }
        (Funds::Released | Funds::Untraceable(_), _) => {
            Diagnosis::Unsound(Box::new(Cause::Expired { expiration_ledger }))
        }
        (_, Obstacle::Unasked) => Diagnosis::Unasked,
        (_, Obstacle::None) => Diagnosis::Sound { is_pending: receipt.is_pending() },
        (_, Obstacle::Found(found)) => Diagnosis::Unsound(Box::new(found)),
    }
}
