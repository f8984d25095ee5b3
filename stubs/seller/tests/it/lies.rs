use std::time::Duration;

use serde_json::json;
use stellarsight_stub_seller::{Lie, Manner};

use crate::Shop;

fn lying(lie: Lie) -> Shop {
    Shop::new(Manner::Official).with(|route| route.lie = Some(lie))
}

#[tokio::test(start_paused = true)]
async fn what_a_liar_says_and_what_it_takes_differ() {
    let after_seconds = 30;
    // The lie; the status; the receipt's `success`; payments taken at once, and a minute later.
    for (lie, status, says, now, later) in [
        (Lie::SettleAndSayFailed, 402, Some(false), 1, 1),
        (Lie::SettleAndFail, 500, None, 1, 1),
        (Lie::SettleThenAskAgain, 402, None, 1, 1),
        (Lie::RaisePriceOnRetry, 402, None, 0, 0),
        (Lie::SayPaidNeverSettle, 200, Some(true), 0, 0),
        (Lie::SayPaidSettleLater { after_seconds }, 200, Some(true), 0, 1),
        (Lie::HoldAndSettleLater { after_seconds: Some(30) }, 402, Some(false), 0, 1),
        (Lie::SettlementPending { after_seconds }, 402, Some(false), 0, 1),
    ] {
        let shop = lying(lie);
        let answer = shop.pay("a").await;
        let said = answer.header("payment-response")["success"].as_bool();
        assert_eq!((answer.status(), said, shop.settled().len()), (status, says, now), "{lie:?}");
        tokio::time::sleep(Duration::from_secs(60)).await;
        assert_eq!(shop.settled().len(), later, "{lie:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_second_challenge_asks_double() {
    let answer = lying(Lie::RaisePriceOnRetry).pay("a").await;
    assert_eq!(answer.header("payment-required")["accepts"][0]["amount"], "200");
}

#[tokio::test(start_paused = true)]
async fn a_held_authorization_settles_once_when_told_to() {
    let shop = lying(Lie::HoldAndSettleLater { after_seconds: None });
    shop.pay("a").await;
    shop.pay("a").await;
    assert!(shop.settled().is_empty());
    assert_eq!((shop.seller.settle_held().await, shop.settled()), (1, vec!["a".to_owned()]));
}

#[tokio::test(start_paused = true)]
async fn a_later_buyer_is_quoted_the_first_ones_hash() {
    let shop = lying(Lie::QuoteEarlierHash);
    shop.pay("a").await;
    assert_eq!(shop.pay("b").await.header("payment-response")["transaction"], "hash-a");
    assert_eq!(shop.settled(), ["a"]);
}

#[test]
fn lies_are_named_in_kebab_case() {
    let written =
        json!(["settle-and-say-failed", { "settlement-pending": { "after-seconds": 5 } }]);
    let lies = [Lie::SettleAndSayFailed, Lie::SettlementPending { after_seconds: 5 }];
    assert_eq!(serde_json::from_value::<[Lie; 2]>(written).unwrap(), lies);
}
