//! Why the ledger refuses a transfer, and whose fault that is.

use stellarsight_core::cause::AccountFault;

use super::unworded;

pub(super) fn payer(address: &str, fault: &AccountFault) -> String {
    if *fault == AccountFault::Missing {
        return format!(
            "The payer's account {address} does not exist on this network. Send it XLM, or on \
             testnet run `stellarsight wallet fund`."
        );
    }
    let mut reason = format!("The payer {address} {}.", state(fault));
    if let AccountFault::NoTrustline { asset } = fault {
        reason += &format!(" Add one with `stellarsight wallet trust {asset}`.");
    }
    reason
}

pub(super) fn payee(address: &str, fault: &AccountFault) -> String {
    format!("The seller's account {address} {}. The fault is the seller's.", state(fault))
}

fn state(fault: &AccountFault) -> String {
    match fault {
        AccountFault::Missing => "does not exist".into(),
        AccountFault::NoTrustline { asset } => format!("has no trustline for {asset}"),
        AccountFault::Unauthorized { asset } => {
            format!("has a trustline for {asset} that its issuer has not authorized")
        }
        AccountFault::LowBalance { asset, decimals, price } => match decimals {
            Some(decimals) => {
                format!("has a balance too low to pay {} {asset}", price.to_whole(*decimals))
            }
            None => format!("has a balance too low to pay {price} units of {asset}"),
        },
        AccountFault::AtLimit { asset } => format!("is at its limit for {asset}"),
        AccountFault::WeakKey { weight, threshold } => format!(
            "cannot sign with its own key alone: the key's weight is {weight}, and a payment needs \
             {}. Use an account that has one signer",
            threshold.max(&1)
        ),
        _ => unworded(fault),
    }
}
