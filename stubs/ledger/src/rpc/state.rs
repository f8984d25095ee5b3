//! The methods that tell how the ledger stands now.

use serde::Deserialize;
use serde_json::json;
use stellar_xdr::LedgerKey;
use stellarsight_stub_wire::stellar::{from_base64, to_base64, transaction::BASE_FEE};

use super::{Answer, Fault, result, within_window};
use crate::{chain::Chain, protocol};

/// The real RPC's limit.
const KEYS_MAX: usize = 200;

pub(super) fn health(chain: &Chain, retention_ledgers: u32) -> Answer {
    within_window(chain, json!({ "status": "healthy", "ledgerRetentionWindow": retention_ledgers }))
}

pub(super) fn network(chain: &Chain, public_url: Option<String>) -> Answer {
    let mut answer =
        json!({ "passphrase": chain.network.passphrase, "protocolVersion": protocol::VERSION });
    if let Some(url) = public_url.filter(|_| !chain.network.is_pubnet()) {
        answer["friendbotUrl"] = format!("{}/friendbot", url.trim_end_matches('/')).into();
    }
    result(&answer)
}

pub(super) fn latest_ledger(chain: &Chain) -> Answer {
    let (entry, meta) = chain.closed(chain.latest);
    result(&json!({
        "id": hex::encode(entry.hash.0),
        "protocolVersion": protocol::VERSION,
        "sequence": chain.latest,
        "closeTime": chain.close_time(chain.latest).to_string(),
        "headerXdr": to_base64(&entry.header),
        "metadataXdr": to_base64(&meta),
    }))
}

/// There is no surge pricing, so every figure is the least fee. The windows are stellar-rpc's.
pub(super) fn fee_stats(chain: &Chain) -> Answer {
    let distribution = |ledgers: u32| {
        let mut fees = json!({ "transactionCount": "0", "ledgerCount": ledgers });
        let percentiles = [10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 99].map(|it| format!("p{it}"));
        for name in percentiles.iter().map(String::as_str).chain(["max", "min", "mode"]) {
            fees[name] = BASE_FEE.to_string().into();
        }
        fees
    };
    result(&json!({
        "sorobanInclusionFee": distribution(50),
        "inclusionFee": distribution(10),
        "latestLedger": chain.latest,
    }))
}

#[derive(Deserialize)]
pub(super) struct Keys {
    keys: Vec<String>,
}

pub(super) fn entries(chain: &Chain, Keys { keys }: Keys) -> Answer {
    if keys.len() > KEYS_MAX {
        let count = keys.len();
        let message = format!("key count ({count}) exceeds maximum supported ({KEYS_MAX})");
        return Err(Fault::invalid_params(message));
    }
    let mut entries = Vec::new();
    for (index, text) in keys.iter().enumerate() {
        let key = from_base64(text).map_err(|_| {
            Fault::invalid_params(format!("cannot unmarshal key value {text} at index {index}"))
        })?;
        if matches!(key, LedgerKey::Ttl(_)) {
            return Err(Fault::invalid_params("ledger ttl entries cannot be queried directly"));
        }
        let Some(live) = chain.entries().live(&key, chain.latest) else { continue };
        let mut entry = json!({
            "key": text,
            "xdr": to_base64(&live.entry.data),
            "lastModifiedLedgerSeq": live.entry.last_modified_ledger_seq,
            "extXdr": to_base64(&live.entry.ext),
        });
        if let Some(last) = live.live_until {
            entry["liveUntilLedgerSeq"] = last.into();
        }
        entries.push(entry);
    }
    result(&json!({ "entries": entries, "latestLedger": chain.latest }))
}

#[derive(Deserialize)]
pub(super) struct Advance {
    count: u32,
}

pub(super) fn advance(chain: &mut Chain, Advance { count }: Advance) -> Answer {
    if count > protocol::HEIGHT_MAX - chain.latest {
        let message = format!("the height cannot pass {}", protocol::HEIGHT_MAX);
        return Err(Fault::invalid_params(message));
    }
    chain.close_ledgers(count.into());
    result(&json!({ "sequence": chain.latest, "latestLedger": chain.latest }))
}
