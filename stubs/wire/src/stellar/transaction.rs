//! Building and signing transactions.

use stellar_xdr::{
    self as xdr, AccountId, FeeBumpTransaction, FeeBumpTransactionEnvelope, Operation,
    OperationBody, SorobanTransactionData, Transaction, TransactionEnvelope, TransactionExt,
    TransactionV1Envelope,
};

use super::{Asset, Keypair, Network, list};

/// The least that the network charges for including one operation, in stroops.
pub const BASE_FEE: u32 = 100;

/// An operation whose source is the transaction's.
pub fn operation(body: OperationBody) -> Operation {
    Operation { source_account: None, body }
}

pub fn create_account(destination: AccountId, starting_balance: i64) -> Operation {
    operation(OperationBody::CreateAccount(xdr::CreateAccountOp { destination, starting_balance }))
}

pub fn change_trust(asset: &Asset, limit: i64) -> Operation {
    operation(OperationBody::ChangeTrust(xdr::ChangeTrustOp { line: asset.into(), limit }))
}

pub fn payment(to: AccountId, asset: &Asset, amount: i64) -> Operation {
    let payment = xdr::PaymentOp { destination: to.into(), asset: asset.into(), amount };
    operation(OperationBody::Payment(payment))
}

/// The host function that deploys an asset's Stellar Asset Contract. Anyone may call it.
pub fn deploy_asset(asset: &Asset) -> xdr::InvokeHostFunctionOp {
    let host_function = xdr::HostFunction::CreateContract(xdr::CreateContractArgs {
        contract_id_preimage: xdr::ContractIdPreimage::Asset(asset.into()),
        executable: xdr::ContractExecutable::StellarAsset,
    });
    xdr::InvokeHostFunctionOp { host_function, auth: list([]) }
}

/// A transaction of at most 100 operations, at the base fee and without conditions.
pub fn build(source: AccountId, sequence: i64, operations: Vec<Operation>) -> Transaction {
    Transaction {
        source_account: source.into(),
        fee: BASE_FEE * operations.len() as u32,
        seq_num: sequence.into(),
        cond: xdr::Preconditions::None,
        memo: xdr::Memo::None,
        operations: list(operations),
        ext: TransactionExt::V0,
    }
}

/// Declares the Soroban resources and adds their price to the fee.
pub fn with_resources(transaction: Transaction, resources: SorobanTransactionData) -> Transaction {
    let resource_fee = u32::try_from(resources.resource_fee).unwrap_or(u32::MAX);
    let fee = transaction.fee.saturating_add(resource_fee);
    Transaction { fee, ext: TransactionExt::V1(resources), ..transaction }
}

/// Signs with at most 20 keys.
pub fn sign(tx: Transaction, signers: &[&Keypair], network: &Network) -> TransactionV1Envelope {
    let hash = tx.hash(network.hash()).expect("a transaction in memory can be written");
    let signatures = list(signers.iter().map(|signer| signer.sign_envelope(&hash)));
    TransactionV1Envelope { tx, signatures }
}

/// Wraps a signed transaction so that `sponsor` pays its fee.
pub fn fee_bump(
    inner: TransactionV1Envelope,
    sponsor: &Keypair,
    network: &Network,
) -> TransactionEnvelope {
    let resource_fee = match &inner.tx.ext {
        TransactionExt::V1(resources) => resources.resource_fee,
        TransactionExt::V0 => 0,
    };
    // The wrapper counts as one more operation, and must bid at least the inner rate.
    let inclusion_fee = i64::from(inner.tx.fee).saturating_sub(resource_fee);
    let tx = FeeBumpTransaction {
        fee_source: sponsor.account_id().into(),
        fee: resource_fee.saturating_add(inclusion_fee.saturating_mul(2)),
        inner_tx: xdr::FeeBumpTransactionInnerTx::Tx(inner),
        ext: xdr::FeeBumpTransactionExt::V0,
    };
    let hash = tx.hash(network.hash()).expect("a transaction in memory can be written");
    let signatures = list([sponsor.sign_envelope(&hash)]);
    TransactionEnvelope::TxFeeBump(FeeBumpTransactionEnvelope { tx, signatures })
}

/// The hash by which the network knows an envelope.
pub fn hash(envelope: &TransactionEnvelope, network: &Network) -> [u8; 32] {
    envelope.hash(network.hash()).expect("a transaction in memory can be written")
}
