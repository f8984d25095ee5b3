//! What a listing rules out, and what it does not.

use serde_json::{Value, json};
use stellarsight_discovery::Call;
use stellarsight_rejection::Code;

use crate::{fake::*, giving::listing};

/// Why a call with these parameters is refused, where `part` has this schema.
fn refusal(part: &str, schema: Value, params: Value) -> Option<String> {
    let method = if part == "body" { "POST" } else { "GET" };
    let record = listing(json!({"method": method}), json!({part: schema}));
    let refusal = record.call(&object(params), None).err()?;
    assert_eq!(refusal.code, Code::BadRequest);
    assert!(refusal.reason.ends_with("paying by `url` skips this check."), "{refusal}");
    Some(refusal.reason)
}

fn of_value(part: &str, schema: &Value, value: &Value) -> Option<String> {
    let defs = json!({"Unit": {"enum": ["m", "ft"]}, "Loop": {"allOf": vec![json!({"$ref": "#/$defs/Loop"}); 40]}});
    refusal(part, json!({"$defs": defs, "properties": {"v": schema}}), json!({"v": value}))
}

#[test]
fn a_value_that_breaks_its_schema_is_refused() {
    let cases = [
        (json!({"$ref": "#/$defs/Unit"}), json!("km"), r#"it is not one of ["m","ft"]"#),
        (json!({"type": "integer"}), json!("five"), "not of type \"integer\""),
        (json!({"type": "number", "maximum": 9}), json!("10"), "maximum of 9"),
        (json!({"pattern": "^[0-9]{8}$", "type": "string"}), json!("1-2"), "does not match"),
        (json!({"type": "string", "maxLength": 9}), json!("a".repeat(99_999)), "longer than 9"),
        (json!({"type": "array", "items": {"type": "integer"}}), json!([1, "a"]), "its /1 is"),
        (
            json!({"anyOf": [{"type": "null"}, {"type": "integer", "minimum": 1}]}),
            json!(0),
            "minimum",
        ),
        (json!({"type": "string", "pattern": "^(a+)+$"}), json!("a".repeat(999) + "b"), "match"),
    ];
    for (schema, value, why) in cases {
        for part in ["body", "queryParams"] {
            let reason = of_value(part, &schema, &value).unwrap_or_default();
            assert!(reason.contains(why), "{part} {schema}: {reason}");
        }
    }
}

#[test]
fn a_query_has_only_text_so_any_reading_of_it_may_fit() {
    let numbers = json!({"type": "array", "items": {"type": "integer"}});
    let cases = [
        (json!({"type": "string"}), json!(5)),
        (numbers.clone(), json!(["1", "2"])),
        (numbers.clone(), json!("1,2")),
        (numbers, json!(1)),
    ];
    for (schema, value) in cases {
        assert_eq!(of_value("queryParams", &schema, &value), None);
        assert!(of_value("body", &schema, &value).is_some(), "{value}");
    }
}

#[test]
fn what_cannot_be_read_for_certain_rules_no_value_out() {
    let huge: Value = serde_json::from_str("1e999").unwrap();
    let cases = [
        (json!({"type": "integer"}), json!("5")),
        (json!({"type": "integer"}), Value::Null),
        (json!({"example": 5}), json!("five")),
        (json!({"type": "integer", "example": "auto"}), json!("auto")),
        (json!({"enum": Vec::from_iter(0..500)}), json!(499)),
        (json!({"enum": Vec::from_iter(0..9000)}), json!(-1)),
        (json!({"type": "float"}), json!("a")),
        (json!({"pattern": "("}), json!("a")),
        (json!({"$ref": "https://schemas.example/a.json"}), json!("a")),
        (json!({"$ref": "#/$defs/Loop"}), json!("a")),
        (json!({"items": {"type": "string", "nullable": true}}), json!([null])),
        (json!({"maximum": huge}), json!(1)),
        (json!({"type": "integer", "maximum": 1}), huge),
    ];
    for (schema, value) in cases {
        assert_eq!(of_value("body", &schema, &value), None, "{schema}");
    }
    let kind = |name| json!({"properties": {"kind": {"const": name}}});
    assert_eq!(
        refusal("body", json!({"oneOf": [kind("a"), kind("b")]}), json!({"kind": "b"})),
        None
    );
}

#[test]
fn an_undeclared_name_is_refused_with_the_nearest_or_all() {
    let schema = json!({"required": ["amount"], "properties": {"amount": {}, "to": {}}});
    let reason = |params| refusal("queryParams", schema.clone(), params).unwrap();
    assert!(reason(json!({"usd": 5})).contains(r#"no parameter "usd". It has "amount", "to"."#));
    assert!(reason(json!({"Amont": 5})).contains(r#"The nearest is "amount"."#));
}

#[test]
fn a_listing_that_may_have_other_names_rules_none_out() {
    let many = Value::from_iter((0..101).map(|n| (format!("p{n}"), json!({}))));
    let schemas = [
        json!({"properties": {}}),
        json!({"properties": {"a": {}}, "additionalProperties": true}),
        json!({"properties": {"a": {}}, "patternProperties": {"^u": {}}}),
        json!({"properties": {"a": {}}, "$ref": "more.json"}),
        json!({"properties": many}),
    ];
    for schema in schemas {
        assert_eq!(refusal("body", schema, json!({"usd": 5})), None);
    }
    let blanked = record(&row_with(json!({"routeTemplate": "/:id"})));
    let call = blanked.call(&object(json!({"id": 1, "usd": 5})), None).unwrap();
    assert_eq!(call.url.as_str(), "https://shop.example/1?usd=5");

    let too_large = json!({"body": {"description": "a".repeat(200_000)}});
    let record = listing(json!({"method": "POST", "body": {"a": 1}}), too_large);
    assert!(record.call(&object(json!({"usd": 5})), None).is_ok());
}

#[test]
fn a_blank_is_not_sent_by_url_either() {
    let call = |value| Call::direct(&url(0), None, &object(json!({"q": value})));
    assert!(call("<string|integer>").unwrap_err().reason.contains("blank for \"q\""));
    assert!(call("<b>").is_ok());
}
