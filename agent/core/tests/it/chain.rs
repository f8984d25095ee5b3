//! Telling chains apart.

use stellarsight_core::chain::{LedgerClose, Place, Window, is_anchor, is_far_ahead, locate};

use crate::fixture::*;

/// Each end as ledgers and seconds from the anchor.
fn window(oldest: (i32, i64), latest: (i32, i64), anchor_ms: i64) -> Window {
    let close = |(ledgers, seconds): (i32, i64)| LedgerClose {
        ledger: ANCHOR.strict_add_signed(ledgers),
        close_ms: anchor_ms + seconds * SECOND,
    };
    Window { oldest: close(oldest), latest: close(latest) }
}

#[test]
fn a_node_without_the_anchor_is_on_another_chain_if_its_times_leave_no_room_for_it() {
    for (oldest, latest, expected) in [
        ((-100, -500), (0, 0), Place::Within),
        ((0, 0), (100, 500), Place::Within),
        ((0, 777), (0, 777), Place::Within),
        ((-100, -500), (-3, -15), Place::Ahead),
        ((-100, -500), (-3, -3), Place::Ahead),
        ((-100, -500), (-3, -2), Place::OtherChain),
        ((-999, 60), (-900, 600), Place::OtherChain),
        ((3, 15), (100, 500), Place::Forgotten),
        ((3, 3), (100, 500), Place::Forgotten),
        ((3, 2), (100, 500), Place::OtherChain),
        ((4_000_000, -600_000), (4_120_000, 0), Place::OtherChain),
    ] {
        assert_eq!(
            locate(&reserved(), window(oldest, latest, CLOSED)),
            expected,
            "{oldest:?} {latest:?}"
        );
    }
}

#[test]
fn the_anchor_is_known_by_its_exact_close_time() {
    let is_it = [-SECOND, 0, SECOND].map(|off| is_anchor(&reserved(), CLOSED + off));
    assert_eq!(is_it, [false, true, false]);
}

#[test]
fn a_payment_from_format_1_is_placed_by_the_machines_clock_within_an_hour() {
    let mut payment = reserved();
    payment.anchor.close_ms = None;
    let hour = 60 * MINUTE;
    let is_it = [-hour - 1, -hour, hour, hour + 1].map(|off| is_anchor(&payment, NOW + off));
    assert_eq!(is_it, [false, true, true, false]);
    assert_eq!(locate(&payment, window((-100, -500), (-3, 3597), NOW)), Place::Ahead);
    assert_eq!(locate(&payment, window((3, -3597), (100, 500), NOW)), Place::Forgotten);
}

#[test]
fn a_node_far_below_the_anchor_is_not_signed_for() {
    let heights = [ANCHOR + 500, ANCHOR, ANCHOR - 100, ANCHOR - 101];
    assert_eq!(
        heights.map(|height| is_far_ahead(&reserved(), height)),
        [false, false, false, true]
    );
}
