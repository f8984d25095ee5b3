//! The auditor's eyes on an outside network: its height, and the transfers of the run's tokens.

use std::{
    collections::HashSet,
    time::{Duration, UNIX_EPOCH},
};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use stellar_xdr::TransactionMeta;
use stellarsight_stub_ledger::Transfer;
use stellarsight_stub_wire::stellar::{
    from_base64,
    rpc::{Rpc, RpcError},
};

pub(super) struct Witness {
    rpc: Rpc,
    seen: Mutex<Seen>,
    /// The transactions that were read. It is held through a look, so that looks take turns.
    read: tokio::sync::Mutex<HashSet<String>>,
}

#[derive(Default)]
struct Seen {
    contracts: Vec<String>,
    height: u32,
    transfers: Vec<Transfer>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    events: Vec<Event>,
    latest_ledger: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    tx_hash: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Applied {
    result_meta_xdr: String,
    ledger: u32,
    created_at: String,
}

impl Witness {
    pub(super) async fn new(rpc: Rpc) -> Result<Self, RpcError> {
        let seen = Seen { height: rpc.latest_ledger().await?, ..Seen::default() };
        Ok(Self { rpc, seen: Mutex::new(seen), read: Default::default() })
    }

    pub(super) fn watch(&self, contract: String) {
        self.seen.lock().contracts.push(contract);
    }

    /// Does `set_up` without a look in between, and leaves the transaction that it names out of
    /// the record.
    pub(super) async fn overlook<E>(
        &self,
        set_up: impl Future<Output = Result<String, E>>,
    ) -> Result<(), E> {
        let mut read = self.read.lock().await;
        read.insert(set_up.await?);
        Ok(())
    }

    /// Catches up with the network.
    pub(super) async fn look(&self) -> Result<(), RpcError> {
        let mut read = self.read.lock().await;
        let request = {
            let seen = self.seen.lock();
            let filter = json!({ "type": "contract", "contractIds": seen.contracts });
            // The node's default page is within its own limit, and holds more than a story makes.
            json!({ "startLedger": seen.height, "filters": [filter] })
        };
        let page: Page = self.rpc.call("getEvents", request).await?;
        for Event { tx_hash } in page.events {
            if !read.contains(&tx_hash) {
                let transfers = self.transfers_of(&tx_hash).await?;
                self.seen.lock().transfers.extend(transfers);
                read.insert(tx_hash);
            }
        }
        let height = &mut self.seen.lock().height;
        *height = page.latest_ledger.max(*height);
        Ok(())
    }

    async fn transfers_of(&self, hash: &str) -> Result<Vec<Transfer>, RpcError> {
        let applied: Applied = self.rpc.call("getTransaction", json!({ "hash": hash })).await?;
        let TransactionMeta::V4(meta) = from_base64(&applied.result_meta_xdr)? else {
            return Err(RpcError::Malformed("its meta is older than protocol 23".to_owned()));
        };
        let closed = Duration::from_secs(applied.created_at.parse::<u32>().unwrap_or(0).into());
        Ok(Transfer::all_in(&meta, hash, applied.ledger, UNIX_EPOCH + closed))
    }

    pub(super) fn height(&self) -> u32 {
        self.seen.lock().height
    }

    pub(super) fn transfers_from(&self, index: usize) -> Vec<Transfer> {
        self.seen.lock().transfers.get(index..).unwrap_or_default().to_vec()
    }
}
