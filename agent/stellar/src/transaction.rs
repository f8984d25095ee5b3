//! Transactions of one operation.

use std::time::SystemTime;

use sha2::{Digest, Sha256};
use stellar_xdr::{
    ContractId, HostFunction, InvokeContractArgs, InvokeHostFunctionOp, Memo, MuxedAccount,
    Operation, OperationBody, Preconditions, ScAddress, ScSymbol, ScVal, SequenceNumber,
    SorobanAuthorizationEntry, TimeBounds, TimePoint, Transaction, TransactionEnvelope,
    TransactionExt, TransactionV1Envelope, Uint256, VecM,
};
use stellarsight_core::Network;

use crate::xdr;

/// The network's least inclusion fee, in stroops.
pub(crate) const BASE_FEE: u32 = 100;

pub(crate) fn network_id(network: Network) -> [u8; 32] {
    Sha256::digest(network.passphrase()).into()
}

pub(crate) fn contract_call(
    contract: &ContractId,
    function: &str,
    arguments: Vec<ScVal>,
) -> xdr::Result<InvokeContractArgs> {
    Ok(InvokeContractArgs {
        contract_address: ScAddress::Contract(contract.clone()),
        function_name: ScSymbol(function.try_into()?),
        args: arguments.try_into()?,
    })
}

/// The source is the all-zero account: with the payer there, facilitators refuse the payment.
pub(crate) fn invoking(
    call: InvokeContractArgs,
    auth: Vec<SorobanAuthorizationEntry>,
) -> xdr::Result<Transaction> {
    let host_function = HostFunction::InvokeContract(call);
    let operation = InvokeHostFunctionOp { host_function, auth: auth.try_into()? };
    with_operation([0; 32], 1, OperationBody::InvokeHostFunction(operation))
}

pub(crate) fn with_operation(
    source: [u8; 32],
    sequence: i64,
    body: OperationBody,
) -> xdr::Result<Transaction> {
    Ok(Transaction {
        source_account: MuxedAccount::Ed25519(Uint256(source)),
        fee: BASE_FEE,
        seq_num: SequenceNumber(sequence),
        cond: Preconditions::None,
        memo: Memo::None,
        operations: vec![Operation { source_account: None, body }].try_into()?,
        ext: TransactionExt::V0,
    })
}

pub(crate) fn valid_until(end: SystemTime) -> Preconditions {
    let seconds = end.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
    Preconditions::Time(TimeBounds { min_time: TimePoint(0), max_time: TimePoint(seconds) })
}

pub(crate) fn unsigned(tx: Transaction) -> TransactionEnvelope {
    TransactionEnvelope::Tx(TransactionV1Envelope { tx, signatures: VecM::default() })
}
