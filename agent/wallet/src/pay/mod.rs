//! The one pay path, for HTTP resources and MCP tools alike.
//!
//! ```text
//!  turn ── earlier call? ──no──► Quoted ──► Reserved ──► Signed ──► Sent ──► the ledger decides
//!               │                policy,    journal,     simulated  outlives
//!               │                approval   on disk      once       the call
//!               ├─ answered: the stored answer               ▲
//!               └─ unanswered: the same authorization ───────┘
//! ```
//!
//! Up to `Signed`, a timeout or a cancellation stops everything and frees the budget. From `Sent`
//! on, only the ledger can say "unpaid". A dropped future equals a crash: the journal has enough
//! for a repeat to go on from any stage.

mod deliver;
mod draft;
mod purchase;
mod quote;
mod repeat;
mod sign;

use std::time::Duration;

use stellarsight_x402::{Code, Constraints, Rejection};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use self::{deliver::Sent, draft::Draft, purchase::Purchase, repeat::Earlier, sign::Signed};
use crate::{
    Event, Origin, PayRequest, PayResult, PaymentId, Wallet, journal::Turn, result::milliseconds,
    seller::Seller,
};

/// Proof that an answer reached whoever asked. Dropping it unconfirmed means "the caller had gone".
#[must_use = "unconfirmed, the same request returns this answer again"]
#[derive(Default)]
pub struct Handover(Option<(Wallet, PaymentId)>);

impl Handover {
    /// Call this once the answer is flushed. From then on the same request is a new purchase.
    pub fn confirm(self) {
        let Some((wallet, payment)) = self.0 else { return };
        if let Err(rejection) = wallet.0.journal.record_handed_over(payment) {
            tracing::warn!(%payment, %rejection, "a repeat will return this answer again");
        }
    }
}

/// One call on its way through the stages.
struct Call<'a> {
    wallet: &'a Wallet,
    request: &'a PayRequest,
    purchase: Purchase,
    constraints: Constraints,
    draft: Draft,
    patience: Patience,
}

pub(crate) async fn pay(wallet: &Wallet, request: PayRequest) -> (PayResult, Handover) {
    let draft = Draft::new(&request);
    let calling = async { Call::new(wallet, &request, draft.clone())?.run().await };
    conclude(wallet, &request, &draft, calling).await
}

/// `None` where no earlier payment concerns this call.
pub(crate) async fn recall(
    wallet: &Wallet,
    request: &PayRequest,
    obstacle: &Rejection,
) -> Option<(PayResult, Handover)> {
    if request.dry_run {
        return None;
    }
    let call = Call::of(wallet, request, Purchase::recalled(wallet, request)?, Draft::new(request));
    let calling = async {
        match call.take_turn().await {
            Ok((_, Earlier::Decides(outcome))) => outcome,
            _ => Err(obstacle.clone()),
        }
    };
    let (result, handover) = conclude(wallet, request, &call.draft, calling).await;
    result.payment_id.is_some().then_some((result, handover))
}

async fn conclude(
    wallet: &Wallet,
    request: &PayRequest,
    draft: &Draft,
    calling: impl Future<Output = Result<(), Rejection>>,
) -> (PayResult, Handover) {
    let outcome = wallet.0.aborted.run_until_cancelled(calling).await;
    let outcome =
        outcome.unwrap_or_else(|| Err(Code::Cancelled.because("The wallet was stopped.")));
    let result = draft.finish(outcome, request);
    let answered = result.payment_id.filter(|_| result.is_ok());
    (result, Handover(answered.map(|payment| (wallet.clone(), payment))))
}

impl<'a> Call<'a> {
    fn new(wallet: &'a Wallet, request: &'a PayRequest, draft: Draft) -> Result<Self, Rejection> {
        let target = purchase::target(request)?;
        // A dry run signs nothing, so it can do without a key.
        let payer = match wallet.address() {
            Err(_) if request.dry_run => None,
            payer => Some(payer?),
        };
        draft.edit(|result| result.payer = payer.map(Into::into));
        let purchase =
            Purchase::of(request, target, payer.unwrap_or_default(), wallet.policy().network);
        Ok(Self::of(wallet, request, purchase, draft))
    }

    fn of(wallet: &'a Wallet, request: &'a PayRequest, purchase: Purchase, draft: Draft) -> Self {
        Self {
            wallet,
            request,
            purchase,
            constraints: Constraints {
                max_price: request.max_price,
                listed: request.listed.clone(),
            },
            draft,
            patience: Patience::of(request),
        }
    }

    async fn run(mut self) -> Result<(), Rejection> {
        let mut seller = self.seller();
        seller.permits(&self.purchase.target.url)?;
        if self.request.dry_run {
            return self.patience.bear(self.quote(&mut seller)).await.map(drop);
        }
        let _slot = self.patience.bear(async { Ok(self.wallet.0.slots.acquire().await) }).await?;
        let (turn, earlier) = self.take_turn().await?;
        let signed = match earlier {
            Earlier::Decides(outcome) => return outcome,
            Earlier::Unanswered(payment, presentation) => {
                self.patience.bear(self.resume(*payment, *presentation, &seller)).await?
            }
            Earlier::None => {
                let Some(quoted) = self.patience.bear(self.quote(&mut seller)).await? else {
                    return Ok(());
                };
                self.approve(&quoted).await?;
                let reserved = self.patience.bear(self.reserve(quoted)).await?;
                self.sign_or_release(reserved).await?
            }
        };
        self.send(signed, seller, turn).await
    }

    /// Hands the payment to a task of its own, and waits for it as long as the caller does.
    async fn send(&self, signed: Signed, seller: Seller, turn: Turn) -> Result<(), Rejection> {
        self.draft.lap(|timings| &mut timings.sign_ms);
        self.draft.announce(&Event::Signed {
            payment_id: signed.payment.id,
            expiration_ledger: signed.payment.authorization.expiration_ledger,
        });
        let (wallet, draft) = (self.wallet.clone(), self.draft.clone());
        let sent = Sent { wallet, signed, seller, draft, patience: self.patience.deadline, turn };
        let delivery = self.wallet.0.aborted.clone().run_until_cancelled_owned(sent.deliver());
        let delivery = self.wallet.0.deliveries.spawn(delivery);

        let lost = || Code::UpstreamError.because("The payment's task ended early.");
        let waited =
            self.patience.bear(async { delivery.await.ok().flatten().ok_or_else(lost) }).await;
        self.draft.lap(|timings| &mut timings.settle_ms);
        waited.unwrap_or_else(|ended| self.draft.heard().unwrap_or(Err(ended)))
    }

    fn seller(&self) -> Seller {
        let settings = self.wallet.settings();
        let guard = match self.request.origin {
            Origin::Model => settings.guard.clone(),
            Origin::Person => settings.guard.clone().allowing(&self.purchase.target.url),
        };
        let (body, tool) = (self.request.body.clone(), self.request.tool.clone());
        Seller::new(self.wallet.0.http.clone(), guard, settings.policy.network, body, tool)
    }
}

fn cancelled() -> Rejection {
    Code::Cancelled.because("The call was cancelled.")
}

/// How long the caller waits.
struct Patience {
    timeout: Duration,
    deadline: Instant,
    cancel: CancellationToken,
}

impl Patience {
    fn of(PayRequest { timeout, cancel, .. }: &PayRequest) -> Self {
        Self { timeout: *timeout, deadline: Instant::now() + *timeout, cancel: cancel.clone() }
    }

    /// Runs a stage until the caller cancels or its time is up.
    async fn bear<T>(
        &self,
        stage: impl Future<Output = Result<T, Rejection>>,
    ) -> Result<T, Rejection> {
        tokio::select! {
            biased;
            () = self.cancel.cancelled() => Err(cancelled()),
            done = stage => done,
            () = sleep_until(self.deadline) => Err(Code::Timeout.because(format!(
                "The call did not finish within its timeout of {} ms.",
                milliseconds(self.timeout)
            ))),
        }
    }

    /// The end of a side errand, which must leave the call half of its remaining time.
    fn errand_deadline(&self) -> Instant {
        let now = Instant::now();
        now + crate::reconcile::TIMEOUT.min(self.deadline.saturating_duration_since(now) / 2)
    }
}
