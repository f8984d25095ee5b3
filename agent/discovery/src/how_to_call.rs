//! The part of a description that `pay` takes as it stands.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::{
    call::BodyType,
    parameters::{Parameter, Place},
    record::Record,
};

/// Arguments that `pay` takes as they stand.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HowToCall {
    pub tool: &'static str,
    /// Absent for a URL that no Bazaar lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub listing_id: Option<String>,
    pub url: String,
    pub method: String,
    /// The seller's examples, and a blank such as `<string>` for a required one that has none.
    pub params: Map<String, Value>,
    pub method_hint: &'static str,
    pub note: String,
}

impl HowToCall {
    pub(crate) fn of(record: &Record, listing_id: &str, parameters: &[Parameter]) -> Self {
        let in_params = || parameters.iter().filter(|it| goes_in_params(record, it));
        let mut params = Map::new();
        for parameter in in_params() {
            if let Some(example) = &parameter.example {
                params.entry(&parameter.name).or_insert_with(|| example.clone());
            }
        }
        for parameter in in_params().filter(|parameter| parameter.required) {
            let first_choice = parameter.choices.as_ref().and_then(|all| all.get(0)).cloned();
            let value = first_choice.unwrap_or_else(|| parameter.blank().into());
            params.entry(&parameter.name).or_insert(value);
        }
        let method = record.method();
        let url = match &record.tool {
            Some(tool) => format!("{}#{tool}", record.url),
            None => record.route.to_string(),
        };
        let method_hint = match Place::usual_for(&method) {
            _ if record.tool.is_some() => "params are the tool's arguments.",
            Place::Body if record.is_listed => "params go in the body, or where `in` says.",
            Place::Body => "params go in the body.",
            _ if record.is_listed => "params go in the query, or where `in` says.",
            _ => "params go in the query.",
        };
        Self {
            tool: "stellarsight_pay",
            listing_id: record.is_listed.then(|| listing_id.to_owned()),
            url,
            method: method.to_string(),
            params,
            method_hint,
            note: note(record, parameters),
        }
    }
}

/// A call by URL has no listing to place its parameters, so they all go where the method says.
fn goes_in_params(record: &Record, parameter: &Parameter) -> bool {
    if record.is_listed || parameter.is_file {
        return !parameter.is_file;
    }
    let is_in_url = record.url.query_pairs().any(|(name, _)| name == parameter.name);
    match parameter.place {
        Place::Path => true,
        // An example would replace the caller's own value.
        Place::Query if is_in_url => false,
        place => place == Place::usual_for(&record.method()) && !parameter.is_whole_body,
    }
}

fn note(record: &Record, parameters: &[Parameter]) -> String {
    let mut sentences = vec!["params holds the seller's examples: put in your own values."];
    let has = |place| parameters.iter().any(|it| it.place == place);
    if record.is_listed {
        sentences.push("listingId binds the payment to this payee, asset and price.");
    } else {
        sentences.push("No listing binds the price, so pass maxPrice.");
        if has(Place::Header) {
            sentences.push("Pass the header parameters in `headers`.");
        }
        if has(Place::Query) && Place::usual_for(&record.method()) == Place::Body {
            sentences.push("Write the query parameters into `url`.");
        }
        if parameters.iter().any(|it| it.is_whole_body) {
            sentences.push("Pass the parameter `body` as the call's own `body`.");
        }
        match record.body_type() {
            Some(BodyType::FormData) => sentences.push("Pass `bodyType` \"form-data\"."),
            Some(BodyType::Form) => sentences.push("Pass `bodyType` \"form\"."),
            Some(BodyType::Json) | None => {}
        }
    }
    if parameters.iter().any(|it| it.is_file) {
        sentences.push("Pass each parameter that is marked `file` in `files`, not in params.");
    }
    sentences.join(" ")
}
