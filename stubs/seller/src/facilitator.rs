//! The seller's calls to its facilitator.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, Response};
use stellarsight_stub_wire::{
    Client, FacilitatorRequest, SettleResponse, VerifyResponse, header, post_json,
};

use crate::Manner;

/// The official seller gives up on its facilitator after this long. STELLARSIGHT's never does.
const OFFICIAL_TIMEOUT: Duration = Duration::from_secs(90);

/// A facilitator's word that it settled.
#[derive(Clone)]
pub(crate) struct Receipt {
    pub(crate) settlement: Box<SettleResponse>,
    pub(crate) extension_responses: Option<HeaderValue>,
}

/// Why a payment got no further.
#[derive(Clone)]
pub(crate) enum Setback {
    /// It was not verified, for this reason.
    Invalid(String),
    /// It was not settled, or the seller does not know that it was.
    Unsettled(Box<SettleResponse>),
    /// The facilitator timed out or answered nonsense.
    Broken(String),
}

impl Setback {
    pub(crate) fn unsettled(request: &FacilitatorRequest, reason: &str, hash: &str) -> Self {
        Self::Unsettled(Box::new(SettleResponse {
            error_reason: Some(reason.to_owned()),
            transaction: Some(hash.to_owned()),
            network: request.payment_requirements.network.clone(),
            ..SettleResponse::default()
        }))
    }
}

#[derive(Clone)]
pub(crate) struct Facilitator {
    pub(crate) client: Client,
    pub(crate) url: String,
    pub(crate) manner: Manner,
}

impl Facilitator {
    /// The payer, if the payment is good.
    pub(crate) async fn verify(
        &self,
        request: &FacilitatorRequest,
    ) -> Result<Option<String>, Setback> {
        let answer = self.post("verify", request).await?.map_err(Setback::Invalid)?;
        let is_2xx = answer.status().is_success();
        let Ok(verdict) = serde_json::from_slice::<VerifyResponse>(answer.body()) else {
            let cause = format!("Facilitator verify failed ({})", answer.status().as_u16());
            return Err(if is_2xx { nonsense("verify") } else { Setback::Invalid(cause) });
        };
        if verdict.is_valid && is_2xx {
            return Ok(verdict.payer);
        }
        let reason = verdict.invalid_reason.unwrap_or_else(|| "verification_failed".to_owned());
        Err(Setback::Invalid(match verdict.invalid_message {
            Some(message) if !is_2xx => format!("{reason}: {message}"),
            _ => reason,
        }))
    }

    /// The official seller asks once more about a settlement that is broadcast but not final.
    pub(crate) async fn settle(&self, request: &FacilitatorRequest) -> Result<Receipt, Setback> {
        match self.settle_once(request).await {
            Err(Setback::Unsettled(first))
                if self.manner == Manner::Official && is_pending(&first) =>
            {
                self.settle_once(request).await
            }
            outcome => outcome,
        }
    }

    async fn settle_once(&self, request: &FacilitatorRequest) -> Result<Receipt, Setback> {
        let lost = |cause: String| Setback::unsettled(request, &cause, "");
        let answer = self.post("settle", request).await?.map_err(lost)?;
        let is_2xx = answer.status().is_success();
        let Ok(settlement) = serde_json::from_slice::<SettleResponse>(answer.body()) else {
            let cause = format!("Facilitator settle failed ({})", answer.status().as_u16());
            return Err(if is_2xx { nonsense("settle") } else { lost(cause) });
        };
        if settlement.transaction.is_none() && is_2xx && self.manner == Manner::Official {
            return Err(nonsense("settle"));
        }
        if !(settlement.success && is_2xx) {
            return Err(Setback::Unsettled(Box::new(SettleResponse {
                success: false,
                ..settlement
            })));
        }
        let extension_responses = answer.headers().get(header::EXTENSION_RESPONSES).cloned();
        Ok(Receipt { settlement: Box::new(settlement), extension_responses })
    }

    /// The inner error is a failed connection, which each caller reports in its own way.
    async fn post(
        &self,
        action: &str,
        request: &FacilitatorRequest,
    ) -> Result<Result<Response<Bytes>, String>, Setback> {
        let url = format!("{}/{action}", self.url.trim_end_matches('/'));
        let answer = post_json(&self.client, &url, request);
        let answer = match self.manner {
            Manner::Stellarsight => answer.await,
            Manner::Official => tokio::time::timeout(OFFICIAL_TIMEOUT, answer)
                .await
                .map_err(|_| Setback::Broken(format!("Facilitator {action} timed out")))?,
        };
        Ok(answer.map_err(|error| format!("fetch failed: {error}")))
    }
}

fn is_pending(settlement: &SettleResponse) -> bool {
    settlement.error_reason.as_deref() == Some("settlement_pending")
        && settlement.transaction.as_deref().is_some_and(|hash| !hash.is_empty())
}

fn nonsense(action: &str) -> Setback {
    Setback::Broken(format!("Facilitator {action} returned invalid data"))
}
