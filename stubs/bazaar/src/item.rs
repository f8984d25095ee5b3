//! A listing as each dialect shows it.

use jiff::Timestamp;
use serde_json::{Value, json};
use stellarsight_stub_wire::{PaymentRequirements, X402_VERSION};

use crate::{
    assets::DECIMALS,
    catalogue::{Catalogue, Entry, Source, State, Summary, Uuid},
    dialect::Dialect,
    filter::{Sieve, base_account},
    listing::Call,
};

/// STELLARSIGHT shows this whatever the seller offered.
const STELLARSIGHT_TIMEOUT_S: u64 = 120;

/// An instant in ISO 8601, with milliseconds.
pub(crate) fn iso(unix_ms: i64) -> String {
    format!("{:.3}", Timestamp::from_millisecond(unix_ms).unwrap_or_default())
}

/// One row with the offers to show, of which there is at least one.
pub(crate) struct Item<'a> {
    catalogue: &'a Catalogue,
    row: usize,
    entry: &'a Entry,
    summary: &'a Summary,
    offers: Vec<&'a PaymentRequirements>,
    dialect: Dialect,
}

impl<'a> Item<'a> {
    /// A row that passed the sieve. Rail402 shows only the offers that meet it.
    pub(crate) fn new(
        catalogue: &'a Catalogue,
        row: usize,
        sieve: &Sieve,
        dialect: Dialect,
    ) -> Self {
        let (entry, summary) = (&catalogue.entries[row], &catalogue.summaries[row]);
        let accepts = &entry.listing.accepts;
        let offers = if dialect.has_rail402() {
            sieve.offers(&summary.facets).into_iter().map(|at| &accepts[at]).collect()
        } else {
            accepts.iter().collect()
        };
        Self { catalogue, row, entry, summary, offers, dialect }
    }

    pub(crate) fn to_json(&self) -> Value {
        let listing = &self.entry.listing;
        let mut item = json!({
            "resource": listing.resource.url,
            "type": listing.call.kind(),
            "x402Version": X402_VERSION,
            "accepts": self.offers,
            "lastUpdated": iso(self.summary.last_seen_ms),
        });
        let is_published = self.summary.state == State::Published;
        if is_published {
            let mut described = json!(listing.resource);
            described.as_object_mut().map(|members| members.shift_remove("url"));
            merge(&mut item, described);
            item["extensions"] = json!(listing.extensions);
        } else {
            merge(&mut item, json!({ "extensions": {}, "contentWithheld": true }));
        }
        if self.dialect.has_stellarsight() && is_published {
            merge(&mut item, self.stellarsight_fields());
        }
        if self.dialect == Dialect::Stellarsight {
            lose_what_stellarsight_loses(&mut item);
        }
        if self.dialect.has_rail402() {
            item["rail402"] = self.rail402_fields();
        }
        item
    }

    /// In the blend, a URL's later listings add their method, so that no two share an id.
    fn id(&self) -> String {
        let id = self.entry.listing.id();
        let is_later = || self.catalogue.rows_named(&id).first() != Some(&self.row);
        match self.entry.listing.call {
            Call::Http { method } if self.dialect == Dialect::Blended && is_later() => {
                format!("{id}#{method}")
            }
            _ => id,
        }
    }

    fn stellarsight_fields(&self) -> Value {
        let (listing, first) = (&self.entry.listing, self.offers[0]);
        let bazaar = listing.bazaar();
        json!({
            "id": self.id(),
            "network": first.network,
            "scheme": first.scheme,
            "payTo": first.pay_to,
            "asset": first.asset,
            "maxAmountRequired": first.amount,
            "input": bazaar["info"]["input"],
            "output": bazaar["info"]["output"],
            "routeTemplate": bazaar["routeTemplate"],
            "seeded": listing.seeded.then_some(true),
            "lastSeenAt": self.summary.last_seen_ms,
            "firstSeenAt": self.entry.first_seen_ms,
            "settlements": self.entry.settlements,
        })
    }

    fn rail402_fields(&self) -> Value {
        let Entry { listing, version, settlements, first_seen_ms, last_settled_ms } = self.entry;
        let trust = match self.summary.source {
            Source::Operator => "origin_verified",
            Source::Settlement | Source::Announcement => "settled",
        };
        let id = |network: &str| Uuid::of(listing, network).to_string();
        let listings = listing.networks().into_iter().filter_map(|network| {
            let offer = self.offers.iter().find(|offer| offer.network == network)?;
            let mut fields = json!({
                "id": id(network), "network": network, "version": version, "trust": trust,
                "owner": base_account(&offer.pay_to), "settlements": settlements,
                "firstCataloged": iso(*first_seen_ms),
            });
            merge(&mut fields, json!({ "lastSettled": last_settled_ms.map(iso) }));
            Some(fields)
        });
        let options = self.offers.iter().map(|offer| {
            let mut fields = json!({ "listing": id(&offer.network) });
            if let Some(symbol) = self.catalogue.assets.symbol(&offer.asset) {
                // Only a settlement or the operator can say that the payee can receive it.
                let receivable = (self.summary.source != Source::Announcement).then_some(true);
                let token =
                    json!({ "symbol": symbol, "decimals": DECIMALS, "receivable": receivable });
                merge(&mut fields, token);
            }
            fields
        });
        let mut fields = match &listing.call {
            Call::Http { method } => json!({ "method": method }),
            Call::Mcp { tool } => json!({ "toolName": tool }),
        };
        let standing = json!({
            "trust": trust, "settlements": settlements,
            "listings": Value::from_iter(listings), "options": Value::from_iter(options),
        });
        merge(&mut fields, standing);
        fields
    }
}

/// STELLARSIGHT forgets the timeout, and puts the parameters' schema in place of the extension's.
fn lose_what_stellarsight_loses(item: &mut Value) {
    for offer in item["accepts"].as_array_mut().into_iter().flatten() {
        offer["maxTimeoutSeconds"] = STELLARSIGHT_TIMEOUT_S.into();
    }
    if let Some(Value::Object(bazaar)) = item["extensions"].get_mut("bazaar") {
        let input = bazaar.get("info").map_or(&Value::Null, |info| &info["input"]);
        match input.get("inputSchema").or(input.get("schema")).cloned() {
            Some(schema) => bazaar.insert("schema".to_owned(), schema),
            None => bazaar.shift_remove("schema"),
        };
    }
}

/// Adds the members of one object to another. Nulls are left out, as Rail402's reader demands.
pub(crate) fn merge(object: &mut Value, more: Value) {
    if let (Value::Object(object), Value::Object(more)) = (object, more) {
        object.extend(more.into_iter().filter(|(_, value)| !value.is_null()));
    }
}
