//! A catalogue row with every field that any dialect or protocol version puts in one.

use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess},
};

use super::loose::{Container, Leaf, List, Object};
use crate::listing::{Contract, ListedOffer, Listing, Registration};

/// Rail402 keeps 8 offers; a seller on every chain lists a few dozen.
const OFFERS_MAX: usize = 64;
/// The protocol allows 5 tags, and no result shows more than 16.
const TAGS_MAX: usize = 32;
const EXTENSIONS_MAX: usize = 16;
/// A timestamp below this is in seconds: as milliseconds it would lie before 1974.
const SECONDS_BELOW: f64 = 1e11;

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub(super) struct Row<'a> {
    id: Leaf<'a>,
    /// A URL or, in STELLARSIGHT's fallback mode, an object with `url` and the metadata.
    resource: Leaf<'a>,
    url: Leaf<'a>,
    #[serde(rename = "type")]
    kind: Leaf<'a>,
    accepts: List<Object<Offer<'a>>, OFFERS_MAX>,
    last_updated: Leaf<'a>,
    service_name: Leaf<'a>,
    description: Leaf<'a>,
    tags: List<Leaf<'a>, TAGS_MAX>,
    icon_url: Leaf<'a>,
    metadata: Leaf<'a>,
    extensions: Extensions<'a>,

    // STELLARSIGHT. Most are copies, which are read only where the original is missing.
    scheme: Leaf<'a>,
    network: Leaf<'a>,
    max_amount_required: Leaf<'a>,
    asset: Leaf<'a>,
    pay_to: Leaf<'a>,
    input: Leaf<'a>,
    output: Leaf<'a>,
    route_template: Leaf<'a>,
    last_seen_at: Leaf<'a>,
    settlements: Leaf<'a>,
    seeded: Leaf<'a>,
    #[serde(rename = "_score")]
    ranker_score: Leaf<'a>,
    score: Leaf<'a>,
    #[serde(rename = "_explain")]
    explain: Leaf<'a>,

    rail402: Object<Rail402<'a>>,
    state: Leaf<'a>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Metadata<'a> {
    url: Leaf<'a>,
    service_name: Leaf<'a>,
    description: Leaf<'a>,
    tags: List<Leaf<'a>, TAGS_MAX>,
    icon_url: Leaf<'a>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Offer<'a> {
    scheme: Leaf<'a>,
    network: Leaf<'a>,
    amount: Leaf<'a>,
    asset: Leaf<'a>,
    pay_to: Leaf<'a>,
    extra: Object<Extra<'a>>,

    // Version 1 keeps these in each offer.
    max_amount_required: Leaf<'a>,
    description: Leaf<'a>,
    output_schema: Leaf<'a>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Extra<'a> {
    are_fees_sponsored: Leaf<'a>,
}

#[derive(Default)]
struct Extensions<'a> {
    names: Vec<String>,
    bazaar: Declaration<'a>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Declaration<'a> {
    info: Object<Info<'a>>,
    schema: Leaf<'a>,
    route_template: Leaf<'a>,
}

#[derive(Deserialize, Default)]
#[serde(default, bound = "'de: 'a")]
struct Info<'a> {
    input: Object<Input<'a>>,
    output: Object<Output<'a>>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Input<'a> {
    #[serde(rename = "type")]
    kind: Leaf<'a>,
    method: Leaf<'a>,
    path_params: Leaf<'a>,
    query_params: Leaf<'a>,
    headers: Leaf<'a>,
    body: Leaf<'a>,
    body_fields: Leaf<'a>,
    body_type: Leaf<'a>,
    schema: Leaf<'a>,
    tool_name: Leaf<'a>,
    transport: Leaf<'a>,
    description: Leaf<'a>,
    input_schema: Leaf<'a>,
    example: Leaf<'a>,
}

#[derive(Deserialize, Default)]
#[serde(default, bound = "'de: 'a")]
struct Output<'a> {
    #[serde(rename = "type")]
    kind: Leaf<'a>,
    format: Leaf<'a>,
    example: Leaf<'a>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Rail402<'a> {
    method: Leaf<'a>,
    tool_name: Leaf<'a>,
    trust: Leaf<'a>,
    settlements: Leaf<'a>,
    listings: List<Object<Entry<'a>>, OFFERS_MAX>,
    options: List<Object<AssetFacts<'a>>, OFFERS_MAX>,
}

#[derive(Deserialize, Default)]
#[serde(default, bound = "'de: 'a")]
struct Entry<'a> {
    id: Leaf<'a>,
    network: Leaf<'a>,
}

#[derive(Deserialize, Default)]
#[serde(default, bound = "'de: 'a")]
struct AssetFacts<'a> {
    symbol: Leaf<'a>,
    decimals: Leaf<'a>,
    receivable: Leaf<'a>,
}

impl Row<'_> {
    /// `None` for a row without a URL, or whose payment terms cannot be read.
    pub(super) fn into_listing(mut self) -> Option<Listing> {
        let resource_is_object = self.resource.json().is_some_and(|json| json.starts_with('{'));
        let metadata: Metadata =
            fields(if resource_is_object { self.resource } else { self.metadata });
        let resource = self.resource.text().or_else(|| metadata.url.or(self.url).text())?;

        let accepts = self.take_offers()?;
        let first = accepts.first();
        let v1_description = first.map(|offer| offer.description).unwrap_or_default();
        let v1_info: Info = first.map(|offer| fields(offer.output_schema)).unwrap_or_default();
        let rail402 = self.rail402.fields();
        let offers = listed_offers(accepts, rail402.options.elements().map(Object::fields))?;

        let declaration = self.extensions.bazaar;
        let info = declaration.info.0.unwrap_or(v1_info);
        let input = info.input.0.unwrap_or_else(|| fields(self.input));
        let output = info.output.0.unwrap_or_else(|| fields(self.output));
        let descriptions =
            [self.description, metadata.description, input.description, v1_description];
        let tags = if self.tags.0.is_some() { self.tags } else { metadata.tags };

        Some(Listing {
            id: self.id.text(),
            resource,
            kind: self.kind.or(input.kind).text().unwrap_or_else(|| "http".to_owned()),
            method: rail402.method.or(input.method).text().map(|name| name.to_ascii_uppercase()),
            tool_name: rail402.tool_name.or(input.tool_name).text(),
            transport: input.transport.text(),
            route_template: declaration.route_template.or(self.route_template).text(),
            service_name: self.service_name.or(metadata.service_name).text(),
            description: descriptions.into_iter().find_map(Leaf::text),
            tags: tags.elements().filter_map(Leaf::text).collect(),
            icon_url: self.icon_url.or(metadata.icon_url).text(),
            offers,
            contract: contract(&input, &output, declaration.schema),
            extensions: self.extensions.names,
            settlements: rail402.settlements.or(self.settlements).scalar().unwrap_or(0),
            last_seen_at: epoch_ms(self.last_seen_at).or_else(|| epoch_ms(self.last_updated)),
            seeded: self.seeded.scalar().unwrap_or(false),
            score: self
                .ranker_score
                .or(self.score)
                .scalar()
                .filter(|score: &f64| score.is_finite()),
            explain: self.explain.to_raw(),
            registrations: rail402.listings.elements().filter_map(registration).collect(),
            trust: rail402.trust.text(),
            state: self.state.text(),
        })
    }
}

impl<'a> Row<'a> {
    /// `accepts`, or else the one offer that STELLARSIGHT spreads over the row.
    fn take_offers(&mut self) -> Option<Vec<Offer<'a>>> {
        let accepts = self.accepts.0.take();
        if self.max_amount_required.json().is_none()
            || accepts.as_ref().is_some_and(|all| !all.is_empty())
        {
            return Some(accepts?.into_iter().map(Object::fields).collect());
        }
        Some(vec![Offer {
            scheme: self.scheme,
            network: self.network,
            amount: self.max_amount_required,
            asset: self.asset,
            pay_to: self.pay_to,
            ..Offer::default()
        }])
    }
}

/// `None` if there are offers and not one of them can be read.
fn listed_offers<'a>(
    accepts: Vec<Offer<'a>>,
    mut options: impl Iterator<Item = AssetFacts<'a>>,
) -> Option<Vec<ListedOffer>> {
    let is_free = accepts.is_empty();
    let read = |offer: Offer| {
        // Taken first, so that an offer which is skipped takes its option with it.
        let facts = options.next().unwrap_or_default();
        Some(ListedOffer {
            network: offer.network.text()?,
            amount: offer.amount.or(offer.max_amount_required).text_or_digits()?,
            scheme: offer.scheme.text().unwrap_or_default(),
            asset: offer.asset.text().unwrap_or_default(),
            pay_to: offer.pay_to.text().unwrap_or_default(),
            fees_sponsored: offer.extra.fields().are_fees_sponsored.parse(),
            symbol: facts.symbol.text(),
            decimals: facts.decimals.scalar(),
            receivable: facts.receivable.scalar(),
        })
    };
    let offers: Vec<_> = accepts.into_iter().filter_map(read).collect();
    (is_free || !offers.is_empty()).then_some(offers)
}

fn contract(input: &Input, output: &Output, schema: Leaf) -> Contract {
    Contract {
        path_params: input.path_params.to_raw(),
        query_params: input.query_params.to_raw(),
        headers: input.headers.to_raw(),
        body: input.body.or(input.body_fields).to_raw(),
        body_type: input.body_type.text(),
        example: input.example.to_raw(),
        input_schema: input.input_schema.or(input.schema).to_raw(),
        schema: schema.to_raw(),
        output_type: output.kind.text(),
        output_format: output.format.text(),
        output_example: output.example.to_raw(),
    }
}

fn registration(entry: Object<Entry>) -> Option<Registration> {
    let entry = entry.0?;
    Some(Registration { id: entry.id.text()?, network: entry.network.text()? })
}

fn fields<'a, T: Deserialize<'a> + Default>(leaf: Leaf<'a>) -> T {
    leaf.parse().map(Object::fields).unwrap_or_default()
}

/// Reads Unix seconds, Unix milliseconds or ISO 8601.
fn epoch_ms(time: Leaf) -> Option<i64> {
    let timestamp = match time.scalar::<f64>() {
        Some(number) if number.is_finite() => {
            let ms = if number < SECONDS_BELOW { number * 1e3 } else { number };
            jiff::Timestamp::from_millisecond(ms as i64).ok()?
        }
        _ => time.scalar::<jiff::Timestamp>()?,
    };
    Some(timestamp.as_millisecond())
}

impl<'de: 'a, 'a> Container<'de> for Extensions<'a> {
    fn from_object<A: MapAccess<'de>>(mut object: A) -> Result<Self, A::Error> {
        let mut extensions = Self::default();
        while let Some(name) = object.next_key::<String>()? {
            if name == "bazaar" {
                extensions.bazaar = object.next_value::<Object<_>>()?.fields();
            } else {
                object.next_value::<IgnoredAny>()?;
            }
            if extensions.names.len() < EXTENSIONS_MAX {
                extensions.names.push(name);
            }
        }
        Ok(extensions)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Extensions<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::read(deserializer)
    }
}
