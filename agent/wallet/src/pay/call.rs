//! One call, and what it knows so far. A call that is cut short reports exactly that.

use std::{sync::Arc, time::Duration};

use stellarsight_core::{Cause, Constraints, Lookup, Payment, Policy, Purchase, Standing, repeat};
use stellarsight_rejection::Rejection;
use tokio::time::Instant;

use super::{deadline::Deadline, target::TIMEOUT_MAX};
use crate::{
    Event, PayRequest, PayResult, Terms, Timings,
    result::{Response, milliseconds},
};

pub(super) struct Call<'a> {
    pub(super) request: &'a PayRequest,
    /// The one that this call is judged by.
    pub(super) policy: Arc<Policy>,
    pub(super) deadline: Deadline,
    pub(super) payer: Option<&'a str>,
    pub(super) purchase: Option<Purchase>,
    /// The purchase's latest payment before the call waited for anything, once that is read.
    pub(super) on_arrival: Option<Option<Payment>>,
    pub(super) finding: Finding,
    /// The offer that was quoted or refused.
    pub(super) terms: Option<Terms>,
    pub(super) response: Response,
    pub(super) replay: Option<Replay>,
    /// Whether the journal has more of the answer than `response` does.
    pub(super) has_longer_part: bool,
    timings: Timings,
    began: Instant,
    lap_began: Instant,
}

/// What the call has found out about its purchase's payment.
pub(super) enum Finding {
    /// The journal has not been asked, or what it said may no longer hold.
    Unasked,
    Absent,
    InFlight,
    /// The payment that this call reserved.
    Own(Payment),
    /// An earlier call's.
    Earlier(Payment),
}

/// What comes with a stored answer.
pub(super) struct Replay {
    pub(super) age: Duration,
    pub(super) buy_again: String,
}

impl Finding {
    pub(super) fn payment(&self) -> Option<&Payment> {
        match self {
            Self::Own(payment) | Self::Earlier(payment) => Some(payment),
            Self::Unasked | Self::Absent | Self::InFlight => None,
        }
    }

    /// Takes a later state of the payment that was found.
    pub(super) fn update(&mut self, later: Payment) {
        if let Self::Own(payment) | Self::Earlier(payment) = self {
            *payment = later;
        }
    }

    fn lookup(&self) -> Lookup<'_> {
        match self {
            Self::Own(payment) | Self::Earlier(payment) => Lookup::Found(payment),
            Self::Unasked => Lookup::Failed,
            Self::Absent => Lookup::Absent,
            Self::InFlight => Lookup::InFlight,
        }
    }
}

impl<'a> Call<'a> {
    pub(super) fn new(request: &'a PayRequest, policy: Arc<Policy>) -> Self {
        let began = Instant::now();
        Self {
            request,
            policy,
            deadline: Deadline::new(request.timeout.min(TIMEOUT_MAX), request.cancel.clone()),
            payer: None,
            purchase: None,
            on_arrival: None,
            // A dry run is no purchase, so no payment is its own.
            finding: if request.dry_run { Finding::Absent } else { Finding::Unasked },
            terms: None,
            response: Response::default(),
            replay: None,
            has_longer_part: false,
            timings: Timings::default(),
            began,
            lap_began: began,
        }
    }

    pub(super) fn constraints(&self) -> Constraints {
        let PayRequest { max_price, max_price_asset, listed, .. } = self.request;
        Constraints {
            max_price: *max_price,
            max_price_asset: max_price_asset.clone(),
            listed: listed.clone(),
        }
    }

    /// This call as the repeat rule sees it. One that has read nothing yet arrives with `latest`.
    pub(super) fn as_repeat<'s>(
        &'s self,
        purchase: &'s Purchase,
        latest: Option<&'s Payment>,
    ) -> repeat::Call<'s> {
        let on_arrival = self.on_arrival.as_ref().map_or(latest, Option::as_ref);
        repeat::Call { purchase, channel: self.request.channel, on_arrival }
    }

    pub(super) fn announce(&self, event: &Event) {
        if let Some(listener) = &self.request.on_event {
            listener(event);
        }
    }

    /// Runs a step that a caller who [waits for the answer](PayRequest::waits_for_answer) does not time.
    pub(super) async fn wait_for_answer(
        &mut self,
        step: impl Future<Output = Result<(), Cause>>,
    ) -> Result<(), Cause> {
        match self.request.waits_for_answer {
            true => self.deadline.run_untimed(step).await.flatten(),
            false => self.deadline.run(step).await,
        }
    }

    /// Books the time since the last lap under one of the timings.
    pub(super) fn lap(&mut self, timing: fn(&mut Timings) -> &mut u64) {
        let now = Instant::now();
        *timing(&mut self.timings) += milliseconds(now - self.lap_began);
        self.lap_began = now;
    }

    /// A rejection's reason ends in what became of the money.
    pub(super) fn into_result(self, end: Result<(), Rejection>) -> PayResult {
        let (request, lookup) = (self.request, self.finding.lookup());
        let is_keyed = request.idempotency_key.is_some();
        let mut rejection = end.err().map(|it| it.with_standing(Standing::of(lookup), is_keyed));
        let answer = &self.response.answer;
        if answer.is_incomplete() && answer.size() > 0 {
            let part =
                format!("The answer is incomplete: these are its first {} bytes.", answer.size());
            rejection = rejection.map(|it| it.and(&part));
        }
        if self.has_longer_part {
            rejection =
                rejection.map(|it| it.and("A longer part is stored under its `paymentId`."));
        }
        let is_too_dear = rejection.as_ref().is_some_and(|it| it.exceeded().is_some());
        let paid = self.finding.payment().map(|payment| Terms::of_payment(payment, &self.policy));
        let (age, buy_again) = self.replay.map(|replay| (replay.age, replay.buy_again)).unzip();
        PayResult {
            payer: self.payer.map(str::to_owned),
            terms: paid.or(self.terms),
            max_price: request.max_price.filter(|_| is_too_dear),
            repeat: matches!(self.finding, Finding::Earlier(_)),
            age,
            buy_again,
            dry_run: request.dry_run,
            timings: Timings { total_ms: milliseconds(self.began.elapsed()), ..self.timings },
            ..PayResult::new(rejection, lookup, self.response)
        }
    }
}
