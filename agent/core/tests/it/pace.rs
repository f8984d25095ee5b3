//! For how many ledgers an authorization is signed.

use std::time::Duration;

use stellarsight_core::{
    Pace,
    chain::{LedgerClose, Window},
};

use crate::fixture::*;

fn pace_over(intervals: u32, mean_ms: i64) -> Pace {
    let latest = LedgerClose { ledger: intervals, close_ms: mean_ms * i64::from(intervals) };
    Pace::of(Window { oldest: LedgerClose { ledger: 0, close_ms: 0 }, latest })
}

fn ledgers(mean_ms: i64, timeout: u64, lifetime: u64, age: u64) -> u32 {
    let [timeout, lifetime, age] = [timeout, lifetime, age].map(Duration::from_secs);
    pace_over(1000, mean_ms).ledgers_for(timeout, lifetime, age)
}

#[test]
fn an_offer_gets_its_ledgers_by_the_pace() {
    for (mean_ms, expected) in [
        (1000, [2, 5, 11, 12, 22, 102]),
        (4000, [2, 2, 5, 6, 12, 52]),
        (5000, [2, 2, 5, 5, 10, 45]),
        (6050, [2, 2, 4, 5, 9, 40]),
        (600_000, [2, 2, 3, 3, 6, 30]),
    ] {
        let signed = [0, 10, 25, 30, 60, 300].map(|timeout| ledgers(mean_ms, timeout, 300, 0));
        assert_eq!(signed, expected, "at {mean_ms} ms");
    }
    assert_eq!([pace_over(9, 1000), pace_over(1000, -1)], [pace_over(1000, 5000); 2]);
}

#[test]
fn no_facilitator_finds_an_expiry_too_far() {
    for mean_ms in (4000..=6050u64).step_by(50).chain([1000]) {
        for timeout in 10..=3600 {
            let signed = u64::from(ledgers(mean_ms.cast_signed(), timeout, 3600, 0));
            let allowed = |recent_ms: u64| timeout.div_ceil(recent_ms.div_ceil(1000));
            // OpenZeppelin's tolerates nothing, and the official one two ledgers.
            assert!(signed <= allowed(mean_ms + mean_ms / 10), "{timeout} s at {mean_ms} ms");
            assert!(signed <= allowed(mean_ms + 1050) + 2, "{timeout} s at {mean_ms} ms");
        }
    }
}

#[test]
fn a_lagging_node_is_made_up_for_within_the_operators_lifetime() {
    let by_age = [0, 11, 12, 30, 86_400].map(|age| ledgers(5000, 30, 300, age));
    assert_eq!(by_age, [5, 5, 6, 9, 9]);
    let by_lifetime = [10, 29, 30, 60].map(|lifetime| ledgers(5000, u64::MAX, lifetime, 30));
    assert_eq!(by_lifetime, [2, 4, 5, 10]);
}

#[test]
fn a_payment_counts_from_the_latest_that_it_can_land() {
    for (mean_ms, seconds) in [(1000, 60), (5000, 60), (6050, 70)] {
        let payment = reserved().at_pace(pace_over(1000, mean_ms));
        assert_eq!(payment.spent_ms, CLOSED + seconds * SECOND);
        assert_eq!(payment.offer().timeout.as_secs(), seconds.cast_unsigned());
    }
}
