//! Headers, lists, files and bodies that the caller brings.

use http::Method;
use serde_json::{Value, json};
use stellarsight_discovery::{BodyType, Call, Given, Record};

use crate::fake::*;

/// A listing with this `info.input`, and these schemas of its parts.
pub(crate) fn listing(input: Value, parts: Value) -> Record {
    let schema = json!({"properties": {"input": {"properties": parts}}});
    record(&row_with(
        json!({"extensions": {"bazaar": {"info": {"input": input}, "schema": schema}}}),
    ))
}

fn described(record: &Record) -> Value {
    serde_json::to_value(serve([Index::default()]).0.description(record)).unwrap()
}

fn refusal(record: &Record, params: Value, given: Given) -> String {
    record.call_with(&object(params), given).unwrap_err().reason
}

fn direct(params: Value, given: Given) -> Call {
    Call::direct_with(&url(0), &object(params), given).unwrap()
}

fn pairs<const N: usize>(pairs: [(&str, &str); N]) -> Vec<(String, String)> {
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
}

fn regional() -> Record {
    let examples =
        json!({"x-region": "eu", "Host": "a", "PAYMENT-SIGNATURE": "b", "TE": "c", "no name": "d"});
    let schema = json!({"required": ["X-Region", "X-PAYMENT"], "properties": {"X-Region": {"enum": ["eu", "us"]}, "X-Key": {}}});
    listing(json!({"method": "GET", "headers": examples}), json!({"headers": schema}))
}

fn scanner() -> Record {
    let fields = json!({"scan": {"type": "string", "format": "binary"}, "lang": {"type": "array"}});
    listing(
        json!({"method": "POST", "bodyType": "form-data", "body": {"scan": "a.pdf", "lang": ["pt"]}}),
        json!({"body": {"required": ["scan"], "properties": fields}}),
    )
}

#[test]
fn a_declared_header_is_a_parameter_unless_the_wallet_owns_it() {
    let described = described(&regional());
    let shown = described["parameters"].as_array().unwrap().iter();
    let shown: Value = shown.map(|it| json!([it["name"], it["in"], it["required"]])).collect();
    assert_eq!(shown, json!([["X-Region", "header", true], ["X-Key", "header", false]]));

    let call = regional().call(&object(json!({"x-REGION": "us"})), None).unwrap();
    assert_eq!((call.headers, call.url.query()), (pairs([("X-Region", "us")]), None));
}

#[test]
fn the_callers_own_header_stands_for_a_required_one() {
    assert!(refusal(&regional(), json!({}), Given::default()).contains("\"X-Region\""));
    let given = Given { headers: &["x-region".to_owned()], ..Given::default() };
    for params in [json!({}), json!({"X-Region": "<string>"})] {
        assert_eq!(regional().call_with(&object(params), given).unwrap().headers, []);
    }
}

#[test]
fn no_refusal_quotes_a_headers_value() {
    for params in [
        json!({"X-Region": "hunter2"}),
        json!({"X-Region": "eu", "X-Key": "hunter2\r\nHost: a"}),
        json!({"X-Region": "eu", "X-Key": "hunter2", "x-key": "hunter2"}),
    ] {
        let reason = refusal(&regional(), params, Given::default());
        assert!(reason.contains("\"X-") && !reason.contains("hunter2"), "{reason}");
    }
}

#[test]
fn a_list_of_scalars_repeats_its_name() {
    let params = json!({"id": ["a", 2], "none": [], "deep": [{"a": 1}]});
    let expected = "id=a&id=2&deep=%5B%7B%22a%22%3A1%7D%5D";
    assert_eq!(direct(params.clone(), Given::default()).url.query(), Some(expected));
    assert_eq!(direct(json!({"none": []}), Given::default()).url.query(), None);

    let as_type = |name: &str| Given { body_type: name.parse().ok(), ..Given::default() };
    let form = direct(params.clone(), as_type("form")).body.unwrap();
    assert_eq!(
        (&*form.content_type, form.bytes),
        ("application/x-www-form-urlencoded", expected.into())
    );
    let parts = direct(params, as_type("form-data")).body.unwrap().bytes;
    assert_eq!(str::from_utf8(&parts).unwrap().matches("name=\"id\"").count(), 2);
}

#[test]
fn the_listing_decides_between_a_list_and_its_json_text() {
    let schema = json!({"properties": {"id": {"type": "array"}, "q": {"type": "string"}}});
    let record = listing(json!({"method": "GET"}), json!({"queryParams": schema}));
    let call = record.call(&object(json!({"id": "[1,2]", "q": [1]})), None).unwrap();
    assert_eq!(call.url.query(), Some("id=1&id=2&q=%5B1%5D"));
}

#[test]
fn a_form_of_scalars_has_the_boundary_that_journals_know() {
    let record = listing(json!({"method": "POST", "bodyType": "form-data"}), json!({}));
    let body = record.call(&object(json!({"a": 1})), None).unwrap().body.unwrap();
    let sha256_of_the_fields = "015abd7f5cc57a2dd94b7590f04ad8084273905ee33ec5cebeae62276a97f862";
    assert!(body.content_type.ends_with(sha256_of_the_fields), "{}", body.content_type);
}

#[test]
fn a_binary_field_comes_as_a_file() {
    let step = "pass it in `files`, or `-F scan=@file`";
    for params in [json!({}), json!({"scan": "a.pdf"})] {
        assert!(refusal(&scanner(), params, Given::default()).contains(step));
    }
    let given = Given { files: &["scan".to_owned()], ..Given::default() };
    let call = scanner().call_with(&object(json!({"lang": ["pt", "en"]})), given).unwrap();
    assert_eq!((call.body, call.form), (None, Some(pairs([("lang", "pt"), ("lang", "en")]))));

    let described = described(&scanner());
    assert_eq!(described["parameters"][0]["file"], true);
    assert_eq!(described["howToCall"]["params"], json!({"lang": ["pt"]}));
    assert!(described["howToCall"]["note"].as_str().unwrap().contains("`files`"));
}

#[test]
fn files_are_refused_where_no_form_can_carry_them() {
    let files = Given { files: &["scan".to_owned()], ..Given::default() };
    let tool = record(&row_with(json!({"type": "mcp", "input": {"toolName": "a"}})));
    let cases = [
        (listing(json!({"bodyType": "json"}), json!({})), files, "the listing's body is JSON"),
        (tool, files, "An MCP tool"),
        (scanner(), Given { method: Some(&Method::GET), ..files }, "a GET has no body"),
        (scanner(), Given { has_body: true, ..files }, "whole body"),
        (scanner(), Given { body_type: Some(BodyType::Form), ..files }, "urlencoded"),
    ];
    for (record, given, why) in cases {
        assert!(refusal(&record, json!({}), given).contains(why), "{why}");
    }
}

#[test]
fn a_whole_body_takes_the_place_of_the_bodys_parameters() {
    let given = Given { has_body: true, ..Given::default() };
    assert_eq!(scanner().call_with(&object(json!({})), given).unwrap().body, None);
    assert!(refusal(&scanner(), json!({"lang": ["pt"]}), given).contains("goes in the body"));
    let call = direct(json!({"page": 2}), given);
    assert_eq!((call.method, call.url.query(), call.body), (Method::POST, Some("page=2"), None));
}

#[test]
fn a_method_that_nobody_named_is_marked_as_guessed() {
    let files = Given { files: &["scan".to_owned()], ..Given::default() };
    let method = |record: Record, given| {
        let call = record.call_with(&object(json!({})), given).unwrap();
        (call.method, call.is_method_guessed)
    };
    let blank = || record(&row(0, 1));
    assert_eq!(method(blank(), Given::default()), (Method::GET, true));
    assert_eq!(method(blank(), files), (Method::POST, true));
    assert_eq!(
        method(blank(), Given { method: Some(&Method::PUT), ..files }),
        (Method::PUT, false)
    );
    assert_eq!(method(scanner(), files), (Method::POST, false));
    assert!(direct(json!({}), Given::default()).is_method_guessed);
}
