use proptest::prelude::*;
use stellarsight_core::{Amount, AmountError};

#[test]
fn whole_units_are_exact() {
    for (whole, atomic) in [("0.01", 100_000), ("12", 120_000_000), ("0.0000001", 1), ("0", 0)] {
        assert_eq!(Amount::from_whole(whole, 7), Ok(Amount::new(atomic)));
        assert_eq!(Amount::new(atomic).to_whole(7), whole);
    }
    assert_eq!(Amount::from_whole("1.500000000", 7), Ok(Amount::new(15_000_000)));
    assert_eq!(Amount::from_whole("0.00000001", 7), Err(AmountError::TooPrecise(7)));
}

#[test]
fn only_plain_numbers_are_amounts() {
    for text in ["", "1abc", "1.2.3", "-1", "+1", " 1", "1e3", "0x10", "1,5", "１"] {
        assert_eq!(text.parse::<Amount>(), Err(AmountError::NotAtomic), "{text}");
        assert_eq!(Amount::from_whole(text, 7), Err(AmountError::NotDecimal), "{text}");
    }
    assert_eq!((i128::MAX as u128 + 1).to_string().parse::<Amount>(), Err(AmountError::TooLarge));
    assert_eq!(Amount::from_i128(-1), None);
}

#[test]
fn arithmetic_neither_wraps_nor_goes_negative() {
    let (two, five, most) = (Amount::new(2), Amount::new(5), Amount::from_i128(i128::MAX).unwrap());
    assert_eq!(five.saturating_sub(two), Amount::new(3));
    assert_eq!(two.saturating_sub(five), Amount::ZERO);
    assert_eq!(Amount::ZERO.saturating_sub(most), Amount::ZERO);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn both_forms_round_trip(atomic in 0..=i128::MAX, decimals in 0u8..=38) {
        let amount = Amount::from_i128(atomic).unwrap();
        prop_assert_eq!(amount.to_string().parse(), Ok(amount));
        prop_assert_eq!(Amount::from_whole(&amount.to_whole(decimals), decimals), Ok(amount));
    }

    #[test]
    fn whole_units_scale_by_the_decimals(whole in 0u64..1_000_000, fraction in 0u64..10_000_000) {
        let parsed = Amount::from_whole(&format!("{whole}.{fraction:07}"), 7);
        prop_assert_eq!(parsed, Ok(Amount::new(whole * 10_000_000 + fraction)));
    }
}
