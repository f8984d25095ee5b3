//! Which offer may be paid.

use std::time::Duration;

use proptest::prelude::*;
use stellarsight_core::{
    Amount, Asset, Cause, Constraints, LimitKind, Listed, Network, NoOffer, Offer, Policy, Scheme,
    cause::OfferFault,
};

fn asset(code: &str) -> Asset {
    Asset::well_known(Network::Testnet, code).unwrap()
}

fn offer(amount: u64, code: &str) -> Offer {
    let timeout = Duration::from_secs(60);
    Offer::new(Scheme::Exact, Amount::new(amount), &asset(code).contract, "payee", timeout)
}

fn to_stranger(mut offer: Offer) -> Offer {
    offer.pay_to = "stranger".into();
    offer
}

fn verdict(policy: &Policy, offer: Offer, constraints: &Constraints) -> Result<(), Cause> {
    policy.choose([Ok(offer)], constraints).map(drop).map_err(|refusal| refusal.cause)
}

fn capped(max_price: u64) -> Constraints {
    Constraints { max_price: Some(Amount::new(max_price)), ..Constraints::default() }
}

#[test]
fn each_ceiling_includes_its_edge_and_the_operators_is_named_first() {
    let passed = |amount, cap| {
        let cause = verdict(&Policy::testnet(), offer(amount, "USDC"), &capped(cap)).err()?;
        cause.excess().map(|excess| (excess.limit, excess.max.atomic(), excess.passes_with_time()))
    };
    assert_eq!((passed(1_000_000, u64::MAX), passed(500, 500)), (None, None));
    assert_eq!(passed(501, 500), Some((LimitKind::MaxPrice, 500, false)));
    assert_eq!(passed(1_000_001, 1), Some((LimitKind::PerCall, 1_000_000, false)));
}

#[test]
fn the_budget_includes_its_edge_and_says_what_is_left() {
    let [day] = &Policy::testnet().allowances[0].budgets()[..] else { panic!() };
    assert_eq!((day.kind, day.kind.window().as_secs()), (LimitKind::PerDay, 86_400));
    let excess = |price, spent| day.admits(Amount::new(price), Amount::new(spent)).err();
    assert_eq!(excess(100_000, 9_900_000), None);
    let over = excess(100_000, 9_900_001).unwrap();
    assert_eq!((over.left, over.passes_with_time()), (Amount::new(99_999), true));
    assert_eq!(excess(1, u64::MAX).unwrap().left, Amount::ZERO);
    assert!(excess(10_000_000, 1).unwrap().passes_with_time());
    assert!(!excess(10_000_001, 0).unwrap().passes_with_time());
}

#[test]
fn approval_begins_above_the_threshold() {
    let mut allowance = Policy::testnet().allowances.remove(0);
    assert!(!allowance.needs_approval(Amount::new(u64::MAX)));
    allowance.approve_above = Some(Amount::new(7));
    assert_eq!([6, 7, 8].map(|it| allowance.needs_approval(Amount::new(it))), [false, false, true]);
}

#[test]
fn assets_and_payees_are_the_operators_choice() {
    let (open, mut policy) = (Constraints::default(), Policy::testnet());
    let contract = asset("XLM").contract;
    assert_eq!(policy.asset(&contract), Some(asset("XLM")));
    assert_eq!(verdict(&policy, offer(5, "XLM"), &open), Err(Cause::AssetNotAllowed { contract }));
    assert_eq!(
        (policy.asset(&asset("SXT").contract), policy.asset("USDC")),
        (Some(asset("SXT")), None)
    );
    assert_eq!(
        (policy.allowed_asset("sxt"), policy.allowed_asset("XLM")),
        (Some(&asset("SXT")), None)
    );

    policy.allowed_payees = Some(vec!["payee".into()]);
    assert_eq!(verdict(&policy, offer(5, "USDC"), &open), Ok(()));
    let stranger = verdict(&policy, to_stranger(offer(5, "USDC")), &open);
    assert_eq!(stranger, Err(Cause::PayeeNotAllowed { payee: "stranger".into() }));
    policy.denied_payees = vec!["payee".into()];
    let denied = verdict(&policy, offer(5, "USDC"), &open);
    assert_eq!(denied, Err(Cause::PayeeDenied { payee: "payee".into() }));
}

fn bound_to_ten_units() -> Constraints {
    let listed = Listed::new("payee", asset("USDC").contract, Amount::new(10));
    Constraints { listed: Some(vec![listed]), ..Constraints::default() }
}

#[test]
fn a_listing_binds_payee_asset_and_price() {
    let (listed, asked) = (Amount::new(10), Amount::new(11));
    for (offer, expected) in [
        (offer(10, "USDC"), Ok(())),
        (offer(9, "USDC"), Ok(())),
        (offer(11, "USDC"), Err(Cause::PriceChanged { asset: asset("USDC"), listed, asked })),
        (offer(10, "SXT"), Err(Cause::AssetChanged { asset: asset("SXT") })),
        (
            to_stranger(offer(10, "USDC")),
            Err(Cause::PayeeChanged { listed: "payee".into(), asked: "stranger".into() }),
        ),
    ] {
        assert_eq!(verdict(&Policy::testnet(), offer, &bound_to_ten_units()), expected);
    }
}

#[test]
fn a_refusal_leads_with_the_nearest_offers_and_stays_short() {
    let foreign = Err(OfferFault::FeeNotSponsored);
    let broken =
        Err(OfferFault::Malformed { field: "amount", found: "1".into(), expected: "text" });
    let constraints = Constraints { max_price: Some(Amount::new(1)), ..bound_to_ten_units() };
    let mut offers = vec![foreign.clone(), broken];
    offers.extend(
        [(1, "XLM"), (11, "USDC"), (9, "USDC"), (8, "USDC")].map(|(n, code)| Ok(offer(n, code))),
    );
    offers.extend(vec![foreign.clone(); 100]);

    let NoOffer { cause, nearest: offer } =
        Policy::testnet().choose(offers, &constraints).unwrap_err();
    assert_eq!(
        (offer.unwrap().amount, cause.excess().unwrap().price),
        (Amount::new(8), Amount::new(8))
    );
    let Cause::NoOfferPayable { count: 106, nearest } = cause else { panic!("{cause:?}") };
    assert_eq!(Vec::from_iter(nearest.iter().map(|(number, _)| *number)), [6, 5, 4, 3, 2]);

    let alone = Policy::testnet().choose([foreign], &constraints).unwrap_err().cause;
    assert!(matches!(alone, Cause::NoOfferPayable { count: 1, .. }));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn the_choice_is_the_cheapest_permitted_offer_of_the_first_asset(
        offers in prop::collection::vec((1u64..2_000_000, prop::sample::select(&["USDC", "SXT", "XLM"][..])), 1..8),
        cap in 0u64..2_000_000,
    ) {
        let accepts = offers.iter().map(|(amount, code)| Ok(offer(*amount, code)));
        let cheapest = |wanted| {
            let permitted = offers.iter().filter(|(amount, code)| *code == wanted && *amount <= cap.min(1_000_000));
            permitted.min().copied()
        };
        let expected: Vec<_> = ["USDC", "SXT"].into_iter().filter_map(cheapest).collect();
        let quotes = Policy::testnet().choose(accepts, &capped(cap)).unwrap_or_default();
        prop_assert_eq!(quotes.iter().map(|quote| offers[quote.index]).collect::<Vec<_>>(), expected);
        for quote in quotes {
            prop_assert_eq!(quote.offer.amount, Amount::new(offers[quote.index].0));
        }
    }
}
