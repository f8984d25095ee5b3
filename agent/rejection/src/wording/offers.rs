//! Why a challenge, an offer or a price is refused.

use stellarsight_core::{
    Excess, LimitKind,
    cause::{Cause, ChallengeFault, OfferFault, Unapproved},
};

use super::unworded;
use crate::Audience;

pub(super) fn challenge(fault: &ChallengeFault) -> String {
    match fault {
        ChallengeFault::Absent { has_header } => format!(
            "The 402 has {} PAYMENT-REQUIRED header, and no `accepts` in its body.",
            if *has_header { "an undecodable" } else { "no" }
        ),
        ChallengeFault::TooLarge { bytes_max } => {
            format!("The challenge is larger than {bytes_max} bytes.")
        }
        ChallengeFault::Version { found } => {
            format!("The challenge's `x402Version` is {found}, not 1 or 2.")
        }
        ChallengeFault::NoOffers => "The challenge's `accepts` lists no offer.".into(),
        ChallengeFault::TooManyOffers { count, max } => {
            format!("The challenge has {count} offers; the limit is {max}.")
        }
        ChallengeFault::BeforeAnyCall => {
            "The MCP server asks for payment before any tool is called.".into()
        }
        _ => unworded(fault),
    }
}

pub(super) fn offer(fault: &OfferFault) -> String {
    match fault {
        OfferFault::OtherNetwork { offered, ours } => {
            format!("It is for {offered}; this wallet pays on {ours}.")
        }
        OfferFault::OtherScheme { offered } => {
            format!("Its scheme is {offered}; this wallet pays \"exact\".")
        }
        OfferFault::FeeNotSponsored => "It leaves the network fee to the payer.".into(),
        OfferFault::UnknownFlow { flow } => format!("Its payment flow {flow} is unknown."),
        OfferFault::UnknownTransferMethod { method } => {
            format!("Its asset transfer method {method} is unknown.")
        }
        OfferFault::NeedsSignIn => {
            "The seller's `auth-hints` tie it to a sign-in, which this wallet cannot do.".into()
        }
        OfferFault::MuxedPayee => {
            "Its payee is a muxed (M) address, which facilitators cannot verify.".into()
        }
        OfferFault::Malformed { field, found, expected } => {
            format!("`{field}` is {found}, not {expected}.")
        }
        OfferFault::WrongChecksum => "An address in the offer has a wrong checksum.".into(),
        _ => unworded(fault),
    }
}

pub(super) fn none_payable(count: usize, nearest: &[(usize, Cause)], audience: Audience) -> String {
    let mut reason = match count {
        1 => "The offer cannot be paid.".to_owned(),
        _ => format!("None of the {count} offers can be paid."),
    };
    for (number, cause) in nearest {
        let label = if count == 1 { String::new() } else { format!(" Offer {number}:") };
        reason += &format!("{label} {}", super::cause(cause, audience));
    }
    reason
}

pub(super) fn over_limit(excess: &Excess, audience: Audience) -> String {
    let Excess { limit, asset, price, max, left, .. } = excess;
    let limit = match limit {
        LimitKind::MaxPrice => {
            format!("{} is {max} units, and the caller can raise it", audience.argument("maxPrice"))
        }
        LimitKind::PerCall => format!(
            "the per-call ceiling is {}, and only the operator can raise it, with \
             STELLARSIGHT_MAX_PER_CALL",
            asset.format(*max)
        ),
        LimitKind::PerDay => format!(
            "{} is left of the daily budget of {}. {}; only the operator can raise it, with \
             STELLARSIGHT_MAX_PER_DAY",
            asset.format(*left),
            asset.format(*max),
            match excess.passes_with_time() {
                true => "It frees up as payments turn 24 hours old or lapse unused",
                false => "The whole budget is below this price",
            }
        ),
        _ => unworded(limit),
    };
    format!("The seller asks {} ({price} units); {limit}.", asset.format(*price))
}

pub(super) fn unapproved(price: &str, why: Unapproved) -> String {
    match why {
        Unapproved::NobodyToAsk => format!(
            "{price} is above the operator's STELLARSIGHT_APPROVE_ABOVE, and there is no way to \
             ask a person here."
        ),
        Unapproved::Declined => format!("The person did not approve {price}."),
        Unapproved::Unanswered { after } => {
            format!("Nobody approved {price} within {} minutes.", after.as_secs() / 60)
        }
        _ => unworded(&why),
    }
}
