use std::{collections::BTreeSet, path::Path};

use serde_json::{Value, json};
use stellarsight_stub_bazaar::{Dialect, Listing, State, filler};

use crate::{Market, account, item, offer};

fn keys(object: &Value) -> BTreeSet<&str> {
    object.as_object().unwrap().keys().map(String::as_str).collect()
}

fn stocked(dialect: Dialect) -> Market {
    let market = Market::new(dialect);
    market.publish(&item("/tides", "Tides", "Tide data"));
    market.wait(1);
    market.publish(&item("/rain", "Rain", "Rain data"));
    market
}

fn capture(name: &str) -> Option<Value> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/bazaar").join(name);
    let text = std::fs::read(&path).inspect_err(|_| eprintln!("skipped: no {}", path.display()));
    Some(serde_json::from_slice(&text.ok()?).unwrap())
}

#[tokio::test]
async fn each_dialect_has_its_own_fields_and_the_blend_has_all() {
    let mut pages = Vec::new();
    for dialect in [Dialect::Official, Dialect::Stellarsight, Dialect::Rail402, Dialect::Blended] {
        pages.push(stocked(dialect).get("search?query=tide").await);
    }
    let [official, stellarsight, rail402, blended] = &pages[..] else { panic!() };
    let added = |page: &Value| {
        let (page, first) = (page.clone(), &page["resources"][0]);
        let more =
            &(&keys(&page) - &keys(official)) | &(&keys(first) - &keys(&official["resources"][0]));
        Vec::from_iter(more).join(" ")
    };

    assert_eq!(
        *official,
        json!({
            "x402Version": 2, "partialResults": false, "pagination": { "limit": 1, "cursor": null },
            "resources": [{
                "resource": "https://shop.example/tides", "type": "http", "x402Version": 2,
                "accepts": [offer(25_000)], "lastUpdated": "2027-01-15T08:00:00.000Z",
                "description": "Tide data", "serviceName": "Tides",
                "extensions": item("", "", "")["extensions"],
            }],
        })
    );
    let own = "_explain _score asset firstSeenAt id input items lastSeenAt maxAmountRequired network payTo";
    assert_eq!(added(stellarsight), format!("{own} scheme settlements total"));
    assert_eq!(added(rail402), "rail402");
    assert_eq!(added(blended), format!("{own} rail402 scheme settlements total"));
}

#[tokio::test]
async fn stellarsight_loses_the_timeout_and_the_schema_and_lists_the_latest_first() {
    let market = stocked(Dialect::Stellarsight);
    let first = &market.get("resources?limit=junk&colour=red").await["items"][0];

    assert_eq!(first["id"], "https://shop.example/rain");
    assert_eq!(first["accepts"][0]["maxTimeoutSeconds"], 120);
    assert_eq!(keys(&first["extensions"]["bazaar"]), BTreeSet::from(["info"]));
    assert_eq!(market.paths("resources?offset=1").await, ["/tides"]);
    assert_eq!(market.paths("search?query=&cursor=junk&maxPrice=0").await.len(), 2);
    assert_eq!(market.ask("search").await.1["error"], "missing_query");
    assert_eq!(market.ask("resources/any").await.0, 404);
}

#[tokio::test]
async fn rail402_refuses_what_it_does_not_understand() {
    let market = stocked(Dialect::Rail402);
    let long = format!("search?query={}", "a".repeat(501));
    for (target, status, code) in [
        ("resources?colour=red", 400, "discovery_invalid_parameter"),
        ("resources?limit=0", 400, "discovery_invalid_parameter"),
        ("resources?offset=1000001", 400, "discovery_invalid_parameter"),
        ("resources?payTo=GABC", 400, "discovery_invalid_parameter"),
        ("search", 400, "discovery_invalid_parameter"),
        ("search?query=a&maxPrice=1e3", 400, "discovery_invalid_parameter"),
        ("search?query=+", 400, "search_query_required"),
        (&long, 400, "search_query_too_long"),
        ("search?query=data&cursor=junk", 400, "search_invalid_cursor"),
        ("resources/junk", 404, "discovery_listing_not_found"),
    ] {
        let (got, body) = market.ask(target).await;
        assert_eq!((got, body["error"]["code"].as_str()), (status, Some(code)), "{target}");
    }
    assert_eq!(market.announce(&item("/new", "New", "")).await.0, 405);
}

#[tokio::test]
async fn a_rail402_cursor_is_tied_to_its_query_its_revision_and_fifteen_minutes() {
    let market = stocked(Dialect::Rail402);
    let next = async || {
        let page = market.get("search?query=data&limit=1").await;
        format!(
            "search?limit=1&cursor={}&query=data",
            page["pagination"]["cursor"].as_str().unwrap()
        )
    };
    let code = async |target: &str| market.ask(target).await.1["error"]["code"].clone();

    let target = next().await;
    assert_eq!(code(&format!("{target}+rain")).await, "search_invalid_cursor");
    market.wait(900);
    assert_eq!(market.paths(&target).await, ["/rain"]);
    market.wait(1);
    assert_eq!(code(&target).await, "search_cursor_expired");

    let target = next().await;
    market.publish(&item("/snow", "Snow", ""));
    assert_eq!(code(&target).await, "search_cursor_expired");
}

#[tokio::test]
async fn as_of_pins_a_list() {
    let market = stocked(Dialect::Rail402);
    let as_of = market.get("resources").await["pagination"]["asOf"].as_str().unwrap().to_owned();
    market.wait(1);
    market.bazaar.load(filler(200, &offer(1)));

    assert_eq!(market.paths(&format!("resources?asOf={as_of}")).await, ["/tides", "/rain"]);
    assert_eq!(market.paths("resources?limit=500").await.len(), 100);
    assert_eq!(market.paths("search?query=data&limit=500").await.len(), 50);
}

#[tokio::test]
async fn one_offer_must_meet_every_filter_except_in_stellarsight() {
    let market = Market::new(Dialect::Rail402);
    let mut both = item("/both", "Both", "");
    let mut on_pubnet = json!(offer(7));
    on_pubnet["network"] = "stellar:pubnet".into();
    on_pubnet["payTo"] = account(2).into();
    both["accepts"] = json!([offer(5), on_pubnet]);
    market.publish(&both);
    let split = format!("resources?network=stellar:pubnet&payTo={}", account(1));

    let shown = &market.get("resources?network=stellar:pubnet").await["items"][0];
    assert_eq!(shown["accepts"], json!([on_pubnet]));
    let id = shown["rail402"]["options"][0]["listing"].as_str().unwrap();
    assert_eq!(market.get(&format!("resources/{id}")).await["accepts"], json!([on_pubnet]));
    assert!(market.paths(&split).await.is_empty());

    market.bazaar.set_dialect(Dialect::Stellarsight);
    assert_eq!(market.paths(&split).await, ["/both"]);
}

#[tokio::test]
async fn an_unpublished_listing_is_found_only_by_id_and_without_its_text() {
    let market = stocked(Dialect::Blended);
    let id = market.bazaar.id_of("https://shop.example/rain").unwrap();
    assert_eq!(market.get(&format!("resources/{id}")).await["state"], "published");

    assert!(market.bazaar.set_state(&id, State::Pending));

    let pending = market.get(&format!("resources/{id}")).await;
    assert_eq!((&pending["state"], &pending["contentWithheld"]), (&json!("pending"), &json!(true)));
    assert!(!pending.to_string().contains("Rain"));
    assert_eq!(market.paths("resources").await, ["/tides"]);
}

#[tokio::test]
async fn a_listing_is_read_by_any_id_that_its_dialect_shows() {
    let by_url = "resources/https%3A%2F%2Fshop.example%2Frain";
    let market = stocked(Dialect::Blended);
    let uuid = market.bazaar.id_of("https://shop.example/rain").unwrap();
    assert_eq!(market.get(by_url).await, market.get(&format!("resources/{uuid}")).await);
    assert_eq!(stocked(Dialect::Rail402).ask(by_url).await.0, 404);
}

#[tokio::test]
async fn two_methods_of_one_url_have_two_ids() {
    let market = stocked(Dialect::Blended);
    let mut post = item("/rain", "Rain", "");
    post["extensions"]["bazaar"]["info"]["input"]["method"] = "POST".into();
    let uuid = market.publish(&post);

    let items = &market.get("resources").await["items"];
    assert_eq!(items[1]["id"], "https://shop.example/rain");
    assert_eq!(items[2]["id"], "https://shop.example/rain#POST");
    assert_eq!(market.bazaar.id_of("https://shop.example/rain#POST"), Some(uuid));
}

#[tokio::test]
async fn the_captured_search_comes_out_in_the_same_shape_with_the_same_best_hit() {
    let (Some(listed), Some(real)) =
        (capture("stellarsight-resources.json"), capture("stellarsight-search.json"))
    else {
        return;
    };
    let market = Market::new(Dialect::Stellarsight);
    let items = listed["items"].as_array().unwrap();
    market.bazaar.load(items.iter().map(|item| Listing::from_item(item).unwrap()));

    let ours = market.get("search?query=usd+to+brl+exchange+rate&limit=3").await;

    assert_eq!(keys(&ours), keys(&real));
    assert_eq!(keys(&market.get("resources").await), keys(&listed));
    let (ours, real) = (&ours["resources"][0], &real["resources"][0]);
    assert_eq!(keys(ours), keys(real));
    assert_eq!(keys(&ours["_explain"]), keys(&real["_explain"]));
    for field in ["id", "accepts", "extensions", "input", "seeded"] {
        assert_eq!(ours[field], real[field]);
    }
    for field in ["query", "weights"] {
        assert_eq!(ours["_explain"][field], real["_explain"][field]);
    }
}

#[tokio::test]
async fn real_sellers_listings_are_all_taken() {
    let Some(real) = capture("real-listings.json") else { return };
    let market = Market::new(Dialect::Blended);
    for item in real["items"].as_array().unwrap() {
        assert_eq!(market.announce(item).await.0, 201, "{}", item["resource"]);
    }
    assert_eq!(
        market.paths("search?query=live+wallet+balance").await[0],
        "/api/chain/live-balance"
    );
}
