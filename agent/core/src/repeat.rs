//! A repeat pays once: what the purchase's latest payment means for a call.

use std::time::Duration;

use crate::{
    Cause, Payment, Purchase,
    payment::{Channel, Delivery, Funds, Refusal, Untraceable, elapsed},
};

/// The same call returns an answer again for this long after it was first sent over MCP, or sent
/// only in part.
pub const REPLAY_WINDOW: Duration = Duration::from_secs(600);
/// After a caller is told of a loss, this long passes before the same request signs again.
pub const LOSS_HOLD: Duration = Duration::from_secs(600);

/// A call, as far as the repeat rule depends on it.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    pub purchase: &'a Purchase,
    pub channel: Channel,
    /// The purchase's latest payment when the call began, before it waited for any other.
    pub on_arrival: Option<&'a Payment>,
}

/// What a call does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Next {
    /// No earlier payment stands in the way.
    Buy,
    /// Return the stored answer.
    Replay,
    /// Present the earlier authorization, of which at most one use can land.
    Resend,
    /// Return what the call that this one waited for was told.
    Share(Refusal),
    /// Sign nothing, and say what became of the earlier payment.
    Report(Cause),
    /// The earlier payment has this call's key, and is for another request.
    KeyTaken,
}

pub fn decide(latest: Option<&Payment>, call: Call, now_ms: i64) -> Next {
    let Some(payment) = latest.filter(|payment| !is_over(payment, call, now_ms)) else {
        return Next::Buy;
    };
    if !call.purchase.is_same_request(&payment.purchase) {
        return Next::KeyTaken;
    }
    if payment.answer_age(now_ms).is_some() {
        return Next::Replay;
    }
    if let Delivery::Refused { refusal, version } = &payment.delivery
        && call.saw(payment).is_none_or(|seen| seen.version < *version)
    {
        return Next::Share(refusal.clone());
    }
    if payment.funds == Funds::Untraceable(Untraceable::OtherChain) {
        // The signature is good on this chain too, where it would be a second payment.
        return Next::Report(Cause::OtherChain);
    }
    match (payment.is_presentable, payment.delivery.is_answered()) {
        (true, _) => Next::Resend,
        (false, true) => Next::Report(Cause::AnswerGone),
        (false, false) => Next::Report(Cause::NotPresentable),
    }
}

/// Whether an MCP host may be repeating a call from before the request's latest payment.
///
/// A script that shares the journal can buy the same thing in between. That ends nothing for a
/// host that never saw its own answer.
pub fn looks_further_back(latest: &Payment, next: &Next, call: Call) -> bool {
    let is_hosts = matches!(latest.delivery, Delivery::SentToHost { .. })
        || (latest.purchase.key.is_some() && next.adopts_payment());
    call.channel == Channel::Mcp && call.purchase.key.is_none() && !is_hosts
}

/// What a host's repeat does with a payment whose answer was sent to it, while that purchase lasts.
pub fn owed_to_host(sent: &Payment, now_ms: i64) -> Option<Next> {
    let purchase = &sent.purchase.unkeyed();
    let call = Call { purchase, channel: Channel::Mcp, on_arrival: Some(sent) };
    Some(decide(Some(sent), call, now_ms)).filter(Next::adopts_payment)
}

impl Next {
    /// Whether the earlier payment is this call's own, so that its money is the call's.
    pub fn adopts_payment(&self) -> bool {
        !matches!(self, Self::Buy | Self::KeyTaken)
    }
}

impl Call<'_> {
    /// This payment as it was when the call began, if it existed then.
    fn saw(&self, payment: &Payment) -> Option<&Payment> {
        self.on_arrival.filter(|seen| seen.authorization.nonce == payment.authorization.nonce)
    }
}

/// Whether the same call again is a new purchase.
fn is_over(payment: &Payment, call: Call, now_ms: i64) -> bool {
    if call.purchase.key.is_some() {
        return payment.funds == Funds::Released && !payment.delivery.is_answered();
    }
    // A call that began before the hand-over overlapped the first one, and shares its answer.
    let arrived_later = call.saw(payment).is_some_and(|seen| seen.delivery.is_given_out());
    // The clock may have been set back after the reservation, and put right since.
    let has_passed =
        |span, since_ms: i64| elapsed(since_ms.max(payment.created_ms), now_ms) >= span;
    let caller_has_answer = match (&payment.delivery, call.channel) {
        (Delivery::SentToHost { at_ms }, Channel::Mcp) | (Delivery::PartlyRead { at_ms }, _) => {
            has_passed(REPLAY_WINDOW, *at_ms)
        }
        (Delivery::SentToHost { .. } | Delivery::Received, _) => true,
        (Delivery::None | Delivery::Refused { .. } | Delivery::Stored, _) => false,
    };
    if caller_has_answer && arrived_later {
        return true;
    }
    if payment.answer_age(now_ms).is_some() {
        return false;
    }
    let hold_has_ended = payment.reported_ms.is_some_and(|at_ms| has_passed(LOSS_HOLD, at_ms));
    match payment.funds {
        Funds::Released => true,
        Funds::Reserved | Funds::Out => false,
        Funds::Settled { .. } | Funds::Untraceable(Untraceable::Forgotten) => hold_has_ended,
        // Its own chain is out of sight, so only the clock can say that it has expired there.
        Funds::Untraceable(Untraceable::OtherChain) => {
            hold_has_ended && has_passed(payment.offer().timeout, payment.created_ms)
        }
    }
}
