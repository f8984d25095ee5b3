//! A route's challenge, with the extensions that describe it, and the check of a buyer's echo.

use serde_json::{Value, json};
use stellarsight_stub_wire::{
    Object, PaymentPayload, PaymentRequired, PaymentRequirements, ResourceInfo, X402_VERSION,
};

use crate::{
    Manner, McpBehaviour, recovery,
    route::{Param, Route},
};

pub(crate) const JSON_SCHEMA: &str = "https://json-schema.org/draft/2020-12/schema";

/// The challenge for one request. Like the official seller's, it holds that request's path.
pub(crate) fn challenge(route: &Route, url: &str, path_params: &Object) -> PaymentRequired {
    let mut extensions = Object::new();
    if route.listed {
        extensions.insert("bazaar".to_owned(), bazaar(route, path_params));
    }
    if let Some(identifier) = route.identifier {
        extensions.insert(recovery::EXTENSION.to_owned(), recovery::declaration(identifier));
    }
    let mut accepts = route.offers.clone();
    for offer in accepts.iter_mut().filter(|_| route.upfront) {
        offer.extra.get_or_insert_default().insert("paymentFlow".to_owned(), "upfront".into());
    }
    PaymentRequired {
        x402_version: X402_VERSION,
        error: None,
        resource: ResourceInfo {
            url: url.to_owned(),
            description: Some(route.description.clone().unwrap_or_default()),
            mime_type: Some(route.media_type().to_owned()),
            service_name: route.name.clone(),
            tags: Some(route.tags.clone()).filter(|tags| !tags.is_empty()),
            icon_url: None,
        },
        accepts,
        extensions: Some(extensions).filter(|extensions| !extensions.is_empty()),
    }
}

fn output_type(route: &Route) -> &'static str {
    match route.media_type() {
        "application/json" => "json",
        other if other.starts_with("text/") => "text",
        _ => "binary",
    }
}

/// The `bazaar` extension: examples in `info`, and a schema that `info` is valid against.
fn bazaar(route: &Route, path_params: &Object) -> Value {
    let (input, input_schema) = match &route.tool {
        Some(tool) => mcp_input(route, tool),
        None => http_input(route, path_params),
    };
    let mut extension = json!({
        "info": { "input": null, "output": { "type": output_type(route) } },
        "schema": {
            "$schema": JSON_SCHEMA,
            "type": "object",
            "properties": {
                "input": null,
                "output": {
                    "type": "object",
                    "properties": { "type": { "type": "string" } },
                    "required": ["type"],
                },
            },
            "required": ["input"],
        },
    });
    extension["info"]["input"] = input;
    extension["schema"]["properties"]["input"] = input_schema;
    if let Some(example) = &route.example {
        extension["info"]["output"]["example"] = example.clone();
    }
    if !path_params.is_empty() {
        extension["routeTemplate"] = route.path.as_str().into();
    }
    extension
}

fn mcp_input(route: &Route, tool: &str) -> (Value, Value) {
    let input = json!({
        "type": "mcp",
        "toolName": tool,
        "description": route.description.as_deref().unwrap_or_default(),
        "transport": if route.mcp.contains(&McpBehaviour::Sse) { "sse" } else { "streamable-http" },
        "inputSchema": object_schema(&route.params),
        "example": examples(&route.params),
    });
    let schema = json!({
        "type": "object",
        "properties": {
            "type": { "type": "string", "const": "mcp" },
            "toolName": { "type": "string" },
            "inputSchema": { "type": "object" },
        },
        "required": ["type", "toolName", "inputSchema"],
    });
    (input, schema)
}

fn http_input(route: &Route, path_params: &Object) -> (Value, Value) {
    let method = route.method.as_str();
    let mut input = json!({ "type": "http", "method": method });
    let mut schema = json!({
        "type": "object",
        "properties": {
            "type": { "type": "string", "const": "http" },
            "method": { "type": "string", "enum": [method] },
        },
        "required": ["type", "method"],
    });
    let properties = &mut schema["properties"];
    let (in_path, others): (Vec<_>, Vec<_>) =
        route.params.iter().partition(|param| path_params.contains_key(&param.name));
    if !path_params.is_empty() {
        input["pathParams"] = path_params.clone().into();
        properties["pathParams"] = object_schema(in_path);
    }
    let place = if route.takes_body() { "body" } else { "queryParams" };
    if route.takes_body() {
        let body_type = if route.takes_files() { "form-data" } else { "json" };
        input["bodyType"] = body_type.into();
        properties["bodyType"] = json!({ "type": "string", "enum": [body_type] });
    }
    input[place] = examples(others.iter().copied()).into();
    properties[place] = object_schema(others);
    (input, schema)
}

pub(crate) fn examples<'a>(params: impl IntoIterator<Item = &'a Param>) -> Object {
    params.into_iter().map(|param| (param.name.clone(), param.example.clone())).collect()
}

pub(crate) fn object_schema<'a>(params: impl IntoIterator<Item = &'a Param>) -> Value {
    let (mut properties, mut required) = (Object::new(), Vec::new());
    for param in params {
        let mut schema = schema_of(&param.example);
        schema["description"] = param.description.as_str().into();
        if param.is_file {
            schema["format"] = "binary".into();
        }
        if !param.choices.is_empty() {
            schema["enum"] = json!(param.choices);
        }
        properties.insert(param.name.clone(), schema);
        required.extend(param.required.then_some(param.name.as_str()));
    }
    let members = [
        ("type", "object".into()),
        ("properties", properties.into()),
        ("required", required.into()),
    ];
    Value::from_iter::<[(&str, Value); 3]>(members)
}

fn schema_of(example: &Value) -> Value {
    match example {
        Value::Array(items) => {
            json!({ "type": "array", "items": items.first().map_or(json!({}), schema_of) })
        }
        Value::Bool(_) => json!({ "type": "boolean" }),
        Value::Number(number) if number.is_i64() => json!({ "type": "integer" }),
        Value::Number(_) => json!({ "type": "number" }),
        Value::Object(_) => json!({ "type": "object" }),
        Value::String(_) | Value::Null => json!({ "type": "string" }),
    }
}

/// The seller's own offer that a payment answers, or the `error` of the next challenge.
pub(crate) fn matching_offer<'a>(
    challenge: &'a PaymentRequired,
    payment: &PaymentPayload,
    manner: Manner,
) -> Result<&'a PaymentRequirements, &'static str> {
    let accepted = &payment.accepted;
    let matches = |offer: &&PaymentRequirements| match manner {
        Manner::Official => {
            let terms = PaymentRequirements { extra: offer.extra.clone(), ..accepted.clone() };
            let extra = |of: &PaymentRequirements| of.extra.clone().unwrap_or_default().into();
            terms == **offer && contains(&extra(accepted), &extra(offer))
        }
        Manner::Stellarsight => {
            (&accepted.pay_to, &accepted.asset) == (&offer.pay_to, &offer.asset)
                && accepted.atomic_amount() >= offer.atomic_amount()
        }
    };
    let offer = challenge.accepts.iter().find(matches).ok_or("No matching payment requirements")?;
    let is_altered = |(key, declared): (&String, &Value)| {
        let echo = payment.extensions.as_ref().and_then(|echoed| echoed.get(key));
        echo.is_some_and(|echo| !contains(&echo["info"], &declared["info"]))
    };
    if manner == Manner::Official && challenge.extensions.iter().flatten().any(is_altered) {
        return Err("extension_echo_mismatch");
    }
    Ok(offer)
}

/// Objects may have gained members, at any depth. Everything else must be equal.
fn contains(echo: &Value, declared: &Value) -> bool {
    match (echo, declared) {
        (Value::Object(echo), Value::Object(declared)) => declared
            .iter()
            .all(|(key, value)| echo.get(key).is_some_and(|echo| contains(echo, value))),
        // JavaScript echoes 5.0 as 5.
        (Value::Number(echo), Value::Number(declared)) => echo.as_f64() == declared.as_f64(),
        (Value::Array(echo), Value::Array(declared)) => {
            echo.len() == declared.len() && echo.iter().zip(declared).all(|(e, d)| contains(e, d))
        }
        _ => echo == declared,
    }
}
