//! A result as a model reads it. It only leaves fields out, so whatever it has is in the whole
//! result under the same name, and a seller's own JSON is never touched.

use serde_json::{Map, Value};

use super::Tool;

type Fields = Map<String, Value>;

/// What `price` says, for a token that the wallet knows.
const PRICE_PARTS: [&str; 3] = ["asset", "amount", "maxAmountRequired"];

pub(crate) fn brief(tool: Tool, result: &Value) -> Value {
    let mut brief = result.clone();
    let Some(fields) = brief.as_object_mut() else { return brief };
    match tool {
        Tool::Search | Tool::Browse => page(fields),
        Tool::Describe => description(fields),
        Tool::Pay => payment(fields),
        Tool::Budget => budget(fields),
    }
    fields.retain(|name, value| name == "body" || name == "items" || !is_empty(value));
    brief
}

fn page(page: &mut Fields) {
    for item in each(page, "items") {
        if item.get("url") == item.get("id") || item.get("type").is_some_and(|it| it == "mcp") {
            item.shift_remove("url");
        }
        leave_out(item, &["score", "_explain", "tags", "payTo"]);
        listing(item);
    }
    if let Some(pagination) = object(page, "pagination") {
        pagination.retain(|name, value| name == "cursor" && !value.is_null());
    }
    leave_out(page, &["query", "limit", "offset", "source"]);
    leave_out_usual(page, "partialResults", false);
}

fn description(description: &mut Fields) {
    listing(description);
    let id = description.get("id").cloned();
    if let Some(resource) = object(description, "resource") {
        resource.retain(|name, value| {
            name != "iconUrl" && !is_empty(value) && Some(&*value) != id.as_ref()
        });
    }
    if let Some(how) = object(description, "howToCall").filter(|it| it.contains_key("listingId")) {
        leave_out(how, &["url", "method", "methodHint"]);
    }
    // `parameters` and `howToCall` say the rest of it.
    if let Some(input) = object(description, "input") {
        input.retain(|name, value| name == "bodyType" && value != "json");
    }
    leave_out(description, &["listingId", "routeTemplate", "extensions", "source"]);
}

fn listing(listing: &mut Fields) {
    // A listing that the wallet can pay is on its network, and in its scheme.
    if listing.get("payable").is_some_and(|payable| payable == true) {
        leave_out(listing, &["network", "scheme", "payable"]);
    }
    priced(listing);
    leave_out(listing, &["withinPolicy", "lastSeenAt"]);
    leave_out_usual(listing, "type", "http");
    leave_out_usual(listing, "settlements", 0);
    for parameter in each(listing, "parameters") {
        // `pay` puts each of these in its place.
        parameter.retain(|name, value| {
            !value.is_null() && (name != "in" || value == "header" || value == "body")
        });
        leave_out_usual(parameter, "required", false);
    }
    listing.retain(|_, value| !value.is_null());
}

fn payment(result: &mut Fields) {
    if let Some(quote) = object(result, "quote") {
        priced(quote);
        leave_out(quote, &["network"]);
        leave_out(result, &["price", "amount", "asset"]);
    }
    priced(result);
    leave_out(result, &["paid", "explorerUrl", "payer", "network", "payTo", "timings"]);
    for usual in [0, 200] {
        leave_out_usual(result, "status", usual);
    }
    if let Some(headers) = object(result, "headers") {
        headers.shift_remove("location");
    }
    if let Some(extensions) = object(result, "extensions") {
        extensions.shift_remove("bazaar");
    }
    let is_all_there =
        !["truncated", "file", "incomplete"].iter().any(|it| result.contains_key(*it));
    if is_all_there {
        result.shift_remove("bodyBytes");
    }
    match result.get("body") {
        Some(Value::Object(_) | Value::Array(_)) => leave_out(result, &["contentType"]),
        Some(Value::Null) if !result.contains_key("untrusted") => leave_out(result, &["body"]),
        _ => {}
    }
}

fn budget(budget: &mut Fields) {
    for asset in each(budget, "assets") {
        // `summary` has these in whole units.
        leave_out(asset, &["asset", "perCall", "perDay", "left"]);
        leave_out_usual(asset, "approveAbove", Value::Null);
    }
    for payment in each(budget, "recent") {
        priced(payment);
        leave_out(payment, &["network", "payer", "payTo", "txHash", "expirationLedger"]);
    }
}

fn priced(fields: &mut Fields) {
    if fields.get("price").is_some_and(Value::is_string) {
        leave_out(fields, &PRICE_PARTS);
    }
}

fn leave_out(fields: &mut Fields, names: &[&str]) {
    fields.retain(|name, _| !names.contains(&name.as_str()));
}

fn leave_out_usual(fields: &mut Fields, name: &str, usual: impl Into<Value>) {
    if fields.get(name) == Some(&usual.into()) {
        fields.shift_remove(name);
    }
}

fn object<'a>(fields: &'a mut Fields, name: &str) -> Option<&'a mut Fields> {
    fields.get_mut(name)?.as_object_mut()
}

fn each<'a>(fields: &'a mut Fields, name: &str) -> impl Iterator<Item = &'a mut Fields> {
    let entries = fields.get_mut(name).and_then(Value::as_array_mut);
    entries.into_iter().flatten().filter_map(Value::as_object_mut)
}

fn is_empty(value: &Value) -> bool {
    value.is_null() || value.as_object().is_some_and(Map::is_empty)
}
