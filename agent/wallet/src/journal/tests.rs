use std::{fs, time::Duration};

use futures_util::FutureExt;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::*;
use crate::{
    Body, Http, Money, PaymentFilter,
    fixture::{DAY_MS, Fixture, LIFETIME_MS, SIGNED_AT, account},
};

fn fixture() -> Fixture {
    Fixture::new(Http::sockets())
}

fn answer(bytes: usize) -> Answer {
    let body = Body { content_type: Some("text/plain".into()), bytes: vec![b'a'; bytes].into() };
    Answer { status: 201, body, extensions: Some(json!({"bazaar": {"status": "success"}})) }
}

fn sql(fixture: &Fixture, sql: &str) {
    fixture.journal().with(|db| db.execute_batch(sql)).unwrap();
}

#[track_caller]
fn assert_stopped(fixture: &Fixture, cause: &str) {
    let rejection =
        fixture.journal().latest(&[2; 16]).and_then(|_| fixture.reserve(1)).unwrap_err();
    assert_eq!(rejection.code, Code::JournalUnavailable);
    assert!(rejection.reason.contains(cause), "{rejection}");
}

#[test]
fn a_reservation_counts_until_it_is_released() {
    let fixture = fixture();
    let first = fixture.reserve(60).unwrap();
    assert_eq!(fixture.reserve(41).unwrap_err().code, Code::PriceExceedsBudget);
    let second = fixture.reserve(40).unwrap();
    assert_eq!(fixture.spending(), Ok((100, 100)));

    fixture.journal().decide(first.id, &Verdict::Released).unwrap();
    fixture.journal().decide(second.id, &Verdict::Moved { traceable: true }).unwrap();
    assert_eq!(fixture.spending(), Ok((40, 0)));
    fixture.journal().decide(fixture.reserve(5).unwrap().id, &Verdict::Untraceable).unwrap();
    assert_eq!(fixture.spending(), Ok((45, 5)));
    assert_eq!(fixture.journal().check(), Ok(3));
}

#[test]
fn a_payment_counts_for_a_day_from_the_last_moment_that_it_can_have_landed() {
    let fixture = fixture();
    let (moved, _open) = (fixture.reserve(1).unwrap(), fixture.reserve(2).unwrap());
    fixture.pass(5);
    fixture.journal().decide(moved.id, &Verdict::MovedIn("a".into())).unwrap();
    for (passing, counted) in [(DAY_MS - 1, 3), (1, 2), (LIFETIME_MS - 6, 2), (1, 0), (-DAY_MS, 3)]
    {
        fixture.pass(passing);
        assert_eq!(fixture.spending().unwrap(), (counted, counted.min(2)));
    }
}

#[test]
fn money_is_none_only_once_a_payment_is_released() {
    let states = [State::Open, State::Moved, State::Released, State::Untraceable];
    assert_eq!(
        states.map(State::money),
        [Money::Unknown, Money::Moved, Money::None, Money::Unknown]
    );
}

#[test]
fn an_untouched_journal_is_not_opened_again() {
    let fixture = fixture();
    sql(&fixture, "CREATE TEMP TABLE of_this_connection (x)");
    fixture.reserve(1).unwrap();
    sql(&fixture, "SELECT x FROM of_this_connection");
}

#[test]
fn a_stale_log_that_cannot_be_removed_stops_a_fresh_start() {
    let fixture = fixture();
    fs::create_dir(fixture.home.path().join(format!("{JOURNAL_FILE}-wal"))).unwrap();
    assert_stopped(&fixture, "cannot be used");
    assert!(!fixture.home.path().join(JOURNAL_FILE).exists());
}

#[test]
fn known_transactions_are_sought_within_two_hours_of_a_payment() {
    let fixture = fixture();
    let id = fixture.reserve(1).unwrap().id;
    for (passing, hash) in [(2 * 3_600_000, "near"), (1, "far")] {
        fixture.pass(passing);
        let later = fixture.reserve(1).unwrap().id;
        fixture.journal().decide(later, &Verdict::MovedIn(hash.into())).unwrap();
    }
    assert_eq!(fixture.journal().hashes_near(id), Ok(["near".to_owned()].into()));
}

#[test]
fn a_verdict_only_adds_knowledge() {
    let fixture = fixture();
    let after = |verdicts: &[Verdict]| {
        let payment = fixture.reserve(1).unwrap();
        for verdict in verdicts {
            fixture.pass(1);
            fixture.journal().decide(payment.id, verdict).unwrap();
        }
        let Payment { state, tx_hash, tracing, decided_ms, created_ms, id, .. } =
            fixture.reload(&payment);
        let presentable = fixture.journal().presentation(id).unwrap().is_some();
        (state, tx_hash, tracing, decided_ms.unwrap() - created_ms, presentable)
    };
    let (seen, proven) = (Verdict::Moved { traceable: true }, Verdict::MovedIn("a".into()));
    let hash = Some("a".to_owned());
    assert_eq!(after(&[seen.clone(), Verdict::Released]), (State::Moved, None, true, 1, true));
    assert_eq!(
        after(&[seen.clone(), proven.clone(), seen]),
        (State::Moved, hash.clone(), false, 1, true)
    );
    assert_eq!(after(&[Verdict::Released, proven]), (State::Moved, hash, false, 2, false));
    assert_eq!(
        after(&[Verdict::Untraceable, Verdict::Released]),
        (State::Untraceable, None, false, 1, false)
    );
}

#[test]
fn a_payment_is_taken_up_as_it_was_left() {
    let mut fixture = fixture();
    let id = fixture.reserve(1).unwrap().id;
    let mut presentation = fixture.journal().presentation(id).unwrap().unwrap();
    assert_eq!(presentation.envelope(), None);
    assert!(fixture.journal().last_refusal(id).unwrap().is_none());
    presentation.set_envelope("AAAA".into());
    fixture.journal().record_signed(id, &presentation).unwrap();
    for reason in ["first", "second"] {
        fixture.journal().record_refusal(id, &Code::Timeout.because(reason), 504).unwrap();
    }

    fixture.restart();
    let journal = fixture.journal();
    assert_eq!(journal.presentation(id).unwrap().unwrap().envelope(), Some("AAAA"));
    let refusal = journal.last_refusal(id).unwrap().unwrap();
    assert_eq!(
        (refusal.number, refusal.rejection, refusal.status),
        (2, Code::Timeout.because("second"), 504)
    );

    let delivery = || journal.latest(&[2; 16]).unwrap().unwrap().delivery;
    assert!(!delivery().is_answered());
    journal.record_answer(id, &answer(3)).unwrap();
    assert_eq!(delivery(), Delivery::Answered);
    assert!(delivery().is_answered());
    assert!(journal.presentation(id).unwrap().is_none());
    journal.record_handed_over(id).unwrap();
    assert_eq!(delivery(), Delivery::HandedOver);
}

#[test]
fn an_answer_lasts_seven_days_and_its_payment_for_good() {
    let fixture = fixture();
    let (journal, id) = (fixture.journal(), fixture.reserve(1).unwrap().id);
    let store_another =
        || journal.record_answer(fixture.reserve(1).unwrap().id, &answer(1)).unwrap();
    journal.record_answer(id, &answer(3)).unwrap();
    fixture.pass(7 * DAY_MS);
    store_another();
    let stored = journal.answer(id).unwrap().unwrap();
    assert_eq!(stored.age, Duration::from_secs(7 * 86_400));
    assert_eq!(
        (stored.answer.body, stored.answer.extensions),
        (answer(3).body, answer(3).extensions)
    );

    fixture.pass(1);
    assert!(journal.answer(id).unwrap().is_none());
    store_another();
    fixture.pass(-DAY_MS);
    assert!(journal.answer(id).unwrap().is_none(), "it is deleted, not only hidden");
    assert!(journal.payment(id).unwrap().is_some());
}

#[test]
fn a_full_store_drops_collected_answers_first() {
    let fixture = fixture();
    let journal = fixture.journal();
    let ids = [(); 5].map(|()| fixture.reserve(1).unwrap().id);
    let kept = || ids.map(|id| journal.answer(id).unwrap().is_some());
    sql(&fixture, &format!("UPDATE answer_total SET bytes = {}", 256 * 1024 * 1024 - 30));
    for id in &ids[..3] {
        journal.record_answer(*id, &answer(10)).unwrap();
    }
    journal.record_handed_over(ids[1]).unwrap();
    assert_eq!(kept(), [true, true, true, false, false]);
    journal.record_answer(ids[3], &answer(10)).unwrap();
    assert_eq!(kept(), [true, false, true, true, false]);
    journal.record_answer(ids[4], &answer(10)).unwrap();
    assert_eq!(kept(), [false, false, true, true, true]);
}

#[test]
fn payments_are_filtered_and_paged_newest_first() {
    let fixture = fixture();
    let verdicts = [Verdict::Released, Verdict::MovedIn("a".into()), Verdict::Untraceable];
    for (verdict, payee) in verdicts.iter().zip(1..) {
        let id = fixture.reserve_for(1, payee, SIGNED_AT).unwrap().id;
        fixture.journal().decide(id, verdict).unwrap();
        fixture.pass(10);
    }
    let last = fixture.reserve(1).unwrap();
    let ids = |filter| -> Vec<i64> {
        fixture.journal().payments(&filter).unwrap().iter().map(|payment| payment.id.0).collect()
    };
    let all = PaymentFilter::default;
    assert_eq!(ids(all()), [4, 3, 2, 1]);
    assert_eq!(ids(PaymentFilter { money: Some(Money::Unknown), ..all() }), [4, 3]);
    assert_eq!(ids(PaymentFilter { money: Some(Money::None), ..all() }), [1]);
    assert_eq!(ids(PaymentFilter { pay_to: Some(account(2).to_string()), ..all() }), [4, 2]);
    assert_eq!(ids(PaymentFilter { before: Some(last.id), limit: Some(2), ..all() }), [3, 2]);
    let (since_ms, until_ms) = (Some(last.created_ms - 20), Some(last.created_ms));
    assert_eq!(ids(PaymentFilter { since_ms, until_ms, ..all() }), [3, 2]);
    assert_eq!(ids(PaymentFilter { url_contains: Some("%".into()), ..all() }), [0; 0]);
}

#[test]
fn damage_stops_payments_in_a_running_process_and_a_new_one() {
    type Damage = fn(&std::path::Path);
    let cut: Damage =
        |path| fs::File::options().write(true).open(path).unwrap().set_len(5000).unwrap();
    let emptied: Damage = |path| fs::write(path, "").unwrap();
    let replaced: Damage = |path| {
        fs::write(path.with_extension("other"), vec![7; 1 << 20]).unwrap();
        fs::rename(path.with_extension("other"), path).unwrap();
    };
    for damage in [cut, emptied, replaced] {
        let mut fixture = fixture();
        fixture.reserve(1).unwrap();
        fixture.restart();
        assert_eq!(fixture.spending(), Ok((1, 1)));
        damage(&fixture.home.path().join(JOURNAL_FILE));
        assert_stopped(&fixture, "damaged");
        fixture.restart();
        assert_stopped(&fixture, "damaged");
    }
}

#[test]
fn a_lost_write_ahead_log_is_damage_and_a_missing_journal_a_fresh_start() {
    let mut fixture = fixture();
    let path = fixture.home.path().join(JOURNAL_FILE);
    fixture.reserve(1).unwrap();
    let without_the_log = fs::read(&path).unwrap();
    fixture.restart();
    fs::write(&path, without_the_log).unwrap();
    assert_stopped(&fixture, "ends at payment 0");

    fs::remove_file(path).unwrap();
    assert_eq!(fixture.spending(), Ok((0, 0)));
}

#[test]
fn a_migration_by_a_newer_release_stops_a_call_that_is_under_way() {
    let fixture = fixture();
    fixture.reserve(1).unwrap();
    let newer = Connection::open(fixture.journal().home.join(JOURNAL_FILE)).unwrap();
    newer.execute_batch("PRAGMA user_version = 2").unwrap();
    assert!(fixture.reserve(1).unwrap_err().reason.contains("newer release"));
}

#[test]
fn another_format_or_a_full_disk_stops_payments() {
    for (format, cause) in [(0, "no format version"), (2, "newer release")] {
        let mut fixture = fixture();
        sql(&fixture, &format!("PRAGMA user_version = {format}"));
        fixture.restart();
        assert_stopped(&fixture, cause);
    }
    let fixture = fixture();
    let id = fixture.reserve(1).unwrap().id;
    sql(&fixture, "PRAGMA max_page_count = 1");
    let full = fixture.journal().record_answer(id, &answer(100_000)).unwrap_err();
    assert!(full.reason.contains("the disk is full"), "{full}");
    assert_eq!(fixture.spending(), Ok((1, 1)));
    assert!(matches!(Fault::from(io::Error::from(io::ErrorKind::StorageFull)), Fault::Full));
}

#[test]
fn a_row_that_makes_no_sense_is_damage() {
    let fixture = fixture();
    fixture.reserve(1).unwrap();
    sql(&fixture, "UPDATE payment SET pay_to = 'nobody'");
    assert_stopped(&fixture, "damaged");
    sql(&fixture, "PRAGMA ignore_check_constraints = ON; UPDATE payment SET state = 'lost'");
    sql(&fixture, "PRAGMA ignore_check_constraints = OFF");
    assert_eq!(fixture.journal().check().unwrap_err().code, Code::JournalUnavailable);
}

#[test]
fn a_failed_transaction_leaves_nothing_and_frees_the_lock() {
    let fixture = fixture();
    fixture.reserve(1).unwrap();
    let failing =
        |db: &Connection| db.execute_batch("UPDATE purse SET spent = 0; no such statement");
    fixture.journal().with(|db| Ok(file::transaction(db, failing).unwrap_err())).unwrap();
    assert_eq!(fixture.spending(), Ok((1, 1)));
}

#[cfg(unix)]
#[test]
fn every_file_is_its_owners_alone() {
    use std::os::unix::fs::PermissionsExt;
    let fixture = fixture();
    fixture.reserve(1).unwrap();
    let entries: Vec<_> = fs::read_dir(fixture.home.path()).unwrap().map(Result::unwrap).collect();
    assert!(entries.len() >= 5);
    for entry in entries {
        assert_eq!(entry.metadata().unwrap().permissions().mode() & 0o077, 0, "{entry:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_purchase_has_one_turn_at_a_time_across_wallets() {
    let fixture = fixture();
    let other = fixture.second();
    fixture.journal().latest(&[1; 16]).unwrap();
    let held = fixture.journal().turn(&[1; 16]).await.unwrap();
    assert!(other.0.journal.turn(&[2; 16]).now_or_never().is_some());

    let mut waiting = Box::pin(other.0.journal.turn(&[1; 16]));
    assert!(tokio::time::timeout(Duration::from_secs(5), &mut waiting).await.is_err());
    drop(held);
    tokio::time::timeout(Duration::from_millis(60), waiting).await.unwrap().unwrap();
    assert_eq!(fs::read_dir(fixture.home.path().join(file::TURNS_FOLDER)).unwrap().count(), 0);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 8,
        rng_seed: RngSeed::Fixed(402),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// The running sum against adding up every row, under a clock that also runs backwards.
    #[test]
    fn the_running_sum_equals_the_rows(
        steps in prop::collection::vec((1u64..40, -8i64..16, 0u8..4, any::<prop::sample::Index>()), 30),
    ) {
        let fixture = fixture();
        let mut payments = Vec::new();
        for (amount, hours, verdict, which) in steps {
            fixture.pass(hours * 3_600_000);
            let sql = "SELECT ifnull(sum(amount), 0) FROM payment WHERE state <> 'released' AND spent_ms > ?";
            let since_ms = fixture.wallet.0.clock.now_ms() - DAY_MS;
            let sum: i64 = fixture.journal().with(|db| db.query_row(sql, [since_ms], |row| row.get(0))).unwrap();
            prop_assert_eq!(fixture.spending().unwrap().0, i128::from(sum));

            let reserved = fixture.reserve(amount);
            prop_assert_eq!(reserved.is_ok(), sum + amount as i64 <= 100);
            payments.extend(reserved);
            let verdicts = [Verdict::Released, Verdict::MovedIn("a".into()), Verdict::Untraceable];
            if let Some(verdict) = verdicts.get(usize::from(verdict)) {
                fixture.journal().decide(which.get(&payments).id, verdict).unwrap();
            }
        }
    }
}
