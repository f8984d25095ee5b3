//! Damage stops payments, and never reads as an empty journal.

use std::{fs, path::Path};

use stellarsight_core::{cause::JournalFault, payment::Event};
use stellarsight_journal::{Attachment, JOURNAL_FILE};

use crate::fixture::*;

async fn damage(fixture: &Fixture) -> String {
    match fault(fixture.try_reserve(1, NOW).await) {
        JournalFault::Damaged { detail } => detail,
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn damage_stops_payments_in_a_running_process_and_a_new_one() {
    let cut: fn(&Path) =
        |path| fs::File::options().write(true).open(path).unwrap().set_len(5000).unwrap();
    let emptied = |path: &Path| fs::write(path, "").unwrap();
    let replaced = |path: &Path| {
        fs::write(path.with_extension("other"), vec![7; 1 << 20]).unwrap();
        fs::rename(path.with_extension("other"), path).unwrap();
    };
    for harm in [cut, emptied, replaced] {
        let mut fixture = Fixture::new();
        fixture.reserve(1).await;
        fixture.restart();
        assert_eq!(fixture.spending(None).await, (1, 1));
        harm(&fixture.path());
        damage(&fixture).await;
        fixture.restart();
        damage(&fixture).await;
    }
}

#[tokio::test]
async fn a_lost_write_ahead_log_is_damage_and_a_missing_journal_a_fresh_start() {
    let mut fixture = Fixture::new();
    fixture.reserve(1).await;
    let without_the_log = fs::read(fixture.path()).unwrap();
    fixture.restart();
    fs::write(fixture.path(), without_the_log).unwrap();
    assert!(damage(&fixture).await.contains("ends at payment 0"));

    fs::remove_file(fixture.path()).unwrap();
    assert_eq!(fixture.spending(None).await, (0, 0));
}

#[tokio::test]
async fn a_mark_that_is_nonsense_is_passed_over() {
    let fixture = Fixture::new();
    fs::write(fixture.home.path().join("journal.mark"), "not a number").unwrap();
    assert_eq!(fixture.reserve(1).await.id.number(), 1);
}

#[tokio::test]
async fn a_stale_log_that_cannot_be_removed_stops_a_fresh_start() {
    let fixture = Fixture::new();
    fs::create_dir(fixture.home.path().join(format!("{JOURNAL_FILE}-wal"))).unwrap();
    assert!(matches!(fault(fixture.try_reserve(1, NOW).await), JournalFault::Other { .. }));
    assert!(!fixture.path().exists());
}

#[tokio::test]
async fn another_format_stops_a_process_that_is_running() {
    let fixture = Fixture::new();
    fixture.reserve(1).await;
    fixture.sql("PRAGMA user_version = 3");
    assert_eq!(fault(fixture.try_reserve(1, NOW).await), JournalFault::NewerFormat { format: 3 });
    fixture.sql("PRAGMA user_version = 0");
    assert!(damage(&fixture).await.contains("no format version"));
}

#[tokio::test]
async fn a_row_that_makes_no_sense_is_damage() {
    for edit in [
        "pay_to = 'nobody'",
        "scheme = 'later'",
        "funds = 'lost'",
        "delivery = 'lost'",
        "amount = -1",
    ] {
        let fixture = Fixture::new();
        let payment = fixture.reserve(1).await;
        fixture.sql(&format!("PRAGMA ignore_check_constraints = ON; UPDATE payment SET {edit}"));
        let found = fault(fixture.journal.latest(&payment.purchase).await);
        assert!(matches!(found, JournalFault::Damaged { .. }), "{edit}");
    }
}

#[tokio::test]
async fn a_check_finds_what_no_payment_has_met_yet() {
    let fixture = Fixture::new();
    fixture.reserve(1).await;
    fixture.sql("PRAGMA ignore_check_constraints = ON; UPDATE payment SET funds = 'lost'");
    assert!(matches!(fault(fixture.journal.check().await), JournalFault::Damaged { .. }));
}

#[tokio::test]
async fn a_write_that_fails_leaves_nothing_and_frees_the_lock() {
    let fixture = Fixture::new();
    let payment = fixture.reserve(1).await;
    fixture.sql("CREATE TRIGGER full BEFORE INSERT ON answer_body BEGIN SELECT RAISE(ABORT, 'no room'); END");
    let answered = Event::Answered { at_ms: NOW };
    fault(fixture.journal.advance(&payment, answered, Attachment::Answer(answer(1))).await);
    assert_eq!(fixture.journal.payment(payment.id).await, Ok(Some(payment)));
    fixture.reserve(1).await;
}

#[cfg(unix)]
#[tokio::test]
async fn every_file_is_its_owners_alone() {
    use std::os::unix::fs::PermissionsExt;
    let fixture = Fixture::new();
    let _lock = fixture.journal.lock(&fixture.reserve(1).await.purchase).await.unwrap();
    let entries: Vec<_> = fs::read_dir(fixture.home.path()).unwrap().map(Result::unwrap).collect();
    assert_eq!(entries.len(), 5);
    for entry in entries {
        assert_eq!(entry.metadata().unwrap().permissions().mode() & 0o077, 0, "{entry:?}");
    }
}
