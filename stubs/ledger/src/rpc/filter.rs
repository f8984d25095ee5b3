//! Which events a `getEvents` call asks for.

use serde::Deserialize;
use stellar_xdr::{ContractEvent, ContractEventBody, ContractId, ScVal};
use stellarsight_stub_wire::stellar::from_base64;

/// The real RPC's limit on filters, and on the contracts and the topics of each.
const CHOICES_MAX: usize = 5;
const SEGMENTS_MAX: usize = 4;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RawFilter {
    #[serde(rename = "type")]
    kinds: Option<String>,
    contract_ids: Option<Vec<String>>,
    topics: Option<Vec<Vec<String>>>,
}

/// An event passes if any one filter takes it, or if there is none.
pub(super) struct Filters(Vec<Filter>);

struct Filter {
    /// Every event of this ledger has the type `contract`.
    takes_contract_events: bool,
    contracts: Vec<ContractId>,
    patterns: Vec<Pattern>,
}

struct Pattern {
    /// `None` is `*`, which stands for any one topic.
    segments: Vec<Option<ScVal>>,
    /// A last `**` stands for any number of further topics.
    open_ended: bool,
}

/// Reads each of a few items, and says which one is bad, counting from 1.
fn read_each<R, T>(
    items: Option<Vec<R>>,
    (name, names, owner): (&str, &str, &str),
    read: impl Fn(R) -> Result<T, String>,
) -> Result<Vec<T>, String> {
    let items = items.unwrap_or_default();
    if items.len() > CHOICES_MAX {
        return Err(format!("maximum {CHOICES_MAX} {names} per {owner}"));
    }
    let numbered = items.into_iter().zip(1..);
    numbered
        .map(|(item, n)| read(item).map_err(|why| format!("{name} {n} invalid: {why}")))
        .collect()
}

fn none_or_any<T>(choices: &[T], takes: impl Fn(&T) -> bool) -> bool {
    choices.is_empty() || choices.iter().any(takes)
}

impl Filters {
    pub(super) fn read(raw: Option<Vec<RawFilter>>) -> Result<Self, String> {
        read_each(raw, ("filter", "filters", "request"), Filter::read).map(Self)
    }

    pub(super) fn take(&self, event: &ContractEvent) -> bool {
        let ContractEventBody::V0(body) = &event.body;
        none_or_any(&self.0, |filter| {
            filter.takes_contract_events
                && none_or_any(&filter.contracts, |id| event.contract_id.as_ref() == Some(id))
                && none_or_any(&filter.patterns, |pattern| pattern.matches(&body.topics))
        })
    }
}

impl Filter {
    fn read(raw: RawFilter) -> Result<Self, String> {
        let kinds: Vec<&str> = raw.kinds.iter().flat_map(|all| all.split_terminator(',')).collect();
        if !kinds.iter().all(|kind| matches!(*kind, "contract" | "system")) {
            let rule = "if set, type must be either 'system' or 'contract'";
            return Err(format!("filter type invalid: {rule}"));
        }
        let contract = |id: String| id.parse().map_err(|_| "not a C… address".to_owned());
        let naming = ("contract ID", "contract IDs", "filter");
        Ok(Self {
            takes_contract_events: none_or_any(&kinds, |kind| *kind == "contract"),
            contracts: read_each(raw.contract_ids, naming, contract)?,
            patterns: read_each(raw.topics, ("topic", "topics", "filter"), Pattern::read)?,
        })
    }
}

impl Pattern {
    fn read(mut segments: Vec<String>) -> Result<Self, String> {
        if segments.is_empty() {
            return Err("topic must have at least one segment".to_owned());
        }
        let open_ended = segments.pop_if(|last| last == "**").is_some();
        if segments.len() > SEGMENTS_MAX {
            return Err(format!("topic cannot have more than {SEGMENTS_MAX} segments"));
        }
        let read = |segment: &String| match segment.as_str() {
            "*" => Ok(None),
            "**" => Err("wildcard '**' is only allowed as the last segment"),
            value => from_base64(value).map(Some).map_err(|_| "a segment is not a base64 ScVal"),
        };
        Ok(Self { segments: segments.iter().map(read).collect::<Result<_, _>>()?, open_ended })
    }

    fn matches(&self, topics: &[ScVal]) -> bool {
        let fits = match self.open_ended {
            true => topics.len() >= self.segments.len(),
            false => topics.len() == self.segments.len(),
        };
        let mut pairs = self.segments.iter().zip(topics);
        fits && pairs.all(|(wanted, topic)| wanted.as_ref().is_none_or(|wanted| wanted == topic))
    }
}
