//! A transaction of the wallet's own: its bid, its sending and its result.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use stellar_xdr::{
    ChangeTrustResult, DecoratedSignature, OperationResult, OperationResultTr, Signature,
    SignatureHint, Transaction, TransactionEnvelope, TransactionResult, TransactionResultResult,
    TransactionV1Envelope,
};
use stellarsight_core::Cause;

use crate::{
    Rpc, RpcError, Signer,
    signer::sign_hash,
    transaction::network_id,
    xdr::{decode, encode, unbuildable},
};

/// Bids in stroops, from 0.01 to 0.1 XLM. The network charges only what the demand calls for.
const BID_MIN: u32 = 100_000;
const BID_MAX: u32 = 1_000_000;
/// The statistics only improve a bid, so they may not use up the transaction's time.
const FEE_STATS_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Sent {
    status: String,
    error_result_xdr: Option<String>,
}

/// How a transaction ended that did not succeed.
struct Refusal {
    status: String,
    result: Option<TransactionResultResult>,
}

/// Signs and sends, and gives the hash once a ledger has the transaction. Every bid has the same
/// sequence number, so at most one lands.
pub(crate) async fn submit(
    rpc: Rpc<'_>,
    signer: &dyn Signer,
    mut tx: Transaction,
) -> Result<String, Cause> {
    tx.fee = bid(going_fee(rpc.at_most(FEE_STATS_TIMEOUT)).await.ok());
    loop {
        let hash = tx.hash(network_id(rpc.node.network)).map_err(unbuildable)?;
        let signature = sign_hash(signer, hash).await?;
        let envelope = envelope(&tx, signer.public_key(), signature).map_err(unbuildable)?;
        let hash = hex::encode(hash);
        let refusal = match send(rpc, &envelope, &hash).await {
            Ok(Ok(())) => return Ok(hash),
            Ok(Err(refusal)) => refusal,
            Err(error) => {
                let problem = format!("{error}. The transaction {hash} may still land");
                return Err(Cause::Rpc { problem });
            }
        };
        let is_outbid = refusal.result == Some(TransactionResultResult::TxInsufficientFee);
        if !is_outbid || tx.fee >= BID_MAX {
            return Err(refusal.into_cause(hash, tx.fee));
        }
        tx.fee = bid(Some(tx.fee.into()));
    }
}

/// Twice what is being paid, since a surge grows from one ledger to the next.
fn bid(going_fee: Option<u64>) -> u32 {
    let doubled = going_fee.unwrap_or(0).saturating_mul(2);
    u32::try_from(doubled).unwrap_or(u32::MAX).clamp(BID_MIN, BID_MAX)
}

/// The inclusion fee that nine in ten recent classic transactions stayed within.
pub(crate) async fn going_fee(rpc: Rpc<'_>) -> Result<u64, RpcError> {
    let stats = rpc.call_dated::<Value>("getFeeStats", Value::Null, |_| true).await?.result;
    let fee = &stats["inclusionFee"]["p90"];
    fee.as_u64().or_else(|| fee.as_str()?.parse().ok()).ok_or(RpcError::Malformed)
}

fn envelope(
    tx: &Transaction,
    [.., a, b, c, d]: [u8; 32],
    signature: [u8; 64],
) -> Result<String, stellar_xdr::Error> {
    let (hint, signature) = (SignatureHint([a, b, c, d]), Signature(signature.try_into()?));
    let signatures = vec![DecoratedSignature { hint, signature }].try_into()?;
    encode(&TransactionEnvelope::Tx(TransactionV1Envelope { tx: tx.clone(), signatures }))
}

async fn send(rpc: Rpc<'_>, envelope: &str, hash: &str) -> Result<Result<(), Refusal>, RpcError> {
    let refusal = |status: &str, result: Option<String>| Refusal {
        status: rpc.node.access.quote(status),
        result: result.and_then(|xdr| decode::<TransactionResult>(&xdr).ok()).map(|it| it.result),
    };
    let mut backoff = rpc.backoff();
    let sent = loop {
        let params = json!({"transaction": envelope});
        let is_taken = |sent: &Sent| sent.status != "ERROR";
        let sent = rpc.call_dated("sendTransaction", params, is_taken).await?.result;
        if sent.status != "TRY_AGAIN_LATER" {
            break sent;
        }
        if !backoff.wait().await {
            return Err(RpcError::Busy(sent.status));
        }
    };
    let is_queued = matches!(sent.status.as_str(), "PENDING" | "DUPLICATE");
    loop {
        // Even a refusal is looked up: a sending whose reply was lost may have landed since.
        let found = rpc.transaction(hash).await?;
        match found.status.as_str() {
            "SUCCESS" => return Ok(Ok(())),
            "NOT_FOUND" if !is_queued => {
                return Ok(Err(refusal(&sent.status, sent.error_result_xdr)));
            }
            "NOT_FOUND" if backoff.wait().await => {}
            status => return Ok(Err(refusal(status, found.result_xdr))),
        }
    }
}

impl Refusal {
    fn into_cause(self, hash: String, bid: u32) -> Cause {
        let low_reserve = OperationResultTr::ChangeTrust(ChangeTrustResult::LowReserve);
        let problem = match &self.result {
            Some(TransactionResultResult::TxInsufficientBalance) => None,
            Some(TransactionResultResult::TxFailed(results))
                if results.contains(&OperationResult::OpInner(low_reserve)) =>
            {
                None
            }
            Some(TransactionResultResult::TxInsufficientFee) => {
                Some(format!("was outbid at {bid} stroops, the most that the wallet bids"))
            }
            Some(result) => Some(format!("failed with {result:?}")),
            None => Some(format!("bid {bid} stroops, and its status is still {}", self.status)),
        };
        match problem {
            Some(problem) => Cause::TransactionFailed { hash, problem },
            None => Cause::TransactionRefused { result: format!("too little XLM for {hash}") },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bid_is_twice_the_going_fee_within_its_bounds() {
        let fees = [None, Some(100), Some(70_000), Some(500_001), Some(u64::MAX)];
        assert_eq!(fees.map(bid), [100_000, 100_000, 140_000, 1_000_000, 1_000_000]);
    }
}
