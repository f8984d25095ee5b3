//! A result in the making. A call that runs out of time reports it as it stands.

use std::sync::Arc;

use parking_lot::Mutex;
use stellarsight_x402::{Code, Offer, Policy, Rejection};
use tokio::time::Instant;

use super::repeat::UNDELIVERED_HOLD;
use crate::{
    Event, Money, OnEvent, PayRequest, PayResult, Terms, Timings,
    journal::{Answer, Payment, StoredAnswer},
    result::milliseconds,
};

/// Shared by the call and by the delivery that may outlive it.
#[derive(Clone)]
pub(super) struct Draft(Arc<Mutex<Notes>>);

struct Notes {
    result: PayResult,
    /// What the seller said to the payment, while the ledger is still being asked.
    heard: Option<Result<(), Rejection>>,
    on_event: Option<OnEvent>,
    started: Instant,
    lap_started: Instant,
}

impl Draft {
    pub(super) fn new(request: &PayRequest) -> Self {
        let result = PayResult { dry_run: request.dry_run, ..PayResult::default() };
        let (on_event, started) = (request.on_event.clone(), Instant::now());
        Self(Arc::new(Mutex::new(Notes {
            result,
            heard: None,
            on_event,
            started,
            lap_started: started,
        })))
    }

    pub(super) fn edit<T>(&self, edit: impl FnOnce(&mut PayResult) -> T) -> T {
        edit(&mut self.0.lock().result)
    }

    /// Books the time since the last lap under one of the timings.
    pub(super) fn lap(&self, timing: fn(&mut Timings) -> &mut u64) {
        let mut notes = self.0.lock();
        let now = Instant::now();
        *timing(&mut notes.result.timings) += milliseconds(now - notes.lap_started);
        notes.lap_started = now;
    }

    pub(super) fn announce(&self, event: &Event) {
        let listener = self.0.lock().on_event.clone();
        if let Some(listener) = listener {
            listener(event);
        }
    }

    pub(super) fn hear(&self, said: Result<(), Rejection>) {
        self.0.lock().heard = Some(said);
    }

    pub(super) fn heard(&self) -> Option<Result<(), Rejection>> {
        self.0.lock().heard.clone()
    }

    /// The result, with a rejection's reason ending in what became of the money.
    pub(super) fn finish(&self, outcome: Result<(), Rejection>, request: &PayRequest) -> PayResult {
        let mut notes = self.0.lock();
        notes.on_event = None;
        let mut result = notes.result.clone();
        result.timings.total_ms = milliseconds(notes.started.elapsed());
        result.rejection = outcome.err().map(|rejection| {
            if rejection.code == Code::PriceExceedsBudget {
                result.max_price = request.max_price;
            }
            rejection.and(&money_sentence(&result, request))
        });
        result
    }
}

fn money_sentence(result: &PayResult, request: &PayRequest) -> String {
    match (result.money, result.payment_id) {
        (Money::None, None) => "Nothing was signed.".into(),
        (Money::None, Some(_)) => "No money moved.".into(),
        (Money::Unknown, _) => "The authorization is out, so money may have moved or may yet \
            move. Repeat the same call to find out: it does not pay twice."
            .into(),
        (Money::Moved, _) if request.idempotency_key.is_some() => "The ledger shows that the \
            payment went through. The same call pays nothing more; to buy anew, pass a new \
            idempotencyKey."
            .into(),
        (Money::Moved, _) => format!(
            "The ledger shows that the payment went through. The same call asks the seller again \
             without paying; to buy anew, pass a new idempotencyKey or wait {} minutes.",
            UNDELIVERED_HOLD.as_secs() / 60
        ),
    }
}

impl PayResult {
    pub(crate) fn show_payment(&mut self, payment: &Payment, policy: &Policy) {
        self.payment_id = Some(payment.id);
        self.payer = Some(payment.authorization.payer.to_string());
        self.money = payment.state.money();
        self.tx_hash.clone_from(&payment.tx_hash);
        self.claimed_tx_hash.take_if(|_| payment.tx_hash.is_some());
        self.terms = Some(terms_of(payment, policy));
    }

    pub(crate) fn show_stored(&mut self, StoredAnswer { answer, age }: StoredAnswer) {
        Answer { status: self.status, body: self.body, extensions: self.extensions } = answer;
        (self.repeat, self.age) = (true, Some(age));
    }
}

impl Terms {
    pub(super) fn of(offer: &Offer, url: String, policy: &Policy) -> Self {
        let allowance = policy.allowance(&offer.asset);
        Self {
            url,
            network: policy.network,
            amount: offer.amount,
            asset: offer.asset.clone(),
            pay_to: offer.pay_to.clone(),
            price: policy.asset(&offer.asset).map(|asset| asset.show(offer.amount)),
            within_policy: true,
            needs_approval: allowance
                .is_some_and(|allowance| allowance.needs_approval(offer.amount)),
        }
    }
}

pub(crate) fn terms_of(payment: &Payment, policy: &Policy) -> Terms {
    let terms = Terms::of(&offer_of(payment, policy), payment.url.clone(), policy);
    Terms { network: payment.authorization.network, ..terms }
}

pub(super) fn offer_of(Payment { authorization, .. }: &Payment, policy: &Policy) -> Offer {
    Offer {
        amount: authorization.amount,
        asset: authorization.asset.to_string(),
        pay_to: authorization.pay_to.to_string(),
        timeout: policy.authorization_lifetime,
    }
}
