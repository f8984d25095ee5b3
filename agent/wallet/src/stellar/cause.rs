//! Why the ledger refuses a transfer, and whose fault that is.

use stellar_xdr::ScVal;
use stellarsight_x402::{Asset, Code, Rejection, text};

use super::{Authorization, Holding, Rpc, account_entry, holding, token};

// The Soroban host's own diagnostics.
pub(super) const TRUSTLINE_MISSING: &str = "trustline entry is missing for account";
pub(super) const ACCOUNT_MISSING: &str = "account entry is missing";
const OUT_OF_RANGE: &str = "resulting balance is not within the allowed range";
const DEAUTHORIZED: &str = "balance is deauthorized";
const NONCE_USED: &str = "nonce already exists";
const EXPIRED: &str = "signature has expired";

/// Reads a failed simulation's log. Where the log does not name the party, asks the ledger; where
/// that proves nothing either, blames no one.
pub(crate) async fn explain_failure(rpc: Rpc<'_>, payment: &Authorization, log: &str) -> Rejection {
    let (payer, payee) = (payment.payer.to_string(), payment.pay_to.to_string());
    let contract = payment.asset.to_string();
    let known = Asset::well_known(payment.network, &contract);
    let asset = known.as_ref().map_or(&contract, |asset| &asset.code);
    let payers_fault = |why: String| Code::InsufficientBalance.because(why);
    let sellers_fault = |why: &str| {
        Code::PayeeCannotReceive
            .because(format!("The seller's account {payee} {why}. The fault is the seller's."))
    };
    let low_balance = || {
        let price = known.as_ref().map(|asset| asset.show(payment.amount));
        let price = price.unwrap_or_else(|| format!("{} units of {asset}", payment.amount));
        payers_fault(format!("The payer {payer} has a balance too low to pay {price}."))
    };
    let names = |phrase, address: &str| details(log, phrase).is_some_and(|d| d.contains(address));

    if log.contains(NONCE_USED) {
        return Code::ReplayRejected
            .because("The ledger shows this authorization as used already.");
    }
    if log.contains(EXPIRED) {
        return Code::AuthExpired.because(format!(
            "The authorization expired at ledger {}.",
            payment.expiration_ledger
        ));
    }
    if names(TRUSTLINE_MISSING, &payer) {
        return payers_fault(format!(
            "The payer {payer} has no trustline for {asset}. Add one with `stellarsight wallet \
             trust {asset}`."
        ));
    }
    if names(TRUSTLINE_MISSING, &payee) {
        return sellers_fault(&format!("has no trustline for {asset}"));
    }
    if names(ACCOUNT_MISSING, &payee) {
        return sellers_fault("does not exist");
    }
    match details(log, OUT_OF_RANGE).and_then(falls_below_range) {
        Some(true) => return low_balance(),
        Some(false) => return sellers_fault(&format!("is at its limit for {asset}")),
        None => {}
    }
    if log.contains(DEAUTHORIZED) {
        let frozen = format!("has a trustline for {asset} that its issuer has not authorized");
        match token::read(rpc, &contract, "authorized", Some(&payer)).await {
            Ok(Ok(ScVal::Bool(false))) => {
                return payers_fault(format!("The payer {payer} {frozen}."));
            }
            Ok(Ok(ScVal::Bool(true))) => return sellers_fault(&frozen),
            _ => {}
        }
    }
    match tokio::join!(biased; account_entry(rpc, &payer), holding(rpc, &contract, &payer)) {
        (Ok(None), _) => no_account(&payer),
        (_, Ok(Holding::Balance(held))) if held < payment.amount => low_balance(),
        (_, Ok(Holding::NotDeployed)) => {
            Code::SignFailed.because(format!("The contract of {asset} is not on this network."))
        }
        _ => {
            Code::SignFailed.because(format!("The transfer fails in simulation: {}.", summary(log)))
        }
    }
}

pub(crate) fn no_account(payer: &str) -> Rejection {
    Code::InsufficientBalance.because(format!(
        "The payer's account {payer} does not exist on this network. Send it XLM, or on testnet \
         run `stellarsight wallet fund`."
    ))
}

/// The log's first line, which is the error alone.
pub(super) fn summary(log: &str) -> String {
    text::quote(log.lines().next().unwrap_or_default())
}

/// The values that follow a message in a diagnostic such as `data:["message", 0, -5, 99]`.
fn details<'a>(log: &'a str, message: &str) -> Option<&'a str> {
    log.split_once(message)?.1.split([']', '\n']).next()
}

/// The values are the least allowed balance, the resulting one and the greatest.
fn falls_below_range(details: &str) -> Option<bool> {
    let mut numbers = details.split(',').filter_map(|number| number.trim().parse::<i128>().ok());
    let (least, resulting) = (numbers.next()?, numbers.next()?);
    Some(resulting < least)
}
