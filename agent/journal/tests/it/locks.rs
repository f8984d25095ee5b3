//! Waiting for other processes, on tokio's clock and never for good.

use std::{fs, time::Duration};

use futures_util::FutureExt;
use stellarsight_core::cause::JournalFault;
use stellarsight_journal::Threading;
use tokio::time::{Instant, sleep, timeout};

use crate::fixture::*;

const SECOND: Duration = Duration::from_secs(1);

#[tokio::test(start_paused = true)]
async fn a_purchase_has_one_holder_at_a_time_for_as_long_as_that_one_lives() {
    let (fixture, one) = (Fixture::new(), purchase(1));
    let other = fixture.other(Threading::Inline);
    assert!(!other.is_locked(&one));
    let held = fixture.journal.lock(&one).await.unwrap();
    assert!(other.is_locked(&one));
    assert!(other.lock(&purchase(2)).now_or_never().is_some());

    let mut waiting = Box::pin(other.lock(&one));
    assert!(timeout(60 * SECOND, &mut waiting).await.is_err());
    drop(held);
    timeout(Duration::from_millis(60), waiting).await.unwrap().unwrap();
    assert_eq!(fs::read_dir(fixture.home.path().join("in-flight")).unwrap().count(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_holder_that_has_stopped_loses_the_lock_after_three_seconds() {
    let (fixture, one) = (Fixture::new(), purchase(1));
    // Its heartbeat is on a runtime that never runs.
    let halted = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let stopped = {
        let _inside = halted.enter();
        fixture.journal.lock(&one).now_or_never().unwrap().unwrap()
    };
    let began = Instant::now();
    let _taken = timeout(4 * SECOND, fixture.journal.lock(&one)).await.unwrap().unwrap();
    assert!(began.elapsed() >= 3 * SECOND);
    drop(stopped);
    assert!(fixture.journal.is_locked(&one), "the old holder leaves the new one's lock alone");
    halted.shutdown_background();
}

#[tokio::test(start_paused = true)]
async fn a_removed_folder_of_locks_is_made_again() {
    let fixture = Fixture::new();
    drop(fixture.journal.lock(&purchase(1)).await.unwrap());
    fs::remove_dir(fixture.home.path().join("in-flight")).unwrap();
    fixture.journal.lock(&purchase(1)).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn the_write_lock_is_awaited_for_five_seconds_or_until_the_callers_deadline() {
    let mut fixture = Fixture::new();
    fixture.reserve(1).await;
    let holder = fixture.sql("BEGIN IMMEDIATE");
    assert_eq!(fixture.spending(None).await, (1, 1), "reading needs no lock");
    let unbounded = fixture.journal.clone();
    for (deadline, waited) in [(None, 5), (Some(1), 1), (Some(60), 5)] {
        let began = Instant::now();
        fixture.journal =
            deadline.map_or(unbounded.clone(), |it| unbounded.until(began + SECOND * it));
        assert_eq!(fault(fixture.try_reserve(1, NOW).await), JournalFault::Locked);
        assert!((SECOND * waited - SECOND / 20..=SECOND * waited).contains(&began.elapsed()));
    }
    let release = async {
        sleep(2 * SECOND).await;
        drop(holder);
    };
    tokio::join!(fixture.reserve(1), release);
}

#[tokio::test(start_paused = true)]
async fn a_process_that_stopped_while_creating_the_journal_hangs_no_other() {
    let fixture = Fixture::new();
    let mark = fs::File::create(fixture.home.path().join("journal.mark")).unwrap();
    mark.lock().unwrap();
    assert_eq!(fault(fixture.try_reserve(1, NOW).await), JournalFault::Locked);
    mark.unlock().unwrap();
    fixture.reserve(1).await;
    mark.lock().unwrap();
    assert_eq!(fixture.other(Threading::Inline).check().await, Ok(1));
}
