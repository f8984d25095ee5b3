//! The repeat table, row by row.

use stellarsight_core::{
    Cause, Payment, Purchase,
    payment::{
        Channel::{self, Direct, Mcp},
        Event,
    },
    repeat::{
        Call,
        Next::{self, Buy, KeyTaken, Replay, Report, Resend, Share},
        decide, looks_further_back, owed_to_host,
    },
};

use crate::fixture::*;

const GONE: Next = Report(Cause::AnswerGone);
const WEEK: i64 = 7 * DAY;

/// For a call that arrives this long after all that happened to the payment.
fn next(payment: &Payment, purchase: &Purchase, channel: Channel, later: i64) -> Next {
    decide(Some(payment), Call { purchase, channel, on_arrival: Some(payment) }, NOW + later)
}

#[track_caller]
fn check(purchase: &Purchase, rows: &[(&[Event], Channel, i64, Next)]) {
    for (events, channel, later, expected) in rows {
        let found = next(&after(events), purchase, *channel, *later);
        assert_eq!(found, *expected, "{events:?}, then {channel:?} after {later} ms");
    }
}

#[test]
fn a_first_call_buys() {
    for purchase in [plain(), keyed()] {
        let call = Call { purchase: &purchase, channel: Mcp, on_arrival: None };
        assert_eq!(decide(None, call, NOW), Buy);
    }
}

#[test]
fn an_answer_ends_the_purchase_only_once_its_caller_is_known_to_have_it() {
    check(
        &plain(),
        &[
            (&[SIGNED, ANSWERED, USED, RECEIVED], Direct, 0, Buy),
            (&[SIGNED, ANSWERED, USED, RECEIVED], Mcp, 0, Buy),
            (&[SIGNED, ANSWERED, RECEIVED], Direct, 0, Buy),
            (&[SIGNED, ANSWERED, USED, SENT_TO_HOST], Direct, 0, Buy),
            (&[SIGNED, ANSWERED, USED, SENT_TO_HOST], Mcp, 10 * MINUTE - 1, Replay),
            (&[SIGNED, ANSWERED, USED, SENT_TO_HOST], Mcp, 10 * MINUTE, Buy),
            (&[SIGNED, ANSWERED, USED, SENT_TO_HOST], Mcp, -DAY, Replay),
            (&[SIGNED, ANSWERED, USED, SENT_TO_HOST, RECEIVED], Mcp, 0, Replay),
            (&[SIGNED, ANSWERED, USED, RECEIVED, SENT_TO_HOST], Mcp, 0, Replay),
            (&[SIGNED, ANSWERED, USED], Direct, WEEK, Replay),
            (&[SIGNED, ANSWERED, USED], Mcp, WEEK, Replay),
            (&[SIGNED, ANSWERED, LAPSED], Direct, 0, Replay),
        ],
    );
}

#[test]
fn an_authorization_that_can_land_is_presented_again_until_it_is_proven_unused() {
    check(
        &plain(),
        &[
            (&[], Direct, WEEK, Resend),
            (&[SIGNED], Direct, WEEK, Resend),
            (&[SIGNED, refused()], Direct, WEEK, Resend),
            (&[SIGNED, REPORTED], Direct, WEEK, Resend),
            (&[SIGNED, SENT_TO_HOST], Mcp, 0, Resend),
            (&[SIGNED, ANSWERED], Direct, WEEK + 1, GONE),
            (&[SIGNED, refused(), LAPSED], Direct, 0, Buy),
            (&[SIGNED, ANSWERED, LAPSED], Direct, WEEK + 1, Buy),
            (&[Event::Abandoned], Direct, 0, Buy),
        ],
    );
}

#[test]
fn a_loss_holds_the_purchase_for_ten_minutes_from_when_a_caller_was_told() {
    let told_of_the_gone_answer = Event::Reported { at_ms: NOW + 2 * WEEK };
    check(
        &plain(),
        &[
            (&[SIGNED, USED], Direct, WEEK, Resend),
            (&[SIGNED, USED, REPORTED], Direct, 10 * MINUTE - 1, Resend),
            (&[SIGNED, USED, REPORTED], Direct, 10 * MINUTE, Buy),
            (
                &[SIGNED, USED, Event::Reported { at_ms: NOW - DAY }],
                Direct,
                10 * MINUTE - 1,
                Resend,
            ),
            (&[SIGNED, FORGOTTEN], Direct, WEEK, Resend),
            (&[SIGNED, FORGOTTEN, REPORTED], Mcp, 10 * MINUTE - 1, Resend),
            (&[SIGNED, FORGOTTEN, REPORTED], Mcp, 10 * MINUTE, Buy),
            (&[USED], Direct, WEEK, Report(Cause::NotPresentable)),
            (&[FORGOTTEN], Direct, WEEK, Report(Cause::NotPresentable)),
            (&[SIGNED, ANSWERED, USED], Direct, 3 * WEEK, GONE),
            (&[SIGNED, ANSWERED, USED, told_of_the_gone_answer], Direct, 3 * WEEK, Buy),
            (&[SIGNED, ELSEWHERE], Direct, WEEK, Report(Cause::OtherChain)),
            (&[SIGNED, ELSEWHERE, REPORTED], Direct, 10 * MINUTE - 1, Report(Cause::OtherChain)),
            (&[SIGNED, ELSEWHERE, REPORTED], Direct, 10 * MINUTE, Buy),
        ],
    );
}

#[test]
fn a_long_authorization_on_another_chain_holds_the_purchase_for_all_its_life() {
    let mut payment = after(&[SIGNED, ELSEWHERE, REPORTED]);
    payment.authorization.expiration_ledger = ANCHOR + 300;
    assert_eq!(next(&payment, &plain(), Direct, 30 * MINUTE - 1), Report(Cause::OtherChain));
    assert_eq!(next(&payment, &plain(), Direct, 30 * MINUTE), Buy);
}

#[test]
fn a_key_signs_again_only_where_nothing_moved_and_nothing_was_delivered() {
    check(
        &keyed(),
        &[
            (&[SIGNED, ANSWERED, USED, RECEIVED], Direct, WEEK, Replay),
            (&[SIGNED, ANSWERED, USED, SENT_TO_HOST], Mcp, WEEK, Replay),
            (&[SIGNED, ANSWERED, USED, RECEIVED], Direct, WEEK + 1, GONE),
            (&[SIGNED, USED, REPORTED], Direct, WEEK, Resend),
            (&[SIGNED, FORGOTTEN, REPORTED], Direct, WEEK, Resend),
            (&[SIGNED, ELSEWHERE, REPORTED], Direct, WEEK, Report(Cause::OtherChain)),
            (&[SIGNED, ANSWERED, LAPSED], Direct, WEEK + 1, GONE),
            (&[SIGNED, refused(), LAPSED], Direct, 0, Buy),
        ],
    );
    check(
        &Purchase { request: [9; 16], as_sent: [8; 16], ..keyed() },
        &[
            (&[SIGNED, ANSWERED, USED], Direct, 0, KeyTaken),
            (&[SIGNED], Direct, 0, KeyTaken),
            (&[SIGNED, LAPSED], Direct, 0, Buy),
        ],
    );
    check(&Purchase { request: [9; 16], ..keyed() }, &[(&[SIGNED, ANSWERED], Direct, 0, Replay)]);
}

#[test]
fn a_call_that_waited_for_another_shares_its_result() {
    let mut older = after(&[SIGNED, ANSWERED, RECEIVED]);
    older.authorization.nonce += 1;
    let (out, once_refused) = (after(&[SIGNED]), after(&[SIGNED, refused()]));
    for (on_arrival, events, expected) in [
        (None, &[SIGNED, ANSWERED, RECEIVED][..], Replay),
        (Some(&older), &[SIGNED, ANSWERED, RECEIVED], Replay),
        (Some(&out), &[SIGNED, ANSWERED, SENT_TO_HOST], Replay),
        (None, &[SIGNED, refused()], Share(refusal())),
        (Some(&older), &[SIGNED, refused()], Share(refusal())),
        (Some(&out), &[SIGNED, refused()], Share(refusal())),
        (Some(&once_refused), &[SIGNED, refused(), refused()], Share(refusal())),
        (Some(&once_refused), &[SIGNED, refused(), USED], Resend),
        (None, &[SIGNED, refused(), LAPSED], Buy),
    ] {
        let call = Call { purchase: &plain(), channel: Direct, on_arrival };
        assert_eq!(decide(Some(&after(events)), call, NOW), expected, "{events:?}");
    }
}

#[test]
fn the_earlier_payment_is_the_calls_own_unless_it_buys_or_misuses_a_key() {
    let adopts =
        [Buy, KeyTaken, Replay, Resend, Share(refusal()), GONE].map(|it| it.adopts_payment());
    assert_eq!(adopts, [false, false, true, true, true, true]);
}

#[test]
fn a_host_looks_past_a_payment_that_was_not_made_for_it() {
    let looks = |latest: Payment, purchase: &Purchase, channel| {
        let call = Call { purchase, channel, on_arrival: Some(&latest) };
        looks_further_back(&latest, &decide(Some(&latest), call, NOW), call)
    };
    let bought_again = |events| Payment { purchase: keyed(), ..after(events) };
    assert!(looks(after(&[SIGNED, ANSWERED, RECEIVED]), &plain(), Mcp));
    assert!(looks(after(&[SIGNED]), &plain(), Mcp));
    assert!(looks(bought_again(&[SIGNED, LAPSED]), &plain(), Mcp));
    assert!(!looks(bought_again(&[SIGNED]), &plain(), Mcp));
    assert!(!looks(after(&[SIGNED, ANSWERED, SENT_TO_HOST]), &plain(), Mcp));
    assert!(!looks(after(&[SIGNED, ANSWERED, RECEIVED]), &plain(), Direct));
    assert!(!looks(after(&[SIGNED]), &keyed(), Mcp));

    let sent = bought_again(&[SIGNED, ANSWERED, USED, SENT_TO_HOST]);
    assert_eq!(owed_to_host(&sent, NOW + 10 * MINUTE - 1), Some(Replay));
    assert_eq!(owed_to_host(&sent, NOW + 10 * MINUTE), None);
    assert_eq!(owed_to_host(&Payment { answered_ms: None, ..sent }, NOW), Some(GONE));
}
