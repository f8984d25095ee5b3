//! The trustline that lets an account hold a classic asset.

use std::time::SystemTime;

use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};
use stellar_xdr::{
    AccountEntry, AlphaNum4, AlphaNum12, AssetCode, ChangeTrustAsset, ChangeTrustOp, ContractId,
    ContractIdPreimage, DecoratedSignature, Hash, HashIdPreimage, HashIdPreimageContractId,
    OperationBody, ScVal, Signature, SignatureHint, TransactionEnvelope, TransactionResult,
    TransactionV1Envelope, WriteXdr,
};
use stellarsight_core::{Asset, Cause, Network, text};

use crate::{
    node::{Rpc, RpcError},
    signer::{Signer, sign_hash},
    token::read,
    transaction::{network_id, valid_until, with_operation},
    xdr::{self, decode, encode, unbuildable},
};

/// A bid of 0.001 XLM. The network charges only what the ledger's demand calls for.
const TRUST_FEE: u32 = 10_000;

/// Submits a `ChangeTrust` for the classic asset behind `asset`, and waits for it to land.
pub async fn trust(
    rpc: Rpc<'_>,
    signer: &dyn Signer,
    account: &AccountEntry,
    asset: &Asset,
    until: SystemTime,
) -> Result<String, Cause> {
    let network = rpc.node.network;
    let line = match read(rpc, &asset.contract, "name", None).await? {
        Ok(ScVal::String(name)) => trustline_of(&name.to_utf8_string_lossy(), asset, network),
        _ => None,
    };
    let line = line.ok_or_else(|| Cause::NotClassic { code: asset.code.clone() })?;
    let operation = OperationBody::ChangeTrust(ChangeTrustOp { line, limit: i64::MAX });
    let (key, sequence) = (signer.public_key(), account.seq_num.0.saturating_add(1));
    let mut tx = with_operation(key, sequence, operation).map_err(unbuildable)?;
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
    let derived = ContractId(Hash(Sha256::digest(preimage.to_xdr(xdr::LIMITS).ok()?).into()));
    (derived.to_string() == asset.contract).then_some(line)
}

async fn submit(rpc: Rpc<'_>, envelope: &TransactionEnvelope, hash: &str) -> Result<(), Cause> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Submitted {
        status: String,
        error_result_xdr: Option<String>,
    }
    let failed = |status: &str, result: Option<String>| {
        let result = result.and_then(|xdr| decode::<TransactionResult>(&xdr).ok());
        let result = result.map_or_else(|| text::quote(status), |it| format!("{:?}", it.result));
        Cause::TransactionRefused { result }
    };

    let sent: Submitted = rpc
        .call("sendTransaction", json!({"transaction": encode(envelope).map_err(unbuildable)?}))
        .await?;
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
