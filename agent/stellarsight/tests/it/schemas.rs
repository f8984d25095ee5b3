//! The published schemas keep to what every MCP host accepts.

use serde_json::{Value, json};
use stellarsight::{Agent, Env, Tool};

use crate::offline::Offline;

const KEYWORDS: [&str; 12] = [
    "type",
    "description",
    "properties",
    "required",
    "items",
    "enum",
    "default",
    "minimum",
    "maximum",
    "maxLength",
    "anyOf",
    "additionalProperties",
];

/// Every schema within `schema`, with its path.
fn nodes<'a>(path: String, schema: &'a Value, found: &mut Vec<(String, &'a Value)>) {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        nodes(format!("{path}.{name}"), property, found);
    }
    for inner in schema["anyOf"].as_array().into_iter().flatten().chain(schema.get("items")) {
        nodes(format!("{path}[]"), inner, found);
    }
    found.push((path, schema));
}

fn lint(name: &str, schema: &Value, may_have_alternatives: bool) {
    jsonschema::meta::validate(schema).unwrap();
    assert_eq!(schema["type"], "object", "{name}");
    let mut found = Vec::new();
    nodes(name.to_owned(), schema, &mut found);
    for (path, node) in found {
        let keywords = node.as_object().unwrap_or_else(|| panic!("{path} is not an object"));
        assert!(keywords.keys().all(|key| KEYWORDS.contains(&key.as_str())), "{path}: {node}");
        match node.get("anyOf") {
            Some(_) => assert!(may_have_alternatives && path != name, "{path} has alternatives"),
            None => assert!(node["type"].is_string(), "{path} needs exactly one type"),
        }
    }
}

#[test]
fn inputs_are_flat_with_one_type_and_a_description_each() {
    for tool in Tool::ALL {
        let schema = tool.input_schema();
        lint(tool.name(), &schema, false);
        for (name, property) in schema["properties"].as_object().unwrap() {
            assert!(property["description"].is_string(), "{}.{name}", tool.name());
        }
    }
}

#[test]
fn outputs_are_inlined_objects_that_require_only_ok() {
    for tool in Tool::ALL {
        lint(tool.name(), &tool.output_schema(), true);
        assert_eq!(tool.output_schema()["required"], json!(["ok"]));
    }
}

#[tokio::test]
async fn every_kind_of_rejection_fits_its_tools_schema() {
    let (keyless, keyed) = (Offline::new(), Offline::with_key());
    let misconfigured = Agent::builder(Env::from_pairs([("STELLAR_NETWORK", "${NET}")])).build();
    let inputs = |tool| match tool {
        Tool::Pay => [json!({"url": keyed.url}), json!([])],
        Tool::Budget => [json!({"limit": "many"}), json!([])],
        _ => [json!({"query": "rates", "id": keyed.url}), json!([])],
    };
    for agent in [keyless.agent(), keyed.agent(), misconfigured] {
        for (tool, input) in
            Tool::ALL.into_iter().flat_map(|tool| inputs(tool).map(|it| (tool, it)))
        {
            let result = agent.call(tool, input).await;
            jsonschema::validate(&tool.output_schema(), &result).unwrap();
            assert_eq!(result["ok"], false, "{result}");
            for field in ["code", "reason", "hint"] {
                assert!(result[field].as_str().is_some_and(|text| !text.is_empty()), "{result}");
            }
        }
    }
}
