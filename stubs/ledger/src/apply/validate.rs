//! The checks that keep a transaction out of the ledger, at no cost to its source.

use std::collections::BTreeSet;

use ed25519_dalek::{Signature, VerifyingKey};
use stellar_xdr::{
    AccountId, DecoratedSignature, LedgerKey, OperationBody, Preconditions, PublicKey,
    SorobanTransactionData, TransactionExt, TransactionResult,
    TransactionResultResult::{
        self, TxBadAuth, TxBadAuthExtra, TxBadSeq, TxInsufficientBalance, TxInsufficientFee,
        TxMalformed, TxMissingOperation, TxNoAccount, TxNotSupported, TxSorobanInvalid, TxTooEarly,
        TxTooLate,
    },
};

use super::{Candidate, candidate::bare_result, is_wasm_upload};
use crate::{
    chain::{Chain, unix_seconds},
    entries::spendable,
    history::TxHash,
    protocol,
};

type Verdict = Result<(), TransactionResultResult>;

fn require(condition: bool, refusal: TransactionResultResult) -> Verdict {
    if condition { Ok(()) } else { Err(refusal) }
}

impl Chain {
    /// Whether the transaction may go into `ledger`.
    pub(crate) fn validate(&self, tx: &Candidate, ledger: u32) -> Result<(), TransactionResult> {
        let fee = tx.fee_due();
        self.check_transaction(tx, ledger).map_err(|refusal| tx.result(refusal, fee))?;
        self.check_fee(tx).map_err(|refusal| bare_result(refusal, fee))
    }

    fn check_transaction(&self, candidate: &Candidate, ledger: u32) -> Verdict {
        let tx = &candidate.tx;
        require(!tx.operations.is_empty(), TxMissingOperation)?;
        require(candidate.size <= protocol::TX_BYTES_MAX, TxMalformed)?;
        match candidate.invocation() {
            Some((call, _)) if is_wasm_upload(call) => return Err(TxNotSupported),
            Some((_, declared)) => self.check_resources(candidate, declared)?,
            None => {
                let invokes_host = (tx.operations.iter())
                    .any(|op| matches!(op.body, OperationBody::InvokeHostFunction(_)));
                require(!invokes_host && tx.ext == TransactionExt::V0, TxMalformed)?;
            }
        }
        check_bounds(&tx.cond, unix_seconds(self.now), ledger)?;
        let source = self.entries().account(&candidate.source).ok_or(TxNoAccount)?;
        require(source.seq_num.0.checked_add(1) == Some(tx.seq_num.0), TxBadSeq)?;
        let sources = tx.operations.iter().map(|operation| candidate.source_of(operation));
        let signers = sources.chain([candidate.source.clone()]).collect();
        check_signatures(&signers, &candidate.signatures, &candidate.inner_hash)
    }

    fn check_resources(&self, candidate: &Candidate, declared: &SorobanTransactionData) -> Verdict {
        let resources = &declared.resources;
        let footprint = &resources.footprint;
        let keys = || footprint.read_only.iter().chain(footprint.read_write.iter());
        let is_usable = |key: &LedgerKey| {
            use LedgerKey::{Account, ContractCode, ContractData, Trustline};
            matches!(key, Account(_) | Trustline(_) | ContractData(_) | ContractCode(_))
        };
        let least_fee = self.resource_fees(candidate, resources, 0).0;
        require(
            resources.instructions <= protocol::TX_INSTRUCTIONS_MAX
                && resources.disk_read_bytes <= protocol::TX_READ_BYTES_MAX
                && resources.write_bytes <= protocol::TX_WRITE_BYTES_MAX
                && keys().count() <= protocol::TX_FOOTPRINT_ENTRIES_MAX
                && keys().collect::<BTreeSet<_>>().len() == keys().count()
                && keys().all(is_usable)
                && (least_fee..=candidate.fee_offered()).contains(&declared.resource_fee),
            TxSorobanInvalid,
        )
    }

    fn check_fee(&self, candidate: &Candidate) -> Verdict {
        require(candidate.fee_offered() >= candidate.fee_due(), TxInsufficientFee)?;
        let payer = self.entries().account(&candidate.fee_source).ok_or(TxNoAccount)?;
        if let Some(bump) = candidate.fee_bump() {
            let sponsor = BTreeSet::from([candidate.fee_source.clone()]);
            check_signatures(&sponsor, &bump.signatures, &candidate.hash)?;
        }
        require(spendable(payer) >= candidate.fee_offered(), TxInsufficientBalance)
    }
}

/// Zero as an upper bound means none. The last second is inside its bounds; the last ledger is not.
fn check_bounds(conditions: &Preconditions, now: u64, ledger: u32) -> Verdict {
    let (times, ledgers) = match conditions {
        Preconditions::None => (None, None),
        Preconditions::Time(times) => (Some(times), None),
        Preconditions::V2(all) => {
            let on_sequence =
                all.min_seq_num.is_some() || all.min_seq_age.0 > 0 || all.min_seq_ledger_gap > 0;
            require(!on_sequence && all.extra_signers.is_empty(), TxNotSupported)?;
            (all.time_bounds.as_ref(), all.ledger_bounds.as_ref())
        }
    };
    if let Some(times) = times {
        require(times.min_time.0 <= now, TxTooEarly)?;
        require(times.max_time.0 == 0 || now <= times.max_time.0, TxTooLate)?;
    }
    if let Some(ledgers) = ledgers {
        require(ledgers.min_ledger <= ledger, TxTooEarly)?;
        require(ledgers.max_ledger == 0 || ledger < ledgers.max_ledger, TxTooLate)?;
    }
    Ok(())
}

/// Each account signs with its own key, since this ledger has no other signers, and nobody else does.
fn check_signatures(
    signers: &BTreeSet<AccountId>,
    signatures: &[DecoratedSignature],
    hash: &TxHash,
) -> Verdict {
    let has_signed = |AccountId(PublicKey::PublicKeyTypeEd25519(key)): &AccountId| {
        let Ok(verifier) = VerifyingKey::from_bytes(&key.0) else { return false };
        signatures
            .iter()
            .filter(|signed| key.0.ends_with(&signed.hint.0))
            .filter_map(|signed| Signature::from_slice(&signed.signature).ok())
            .any(|signature| verifier.verify_strict(hash, &signature).is_ok())
    };
    require(signers.iter().all(has_signed), TxBadAuth)?;
    require(signatures.len() == signers.len(), TxBadAuthExtra)
}
