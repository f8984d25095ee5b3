//! The public testnet's limits and prices under protocol 30.

use soroban_env_host::fees::{
    FeeConfiguration, MINIMUM_RENT_WRITE_FEE_PER_1KB, RentFeeConfiguration,
};
use soroban_simulation::NetworkConfig;
use stellar_xdr::{ContractCostParamEntry, ContractCostParams, ContractCostType, ExtensionPoint};
use stellarsight_stub_wire::stellar::list;

pub(crate) const VERSION: u32 = 30;
pub(crate) const LEDGER_SECONDS: u64 = 5;
pub(crate) const BASE_RESERVE: i64 = 5_000_000;
/// An account's first sequence number is its ledger times 2^32, which must fit an `i64`.
pub(crate) const HEIGHT_MAX: u32 = 2_000_000_000;
pub(crate) const ENTRY_LIFETIME_MAX: u32 = 3_110_400;
pub(crate) const TX_INSTRUCTIONS_MAX: u32 = 400_000_000;
pub(crate) const TX_READ_BYTES_MAX: u32 = 200_000;
pub(crate) const TX_WRITE_BYTES_MAX: u32 = 132_096;
pub(crate) const TX_FOOTPRINT_ENTRIES_MAX: usize = 400;
pub(crate) const TX_BYTES_MAX: usize = 132_096;

/// The constant and linear terms, for CPU and for memory, of all that an asset contract does.
/// The ledger runs no Wasm, so it needs no other costs.
const COSTS: [(ContractCostType, [i64; 2], [i64; 2]); 10] = [
    (ContractCostType::MemAlloc, [434, 16], [16, 128]),
    (ContractCostType::MemCpy, [42, 16], [0, 0]),
    (ContractCostType::MemCmp, [44, 16], [0, 0]),
    (ContractCostType::VisitObject, [60, 0], [0, 0]),
    (ContractCostType::ValSer, [221, 26], [242, 384]),
    (ContractCostType::ValDeser, [331, 4369], [0, 384]),
    (ContractCostType::ComputeSha256Hash, [3636, 7013], [0, 0]),
    (ContractCostType::ComputeEd25519PubKey, [40_256, 0], [0, 0]),
    (ContractCostType::VerifyEd25519Sig, [377_551, 4059], [0, 0]),
    (ContractCostType::ChaCha20DrawBytes, [1059, 502], [0, 0]),
];

pub(crate) fn network_config(temp_entry_ledgers: u32) -> NetworkConfig {
    let (fee_per_write_entry, fee_per_write_1kb) = (2500, 875);
    NetworkConfig {
        fee_configuration: FeeConfiguration {
            fee_per_instruction_increment: 7,
            fee_per_disk_read_entry: 1563,
            fee_per_write_entry,
            fee_per_disk_read_1kb: 447,
            fee_per_write_1kb,
            fee_per_historical_1kb: 4059,
            fee_per_contract_event_1kb: 5000,
            fee_per_transaction_size_1kb: 406,
        },
        rent_fee_configuration: RentFeeConfiguration {
            fee_per_write_1kb,
            fee_per_rent_1kb: MINIMUM_RENT_WRITE_FEE_PER_1KB,
            fee_per_write_entry,
            persistent_rent_rate_denominator: 1215,
            temporary_rent_rate_denominator: 2430,
        },
        tx_max_instructions: TX_INSTRUCTIONS_MAX.into(),
        tx_memory_limit: 41_943_040,
        cpu_cost_params: cost_params(COSTS.map(|(kind, cpu, _)| (kind, cpu))),
        memory_cost_params: cost_params(COSTS.map(|(kind, _, memory)| (kind, memory))),
        min_temp_entry_ttl: temp_entry_ledgers.clamp(1, ENTRY_LIFETIME_MAX),
        min_persistent_entry_ttl: 120_960,
        max_entry_ttl: ENTRY_LIFETIME_MAX,
    }
}

fn cost_params(costs: [(ContractCostType, [i64; 2]); COSTS.len()]) -> ContractCostParams {
    ContractCostParams(list(ContractCostType::VARIANTS.map(|kind| {
        let listed = costs.iter().find(|(listed, _)| *listed == kind);
        let [const_term, linear_term] = listed.map_or([0, 0], |(_, terms)| *terms);
        ContractCostParamEntry { ext: ExtensionPoint::V0, const_term, linear_term }
    })))
}
