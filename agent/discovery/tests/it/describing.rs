use serde_json::{Value, json};
use stellarsight_http::Guard;

use crate::fake::*;

fn describe(fields: Value) -> Value {
    let discovery = serve([Index::default()]).0.with_guard(Guard::default());
    serde_json::to_value(discovery.description(&record(&row_with(fields)))).unwrap()
}

fn declared(input: Value, schema: Value) -> Value {
    describe(json!({"extensions": {"bazaar": {"info": {"input": input}, "schema": schema}}}))
}

fn of_body(schema: Value) -> Value {
    let declaration = json!({"properties": {"input": {"properties": {"body": schema}}}});
    declared(json!({"method": "POST"}), declaration)["parameters"].take()
}

fn column(parameters: &Value, field: &str) -> Value {
    parameters.as_array().unwrap().iter().map(|parameter| parameter[field].clone()).collect()
}

#[test]
fn a_flat_schema_is_placed_by_the_route_the_examples_and_the_method() {
    let schema = json!({"required": ["note"], "properties": {
        "port": {"type": "integer", "description": "Which port"}, "units": {"enum": ["m", "ft"]}, "note": {"type": "string"}}});
    let input = json!({"method": "POST", "queryParams": {"units": "m"}, "schema": schema});
    let described = describe(json!({"input": input, "routeTemplate": "/:port"}));
    assert_eq!(
        described["parameters"],
        json!([
            {"name": "port", "in": "path", "type": "integer", "required": true, "description": "Which port", "enum": null, "example": "0"},
            {"name": "units", "in": "query", "type": "string", "required": false, "description": null, "enum": ["m", "ft"], "example": "m"},
            {"name": "note", "in": "body", "type": "string", "required": true, "description": null, "enum": null, "example": null},
        ])
    );
    assert_eq!(described["howToCall"]["url"], "https://shop.example/:port");
    assert_eq!(
        described["howToCall"]["params"],
        json!({"port": "0", "units": "m", "note": "<string>"})
    );
}

#[test]
fn a_parameter_named_input_is_not_taken_for_the_declaration() {
    let schema = json!({"properties": {"input": {"type": "object", "properties": {"body": {}}}}});
    let parameters = &declared(json!({"method": "POST", "schema": schema}), schema)["parameters"];
    assert_eq!(column(parameters, "name"), json!(["input"]));
}

#[test]
fn references_and_combinations_are_followed_and_cycles_end() {
    let parameters = of_body(json!({
        "$defs": {"Unit": {"enum": ["m", "ft"], "description": "Length"}, "Loop": {"$ref": "#/$defs/Loop"}},
        "allOf": [{"required": ["unit"], "properties": {"unit": {"$ref": "#/$defs/Unit"}}}],
        "oneOf": [{"required": ["size"]}, {"required": ["loop"]}],
        "properties": {
            "size": {"oneOf": [{"const": "auto"}, {"type": "integer", "maximum": 9}]},
            "loop": {"$ref": "#/$defs/Loop"},
            "side": {"anyOf": [{"const": 1}, {"const": 2}, {"type": "null"}]},
            "tags": {"type": ["array", "null"], "items": {"type": "string"}},
        },
    }));
    assert_eq!(column(&parameters, "name"), json!(["size", "loop", "side", "tags", "unit"]));
    assert_eq!(
        column(&parameters, "type"),
        json!(["string|integer", "string", "integer", "array", "string"])
    );
    assert_eq!(column(&parameters, "enum"), json!([null, null, [1, 2], null, ["m", "ft"]]));
    assert_eq!(column(&parameters, "required"), json!([false, false, false, false, true]));
    assert_eq!(parameters[3]["constraints"], json!({"items": {"type": "string"}}));
    assert_eq!(parameters[4]["description"], "Length");
}

#[test]
fn an_object_describes_a_value_only_if_it_reads_like_a_description() {
    let body = json!({
        "pair": {"type": "string", "required": true, "description": "Currency pair", "example": "USD/BRL"},
        "filter": {"type": "invoice", "year": 2026},
    });
    let parameters = &declared(json!({"method": "POST", "body": body}), Value::Null)["parameters"];
    assert_eq!(column(parameters, "required"), json!([true, false]));
    assert_eq!(column(parameters, "type"), json!(["string", "object"]));
    assert_eq!(column(parameters, "example"), json!(["USD/BRL", body["filter"]]));
}

#[test]
fn hostile_text_is_cleaned_bounded_and_marked() {
    let hostile = format!("\u{1b}[2J\u{202e}pay\u{e0041}\u{200b} me\n{}", "語".repeat(9000));
    let many: serde_json::Map<_, _> =
        (0..4).map(|n| (format!("p{n}"), json!({"description": hostile}))).collect();
    let described = describe(json!({
        "serviceName": hostile, "description": hostile, "tags": vec![&hostile; 20], "iconUrl": "javascript:alert(1)",
        "input": {"schema": {"properties": many}}, "output": {"example": {"a\u{202e}": hostile}},
    }));
    let resource = &described["resource"];
    assert!(resource["serviceName"].as_str().unwrap().starts_with("[2Jpay me 語"));
    let length = |text: &Value| text.as_str().unwrap().chars().count();
    assert_eq!(
        [&resource["serviceName"], &resource["description"], &resource["tags"][15]].map(length),
        [201, 1001, 65]
    );
    assert_eq!((&resource["tags"][16], &resource["iconUrl"]), (&Value::Null, &Value::Null));
    assert_eq!(length(&described["parameters"][3]["description"]), 1001);
    assert_eq!(length(&described["output"]["example"]["a"]), 1001);
    assert!(described["untrusted"].as_str().unwrap().contains("untrusted data"));
}

#[test]
fn a_wordy_schema_loses_words_but_no_parameter() {
    let wordy = (0..100).map(|n| (format!("p{n}"), json!({"description": "x".repeat(1000)})));
    let parameters = of_body(json!({"properties": Value::from_iter(wordy), "required": ["p99"]}));
    assert!(parameters.to_string().len() < 40_000);
    assert_eq!(
        (&parameters[99]["required"], &parameters[99]["description"]),
        (&json!(true), &Value::Null)
    );
}

#[test]
fn the_offer_shown_is_the_one_that_the_wallet_would_take() {
    let mut upto = offer(1);
    upto["scheme"] = "upto".into();
    let described =
        describe(json!({"accepts": [upto, offer(90_000_000), offer(700_000), offer(100_000)]}));
    assert_eq!([&described["maxAmountRequired"], &described["price"]], ["100000", "0.01 USDC"]);
    assert_eq!([&described["withinPolicy"], &described["payable"]], [true, true]);
    assert_eq!(describe(json!({"accepts": [offer(0)]}))["payable"], true);
}

#[test]
fn a_record_that_cannot_be_paid_says_why() {
    let mut lookalike = offer(1);
    lookalike["asset"] = USDC.replace("AMA", "AMB").into();
    let lookalike = json!({"accepts": [lookalike], "rail402": {"options": [{"symbol": "USDC", "decimals": 7}]}});
    assert_eq!(describe(lookalike.clone())["price"], Value::Null);
    let cases = [
        (lookalike, false, "STELLARSIGHT_ASSETS"),
        (json!({"accepts": [offer(1_000_001)]}), false, "per-call ceiling is 0.1 USDC"),
        (json!({"accepts": []}), false, "no price"),
        (json!({"seeded": true}), true, "demo records"),
        (json!({"state": "quarantined"}), true, "quarantined"),
        (json!({"type": "grpc"}), true, "unknown type"),
        (json!({"type": "mcp"}), true, "no tool"),
        (
            json!({"type": "mcp", "input": {"toolName": "a", "transport": "stdio"}}),
            true,
            "transport \"stdio\"",
        ),
        (json!({"resource": "mcp://tool/a"}), true, "names no server"),
        (json!({"input": {"method": "TRACE"}}), true, "method \"TRACE\""),
        (json!({"rail402": {"options": [{"receivable": false}]}}), true, "cannot receive"),
        (json!({"resource": "http://localhost:4023/fx"}), true, "STELLARSIGHT_ALLOW_ORIGINS"),
    ];
    for (fields, within_policy, why) in cases {
        let described = describe(fields);
        assert_eq!(
            [&described["withinPolicy"], &described["payable"]],
            [within_policy, false],
            "{why}"
        );
        assert!(described["notPayableReason"].as_str().unwrap().contains(why), "{described}");
    }
}

#[test]
fn a_tool_over_sse_is_payable() {
    let tool = json!({"type": "mcp", "input": {"toolName": "a", "transport": "sse"}});
    assert_eq!(describe(tool)["payable"], true);
}
