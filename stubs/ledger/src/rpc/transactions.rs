//! `sendTransaction` and `getTransaction`.

use hex::FromHex;
use serde::Deserialize;
use serde_json::json;
use stellarsight_stub_wire::stellar::{from_base64, to_base64};

use super::{Answer, Fault, result, within_window};
use crate::{
    chain::{Admission, Chain},
    history::TxHash,
};

#[derive(Deserialize)]
pub(super) struct Envelope {
    transaction: String,
}

pub(super) fn send(chain: &mut Chain, Envelope { transaction }: Envelope) -> Answer {
    let envelope = from_base64(&transaction).map_err(|_| Fault::invalid_params("invalid_xdr"))?;
    let (hash, admission) = chain.submit(envelope);
    let mut answer = json!({
        "status": match admission {
            Admission::Pending => "PENDING",
            Admission::Duplicate => "DUPLICATE",
            Admission::TryAgainLater => "TRY_AGAIN_LATER",
            Admission::Error(_) => "ERROR",
        },
        "hash": hex::encode(hash),
        "latestLedger": chain.latest,
        "latestLedgerCloseTime": chain.close_time(chain.latest).to_string(),
    });
    if let Admission::Error(refusal) = admission {
        answer["errorResultXdr"] = to_base64(&refusal).into();
    }
    result(&answer)
}

#[derive(Deserialize)]
pub(super) struct Wanted {
    hash: String,
}

pub(super) fn get(chain: &Chain, Wanted { hash }: Wanted) -> Answer {
    let wanted = TxHash::from_hex(&hash).map_err(|error| {
        Fault::invalid_params(match hash.len() {
            64 => format!("incorrect hash: {error}"),
            length => format!("unexpected hash length ({length})"),
        })
    })?;
    let Some(record) = chain.history.find(&wanted) else {
        // The real RPC leaves these zero values in, so a client must go by the status.
        let nothing = json!({
            "status": "NOT_FOUND",
            "txHash": hash,
            "applicationOrder": 0,
            "feeBump": false,
            "events": {},
            "ledger": 0,
            "createdAt": "0",
        });
        return within_window(chain, nothing);
    };
    let events: Vec<Vec<String>> =
        record.events.iter().map(|events| events.iter().map(to_base64).collect()).collect();
    let mut found = json!({
        "status": if record.succeeded { "SUCCESS" } else { "FAILED" },
        "txHash": hash,
        "applicationOrder": record.order,
        "feeBump": record.inner_hash.is_some(),
        "envelopeXdr": record.envelope,
        "resultXdr": record.result,
        "resultMetaXdr": record.meta,
        "events": { "transactionEventsXdr": record.fee_events, "contractEventsXdr": events },
        "ledger": record.ledger,
        "createdAt": record.close_time.to_string(),
    });
    if !record.diagnostic_events.is_empty() {
        found["diagnosticEventsXdr"] = json!(record.diagnostic_events);
    }
    within_window(chain, found)
}
