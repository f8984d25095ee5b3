use serde_json::{Value, json};
use stellarsight_discovery::{BrowseRequest, Discovery};
use stellarsight_rejection::Code;

use crate::fake::*;

async fn all_pages(discovery: &Discovery, mut request: BrowseRequest) -> Vec<Vec<usize>> {
    let mut pages = Vec::new();
    loop {
        let page = discovery.browse(&request).await.unwrap();
        pages.push(numbers(&page.items));
        let Some(next) = page.next_offset else { return pages };
        assert!(next > request.offset);
        request.offset = next;
    }
}

fn limit(limit: usize) -> BrowseRequest {
    BrowseRequest { limit, ..BrowseRequest::default() }
}

#[tokio::test(start_paused = true)]
async fn one_bazaar_is_asked_for_just_the_page() {
    let (discovery, indexes) = serve([Index::of(rows(0..300))]);
    let request = BrowseRequest { offset: 250, kind: Some("http".into()), ..limit(2) };
    let page =
        tokio::spawn(async move { discovery.browse(&request).await }).await.unwrap().unwrap();
    assert_eq!(
        (numbers(&page.items), page.total, page.next_offset),
        (vec![250, 251], 300, Some(252))
    );
    assert_eq!(indexes.asked(0), ["/discovery/resources?limit=2&offset=250&type=http"]);
    assert!(serde_json::to_value(&page.items[0]).unwrap().get("score").is_none());
}

#[tokio::test(start_paused = true)]
async fn short_pages_and_broken_rows_are_made_up_for() {
    let mut listed = rows(0..8);
    listed[1] = json!({"resource": "not a url", "accepts": []});
    let (discovery, _) = serve([Index { page_max: Some(3), ..Index::of(listed) }]);
    assert_eq!(discovery.browse(&limit(4)).await.unwrap().coverage.skipped, 1);
    assert_eq!(all_pages(&discovery, limit(4)).await, [vec![0, 2, 3, 4], vec![5, 6, 7]]);
}

#[tokio::test(start_paused = true)]
async fn filters_hold_even_where_the_bazaar_ignores_them() {
    let mut listed = rows(0..300);
    listed[270]["accepts"][0]["payTo"] = "GOTHER".into();
    let (discovery, _) = serve([Index::of(listed)]);
    let of = |payee: &str| BrowseRequest { pay_to: Some(payee.into()), ..limit(5) };
    assert_eq!(all_pages(&discovery, of("GOTHER")).await, [[270]]);
    assert_eq!(discovery.browse(&of("GNOBODY")).await.unwrap_err().code, Code::NoResults);
}

#[tokio::test(start_paused = true)]
async fn several_bazaars_page_without_duplicates() {
    let (discovery, _) = serve([Index::of(rows([1, 2, 3, 4])), Index::of(rows([4, 9, 1]))]);
    assert_eq!(all_pages(&discovery, limit(2)).await, [vec![1, 4], vec![2, 9], vec![3]]);
    assert_eq!(discovery.browse(&limit(20)).await.unwrap().total, 5);
}

#[tokio::test(start_paused = true)]
async fn a_row_pushed_onto_the_next_page_is_shown_once() {
    let change = Box::new(|number, rows: &mut Vec<Value>| rows.insert(0, row(100 + number, 1)));
    let (discovery, _) =
        serve([Index { page_max: Some(3), change: Some(change), ..Index::of(rows(0..4)) }]);
    assert_eq!(numbers(&discovery.browse(&limit(20)).await.unwrap().items), [100, 0, 1, 2, 3]);
}

#[tokio::test(start_paused = true)]
async fn past_the_end_says_how_many_there_are() {
    let (discovery, _) = serve([Index::of(rows(0..3))]);
    let refusal = discovery.browse(&BrowseRequest { offset: 3, ..limit(5) }).await.unwrap_err();
    assert_eq!(refusal.reason, "Nothing is listed at `offset` 3; the total is 3.");
    let too_far = BrowseRequest { offset: usize::MAX, ..limit(5) };
    assert_eq!(discovery.browse(&too_far).await.unwrap_err().code, Code::BadRequest);
}
