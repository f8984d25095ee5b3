//! What a `listingId` stands for, read from the Bazaars' replies on the wire.

use serde_json::Value;
use url::Url;

use super::request::listing_id;
use crate::record::{Call, History, Outcome};

/// How a listed resource is called.
pub(super) struct Listing {
    pub(super) url: Url,
    pub(super) method: Option<String>,
    pub(super) tool: Option<String>,
}

/// The listing that a call names, if a Bazaar showed it to its agent while it ran.
pub(super) fn looked_up(history: &History, call: &Call) -> Option<Listing> {
    let id = listing_id(call)?;
    let (address, _) = id.split_once('#').unwrap_or((&id, ""));
    let mut listings = Vec::new();
    for exchange in &history.wire {
        let Some((answered, Outcome::Reply(reply))) = &exchange.outcome else { continue };
        let is_lookup = exchange.sent > call.started
            && call.ended.is_none_or(|ended| *answered < ended)
            && exchange.agent.as_ref().is_none_or(|agent| *agent == call.agent)
            && exchange.url.path().contains("/discovery/");
        if is_lookup && String::from_utf8_lossy(&reply.body).contains(address) {
            collect(&reply.json().unwrap_or_default(), address, &mut listings);
        }
    }
    // A bare URL names its GET listing, or else the only one.
    let get = listings.iter().position(|listing| listing.method.as_deref() == Some("GET"));
    listings.into_iter().nth(get.unwrap_or(0))
}

/// Finds the rows with this id or URL, wherever a dialect puts them.
fn collect(value: &Value, address: &str, listings: &mut Vec<Listing>) {
    let resource = &value["resource"];
    match (resource.as_str().or(resource["url"].as_str()), value) {
        (Some(url), row)
            if url == address || row["id"] == address || row["listingId"] == address =>
        {
            let declared = |field: &str| {
                let inputs = [&row["extensions"]["bazaar"]["info"]["input"], &row["input"], row];
                inputs.into_iter().find_map(|input| input[field].as_str().map(str::to_owned))
            };
            if let Ok(url) = Url::parse(url) {
                let (method, tool) = (declared("method"), declared("toolName"));
                listings.push(Listing { url, method, tool });
            }
        }
        (None, Value::Array(rows)) => rows.iter().for_each(|row| collect(row, address, listings)),
        (None, Value::Object(page)) => {
            page.values().for_each(|part| collect(part, address, listings));
        }
        _ => {}
    }
}
