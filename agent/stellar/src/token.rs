//! Accounts and tokens: what they hold.

use stellar_xdr::{AccountEntry, LedgerEntryData, LedgerKey, LedgerKeyAccount, ScVal};
use stellarsight_core::{Amount, text};

use crate::{
    node::{Rpc, RpcError},
    rpc::Simulation,
    transaction::{contract_call, invoking, unsigned},
};

// The Soroban host's own diagnostics.
pub(crate) const TRUSTLINE_MISSING: &str = "trustline entry is missing for account";
pub(crate) const ACCOUNT_MISSING: &str = "account entry is missing";

/// What an account has of one token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Holding {
    Balance(Amount),
    NoTrustline,
    NoAccount,
    /// The token's contract does not exist on this network.
    NotDeployed,
}

pub async fn account_entry(rpc: Rpc<'_>, address: &str) -> Result<Option<AccountEntry>, RpcError> {
    let key = LedgerKey::Account(LedgerKeyAccount { account_id: address.parse()? });
    Ok(rpc.entries(&[key]).await?.decoded()?.into_iter().find_map(|(entry, _)| match entry {
        LedgerEntryData::Account(account) => Some(account),
        _ => None,
    }))
}

/// Calls a token's read-only function. The inner error is the host's log.
pub(crate) async fn read(
    rpc: Rpc<'_>,
    token: &str,
    function: &str,
    holder: Option<&str>,
) -> Result<Result<ScVal, String>, RpcError> {
    let arguments = holder.map(str::parse).transpose()?.map(ScVal::Address).into_iter().collect();
    let call = contract_call(&token.parse()?, function, arguments)?;
    Ok(match rpc.simulate(&unsigned(invoking(call, Vec::new())?)).await? {
        Simulation::Passed { returned, .. } => Ok(returned.ok_or(RpcError::Malformed)?),
        Simulation::Failed(log) => Err(log),
    })
}

pub async fn holding(rpc: Rpc<'_>, token: &str, holder: &str) -> Result<Holding, RpcError> {
    match read(rpc, token, "balance", Some(holder)).await? {
        Ok(balance) => {
            let balance = i128::try_from(balance).ok().and_then(Amount::from_i128);
            balance.map(Holding::Balance).ok_or(RpcError::Malformed)
        }
        Err(log) if log.contains(TRUSTLINE_MISSING) => Ok(Holding::NoTrustline),
        Err(log) if log.contains(ACCOUNT_MISSING) => Ok(Holding::NoAccount),
        Err(log) if log.contains("Error(Storage, MissingValue)") => Ok(Holding::NotDeployed),
        Err(log) => Err(RpcError::Refused(text::quote(error_of(&log)))),
    }
}

pub async fn decimals(rpc: Rpc<'_>, token: &str) -> Result<Option<u32>, RpcError> {
    Ok(read(rpc, token, "decimals", None).await?.ok().and_then(|value| value.try_into().ok()))
}

/// A host log's first line, which is the error alone.
pub(crate) fn error_of(log: &str) -> &str {
    log.lines().next().unwrap_or_default()
}
