//! The paid request and its aftermath. The seller says what it delivered; the ledger, what was paid.

use std::time::Duration;

use stellarsight_x402::{Code, Offer, Receipt, Rejection, classify_settle_failure, text};
use tokio::time::Instant;

use super::{Draft, sign::Signed};
use crate::{
    Event, Wallet,
    journal::{Answer, State, Turn},
    reconcile,
    seller::{Reply, Said, Seller},
};

/// How long the ledger is watched for a settlement that the seller reports: two ledger closes.
const CONFIRMATION_TIMEOUT: Duration = Duration::from_secs(10);

/// A payment on its way to the seller. It runs as its own task and keeps the purchase's turn.
pub(super) struct Sent {
    pub(super) wallet: Wallet,
    pub(super) signed: Signed,
    pub(super) seller: Seller,
    pub(super) draft: Draft,
    /// The caller's deadline, after which a busy seller is not asked again.
    pub(super) patience: Instant,
    pub(super) turn: Turn,
}

/// What the seller made of the payment.
enum Heard {
    Delivered,
    /// It asked for payment again, with this cause and on these other terms if it gave any.
    Refused {
        cause: Option<String>,
        new_terms: Option<String>,
    },
    Failed(Rejection),
}

impl Sent {
    pub(super) async fn deliver(mut self) -> Result<(), Rejection> {
        // The challenge's status is not the answer to the payment.
        self.draft.edit(|result| result.status = 0);
        let presentation = &self.signed.presentation;
        let reply = self.seller.present(&presentation.target, &presentation.payload, self.patience);
        let (heard, receipt) = match reply.await {
            Ok(reply) => self.take_in(reply),
            Err(rejection) => (Heard::Failed(rejection), Receipt::default()),
        };
        self.draft.hear(match &heard {
            Heard::Delivered => Ok(()),
            Heard::Refused { cause, .. } => Err(refusal(Code::SettleFailed, cause.as_deref())),
            Heard::Failed(rejection) => Err(rejection.clone()),
        });

        self.confirm(&receipt).await;
        let outcome = match heard {
            Heard::Delivered => Ok(()),
            Heard::Refused { cause, new_terms } => {
                let rejection = self.diagnose(cause.as_deref(), &receipt).await;
                Err(new_terms.iter().fold(rejection, |rejection, terms| rejection.and(terms)))
            }
            Heard::Failed(rejection) => Err(rejection),
        };
        if let Err(rejection) = &outcome {
            let status = self.draft.edit(|result| result.status);
            let id = self.signed.payment.id;
            self.warn_if(self.wallet.0.journal.record_refusal(id, rejection, status));
        }
        drop(self.turn);
        outcome
    }

    /// Stores an answer before anything else can go wrong.
    fn take_in(&self, reply: Reply) -> (Heard, Receipt) {
        let heard = match &reply.said {
            Said::Delivered => Heard::Delivered,
            Said::PaymentRequired => {
                Heard::Refused { cause: reply.stated_cause(), new_terms: self.new_terms(&reply) }
            }
            Said::Failed(rejection) => {
                let mut rejection = rejection.clone();
                if let Some(cause) = reply.stated_cause() {
                    rejection = rejection.and(&format!("It says {}.", text::quote(&cause)));
                }
                if matches!(reply.status, 400 | 422) {
                    rejection = rejection.and("A corrected request is a new purchase.");
                }
                Heard::Failed(rejection)
            }
        };
        let Reply { status, body, receipt, extensions, location, .. } = reply;
        let (answer, receipt) = (Answer { status, body, extensions }, receipt.unwrap_or_default());
        if matches!(heard, Heard::Delivered) {
            self.warn_if(self.wallet.0.journal.record_answer(self.signed.payment.id, &answer));
        }
        self.draft.edit(|result| {
            Answer { status: result.status, body: result.body, extensions: result.extensions } =
                answer;
            result.location = location;
            result.claimed_tx_hash =
                receipt.transaction.clone().filter(|_| result.tx_hash.is_none());
        });
        (heard, receipt)
    }

    /// Says what a second challenge asks, where the offer that was signed is no longer in it.
    fn new_terms(&self, reply: &Reply) -> Option<String> {
        let policy = self.wallet.policy();
        let signed = self.signed.payment.offer(policy);
        let offers: Vec<_> = reply.challenge().ok()?.offers(policy.network).flatten().collect();
        let changes = |offer: &&Offer| {
            (
                offer.asset != signed.asset,
                offer.pay_to != signed.pay_to,
                offer.amount != signed.amount,
            )
        };
        let nearest = offers.iter().min_by_key(changes)?;
        let show = |offer: &Offer| {
            let price = match policy.asset(&offer.asset) {
                Some(asset) => asset.show(offer.amount),
                None => format!("{} units of the token {}", offer.amount, offer.asset),
            };
            if nearest.pay_to == signed.pay_to {
                price
            } else {
                format!("{price} to {}", offer.pay_to)
            }
        };
        (changes(&nearest) != (false, false, false)).then(|| {
            format!("The seller now asks {}, in place of {}.", show(nearest), show(&signed))
        })
    }

    /// Asks the ledger once, and keeps asking where the seller reports a settlement.
    async fn confirm(&mut self, receipt: &Receipt) {
        let rpc = self.wallet.0.node.within(CONFIRMATION_TIMEOUT);
        let mut pauses = rpc.pauses();
        loop {
            let payment = &mut self.signed.payment;
            let asked =
                self.wallet.reconcile_one(rpc, payment, receipt.transaction.as_deref()).await;
            self.draft.edit(|result| result.show_payment(payment, self.wallet.policy()));
            let keep_asking = payment.tracing && receipt.reports_settlement();
            if asked.is_err() {
                pauses.back_off();
            }
            if !keep_asking || !pauses.wait().await {
                self.warn_if(asked);
                break;
            }
        }
        if self.signed.payment.state == State::Moved {
            self.draft.announce(&Event::Settled { tx_hash: self.signed.payment.tx_hash.clone() });
        }
    }

    /// Finds the code for a refused payment. Facilitators call most causes "simulation failed" and
    /// sellers may lie, so their words decide only where the ledger cannot be asked.
    async fn diagnose(&mut self, cause: Option<&str>, receipt: &Receipt) -> Rejection {
        let claim = cause.map_or(Code::SettleFailed, classify_settle_failure);
        let payment = &self.signed.payment;
        if let (State::Open, Some(envelope)) = (payment.state, self.signed.presentation.envelope())
        {
            let rpc = self.wallet.0.node.within(reconcile::TIMEOUT);
            match payment.authorization.obstacle(envelope, rpc).await {
                Err(_) => return refusal(claim, cause).and("The ledger could not be asked."),
                Ok(None) => {
                    return refusal(Code::SettleFailed, cause).and(unhindered(cause, receipt));
                }
                // The ledger has moved on since it was last asked.
                Ok(Some(found))
                    if matches!(found.code, Code::ReplayRejected | Code::AuthExpired) =>
                {
                    self.confirm(&Receipt::default()).await;
                    if self.signed.payment.state == State::Open {
                        return refusal(found.code, cause).and(&found.reason);
                    }
                }
                Ok(Some(found)) if found.code == Code::SignFailed => {
                    return refusal(Code::SettleFailed, cause).and(&found.reason);
                }
                Ok(Some(found)) => return refusal(found.code, cause).and(&found.reason),
            }
        }

        let payment = &self.signed.payment;
        let expiry = payment.authorization.expiration_ledger;
        let found_used = claim == Code::ReplayRejected
            || cause.is_some_and(|cause| cause.contains("simulation_failed"));
        match payment.state {
            State::Moved if self.signed.again || found_used => {
                refusal(Code::ReplayRejected, cause).and("The authorization was used already.")
            }
            State::Moved | State::Open => refusal(Code::SettleFailed, cause),
            State::Released | State::Untraceable => refusal(Code::AuthExpired, cause)
                .and(&format!("The authorization expired at ledger {expiry}.")),
        }
    }

    /// After sending, a failure to record or to ask must not cost the caller its answer.
    fn warn_if(&self, failed: Result<(), Rejection>) {
        if let Err(rejection) = failed {
            tracing::warn!(payment = %self.signed.payment.id, %rejection, "left to reconciliation");
        }
    }
}

fn refusal(code: Code, cause: Option<&str>) -> Rejection {
    code.because(match cause {
        Some(cause) => format!("The seller refused the payment, saying {}.", text::quote(cause)),
        None => "The seller asked for payment again, and gave no cause.".into(),
    })
}

/// What to add when the ledger would still take the payment that the seller refused.
fn unhindered(cause: Option<&str>, receipt: &Receipt) -> &'static str {
    match cause.unwrap_or_default() {
        _ if receipt.is_pending() => "The settlement is pending: the ledger does not show it yet.",
        cause if cause.contains("fee_exceeds_maximum") => {
            "The network fee is above the facilitator's own limit; the payer has the funds."
        }
        cause if cause.contains("expiration_too_far") => {
            "The facilitator finds the expiry too far ahead, so its RPC node trails ours."
        }
        _ => "The ledger shows nothing wrong with it.",
    }
}
