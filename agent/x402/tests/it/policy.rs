use proptest::prelude::*;
use serde_json::{Value, json};
use stellarsight_x402::{Amount, Code, Constraints, Listed, Policy, Refusal};

use crate::{PAYEE, STRANGER, challenge, contract, entry, with};

fn refusal(policy: &Policy, accepts: Vec<Value>, constraints: &Constraints) -> Refusal {
    policy.choose(&challenge(accepts), constraints).unwrap_err()
}

fn verdict(policy: &Policy, offer: Value, constraints: &Constraints) -> Result<(), Code> {
    policy.choose(&challenge(vec![offer]), constraints).map(drop).map_err(|r| r.rejection.code)
}

fn capped(max_price: u64) -> Constraints {
    Constraints { max_price: Some(Amount::new(max_price)), listed: None }
}

#[test]
fn each_limit_includes_its_edge_and_names_who_can_raise_it() {
    let (policy, open) = (Policy::testnet(), Constraints::default());
    assert_eq!(verdict(&policy, entry(1_000_000, "USDC"), &open), Ok(()));
    assert_eq!(verdict(&policy, entry(500, "USDC"), &capped(500)), Ok(()));

    let reason =
        |amount, cap| refusal(&policy, vec![entry(amount, "USDC")], &capped(cap)).rejection;
    assert_eq!(
        reason(501, 500),
        Code::PriceExceedsBudget.because(
            "The seller asks 0.0000501 USDC (501 units); maxPrice is 500 units, and the caller can raise it."
        )
    );
    assert!(reason(1_000_001, u64::MAX).reason.contains("STELLARSIGHT_MAX_PER_CALL"));
    assert!(reason(1_000_001, 1).reason.contains("STELLARSIGHT_MAX_PER_CALL"));
}

#[test]
fn the_budget_includes_its_edge() {
    let quotes =
        Policy::testnet().choose(&challenge(vec![entry(100_000, "USDC")]), &capped(100_000));
    let quote = &quotes.unwrap()[0];
    assert_eq!(quote.price(), "0.01 USDC");
    assert_eq!(quote.fits_budget(Amount::new(9_900_000)), Ok(()));
    let over = quote.fits_budget(Amount::new(9_900_001)).unwrap_err();
    assert!(over.reason.contains("0.0099999 USDC is left of the daily budget of 1 USDC"));
    assert!(quote.fits_budget(Amount::new(u64::MAX)).is_err());
}

#[test]
fn approval_begins_above_the_threshold() {
    let mut allowance = Policy::testnet().allowances.remove(0);
    assert!(!allowance.needs_approval(Amount::new(u64::MAX)));
    allowance.approve_above = Some(Amount::new(7));
    assert_eq!(
        [6, 7, 8].map(|price| allowance.needs_approval(Amount::new(price))),
        [false, false, true]
    );
}

#[test]
fn assets_and_payees_are_the_operators_choice() {
    let (open, to) =
        (Constraints::default(), |payee| with(entry(5, "USDC"), "payTo", json!(payee)));
    let mut policy = Policy::testnet();
    assert_eq!(verdict(&policy, entry(5, "XLM"), &open), Err(Code::PolicyRefused));
    assert_eq!(policy.asset(&contract("XLM")).unwrap().code, "XLM");
    assert_eq!(policy.asset(&contract("SXT")).unwrap().code, "SXT");
    assert_eq!(policy.asset("USDC"), None);

    policy.allowed_payees = Some(vec![PAYEE.into()]);
    assert_eq!(verdict(&policy, to(PAYEE), &open), Ok(()));
    assert_eq!(verdict(&policy, to(STRANGER), &open), Err(Code::PolicyRefused));
    policy.denied_payees = vec![PAYEE.into()];
    assert_eq!(verdict(&policy, to(PAYEE), &open), Err(Code::PolicyRefused));
}

#[test]
fn a_listing_binds_payee_asset_and_price() {
    let listed = Listed { pay_to: PAYEE.into(), asset: contract("USDC"), amount: Amount::new(10) };
    let (policy, bound) =
        (Policy::testnet(), Constraints { max_price: None, listed: Some(vec![listed]) });
    assert_eq!(verdict(&policy, entry(10, "USDC"), &bound), Ok(()));
    assert_eq!(verdict(&policy, entry(9, "USDC"), &bound), Ok(()));
    for (offer, what) in [
        (entry(11, "USDC"), "The price changed"),
        (entry(10, "SXT"), "The asset changed"),
        (with(entry(10, "USDC"), "payTo", json!(STRANGER)), "The payee changed"),
    ] {
        let rejection = refusal(&policy, vec![offer], &bound).rejection;
        assert_eq!(rejection.code, Code::OfferChanged);
        assert!(rejection.reason.starts_with(what), "{rejection}");
    }
}

#[test]
fn a_refusal_leads_with_the_nearest_offer_and_stays_short() {
    let foreign = with(entry(1, "USDC"), "network", json!("eip155:1"));
    let mut accepts = vec![foreign.clone(), entry(1, "XLM"), entry(9, "USDC"), entry(8, "USDC")];
    accepts.extend(vec![foreign.clone(); 100]);
    let Refusal { rejection, offer } = refusal(&Policy::testnet(), accepts, &capped(1));
    assert_eq!((rejection.code, offer.unwrap().amount), (Code::PriceExceedsBudget, Amount::new(8)));
    assert!(
        rejection.reason.starts_with("None of the 104 offers can be paid. Offer 4: The seller")
    );
    assert_eq!(rejection.reason.matches("Offer ").count(), 5);

    let alone = refusal(&Policy::testnet(), vec![foreign], &capped(1)).rejection;
    assert!(alone.reason.starts_with("The offer cannot be paid. It is for \"eip155:1\""));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn the_choice_is_the_cheapest_permitted_offer_of_the_first_asset(
        offers in prop::collection::vec((1u64..2_000_000, prop::sample::select(&["USDC", "SXT", "XLM"][..])), 1..8),
        cap in 0u64..2_000_000,
    ) {
        let accepts = offers.iter().map(|(amount, code)| entry(*amount, code)).collect();
        let cheapest = |wanted| {
            let permitted = offers.iter().filter(|(amount, code)| *code == wanted && *amount <= cap.min(1_000_000));
            permitted.min().copied()
        };
        let expected: Vec<_> = ["USDC", "SXT"].into_iter().filter_map(cheapest).collect();
        let quotes = Policy::testnet().choose(&challenge(accepts), &capped(cap)).unwrap_or_default();
        prop_assert_eq!(quotes.iter().map(|quote| offers[quote.index]).collect::<Vec<_>>(), expected);
        for quote in quotes {
            prop_assert_eq!(quote.offer.amount, Amount::new(offers[quote.index].0));
        }
    }
}
