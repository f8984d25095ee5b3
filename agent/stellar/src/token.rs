//! Accounts and tokens: what they hold.

use sha2::{Digest, Sha256};
use stellar_xdr::{
    AccountEntry, AlphaNum4, AlphaNum12, Asset, AssetCode, ContractId, ContractIdPreimage, Hash,
    HashIdPreimage, HashIdPreimageContractId, LedgerEntryData, LedgerKey, LedgerKeyAccount, ScVal,
    WriteXdr,
};
use stellarsight_core::{Amount, Network, text};

use crate::{
    Rpc, RpcError,
    host_error::{Failure, HostError},
    rpc::{Purpose, Simulation},
    transaction::{contract_call, invoking, network_id, unsigned},
    xdr,
};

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
    Ok(rpc.entries(&[key]).await?.entries.into_iter().find_map(|(entry, _)| match entry {
        LedgerEntryData::Account(account) => Some(account),
        _ => None,
    }))
}

/// Calls a token's read-only function.
async fn read(
    rpc: Rpc<'_>,
    token: &str,
    function: &str,
    holder: Option<&str>,
) -> Result<Result<ScVal, Failure>, RpcError> {
    let arguments = holder.map(str::parse).transpose()?.map(ScVal::Address).into_iter().collect();
    let call = contract_call(&token.parse()?, function, arguments)?;
    Ok(match rpc.simulate(&unsigned(invoking(call, Vec::new())?), Purpose::Reading).await? {
        Simulation::Passed { returned, .. } => Ok(returned.ok_or(RpcError::Malformed)?),
        Simulation::Failed(failure) => Err(failure),
    })
}

pub async fn holding(rpc: Rpc<'_>, token: &str, holder: &str) -> Result<Holding, RpcError> {
    match read(rpc, token, "balance", Some(holder)).await? {
        Ok(balance) => {
            let balance = i128::try_from(balance).ok().and_then(Amount::from_i128);
            balance.map(Holding::Balance).ok_or(RpcError::Malformed)
        }
        Err(failure) => match failure.error {
            HostError::NoTrustline => Ok(Holding::NoTrustline),
            HostError::NoAccount => Ok(Holding::NoAccount),
            HostError::NoContract => Ok(Holding::NotDeployed),
            _ => Err(RpcError::Refused(text::quote(&failure.summary))),
        },
    }
}

pub async fn decimals(rpc: Rpc<'_>, token: &str) -> Result<Option<u32>, RpcError> {
    Ok(read(rpc, token, "decimals", None).await?.ok().and_then(|value| value.try_into().ok()))
}

/// The classic asset behind a token's contract, if there is one.
pub(crate) async fn classic_asset(rpc: Rpc<'_>, token: &str) -> Result<Option<Asset>, RpcError> {
    Ok(match read(rpc, token, "name", None).await? {
        Ok(ScVal::String(name)) => named(&name.to_utf8_string_lossy(), token, rpc.node.network),
        _ => None,
    })
}

/// The asset that a contract's `CODE:ISSUER` name stands for, if that asset derives this contract.
fn named(name: &str, token: &str, network: Network) -> Option<Asset> {
    let asset = match name.split_once(':') {
        None => Asset::Native,
        Some((code, issuer)) => match (code.parse().ok()?, issuer.parse().ok()?) {
            (AssetCode::CreditAlphanum4(asset_code), issuer) => {
                Asset::CreditAlphanum4(AlphaNum4 { asset_code, issuer })
            }
            (AssetCode::CreditAlphanum12(asset_code), issuer) => {
                Asset::CreditAlphanum12(AlphaNum12 { asset_code, issuer })
            }
        },
    };
    let preimage = HashIdPreimage::ContractId(HashIdPreimageContractId {
        network_id: Hash(network_id(network)),
        contract_id_preimage: ContractIdPreimage::Asset(asset.clone()),
    });
    let derived = ContractId(Hash(Sha256::digest(preimage.to_xdr(xdr::LIMITS).ok()?).into()));
    (derived.to_string() == token).then_some(asset)
}
