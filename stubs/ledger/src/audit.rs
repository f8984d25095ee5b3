//! The auditor's record of every movement of money.

use std::time::SystemTime;

use stellar_xdr::{
    ContractEvent, ContractEventBody, LedgerEntryChange, LedgerEntryData, ScVal, TransactionMetaV4,
};

/// Money that moved. A mint comes from the asset's issuer, and a burn goes to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub from: String,
    /// For a muxed recipient, its base account.
    pub to: String,
    /// The asset's `C…` address.
    pub asset: String,
    pub amount: i128,
    /// The payer's nonce that the transaction consumed, if it moved by an authorization.
    pub nonce: Option<i64>,
    /// The transaction's hash in hex: the outer one of a fee bump.
    pub hash: String,
    pub ledger: u32,
    pub time: SystemTime,
}

impl Transfer {
    /// The transfers in a transaction's meta, from this ledger or from any other.
    pub fn all_in(
        meta: &TransactionMetaV4,
        hash: &str,
        ledger: u32,
        time: SystemTime,
    ) -> Vec<Self> {
        let transfers = meta.operations.iter().flat_map(|done| {
            let read = |event| Self::from_event(event, &done.changes, hash, ledger, time);
            done.events.iter().filter_map(read)
        });
        transfers.collect()
    }

    /// Reads an asset contract's event, given the writes of the operation that emitted it.
    fn from_event(
        event: &ContractEvent,
        changes: &[LedgerEntryChange],
        hash: &str,
        ledger: u32,
        time: SystemTime,
    ) -> Option<Self> {
        let ContractEventBody::V0(body) = &event.body;
        let [ScVal::Symbol(kind), parties @ .., ScVal::String(asset)] = body.topics.as_slice()
        else {
            return None;
        };
        let issuer = || Some(asset.to_utf8_string_lossy().split_once(':')?.1.to_owned());
        let (from, to) = match (kind.as_slice(), parties) {
            (b"transfer", [ScVal::Address(from), ScVal::Address(to)]) => {
                (from.to_string(), to.to_string())
            }
            (b"mint", [ScVal::Address(to)]) => (issuer()?, to.to_string()),
            (b"burn", [ScVal::Address(from)]) => (from.to_string(), issuer()?),
            _ => return None,
        };
        Some(Self {
            nonce: changes.iter().find_map(|change| nonce_of(&from, change)),
            from,
            to,
            asset: event.contract_id.as_ref()?.to_string(),
            amount: amount_in(&body.data)?,
            hash: hash.to_owned(),
            ledger,
            time,
        })
    }
}

fn nonce_of(payer: &str, change: &LedgerEntryChange) -> Option<i64> {
    let LedgerEntryChange::Created(entry) = change else { return None };
    let LedgerEntryData::ContractData(data) = &entry.data else { return None };
    let ScVal::LedgerKeyNonce(used) = &data.key else { return None };
    (data.contract.to_string() == payer).then_some(used.nonce)
}

/// An amount, bare or as the `amount` of a map, as in a muxed transfer or a contract's balance.
pub(crate) fn amount_in(value: &ScVal) -> Option<i128> {
    match value {
        ScVal::I128(amount) => Some(amount.into()),
        ScVal::Map(Some(fields)) => fields.iter().find_map(|field| match &field.key {
            ScVal::Symbol(name) if name.as_slice() == b"amount" => amount_in(&field.val),
            _ => None,
        }),
        _ => None,
    }
}
