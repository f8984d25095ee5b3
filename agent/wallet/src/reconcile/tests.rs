//! Reconciliation against a scripted node.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use stellarsight_core::{
    Amount, Asset, Authorization, Cause, Credentials, Network, Payment, Purchase, Scheme,
    chain::Anchor,
    payment::{Event, Funds, Untraceable},
    verdict::{Trace, Verdict},
};
use stellarsight_http::Http;
use stellarsight_journal::{Attachment, Credential, Journal, Threading};
use stellarsight_stellar::{Access, Node};
use tempfile::TempDir;
use tokio::time::Instant;

use super::{
    Reconciler,
    scripted::{History, Scripted, close_time},
};

/// Every payment is signed at this ledger, unless a test says otherwise, and lasts ten more.
const SIGNED_AT: u32 = 1000;
const EXPIRY: u32 = SIGNED_AT + 10;

const OPEN: Funds = Funds::Out;
const RELEASED: Funds = Funds::Released;
const UNTRACEABLE: Funds = Funds::Untraceable(Untraceable::Forgotten);
const ELSEWHERE: Funds = Funds::Untraceable(Untraceable::OtherChain);

fn settled(trace: Trace) -> Funds {
    Funds::Settled { amount: Amount::new(1), trace }
}

fn moved_in(hash: &str) -> Funds {
    settled(Trace::Found(hash.into()))
}

fn account(seed: u8) -> String {
    stellar_strkey::ed25519::PublicKey([seed; 32]).to_string().as_str().to_owned()
}

fn soon() -> Instant {
    Instant::now() + Duration::from_secs(60)
}

struct World {
    reconciler: Reconciler,
    journal: Journal,
    node: Arc<Mutex<History>>,
    nonce: AtomicI64,
    home: TempDir,
}

impl World {
    async fn new(history: History) -> (Self, Payment) {
        let (home, node) = (TempDir::new().unwrap(), Arc::new(Mutex::new(history)));
        let journal = Journal::new(home.path().into(), Threading::Inline, u64::MAX);
        let (http, url) =
            (Http::new(Scripted(node.clone())), "http://rpc.example".parse().unwrap());
        let rpc =
            Arc::new(Node::new(http, Access::new(url, Default::default()), Network::Testnet, 0));
        let reconciler = Reconciler::new(journal.clone(), rpc, Network::Testnet);
        let world = Self { reconciler, journal, node, nonce: AtomicI64::new(1), home };
        let payment = world.sent(2, SIGNED_AT).await;
        (world, payment)
    }

    async fn sent(&self, payee: u8, ledger: u32) -> Payment {
        let nonce = self.nonce.fetch_add(1, Ordering::Relaxed);
        let authorization = Authorization {
            network: Network::Testnet,
            scheme: Scheme::Exact,
            credentials: Credentials::Address,
            payer: account(1),
            pay_to: account(payee),
            asset: Asset::well_known(Network::Testnet, "USDC").unwrap().contract,
            amount: Amount::new(1),
            nonce,
            expiration_ledger: ledger + 10,
        };
        let request = i128::from(nonce).to_be_bytes();
        let purchase =
            Purchase { agent: "local".into(), request, as_sent: request, key: None, alias: None };
        let anchor = Anchor { ledger, close_ms: Some(i64::from(close_time(ledger)) * 1000) };
        let new = Payment::reserved(purchase, Default::default(), authorization, anchor, 0);
        let [url, method, payload] = Default::default();
        let credential = Credential { url, method, in_headers: true, payload };
        let reserved = self.journal.reserve(new, credential, None, Vec::new()).await.unwrap();
        self.journal.advance(&reserved, Event::Signed, Attachment::None).await.unwrap()
    }

    async fn settle(&self, payment: &Payment, hash: &str) {
        let settled = Event::Ledger(Verdict::Settled { hash: hash.into(), close_ms: None });
        self.journal.advance(payment, settled, Attachment::None).await.unwrap();
    }

    fn land(&self, hash: &str, ledger: u32, payments: &[&Payment]) {
        let used = payments.iter().map(|payment| payment.authorization.clone()).collect();
        self.node.lock().transactions.push((hash.into(), ledger, used));
    }

    async fn standing(&self, payment: &Payment) -> Funds {
        self.reconciler.reconcile_all(soon()).await.unwrap();
        self.journal.payment(payment.id).await.unwrap().unwrap().funds
    }

    fn calls(&self, method: &str) -> usize {
        self.node.lock().calls.iter().filter(|called| *called == method).count()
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
        let (world, payment) = World::new(history).await;
        assert_eq!(world.standing(&payment).await, expected);
    }
}

#[tokio::test]
async fn a_live_nonce_proves_the_payment_and_a_lapsed_one_disproves_nothing() {
    let lapsed = |history| History { nonces_lapsed: true, ..history };
    let (hash_pending, hash_lost) = (settled(Trace::Sought), settled(Trace::Lost));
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
        let (world, payment) = World::new(history).await;
        world.land("a", ledger, &[&payment]);
        assert_eq!(world.standing(&payment).await, expected);
    }
}

#[tokio::test]
async fn a_payment_seen_to_move_stays_moved_when_its_nonce_and_events_are_gone() {
    let (world, payment) =
        World::new(History { transactions_unknown: true, ..at(SIGNED_AT + 1) }).await;
    world.land("a", SIGNED_AT + 1, &[&payment]);
    world.standing(&payment).await;
    *world.node.lock() = at(5000);
    assert_eq!(world.standing(&payment).await, settled(Trace::Lost));
}

#[tokio::test]
async fn a_live_nonce_narrows_the_search_to_its_own_ledger() {
    let (world, payment) = World::new(at(EXPIRY)).await;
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
    let (world, payment) = World::new(History { transactions_unknown: true, ..forgetful }).await;
    world.land("a", EXPIRY, &[&payment]);
    assert_eq!(world.standing(&payment).await, OPEN);
}

#[tokio::test]
async fn a_named_transaction_counts_only_if_it_consumed_this_nonce_of_this_payer() {
    let (world, payment) = World::new(at(SIGNED_AT)).await;
    let mut stranger = payment.clone();
    stranger.authorization.payer = account(9);
    world.land("other", SIGNED_AT, &[&world.sent(2, SIGNED_AT).await, &stranger]);
    let examine = async |payment: &Payment, claimed| {
        let findings = world.reconciler.examine_one(payment, Some(claimed), soon()).await;
        assert_eq!(findings.fault, None, "{claimed}");
        findings.verdicts
    };
    for claimed in ["other", "failed", "made-up"] {
        assert_eq!(examine(&payment, claimed).await, []);
    }

    world.land("ours", SIGNED_AT, &[&payment]);
    world.node.lock().calls.clear();
    let verdict = Verdict::Settled { hash: "ours".into(), close_ms: None };
    assert_eq!(examine(&payment, "ours").await, [(0, verdict.clone())]);
    assert_eq!(examine(&payment.apply(&Event::Ledger(verdict)), "ours").await, []);
    assert_eq!(world.node.lock().calls, ["getTransaction"]);
}

#[tokio::test]
async fn a_known_transaction_is_fetched_again_only_where_it_could_hide_another_payment() {
    let (world, hidden) = World::new(History { nonces_lapsed: true, ..at(5000) }).await;
    let sent = |payee| world.sent(payee, SIGNED_AT);
    let (beside, alone, unused, elsewhere) =
        (sent(2).await, sent(2).await, sent(2).await, sent(3).await);
    world.land("wrapped", EXPIRY, &[&beside, &hidden, &elsewhere]);
    world.land("single", EXPIRY, &[&alone]);
    world.settle(&beside, "wrapped").await;
    world.settle(&alone, "single").await;

    assert_eq!(world.standing(&hidden).await, moved_in("wrapped"));
    assert_eq!(world.standing(&elsewhere).await, moved_in("wrapped"));
    assert_eq!(world.standing(&unused).await, RELEASED);
    assert_eq!((world.calls("getEvents"), world.calls("getTransaction")), (2, 2));
}

#[tokio::test]
async fn a_payment_on_a_later_page_of_events_is_found() {
    let (world, payment) = World::new(History { nonces_lapsed: true, ..at(5000) }).await;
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
    let (world, first) = World::new(at(50_000)).await;
    for index in 0..201 {
        world.sent(2, if index < 100 { SIGNED_AT + index % 2 } else { 20_000 }).await;
    }
    assert_eq!(world.standing(&first).await, RELEASED);
    assert_eq!(world.journal.traced(Network::Testnet).await, Ok(Vec::new()));
    let calls =
        ["getLedgerEntries", "getHealth", "getEvents", "getLedgers"].map(|it| world.calls(it));
    assert_eq!(calls, [2, 2, 3, 7]);
}

#[tokio::test]
async fn one_search_spans_at_most_two_thousand_ledgers() {
    for (later, searches) in [(2000 - 22, 1), (2000 - 21, 2)] {
        let (world, first) = World::new(at(50_000)).await;
        world.sent(2, SIGNED_AT + later).await;
        assert_eq!((world.standing(&first).await, world.calls("getEvents")), (RELEASED, searches));
    }
}

#[tokio::test]
async fn another_chain_with_the_same_passphrase_releases_nothing() {
    let shifted = |shift, history| History { shift, ..history };
    for (history, expected) in [
        (shifted(1, at(EXPIRY)), ELSEWHERE),
        (shifted(5000, at(10)), ELSEWHERE),
        (History { health_lacks_times: true, ..shifted(1, at(EXPIRY)) }, ELSEWHERE),
        (History { health_lacks_times: true, ..at(EXPIRY) }, RELEASED),
        (at(10), OPEN),
        (History { shifts_at: Some("getEvents"), ..at(EXPIRY) }, OPEN),
    ] {
        let (world, payment) = World::new(history).await;
        assert_eq!(world.standing(&payment).await, expected);
    }
}

#[tokio::test]
async fn a_payments_own_chain_decides_it_when_it_comes_back() {
    for (latest, expected) in [(SIGNED_AT - 1, ELSEWHERE), (SIGNED_AT, OPEN), (EXPIRY, RELEASED)] {
        let (world, payment) = World::new(History { shift: 1, ..at(EXPIRY) }).await;
        assert_eq!(world.standing(&payment).await, ELSEWHERE);
        *world.node.lock() = at(latest);
        assert_eq!(world.standing(&payment).await, expected);
    }
}

#[tokio::test]
async fn a_payment_that_can_still_land_costs_one_lookup() {
    let (world, payment) = World::new(at(SIGNED_AT)).await;
    assert_eq!(world.standing(&payment).await, OPEN);
    assert_eq!(world.node.lock().calls, ["getNetwork", "getLedgerEntries"]);
}

#[tokio::test]
async fn a_transaction_that_another_process_has_just_matched_is_not_taken_for_a_strangers() {
    let (world, payment) = World::new(History { nonces_lapsed: true, ..at(5000) }).await;
    world.land("ours", EXPIRY, &[&payment]);
    world.settle(&payment, "ours").await;
    let refreshed = world.reconciler.examine_one(&payment, None, soon()).await.verdicts;
    assert_eq!(refreshed, [(0, Verdict::Settled { hash: "ours".into(), close_ms: None })]);
}

#[tokio::test]
async fn a_repeat_learns_the_verdict_even_where_the_journal_cannot_record_it() {
    let (world, payment) = World::new(at(EXPIRY)).await;
    std::fs::remove_dir_all(world.home.path()).unwrap();
    assert_eq!(world.reconciler.refresh(payment, soon()).await.funds, RELEASED);
}

#[tokio::test]
async fn another_networks_node_decides_nothing() {
    let (world, payment) = World::new(History { pubnet: true, ..at(5000) }).await;
    let refused = world.reconciler.reconcile_all(soon()).await;
    assert!(matches!(refused, Err(Cause::RpcOnOtherNetwork { .. })), "{refused:?}");
    assert_eq!(world.journal.payment(payment.id).await, Ok(Some(payment)));
}
