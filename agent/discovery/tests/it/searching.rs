use std::time::Duration;

use proptest::prelude::*;
use serde_json::{Value, json};
use stellarsight_core::Amount;
use stellarsight_discovery::{Discovery, SearchRequest};
use stellarsight_rejection::Code;
use tokio::time::Instant;

use crate::fake::*;

fn request(limit: usize, max_price: Option<u64>) -> SearchRequest {
    SearchRequest { limit, max_price: max_price.map(Amount::new), ..SearchRequest::new("tides") }
}

/// The hits of every page, asking for each of `limits` in turn.
async fn all_pages(discovery: &Discovery, limits: &[usize], max_price: Option<u64>) -> Vec<usize> {
    let (mut hits, mut cursor) = (Vec::new(), None);
    for &limit in limits.iter().cycle().take(1000) {
        let page =
            match discovery.search(&SearchRequest { cursor, ..request(limit, max_price) }).await {
                Err(refusal) if refusal.code == Code::NoResults => return hits,
                page => page.unwrap(),
            };
        assert!(page.items.len() <= limit);
        hits.extend(numbers(&page.items));
        cursor = page.pagination.cursor;
        if cursor.is_none() {
            return hits;
        }
    }
    panic!("the cursor never ends");
}

#[tokio::test(start_paused = true)]
async fn a_plain_search_is_one_request_of_official_parameters() {
    let (discovery, indexes) = serve([Index::of(rows(0..300))]);
    let request =
        SearchRequest { network: Some("stellar:testnet".into()), ..SearchRequest::new(" a&b #c ") };
    // Spawned, which also shows that the future is Send.
    let found =
        tokio::spawn(async move { discovery.search(&request).await }).await.unwrap().unwrap();
    assert_eq!(numbers(&found.items), [0, 1, 2, 3, 4]);
    assert!(!found.coverage.partial_results);
    assert_eq!(
        indexes.asked(0),
        ["/discovery/search?query=a%26b+%23c&limit=5&network=stellar%3Atestnet"]
    );
}

#[tokio::test(start_paused = true)]
async fn the_price_filter_comes_before_the_limit() {
    let priced = (0..400).map(|number| row(number, if number % 150 == 149 { 10 } else { 11 }));
    let (discovery, _) = serve([Index::of(priced.collect())]);
    let found = discovery.search(&request(2, Some(10))).await.unwrap();
    assert_eq!(numbers(&found.items), [149, 299]);
    let refusal = discovery.search(&request(2, Some(9))).await.unwrap_err();
    assert_eq!(
        refusal.to_string(),
        r#"STELLARSIGHT_NO_RESULTS: No listing matches "tides" at `maxPrice` 9 or less."#
    );
}

#[tokio::test(start_paused = true)]
async fn one_offer_must_meet_every_filter() {
    let mut elsewhere = offer(1);
    elsewhere["network"] = "eip155:8453".into();
    let (discovery, _) =
        serve([Index::of(vec![row_with(json!({"accepts": [elsewhere, offer(500)]}))])]);
    let on = |network: Option<&str>, cap| SearchRequest {
        network: network.map(Into::into),
        ..request(5, Some(cap))
    };
    for network in [None, Some("stellar:testnet")] {
        assert_eq!(discovery.search(&on(network, 100)).await.unwrap_err().code, Code::NoResults);
        let found = discovery.search(&on(network, 500)).await.unwrap();
        assert_eq!(found.items[0].facts.terms.price.as_deref(), Some("0.00005 USDC"));
    }
    let foreign =
        discovery.search(&on(Some("eip155:8453"), 100)).await.unwrap().items.remove(0).facts.terms;
    assert_eq!(
        (foreign.max_amount_required.as_deref(), foreign.price, foreign.payable),
        (Some("1"), None, false)
    );
}

#[tokio::test(start_paused = true)]
async fn paging_stops_at_its_bound_and_the_cursor_goes_on() {
    let priced = (0..1500).map(|number| row(number, if number == 1400 { 1 } else { 11 }));
    let (discovery, indexes) = serve([Index::of(priced.collect())]);
    let first = discovery.search(&request(5, Some(1))).await.unwrap();
    assert!(first.items.is_empty() && first.coverage.partial_results);
    assert_eq!(indexes.asked(0).len(), 10);
    let next = SearchRequest { cursor: first.pagination.cursor, ..request(5, Some(1)) };
    let second = discovery.search(&next).await.unwrap();
    assert_eq!((numbers(&second.items), second.pagination.cursor), (vec![1400], None));
}

#[tokio::test(start_paused = true)]
async fn several_bazaars_are_merged_by_rank_without_duplicates() {
    let (discovery, _) = serve([Index::of(rows([1, 2, 3])), Index::of(rows([7, 1, 8]))]);
    let found = discovery.search(&request(10, None)).await.unwrap();
    assert_eq!(numbers(&found.items), [1, 7, 2, 3, 8]);
    assert_eq!(found.coverage.source, "https://0.example,https://1.example");
}

#[tokio::test(start_paused = true)]
async fn a_paid_url_and_its_template_are_one_listing() {
    let template = json!({"bazaar": {"routeTemplate": "/:port"}});
    let (discovery, _) = serve([
        Index::of(vec![row_with(json!({"extensions": template}))]),
        Index::of(vec![row_with(json!({"resource": "https://shop.example/:port"}))]),
    ]);
    assert_eq!(discovery.search(&request(5, None)).await.unwrap().items.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_bazaar_that_is_down_or_slow_makes_the_result_partial() {
    let slow = Index { delay: Duration::from_secs(7), ..Index::of(rows([9])) };
    let (discovery, _) =
        serve([Index { is_down: true, ..Index::default() }, slow, Index::of(rows([1]))]);
    let start = Instant::now();
    let found = discovery.search(&request(5, None)).await.unwrap();
    assert_eq!(start.elapsed().as_secs(), 3);
    assert_eq!((numbers(&found.items), found.pagination.cursor), (vec![1], None));
    assert!(found.coverage.partial_results);
    assert_eq!(
        found.coverage.warnings,
        [
            "The Bazaar at https://0.example did not answer: could not connect (refused).",
            "The Bazaar at https://1.example was too slow."
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_slow_bazaar_is_waited_for_while_the_others_have_nothing() {
    let slow = |seconds| Index { delay: Duration::from_secs(seconds), ..Index::of(rows([9])) };
    let (discovery, _) = serve([Index::default(), slow(7)]);
    assert_eq!(numbers(&discovery.search(&request(5, None)).await.unwrap().items), [9]);
    let (discovery, _) = serve([slow(9)]);
    assert_eq!(discovery.search(&request(5, None)).await.unwrap_err().code, Code::Timeout);
}

#[tokio::test(start_paused = true)]
async fn a_short_retry_after_is_waited_out() {
    let (discovery, indexes) = serve([Index { limited: [(0, 5)].into(), ..Index::of(rows([1])) }]);
    let start = Instant::now();
    assert_eq!(numbers(&discovery.search(&request(5, None)).await.unwrap().items), [1]);
    assert_eq!((start.elapsed().as_secs(), indexes.asked(0).len()), (5, 2));
}

#[tokio::test(start_paused = true)]
async fn a_long_retry_after_holds_for_later_calls_too() {
    let (discovery, indexes) = serve([Index { limited: [(0, 60)].into(), ..Index::of(rows([1])) }]);
    let refusal = discovery.search(&request(5, None)).await.unwrap_err();
    assert_eq!(
        refusal.reason,
        r#"The Bazaar at https://0.example answered HTTP 429 ("rate_limited: Slow down"), and asks to wait 60 s."#
    );
    tokio::time::advance(Duration::from_secs(20)).await;
    assert!(discovery.find(&url(1)).await.unwrap_err().reason.contains("another 40 s"));
    assert_eq!(indexes.asked(0).len(), 1);
    tokio::time::advance(Duration::from_secs(35)).await;
    assert!(discovery.search(&request(5, None)).await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_429_while_paging_keeps_what_was_found_and_resumes() {
    let priced = (0..200).map(|number| row(number, if number % 100 == 50 { 1 } else { 11 }));
    let (discovery, _) =
        serve([Index { limited: [(1, 60)].into(), ..Index::of(priced.collect()) }]);
    let first = discovery.search(&request(5, Some(1))).await.unwrap();
    assert_eq!((numbers(&first.items), first.coverage.partial_results), (vec![50], true));
    tokio::time::advance(Duration::from_secs(60)).await;
    let next = SearchRequest { cursor: first.pagination.cursor, ..request(5, Some(1)) };
    assert_eq!(numbers(&discovery.search(&next).await.unwrap().items), [150]);
}

#[tokio::test(start_paused = true)]
async fn a_ranking_that_shifts_between_pages_repeats_nothing() {
    let change = Box::new(|number, rows: &mut Vec<Value>| {
        if number == 1 {
            rows.insert(0, row(99, 1));
        }
    });
    let (discovery, _) = serve([Index { change: Some(change), ..Index::of(rows(0..6)) }]);
    assert_eq!(all_pages(&discovery, &[3], None).await, [0, 1, 2, 3, 4, 5]);
}

#[tokio::test(start_paused = true)]
async fn a_cursor_serves_only_its_own_search() {
    let (discovery, _) = serve([Index::of(rows(0..9))]);
    let cursor = discovery.search(&request(2, None)).await.unwrap().pagination.cursor;
    let wrong = [
        SearchRequest { cursor: cursor.clone(), ..SearchRequest::new("other words") },
        SearchRequest { cursor, ..request(2, Some(5)) },
        SearchRequest { cursor: Some("eyJvIjozfQ".into()), ..request(2, None) },
        SearchRequest::new(" "),
        SearchRequest::new("x".repeat(501)),
        request(0, None),
        request(51, None),
    ];
    for request in wrong {
        assert_eq!(
            discovery.search(&request).await.unwrap_err().code,
            Code::BadRequest,
            "{request:?}"
        );
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    /// Against the whole merge, computed at once.
    #[test]
    fn pages_add_up_to_the_whole_ranking(
        lists in prop::collection::vec((prop::collection::vec(0..60_usize, 0..40), 7..30_usize, any::<bool>()), 1..4),
        limits in prop::collection::vec(1..12_usize, 1..4),
        cap in prop::option::of(1..4_u64),
    ) {
        let price = |number: usize| 1 + number as u64 % 4;
        let is_broken = |number: usize| number % 13 == 12;
        let matching: Vec<Vec<_>> = lists.iter().map(|(numbers, ..)| {
            numbers.iter().copied().filter(|n| !is_broken(*n) && cap.is_none_or(|cap| price(*n) <= cap)).collect()
        }).collect();
        let mut expected = Vec::new();
        for number in (0..40).flat_map(|rank| matching.iter().filter_map(move |list| list.get(rank))) {
            if !expected.contains(number) {
                expected.push(*number);
            }
        }
        let (discovery, _) = serve(lists.iter().map(|(numbers, page_max, without_cursors)| Index {
            page_max: (!without_cursors).then_some(*page_max),
            without_cursors: *without_cursors,
            ..Index::of(numbers.iter().map(|&n| if is_broken(n) { Value::Null } else { row(n, price(n)) }).collect())
        }));
        prop_assert_eq!(block_on(all_pages(&discovery, &limits, cap)), expected);
    }
}
