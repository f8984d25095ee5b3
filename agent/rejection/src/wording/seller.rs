//! What went wrong at the seller.

use stellarsight_core::{
    Asset, Offer,
    cause::{Diagnosis, NewTerms, SellerFault},
    text::quote,
};

use super::unworded;
use crate::Audience;

pub(super) fn fault(fault: &SellerFault, audience: Audience) -> String {
    match fault {
        SellerFault::Unreachable { origin, error } => {
            format!("The request to the seller at {origin} failed: {error}.")
        }
        SellerFault::Timeout { origin } => {
            format!("The seller at {origin} did not answer in time.")
        }
        SellerFault::Stalled { origin, after } => {
            format!("The seller at {origin} did not end its answer within {} s.", after.as_secs())
        }
        SellerFault::HeadersTooLarge { origin, bytes_max } => {
            format!("The seller at {origin} sent more than {bytes_max} bytes of headers.")
        }
        SellerFault::AnswerTooLarge { origin, bytes_max } => format!(
            "The seller at {origin} sent too much: the answer is larger than the limit of \
             {bytes_max} bytes."
        ),
        SellerFault::Status { status, retry_after, allow } => {
            let advice = match (status, retry_after, allow) {
                (300..400, ..) => ", a redirect that was not followed".into(),
                (_, Some(wait), _) => format!(" and asks for a pause of {} s", wait.as_secs()),
                (405, _, Some(allowed)) => {
                    format!(": `{}` must be {}", audience.argument("method"), quote(allowed))
                }
                _ => String::new(),
            };
            format!("The seller answered HTTP {status}{advice}.")
        }
        SellerFault::TooManyRedirects { max } => {
            format!("The seller redirected more than {max} times.")
        }
        SellerFault::NoHandshake => "The seller did not complete an MCP handshake.".into(),
        SellerFault::NoToolResult { error } => {
            format!("The MCP server gave no result; its error is {error}.")
        }
        SellerFault::ToolFailed => "The tool reported an error.".into(),
        _ => unworded(fault),
    }
}

pub(super) fn undelivered(failure: &SellerFault, said: Option<&str>, audience: Audience) -> String {
    let mut reason = fault(failure, audience);
    if let Some(said) = said {
        reason += &format!(" It says {}.", quote(said));
    }
    reason
}

pub(super) fn refusal(
    said: Option<&str>,
    diagnosis: &Diagnosis,
    new_terms: Option<&NewTerms>,
    audience: Audience,
) -> String {
    let refused = match said {
        Some(said) => format!("The seller refused the payment, saying {}.", quote(said)),
        None => "The seller asked for payment again, and gave no cause.".into(),
    };
    let found = match diagnosis {
        Diagnosis::Unasked => Some("The ledger could not be asked.".into()),
        Diagnosis::Sound { is_pending } => {
            Some(sound(said.unwrap_or_default(), *is_pending).into())
        }
        Diagnosis::Unsound(found) => Some(super::cause(found, audience)),
        Diagnosis::UsedBefore => Some("The authorization was used already.".into()),
        Diagnosis::Unexplained => None,
        _ => Some(unworded(diagnosis)),
    };
    let sentences = [Some(refused), found, new_terms.map(changed_terms)];
    sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// What to add when the ledger would still take the payment that the seller refused.
fn sound(said: &str, is_pending: bool) -> &'static str {
    if is_pending {
        "The settlement is pending: the ledger does not show it yet."
    } else if said.contains("fee_exceeds_maximum") {
        "The network fee is above the facilitator's own limit; the payer has the funds."
    } else if said.contains("expiration_too_far") {
        "The facilitator finds the expiry too far ahead, so its RPC node trails ours."
    } else {
        "The ledger shows nothing wrong with it."
    }
}

fn changed_terms(NewTerms { signed, asked }: &NewTerms) -> String {
    let is_same_payee = signed.0.pay_to == asked.0.pay_to;
    let terms = |(offer, asset): &(Offer, Option<Asset>)| {
        let price = match asset {
            Some(asset) => asset.format(offer.amount),
            None => format!("{} units of the token {}", offer.amount, offer.asset),
        };
        if is_same_payee { price } else { format!("{price} to {}", offer.pay_to) }
    };
    format!("The seller now asks {}, in place of {}.", terms(asked), terms(signed))
}
