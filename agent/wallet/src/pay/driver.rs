//! Takes one call through the stages.

use std::sync::Arc;

use stellarsight_core::{Buyer, Cause, Payment, Policy, Purchase, payment::Refusal, repeat::Next};
use stellarsight_http::Clock;
use stellarsight_journal::Journal;
use stellarsight_rejection::{Code, Rejection};
use tokio::sync::watch;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    approval::approve,
    call::{Call, Finding},
    deliver::{Courier, Permit, Progress, Shipment},
    handover::{Handover, News, Unconfirmed},
    quote::Quoter,
    repeat::{Decided, Repeats},
    sign::{Signed, Signing},
    target,
};
use crate::{
    Event, PayRequest, PayResult,
    payer::{Payer, PayerSource},
    reconcile::Watcher,
    request::Recalled,
    result::Response,
    seller::{Seller, Sellers, Target},
};

pub(crate) struct Driver {
    pub(crate) policy: Arc<Policy>,
    pub(crate) clock: Clock,
    pub(crate) payer: Arc<PayerSource>,
    pub(crate) journal: Journal,
    pub(crate) sellers: Sellers,
    pub(crate) repeats: Repeats,
    pub(crate) quoter: Quoter,
    pub(crate) signing: Signing,
    pub(crate) courier: Courier,
    pub(crate) watcher: Arc<Watcher>,
    /// Payments that were sent and may outlive their call.
    pub(crate) deliveries: TaskTracker,
    pub(crate) aborted: CancellationToken,
}

/// How far a new purchase came before sending.
enum Buying {
    /// The seller asked for no payment.
    Free,
    /// Another call has reserved first.
    Superseded,
    Signed(Box<Signed>),
}

impl Driver {
    pub(crate) async fn pay(&self, request: &PayRequest) -> (PayResult, Handover) {
        let mut call = Call::new(request);
        let end = self.aborted.run_until_cancelled(self.run(&mut call)).await;
        self.conclude(call, end.unwrap_or_else(|| Err(Cause::Stopped.into()))).await
    }

    /// Returns what an earlier call under this alias left, and contacts no seller.
    pub(crate) async fn recall(
        &self,
        request: &PayRequest,
        obstacle: Rejection,
    ) -> (PayResult, Handover) {
        let mut call = Call::new(request);
        let recalling = async {
            let purchase = self.identify(&mut call).await?;
            let Decided { next, latest, .. } =
                self.repeats.decide(&mut call, &purchase).await.ok()?;
            match (next, latest) {
                (Next::Replay, Some(payment)) => {
                    self.repeats.replay(&mut call, &purchase, &payment).await.ok().map(Ok)
                }
                (Next::Share(refusal), _) => Some(Err(share(&mut call, refusal))),
                _ => None,
            }
        };
        let end = self.aborted.run_until_cancelled(recalling).await.flatten();
        self.conclude(call, end.unwrap_or(Err(obstacle))).await
    }

    pub(crate) async fn refuse(
        &self,
        request: &PayRequest,
        rejection: Rejection,
    ) -> (PayResult, Handover) {
        let mut call = Call::new(request);
        self.identify(&mut call).await;
        self.conclude(call, Err(rejection)).await
    }

    async fn run<'a>(&'a self, call: &mut Call<'a>) -> Result<(), Rejection> {
        let request = call.request;
        let target = match target::target(request) {
            Ok(target) => target,
            Err(cause) => {
                call.finding = Finding::Absent;
                return Err(cause.into());
            }
        };
        let mut seller = self.sellers.of(request, &target.url);
        if request.dry_run {
            // It signs nothing, so it can do without a key.
            call.payer = self.payer.get().ok().map(|payer| payer.address.as_str());
            target::check_timeout(request)?;
            seller.permits(&target.url)?;
            return Ok(self.quoter.quote(call, &mut seller, target).await.map(drop)?);
        }
        let payer = self.payer(call).await?;
        let purchase = target::purchase(self.buyer(payer), request, &target);
        call.purchase = Some(purchase.clone());
        target::check_timeout(request)?;
        seller.permits(&target.url)?;

        // It goes round again only when another call has reserved first, past a broken lock.
        loop {
            let Decided { permit, next, latest } = self.repeats.decide(call, &purchase).await?;
            let signed = match (next, latest) {
                (Next::Replay, Some(payment)) => {
                    return Ok(self.repeats.replay(call, &purchase, &payment).await?);
                }
                (Next::Share(refusal), _) => return Err(share(call, refusal)),
                (Next::Report(cause), _) => return Err(cause.into()),
                (Next::KeyTaken, Some(other)) => {
                    return Err(Cause::KeyTaken { payment: other.id }.into());
                }
                (Next::Resend, Some(payment)) => {
                    self.signing.resume(call, payer, payment, &seller).await?
                }
                (_, latest) => {
                    let after = (&purchase, latest.as_ref());
                    let buying = self.buy(call, payer, after, &mut seller, target.clone()).await;
                    let found_none = buying.is_err() && call.finding.payment().is_none();
                    if found_none && permit.lock.is_broken() {
                        call.finding = Finding::Unasked;
                    }
                    match buying? {
                        Buying::Free => return Ok(()),
                        Buying::Superseded => continue,
                        Buying::Signed(signed) => *signed,
                    }
                }
            };
            return Ok(self.send(call, signed, seller, permit).await?);
        }
    }

    async fn buy(
        &self,
        call: &mut Call<'_>,
        payer: &Payer,
        after: (&Purchase, Option<&Payment>),
        seller: &mut Seller,
        target: Target,
    ) -> Result<Buying, Rejection> {
        let Some(quoted) = self.quoter.quote(call, seller, target).await? else {
            return Ok(Buying::Free);
        };
        approve(call, &quoted).await?;
        let Some(reserved) = self.signing.reserve(call, payer, after, quoted).await? else {
            (call.terms, call.response) = (None, Response::default());
            return Ok(Buying::Superseded);
        };
        self.watcher.note_reservation();
        Ok(Buying::Signed(Box::new(self.signing.sign_or_release(call, payer, reserved).await?)))
    }

    /// Hands the payment to a task of its own, and waits for it as long as the caller does.
    async fn send(
        &self,
        call: &mut Call<'_>,
        signed: Signed,
        seller: Seller,
        permit: Permit,
    ) -> Result<(), Cause> {
        call.lap(|timings| &mut timings.sign_ms);
        // The challenge's status is not the answer to the payment.
        call.response = Response::default();
        let payment = signed.payment.clone();
        let expiration_ledger = payment.authorization.expiration_ledger;
        call.announce(&Event::Signed { payment_id: payment.id, expiration_ledger });

        let (progress, mut watched) =
            watch::channel(Progress { payment, heard: None, is_final: false });
        let shipment =
            Shipment { signed, seller, retry_until: call.deadline.at(), permit, progress };
        let delivery = self.courier.clone().deliver(shipment);
        self.deliveries.spawn(self.aborted.clone().run_until_cancelled_owned(delivery));

        let finishing = async {
            watched
                .wait_for(|progress| progress.is_final)
                .await
                .map(drop)
                .map_err(|_| Cause::Stopped)
        };
        let waited = match call.request.waits_for_answer {
            true => call.deadline.run_untimed(finishing).await.flatten(),
            false => call.deadline.run(finishing).await,
        };
        call.lap(|timings| &mut timings.settle_ms);
        let Progress { payment, heard, .. } = watched.borrow().clone();
        if payment.is_settled() {
            call.announce(&Event::Settled { tx_hash: payment.tx_hash().map(str::to_owned) });
        }
        call.finding.update(payment);
        let Some((response, end)) = heard else { return waited };
        call.response = response;
        end
    }

    /// Every call ends here, so every result says what became of its purchase's money.
    async fn conclude(
        &self,
        mut call: Call<'_>,
        end: Result<(), Rejection>,
    ) -> (PayResult, Handover) {
        if let (Finding::Unasked, Some(purchase)) = (&call.finding, &call.purchase) {
            call.finding = self.repeats.look_up(&call, purchase).await;
        }
        let handover = call.finding.payment().and_then(|payment| {
            let news = match end {
                Ok(()) => News::Answer(call.request.channel),
                Err(_) if payment.is_loss(self.clock.now_ms()) => News::Loss,
                Err(_) => return None,
            };
            let (journal, clock) = (self.journal.clone(), self.clock.clone());
            Some(Box::new(Unconfirmed { journal, clock, payment: payment.clone(), news }))
        });
        (call.into_result(end, &self.policy), Handover(handover))
    }

    /// Without a key no purchase has a name, so only an unused journal shows that none was paid.
    async fn payer<'a>(&'a self, call: &mut Call<'a>) -> Result<&'a Payer, Rejection> {
        let payer = self.payer.get();
        call.payer = payer.as_ref().ok().map(|payer| payer.address.as_str());
        if payer.is_err() && self.journal.until(call.deadline.at()).is_unused().await == Ok(true) {
            call.finding = Finding::Absent;
        }
        payer
    }

    /// The purchase of a call that will reach no seller: by its request, or else by its alias.
    async fn identify<'a>(&'a self, call: &mut Call<'a>) -> Option<Purchase> {
        let request = call.request;
        let target = target::target(request).ok();
        if request.dry_run || (target.is_none() && request.recalled.is_none()) {
            call.finding = Finding::Absent;
            return None;
        }
        let buyer = self.buyer(self.payer(call).await.ok()?);
        let key = request.idempotency_key.as_deref();
        call.purchase = match (target, &request.recalled) {
            (None, Some(recalled)) => {
                let journal = self.journal.until(call.deadline.for_cleaning_up());
                let found = aliased(&journal, buyer, recalled, key).await.ok()?;
                // The key has paid for something, and only the request could say if for this.
                if let (None, Some(key)) = (&found, key)
                    && journal.keyed(buyer.agent, buyer.key(key)).await.ok()?.is_some()
                {
                    return None;
                }
                found
            }
            (target, _) => target.map(|target| target::purchase(buyer, request, &target)),
        };
        if call.purchase.is_none() {
            call.finding = Finding::Absent;
        }
        call.purchase.clone()
    }

    fn buyer<'a>(&self, payer: &'a Payer) -> Buyer<'a> {
        Buyer { agent: Buyer::LOCAL, payer: &payer.address, network: self.policy.network }
    }
}

async fn aliased(
    journal: &Journal,
    buyer: Buyer<'_>,
    Recalled { aliases, method }: &Recalled,
    key: Option<&str>,
) -> Result<Option<Purchase>, Cause> {
    let mut found = Vec::new();
    for name in aliases {
        found.extend(journal.aliased(buyer.agent, buyer.alias(name, key)).await?);
    }
    found.retain(|payment| method.as_ref().is_none_or(|method| payment.method == method.as_str()));
    Ok(found.into_iter().max_by_key(|payment| payment.id).map(|payment| payment.purchase))
}

/// What the call that this one waited for was told.
fn share(call: &mut Call<'_>, Refusal { code, reason, status }: Refusal) -> Rejection {
    call.response.status = status;
    Code::parse(&code).unwrap_or(Code::SettleFailed).because(reason)
}
