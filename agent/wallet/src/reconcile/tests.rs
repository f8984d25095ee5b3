//! Reconciliation against a scripted node, which can be as forgetful or as far behind as a test needs.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use parking_lot::Mutex;
use serde_json::{Value, json};
use stellar_xdr::{
    ContractDataDurability, ContractDataEntry, LedgerEntry, LedgerEntryChange, LedgerEntryChanges,
    LedgerEntryData, Limits, OperationMetaV2, ScAddress, ScNonceKey, ScVal, TransactionMeta,
    TransactionMetaV4, WriteXdr,
};
use stellarsight_http::{Body, HttpError, Reach, Transport};

use super::*;
use crate::{
    Authorization, Code, Http, Network,
    fixture::{DAY_MS, Fixture, SIGNED_AT, account},
};

const EXPIRY: u32 = SIGNED_AT + 10;

#[derive(Default)]
struct History {
    latest: u32,
    oldest: u32,
    /// How far the node that serves events trails the rest.
    events_lag: u32,
    nonces_lapsed: bool,
    transactions_unknown: bool,
    pubnet: bool,
    /// Hash, ledger and the authorizations that each transaction used.
    transactions: Vec<(String, u32, Vec<Authorization>)>,
    calls: Vec<String>,
}

fn xdr(value: &impl WriteXdr) -> String {
    value.to_xdr_base64(Limits::none()).unwrap()
}

fn nonce_entry(used: &Authorization) -> LedgerEntryData {
    LedgerEntryData::ContractData(ContractDataEntry {
        contract: ScAddress::Account(used.payer.clone()),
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
            "getHealth" => Some(
                json!({"latestLedger": self.latest - self.events_lag, "oldestLedger": self.oldest}),
            ),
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
                && *payee == xdr(&ScVal::Address(used.pay_to.clone()))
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

struct Scripted(Arc<Mutex<History>>);

impl Transport for Scripted {
    fn send(
        &self,
        request: Request<Bytes>,
        _: Reach,
    ) -> BoxFuture<'_, Result<Response<Body>, HttpError>> {
        let call: Value = serde_json::from_slice(request.body()).unwrap();
        let (mut history, method) = (self.0.lock(), call["method"].as_str().unwrap());
        history.calls.push(method.into());
        let answer = match history.answer(method, &call["params"]) {
            Some(result) => json!({"result": result}),
            None => json!({"error": {"code": -32600, "message": "out of range"}}),
        };
        let body = Full::from(answer.to_string()).map_err(|never| match never {}).boxed_unsync();
        Box::pin(async { Ok(Response::new(body)) })
    }
}

struct World(Fixture, Arc<Mutex<History>>);

/// State, transaction hash, and whether the ledger will be asked again.
type Standing = (State, Option<String>, bool);

const OPEN: Standing = (State::Open, None, true);
const RELEASED: Standing = (State::Released, None, false);
const UNTRACEABLE: Standing = (State::Untraceable, None, false);

fn moved_in(hash: &str) -> Standing {
    (State::Moved, Some(hash.into()), false)
}

impl World {
    fn new(history: History) -> (Self, Payment) {
        let history = Arc::new(Mutex::new(history));
        let fixture = Fixture::new(Http::new(Scripted(history.clone())));
        let payment = fixture.reserve(1).unwrap();
        (Self(fixture, history), payment)
    }

    fn land(&self, hash: &str, ledger: u32, payments: &[&Payment]) {
        let used = payments.iter().map(|payment| payment.authorization.clone()).collect();
        self.1.lock().transactions.push((hash.into(), ledger, used));
    }

    async fn standing(&self, payment: &Payment) -> Standing {
        self.0.wallet.reconcile().await.unwrap();
        let Payment { state, tx_hash, tracing, .. } = self.0.reload(payment);
        (state, tx_hash, tracing)
    }

    fn calls(&self, method: &str) -> usize {
        self.1.lock().calls.iter().filter(|called| *called == method).count()
    }
}

fn at(latest: u32) -> History {
    History { latest, ..History::default() }
}

#[tokio::test]
async fn an_unused_payment_is_released_only_once_every_ledger_of_its_life_was_seen() {
    for (history, expected) in [
        (at(EXPIRY - 1), OPEN),
        (at(EXPIRY), RELEASED),
        (History { events_lag: 1, ..at(EXPIRY) }, OPEN),
        (History { events_lag: 100, ..at(EXPIRY) }, OPEN),
        (History { oldest: SIGNED_AT, ..at(5000) }, RELEASED),
        (History { oldest: SIGNED_AT + 1, ..at(5000) }, UNTRACEABLE),
        (History { oldest: EXPIRY + 1, ..at(5000) }, UNTRACEABLE),
    ] {
        let (world, payment) = World::new(history);
        assert_eq!(world.standing(&payment).await, expected);
    }
}

#[tokio::test]
async fn a_live_nonce_proves_the_payment_and_a_lapsed_one_disproves_nothing() {
    let lapsed = |history| History { nonces_lapsed: true, ..history };
    let (hash_pending, hash_lost) = ((State::Moved, None, true), (State::Moved, None, false));
    for (history, ledger, expected) in [
        (at(SIGNED_AT + 1), SIGNED_AT + 1, moved_in("a")),
        (History { events_lag: 1, ..at(SIGNED_AT + 1) }, SIGNED_AT + 1, hash_pending.clone()),
        (History { transactions_unknown: true, ..at(EXPIRY) }, EXPIRY, hash_pending),
        (History { oldest: EXPIRY, ..at(EXPIRY) }, SIGNED_AT, hash_lost),
        (lapsed(at(5000)), EXPIRY, moved_in("a")),
        (lapsed(at(5000)), SIGNED_AT - 3, moved_in("a")),
        (lapsed(History { oldest: EXPIRY, ..at(5000) }), EXPIRY, moved_in("a")),
        (lapsed(History { oldest: EXPIRY, ..at(5000) }), EXPIRY - 1, UNTRACEABLE),
        (lapsed(History { transactions_unknown: true, ..at(5000) }), EXPIRY, OPEN),
    ] {
        let (world, payment) = World::new(history);
        world.land("a", ledger, &[&payment]);
        assert_eq!(world.standing(&payment).await, expected);
    }
}

#[tokio::test]
async fn a_payment_seen_to_move_stays_moved_when_its_nonce_and_events_are_gone() {
    let (world, payment) = World::new(History { transactions_unknown: true, ..at(SIGNED_AT + 1) });
    world.land("a", SIGNED_AT + 1, &[&payment]);
    world.standing(&payment).await;
    *world.1.lock() = at(5000);
    assert_eq!(world.standing(&payment).await, (State::Moved, None, false));
}

#[tokio::test]
async fn a_live_nonce_narrows_the_search_to_its_own_ledger() {
    let (world, payment) = World::new(at(EXPIRY));
    let mut other = payment.clone();
    other.authorization.nonce = -1;
    world.land("another", SIGNED_AT, &[&other]);
    world.land("ours", SIGNED_AT + 1, &[&payment]);
    assert_eq!(world.standing(&payment).await, moved_in("ours"));
    assert_eq!(world.calls("getTransaction"), 1);
}

#[tokio::test]
async fn the_last_ledger_is_awaited_while_the_node_still_has_it() {
    let forgetful = History { oldest: EXPIRY, nonces_lapsed: true, ..at(5000) };
    let (world, payment) = World::new(History { transactions_unknown: true, ..forgetful });
    world.land("a", EXPIRY, &[&payment]);
    assert_eq!(world.standing(&payment).await, OPEN);
}

#[tokio::test]
async fn a_named_transaction_counts_only_if_it_consumed_this_nonce_of_this_payer() {
    let (world, mut payment) = World::new(at(SIGNED_AT));
    let mut stranger = payment.clone();
    stranger.authorization.payer = account(9);
    world.land("other", SIGNED_AT, &[&world.0.reserve(1).unwrap(), &stranger]);
    let rpc = world.0.wallet.0.node.within(TIMEOUT);
    for claimed in ["other", "failed", "made-up"] {
        world.0.wallet.reconcile_one(rpc, &mut payment, Some(claimed)).await.unwrap();
        assert_eq!(payment.state, State::Open);
    }
    let payer = account(9);
    let nonces = async |hash| stellar::transaction_nonces(rpc, hash, &payer).await.unwrap();
    assert_eq!((nonces("failed").await, nonces("made-up").await), (Some(Vec::new()), None));

    world.land("ours", SIGNED_AT, &[&payment]);
    world.1.lock().calls.clear();
    for _ in 0..2 {
        world.0.wallet.reconcile_one(rpc, &mut payment, Some("ours")).await.unwrap();
    }
    assert_eq!(payment.tx_hash.as_deref(), Some("ours"));
    assert_eq!(world.1.lock().calls, ["getTransaction"]);
}

#[tokio::test]
async fn a_known_transaction_is_fetched_again_only_where_it_could_hide_another_payment() {
    let (world, hidden) = World::new(History { nonces_lapsed: true, ..at(5000) });
    let [beside, alone, unused] = [(); 3].map(|()| world.0.reserve(1).unwrap());
    let elsewhere = world.0.reserve_for(1, 3, SIGNED_AT).unwrap();
    world.land("wrapped", EXPIRY, &[&beside, &hidden, &elsewhere]);
    world.land("single", EXPIRY, &[&alone]);
    world.0.pass(1000);
    world.0.journal().decide(beside.id, &Verdict::MovedIn("wrapped".into())).unwrap();
    world.0.journal().decide(alone.id, &Verdict::MovedIn("single".into())).unwrap();

    assert_eq!(world.standing(&hidden).await, moved_in("wrapped"));
    assert_eq!(world.standing(&elsewhere).await, moved_in("wrapped"));
    assert_eq!(world.standing(&unused).await, RELEASED);
    assert_eq!((world.calls("getEvents"), world.calls("getTransaction")), (2, 2));
}

#[tokio::test]
async fn a_payment_on_a_later_page_of_events_is_found() {
    let (world, payment) = World::new(History { nonces_lapsed: true, ..at(5000) });
    let mut other = payment.clone();
    other.authorization.nonce = -1;
    world.land("crowd", EXPIRY, &[&other; 1000]);
    world.land("ours", EXPIRY, &[&payment]);
    world.land("after", EXPIRY + 1, &[&other; 2000]);
    assert_eq!(world.standing(&payment).await, moved_in("ours"));
    assert_eq!((world.calls("getEvents"), world.calls("getTransaction")), (2, 2));
}

#[tokio::test]
async fn many_open_payments_share_their_lookups() {
    let (world, first) = World::new(at(50_000));
    for index in 0..201 {
        world.0.pass(DAY_MS);
        world.0.reserve_for(1, 2, if index < 100 { SIGNED_AT + index } else { 20_000 }).unwrap();
    }
    assert_eq!(world.standing(&first).await, RELEASED);
    assert_eq!(world.0.spending(), Ok((0, 0)));
    assert_eq!((world.calls("getLedgerEntries"), world.calls("getEvents")), (2, 3));
}

#[tokio::test]
async fn a_network_that_was_reset_stops_holding_a_payment_open_after_a_day() {
    let (world, _) = World::new(at(SIGNED_AT));
    let signed_ahead = |payee, by| world.0.reserve_for(1, payee, SIGNED_AT + by).unwrap();
    let payment = signed_ahead(2, super::RESET_LEDGERS_MIN + 1);
    let stalled = signed_ahead(3, super::RESET_LEDGERS_MIN);
    world.0.pass(DAY_MS);
    assert_eq!(world.standing(&payment).await, OPEN);
    world.0.pass(1);
    assert_eq!(world.standing(&payment).await, UNTRACEABLE);
    assert_eq!(world.standing(&stalled).await, OPEN);
}

#[tokio::test]
async fn another_networks_node_decides_nothing() {
    let (world, payment) = World::new(History { pubnet: true, ..at(5000) });
    assert_eq!(world.0.wallet.reconcile().await.unwrap_err().code, Code::UnsupportedNetwork);
    assert_eq!(world.0.reload(&payment).state, State::Open);
}
