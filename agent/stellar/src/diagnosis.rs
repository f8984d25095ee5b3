//! Why the ledger refuses a transfer, and whose fault that is.

use stellar_xdr::ScVal;
use stellarsight_core::{Asset, Authorization, Cause, cause::AccountFault, text};

use crate::{
    node::Rpc,
    token::{self, ACCOUNT_MISSING, Holding, TRUSTLINE_MISSING, account_entry, holding},
};

// The Soroban host's own diagnostics.
const OUT_OF_RANGE: &str = "resulting balance is not within the allowed range";
const DEAUTHORIZED: &str = "balance is deauthorized";
const NONCE_USED: &str = "nonce already exists";
const EXPIRED: &str = "signature has expired";

/// Reads a failed simulation's log. Where the log does not name the party, asks the ledger; where
/// that proves nothing either, blames no one.
pub(crate) async fn diagnose(rpc: Rpc<'_>, payment: &Authorization, log: &str) -> Cause {
    let Authorization { payer, pay_to, asset: contract, .. } = payment;
    let known = Asset::well_known(payment.network, contract);
    let asset = known.as_ref().map_or(contract, |asset| &asset.code).clone();
    let payers = |fault| Cause::Payer { address: payer.clone(), fault };
    let payees = |fault| Cause::Payee { address: pay_to.clone(), fault };
    let low_balance = AccountFault::LowBalance {
        asset: asset.clone(),
        decimals: known.map(|asset| asset.decimals),
        price: payment.amount,
    };
    let names = |phrase, address: &str| details(log, phrase).is_some_and(|d| d.contains(address));

    if log.contains(NONCE_USED) {
        return Cause::NonceUsed;
    }
    if log.contains(EXPIRED) {
        return Cause::Expired { expiration_ledger: payment.expiration_ledger };
    }
    if names(TRUSTLINE_MISSING, payer) {
        return payers(AccountFault::NoTrustline { asset });
    }
    if names(TRUSTLINE_MISSING, pay_to) {
        return payees(AccountFault::NoTrustline { asset });
    }
    if names(ACCOUNT_MISSING, pay_to) {
        return payees(AccountFault::Missing);
    }
    match details(log, OUT_OF_RANGE).and_then(falls_below_range) {
        Some(true) => return payers(low_balance),
        Some(false) => return payees(AccountFault::AtLimit { asset }),
        None => {}
    }
    if log.contains(DEAUTHORIZED) {
        match token::read(rpc, contract, "authorized", Some(payer)).await {
            Ok(Ok(ScVal::Bool(false))) => return payers(AccountFault::Unauthorized { asset }),
            Ok(Ok(ScVal::Bool(true))) => return payees(AccountFault::Unauthorized { asset }),
            _ => {}
        }
    }
    match tokio::join!(biased; account_entry(rpc, payer), holding(rpc, contract, payer)) {
        (Ok(None), _) => payers(AccountFault::Missing),
        (_, Ok(Holding::Balance(held))) if held < payment.amount => payers(low_balance),
        (_, Ok(Holding::NotDeployed)) => Cause::NoToken { name: asset },
        _ => Cause::SimulationFailed { error: text::excerpt(token::error_of(log)) },
    }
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
