//! What the program knows of its payments survives a kill, an upgrade and the wrong network.

use std::{
    fs, thread,
    time::{Duration, Instant},
};

use rusqlite::Connection;
use serde_json::json;

use super::{
    host::Host,
    rig::{PATIENCE, Rig, result_of},
};
use crate::migration::{ROWS_1, SCHEMA_1};

const FX: &str = r#"sell."/fx" = "0.01 USDC""#;
const PAY: [&str; 3] = ["pay", "{seller}/fx", "--json"];

/// Leaves a payment that has landed and that the journal holds as open.
fn die_after_paying(rig: &Rig) {
    let (_held, mut child) = rig.hold("answered", || rig.spawn(&PAY));
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!((rig.transfers(), rig.recorded_money().as_str()), (1, "unknown"));
}

#[test]
fn a_server_that_nobody_calls_settles_what_a_dead_process_left_open() {
    let rig = Rig::new(FX);
    die_after_paying(&rig);
    let (_host, started) = (Host::of_2025(&rig, json!({})), Instant::now());
    while rig.recorded_money() == "unknown" && started.elapsed() < PATIENCE {
        thread::sleep(Duration::from_millis(50));
    }
    assert_eq!(rig.recorded_money(), "moved");
}

#[test]
fn another_network_with_the_same_passphrase_decides_nothing() {
    let (rig, other) = (Rig::new(FX), Rig::new(FX));
    die_after_paying(&rig);
    other.advance(200);
    let mut astray = rig.command(&["payments", "--json"]);
    astray.env("STELLAR_RPC_URL", other.world.url("rpc").unwrap());
    assert_eq!(result_of(&astray.output().unwrap())["payments"][0]["money"], "unknown");

    assert_eq!(result_of(&rig.run(&PAY))["money"], "moved");
    assert_eq!((rig.signatures(), rig.transfers()), (1, 1));
}

#[test]
fn a_kill_at_any_moment_of_the_migration_loses_nothing() {
    const COPIES: i64 = 5000;
    let rig = Rig::new(FX);
    let old = rig.journal().with_file_name("format-1");
    fs::create_dir_all(rig.world.home().path()).unwrap();
    let grow = format!(
        "WITH RECURSIVE n(id) AS (SELECT 100 UNION ALL SELECT id + 1 FROM n WHERE id < 99 + {COPIES})
         INSERT INTO payment SELECT n.id, purse, randomblob(16), request, method, url, pay_to, amount,
             credentials, n.id, first_ledger, last_ledger, created_ms, spent_ms, state, decided_ms,
             tx_hash, tracing, delivery, alias
         FROM n, payment WHERE payment.id = 3;
         INSERT INTO answer SELECT id, created_ms, 200, NULL, NULL, randomblob(2000)
         FROM payment WHERE id >= 100;"
    );
    let sql =
        format!("PRAGMA journal_mode = WAL; {SCHEMA_1}{ROWS_1}{grow} PRAGMA user_version = 1");
    Connection::open(&old).unwrap().execute_batch(&sql).unwrap();
    let numbers = |file, sql| -> (i64, i64) {
        let db = Connection::open(file).unwrap();
        db.query_row(sql, [], |row| Ok((row.get(0)?, row.get(1)?))).unwrap()
    };
    let payments = "SELECT count(*), sum(amount) FROM payment";
    let before = (
        numbers(old.clone(), payments),
        numbers(old.clone(), "SELECT count(*), sum(length(body)) FROM answer"),
    );

    // Each run lives a little longer than the last, until one has finished the migration.
    fs::rename(&old, rig.journal()).unwrap();
    let (mut lasts, mut kills_inside) = (Duration::from_millis(2), 0);
    loop {
        let mut child = rig.spawn(&["budget"]);
        thread::sleep(lasts);
        child.kill().unwrap();
        child.wait().unwrap();
        let log = rig.journal().with_extension("sqlite-wal");
        let had_begun = log.metadata().is_ok_and(|log| log.len() > 0);
        assert_eq!(numbers(rig.journal(), payments), before.0);
        match numbers(rig.journal(), "SELECT user_version, 0 FROM pragma_user_version") {
            (1, _) => kills_inside += usize::from(had_begun),
            _ => break,
        }
        lasts = lasts.mul_f64(1.2);
        assert!(lasts < PATIENCE);
    }
    assert!(kills_inside > 0, "no kill fell inside the migration");
    let answers = "SELECT count(*), sum(length(data)) FROM answer_body";
    assert_eq!(numbers(rig.journal(), answers), before.1);
    assert_eq!(rig.json(&PAY[..2])["money"], "moved");
}
