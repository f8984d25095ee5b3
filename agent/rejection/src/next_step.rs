//! The one thing to do after a refusal. The hint says it, and the reason says nothing against it.

use stellarsight_core::{Cause, LimitKind, Standing, cause::SellerFault};

use crate::{Audience, Code, classify};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NextStep {
    Repeat,
    RepeatLater,
    /// The seller refused the request itself, and would again.
    Correct,
    BuyAnew,
    RaiseCap,
    PickAnother,
    /// What the code's own hint says.
    Usual(Code),
}

impl NextStep {
    pub(crate) fn of(code: Code, cause: Option<&Cause>, standing: Option<Standing>) -> Self {
        let is_retryable = classify::is_retryable(code, cause);
        let is_open = matches!(standing, Some(Standing::Undecided | Standing::InFlight));
        match cause.map(Cause::leading) {
            Some(
                Cause::Seller(fault)
                | Cause::Unserved { fault, .. }
                | Cause::Undelivered { fault, .. },
            ) if !is_retryable && blames_request(fault) => Self::Correct,
            _ if standing == Some(Standing::Untraceable) => Self::BuyAnew,
            Some(Cause::OverLimit(excess)) if excess.limit == LimitKind::MaxPrice => Self::RaiseCap,
            Some(Cause::CapInOtherAsset { .. }) => Self::RaiseCap,
            Some(Cause::TooManyCalls { .. }) => Self::RepeatLater,
            _ if code == Code::ReplayRejected => Self::BuyAnew,
            _ if is_retryable && (is_open || standing == Some(Standing::Settled)) => Self::Repeat,
            _ if code == Code::UpstreamError && is_retryable => Self::RepeatLater,
            _ if code == Code::UpstreamError => Self::PickAnother,
            _ => Self::Usual(code),
        }
    }

    pub(crate) fn hint(self, audience: Audience) -> &'static str {
        match (self, audience) {
            (Self::Repeat, _) => "repeat the same call: it does not pay twice",
            (Self::RepeatLater, _) => "wait a little, then repeat the same call",
            (Self::Correct, _) => "correct the request; `describe` shows what the service takes",
            (Self::BuyAnew, Audience::Shell) => {
                "if the answer is worth paying for again, pass a new `--idempotency-key`"
            }
            (Self::BuyAnew, _) => Code::ReplayRejected.hint(),
            (Self::RaiseCap, Audience::Shell) => "if the price is right, give it as `--max-price`",
            (Self::RaiseCap, _) => "if the price is right, give it as `maxPrice`",
            (Self::PickAnother, _) => "pick another resource",
            (Self::Usual(Code::NoResults), Audience::Shell) => {
                "`stellarsight browse` shows everything that is listed"
            }
            (Self::Usual(code), _) => code.hint(),
        }
    }
}

fn blames_request(fault: &SellerFault) -> bool {
    matches!(fault, SellerFault::Status { status: 400..500, .. } | SellerFault::ToolFailed)
}
