//! The trustline that lets an account hold a classic asset.

use std::time::SystemTime;

use stellar_xdr::{AccountEntry, ChangeTrustAsset, ChangeTrustOp, OperationBody};
use stellarsight_core::{Asset, Cause};

use crate::{
    Rpc, Signer,
    submit::submit,
    token::classic_asset,
    transaction::{valid_until, with_operation},
    xdr::unbuildable,
};

/// Submits a `ChangeTrust` for the classic asset behind `asset`, and waits for it to land.
pub async fn trust(
    rpc: Rpc<'_>,
    signer: &dyn Signer,
    account: &AccountEntry,
    asset: &Asset,
    until: SystemTime,
) -> Result<String, Cause> {
    let line = match classic_asset(rpc, &asset.contract).await? {
        Some(stellar_xdr::Asset::CreditAlphanum4(id)) => ChangeTrustAsset::CreditAlphanum4(id),
        Some(stellar_xdr::Asset::CreditAlphanum12(id)) => ChangeTrustAsset::CreditAlphanum12(id),
        _ => return Err(Cause::NotClassic { code: asset.code.clone() }),
    };
    let operation = OperationBody::ChangeTrust(ChangeTrustOp { line, limit: i64::MAX });
    let sequence = account.seq_num.0.saturating_add(1);
    let mut tx = with_operation(signer.public_key(), sequence, operation).map_err(unbuildable)?;
    tx.cond = valid_until(until);
    submit(rpc, signer, tx).await
}
