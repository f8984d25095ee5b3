//! What stellar-core does around the host: fees, sequence numbers, results and meta.

mod candidate;
mod classic;
mod soroban;
mod validate;

use stellar_xdr::{
    AccountId, ContractEvent, ContractEventBody, ContractEventType, ContractEventV0,
    DiagnosticEvent, ExtensionPoint, OperationMetaV2, OperationResult, ScAddress, ScVal,
    SorobanTransactionMetaV2, TransactionEvent, TransactionEventStage, TransactionMeta,
    TransactionMetaV4, TransactionResultResult,
};
use stellarsight_stub_wire::stellar::{Asset, Network, list, symbol, to_base64};

pub(crate) use self::{
    candidate::Candidate,
    soroban::{Snapshot, is_wasm_upload},
};
use crate::{
    Transfer,
    chain::Chain,
    entries::{Change, to_meta},
    history::Record,
};

/// What one operation did.
#[derive(Default)]
struct Effects {
    changes: Vec<Change>,
    events: Vec<ContractEvent>,
}

/// What a transaction's operations did. If one failed, nothing of them is left in the ledger.
#[derive(Default)]
struct Outcome {
    results: Vec<OperationResult>,
    effects: Option<Vec<Effects>>,
    soroban_meta: Option<SorobanTransactionMetaV2>,
    diagnostic_events: Vec<DiagnosticEvent>,
    /// The part of the resource fee that was not needed.
    refund: i64,
}

impl Chain {
    /// Applies a valid transaction to the latest ledger, judging expiry as ledger `judged_in`.
    pub(crate) fn apply(&mut self, candidate: Candidate, judged_in: u32) {
        let (ledger, fee) = (self.latest, candidate.fee_due());
        let entries = self.entries_mut();
        entries.edit_account(&candidate.fee_source, ledger, |payer| payer.balance -= fee);
        let sequenced = entries.edit_account(&candidate.source, ledger, |source| {
            source.seq_num = candidate.tx.seq_num.clone();
        });
        let outcome = match candidate.invocation() {
            Some((call, declared)) => self.invoke(&candidate, call, declared, judged_in),
            None => self.apply_classic(&candidate),
        };
        self.entries_mut().edit_account(&candidate.fee_source, ledger, |payer| {
            payer.balance = payer.balance.saturating_add(outcome.refund);
        });
        self.record(&candidate, sequenced, outcome);
    }

    fn record(&mut self, candidate: &Candidate, sequenced: Option<Change>, outcome: Outcome) {
        let (ledger, fee) = (self.latest, candidate.fee_due());
        let succeeded = outcome.effects.is_some();
        let effects = outcome.effects.unwrap_or_default();
        let result = if succeeded {
            TransactionResultResult::TxSuccess(list(outcome.results))
        } else {
            TransactionResultResult::TxFailed(list(outcome.results))
        };
        let meta = TransactionMetaV4 {
            ext: ExtensionPoint::V0,
            tx_changes_before: to_meta(sequenced.as_slice()),
            operations: list(effects.iter().map(|done| OperationMetaV2 {
                ext: ExtensionPoint::V0,
                changes: to_meta(&done.changes),
                events: list(done.events.iter().cloned()),
            })),
            tx_changes_after: to_meta(&[]),
            soroban_meta: outcome.soroban_meta,
            events: list(fee_events(&self.network, &candidate.fee_source, fee, outcome.refund)),
            diagnostic_events: list(outcome.diagnostic_events),
        };
        if let Some(transfers) = &mut self.transfers {
            transfers.extend(Transfer::all_in(
                &meta,
                &hex::encode(candidate.hash),
                ledger,
                self.now,
            ));
        }
        self.history.push(Record {
            hash: candidate.hash,
            inner_hash: candidate.fee_bump().map(|_| candidate.inner_hash),
            ledger,
            close_time: self.close_time(ledger),
            order: self.history.count_in(ledger) + 1,
            succeeded,
            envelope: to_base64(&candidate.envelope),
            result: to_base64(&candidate.result(result, fee - outcome.refund)),
            diagnostic_events: meta.diagnostic_events.iter().map(to_base64).collect(),
            fee_events: meta.events.iter().map(to_base64).collect(),
            meta: to_base64(&TransactionMeta::V4(meta)),
            events: effects.into_iter().map(|done| done.events).collect(),
        });
    }
}

fn fee_events(
    network: &Network,
    payer: &AccountId,
    fee: i64,
    refund: i64,
) -> impl Iterator<Item = TransactionEvent> {
    [(TransactionEventStage::BeforeAllTxs, fee), (TransactionEventStage::AfterAllTxs, -refund)]
        .into_iter()
        .filter(|(_, amount)| *amount != 0)
        .map(|(stage, amount)| {
            let topics = vec![symbol("fee").into(), address(payer)];
            TransactionEvent { stage, event: asset_event(network, &Asset::Native, topics, amount) }
        })
}

fn address(account: &AccountId) -> ScVal {
    ScVal::Address(ScAddress::Account(account.clone()))
}

/// An event that core emits in an asset contract's name, for money that moved outside the host.
fn asset_event(network: &Network, asset: &Asset, topics: Vec<ScVal>, amount: i64) -> ContractEvent {
    let data = i128::from(amount).into();
    ContractEvent {
        ext: ExtensionPoint::V0,
        contract_id: Some(network.contract(asset)),
        type_: ContractEventType::Contract,
        body: ContractEventBody::V0(ContractEventV0 { topics: list(topics), data }),
    }
}
