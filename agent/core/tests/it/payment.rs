//! The state machine, and what each state says of the money.

use std::time::Duration;

use proptest::prelude::*;
use stellarsight_core::{
    Amount, Lookup, Money, PaymentId, Standing,
    payment::{Channel, Delivery, Event, Funds, Untraceable},
    verdict::{Trace, Verdict},
};

use crate::fixture::*;

fn settled(trace: Trace) -> Funds {
    Funds::Settled { amount: Amount::new(7), trace }
}

fn found(hash: &str) -> Funds {
    settled(Trace::Found(hash.into()))
}

#[test]
fn funds_only_gain_knowledge() {
    let (forgotten, elsewhere) =
        (Funds::Untraceable(Untraceable::Forgotten), Funds::Untraceable(Untraceable::OtherChain));
    for (events, expected) in [
        (&[][..], Funds::Reserved),
        (&[SIGNED], Funds::Out),
        (&[LIVE], Funds::Reserved),
        (&[Event::Abandoned], Funds::Released),
        (&[Event::Abandoned, SIGNED], Funds::Released),
        (&[SIGNED, Event::Abandoned], Funds::Out),
        (&[SIGNED, LAPSED], Funds::Released),
        (&[SIGNED, LAPSED, ELSEWHERE], Funds::Released),
        (&[SIGNED, LAPSED, settled_in("a")], found("a")),
        (&[SIGNED, USED], settled(Trace::Sought)),
        (&[SIGNED, USED, USED, LIVE, SIGNED], settled(Trace::Sought)),
        (&[SIGNED, USED, LAPSED], settled(Trace::Lost)),
        (&[SIGNED, USED, FORGOTTEN, USED], settled(Trace::Lost)),
        (&[SIGNED, USED, FORGOTTEN, settled_in("a")], found("a")),
        (&[SIGNED, settled_in("a"), settled_in("b"), LAPSED], found("a")),
        (&[SIGNED, FORGOTTEN, LAPSED, LIVE], forgotten.clone()),
        (&[SIGNED, FORGOTTEN, USED], settled(Trace::Sought)),
        (&[SIGNED, ELSEWHERE], elsewhere),
        (&[SIGNED, ELSEWHERE, LIVE], Funds::Out),
        (&[SIGNED, ELSEWHERE, LAPSED], Funds::Released),
        (&[SIGNED, ELSEWHERE, FORGOTTEN], forgotten),
    ] {
        assert_eq!(after(events).funds, expected, "{events:?}");
    }
}

#[test]
fn each_state_has_its_money_its_charge_and_its_claim_on_the_ledger() {
    for (events, standing, money, charge, is_traced) in [
        (&[][..], Standing::Undecided, Money::Unknown, 7, true),
        (&[SIGNED], Standing::Undecided, Money::Unknown, 7, true),
        (&[SIGNED, USED], Standing::Settled, Money::Moved, 7, true),
        (&[SIGNED, USED, FORGOTTEN], Standing::Settled, Money::Moved, 7, false),
        (&[SIGNED, settled_in("a")], Standing::Settled, Money::Moved, 7, false),
        (&[SIGNED, LAPSED], Standing::Released, Money::None, 0, false),
        (&[SIGNED, FORGOTTEN], Standing::Untraceable, Money::Unknown, 7, false),
        (&[SIGNED, ELSEWHERE], Standing::Untraceable, Money::Unknown, 7, true),
    ] {
        let payment = after(events);
        let found = Standing::of(Lookup::Found(&payment));
        assert_eq!((found, found.money()), (standing, money), "{events:?}");
        assert_eq!((payment.charge(), payment.is_traced()), (Amount::new(charge), is_traced));
        assert_eq!(payment.is_settled(), money == Money::Moved);
    }
    assert_eq!((after(&[USED]).tx_hash(), after(&[settled_in("a")]).tx_hash()), (None, Some("a")));
}

#[test]
fn none_is_a_finding() {
    let money =
        [Lookup::Absent, Lookup::InFlight, Lookup::Failed].map(|it| Standing::of(it).money());
    assert_eq!(money, [Money::None, Money::Unknown, Money::Unknown]);
}

#[test]
fn a_payment_counts_from_the_latest_ledger_time_at_which_it_can_have_landed() {
    assert_eq!(reserved().spent_ms, CLOSED + MINUTE);
    assert_eq!(after(&[settled_in("a")]).spent_ms, CLOSED + 5 * SECOND);
    let undated = Event::Ledger(Verdict::Settled { hash: "a".into(), close_ms: None });
    assert_eq!(after(&[undated]).spent_ms, CLOSED + MINUTE);
}

#[test]
fn a_delivery_never_goes_back() {
    let again = Event::HandedOver { channel: Channel::Mcp, at_ms: NOW + MINUTE };
    for (events, expected) in [
        (&[SIGNED, refused()][..], Delivery::Refused { refusal: refusal(), version: 2 }),
        (&[SIGNED, refused(), refused()], Delivery::Refused { refusal: refusal(), version: 3 }),
        (&[refused(), ANSWERED, refused()], Delivery::Stored),
        (&[RECEIVED, ANSWERED], Delivery::Received),
        (&[ANSWERED, SENT_TO_HOST, again, RECEIVED], Delivery::SentToHost { at_ms: NOW }),
    ] {
        assert_eq!(after(events).delivery, expected, "{events:?}");
    }
    let answered_twice = after(&[ANSWERED, Event::Answered { at_ms: NOW + MINUTE }]);
    assert_eq!(answered_twice.answer_age(NOW + MINUTE), Some(Duration::from_secs(60)));
}

#[test]
fn a_signature_is_kept_while_it_can_bring_an_answer() {
    for (events, is_presentable) in [
        (&[][..], true),
        (&[SIGNED, refused(), USED], true),
        (&[SIGNED, FORGOTTEN], true),
        (&[SIGNED, SENT_TO_HOST], true),
        (&[SIGNED, ANSWERED], false),
        (&[SIGNED, RECEIVED], false),
        (&[SIGNED, LAPSED], false),
        (&[SIGNED, LAPSED, USED], false),
        (&[USED], false),
        (&[ELSEWHERE, LIVE], false),
    ] {
        assert_eq!(after(events).is_presentable, is_presentable, "{events:?}");
    }
}

#[test]
fn only_the_first_report_of_the_present_loss_counts() {
    let later = Event::Reported { at_ms: NOW + 1 };
    for (events, reported_ms) in [
        (&[SIGNED, REPORTED][..], None),
        (&[SIGNED, ANSWERED, USED, REPORTED], None),
        (&[SIGNED, USED, REPORTED, later, settled_in("a")], Some(NOW)),
        (&[SIGNED, USED, REPORTED, ANSWERED], None),
        (&[SIGNED, ELSEWHERE, REPORTED, FORGOTTEN], Some(NOW)),
        (&[SIGNED, ELSEWHERE, REPORTED, USED], None),
        (&[SIGNED, ELSEWHERE, REPORTED, LIVE], None),
    ] {
        assert_eq!(after(events).reported_ms, reported_ms, "{events:?}");
    }
}

#[test]
fn the_first_alias_stays() {
    let aliased = after(&[Event::Aliased([3; 16]), Event::Aliased([4; 16])]);
    assert_eq!((aliased.purchase.alias, aliased.version), (Some([3; 16]), 1));
}

#[test]
fn an_id_reads_as_it_prints() {
    let id: PaymentId = "pay_12".parse().unwrap();
    assert_eq!((id.number(), serde_json::json!(id)), (12, "pay_12".into()));
    assert!("12".parse::<PaymentId>().is_err());
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn in_any_order_of_events_money_that_moved_stays_moved_and_each_change_has_a_version(
        events in prop::collection::vec(prop::sample::select(vec![
            SIGNED, Event::Abandoned, refused(), ANSWERED, RECEIVED, SENT_TO_HOST, REPORTED, USED,
            settled_in("a"), LIVE, LAPSED, FORGOTTEN, ELSEWHERE,
        ]), 0..12),
    ) {
        let mut payment = reserved();
        for event in &events {
            let next = payment.apply(event);
            prop_assert!(next.is_settled() || !payment.is_settled());
            prop_assert!(next.delivery.is_answered() || !payment.delivery.is_answered());
            prop_assert_eq!(next.version, payment.version + u32::from(next != payment));
            let is_freed = next.funds == Funds::Released && payment.funds != Funds::Released;
            prop_assert!(!is_freed || *event == LAPSED || payment.funds == Funds::Reserved);
            payment = next;
        }
    }
}
