//! The budget, by the ledger's time.

use proptest::{prelude::*, test_runner::RngSeed};
use stellarsight_core::{
    Amount,
    payment::{Event, Untraceable},
    verdict::Verdict,
};

use crate::fixture::*;

const FORGOTTEN: Event = Event::Ledger(Verdict::Untraceable(Untraceable::Forgotten));

#[tokio::test]
async fn a_reservation_counts_until_it_is_released() {
    let fixture = Fixture::new();
    let first = fixture.reserve(60).await;
    let refused = fixture.try_reserve(41, NOW).await.unwrap_err();
    assert_eq!(refused.excess().unwrap().left, Amount::new(40));
    let second = fixture.reserve(40).await;
    assert_eq!(fixture.spending(Some(NOW)).await, (100, 100));

    fixture.advance(&first, Event::Abandoned).await;
    fixture.advance(&second, Event::Ledger(Verdict::Used)).await;
    assert_eq!(fixture.spending(Some(NOW)).await, (40, 0));
    fixture.advance(&fixture.reserve(5).await, FORGOTTEN).await;
    assert_eq!(fixture.spending(Some(NOW)).await, (45, 5));
}

#[tokio::test]
async fn a_payment_counts_for_a_day_from_the_last_moment_that_it_can_have_landed() {
    let fixture = Fixture::new();
    let (moved, _open) = (fixture.reserve(1).await, fixture.reserve(2).await);
    fixture.advance(&moved, settled("a", NOW + 5)).await;
    for (later, counted) in [(4, 3), (5, 2), (LIFETIME - 1, 2), (LIFETIME, 0), (-3 * DAY, 3)] {
        assert_eq!(fixture.spending(Some(NOW + DAY + later)).await, (counted, counted.min(2)));
    }
}

#[tokio::test]
async fn without_the_ledgers_time_the_last_reservations_stands() {
    let fixture = Fixture::new();
    fixture.reserve(1).await;
    fixture.try_reserve(2, NOW + DAY).await.unwrap();
    assert_eq!(fixture.spending(None).await, (3, 3));
    fixture.try_reserve(4, NOW + DAY + LIFETIME).await.unwrap();
    assert_eq!(fixture.spending(None).await, (6, 6));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 8,
        rng_seed: RngSeed::Fixed(402),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// The running sum against adding up every payment, on nodes that also lag.
    #[test]
    fn the_running_sum_equals_the_payments(
        steps in prop::collection::vec((1u64..40, -8i64..16, 0usize..4, any::<prop::sample::Index>()), 30),
    ) {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let (fixture, mut payments, mut now) = (Fixture::new(), Vec::new(), NOW);
        runtime.block_on(async {
            for (amount, hours, event, which) in steps {
                now += hours * 3_600_000;
                let recent = payments.iter().filter(|it: &&stellarsight_core::Payment| it.spent_ms > now - DAY);
                let sum: i128 = recent.map(|payment| payment.charge().atomic()).sum();
                assert_eq!(fixture.spending(Some(now)).await.0, sum);

                let reserved = fixture.try_reserve(amount, now).await;
                assert_eq!(reserved.is_ok(), sum + i128::from(amount) <= 100);
                payments.extend(reserved);
                if let Some(event) = [Event::Abandoned, settled("a", now), FORGOTTEN].get(event) {
                    let payment = which.get_mut(&mut payments);
                    *payment = fixture.advance(payment, event.clone()).await;
                }
            }
        });
    }
}
