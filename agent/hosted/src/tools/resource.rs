//! A listing as a model sees it: priced in whole units, judged, and with the seller's text bounded.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::value::RawValue;
use stellarsight_core::{
    Amount,
    text::{self, clean, clean_raw_json},
};
use stellarsight_discovery::{ListedOffer, Listing};
use stellarsight_http::urls;
use url::Url;

use super::{input::KINDS, policy::DefaultPolicy};

const URL_BYTES_MAX: usize = 2048;
/// For names, addresses and amounts. Real ones are far shorter, and pass unchanged.
const NAME_MAX: usize = 128;
const PATH_PARAMS_MAX: usize = 32;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Resource<'a> {
    listing_id: Option<String>,
    #[serde(rename = "type")]
    kind: String,
    resource: String,
    method: Option<String>,
    tool_name: Option<String>,
    transport: Option<&'static str>,
    route_template: Option<String>,
    callable: bool,
    not_callable_reason: Option<&'static str>,
    within_policy: bool,
    prices: Vec<Price>,
    trust: String,
    settlements: u64,
    seller: Seller,
    input: Input<'a>,
    output: Output<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Price {
    scheme: String,
    amount: Option<String>,
    atomic: String,
    asset: String,
    asset_contract: String,
    decimals: Option<u8>,
    pay_to: String,
    fees_sponsored: bool,
    receivable: Option<bool>,
    within_policy: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Seller {
    service_name: Option<String>,
    description: Option<String>,
    tags: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Input<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    schema: Option<Cow<'a, RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    example: Option<Cow<'a, RawValue>>,
    path_params: Vec<String>,
}

#[derive(Serialize)]
struct Output<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    example: Option<Cow<'a, RawValue>>,
}

impl<'a> Resource<'a> {
    pub(super) fn new(listing: &'a Listing, policy: &DefaultPolicy) -> Self {
        let network = policy.network.id();
        let offers = listing.offers.iter().filter(|offer| offer.network == network);
        let prices: Vec<_> = offers.map(|offer| Price::new(offer, policy)).collect();
        let not_callable_reason = why_not_callable(listing);
        let transport = match listing.transport.as_deref() {
            Some("sse") => "sse",
            _ => "streamable-http",
        };
        let tags = listing.tags.iter().take(text::TAGS_MAX);
        Self {
            listing_id: listing.listing_id(network).map(name),
            kind: name(&listing.kind),
            resource: clean(&listing.resource, URL_BYTES_MAX),
            method: listing.method.as_deref().map(name),
            tool_name: listing.tool_name.as_deref().map(name),
            transport: listing.is_mcp().then_some(transport),
            route_template: cleaned(&listing.route_template, URL_BYTES_MAX),
            callable: not_callable_reason.is_none(),
            not_callable_reason,
            within_policy: prices.iter().any(|price| price.within_policy),
            prices,
            // A listing that says nothing of its trust has the least.
            trust: name(listing.trust.as_deref().unwrap_or("settled")),
            settlements: listing.settlements,
            seller: Seller {
                service_name: cleaned(&listing.service_name, text::SERVICE_NAME_MAX),
                description: cleaned(&listing.description, text::DESCRIPTION_MAX),
                tags: tags.map(|tag| clean(tag, text::TAG_MAX)).collect(),
            },
            input: Input::new(listing),
            output: Output {
                example: listing.contract.output_example.as_deref().and_then(clean_raw_json),
            },
            state: None,
        }
    }

    pub(super) fn with_state(listing: &'a Listing, policy: &DefaultPolicy) -> Self {
        Self { state: listing.state.as_deref().map(name), ..Self::new(listing, policy) }
    }
}

impl Price {
    fn new(offer: &ListedOffer, policy: &DefaultPolicy) -> Self {
        let (symbol, decimals) = if offer.asset == policy.asset.contract {
            (Some(policy.asset.code.clone()), Some(policy.asset.decimals))
        } else {
            let decimals = offer.decimals.and_then(|decimals| decimals.try_into().ok());
            (cleaned(&offer.symbol, text::SYMBOL_MAX), decimals)
        };
        let is_canonical = offer.amount == "0" || !offer.amount.starts_with('0');
        let amount = offer.amount.parse::<Amount>().ok().filter(|_| is_canonical);
        Self {
            scheme: name(&offer.scheme),
            amount: amount.zip(decimals).map(|(amount, decimals)| amount.to_whole(decimals)),
            atomic: name(&offer.amount),
            asset: symbol.unwrap_or_else(|| name(&offer.asset)),
            asset_contract: name(&offer.asset),
            decimals,
            pay_to: name(&offer.pay_to),
            fees_sponsored: offer.fees_sponsored == Some(true),
            receivable: offer.receivable,
            within_policy: amount.is_some_and(|amount| policy.allows(offer, amount)),
        }
    }
}

impl<'a> Input<'a> {
    fn new(listing: &'a Listing) -> Self {
        let contract = &listing.contract;
        let (schema, example) = if listing.is_mcp() {
            (contract.input_schema.as_deref(), contract.example.as_deref())
        } else {
            let example = contract.query_params.as_deref().or(contract.body.as_deref());
            (contract.schema_properties(), example)
        };
        let path_params = listing.path_parameters().into_iter().take(PATH_PARAMS_MAX);
        Self {
            schema: schema.and_then(clean_raw_json),
            example: example.and_then(clean_raw_json),
            path_params: path_params.map(name).collect(),
        }
    }
}

/// Judges the URL's form alone. Only the payer can judge the address that it resolves to.
fn why_not_callable(listing: &Listing) -> Option<&'static str> {
    let resource = &listing.resource;
    if !KINDS.contains(&listing.kind.as_str()) {
        return Some("the type is neither http nor mcp");
    }
    if resource.len() > URL_BYTES_MAX {
        return Some("the URL is longer than 2048 bytes");
    }
    if resource.contains(|c: char| c.is_control() || text::is_hidden(c)) {
        return Some("the URL has control or invisible characters");
    }
    match Url::parse(resource) {
        Err(_) => Some("the URL is malformed"),
        Ok(url) if url.scheme() != "https" => Some("the URL is not https"),
        Ok(url) if url.port().is_some() => Some("the URL's port is not 443"),
        Ok(url) if urls::has_credentials(&url) => Some("the URL has credentials"),
        Ok(_) => None,
    }
}

fn name(text: &str) -> String {
    clean(text, NAME_MAX)
}

fn cleaned(text: &Option<String>, limit: usize) -> Option<String> {
    text.as_deref().map(|text| clean(text, limit))
}
