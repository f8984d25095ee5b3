//! Stored answers, whole and in part, within their limits of age and size.

use std::ops::Range;

use stellarsight_core::{
    Cause, Payment,
    payment::{Channel, Delivery, Event},
};
use stellarsight_journal::{Answer, Attachment, Content, Reading, Spool};

use crate::fixture::*;

/// A part that has these bytes in a file, and its writing end.
async fn begin(
    fixture: &Fixture,
    payment: &Payment,
    name: &'static str,
    bytes: usize,
) -> (Spool, Answer) {
    let spool = fixture.journal.spool(|| name.into());
    spool.push(pattern(bytes).into());
    let part = Answer { content: spool.content(), is_whole: false, ..*answer(0) };
    part.content.flush().await.unwrap();
    part.content.keep();
    record(fixture, payment, Event::PartArrived { at_ms: NOW }, &part).await;
    (spool, part)
}

async fn record(fixture: &Fixture, payment: &Payment, event: Event, answer: &Answer) -> Payment {
    let attachment = Attachment::Answer(Box::new(answer.clone()));
    fixture.journal.advance(payment, event, attachment).await.unwrap()
}

fn read(fixture: &Fixture, payment: &Payment, event: Option<Event>, range: Range<u64>, at_ms: i64) {
    fixture.journal.advance_detached(payment, event, Some(Reading { range, at_ms }));
}

fn files(fixture: &Fixture) -> Vec<String> {
    let entries = std::fs::read_dir(fixture.home.path().join("answers")).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

async fn reserve_at(fixture: &Fixture, created_ms: i64) -> Result<Payment, Cause> {
    let new = Payment { created_ms, ..new_payment(1, NOW) };
    fixture.reserve_after(new, None).await.map_err(|refused| match refused {
        stellarsight_journal::NotReserved::Refused(cause) => cause,
        other => panic!("{other:?}"),
    })
}

#[tokio::test]
async fn the_first_whole_answer_is_the_one_that_stays() {
    let fixture = Fixture::new();
    assert_eq!(fixture.stored(&fixture.reserve(1).await).await, None);
    for bytes in [0, 1, 600] {
        let payment = fixture.store(&fixture.reserve(1).await, bytes, NOW).await;
        fixture.store(&payment, 5, NOW).await;
        assert_eq!(fixture.stored(&payment).await, Some((true, pattern(bytes))));
    }
}

#[tokio::test]
async fn any_range_reads_alike_from_the_file_from_memory_and_across_both() {
    let fixture = Fixture::new();
    let (spool, all) = (fixture.journal.spool(|| "x".into()), pattern(30));
    let content: Content = spool.content();
    for (index, chunk) in all.chunks(5).enumerate() {
        spool.push(chunk.to_vec().into());
        if index == 2 {
            content.flush().await.unwrap();
        }
    }
    for offset in 0..=31 {
        for length in 0..=31 {
            let expected = &all[offset.min(30)..(offset + length).min(30)];
            assert_eq!(content.read(offset as u64, length).await.unwrap(), expected);
        }
    }
    drop((spool, content));
    assert!(files(&fixture).is_empty(), "nobody kept it");
}

#[tokio::test]
async fn a_part_grows_after_its_row_and_only_a_longer_or_whole_answer_replaces_it() {
    let mut fixture = Fixture::new();
    let payment = fixture.reserve(1).await;
    let (spool, part) = begin(&fixture, &payment, "first", 10).await;
    spool.push(pattern(30)[10..].to_vec().into());
    part.content.flush().await.unwrap();
    fixture.restart();
    assert_eq!(fixture.stored(&payment).await, Some((false, pattern(30))));

    let (_, second) = begin(&fixture, &payment, "second", 20).await;
    assert_eq!(fixture.stored(&payment).await, Some((false, pattern(30))));
    let whole = Answer { is_whole: true, ..second };
    let payment = record(&fixture, &payment, Event::Answered { at_ms: NOW }, &whole).await;
    assert_eq!(fixture.stored(&payment).await, Some((true, pattern(20))));
    assert_eq!(files(&fixture), ["second"]);
}

#[tokio::test]
async fn an_answer_whose_file_is_gone_is_no_longer_whole() {
    let fixture = Fixture::new();
    let payment = fixture.reserve(1).await;
    let whole = Answer { is_whole: true, ..begin(&fixture, &payment, "taken", 10).await.1 };
    record(&fixture, &payment, Event::Answered { at_ms: NOW }, &whole).await;
    std::fs::remove_file(whole.content.path().unwrap()).unwrap();
    assert_eq!(fixture.stored(&payment).await, Some((false, Vec::new())));
    assert_eq!(fixture.journal.payment(payment.id).await.unwrap().unwrap().answered_ms, None);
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
            assert_eq!(fixture.stored(payment).await.is_some(), is_kept);
        }
    }
    assert_eq!(fixture.journal.check().await, Ok(4));
}

#[tokio::test]
async fn unread_answers_never_make_way_and_stop_payments_for_a_day() {
    let fixture = Fixture::new();
    let [small, large, late] =
        [fixture.reserve(1).await, fixture.reserve(1).await, fixture.reserve(1).await];
    fixture.store(&small, 1, NOW).await;
    fixture.store(&large, STORE_BYTES as usize - 1, NOW).await;
    // It was paid for before the store was full.
    fixture.store(&late, 500, NOW).await;

    let full = Cause::AnswerStoreFull { bytes_max: STORE_BYTES, largest: Some(large.id) };
    assert_eq!(reserve_at(&fixture, NOW + DAY - 1).await, Err(full));
    assert!(fixture.stored(&small).await.is_some());
    assert!(reserve_at(&fixture, NOW + DAY).await.is_ok());
    assert_eq!(fixture.stored(&large).await, None);
    assert!(fixture.stored(&late).await.is_some());
}

#[tokio::test]
async fn an_answer_is_received_with_its_last_page_and_no_page_may_be_skipped() {
    let fixture = Fixture::new();
    let payment = fixture.store(&fixture.reserve(1).await, STORE_BYTES as usize, NOW).await;
    let delivery = async || fixture.journal.payment(payment.id).await.unwrap().unwrap().delivery;
    read(&fixture, &payment, Some(Event::PageHandedOver { at_ms: NOW }), 0..100, NOW);
    read(&fixture, &payment, None, 200..STORE_BYTES, NOW + DAY - 1);
    assert_eq!(delivery().await, Delivery::PartlyRead { at_ms: NOW });
    assert!(reserve_at(&fixture, NOW + DAY).await.is_err(), "each page keeps it for a day more");

    read(&fixture, &payment, None, 100..STORE_BYTES, NOW + DAY);
    assert_eq!(delivery().await, Delivery::Received);
    assert!(reserve_at(&fixture, NOW + DAY).await.is_ok());
}

#[tokio::test]
async fn an_answer_sent_to_a_host_stays_while_the_host_may_ask_again() {
    let fixture = Fixture::new();
    let payment = fixture.store(&fixture.reserve(1).await, STORE_BYTES as usize, NOW).await;
    let sent = Event::HandedOver { channel: Channel::Mcp, at_ms: NOW };
    read(&fixture, &payment, Some(sent), 0..STORE_BYTES, NOW);
    assert!(reserve_at(&fixture, NOW + 599_999).await.is_err());
    assert!(reserve_at(&fixture, NOW + 600_000).await.is_ok());
}

#[tokio::test]
async fn a_part_that_still_grows_never_makes_way_however_much_of_it_was_read() {
    let fixture = Fixture::new();
    let (slow, other) = (fixture.reserve(1).await, fixture.reserve(1).await);
    let (spool, part) = begin(&fixture, &slow, "slow", 10).await;
    read(&fixture, &slow, None, 0..10, NOW);
    fixture.store(&other, STORE_BYTES as usize, NOW + 1).await;
    assert_eq!(fixture.stored(&slow).await, Some((false, pattern(10))));

    drop(spool);
    record(&fixture, &slow, Event::PartArrived { at_ms: NOW }, &part).await;
    read(&fixture, &slow, None, 0..10, NOW);
    assert!(reserve_at(&fixture, NOW + 2).await.is_err());
    assert_eq!(fixture.stored(&slow).await, None);
}

#[tokio::test]
async fn a_part_that_ended_short_of_an_earlier_one_holds_up_no_payment() {
    let fixture = Fixture::new();
    let (payment, half) = (fixture.reserve(1).await, STORE_BYTES as usize / 2);
    for (name, bytes) in [("longer", half + 1), ("shorter", half)] {
        let part = begin(&fixture, &payment, name, bytes).await.1;
        record(&fixture, &payment, Event::PartArrived { at_ms: NOW }, &part).await;
    }
    assert!(reserve_at(&fixture, NOW).await.is_ok());
    assert_eq!(files(&fixture), ["longer"]);
}
