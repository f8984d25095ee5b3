//! Getting the goods for a payment: from the seller's reply, or from the address that it gives.

use std::time::Duration;

use stellarsight_core::{
    Cause, Offer, Payment,
    cause::{Diagnosis, NewTerms},
    payment::Event,
};
use stellarsight_journal::Attachment;
use stellarsight_x402::{Payload, SettleResponse};
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep, timeout},
};
use url::Url;

use super::{
    deliver::{Courier, Progress},
    record::Record,
};
use crate::{
    Tap,
    answer::Arrival,
    result::Response,
    seller::{Reply, ReplyKind, Seller, Target},
};

/// The ledger is asked beside an answer that takes longer than this, and otherwise after it.
const CONFIRMATION_DELAY: Duration = Duration::from_secs(1);
const JOURNAL_READ_TIME: Duration = Duration::from_secs(5);

/// One attempt to get the goods.
pub(super) struct Collection<'a, 'r> {
    pub(super) courier: &'a Courier,
    pub(super) seller: &'a mut Seller,
    pub(super) record: &'a mut Record<'r>,
    pub(super) progress: &'a watch::Sender<Progress>,
    pub(super) tap: Option<Tap>,
    /// The caller's deadline, after which a busy seller is not asked again.
    pub(super) retry_until: Instant,
}

/// What came of it. Whatever arrived is in the journal, or on its way there.
pub(super) struct Collected {
    pub(super) response: Response,
    pub(super) end: Result<(), Cause>,
    pub(super) receipt: SettleResponse,
}

impl Collection<'_, '_> {
    pub(super) async fn run(
        mut self,
        target: &Target,
        payload: &Payload,
        is_resent: bool,
    ) -> Collected {
        let collected = match self.seller.present(target, payload, self.retry_until).await {
            Ok(mut reply) => {
                let (address, receipt) = (reply.download(target), reply.receipt.clone());
                let response = Response { source: address.clone(), ..Response::of(&reply) };
                let receipt = receipt.unwrap_or_default();
                let collected = match reply.kind {
                    ReplyKind::PaymentRequired => {
                        let end = Err(self.refusal(&reply));
                        Collected { response, end, receipt }
                    }
                    _ => self.take_in(&mut reply, &target.url, response, receipt).await,
                };
                if let Some(address) = address {
                    return self.download(address, collected).await;
                }
                collected
            }
            Err(cause) => Collected {
                response: Response::default(),
                end: Err(cause),
                receipt: SettleResponse::default(),
            },
        };
        // A seller that will not deliver twice may still serve the address that it gave.
        if is_resent
            && collected.end.is_err()
            && !collected.response.answer.is_incomplete()
            && let Some(address) = self.earlier_address().await
        {
            return self.download(address, collected).await;
        }
        collected
    }

    async fn earlier_address(&self) -> Option<Url> {
        let until = Instant::now() + JOURNAL_READ_TIME;
        self.courier.keeper.find(self.record.payment(), until).await.ok()??.source
    }

    async fn download(&mut self, address: Url, earlier: Collected) -> Collected {
        let failure = match self.seller.download(address.clone(), self.retry_until).await {
            Ok((url, mut reply)) => {
                let Response { extensions, claimed_tx_hash, .. } = earlier.response;
                let response = Response {
                    extensions,
                    claimed_tx_hash,
                    source: Some(address),
                    ..Response::of(&reply)
                };
                return self.take_in(&mut reply, &url, response, earlier.receipt).await;
            }
            Err(failure) => failure,
        };
        let response = Response { source: Some(address), ..earlier.response };
        Collected { response, end: Err(Cause::Download(Box::new(failure))), ..earlier }
    }

    /// Whatever comes after a payment is stored, an error too.
    async fn take_in(
        &mut self,
        reply: &mut Reply,
        url: &Url,
        mut response: Response,
        receipt: SettleResponse,
    ) -> Collected {
        let failure = match &reply.kind {
            ReplyKind::Failed(fault) => {
                Some(Cause::Undelivered { fault: fault.clone(), said: reply.stated_cause() })
            }
            _ => None,
        };
        let mut arrival = self.courier.intake.begin(reply, url, Some(self.record.payment().id));
        response.answer = arrival.answer().clone();
        if failure.is_none() {
            self.progress.send_modify(|now| now.arriving = Some(response.clone()));
            self.tap.iter().for_each(|tap| tap.show(arrival.answer()));
        }
        let ended = match arrival.start().await {
            Some(ended) => ended,
            None if failure.is_some() => arrival.take_rest().await,
            None => self.take_slowly(&mut arrival, &response, &receipt).await,
        };
        let end = failure.map_or(ended, Err);
        response.answer = arrival.end(end.is_ok()).await;

        // A tool's error has the status 200, so once stored it would read as a part.
        let has_body = response.answer.size() > 0 && !response.answer.is_refusal;
        let has_news = has_body || response.source.is_some();
        if end.is_ok() {
            // Its caller may stop waiting while the journal is locked.
            self.progress.send_modify(|now| now.heard = Some((response.clone(), Ok(()))));
        }
        if end.is_ok() || has_news {
            self.store(&response).await;
        }
        Collected { response, end, receipt }
    }

    /// The journal learns of the part at once, and the caller of the money, however long it takes.
    async fn take_slowly(
        &mut self,
        arrival: &mut Arrival,
        response: &Response,
        receipt: &SettleResponse,
    ) -> Result<(), Cause> {
        let has_file = Notify::new();
        let taking = async {
            if let Some(ended) = arrival.take_first().await {
                return ended;
            }
            has_file.notify_one();
            arrival.take_rest().await
        };
        // Neither the journal nor the ledger holds up a byte. What the end cuts off here is done
        // again afterwards.
        let beside = async {
            let is_stored = timeout(CONFIRMATION_DELAY, has_file.notified()).await.is_ok();
            if is_stored {
                self.store(response).await;
                sleep(CONFIRMATION_DELAY).await;
            }
            self.courier.confirm(self.record, receipt, self.progress).await;
            if !is_stored {
                has_file.notified().await;
                self.store(response).await;
            }
            std::future::pending().await
        };
        tokio::select! {
            biased;
            ended = taking => ended,
            never = beside => never,
        }
    }

    async fn store(&mut self, response: &Response) {
        let at_ms = self.courier.clock.now_ms();
        let event = match response.answer.is_whole {
            true => Event::Answered { at_ms },
            false => Event::PartArrived { at_ms },
        };
        let keeper = &self.courier.keeper;
        keeper.hold(self.record.payment(), &event, response);
        if self.record.add(event, Attachment::Answer(Box::new(response.into()))).await {
            keeper.release(self.record.payment());
        }
    }

    fn refusal(&self, reply: &Reply) -> Cause {
        Cause::PaymentRefused {
            said: reply.stated_cause(),
            diagnosis: Diagnosis::Unexplained,
            new_terms: self.new_terms(reply, self.record.payment()),
        }
    }

    /// What a second challenge asks, where the offer that was signed is no longer in it.
    fn new_terms(&self, reply: &Reply, payment: &Payment) -> Option<Box<NewTerms>> {
        let (policy, signed) = (self.courier.policy.latest(), payment.offer());
        let changes = |asked: &Offer| {
            (
                asked.asset != signed.asset,
                asked.pay_to != signed.pay_to,
                asked.amount != signed.amount,
            )
        };
        let asked = reply.challenge().ok()?.offers(policy.network).flatten().min_by_key(changes)?;
        if changes(&asked) == (false, false, false) {
            return None;
        }
        let (signed_in, asked_in) = (policy.asset(&signed.asset), policy.asset(&asked.asset));
        Some(Box::new(NewTerms { signed: (signed, signed_in), asked: (asked, asked_in) }))
    }
}
