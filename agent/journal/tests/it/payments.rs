//! Reserving once, and keeping every state.

use std::{fs, thread};

use stellarsight_core::{
    Key, Money, Network, Payment, Purchase,
    cause::JournalFault,
    payment::{Channel, Delivery, Event, Refusal, Untraceable},
    verdict::Verdict,
};
use stellarsight_journal::{Attachment, NotReserved, PaymentFilter, Threading};

use crate::fixture::*;

fn of(purchase: &Purchase) -> Payment {
    Payment { purchase: purchase.clone(), ..new_payment(1, NOW) }
}

#[tokio::test]
async fn a_reservation_fails_unless_it_follows_the_purchases_latest_payment() {
    let (fixture, one) = (Fixture::new(), purchase(1));
    let first = fixture.reserve_after(of(&one), None).await.unwrap();
    assert_eq!(fixture.reserve_after(of(&one), None).await, Err(NotReserved::Superseded));
    let second = fixture.reserve_after(of(&one), Some(&first)).await.unwrap();
    assert_eq!(fixture.reserve_after(of(&one), Some(&first)).await, Err(NotReserved::Superseded));
    assert_eq!(fixture.journal.latest(&one).await, Ok(Some(second)));
    assert_eq!(fixture.journal.check().await, Ok(2));
}

#[test]
fn of_eight_processes_that_take_no_lock_one_reserves() {
    let fixture = Fixture::new();
    let race = || {
        let journal = fixture.other(Threading::OwnThread);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        runtime.block_on(journal.reserve(of(&purchase(1)), credential(), None, Vec::new())).err()
    };
    let refusals: Vec<_> = thread::scope(|scope| {
        [(); 8]
            .map(|()| scope.spawn(race))
            .into_iter()
            .filter_map(|racer| racer.join().unwrap())
            .collect()
    });
    assert_eq!(refusals, [(); 7].map(|()| NotReserved::Superseded));
}

#[tokio::test]
async fn a_keyed_payment_is_its_requests_latest_only_if_it_renews() {
    let (fixture, plain) = (Fixture::new(), purchase(1));
    let keyed = |digest, renews| Purchase { key: Some(Key { digest, renews }), ..plain.clone() };
    let latest = async |purchase: &Purchase| fixture.journal.latest(purchase).await.unwrap();
    let own = fixture.reserve_after(of(&keyed([2; 16], false)), None).await.unwrap();
    assert_eq!(latest(&plain).await, None);
    let renewal = fixture.reserve_after(of(&keyed([3; 16], true)), None).await.unwrap();
    assert_eq!(latest(&plain).await, Some(renewal));
    assert_eq!(latest(&keyed([2; 16], false)).await, Some(own));
    for purchase in [plain.clone(), keyed([2; 16], false)] {
        assert_eq!(latest(&Purchase { agent: "other".into(), ..purchase }).await, None);
    }
}

#[tokio::test]
async fn a_purchase_is_found_under_its_name_or_as_it_was_sent_whichever_is_newer() {
    let fixture = Fixture::new();
    let both = Purchase { as_sent: purchase(2).request, ..purchase(1) };
    for number in [1, 2] {
        let newest = fixture.reserve_after(of(&purchase(number)), None).await.unwrap();
        assert_eq!(fixture.journal.latest(&both).await, Ok(Some(newest)));
    }
}

#[tokio::test]
async fn every_state_reads_back_as_the_state_machine_left_it() {
    let refusal = Refusal { code: "CODE".into(), reason: "No.".into(), status: 504 };
    let untraceable = |why| Event::Ledger(Verdict::Untraceable(why));
    let handed_over = |channel| Event::HandedOver { channel, at_ms: 5 };
    let stories = [
        vec![Event::Abandoned],
        vec![
            Event::Signed,
            Event::Refused(refusal),
            untraceable(Untraceable::OtherChain),
            Event::Reported { at_ms: 4 },
        ],
        vec![
            Event::Aliased([7; 16]),
            untraceable(Untraceable::Forgotten),
            handed_over(Channel::Direct),
        ],
        vec![Event::Signed, Event::Ledger(Verdict::Used), untraceable(Untraceable::Forgotten)],
        vec![Event::Signed, settled("a", 3), handed_over(Channel::Mcp)],
    ];
    let fixture = Fixture::new();
    for events in stories {
        let mut expected = fixture.reserve(1).await;
        let stale = expected.clone();
        for event in events {
            expected = expected.apply(&event);
            assert_eq!(fixture.advance(&stale, event).await, expected);
            assert_eq!(fixture.journal.payment(stale.id).await.unwrap().as_ref(), Some(&expected));
        }
    }
    let aliased = async |agent| fixture.journal.aliased(agent, [7; 16]).await.unwrap();
    assert_eq!(
        (aliased("local").await.unwrap().purchase.alias, aliased("other").await),
        (Some([7; 16]), None)
    );
}

#[tokio::test]
async fn the_first_signed_payload_is_kept_until_the_seller_delivers() {
    let mut fixture = Fixture::new();
    let payment = fixture.reserve(1).await;
    for payload in ["first", "second"] {
        let signed = Attachment::SignedPayload(payload.into());
        fixture.journal.advance(&payment, Event::Signed, signed).await.unwrap();
    }
    fixture.restart();
    let mut expected = credential();
    expected.payload = "first".into();
    assert!(fixture.journal.credential(&payment).await.unwrap() == Some(expected));
    fixture.store(&payment, 1, NOW).await;
    assert!(fixture.journal.credential(&payment).await.unwrap().is_none());
}

#[tokio::test]
async fn a_payment_never_touches_the_row_of_another_with_its_id() {
    let fixture = Fixture::new();
    let old = fixture.reserve(1).await;
    fs::remove_dir_all(fixture.home.path()).unwrap();
    let answered = || {
        fixture.journal.advance(&old, Event::Answered { at_ms: NOW }, Attachment::Answer(answer(1)))
    };
    assert_eq!(fault(answered().await), JournalFault::Replaced);
    assert!(!fixture.path().exists());

    let other = fixture.other(Threading::Inline);
    let new = other.reserve(new_payment(1, NOW), credential(), None, Vec::new()).await.unwrap();
    assert_eq!(new.id, old.id);
    assert_eq!(fault(answered().await), JournalFault::Replaced);
    assert_eq!(fault(fixture.journal.answer(&old).await), JournalFault::Replaced);
    assert_eq!(fault(fixture.journal.credential(&old).await), JournalFault::Replaced);
    assert_eq!(other.payment(new.id).await, Ok(Some(new)));
}

#[tokio::test]
async fn ids_go_on_after_the_journal_or_its_folder_is_moved_away() {
    let mut fixture = Fixture::new();
    assert_eq!(fixture.journal.is_unused().await, Ok(true));
    assert!(!fixture.path().exists());
    fixture.reserve(1).await;
    fixture.restart();
    fs::remove_file(fixture.path()).unwrap();
    assert_eq!(fixture.reserve(1).await.id.number(), 2);
    assert_eq!(fixture.journal.is_unused().await, Ok(false));
    fs::remove_dir_all(fixture.home.path()).unwrap();
    assert_eq!(
        (fixture.journal.check().await, fixture.journal.is_unused().await),
        (Ok(0), Ok(true))
    );
    assert_eq!(fixture.reserve(1).await.id.number(), 3);
}

#[tokio::test]
async fn a_detached_event_is_seen_by_the_next_call_and_outlasts_the_process() {
    let fixture = Fixture::new();
    let payments = [fixture.reserve(1).await, fixture.reserve(1).await];
    let process = fixture.other(Threading::OwnThread);
    let received = Event::HandedOver { channel: Channel::Direct, at_ms: NOW };
    process.advance_detached(&payments[0], Some(received.clone()), None);
    assert_eq!(
        process.payment(payments[0].id).await.unwrap().unwrap().delivery,
        Delivery::Received
    );

    let holder = fixture.sql("BEGIN IMMEDIATE");
    process.advance_detached(&payments[1], Some(received), None);
    thread::sleep(std::time::Duration::from_millis(30));
    drop((holder, process));
    assert_eq!(
        fixture.journal.payment(payments[1].id).await.unwrap().unwrap().delivery,
        Delivery::Received
    );
}

#[tokio::test]
async fn payments_are_filtered_and_paged_newest_first() {
    let fixture = Fixture::new();
    let forgotten = Event::Ledger(Verdict::Untraceable(Untraceable::Forgotten));
    let mut all = Vec::new();
    for (event, later) in
        [Event::Abandoned, settled("a", NOW), forgotten, Event::Signed].into_iter().zip(0..)
    {
        let new = Payment { created_ms: NOW + later, ..new_payment(1, NOW) };
        all.push(fixture.advance(&fixture.reserve_after(new, None).await.unwrap(), event).await);
    }
    let ids = async |narrow: &dyn Fn(&mut PaymentFilter)| {
        let mut filter = PaymentFilter::default();
        narrow(&mut filter);
        Vec::from_iter(
            fixture.journal.payments(&filter).await.unwrap().iter().map(|it| it.id.number()),
        )
    };
    assert_eq!(ids(&|_| {}).await, [4, 3, 2, 1]);
    assert_eq!(ids(&|it| it.money = Some(Money::Unknown)).await, [4, 3]);
    assert_eq!(ids(&|it| it.money = Some(Money::Moved)).await, [2]);
    assert_eq!(ids(&|it| it.money = Some(Money::None)).await, [1]);
    assert_eq!(ids(&|it| it.pay_to = Some(PAYER.into())).await, [0; 0]);
    assert_eq!(ids(&|it| (it.before, it.limit) = (Some(all[3].id), Some(2))).await, [3, 2]);
    assert_eq!(
        ids(&|it| (it.since_ms, it.until_ms) = (Some(NOW + 1), Some(NOW + 3))).await,
        [3, 2]
    );
    assert_eq!(ids(&|it| it.url_contains = Some("%".into())).await, [0; 0]);
    assert_eq!(fixture.journal.traced(Network::Testnet).await.unwrap(), all[3..]);
    assert_eq!(fixture.journal.traced(Network::Pubnet).await, Ok(Vec::new()));
}

#[tokio::test]
async fn known_transactions_are_sought_within_two_hours_of_a_payment() {
    let fixture = Fixture::new();
    let (payment, near, far) =
        (fixture.reserve(1).await, fixture.reserve(1).await, fixture.reserve(1).await);
    fixture.advance(&near, settled("near", payment.spent_ms + 7_200_000)).await;
    fixture.advance(&far, settled("far", payment.spent_ms + 7_200_001)).await;
    let known = fixture.journal.transactions_near(&payment).await;
    assert_eq!(known, Ok([("near".to_owned(), near.authorization.nonce)].into()));
}

#[tokio::test]
async fn an_id_that_was_given_out_never_names_a_later_journals_payment() {
    let fixture = Fixture::new();
    let (first, second) = (fixture.reserve(1).await, fixture.reserve(2).await);
    assert_eq!(fixture.journal.payment(first.id).await, Ok(Some(first.clone())));
    fs::remove_dir_all(fixture.home.path()).unwrap();
    let other = fixture.other(Threading::Inline);
    let later = other.reserve(new_payment(3, NOW), credential(), None, Vec::new()).await.unwrap();
    assert_eq!(later.id, first.id);
    for id in [first.id, second.id] {
        assert_eq!(fault(fixture.journal.payment(id).await), JournalFault::Replaced);
    }
}
