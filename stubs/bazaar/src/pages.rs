//! The three reads of the discovery API: a page of the list, a page of a search, one listing.

use std::cmp::Reverse;

use axum::http::StatusCode;
use serde_json::{Value, json};
use stellarsight_stub_wire::X402_VERSION;

use crate::{
    catalogue::{Catalogue, State},
    cursor::Cursor,
    dialect::{Dialect, Problem},
    filter::Filter,
    index::query_terms,
    item::{Item, iso, merge},
    params::{ListRequest, SearchRequest},
    rank::Ranking,
};

pub(crate) fn list(
    catalogue: &Catalogue,
    request: &ListRequest,
    dialect: Dialect,
    now_ms: i64,
) -> Value {
    let ListRequest { filter, limit, offset, as_of_ms } = request;
    let as_of_ms = as_of_ms.unwrap_or(now_ms);
    let sieve = filter.compile(&catalogue.names);
    let known = catalogue.entries.partition_point(|entry| entry.first_seen_ms <= as_of_ms);
    let mut rows: Vec<usize> = (0..known)
        .filter(|&row| catalogue.summaries[row].state == State::Published)
        .filter(|&row| sieve.passes(&catalogue.summaries[row].facets))
        .collect();
    let total = rows.len();
    let page = (*offset).min(total)..(offset + limit).min(total);
    if dialect == Dialect::Stellarsight && !page.is_empty() {
        let last_seen_first = |&row: &usize| {
            let listing = &catalogue.entries[row].listing;
            (Reverse(catalogue.summaries[row].last_seen_ms), &listing.resource.url, &listing.call)
        };
        rows.select_nth_unstable_by_key(page.start, last_seen_first);
        rows[page.start..].select_nth_unstable_by_key(page.len() - 1, last_seen_first);
        rows[page.clone()].sort_unstable_by_key(last_seen_first);
    }
    let items = rows[page].iter().map(|&row| Item::new(catalogue, row, &sieve, dialect).to_json());
    let place = json!({ "limit": limit, "offset": offset, "total": total });
    let mut page = json!({ "x402Version": X402_VERSION, "items": null, "pagination": place });
    page["items"] = items.collect();
    if dialect.has_stellarsight() {
        merge(&mut page, place);
    }
    if dialect.has_rail402() {
        page["pagination"]["asOf"] = iso(as_of_ms).into();
    }
    page
}

pub(crate) fn search(
    catalogue: &mut Catalogue,
    request: &SearchRequest,
    dialect: Dialect,
    now_ms: i64,
) -> Result<Value, Problem> {
    catalogue.update_index();
    let start = Cursor { offset: 0, started_ms: now_ms, revision: catalogue.revision };
    let cursor = Cursor::of(request, start, dialect)?;
    let terms = query_terms(&request.query);
    let ranking = Ranking {
        catalogue,
        terms: (!request.query.is_empty()).then_some(&terms),
        named: if dialect == Dialect::Blended {
            catalogue.rows_named(&request.query)
        } else {
            Vec::new()
        },
        with_merit: dialect != Dialect::Rail402,
        now_ms: cursor.started_ms,
    };
    let sieve = request.filter.compile(&catalogue.names);
    let end = cursor.offset.saturating_add(request.limit);
    let (best, total) = ranking.best(&sieve, end);
    let hit = |&row: &usize| {
        let mut item = Item::new(catalogue, row, &sieve, dialect).to_json();
        if dialect.has_stellarsight() {
            let (score, explanation) = ranking.explain(row);
            item["_score"] = score.into();
            item["_explain"] = explanation;
        }
        item
    };
    let hits: Vec<Value> = best.iter().skip(cursor.offset).map(hit).collect();
    let next = (end < total).then(|| Cursor { offset: end, ..cursor }.seal(request));
    let limit = if dialect == Dialect::Stellarsight { request.limit } else { hits.len() };
    let mut page = json!({
        "x402Version": X402_VERSION,
        "resources": null,
        "partialResults": next.is_some() && dialect != Dialect::Rail402,
        "pagination": { "limit": limit, "cursor": next },
    });
    page["resources"] = hits.into();
    if dialect.has_stellarsight() {
        page["total"] = total.into();
        page["items"] = page["resources"].clone();
    }
    if dialect.has_rail402() {
        page["rail402"] = json!({
            "method": "lexical", "queryEmbedding": "disabled", "recognised": [],
            "revision": catalogue.revision,
        });
    }
    Ok(page)
}

/// One listing in any state, with the offers of the network that its id stands for.
/// A listing by its Rail402 id or, where items also show an `id` of their own, by that.
pub(crate) fn listing(catalogue: &Catalogue, id: &str, dialect: Dialect) -> Result<Value, Problem> {
    let uuid = catalogue.uuid_named(id).filter(|_| dialect.has_stellarsight());
    let Some((row, network)) = catalogue.find(uuid.as_deref().unwrap_or(id)) else {
        let reason = "No listing has this id.";
        return Err(Problem::new(StatusCode::NOT_FOUND, "discovery_listing_not_found", reason));
    };
    let on_network = Filter { network: Some(network.to_owned()), ..Filter::default() };
    let sieve = on_network.compile(&catalogue.names);
    let mut item = Item::new(catalogue, row, &sieve, dialect).to_json();
    item["state"] = json!(catalogue.summaries[row].state);
    Ok(item)
}
