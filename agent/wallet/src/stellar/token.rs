//! Accounts and tokens: what they hold, and the trustline that lets them hold it.

use std::time::SystemTime;

use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};
use stellar_xdr::{
    AccountEntry, AlphaNum4, AlphaNum12, AssetCode, ChangeTrustAsset, ChangeTrustOp, ContractId,
    ContractIdPreimage, DecoratedSignature, Hash, HashIdPreimage, HashIdPreimageContractId,
    LedgerEntryData, LedgerKey, LedgerKeyAccount, OperationBody, ScVal, Signature, SignatureHint,
    TransactionEnvelope, TransactionResult, TransactionV1Envelope, WriteXdr,
};
use stellarsight_x402::{Amount, Asset, Code, Network, Rejection};

use super::{
    Rpc, RpcError, Simulation, XDR_LIMITS,
    authorization::{
        contract_call, invoking, network_id, sign_hash, transaction, unbuildable, unsigned,
        valid_until,
    },
    cause::{ACCOUNT_MISSING, TRUSTLINE_MISSING, summary},
    decode, encode,
};
use crate::Signer;

/// A bid of 0.001 XLM. The network charges only what the ledger's demand calls for.
const TRUST_FEE: u32 = 10_000;

/// What an account has of one token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holding {
    Balance(Amount),
    NoTrustline,
    NoAccount,
    /// The token's contract does not exist on this network.
    NotDeployed,
}

pub(crate) async fn account_entry(
    rpc: Rpc<'_>,
    address: &str,
) -> Result<Option<AccountEntry>, RpcError> {
    let key = LedgerKey::Account(LedgerKeyAccount { account_id: address.parse()? });
    Ok(rpc.entries(&[key]).await?.decoded()?.into_iter().find_map(|(entry, _)| match entry {
        LedgerEntryData::Account(account) => Some(account),
        _ => None,
    }))
}

/// Calls a token's read-only function. The inner error is the host's log.
pub(super) async fn read(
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

pub(crate) async fn holding(rpc: Rpc<'_>, token: &str, holder: &str) -> Result<Holding, RpcError> {
    match read(rpc, token, "balance", Some(holder)).await? {
        Ok(balance) => {
            let balance = i128::try_from(balance).ok().and_then(Amount::from_i128);
            balance.map(Holding::Balance).ok_or(RpcError::Malformed)
        }
        Err(log) if log.contains(TRUSTLINE_MISSING) => Ok(Holding::NoTrustline),
        Err(log) if log.contains(ACCOUNT_MISSING) => Ok(Holding::NoAccount),
        Err(log) if log.contains("Error(Storage, MissingValue)") => Ok(Holding::NotDeployed),
        Err(log) => Err(RpcError::Refused(summary(&log))),
    }
}

pub(crate) async fn decimals(rpc: Rpc<'_>, token: &str) -> Result<Option<u32>, RpcError> {
    Ok(read(rpc, token, "decimals", None).await?.ok().and_then(|value| value.try_into().ok()))
}

/// Submits a `ChangeTrust` for the classic asset behind `asset`, and waits for it to land.
pub(crate) async fn trust(
    rpc: Rpc<'_>,
    signer: &dyn Signer,
    account: &AccountEntry,
    asset: &Asset,
    until: SystemTime,
) -> Result<String, Rejection> {
    let network = rpc.configured_network();
    let line = match read(rpc, &asset.contract, "name", None).await? {
        Ok(ScVal::String(name)) => trustline_of(&name.to_utf8_string_lossy(), asset, network),
        _ => None,
    };
    let line = line.ok_or_else(|| {
        Code::BadRequest.because(format!("{} is no classic asset with trustlines.", asset.code))
    })?;
    let operation = OperationBody::ChangeTrust(ChangeTrustOp { line, limit: i64::MAX });
    let (key, sequence) = (signer.public_key(), account.seq_num.0.saturating_add(1));
    let mut tx = transaction(key, sequence, operation).map_err(unbuildable)?;
    (tx.fee, tx.cond) = (TRUST_FEE, valid_until(until));

    let hash = tx.hash(network_id(network)).map_err(unbuildable)?;
    let signature = sign_hash(signer, hash).await?;
    let [.., a, b, c, d] = key;
    let signed = || {
        let signature = Signature(signature.try_into()?);
        let signatures = vec![DecoratedSignature { hint: SignatureHint([a, b, c, d]), signature }];
        Ok(TransactionEnvelope::Tx(TransactionV1Envelope {
            tx,
            signatures: signatures.try_into()?,
        }))
    };
    let hash = hex::encode(hash);
    submit(rpc, &signed().map_err(unbuildable)?, &hash).await?;
    Ok(hash)
}

/// The asset that a contract's `CODE:ISSUER` name stands for, if that asset derives this contract.
fn trustline_of(name: &str, asset: &Asset, network: Network) -> Option<ChangeTrustAsset> {
    let (code, issuer) = name.split_once(':')?;
    let issuer = issuer.parse().ok()?;
    let (classic, line) = match code.parse().ok()? {
        AssetCode::CreditAlphanum4(asset_code) => {
            let id = AlphaNum4 { asset_code, issuer };
            (stellar_xdr::Asset::CreditAlphanum4(id.clone()), ChangeTrustAsset::CreditAlphanum4(id))
        }
        AssetCode::CreditAlphanum12(asset_code) => {
            let id = AlphaNum12 { asset_code, issuer };
            (
                stellar_xdr::Asset::CreditAlphanum12(id.clone()),
                ChangeTrustAsset::CreditAlphanum12(id),
            )
        }
    };
    let preimage = HashIdPreimage::ContractId(HashIdPreimageContractId {
        network_id: Hash(network_id(network)),
        contract_id_preimage: ContractIdPreimage::Asset(classic),
    });
    let derived = ContractId(Hash(Sha256::digest(preimage.to_xdr(XDR_LIMITS).ok()?).into()));
    (derived.to_string() == asset.contract).then_some(line)
}

async fn submit(rpc: Rpc<'_>, envelope: &TransactionEnvelope, hash: &str) -> Result<(), Rejection> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Submitted {
        status: String,
        error_result_xdr: Option<String>,
    }
    let failed = |status: &str, result: Option<String>| {
        let result = result.and_then(|xdr| decode::<TransactionResult>(&xdr).ok());
        let cause = result.map_or_else(|| summary(status), |result| format!("{:?}", result.result));
        Code::SettleFailed.because(format!(
            "The network refused the transaction: {cause}. A trustline needs 0.5 XLM of reserve."
        ))
    };

    let sent: Submitted =
        rpc.call("sendTransaction", json!({"transaction": encode(envelope)?})).await?;
    if !matches!(sent.status.as_str(), "PENDING" | "DUPLICATE") {
        return Err(failed(&sent.status, sent.error_result_xdr));
    }
    let landed = rpc
        .poll(|| async {
            let info = rpc.transaction(hash).await?;
            Ok::<_, RpcError>((info.status != "NOT_FOUND").then_some(info))
        })
        .await?;
    match landed.status.as_str() {
        "SUCCESS" => Ok(()),
        status => Err(failed(status, landed.result_xdr)),
    }
}
