//! Why the ledger refuses a transfer, and whose fault that is.
//!
//! A node may have its debug text off, so the error's number says what is wrong, and the ledger's
//! entries say with whom. Where they prove nothing, no one is blamed.

use stellarsight_core::{Amount, Asset, Authorization, Cause, cause::AccountFault, text};

use crate::{
    Rpc, RpcError,
    host_error::{Failure, HostError},
    party::{self, Line, Party},
    token::{self, Holding},
};

pub(crate) async fn diagnose(
    rpc: Rpc<'_>,
    payment: &Authorization,
    failure: &Failure,
) -> Result<Cause, RpcError> {
    let Authorization { payer, pay_to, asset: contract, expiration_ledger, .. } = payment;
    if failure.error == HostError::NonceUsed {
        return Ok(Cause::NonceUsed);
    }
    if failure.is_expiry(*expiration_ledger) {
        return Ok(Cause::Expired { expiration_ledger: *expiration_ledger });
    }
    let known = Asset::well_known(payment.network, contract);
    let price = Price {
        asset: known.as_ref().map_or(contract, |asset| &asset.code).clone(),
        decimals: known.map(|asset| asset.decimals),
        amount: payment.amount,
    };
    let classic = token::classic_asset(rpc, contract).await?;
    let [from, to] = party::read(rpc, [payer, pay_to], classic.as_ref()).await?;
    let mut blamed = blame(failure.error, &price, &from, &to);
    // Another token's numbers are its own, so only its balance can be asked.
    if blamed.is_none() && classic.is_none() {
        match token::holding(rpc, contract, payer).await {
            Ok(Holding::NotDeployed) => return Ok(Cause::NoToken { name: price.asset }),
            Ok(Holding::Balance(held)) if held < price.amount => {
                blamed = Some(Blame::Payer(price.too_high()));
            }
            Ok(_) | Err(RpcError::Refused(_)) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(match blamed {
        Some(Blame::Payer(fault)) => Cause::Payer { address: payer.clone(), fault },
        Some(Blame::Payee(fault)) => Cause::Payee { address: pay_to.clone(), fault },
        None => Cause::SimulationFailed { error: text::excerpt(&failure.summary) },
    })
}

struct Price {
    asset: String,
    decimals: Option<u8>,
    amount: Amount,
}

impl Price {
    fn too_high(&self) -> AccountFault {
        let asset = self.asset.clone();
        AccountFault::LowBalance { asset, decimals: self.decimals, price: self.amount }
    }
}

#[derive(Debug, PartialEq, Eq)]
enum Blame {
    Payer(AccountFault),
    Payee(AccountFault),
}

/// The host takes from the payer first, so where both are at fault it is the payer's.
fn blame(error: HostError, price: &Price, payer: &Party, payee: &Party) -> Option<Blame> {
    let (asset, amount) = (price.asset.clone(), price.amount.atomic());
    if payer.is_missing {
        return Some(Blame::Payer(AccountFault::Missing));
    }
    Some(match (error, &payer.line, &payee.line) {
        (HostError::Unauthenticated, ..) => Blame::Payer(payer.key_fault.clone()?),
        (HostError::NoTrustline, Line::Missing, _) => {
            Blame::Payer(AccountFault::NoTrustline { asset })
        }
        (
            HostError::NoTrustline | HostError::NoAccount | HostError::BelowReserve,
            _,
            Line::Missing,
        ) if payee.is_missing => Blame::Payee(AccountFault::Missing),
        (HostError::NoTrustline, _, Line::Missing) => {
            Blame::Payee(AccountFault::NoTrustline { asset })
        }
        (HostError::Deauthorized, Line::Frozen, _) => {
            Blame::Payer(AccountFault::Unauthorized { asset })
        }
        // A contract has no trustline to read, so the payer's open one is the proof.
        (HostError::Deauthorized, _, Line::Frozen)
        | (HostError::Deauthorized, Line::Open { .. }, Line::Unknown) => {
            Blame::Payee(AccountFault::Unauthorized { asset })
        }
        (HostError::Balance, Line::Open { spendable, .. }, _) if *spendable < amount => {
            Blame::Payer(price.too_high())
        }
        (HostError::Balance, _, Line::Open { room, .. }) if *room < amount => {
            Blame::Payee(AccountFault::AtLimit { asset })
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::{Blame::*, *};

    #[test]
    fn the_number_says_what_and_the_entries_say_who() {
        let asset = || "USDC".to_owned();
        let price = Price { asset: asset(), decimals: Some(7), amount: Amount::new(10) };
        let with = |line| Party { is_missing: false, key_fault: None, line };
        let open = |spendable, room| with(Line::Open { spendable, room });
        let (well, bare, frozen) = (open(10, 10), with(Line::Missing), with(Line::Frozen));
        let (poor, full, contract) = (open(9, 10), open(10, 9), with(Line::Unknown));
        let absent = Party { is_missing: true, ..with(Line::Missing) };
        let weak = AccountFault::WeakKey { weight: 1, threshold: 2 };
        let multisig = Party { key_fault: Some(weak.clone()), ..open(10, 10) };
        let no_line = || AccountFault::NoTrustline { asset: asset() };
        let unauthorized = || AccountFault::Unauthorized { asset: asset() };
        for (error, payer, payee, expected) in [
            ("Contract, #13", &bare, &bare, Some(Payer(no_line()))),
            ("Contract, #13", &well, &bare, Some(Payee(no_line()))),
            ("Contract, #13", &well, &absent, Some(Payee(AccountFault::Missing))),
            ("Contract, #13", &well, &well, None),
            ("Contract, #6", &well, &absent, Some(Payee(AccountFault::Missing))),
            ("Contract, #14", &well, &absent, Some(Payee(AccountFault::Missing))),
            ("Contract, #11", &frozen, &frozen, Some(Payer(unauthorized()))),
            ("Contract, #11", &well, &frozen, Some(Payee(unauthorized()))),
            ("Contract, #11", &well, &contract, Some(Payee(unauthorized()))),
            ("Contract, #11", &contract, &contract, None),
            ("Contract, #10", &poor, &full, Some(Payer(price.too_high()))),
            ("Contract, #10", &well, &full, Some(Payee(AccountFault::AtLimit { asset: asset() }))),
            ("Contract, #10", &well, &well, None),
            ("Contract, #1", &poor, &bare, None),
            ("Auth, InvalidAction", &absent, &well, Some(Payer(AccountFault::Missing))),
            ("Auth, InvalidAction", &multisig, &well, Some(Payer(weak))),
            ("Auth, InvalidAction", &well, &multisig, None),
        ] {
            let log = format!("HostError: Error({error})\nDebugInfo not available");
            assert_eq!(blame(HostError::of(&log), &price, payer, payee), expected, "{error}");
        }
    }
}
