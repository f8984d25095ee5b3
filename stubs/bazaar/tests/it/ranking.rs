use std::collections::BTreeSet;

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;
use stellarsight_stub_bazaar::{Dialect, State, filler};

use crate::{Market, SXT, account, item, offer, paths};

#[tokio::test]
async fn the_score_is_bm25_and_the_explanation_adds_up_to_it() {
    let market = Market::new(Dialect::Blended);
    market.publish(&item("/", "Tides", "Tide tables"));
    market.publish(&item("/a", "Rain", "Radar"));

    let hit = &market.get("search?query=the+tides").await["resources"][0];

    // One of two listings has the term, 3 + 2 times; its length is 7 and the other's is 5.
    let bm25 = 2_f64.ln() * 5.0 * 2.2 / (5.0 + 1.2 * (0.25 + 0.75 * 7.0 / 6.0));
    let explained = &hit["_explain"];
    assert_eq!(explained["query"], json!(["tide"]));
    assert_eq!(
        (&explained["terms"][0]["tf"], &explained["terms"][0]["df"]),
        (&json!(5), &json!(1))
    );
    assert_eq!(explained["matchedFields"], json!(["serviceName", "description"]));
    assert!((explained["bm25"].as_f64().unwrap() - bm25).abs() < 1e-4);
    let score = bm25 / (bm25 + 6.0) + 0.12 * 0.4 + 0.05;
    assert!((hit["_score"].as_f64().unwrap() - score).abs() < 1e-4);
}

#[tokio::test]
async fn a_name_outweighs_a_description_and_no_match_is_left_out() {
    let market = Market::new(Dialect::Blended);
    market.publish(&item("/described", "Scanner", "Invoice"));
    market.publish(&item("/named", "Invoice", "Scanner"));
    market.publish(&item("/other", "Rain", "Radar"));

    assert_eq!(market.paths("search?query=invoices").await, ["/named", "/described"]);
    assert!(market.paths("search?query=the+of").await.is_empty());
}

#[tokio::test]
async fn ties_go_to_trust_and_then_to_age() {
    let market = Market::new(Dialect::Blended);
    market.announce(&item("/stranger", "Rain", "Radar")).await;
    market.publish(&item("/older", "Rain", "Radar"));
    market.publish(&item("/newer", "Rain", "Radar"));

    assert_eq!(market.paths("search?query=rain").await, ["/older", "/newer", "/stranger"]);
}

#[tokio::test]
async fn a_search_sees_the_write_before_it() {
    let market = Market::new(Dialect::Blended);
    let id = market.publish(&item("/one", "Rain", "Radar"));
    market.bazaar.load(filler(100, &offer(1000)));
    assert_eq!(market.paths("search?query=radar").await, ["/one"]);

    market.publish(&item("/one", "Snow", "Depth"));
    assert!(market.paths("search?query=radar").await.is_empty());
    assert_eq!(market.paths("search?query=snow").await, ["/one"]);

    market.bazaar.set_state(&id, State::Quarantined);
    assert!(market.paths("search?query=snow").await.is_empty());
}

#[tokio::test]
async fn cursors_walk_every_match_once_while_time_passes() {
    let market = Market::new(Dialect::Blended);
    market.bazaar.load(filler(250, &offer(1000)));
    let (mut seen, mut target) = (Vec::new(), "search?query=data&limit=100".to_owned());
    loop {
        let page = market.get(&target).await;
        seen.extend(paths(&page));
        let Some(cursor) = page["pagination"]["cursor"].as_str() else { break };
        target = format!("search?query=data&limit=100&cursor={cursor}");
        market.wait(86_400);
    }
    assert_eq!((seen.len(), BTreeSet::from_iter(&seen).len()), (250, 250));
}

#[tokio::test]
async fn a_short_page_is_the_start_of_a_long_one() {
    let market = Market::new(Dialect::Blended);
    for listing in filler(90, &offer(1000)) {
        market.bazaar.publish(listing);
        market.wait(40_000);
    }
    let all = market.paths("search?query=tide+map+data&limit=100").await;
    for limit in [1, 2, 7] {
        let target = format!("search?query=tide+map+data&limit={limit}");
        assert_eq!(market.paths(&target).await, all[..limit]);
    }
}

#[tokio::test]
async fn an_id_finds_its_listing_among_fifteen_thousand() {
    let market = Market::new(Dialect::Blended);
    market.bazaar.load(filler(15_000, &offer(1000)));

    let last = &market.get("resources?offset=14999").await["items"][0];
    let (id, uuid) = (last["id"].as_str().unwrap(), &last["rail402"]["listings"][0]["id"]);

    assert_eq!(market.get(&format!("search?query={id}")).await["resources"][0]["id"], id);
    assert_eq!(json!(market.bazaar.id_of(id)), *uuid);
    assert_eq!(market.get(&format!("resources/{}", uuid.as_str().unwrap())).await["id"], id);
}

#[tokio::test]
async fn filters_apply_before_the_limit() {
    let market = Market::new(Dialect::Blended);
    market.bazaar.load(filler(50, &offer(1_000_000)));
    let mut cheap = item("/cheap", "Other", "Some data among many more words than the rest have");
    cheap["accepts"][0]["payTo"] = account(2).into();
    cheap["extensions"]["payment-identifier"] = json!({});
    market.publish(&cheap);
    let mut tool = item("/mcp", "Tool", "Data");
    tool["accepts"][0]["asset"] = SXT.into();
    tool["extensions"]["bazaar"]["info"]["input"] = json!({ "type": "mcp", "toolName": "count" });
    market.publish(&tool);

    for (filter, found) in [
        ("maxPrice=0.0025".to_owned(), vec!["/cheap"]),
        ("maxPrice=0.00249999999".to_owned(), vec![]),
        ("maxPrice=1&asset=sxt".to_owned(), vec!["/mcp"]),
        (format!("asset={SXT}"), vec!["/mcp"]),
        (format!("payTo={}", account(2)), vec!["/cheap"]),
        ("extensions=bazaar,payment-identifier".to_owned(), vec!["/cheap"]),
        ("type=mcp".to_owned(), vec!["/mcp"]),
        ("network=stellar:pubnet".to_owned(), vec![]),
        ("scheme=upto".to_owned(), vec![]),
    ] {
        assert_eq!(
            market.paths(&format!("search?query=data&limit=1&{filter}")).await,
            found,
            "{filter}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32, rng_seed: RngSeed::Fixed(402), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn an_index_that_was_updated_ranks_like_a_new_one(
        writes in prop::collection::vec((0..6_usize, "((rain|tide|snow|map|feed) ){1,5}"), 1..60),
    ) {
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
            let (updated, new) = (Market::new(Dialect::Stellarsight), Market::new(Dialect::Stellarsight));
            let mut last: Vec<(usize, &String)> = Vec::new();
            for (row, text) in &writes {
                updated.publish(&item(&format!("/{row}"), "Shop", text));
                updated.get("search?query=map").await;
                match last.iter_mut().find(|(known, _)| known == row) {
                    Some(known) => known.1 = text,
                    None => last.push((*row, text)),
                }
            }
            for (row, text) in last {
                new.publish(&item(&format!("/{row}"), "Shop", text));
            }
            let search = "search?query=rain+snow+map";
            assert_eq!(updated.get(search).await, new.get(search).await);
        });
    }
}
