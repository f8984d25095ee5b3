//! Takes one call through the stages.

use std::sync::Arc;

use stellarsight_core::{Buyer, Cause, Payment, Purchase, payment::Refusal, repeat::Next};
use stellarsight_http::Clock;
use stellarsight_journal::Journal;
use stellarsight_rejection::{Code, Rejection};
use tokio::sync::watch;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    approval::approve,
    call::{Call, Finding},
    deliver::{Courier, Permit, Progress, Shipment},
    handover::{Handover, News},
    quote::Quoter,
    repeat::{Decided, Repeats},
    sign::{Signed, Signing},
    target,
};
use crate::{
    Event, PayRequest, PayResult, Tap,
    answer::Keeper,
    payer::{Payer, PayerSource},
    reconcile::Watcher,
    request::Recalled,
    result::Response,
    seller::{Seller, Sellers, Target},
    settings::LivePolicy,
};

pub(crate) struct Driver {
    pub(crate) policy: Arc<LivePolicy>,
    pub(crate) clock: Clock,
    pub(crate) payer: Arc<PayerSource>,
    pub(crate) journal: Journal,
    pub(crate) keeper: Keeper,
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
    /// Another call has reserved first, or the policy was edited meanwhile.
    Superseded,
    Signed(Box<Signed>),
}

impl Driver {
    pub(crate) async fn pay(&self, request: &PayRequest) -> (PayResult, Handover) {
        let mut call = Call::new(request, self.policy.latest());
        let end = self.aborted.run_until_cancelled(self.run(&mut call)).await;
        self.conclude(call, end.unwrap_or_else(|| Err(Cause::Stopped.into()))).await
    }

    /// Returns what an earlier call under this alias left, and contacts no seller.
    pub(crate) async fn recall(
        &self,
        request: &PayRequest,
        obstacle: Rejection,
    ) -> (PayResult, Handover) {
        let mut call = Call::new(request, self.policy.latest());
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
        let mut call = Call::new(request, self.policy.latest());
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
            call.policy = self.policy.current().await?;
            return Ok(self.quoter.quote(call, &mut seller, target).await.map(drop)?);
        }
        let payer = self.payer(call).await?;
        let purchase = target::purchase(self.buyer(payer), request, &target);
        call.purchase = Some(purchase.clone());
        target::check_timeout(request)?;
        seller.permits(&target.url)?;

        // It goes round again only after an edit, or when another call has reserved past a broken lock.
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
                    // A payment that has landed costs nothing more, whatever the limits say.
                    if !payment.is_settled() {
                        call.policy = self.policy.current().await?;
                    }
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
        call.policy = self.policy.current().await?;
        let Some(quoted) = self.quoter.quote(call, seller, target).await? else {
            return Ok(Buying::Free);
        };
        approve(call, &quoted).await?;
        // A seller or a person may have taken minutes.
        let reserved = match self.policy.current().await? == call.policy {
            true => self.signing.reserve(call, payer, after, quoted).await?,
            false => None,
        };
        let Some(reserved) = reserved else {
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
            watch::channel(Progress { payment, arriving: None, heard: None, is_final: false });
        let (tap, retry_until) = (call.request.tap.clone(), call.deadline.at());
        let shipment = Shipment { signed, seller, tap, retry_until, permit, progress };
        let delivery = self.courier.clone().deliver(shipment);
        self.deliveries.spawn(self.aborted.clone().run_until_cancelled_owned(delivery));

        let finishing = async {
            watched
                .wait_for(|progress| progress.is_final)
                .await
                .map(drop)
                .map_err(|_| Cause::Stopped)
        };
        let waited = call.wait_for_answer(finishing).await;
        call.lap(|timings| &mut timings.settle_ms);
        let Progress { payment, arriving, heard, .. } = watched.borrow().clone();
        if payment.is_settled() {
            call.announce(&Event::Settled { tx_hash: payment.tx_hash().map(str::to_owned) });
        }
        call.finding.update(payment);
        let (response, end) = heard.unwrap_or_else(|| (arriving.unwrap_or_default(), waited));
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
        call.response.answer = call.response.answer.so_far();
        if end.is_err() {
            self.add_part(&mut call).await;
        }
        let Response { answer, .. } = &call.response;
        call.request.tap.iter().for_each(|tap| tap.end(answer));
        let handover = call.finding.payment().map_or_else(Handover::default, |payment| {
            let news = match end {
                Ok(()) => News::Answer(call.request.channel),
                Err(_) if payment.is_loss(self.clock.now_ms()) => News::Loss,
                Err(_) => News::None,
            };
            Handover::new(&self.journal, &self.clock, payment, news, answer)
        });
        (call.into_result(end), handover)
    }

    /// A call that failed gives the longest part that any attempt brought. A follower who has
    /// bytes of this call's own attempt gets no other's.
    async fn add_part(&self, call: &mut Call<'_>) {
        let Finding::Earlier(payment) = &call.finding else { return };
        let found = self.keeper.find(payment, call.deadline.for_cleaning_up()).await;
        let Ok(Some(part)) = found else { return };
        if let Some(begun) = call.request.tap.as_ref().and_then(Tap::begun) {
            call.has_longer_part = part.answer.is_delivery() && part.answer.size() > begun.size();
            call.response.answer = begun;
            return;
        }
        let own = Some(&call.response.answer).filter(|own| own.is_incomplete());
        let own_bytes = own.map_or(0, |own| own.size());
        if part.answer.is_incomplete() && part.answer.size() > own_bytes {
            let claimed_tx_hash = call.response.claimed_tx_hash.take();
            call.response = Response { answer: part.answer.so_far(), claimed_tx_hash, ..part };
        } else if call.response.source.is_none() {
            call.response.source = part.source;
        }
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
        Buyer { agent: Buyer::LOCAL, payer: &payer.address, network: self.sellers.network }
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
    call.response = Response::of_status(status);
    Code::parse(&code).unwrap_or(Code::SettleFailed).because(reason)
}
