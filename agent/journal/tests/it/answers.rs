//! Stored answers, within their limits of age and size.

use stellarsight_core::{
    cause::JournalFault,
    payment::{Channel, Event},
};

use crate::fixture::*;

#[tokio::test]
async fn an_answer_of_any_size_comes_back_whole_or_is_damage() {
    let fixture = Fixture::new();
    let mut payment = fixture.reserve(1).await;
    assert_eq!(fixture.journal.answer(&payment).await, Ok(None));
    for bytes in [0, 1, 256 * 1024, 600_000] {
        payment = fixture.store(&fixture.reserve(1).await, bytes, NOW).await;
        fixture.store(&payment, 5, NOW).await;
        assert!(fixture.journal.answer(&payment).await == Ok(Some(answer(bytes))), "{bytes}");
    }
    fixture.sql("DELETE FROM answer_chunk WHERE start > 0");
    assert!(matches!(fault(fixture.journal.answer(&payment).await), JournalFault::Damaged { .. }));
}

#[tokio::test]
async fn an_answer_lasts_seven_days_and_its_payment_for_good() {
    let fixture = Fixture::new();
    let old = [fixture.reserve(1).await, fixture.reserve(1).await];
    for payment in &old {
        fixture.store(payment, 3, NOW).await;
    }
    for (later, is_kept) in [(7 * DAY, true), (7 * DAY + 1, false)] {
        fixture.store(&fixture.reserve(1).await, 1, NOW + later).await;
        for payment in &old {
            assert_eq!(fixture.journal.answer(payment).await.unwrap().is_some(), is_kept);
        }
    }
    assert_eq!(fixture.journal.check().await, Ok(4));
}

#[tokio::test]
async fn a_full_store_drops_received_answers_first_and_uncollected_ones_last() {
    let fixture = Fixture::new();
    let mut payments = Vec::new();
    for _ in 0..6 {
        payments.push(fixture.reserve(1).await);
    }
    fixture.sql(&format!("UPDATE journal SET answer_bytes = {}", 256 * 1024 * 1024 - 30));
    for payment in &payments[..3] {
        fixture.store(payment, 10, NOW).await;
    }
    for (index, channel) in [(1, Channel::Mcp), (2, Channel::Direct)] {
        fixture.advance(&payments[index], Event::HandedOver { channel, at_ms: NOW }).await;
    }
    for (added, expected) in [(3, [1, 2, 4]), (4, [1, 4, 5]), (5, [4, 5, 6])] {
        fixture.store(&payments[added], 10, NOW).await;
        let all = fixture.journal.payments(&Default::default()).await.unwrap();
        let kept = all.iter().rev().filter(|it| it.answered_ms.is_some()).map(|it| it.id.number());
        assert_eq!(Vec::from_iter(kept), expected);
    }
}
