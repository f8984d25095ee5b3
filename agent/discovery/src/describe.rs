//! Everything that it takes to call one resource.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};
use stellarsight_core::text;
use stellarsight_http::{Guard, urls};
use stellarsight_rejection::{Code, Rejection};

use crate::{
    Discovery,
    how_to_call::HowToCall,
    parameters::{Parameter, Place, open},
    record::Record,
    summary::{Facts, Resource, Summary, UNTRUSTED, WORD_MAX},
    unlisted::Probe,
    verdict::Filter,
};

/// For all parameters' descriptions, choices and examples together. Those past it keep their
/// name, place, type and required flag. Some hosts drop a result of more than about 25,000 tokens.
const DETAIL_BYTES_MAX: usize = 24 * 1024;
/// For `input`, which repeats what the parameters say, and for `output`.
const DECLARATION_BYTES_MAX: usize = 8 * 1024;
const HIT_PARAMETERS_BYTES_MAX: usize = 1024;
const ICON_URL_MAX: usize = 2048;

/// The result of `describe`. Its text is cleaned and bounded.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Description {
    /// Always true.
    pub ok: bool,
    pub id: String,
    pub resource: Resource,
    #[serde(flatten)]
    pub facts: Facts,
    pub route_template: Option<String>,
    pub input: Map<String, Value>,
    pub output: Option<Map<String, Value>>,
    /// The names of the x402 extensions that the seller declares.
    pub extensions: Vec<String>,
    pub parameters: Vec<Parameter>,
    pub how_to_call: HowToCall,
    /// The Bazaar's URL, or `seller` where the URL's own 402 was read.
    pub source: String,
    pub untrusted: &'static str,
}

impl Discovery {
    /// Finds a listing, as [`find`](Self::find) does, and describes it. A URL that no Bazaar shows
    /// is asked for its own 402, under the guard.
    pub async fn describe(&self, id: &str) -> Result<Description, Rejection> {
        self.describe_under(id, self.rules.guard.clone().unwrap_or_default()).await
    }

    /// [`describe`](Self::describe) for an id that a person typed, whose own origin may be local.
    pub async fn describe_typed(&self, id: &str) -> Result<Description, Rejection> {
        let mut guard = self.rules.guard.clone().unwrap_or_default();
        if let Some(url) = urls::parse_web(id) {
            guard = guard.allowing(&url);
        }
        self.describe_under(id, guard).await
    }

    async fn describe_under(&self, id: &str, guard: Guard) -> Result<Description, Rejection> {
        let failure = match self.find(id).await {
            Ok(record) => return Ok(self.description(&record)),
            Err(failure) => failure,
        };
        // A bad request is an id that is malformed, or that several listings share.
        let Some(probe) = Probe::of(id).filter(|_| failure.code != Code::BadRequest) else {
            return Err(failure);
        };
        match probe.record(&self.http, &guard).await {
            Ok(record) => Ok(self.clone().with_guard(guard).description(&record)),
            Err(sentence) => Err(failure.and(&sentence)),
        }
    }

    /// Describes a record that is at hand.
    pub fn description(&self, record: &Record) -> Description {
        let Summary { id, resource, facts, .. } =
            Summary::of(record, &self.rules, Filter::default());
        let listing = &record.listing;
        let icon = listing.icon_url.as_deref().filter(|icon| icon.len() <= ICON_URL_MAX);
        let icon_url = icon.and_then(urls::parse_web).map(String::from);
        let mut parameters = record.parameters();
        // A URL that was asked as it stands has its path filled in already.
        parameters.retain(|it| record.is_listed || it.place != Place::Path || it.required);
        let parameters = within_budget(parameters);
        let has_template = record.route.path().split('/').any(|part| part.starts_with(':'));
        Description {
            ok: true,
            how_to_call: HowToCall::of(
                record,
                facts.listing_id.as_ref().unwrap_or(&id),
                &parameters,
            ),
            id,
            resource: Resource { icon_url, ..resource },
            route_template: has_template.then(|| record.route.path().to_owned()),
            input: input(record, &facts),
            output: output(record),
            extensions: listing.extensions.iter().map(|it| text::one_line(it, WORD_MAX)).collect(),
            facts,
            parameters,
            source: record.source.to_string(),
            untrusted: UNTRUSTED,
        }
    }
}

/// A hit's parameters. Where they are long, the optional ones lose their details first, and then all
/// their examples.
pub(crate) fn short_parameters(record: &Record) -> Option<Vec<Parameter>> {
    let cuts: [fn(&mut Parameter); 3] = [
        |_| {},
        |it| {
            if !it.required {
                (it.description, it.example, it.constraints) = (None, None, None);
            }
        },
        |it| it.example = None,
    ];
    let mut parameters = record.parameters();
    for cut in cuts {
        parameters.iter_mut().for_each(cut);
        if json_bytes(&parameters) <= HIT_PARAMETERS_BYTES_MAX {
            return Some(parameters);
        }
    }
    None
}

fn json_bytes(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(usize::MAX, |json| json.len())
}

/// Takes `bytes` from what is `left`, if they fit.
fn spend(left: &mut usize, bytes: usize) -> bool {
    left.checked_sub(bytes).map(|rest| *left = rest).is_some()
}

fn within_budget(mut parameters: Vec<Parameter>) -> Vec<Parameter> {
    let mut left = DETAIL_BYTES_MAX;
    for it in &mut parameters {
        if !spend(
            &mut left,
            json_bytes(&(&it.description, &it.choices, &it.example, &it.constraints)),
        ) {
            (it.description, it.choices, it.example, it.constraints) = (None, None, None, None);
        }
    }
    parameters
}

/// The fields that are present, cleaned, and fit.
fn declaration<const N: usize>(fields: [(&str, Value); N]) -> Map<String, Value> {
    let mut left = DECLARATION_BYTES_MAX;
    fields
        .into_iter()
        .filter_map(|(name, value)| Some((name.to_owned(), text::clean_json(&value)?)))
        .filter(|(_, value)| !value.is_null() && spend(&mut left, json_bytes(value)))
        .collect()
}

fn input(record: &Record, facts: &Facts) -> Map<String, Value> {
    let contract = &record.listing.contract;
    let is_mcp = record.listing.is_mcp();
    declaration([
        ("type", facts.kind.clone().into()),
        ("method", facts.method.clone().into()),
        ("toolName", record.tool.clone().into()),
        ("transport", record.listing.transport.clone().into()),
        ("pathParams", open(&contract.path_params)),
        ("queryParams", open(&contract.query_params)),
        ("headers", open(&contract.headers)),
        ("bodyType", contract.body_type.clone().into()),
        ("body", open(&contract.body)),
        ("example", open(&contract.example)),
        ("inputSchema", is_mcp.then(|| open(&contract.input_schema)).into()),
    ])
}

fn output(record: &Record) -> Option<Map<String, Value>> {
    let contract = &record.listing.contract;
    let output = declaration([
        ("type", contract.output_type.clone().into()),
        ("format", contract.output_format.clone().into()),
        ("example", open(&contract.output_example)),
    ]);
    (!output.is_empty()).then_some(output)
}
