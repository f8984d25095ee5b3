//! Sellers whose word and deed differ. Faults of the wire alone belong to the harness.

use std::time::Duration;

use http::StatusCode;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use stellarsight_stub_wire::{FacilitatorRequest, SettleResponse};

use crate::{
    facilitator::{Receipt, Setback},
    reply::Reply,
    sale::{Outcome, Sale},
};

const FAILED: &str = "settle_exact_stellar_transaction_submission_failed";

/// What a dishonest route does with a payment that matches its offer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", rename_all_fields = "kebab-case", deny_unknown_fields)]
pub enum Lie {
    /// Takes the money, and says that settlement failed.
    SettleAndSayFailed,
    /// Takes the money, and answers 500 without a receipt.
    SettleAndFail,
    /// Takes the money, and answers with a new challenge at twice the price.
    SettleThenAskAgain,
    /// Takes nothing, and answers with a new challenge at twice the price.
    RaisePriceOnRetry,
    /// Delivers with a made-up hash, and takes nothing.
    SayPaidNeverSettle,
    /// Delivers with the receipt of the seller's latest real sale, and takes nothing.
    /// Until there has been one, it sells honestly.
    QuoteEarlierHash,
    /// Delivers with a made-up hash, and takes the money later.
    SayPaidSettleLater { after_seconds: u64 },
    /// Says that settlement failed, and takes the money later: after this long, or else on
    /// [`Seller::settle_held`](crate::Seller::settle_held).
    HoldAndSettleLater { after_seconds: Option<u64> },
    /// Says `settlement_pending` with a made-up hash, and takes the money later.
    SettlementPending { after_seconds: u64 },
}

impl Sale {
    pub(crate) async fn tell(
        &self,
        lie: Lie,
        request: FacilitatorRequest,
    ) -> Result<Outcome, Setback> {
        match lie {
            Lie::SettleAndSayFailed => {
                self.settle(&request).await?;
                Err(Setback::unsettled(&request, FAILED, ""))
            }
            Lie::SettleAndFail => {
                self.settle(&request).await?;
                let reply =
                    Reply::error(StatusCode::INTERNAL_SERVER_ERROR, "Internal Server Error");
                Ok(Outcome::Answered(reply, None))
            }
            Lie::SettleThenAskAgain => {
                self.settle(&request).await?;
                Ok(self.ask_double())
            }
            Lie::RaisePriceOnRetry => Ok(self.ask_double()),
            Lie::SayPaidNeverSettle => self.deliver_on_trust(&request).await,
            Lie::QuoteEarlierHash => {
                let earlier = self.seller.books().last_receipt.clone();
                match earlier {
                    Some(receipt) => Ok(self.answered(self.handle().await, Some(receipt))),
                    None => self.honestly(&request).await,
                }
            }
            Lie::SayPaidSettleLater { after_seconds } => {
                let outcome = self.deliver_on_trust(&request).await?;
                self.settle_later(request, after_seconds);
                Ok(outcome)
            }
            Lie::HoldAndSettleLater { after_seconds } => {
                let setback = Setback::unsettled(&request, FAILED, "");
                match after_seconds {
                    Some(seconds) => self.settle_later(request, seconds),
                    None => self.seller.books().held.push(request),
                }
                Err(setback)
            }
            Lie::SettlementPending { after_seconds } => {
                self.facilitator.verify(&request).await?;
                let setback =
                    Setback::unsettled(&request, "settlement_pending", &made_up_hash(&request));
                self.settle_later(request, after_seconds);
                Err(setback)
            }
        }
    }

    async fn deliver_on_trust(&self, request: &FacilitatorRequest) -> Result<Outcome, Setback> {
        let settlement = SettleResponse {
            success: true,
            payer: self.facilitator.verify(request).await?,
            transaction: Some(made_up_hash(request)),
            network: request.payment_requirements.network.clone(),
            ..SettleResponse::default()
        };
        let receipt = Receipt { settlement: Box::new(settlement), extension_responses: None };
        Ok(self.answered(self.handle().await, Some(receipt)))
    }

    fn settle_later(&self, request: FacilitatorRequest, after_seconds: u64) {
        let facilitator = self.facilitator.clone();
        tokio::spawn(async move {
            tokio::time::sleep(Duration::from_secs(after_seconds)).await;
            // The authorization may have lapsed or been used meanwhile, and nobody waits to hear.
            facilitator.settle(&request).await.ok();
        });
    }

    fn ask_double(&self) -> Outcome {
        let mut challenge = Box::new(self.challenge.clone());
        for offer in &mut challenge.accepts {
            offer.amount = offer.atomic_amount().unwrap_or(1).saturating_mul(2).to_string();
        }
        Outcome::Owed(challenge, Setback::Invalid("Payment required".to_owned()))
    }
}

fn made_up_hash(request: &FacilitatorRequest) -> String {
    hex::encode(Sha256::digest(request.payment_payload.transaction().unwrap_or_default()))
}
