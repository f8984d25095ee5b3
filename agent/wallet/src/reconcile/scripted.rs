//! A scripted node, which can be as forgetful or as far behind as a test needs.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use parking_lot::Mutex;
use serde_json::{Value, json};
use stellar_xdr::{
    ContractDataDurability, ContractDataEntry, LedgerEntry, LedgerEntryChange, LedgerEntryChanges,
    LedgerEntryData, Limits, OperationMetaV2, ScNonceKey, ScVal, TransactionMeta,
    TransactionMetaV4, WriteXdr,
};
use stellarsight_core::{Authorization, Network};
use stellarsight_http::{Body, HttpError, Outgoing, Reach, Transport};

/// When a ledger of the first chain closed, in Unix seconds.
pub(super) fn close_time(ledger: u32) -> u32 {
    1_800_000_000 + 5 * ledger
}

#[derive(Default)]
pub(super) struct History {
    pub latest: u32,
    pub oldest: u32,
    /// How far the node that serves events trails the rest.
    pub events_lag: u32,
    pub nonces_lapsed: bool,
    pub transactions_unknown: bool,
    pub pubnet: bool,
    /// By how many seconds its ledgers close later than those of the first chain.
    pub shift: u32,
    /// A method whose first call finds another chain behind the URL.
    pub shifts_at: Option<&'static str>,
    /// Like stellar-rpc before 27.1.
    pub health_lacks_times: bool,
    /// Hash, ledger and the authorizations that each transaction used.
    pub transactions: Vec<(String, u32, Vec<Authorization>)>,
    pub calls: Vec<String>,
}

fn xdr(value: &impl WriteXdr) -> String {
    value.to_xdr_base64(Limits::none()).unwrap()
}

fn nonce_entry(used: &Authorization) -> LedgerEntryData {
    LedgerEntryData::ContractData(ContractDataEntry {
        contract: used.payer.parse().unwrap(),
        key: ScVal::LedgerKeyNonce(ScNonceKey { nonce: used.nonce }),
        durability: ContractDataDurability::Temporary,
        ..Default::default()
    })
}

impl History {
    fn transfers(&self) -> impl Iterator<Item = (&String, u32, &Authorization)> {
        let all = self.transactions.iter();
        all.flat_map(|(hash, ledger, used)| used.iter().map(move |used| (hash, *ledger, used)))
    }

    fn answer(&self, method: &str, params: &Value) -> Option<Value> {
        let network = if self.pubnet { Network::Pubnet } else { Network::Testnet };
        match method {
            "getNetwork" => Some(json!({"passphrase": network.passphrase()})),
            "getHealth" => Some(self.window(!self.health_lacks_times)),
            "getTransaction" if params["hash"] == "0".repeat(64) => Some(self.window(true)),
            "getLedgers" => {
                let sequence = u32::try_from(params["startLedger"].as_u64()?).ok()?;
                let time = (close_time(sequence) + self.shift).to_string();
                Some(json!({"ledgers": [{"sequence": sequence, "ledgerCloseTime": time}]}))
            }
            "getLedgerEntries" => {
                let keys = params["keys"].as_array().filter(|keys| keys.len() <= 200)?;
                let live = self.transfers().map(|(_, ledger, used)| (ledger, nonce_entry(used)));
                let live = live.filter(|(_, entry)| {
                    !self.nonces_lapsed && keys.contains(&xdr(&entry.to_key()).into())
                });
                let entries = live.map(
                    |(ledger, entry)| json!({"xdr": xdr(&entry), "lastModifiedLedgerSeq": ledger}),
                );
                Some(json!({"entries": entries.collect::<Vec<_>>(), "latestLedger": self.latest}))
            }
            "getEvents" => self.events(params),
            _ => Some(self.transaction(&params["hash"])),
        }
    }

    fn window(&self, has_times: bool) -> Value {
        let latest = self.latest - self.events_lag;
        let time = |ledger| has_times.then(|| close_time(ledger) + self.shift);
        json!({"latestLedger": latest, "latestLedgerCloseTime": time(latest),
            "oldestLedger": self.oldest, "oldestLedgerCloseTime": time(self.oldest)})
    }

    fn events(&self, params: &Value) -> Option<Value> {
        let latest = u64::from(self.latest - self.events_lag);
        let (start, skip) = match params["pagination"]["cursor"].as_str() {
            Some(cursor) => (0, cursor.parse::<usize>().unwrap() + 1),
            None => (
                params["startLedger"]
                    .as_u64()
                    .filter(|s| (self.oldest.into()..=latest).contains(s))?,
                0,
            ),
        };
        let end = params["endLedger"].as_u64().unwrap_or(u64::MAX).min(latest + 1);
        let payee = &params["filters"][0]["topics"][0][2];
        let events = self.transfers().enumerate().skip(skip).filter(|(_, (_, ledger, used))| {
            (start..end).contains(&u64::from(*ledger))
                && *payee == xdr(&ScVal::Address(used.pay_to.parse().unwrap()))
        });
        let events = events.take(params["pagination"]["limit"].as_u64()? as usize);
        let events = events.map(|(id, (hash, ledger, _))| json!({"id": id.to_string(), "ledger": ledger, "txHash": hash}));
        Some(json!({"events": events.collect::<Vec<_>>(), "latestLedger": latest}))
    }

    fn transaction(&self, hash: &Value) -> Value {
        let found = self.transactions.iter().find(|(known, ..)| known == hash);
        let Some((.., used)) = found.filter(|_| !self.transactions_unknown) else {
            return json!({"status": if hash == "failed" { "FAILED" } else { "NOT_FOUND" }});
        };
        let created = |used| {
            LedgerEntryChange::Created(LedgerEntry {
                data: nonce_entry(used),
                ..Default::default()
            })
        };
        let changes =
            LedgerEntryChanges(used.iter().map(created).collect::<Vec<_>>().try_into().unwrap());
        let operations =
            vec![OperationMetaV2 { changes, ..Default::default() }].try_into().unwrap();
        let meta = TransactionMeta::V4(TransactionMetaV4 { operations, ..Default::default() });
        json!({"status": "SUCCESS", "resultMetaXdr": xdr(&meta)})
    }
}

pub(super) struct Scripted(pub Arc<Mutex<History>>);

impl Transport for Scripted {
    fn send(
        &self,
        request: Request<Outgoing>,
        _: Reach,
    ) -> BoxFuture<'_, Result<Response<Body>, HttpError>> {
        let Outgoing::Whole(sent) = request.body() else { unreachable!("nothing here uploads") };
        let call: Value = serde_json::from_slice(sent).unwrap();
        let (mut history, method) = (self.0.lock(), call["method"].as_str().unwrap());
        history.calls.push(method.into());
        history.shift += u32::from(history.shifts_at.take_if(|at| *at == method).is_some());
        let answer = match history.answer(method, &call["params"]) {
            Some(result) => json!({"result": result}),
            None => json!({"error": {"code": -32600, "message": "out of range"}}),
        };
        let body = Full::from(answer.to_string()).map_err(|never| match never {}).boxed_unsync();
        Box::pin(async { Ok(Response::new(body)) })
    }
}
