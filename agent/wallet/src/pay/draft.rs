//! A result in the making. A call that runs out of time reports it as it stands.

use std::sync::Arc;

use parking_lot::Mutex;
use stellarsight_x402::{Code, Rejection};
use tokio::time::Instant;

use super::repeat::UNDELIVERED_HOLD;
use crate::{Event, Money, OnEvent, PayRequest, PayResult, Timings, result::milliseconds};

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
