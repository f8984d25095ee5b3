//! A signed payment, decoded off the wire with none of the agent's code.

use serde_json::{Value, json};
use stellar_xdr::{
    HostFunction, InvokeContractArgs, InvokeHostFunctionOp, Limits, OperationBody, ReadXdr,
    ScAddress, ScVal, SorobanAuthorizedFunction, SorobanCredentials, TransactionEnvelope, WriteXdr,
};

use crate::scenario::template::plain;

/// Far above any envelope of one transfer.
const LIMITS: Limits = Limits { depth: 100, len: 1 << 20 };

/// What a signature allows its holder to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Authorization {
    pub from: String,
    pub to: String,
    pub asset: String,
    pub amount: i128,
    pub nonce: i64,
    /// The last ledger in which it can land.
    pub expiry: u32,
    /// Whether it has `AddressV2` credentials.
    pub is_v2: bool,
    /// Whether it allows anything besides this one transfer.
    pub allows_more: bool,
    pub signature: Vec<u8>,
}

impl Authorization {
    /// Reads a base64 transaction envelope. `None` if it authorizes no transfer.
    pub fn decode(envelope: &str) -> Option<Self> {
        let mut envelope = TransactionEnvelope::from_xdr_base64(envelope, LIMITS).ok()?;
        let TransactionEnvelope::Tx(inner) = &mut envelope else { return None };
        let (operation, other_operations) = inner.tx.operations.split_first()?;
        let OperationBody::InvokeHostFunction(invocation) = &operation.body else { return None };
        let (entry, other_entries) = invocation.auth.split_first()?;
        let (credentials, is_v2) = match &entry.credentials {
            SorobanCredentials::Address(credentials) => (credentials, false),
            SorobanCredentials::AddressV2(credentials) => (credentials, true),
            _ => return None,
        };
        let SorobanAuthorizedFunction::ContractFn(call) = &entry.root_invocation.function else {
            return None;
        };
        let [ScVal::Address(from), ScVal::Address(to), ScVal::I128(amount)] = call.args.as_slice()
        else {
            return None;
        };
        Some(Self {
            from: from.to_string(),
            to: to.to_string(),
            asset: call.contract_address.to_string(),
            amount: amount.into(),
            nonce: credentials.nonce,
            expiry: credentials.signature_expiration_ledger,
            is_v2,
            allows_more: call.function_name.0.as_slice() != b"transfer"
                || !other_operations.is_empty()
                || !other_entries.is_empty()
                || !entry.root_invocation.sub_invocations.is_empty(),
            signature: signature_bytes(&credentials.signature).unwrap_or_default(),
        })
    }

    /// The fields that a scenario can read, and but for `credentials` edit.
    pub fn view(&self) -> Value {
        json!({
            "from": self.from,
            "to": self.to,
            "asset": self.asset,
            "amount": self.amount.to_string(),
            "nonce": self.nonce.to_string(),
            "expiry": self.expiry,
            "credentials": if self.is_v2 { "address-v2" } else { "address" },
        })
    }

    /// The envelope with the terms of `view` under its old signature: a forgery for the host to refuse.
    pub(super) fn tamper(envelope: &str, view: &Value) -> Option<String> {
        let field = |name: &str| plain(view[name].clone());
        let address = |name| field(name).parse::<ScAddress>().ok();
        let (from, to) = (ScVal::Address(address("from")?), ScVal::Address(address("to")?));
        let call = InvokeContractArgs {
            contract_address: address("asset")?,
            function_name: "transfer".try_into().ok()?,
            args: [from, to, field("amount").parse::<i128>().ok()?.into()].try_into().ok()?,
        };

        let mut envelope = TransactionEnvelope::from_xdr_base64(envelope, LIMITS).ok()?;
        let TransactionEnvelope::Tx(inner) = &mut envelope else { return None };
        let mut operation = inner.tx.operations.first()?.clone();
        let OperationBody::InvokeHostFunction(invocation) = &operation.body else { return None };
        let mut entry = invocation.auth.first()?.clone();
        if let SorobanCredentials::Address(signed) | SorobanCredentials::AddressV2(signed) =
            &mut entry.credentials
        {
            signed.nonce = field("nonce").parse().ok()?;
            signed.signature_expiration_ledger = field("expiry").parse().ok()?;
        }
        entry.root_invocation.function = SorobanAuthorizedFunction::ContractFn(call.clone());
        operation.body = OperationBody::InvokeHostFunction(InvokeHostFunctionOp {
            host_function: HostFunction::InvokeContract(call),
            auth: [entry].try_into().ok()?,
        });
        inner.tx.operations = [operation].try_into().ok()?;
        envelope.to_xdr_base64(LIMITS).ok()
    }
}

/// An account's signature is a vector of one map, with `public_key` before `signature`.
fn signature_bytes(value: &ScVal) -> Option<Vec<u8>> {
    let ScVal::Vec(Some(signers)) = value else { return None };
    let ScVal::Map(Some(fields)) = signers.first()? else { return None };
    let ScVal::Bytes(bytes) = &fields.last()?.val else { return None };
    Some(bytes.to_vec())
}
