use http::Method;
use proptest::prelude::*;
use serde_json::{Value, json};
use stellarsight_core::Network;
use stellarsight_discovery::Call;
use stellarsight_rejection::{Code, Rejection};

use crate::fake::*;

fn call(input: Value, params: Value, method: Option<Method>) -> Result<Call, Rejection> {
    let fields = json!({"resource": "https://shop.example/ports/NLRTM?key=a%20b&days=1", "type": input["type"],
        "routeTemplate": input["route"], "input": input});
    record(&row_with(fields)).call(&object(params), method)
}

/// As one line: method, URL, body.
fn line(call: Result<Call, Rejection>) -> String {
    let Call { url, method, body, .. } = call.unwrap();
    let body = body.map(|body| format!(" {}", str::from_utf8(&body.bytes).unwrap()));
    format!("{method} {}{}", &url[url::Position::BeforePath..], body.unwrap_or_default())
}

fn direct(path: &str, method: Option<Method>, params: Value) -> Result<Call, Rejection> {
    Call::direct(&format!("https://shop.example{path}"), method, &object(params))
}

#[test]
fn each_parameter_goes_where_the_listing_puts_it() {
    let input = json!({"method": "PUT", "route": "/ports/:code", "queryParams": {"days": 1}, "body": {"depth": 1.5, "code": "x"}});
    let params = json!({"code": "A/B ?", "days": 3, "depth": "2.50", "extra": null});
    assert_eq!(
        line(call(input, params, None)),
        r#"PUT /ports/A%2FB%20%3F?key=a%20b&days=3 {"code":"A/B ?","depth":2.50,"extra":null}"#
    );
}

#[test]
fn the_callers_method_wins_and_a_get_has_no_body() {
    let input = json!({"method": "POST", "body": {"depth": 1}});
    assert_eq!(line(call(input.clone(), json!({}), None)), "POST /ports/NLRTM?key=a%20b&days=1 {}");
    assert_eq!(
        line(call(input, json!({"depth": 2}), Some(Method::GET))),
        "GET /ports/NLRTM?key=a%20b&days=1&depth=2"
    );
}

#[test]
fn missing_required_parameters_are_named_and_no_example_is_sent() {
    let schema = json!({"properties": {"days": {"type": "integer"}}, "required": ["days"]});
    let input = json!({"route": "/ports/:code", "pathParams": {"code": "NLRTM"}, "schema": schema});
    for params in [json!({}), json!({"code": null, "days": "<integer>"})] {
        assert_eq!(
            call(input.clone(), params, None).unwrap_err().to_string(),
            r#"STELLARSIGHT_BAD_REQUEST: `params` lacks the required parameters "code" (string), "days" (integer)."#
        );
    }
}

#[test]
fn a_template_that_does_not_fit_the_url_is_ignored() {
    for route in ["/admin/:code", "/ports/:code/more", "//evil.example/:code", "ports/:code"] {
        assert_eq!(
            line(call(json!({"route": route}), json!({}), None)),
            "GET /ports/NLRTM?key=a%20b&days=1"
        );
    }
}

#[test]
fn a_tools_arguments_get_their_declared_types() {
    let schema = json!({"properties": {"n": {"type": "integer"}, "zip": {"type": "string"}, "all": {"type": "array"}},
        "additionalProperties": true});
    let input = json!({"type": "mcp", "toolName": "sum", "inputSchema": schema});
    let tool = call(input, json!({"n": "5", "zip": "5", "all": "[1]", "other": "5"}), None)
        .unwrap()
        .tool
        .unwrap();
    assert_eq!(
        (&*tool.name, Value::from(tool.arguments)),
        ("sum", json!({"n": 5, "zip": "5", "all": [1], "other": "5"}))
    );
}

#[test]
fn a_body_may_be_a_text_a_list_or_a_form() {
    let body = |input, params| call(input, params, None).unwrap().body.unwrap();
    let text = body(
        json!({"method": "POST", "bodyType": "text", "body": "Hi"}),
        json!({"body": "a \"b\""}),
    );
    assert_eq!((&*text.content_type, &*text.bytes), ("text/plain; charset=utf-8", &b"a \"b\""[..]));
    assert_eq!(
        body(json!({"method": "POST", "body": [1]}), json!({"body": [2, 3]})).bytes,
        "[2,3]"
    );

    let form = body(json!({"method": "POST", "bodyType": "form-data"}), json!({"a\"\r\n": 1}));
    let boundary = form.content_type.strip_prefix("multipart/form-data; boundary=").unwrap();
    assert_eq!(
        form.bytes,
        format!(
            "--{boundary}\r\nContent-Disposition: form-data; name=\"a%22%0D%0A\"\r\n\r\n1\r\n--{boundary}--\r\n"
        )
    );
}

#[test]
fn a_demo_record_is_not_called() {
    let refusal =
        record(&row_with(json!({"seeded": true}))).call(&object(json!({})), None).unwrap_err();
    assert!(refusal.reason.contains("demo records"));
}

#[test]
fn a_payment_is_bound_to_the_exact_offers_on_its_network() {
    let (mut upto, mut pubnet) = (offer(900), offer(800));
    (upto["scheme"], pubnet["network"]) = ("upto".into(), "stellar:pubnet".into());
    let terms =
        record(&row_with(json!({"accepts": [upto, pubnet, offer(7)]}))).terms(Network::Testnet);
    let terms: Vec<_> =
        terms.iter().map(|it| (&*it.pay_to, &*it.asset, it.amount.atomic())).collect();
    assert_eq!(terms, [(SELLER, USDC, 7)]);
}

#[test]
fn a_bare_url_takes_its_parameters_by_method() {
    let params = json!({"id": 7, "f": {"a": [1]}, "none": null});
    assert_eq!(line(direct("/a/:id", None, params.clone())), "GET /a/7?f=%7B%22a%22%3A%5B1%5D%7D");
    assert_eq!(
        line(direct("/a/:id#POST", None, params)),
        r#"POST /a/7 {"f":{"a":[1]},"none":null}"#
    );
    assert_eq!(line(direct("/a:b?x=%7e", Some(Method::DELETE), json!({}))), "DELETE /a:b?x=%7e");
    assert_eq!(direct("/mcp#count", None, json!({})).unwrap().tool.unwrap().name, "count");
}

#[test]
fn what_would_leave_the_path_is_refused() {
    for value in [json!(".."), json!("."), json!(""), Value::Null] {
        assert_eq!(
            direct("/a/:id/b", None, json!({"id": value})).unwrap_err().code,
            Code::BadRequest
        );
    }
    for url in ["/relative", "file:///a", ""] {
        assert_eq!(Call::direct(url, None, &object(json!({}))).unwrap_err().code, Code::BadRequest);
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn the_seller_reads_back_exactly_what_was_given(value in r"([./\\%2eE?#&=+ :\r\n]|\PC){3,9}") {
        let url = direct("/a/:id/b", None, json!({"id": value, "q": value})).unwrap().url;
        let decode = |segment| percent_encoding::percent_decode_str(segment).decode_utf8().unwrap();
        let segments: Vec<_> = url.path_segments().unwrap().map(decode).collect();
        prop_assert_eq!(segments, ["a", &value, "b"]);
        prop_assert_eq!(url.query_pairs().into_owned().collect::<Vec<_>>(), [("q".to_owned(), value)]);
    }
}
