//! What a search that found nothing proves.

use stellarsight_core::{
    payment::Untraceable,
    verdict::{Coverage, Verdict, has_expired, ledgers_to_search, not_found, on_other_chain},
};

use crate::fixture::*;

const FORGOTTEN: Verdict = Verdict::Untraceable(Untraceable::Forgotten);

#[test]
fn only_every_ledger_of_its_life_on_its_own_chain_proves_a_payment_unused() {
    let (out, used) = (after(&[SIGNED]), after(&[SIGNED, USED]));
    for (payment, examined, oldest_ledger, is_same_chain, expected) in [
        (&out, Some(ANCHOR..=EXPIRY), 0, true, Some(Verdict::Lapsed)),
        (&out, Some(1..=EXPIRY + 9), EXPIRY, true, Some(Verdict::Lapsed)),
        (&out, Some(ANCHOR..=EXPIRY), 0, false, None),
        (&out, Some(ANCHOR..=EXPIRY - 1), 0, true, None),
        (&out, None, EXPIRY, true, None),
        (&out, Some(ANCHOR + 1..=EXPIRY), 0, true, Some(FORGOTTEN)),
        (&out, None, EXPIRY + 1, false, Some(FORGOTTEN)),
        (&used, Some(ANCHOR..=EXPIRY), 0, true, Some(FORGOTTEN)),
    ] {
        let coverage = Coverage { examined, oldest_ledger, is_same_chain };
        assert_eq!(not_found(payment, EXPIRY, &coverage), expected, "{coverage:?}");
    }
}

#[test]
fn the_search_covers_the_whole_life_unless_the_nonce_names_its_ledger() {
    assert_eq!(ledgers_to_search(&reserved(), None), ANCHOR - 12..=EXPIRY);
    assert_eq!(ledgers_to_search(&reserved(), Some(1004)), 1004..=1004);
    assert_eq!([EXPIRY - 1, EXPIRY].map(|latest| has_expired(&reserved(), latest)), [false, true]);
}

#[test]
fn another_chain_is_waited_out_for_thirty_days() {
    let verdict = |later| on_other_chain(&reserved(), reserved().spent_ms + later);
    assert_eq!(verdict(30 * DAY), Verdict::Untraceable(Untraceable::OtherChain));
    assert_eq!(verdict(30 * DAY + 1), FORGOTTEN);
}
