//! Which offer of a challenge is taken.

use serde_json::{Value, json};
use stellarsight_core::{Constraints, Network, Policy, cause::OfferFault};
use stellarsight_x402::Challenge;

use crate::{challenge, entry, with};

fn offer(amount: u64, extra: Value) -> Value {
    with(entry(amount, "USDC"), "extra", extra)
}

fn faults(challenge: &Challenge) -> Vec<Option<OfferFault>> {
    challenge.offers(Network::Testnet).map(Result::err).collect()
}

#[test]
fn at_one_price_the_offer_that_settles_last_is_taken() {
    let chosen = |offers: [(u64, Option<&str>); 2]| {
        let accepts = offers.map(|(amount, flow)| offer(amount, json!({"paymentFlow": flow})));
        let challenge = challenge(accepts.into());
        let offers = challenge.offers(Network::Testnet);
        Policy::testnet().choose(offers, &Constraints::default()).unwrap()[0].index
    };
    assert_eq!(chosen([(5, Some("upfront")), (5, Some("authorization"))]), 1);
    assert_eq!(chosen([(5, Some("escrow")), (5, None)]), 1);
    assert_eq!(chosen([(5, None), (5, Some("authorization"))]), 0);
    assert_eq!(chosen([(5, None), (4, Some("upfront"))]), 1);
}

#[test]
fn only_the_default_transfer_method_is_known() {
    let accepts = [None, Some("default"), Some("permit2")]
        .map(|method| offer(5, json!({"assetTransferMethod": method})));
    let unknown = OfferFault::UnknownTransferMethod { method: "\"permit2\"".into() };
    assert_eq!(faults(&challenge(accepts.into())), [None, None, Some(unknown)]);
}

#[test]
fn auth_hints_rule_out_the_offers_that_they_name() {
    let requirements = json!([7, {"acceptIndexes": "0"}, {"acceptIndexes": [1, 9, -1, "0"]}]);
    let body = json!({"x402Version": 2, "accepts": [entry(5, "USDC"), entry(4, "USDC")],
        "extensions": {"auth-hints": {"info": {"authRequirements": requirements}}}});
    let challenge = Challenge::read(None, body.to_string().as_bytes()).unwrap();
    assert_eq!(faults(&challenge), [None, Some(OfferFault::NeedsSignIn)]);
}
