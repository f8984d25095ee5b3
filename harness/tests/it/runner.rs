//! The fault layer and the expectations, driven by raw steps so that no agent's behaviour hides them.

use std::time::Duration;

use rusqlite::Connection;
use stellarsight_sim::{
    record::Record,
    runner::{needs_virtual_world, run},
    scenario::{JournalChange, Problem, Scenario, Setup},
    world::{Venue, World},
};
use stellarsight_wallet::JOURNAL_FILE;
use tokio::time::sleep;

fn scenario(steps: &str) -> Scenario {
    let world = r#"world.sell = { "/free" = "free", "/fx" = "0.01 USDC" }"#;
    let scenario: Scenario =
        toml::from_str(&format!("about = 'x'\n{world}\nstep = [{steps}]")).unwrap();
    scenario.validate().unwrap();
    scenario
}

fn play(steps: &str) -> Record {
    run(&scenario(steps)).unwrap()
}

#[track_caller]
fn holds(steps: &str) {
    assert_eq!(play(steps).mismatches, []);
}

#[test]
fn a_fault_ends_by_count_by_time_or_by_healing() {
    holds(
        r#"
        { fault = { on = "client > seller", do = "answer", status = 500, skip = 1, times = 2 } },
        { http.url = "{seller}/free", burst = 5, expect.tally = { 200 = 3, 500 = 2 } },
        { fault = { on = "client > seller", do = "refuse", for = "10s" } },
        { wait = "9s" },
        { http.url = "{seller}/free", expect.error = "connection refused" },
        { wait = "1s" },
        { http.url = "{seller}/free", expect.status = 200 },
        { fault = { on = "any > any", do = "drop-request" } },
        { heal = true },
        { http.url = "{seller}/free", expect.status = 200 }"#,
    );
}

#[test]
fn a_fault_catches_only_its_own_hop() {
    holds(
        r#"
        { fault = { on = "seller", do = "refuse" } },
        { fault = { on = "client > seller POST", do = "refuse" } },
        { fault = { on = "client > seller paid", do = "refuse" } },
        { fault = { on = "client > seller /fr", do = "refuse" } },
        { fault = { on = "client > rpc getHealth", do = "refuse" } },
        { http.url = "{seller}/free", expect.status = 200 },
        { rpc.method = "getNetwork", expect.body.passphrase.contains = "Test SDF" },
        { rpc.method = "getHealth", expect.error = "connection refused" },
        { fault = { on = "client > seller /fr*", do = "refuse" } },
        { http.url = "{seller}/free", expect.error = "connection refused" }"#,
    );
}

#[test]
fn the_server_acts_only_when_the_harm_comes_after_it() {
    let effects = [
        (r#""hang""#, 0),
        (r#""drop-request""#, 0),
        (r#""answer", status = 500"#, 0),
        (r#""hang-reply""#, 1),
        (r#""drop-reply""#, 1),
        (r#""replace-reply", status = 500"#, 1),
        (r#""truncate""#, 1),
    ];
    for (effect, transfers) in effects {
        holds(&format!(
            r#"{{ fault = {{ on = "seller paid", do = {effect} }} }},
            {{ pay.url = "{{seller}}/fx", expect = {{ ok = false, transfers = {transfers} }} }}"#
        ));
    }
}

#[test]
fn a_lagging_node_hides_a_payment_until_it_catches_up() {
    let look = |status: &str, events: usize| {
        format!(
            r#"{{ rpc = {{ method = "getTransaction", params.hash = "{{tx.1}}" }}, expect.body.status = "{status}" }},
            {{ rpc = {{ method = "getEvents", params.startLedger = 999990 }}, expect.body.events.len = {events} }}"#
        )
    };
    holds(&format!(
        r#"{{ pay.url = "{{seller}}/fx" }},
        {{ fault = {{ on = "client > rpc", do = "lag", ledgers = 2 }} }},
        {{ advance = "1 ledger" }},
        {{ rpc.method = "getLatestLedger", expect.body.sequence = 999999 }},
        {{ rpc = {{ method = "getEvents", params.startLedger = 1000000 }}, expect.error.code = -32600 }},
        {}, {{ advance = "1 ledger" }}, {}"#,
        look("NOT_FOUND", 0),
        look("SUCCESS", 1),
    ));
}

#[test]
fn a_lagging_node_agrees_with_itself_about_close_times() {
    holds(
        r#"
        { rpc.method = "getHealth", name = "then" },
        { wait = "10s" },
        { fault = { on = "client > rpc", do = "lag", ledgers = 2 } },
        { rpc.method = "getHealth", expect.body.latestLedgerCloseTime = "{then.body.latestLedgerCloseTime}" },
        { rpc = { method = "getLedgers", params.startLedger = 1000001 }, expect.error.code = -32600 },
        { rpc = { method = "getLedgers", params.startLedger = 1000000 }, expect.body = {
            cursor = "1000000", latestLedgerCloseTime = 1798761600,
            ledgers = { len = 1, 0.ledgerCloseTime = "{then.body.latestLedgerCloseTime}" },
        } }"#,
    );
}

#[test]
fn a_host_gives_up_and_the_agents_call_runs_on() {
    let record = play(
        r#"
        { pay.url = "{seller}/free", mcp = true, gives-up = "5s", expect.ok = true },
        { fault = { on = "seller paid", do = "delay", by = "7s" } },
        { pay.url = "{seller}/fx", mcp = true, gives-up = "5s",
          expect = { gave-up = true, elapsed = "5s", transfers = 0 } }"#,
    );
    assert_eq!(record.mismatches, []);
    let answer = &record.history.calls[1].answer;
    assert!(answer.handed_over && answer.result.as_ref().unwrap()["money"] == "moved");
}

#[test]
fn a_reset_moves_everyone_and_the_second_chain_only_the_agents() {
    holds(
        r#"
        { pay.url = "{seller}/fx" },
        { advance = "100 ledgers" },
        { rpc.method = "getHealth", name = "old" },
        { network = "reset", expect = { transfers = 1, balance.payer = "1 USDC" } },
        { rpc.method = "getHealth", expect.body = {
            latestLedger = 100000, latestLedgerCloseTime = "{old.body.latestLedgerCloseTime}",
        } },
        { restart = true },
        { pay.url = "{seller}/fx", expect = { money = "moved", transfers = 2 } },
        { network = "second" },
        { rpc.method = "getHealth", expect.body.latestLedger = 100000 },
        { budget = {}, expect = { assets.0.balance = "10000000", reconciled = true } },
        { network = "first" },
        { budget = {}, expect = { assets.0.balance = "9900000", reconciled = true } }"#,
    );
}

#[test]
fn a_journal_is_moved_away_and_restored_from_its_backup() {
    for moving in ["move", "move-folder"] {
        holds(&format!(
            r#"
            {{ pay.url = "{{seller}}/fx" }},
            {{ journal = "back-up" }},
            {{ pay.url = "{{seller}}/fx" }},
            {{ journal = "{moving}" }},
            {{ budget = {{}}, agent = "b", expect = {{ recent.len = 0, reconciled = true }} }},
            {{ journal = "restore" }},
            {{ budget = {{}}, agent = "c", expect = {{ recent.len = 1, reconciled = true }} }}"#
        ));
    }
    assert_eq!(play(r#"{ journal = "move" }"#).mismatches.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_locked_journal_is_freed_by_time_or_by_healing() {
    let world = World::local(&Setup::default(), Venue::InProcess).await.unwrap();
    let writer = Connection::open(world.home().path().join(JOURNAL_FILE)).unwrap();
    writer.busy_timeout(Duration::ZERO).unwrap();
    let can_write = || writer.execute_batch("BEGIN IMMEDIATE; COMMIT").is_ok();
    let lock = JournalChange::Locked("10s".parse().unwrap());

    world.home().change_journal(&lock).unwrap();
    sleep(Duration::from_secs(9)).await;
    assert!(!can_write());
    sleep(Duration::from_secs(2)).await;
    assert!(can_write());

    world.home().change_journal(&lock).unwrap();
    world.home().unlock_journal();
    assert!(can_write());
}

#[test]
fn every_kind_of_expectation_can_fail() {
    let record = play(
        r#"{ pay.url = "{seller}/fx", at.on = "index", meanwhile = [{ heal = true }], expect = {
            ok = false, tally.ok = 0, progress = [], approvals = 1, reconciled = false,
            signatures = 2, transfers = 0, balance.seller = "1 SXT", requests.seller = 1,
            wire."seller paid".reply.status = 402, wire.index.reply.lacks = "x", elapsed.min = "1s",
        } }"#,
    );
    let causes: Vec<_> = record.mismatches.iter().map(Problem::to_string).collect();
    insta::assert_snapshot!(causes.join("\n"));
}

#[test]
fn a_step_that_cannot_be_played_is_a_mistake_and_no_failure() {
    let mistakes = [
        (r#"{ pay.url = "{seler}/fx" }"#, "`{seler}` names nothing"),
        (r#"{ advance = "to expiry" }"#, "nothing has been signed"),
        (r#"{ http = { url = "{seller}/fx", replay = 1 } }"#, "no payment number 1"),
        (r#"{ advance = "4000000000 ledgers" }"#, "the height cannot pass"),
        (r#"{ journal = "garble" }"#, "none before the first payment"),
        (
            r#"{ fault = { on = "seller", do = "patch", set.authorization.nonce = "1" } }, { pay.url = "{seller}/fx" }"#,
            "no authorization",
        ),
    ];
    for (steps, cause) in mistakes {
        let mistake = run(&scenario(steps)).unwrap_err();
        assert!(mistake.cause.contains(cause), "{mistake}");
    }
}

#[test]
fn a_real_process_is_never_pointed_outside_the_world() {
    let outward = [
        r#"{ pay.url = "https://shop.example/fx" }"#,
        r#"{ pay.url = "HTTP:shop.example" }"#,
        r#"{ fault = { on = "seller", do = "answer", status = 307, headers.location = "//shop.example" } }"#,
        r#"{ change.env.STELLAR_RPC_URL = "" }"#,
        r#"{ pay = {}, at = "sent", meanwhile = [{ change.hosts."shop.example" = "192.0.2.1" }] }"#,
    ];
    for steps in outward {
        assert_eq!(
            needs_virtual_world(&scenario(steps)),
            Some("it names a host outside the world"),
            "{steps}"
        );
    }
    assert_eq!(needs_virtual_world(&scenario(r#"{ pay.url = "{seller}/fx" }"#)), None);
}
