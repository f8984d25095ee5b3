//! What users stored opens whole in every later release.

use sha2::{Digest, Sha256};
use stellarsight_core::{
    Amount, Key,
    payment::{Delivery, Funds, Untraceable},
    verdict::Trace,
};

use crate::fixture::*;

const SCHEMA_1: &str = include_str!("../../src/schema-1.sql");

/// One payment in each state of format 1. Its `purchase` and `request` differ where it has a key.
fn in_format_1() -> Fixture {
    let rows = [
        ("zeroblob(16)", "'moved', 5, 'abc', 0, 'handed-over'"),
        ("X'07070707070707070707070707070707'", "'moved', 5, NULL, 1, 'answered'"),
        ("zeroblob(16)", "'moved', 5, NULL, 0, 'none'"),
        ("zeroblob(16)", "'released', 5, NULL, 0, 'none'"),
        ("zeroblob(16)", "'untraceable', 5, NULL, 0, 'none'"),
        ("zeroblob(16)", "'open', NULL, NULL, 1, 'answered'"),
        ("zeroblob(16)", "'open', NULL, NULL, 1, 'none'"),
        ("zeroblob(16)", "'open', NULL, NULL, 1, 'none'"),
    ];
    let mut sql = format!(
        "{SCHEMA_1} INSERT INTO purse VALUES (1, 'stellar:testnet', '{PAYER}', '{}', {NOW} - {DAY}, 0);",
        usdc().contract
    );
    for (id, (purchase, state)) in (1..).zip(rows) {
        sql += &format!(
            "INSERT INTO payment VALUES ({id}, 1, {purchase}, zeroblob(16), 'GET', 'https://a.example',
             '{PAYEE}', {id}, 'address', {id}, 50, 60, {NOW}, {NOW}, {state}, NULL);"
        );
    }
    for (id, envelope) in [(3, ""), (7, "AAAA"), (8, "")] {
        sql += &format!(
            r#"INSERT INTO presentation VALUES ({id}, 'https://b.example', 'POST', 1,
               '{{"payload":{{"transaction":"{envelope}"}}}}', 1, 'CODE', 'No.', 402);"#
        );
    }
    sql += &format!(
        "INSERT INTO answer VALUES (2, {NOW}, 201, 'a/b', '{{}}', X'000102'), (6, {NOW}, 201, 'a/b', '{{}}', X'');
         PRAGMA user_version = 1; PRAGMA journal_mode = WAL;"
    );
    let fixture = Fixture::new();
    fixture.sql(&sql);
    fixture
}

#[test]
fn a_released_schema_never_changes() {
    let digest = hex::encode(Sha256::digest(SCHEMA_1.replace('\r', "")));
    assert_eq!(
        &digest[..16],
        "b246971936cbf744",
        "add a migration, and leave this format as it is"
    );
}

#[tokio::test]
async fn every_state_of_format_1_has_its_own_in_format_2() {
    let fixture = in_format_1();
    let mut payments = fixture.journal.payments(&Default::default()).await.unwrap();
    payments.reverse();
    let settled = |amount, trace| Funds::Settled { amount: Amount::new(amount), trace };
    let states =
        payments.iter().map(|it| (it.funds.clone(), it.delivery.clone(), it.is_presentable));
    assert_eq!(
        Vec::from_iter(states),
        [
            (settled(1, Trace::Found("abc".into())), Delivery::Received, false),
            (settled(2, Trace::Sought), Delivery::Stored, false),
            (settled(3, Trace::Lost), Delivery::None, false),
            (Funds::Released, Delivery::None, false),
            (Funds::Untraceable(Untraceable::Forgotten), Delivery::None, false),
            (Funds::Out, Delivery::Stored, false),
            (Funds::Out, Delivery::None, true),
            (Funds::Reserved, Delivery::None, true),
        ]
    );
    let keys = [0, 1].map(|index| payments[index].purchase.key);
    assert_eq!(keys, [None, Some(Key { digest: [7; 16], renews: false })]);
    assert_eq!(fixture.stored(&payments[1]).await, Some((true, pattern(3))));
    assert_eq!(fixture.stored(&payments[5]).await, Some((true, pattern(0))));
    let credential = fixture.journal.credential(&payments[6]).await.unwrap().unwrap();
    assert_eq!(
        (&*credential.url, credential.payload.contains("AAAA")),
        ("https://b.example", true)
    );
    assert_eq!(fixture.spending(Some(NOW)).await, (32, 26));
    assert_eq!(fixture.reserve(68).await.id.number(), 9);
}

#[tokio::test]
async fn a_migration_that_fails_leaves_format_1_as_it_was() {
    let fixture = in_format_1();
    fixture.sql("CREATE TABLE answer_body (in_the_way)");
    fault(fixture.journal.check().await);
    let db = fixture.sql("DROP TABLE answer_body");
    assert_eq!(db.query_row("SELECT count(*) FROM presentation", [], |row| row.get(0)), Ok(3));
    assert_eq!(fixture.journal.check().await, Ok(8));
}
