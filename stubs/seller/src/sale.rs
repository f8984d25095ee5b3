//! One sale, from the request to its outcome, for HTTP and MCP alike.

use std::sync::Arc;

use http::StatusCode;
use stellarsight_stub_wire::{FacilitatorRequest, PaymentPayload, PaymentRequired, X402_VERSION};

use crate::{
    Manner, Seller,
    call::{Call, run_handler},
    challenge::{challenge, matching_offer},
    facilitator::{Facilitator, Receipt, Setback},
    reply::Reply,
    route::Route,
};

/// How a request ends.
#[derive(Clone)]
pub(crate) enum Outcome {
    /// The handler's answer, or a refusal that is not about the payment's worth.
    Answered(Reply, Option<Receipt>),
    /// Payment is still owed, on these terms.
    Owed(Box<PaymentRequired>, Setback),
}

/// A request for a route that has a price.
pub(crate) struct Sale {
    pub(crate) seller: Seller,
    pub(crate) facilitator: Facilitator,
    pub(crate) route: Arc<Route>,
    pub(crate) call: Call,
    pub(crate) challenge: PaymentRequired,
}

/// Answers a call. As with a real seller, a sale goes on when the buyer hangs up.
pub(crate) async fn transact(
    seller: &Seller,
    route: Arc<Route>,
    call: Call,
    payment: Option<PaymentPayload>,
) -> Outcome {
    if route.offers.is_empty() {
        let reply = run_handler(seller, &route, &call).await;
        return Outcome::Answered(seller.deliver(&route, reply), None);
    }
    let challenge = challenge(&route, &call.url, &call.path_params);
    let sale =
        Sale { seller: seller.clone(), facilitator: seller.facilitator(), route, call, challenge };
    let Some(payment) = payment else {
        let reason = match sale.facilitator.manner {
            Manner::Official => "Payment required",
            Manner::Stellarsight => "This resource costs money: send a PAYMENT-SIGNATURE header.",
        };
        return Outcome::Owed(Box::new(sale.challenge), Setback::Invalid(reason.to_owned()));
    };
    tokio::spawn(async move { sale.once_per_identifier(payment).await }).await.unwrap_or_else(
        |_| {
            Outcome::Answered(
                Reply::error(StatusCode::SERVICE_UNAVAILABLE, "the seller stopped"),
                None,
            )
        },
    )
}

impl Sale {
    pub(crate) async fn take(&self, payment: PaymentPayload) -> Outcome {
        let offer = match matching_offer(&self.challenge, &payment, self.facilitator.manner) {
            Ok(offer) => offer.clone(),
            Err(reason) => return self.owed(Setback::Invalid(reason.to_owned())),
        };
        // The facilitator gets the seller's own terms, never the buyer's echo of them.
        let request = FacilitatorRequest {
            x402_version: X402_VERSION,
            payment_payload: payment,
            payment_requirements: offer,
        };
        let outcome = match self.route.lie {
            Some(lie) => self.tell(lie, request).await,
            None => self.honestly(&request).await,
        };
        outcome.unwrap_or_else(|setback| self.owed(setback))
    }

    pub(crate) async fn honestly(&self, request: &FacilitatorRequest) -> Result<Outcome, Setback> {
        if !self.route.upfront {
            self.facilitator.verify(request).await?;
        }
        if self.route.upfront || self.facilitator.manner == Manner::Stellarsight {
            let receipt = self.settle(request).await?;
            return Ok(self.answered(self.handle().await, Some(receipt)));
        }
        let reply = self.handle().await;
        let receipt = if reply.failed() { None } else { Some(self.settle(request).await?) };
        Ok(self.answered(reply, receipt))
    }

    pub(crate) async fn settle(&self, request: &FacilitatorRequest) -> Result<Receipt, Setback> {
        let receipt = self.facilitator.settle(request).await?;
        self.seller.books().last_receipt = Some(receipt.clone());
        Ok(receipt)
    }

    pub(crate) async fn handle(&self) -> Reply {
        run_handler(&self.seller, &self.route, &self.call).await
    }

    pub(crate) fn answered(&self, reply: Reply, receipt: Option<Receipt>) -> Outcome {
        Outcome::Answered(self.seller.deliver(&self.route, reply), receipt)
    }

    fn owed(&self, setback: Setback) -> Outcome {
        Outcome::Owed(Box::new(self.challenge.clone()), setback)
    }
}

/// The challenge again, with the cause as its `error`.
pub(crate) fn ask_again(mut challenge: PaymentRequired, setback: Setback) -> PaymentRequired {
    challenge.error = Some(match setback {
        Setback::Invalid(reason) | Setback::Broken(reason) => reason,
        Setback::Unsettled(settlement) => {
            settlement.error_reason.unwrap_or_else(|| "Settlement failed".to_owned())
        }
    });
    challenge
}
