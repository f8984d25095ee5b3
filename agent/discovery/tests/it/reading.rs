use proptest::prelude::*;
use serde_json::{Value, json};
use stellarsight_discovery::{Listing, Page, ReadError, Record};

use crate::fake::*;

fn page(body: &Value) -> Page {
    Page::read(body.to_string().as_bytes()).unwrap()
}

fn listing(row: &Value) -> Listing {
    Listing::read(row.to_string().as_bytes()).unwrap()
}

#[test]
fn takes_the_rows_from_one_place_only() {
    let both = page(&json!({"items": rows(0..2), "resources": rows(0..2), "total": 9}));
    assert_eq!((both.rows.len(), both.total, both.stellarsight), (2, Some(9), true));
    for body in [json!({"items": rows(0..3)}), json!({"results": rows(0..3)}), json!(rows(0..3))] {
        assert_eq!(page(&body).listings().count(), 3);
    }
}

#[test]
fn tells_what_is_not_json_from_what_is_no_catalogue() {
    for body in ["", "<html>", r#"{"items":[{"resource":"#] {
        assert_eq!(Page::read(body.as_bytes()).unwrap_err(), ReadError::NotJson, "{body}");
    }
    for body in ["{}", "7", "null", r#"{"items":{}}"#, r#"{"resources":"none"}"#] {
        assert_eq!(Page::read(body.as_bytes()).unwrap_err(), ReadError::WrongShape, "{body}");
    }
}

#[test]
fn a_broken_row_keeps_its_place_and_spoils_nothing() {
    let deep = format!(r#"{{"resource":{}{}}}"#, "[".repeat(5000), "]".repeat(5000));
    let broken = [
        "null",
        "1.5",
        r#""text""#,
        r#"["https://shop.example/9"]"#,
        r#"{"resource":42,"accepts":[]}"#,
        r#"{"resource":"https://shop.example/9","accepts":"free"}"#,
        r#"{"resource":"https://shop.example/9","accepts":[{"network":7}]}"#,
        r#"{"resource":"https://shop.example/9","resource":"https://other.example"}"#,
        r#"{"\ud800":1}"#,
        &deep,
    ];
    for (row_text, key) in broken.iter().flat_map(|row| [(row, "resources"), (row, "items")]) {
        let body = format!(r#"{{"{key}":[{},{row_text},{}]}}"#, row(1, 1), row(2, 1));
        let read: Vec<_> =
            Page::read(body.as_bytes()).unwrap().rows.iter().map(Option::is_some).collect();
        assert_eq!(read, [true, false, true], "{row_text:.80}");
    }
}

#[test]
fn an_odd_optional_field_is_dropped_and_the_row_kept() {
    let odd = json!({"tags": ["fx", 3, null], "description": {}, "extensions": [1], "rail402": 2.5, "settlements": "many"});
    let listing = listing(&row_with(odd));
    assert_eq!(
        (listing.tags, listing.description, listing.settlements),
        (vec!["fx".to_owned()], None, 0)
    );
}

#[test]
fn survives_a_byte_order_mark_a_stray_byte_and_half_a_surrogate_pair() {
    let row = row_with(json!({"description": "cut HALF", "serviceName": "a?b"})).to_string();
    let body = format!("\u{feff}\r\n[{}]", row.replace("HALF", r"\ud83d"));
    let body: Vec<_> = body.bytes().map(|byte| if byte == b'?' { 0xff } else { byte }).collect();
    let listing = Page::read(&body).unwrap().rows.remove(0).unwrap();
    assert_eq!(listing.description.unwrap().trim_end_matches('\u{fffd}'), "cut ");
    assert_eq!(listing.service_name.unwrap(), "a\u{fffd}b");
}

#[test]
fn reads_a_time_in_every_form() {
    for time in [
        json!("2026-11-02T08:00:00.000Z"),
        json!(1793606400),
        json!(1793606400000_u64),
        json!("1793606400"),
    ] {
        assert_eq!(
            listing(&row_with(json!({"lastUpdated": time}))).last_seen_at,
            Some(1_793_606_400_000)
        );
    }
    assert_eq!(listing(&row_with(json!({"lastUpdated": 1e300}))).last_seen_at, None);
}

#[test]
fn reads_a_version_1_row() {
    let listing = listing(&json!({
        "resource": url(1), "x402Version": 1, "metadata": {"serviceName": "Old"},
        "accepts": [{"scheme": "exact", "network": "base", "maxAmountRequired": "5000", "description": "Tides",
            "outputSchema": {"input": {"type": "http", "method": "post"}}}],
    }));
    assert_eq!(listing.offers[0].amount, "5000");
    assert_eq!(
        [listing.service_name, listing.description, listing.method].map(Option::unwrap),
        ["Old", "Tides", "POST"]
    );
}

#[test]
fn reads_stellarsights_fallback_shape() {
    let listing = listing(&json!({
        "resource": {"url": url(1), "serviceName": "Tides", "tags": ["sea"]}, "_shape": "internal-stub",
        "network": "stellar:testnet", "scheme": "exact", "payTo": SELLER, "asset": USDC, "maxAmountRequired": "7",
        "input": {"method": "PUT"}, "routeTemplate": "/:port",
    }));
    assert_eq!(
        (&*listing.resource, &*listing.tags[0], &*listing.offers[0].amount),
        (&*url(1), "sea", "7")
    );
    assert_eq!((listing.method.as_deref(), listing.path_parameters()), (Some("PUT"), vec!["port"]));
}

#[test]
fn rail402s_options_stay_with_their_offers() {
    let listing = listing(&row_with(json!({
        "accepts": [{"unknown": true}, offer(5)], "state": "pending",
        "rail402": {"method": "POST", "trust": "origin_verified", "settlements": 4,
            "listings": [{"id": "a", "network": "stellar:pubnet"}, {"id": "b", "network": "stellar:testnet"}],
            "options": [{"symbol": "WRONG"}, {"symbol": "USDC", "decimals": 7, "receivable": false}]},
    })));
    let [offer] = &listing.offers[..] else { panic!("{:?}", listing.offers) };
    assert_eq!(
        (offer.symbol.as_deref(), offer.decimals, offer.receivable),
        (Some("USDC"), Some(7), Some(false))
    );
    assert_eq!((listing.listing_id("stellar:testnet"), listing.settlements), (Some("b"), 4));
    assert_eq!(listing.state.as_deref(), Some("pending"));
}

#[test]
fn a_further_page_is_no_gap_except_where_rail402_says_so() {
    let is_incomplete = |fields: Value| {
        let mut body =
            object(json!({"resources": [], "partialResults": true, "pagination": {"cursor": "x"}}));
        body.extend(object(fields));
        page(&body.into()).is_incomplete()
    };
    assert!(!is_incomplete(json!({"total": 9})));
    assert!(!is_incomplete(json!({"total": 9, "rail402": {}})));
    assert!(is_incomplete(json!({"rail402": {"method": "lexical"}})));
    assert!(is_incomplete(json!({"pagination": null})));
}

#[test]
fn a_flood_of_empty_rows_is_cut_short() {
    let body = format!("[{}0]", "0,".repeat(100_000));
    assert_eq!(Page::read(body.as_bytes()).unwrap().rows.len(), 2000);
}

/// JSON made of the words that the reader looks for.
fn any_json() -> impl Strategy<Value = Value> {
    let words = "type properties required input body queryParams pathParams $ref allOf oneOf enum const \
        object string # #/properties/input info schema inputSchema bazaar method POST mcp toolName \
        routeTemplate /:a example default url amount network";
    let word = prop::sample::select(words.split(' ').collect::<Vec<_>>()).prop_map(str::to_owned);
    let leaf = prop_oneof![
        word.clone().prop_map(Value::from),
        any::<String>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        any::<Option<bool>>().prop_map(Value::from),
    ];
    leaf.prop_recursive(6, 60, 5, move |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            4 => prop::collection::vec((word.clone(), inner), 0..5).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn any_declaration_is_read_described_and_called_without_hidden_text(
        input in any_json(), schema in any_json(), text in any::<String>(), kind in "http|mcp",
    ) {
        let row = row_with(json!({"type": kind, "description": text, "serviceName": text, "tags": [text],
            "extensions": {"bazaar": {"info": {"input": input}, "schema": schema}}}));
        let page = page(&json!({"resources": [input, row]}));
        prop_assert!(page.rows[1].is_some());
        let (discovery, _) = serve([Index::default()]);
        for record in page.listings().filter_map(|listing| Record::new(listing.clone(), "a".into())) {
            let description = discovery.description(&record);
            let shown = serde_json::to_string(&description).unwrap();
            prop_assert!(!shown.chars().any(stellarsight_core::text::is_hidden));
            if let Ok(call) = record.call(&description.how_to_call.params, None) {
                prop_assert_eq!(call.url.host_str(), Some("shop.example"));
            }
        }
    }
}
