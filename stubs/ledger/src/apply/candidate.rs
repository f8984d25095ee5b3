//! A submitted transaction, with the three kinds of envelope made alike.

use stellar_xdr::{
    AccountId, DecoratedSignature, FeeBumpTransactionEnvelope, FeeBumpTransactionInnerTx,
    InnerTransactionResult, InnerTransactionResultPair, InvokeHostFunctionOp, Operation,
    OperationBody, SorobanTransactionData, Transaction, TransactionEnvelope, TransactionExt,
    TransactionResult, TransactionResultExt, TransactionResultResult,
};
use stellarsight_stub_wire::stellar::{Network, to_bytes, transaction};

use crate::history::TxHash;

pub(crate) struct Candidate {
    pub envelope: TransactionEnvelope,
    pub hash: TxHash,
    /// The transaction itself: inside a fee bump, the wrapped one.
    pub tx: Transaction,
    pub inner_hash: TxHash,
    pub signatures: Vec<DecoratedSignature>,
    /// The size that is paid for, which leaves out a fee bump's wrapper.
    pub size: usize,
    pub source: AccountId,
    pub fee_source: AccountId,
}

impl Candidate {
    pub(crate) fn new(envelope: TransactionEnvelope, network: &Network) -> Self {
        let hash = transaction::hash(&envelope, network);
        let (tx, signatures, sponsor) = match &envelope {
            TransactionEnvelope::TxV0(old) => ((&old.tx).into(), &old.signatures, None),
            TransactionEnvelope::Tx(plain) => (plain.tx.clone(), &plain.signatures, None),
            TransactionEnvelope::TxFeeBump(bump) => {
                let FeeBumpTransactionInnerTx::Tx(inner) = &bump.tx.inner_tx;
                (inner.tx.clone(), &inner.signatures, Some(bump.tx.fee_source.clone().account_id()))
            }
        };
        let inner_hash = match sponsor {
            Some(_) => transaction::hash(&(&tx).into(), network),
            None => hash,
        };
        let source = tx.source_account.clone().account_id();
        Self {
            hash,
            inner_hash,
            size: size_of::<u32>() + to_bytes(&tx).len() + to_bytes(signatures).len(),
            signatures: signatures.to_vec(),
            fee_source: sponsor.unwrap_or_else(|| source.clone()),
            source,
            tx,
            envelope,
        }
    }

    pub(super) fn fee_bump(&self) -> Option<&FeeBumpTransactionEnvelope> {
        match &self.envelope {
            TransactionEnvelope::TxFeeBump(bump) => Some(bump),
            _ => None,
        }
    }

    /// The call and its declared resources, if this is a well-formed Soroban transaction.
    pub(super) fn invocation(&self) -> Option<(&InvokeHostFunctionOp, &SorobanTransactionData)> {
        match (self.tx.operations.as_slice(), &self.tx.ext) {
            (
                [Operation { body: OperationBody::InvokeHostFunction(call), .. }],
                TransactionExt::V1(declared),
            ) => Some((call, declared)),
            _ => None,
        }
    }

    pub(super) fn source_of(&self, operation: &Operation) -> AccountId {
        operation.source_account.clone().map_or_else(|| self.source.clone(), |id| id.account_id())
    }

    /// The most that the fee's payer agreed to.
    pub(super) fn fee_offered(&self) -> i64 {
        self.fee_bump().map_or(self.tx.fee.into(), |bump| bump.tx.fee)
    }

    /// What is taken up front. This ledger is never congested, so inclusion costs the base fee.
    pub(super) fn fee_due(&self) -> i64 {
        let operations = self.tx.operations.len() as i64 + i64::from(self.fee_bump().is_some());
        let resource_fee = self.invocation().map_or(0, |(_, declared)| declared.resource_fee);
        resource_fee.saturating_add(operations * i64::from(transaction::BASE_FEE))
    }

    /// The envelope's result, given that of the transaction inside it.
    pub(super) fn result(&self, own: TransactionResultResult, fee: i64) -> TransactionResult {
        use TransactionResultResult::{TxFeeBumpInnerFailed, TxFeeBumpInnerSuccess, TxSuccess};
        if self.fee_bump().is_none() {
            return bare_result(own, fee);
        }
        // The inner result is the outer type less its two fee-bump cases, and has the same XDR.
        let inner = stellar_xdr::ReadXdr::from_xdr(to_bytes(&own), stellar_xdr::Limits::none());
        let pair = InnerTransactionResultPair {
            transaction_hash: self.inner_hash.into(),
            result: InnerTransactionResult {
                result: inner.expect("a fee bump cannot wrap a fee bump"),
                ..InnerTransactionResult::default()
            },
        };
        let succeeded = matches!(own, TxSuccess(_));
        bare_result(
            if succeeded { TxFeeBumpInnerSuccess(pair) } else { TxFeeBumpInnerFailed(pair) },
            fee,
        )
    }
}

pub(super) fn bare_result(result: TransactionResultResult, fee_charged: i64) -> TransactionResult {
    TransactionResult { fee_charged, result, ext: TransactionResultExt::V0 }
}
