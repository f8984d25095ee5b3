//! Running a call on the Soroban host, which alone judges authorizations and balances.

use std::{rc::Rc, sync::Arc};

use soroban_env_host::{
    HostError,
    budget::Budget,
    e2e_invoke::{
        InvokeHostFunctionResult, LedgerEntryChange, TtlLedgerEntryMeta, extract_rent_changes,
        invoke_host_function,
    },
    fees::{TransactionResources, compute_rent_fee, compute_transaction_resource_fee},
    storage::{EntryWithLiveUntil, SnapshotSource},
};
use stellar_xdr::{
    AccountId, ContractEvent, DiagnosticEvent, ExtensionPoint, HostFunction, InvokeHostFunctionOp,
    InvokeHostFunctionResult as CallResult, InvokeHostFunctionSuccessPreImage, LedgerEntry,
    LedgerKey, Limits, OperationResult, OperationResultTr, ReadXdr, ScErrorType, SorobanResources,
    SorobanTransactionData, SorobanTransactionMetaExt, SorobanTransactionMetaExtV1,
    SorobanTransactionMetaV2,
};
use stellarsight_stub_wire::stellar::{hash, list, to_bytes};

use super::{Candidate, Effects, Outcome};
use crate::{
    chain::Chain,
    entries::{Change, Entries, Stored},
};

/// The entries as one ledger sees them, for the host to read from.
pub(crate) struct Snapshot {
    pub entries: Arc<Entries>,
    pub ledger: u32,
}

impl SnapshotSource for Snapshot {
    fn get(&self, key: &Rc<LedgerKey>) -> Result<Option<EntryWithLiveUntil>, HostError> {
        Ok(self.entries.live(key, self.ledger).map(|live| (Rc::new(live.entry), live.live_until)))
    }
}

/// The ledger prices asset contracts only, so it takes no code that could run unmetered.
pub(crate) fn is_wasm_upload(call: &InvokeHostFunctionOp) -> bool {
    matches!(call.host_function, HostFunction::UploadContractWasm(_))
}

fn read<T: ReadXdr>(from_host: &[u8]) -> T {
    T::from_xdr(from_host, Limits::none()).expect("the host writes valid XDR")
}

fn is_classic(key: &LedgerKey) -> bool {
    !matches!(key, LedgerKey::ContractData(_) | LedgerKey::ContractCode(_))
}

fn footprint(resources: &SorobanResources) -> impl Iterator<Item = &LedgerKey> {
    resources.footprint.read_only.iter().chain(resources.footprint.read_write.iter())
}

impl Chain {
    pub(super) fn invoke(
        &mut self,
        candidate: &Candidate,
        call: &InvokeHostFunctionOp,
        declared: &SorobanTransactionData,
        judged_in: u32,
    ) -> Outcome {
        let resources = &declared.resources;
        let source = candidate.source_of(&candidate.tx.operations[0]);
        let spent = self.resource_fees(candidate, resources, 0).0;
        let refundable = declared.resource_fee - spent;
        let mut diagnostic_events = Vec::new();
        let ran = self.run_host(call, resources, &source, judged_in, &mut diagnostic_events);
        let failure = |result| Outcome {
            results: vec![OperationResult::OpInner(OperationResultTr::InvokeHostFunction(result))],
            diagnostic_events,
            refund: refundable,
            ..Outcome::default()
        };
        let (returned, ran) = match ran {
            Ok(succeeded) => succeeded,
            Err(result) => return failure(result),
        };

        let emitted = ran.encoded_contract_events.iter().chain([&returned]).map(Vec::len).sum();
        let rent = extract_rent_changes(&ran.ledger_changes);
        let rent = compute_rent_fee(&rent, &self.settings.rent_fee_configuration, judged_in);
        let needed = rent.saturating_add(self.resource_fees(candidate, resources, emitted).1);
        if needed > refundable {
            return failure(CallResult::InsufficientRefundableFee);
        }

        let events: Vec<ContractEvent> =
            ran.encoded_contract_events.iter().map(|event| read(event)).collect();
        let success = InvokeHostFunctionSuccessPreImage {
            return_value: read(&returned),
            events: list(events.iter().cloned()),
        };
        let result = CallResult::Success(hash(&success).into());
        let fees = SorobanTransactionMetaExtV1 {
            ext: ExtensionPoint::V0,
            total_non_refundable_resource_fee_charged: spent,
            total_refundable_resource_fee_charged: needed,
            rent_fee_charged: rent,
        };
        Outcome {
            results: vec![OperationResult::OpInner(OperationResultTr::InvokeHostFunction(result))],
            effects: Some(vec![Effects { changes: self.commit(&ran.ledger_changes), events }]),
            soroban_meta: Some(SorobanTransactionMetaV2 {
                ext: SorobanTransactionMetaExt::V1(fees),
                return_value: Some(success.return_value),
            }),
            diagnostic_events: Vec::new(),
            refund: refundable - needed,
        }
    }

    /// Runs the call within its declared resources, and gives its encoded return value.
    fn run_host(
        &self,
        call: &InvokeHostFunctionOp,
        resources: &SorobanResources,
        source: &AccountId,
        ledger: u32,
        diagnostic_events: &mut Vec<DiagnosticEvent>,
    ) -> Result<(Vec<u8>, InvokeHostFunctionResult), CallResult> {
        let mut bytes_read = 0;
        let entries: Vec<_> = footprint(resources)
            .map(|key| {
                let Some(live) = self.entries().live(key, ledger) else { return (None, None) };
                let entry = to_bytes(&live.entry);
                let entry_size_for_rent = entry.len() as u32;
                bytes_read += if is_classic(key) { entry_size_for_rent } else { 0 };
                let lifetime = live.live_until.map(|live_until_ledger| TtlLedgerEntryMeta {
                    live_until_ledger,
                    entry_size_for_rent,
                });
                (Some(entry), lifetime)
            })
            .collect();
        if bytes_read > resources.disk_read_bytes {
            return Err(CallResult::ResourceLimitExceeded);
        }
        let failure = |error: HostError| match error.error.is_type(ScErrorType::Budget) {
            true => CallResult::ResourceLimitExceeded,
            false => CallResult::Trapped,
        };
        let budget = Budget::try_from_configs(
            resources.instructions.into(),
            self.settings.tx_memory_limit.into(),
            self.settings.cpu_cost_params.clone(),
            self.settings.memory_cost_params.clone(),
        )
        .map_err(failure)?;
        let ran = invoke_host_function(
            &budget,
            true,
            to_bytes(&call.host_function),
            to_bytes(resources),
            &[],
            to_bytes(source),
            call.auth.iter().map(to_bytes),
            self.ledger_info(ledger),
            entries.into_iter(),
            // Asset contracts draw no random numbers.
            vec![0; 32],
            diagnostic_events,
            None,
            None,
        )
        .map_err(failure)?;
        let returned = ran.encoded_invoke_result.clone().map_err(failure)?;
        let written = ran.ledger_changes.iter().flat_map(|change| &change.encoded_new_value);
        if written.map(Vec::len).sum::<usize>() > resources.write_bytes as usize {
            return Err(CallResult::ResourceLimitExceeded);
        }
        Ok((returned, ran))
    }

    fn commit(&mut self, written: &[LedgerEntryChange]) -> Vec<Change> {
        let ledger = self.latest;
        let entries = self.entries_mut();
        let write = |change: &LedgerEntryChange| {
            let after = change.encoded_new_value.as_deref().map(|entry| Stored {
                entry: LedgerEntry { last_modified_ledger_seq: ledger, ..read(entry) },
                live_until: change.ttl_change.as_ref().map(|ttl| ttl.new_live_until_ledger),
            });
            entries.write(read(&change.encoded_key), after)
        };
        written.iter().filter(|change| !change.read_only).map(write).collect()
    }

    /// The non-refundable fee for the declared resources, and the fee for `event_bytes`.
    pub(super) fn resource_fees(
        &self,
        candidate: &Candidate,
        resources: &SorobanResources,
        event_bytes: usize,
    ) -> (i64, i64) {
        let used = TransactionResources {
            instructions: resources.instructions,
            disk_read_entries: footprint(resources).filter(|key| is_classic(key)).count() as u32,
            write_entries: resources.footprint.read_write.len() as u32,
            disk_read_bytes: resources.disk_read_bytes,
            write_bytes: resources.write_bytes,
            contract_events_size_bytes: event_bytes as u32,
            transaction_size_bytes: candidate.size as u32,
        };
        compute_transaction_resource_fee(&used, &self.settings.fee_configuration)
    }
}
