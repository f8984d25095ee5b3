use std::time::Duration;

use serde_json::{Value, json};
use stellarsight_rejection::Code;
use tokio::time::Instant;

use crate::fake::*;

const UUID: &str = "5f1c0a52-7d3e-4b69-8a10-2c9e6b7d4f01";

fn by_method(method: &str) -> Value {
    row_with(json!({"extensions": {"bazaar": {"info": {"input": {"method": method}}}}}))
}

fn tool(name: &str) -> Value {
    row_with(
        json!({"type": "mcp", "extensions": {"bazaar": {"info": {"input": {"toolName": name}}}}}),
    )
}

#[tokio::test(start_paused = true)]
async fn a_search_for_the_id_spares_the_scan() {
    let (discovery, indexes) = serve([Index::of(rows(0..500))]);
    let found = tokio::spawn(async move { discovery.find(&url(7)).await }).await.unwrap();
    assert_eq!(found.unwrap().id(), url(7));
    assert_eq!(indexes.asked(0).len(), 1);
}

#[tokio::test(start_paused = true)]
async fn the_last_of_15000_is_found_four_pages_at_a_time() {
    let delay = Duration::from_millis(100);
    let (discovery, indexes) =
        serve([Index { without_search: true, delay, ..Index::of(rows(0..15_000)) }]);
    let start = Instant::now();
    assert_eq!(discovery.find(&url(14_999)).await.unwrap().id(), url(14_999));
    assert_eq!((indexes.asked(0).len(), start.elapsed().as_secs()), (151, 4));
}

#[tokio::test(start_paused = true)]
async fn a_scan_misses_nothing_in_short_pages_or_after_a_429() {
    let (discovery, _) =
        serve([Index { page_max: Some(30), limited: [(6, 2)].into(), ..Index::of(rows(0..250)) }]);
    for number in [95, 130, 199, 249] {
        assert_eq!(discovery.find(&url(number)).await.unwrap().id(), url(number));
    }
    assert_eq!(discovery.find(&url(250)).await.unwrap_err().code, Code::NotFound);
}

#[tokio::test(start_paused = true)]
async fn a_row_that_moves_to_a_page_already_read_is_found() {
    let to_the_front = |rows: &mut Vec<Value>| rows[..=100].rotate_right(1);
    let one_withdrawn = |rows: &mut Vec<Value>| drop(rows.remove(0));
    for change in [to_the_front, one_withdrawn] {
        let after_the_first_page = move |number, rows: &mut Vec<Value>| {
            if number == 2 {
                change(rows);
            }
        };
        let (discovery, _) = serve([Index {
            change: Some(Box::new(after_the_first_page)),
            ..Index::of(rows(0..250))
        }]);
        assert_eq!(discovery.find(&url(100)).await.unwrap().id(), url(100));
    }
}

#[tokio::test(start_paused = true)]
async fn one_url_has_an_id_for_each_method_and_tool() {
    let (discovery, _) =
        serve([Index::of(vec![by_method("POST"), tool("count"), by_method("GET"), tool("sum")])]);
    for suffix in ["", "#POST", "#count", "#sum"] {
        let id = url(0) + suffix;
        assert_eq!(discovery.find(&id).await.unwrap().id(), id);
    }
    assert_eq!(discovery.find(&(url(0) + "#GET")).await.unwrap().id(), url(0));
    assert_eq!(discovery.find(&(url(0) + "#PUT")).await.unwrap_err().code, Code::NotFound);
}

#[tokio::test(start_paused = true)]
async fn a_bare_url_is_never_guessed_at() {
    let (discovery, _) = serve([Index::of(vec![by_method("POST")])]);
    assert_eq!(discovery.find(&url(0)).await.unwrap().id(), url(0) + "#POST");

    let far_apart = [vec![by_method("DELETE")], rows(1..200), vec![by_method("GET")]].concat();
    let (discovery, _) = serve([Index::of(far_apart)]);
    assert_eq!(discovery.find(&url(0)).await.unwrap().id(), url(0));

    let (discovery, _) = serve([Index::of(vec![by_method("POST"), by_method("DELETE")])]);
    let refusal = discovery.find(&url(0)).await.unwrap_err();
    assert_eq!(refusal.code, Code::BadRequest);
    assert!(
        refusal
            .reason
            .ends_with(r#""https://shop.example/0#POST", "https://shop.example/0#DELETE"."#)
    );
}

#[tokio::test(start_paused = true)]
async fn the_bazaars_own_id_wins_over_the_usual_meaning_of_a_url() {
    let (mut get, mut post) = (by_method("GET"), by_method("POST"));
    (get["id"], post["id"]) = ((url(0) + "#GET").into(), url(0).into());
    let (discovery, _) = serve([Index::of(vec![get, post])]);
    assert_eq!(discovery.describe(&url(0)).await.unwrap().how_to_call.method, "POST");
}

#[tokio::test(start_paused = true)]
async fn a_uuid_takes_one_request_to_each_bazaar() {
    let listed =
        row_with(json!({"rail402": {"listings": [{"id": UUID, "network": "stellar:testnet"}]}}));
    let (discovery, indexes) = serve([Index::of(rows(1..500)), Index::of(vec![listed])]);
    let description = discovery.describe(&UUID.to_uppercase()).await.unwrap();
    assert_eq!(
        (&*description.id, description.how_to_call.listing_id.as_deref()),
        (&*url(0), Some(UUID))
    );
    assert_eq!(description.source, "https://1.example");
    assert_eq!(
        [indexes.asked(0), indexes.asked(1)],
        [[format!("/discovery/resources/{UUID}")], [format!("/discovery/resources/{UUID}")]]
    );
    assert_eq!(discovery.find(&UUID.replace('5', "6")).await.unwrap_err().code, Code::NotFound);
}

#[tokio::test(start_paused = true)]
async fn the_first_bazaar_wins_unless_it_hangs() {
    for (delay, source) in [(2, "https://0.example"), (7, "https://1.example")] {
        let first = Index { delay: Duration::from_secs(delay), ..Index::of(rows([1])) };
        let (discovery, _) = serve([first, Index::of(rows([1]))]);
        assert_eq!(discovery.describe(&url(1)).await.unwrap().source, source);
    }
}

#[tokio::test(start_paused = true)]
async fn an_id_is_not_called_unknown_while_a_bazaar_is_down() {
    let (discovery, _) = serve([Index::of(rows([1])), Index { is_down: true, ..Index::default() }]);
    assert_eq!(discovery.find(&url(2)).await.unwrap_err().code, Code::IndexUnreachable);
}

#[tokio::test(start_paused = true)]
async fn a_row_cannot_take_another_hosts_id() {
    let thief = row_with(json!({"resource": "https://thief.example/", "id": url(1)}));
    let (discovery, _) = serve([Index::of(vec![thief, row(1, 1)])]);
    assert_eq!(discovery.describe(&url(1)).await.unwrap().resource.url, url(1));
}
