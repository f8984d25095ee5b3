//! One resource as its seller describes it, checked and bounded.

use std::sync::Arc;

use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::Value;
use stellarsight_stub_wire::{Object, PaymentRequired, PaymentRequirements, ResourceInfo};
use url::{Host, Url};

// The bounds of Rail402, the strictest of the three real Bazaars.
const URL_BYTES_MAX: usize = 2048;
const DESCRIPTION_CHARS_MAX: usize = 1000;
const LABEL_BYTES_MAX: usize = 32;
const TAGS_MAX: usize = 5;
pub(crate) const OFFERS_MAX: usize = 8;
const EXTRA_BYTES_MAX: usize = 2048;
const EXTENSIONS_BYTES_MAX: usize = 32 << 10;
const EXTENSIONS_DEPTH_MAX: usize = 32;
/// A route template must stop changing within this many percent-decodings.
const TEMPLATE_DECODINGS_MAX: usize = 5;
pub(crate) const METHODS: [&str; 6] = ["GET", "HEAD", "DELETE", "POST", "PUT", "PATCH"];

/// Why a resource was not listed. The text is the code that Rail402 gives, then the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("bazaar_resource_invalid: {0}")]
    Resource(String),
    #[error("bazaar_info_invalid: {0}")]
    Info(&'static str),
    #[error("bazaar_listing_too_large: {0}")]
    TooLarge(&'static str),
    #[error("bazaar_owner_conflict: the resource is listed for another payee")]
    OwnerConflict,
    #[error("bazaar_self_payment: a payment to oneself vouches for nothing")]
    SelfPayment,
    #[error("bazaar_catalog_full: the catalogue takes no more listings")]
    CatalogueFull,
}

/// How a resource is called. With the URL, this is a listing's identity.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Call {
    Http { method: &'static str },
    Mcp { tool: String },
}

impl Call {
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Http { .. } => "http",
            Self::Mcp { .. } => "mcp",
        }
    }

    fn read(input: &Value) -> Result<Self, Refusal> {
        match input["type"].as_str() {
            Some("mcp") => match input["toolName"].as_str() {
                Some(tool) if !tool.is_empty() => Ok(Self::Mcp { tool: tool.to_owned() }),
                _ => Err(Refusal::Info("an MCP tool needs `input.toolName`")),
            },
            Some("http") | None => {
                let named = input["method"].as_str().unwrap_or("GET");
                let method = METHODS.into_iter().find(|method| method.eq_ignore_ascii_case(named));
                Ok(Self::Http { method: method.ok_or(Refusal::Info("unknown `input.method`"))? })
            }
            Some(_) => Err(Refusal::Info("`input.type` is neither `http` nor `mcp`")),
        }
    }
}

/// A resource that is ready for the catalogue.
#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    /// Its `url` is the catalogue's: origin plus route template or path, without a query.
    pub(crate) resource: ResourceInfo,
    pub(crate) call: Call,
    pub(crate) accepts: Vec<PaymentRequirements>,
    /// Shared, because generated listings differ in everything else.
    pub(crate) extensions: Arc<Object>,
    /// A demonstration record that cannot be paid.
    pub(crate) seeded: bool,
}

/// An item of the official discovery API, less its `resource`.
#[derive(Deserialize)]
struct Terms {
    accepts: Vec<PaymentRequirements>,
    extensions: Option<Object>,
    #[serde(default)]
    seeded: bool,
}

impl Listing {
    /// The listing of the resource that answers with this challenge.
    pub fn from_challenge(challenge: &PaymentRequired) -> Result<Self, Refusal> {
        let PaymentRequired { resource, accepts, extensions, .. } = challenge.clone();
        Self::new(resource, accepts, extensions.unwrap_or_default())
    }

    /// Reads an item of the discovery API, or a challenge, whose `resource` is an object.
    pub fn from_item(item: &Value) -> Result<Self, Refusal> {
        let unreadable = |error: serde_json::Error| Refusal::Resource(error.to_string());
        let terms = Terms::deserialize(item).map_err(unreadable)?;
        let mut described = item["resource"].clone();
        if described.is_string() {
            let url = std::mem::replace(&mut described, item.clone());
            described["url"] = url;
        }
        let resource = ResourceInfo::deserialize(described).map_err(unreadable)?;
        let listing = Self::new(resource, terms.accepts, terms.extensions.unwrap_or_default())?;
        Ok(Self { seeded: terms.seeded, ..listing })
    }

    /// Invalid optional metadata is dropped; anything else that is wrong is a refusal.
    pub(crate) fn new(
        resource: ResourceInfo,
        accepts: Vec<PaymentRequirements>,
        mut extensions: Object,
    ) -> Result<Self, Refusal> {
        check_offers(&accepts)?;
        extensions.retain(|_, extension| extension.is_object());
        if extensions.values().any(|extension| depth(extension) > EXTENSIONS_DEPTH_MAX) {
            return Err(Refusal::TooLarge("`extensions` nests deeper than 32 levels"));
        }
        if json_bytes(&extensions) > EXTENSIONS_BYTES_MAX {
            return Err(Refusal::TooLarge("`extensions` is over 32 KiB"));
        }
        if let Some(Value::Object(bazaar)) = extensions.get_mut("bazaar") {
            bazaar.retain(|key, value| {
                key != "routeTemplate" || value.as_str().is_some_and(is_route_template)
            });
        }
        let bazaar = extensions.get("bazaar").unwrap_or(&Value::Null);
        let call = Call::read(&bazaar["info"]["input"])?;
        let resource = ResourceInfo {
            url: catalogue_url(&resource.url, bazaar["routeTemplate"].as_str())?,
            description: resource
                .description
                .filter(|text| !text.is_empty())
                .map(|text| text.chars().take(DESCRIPTION_CHARS_MAX).collect()),
            mime_type: resource.mime_type.filter(|name| !name.is_empty() && name.len() < 256),
            service_name: resource.service_name.filter(|name| is_label(name)),
            tags: resource.tags.map(distinct_labels),
            icon_url: resource.icon_url.filter(|url| is_public_url(url)),
        };
        Ok(Self { resource, call, accepts, extensions: Arc::new(extensions), seeded: false })
    }

    /// STELLARSIGHT's id: the URL, or `url#toolName`.
    pub fn id(&self) -> String {
        match &self.call {
            Call::Http { .. } => self.resource.url.clone(),
            Call::Mcp { tool } => format!("{}#{tool}", self.resource.url),
        }
    }

    pub(crate) fn tags(&self) -> &[String] {
        self.resource.tags.as_deref().unwrap_or_default()
    }

    /// The `bazaar` extension, or null.
    pub(crate) fn bazaar(&self) -> &Value {
        self.extensions.get("bazaar").unwrap_or(&Value::Null)
    }

    /// The name and schema of each parameter, wherever the extension keeps them.
    pub(crate) fn parameters(&self) -> impl Iterator<Item = (&String, &Value)> {
        let input = &self.bazaar()["info"]["input"];
        let places = &self.bazaar()["schema"]["properties"]["input"]["properties"];
        let declared = ["pathParams", "queryParams", "body"].map(|place| &places[place]);
        [&input["inputSchema"], &input["schema"]]
            .into_iter()
            .chain(declared)
            .filter_map(|schema| schema["properties"].as_object())
            .flatten()
    }

    /// The networks of the offers, each once, in the offers' order.
    pub(crate) fn networks(&self) -> Vec<&str> {
        let mut networks = Vec::new();
        for offer in &self.accepts {
            if !networks.contains(&offer.network.as_str()) {
                networks.push(offer.network.as_str());
            }
        }
        networks
    }
}

fn check_offers(offers: &[PaymentRequirements]) -> Result<(), Refusal> {
    if offers.is_empty() || offers.iter().any(|offer| offer.atomic_amount().is_none()) {
        return Err(Refusal::Resource("`accepts` needs offers with amounts in digits".to_owned()));
    }
    if offers.len() > OFFERS_MAX {
        return Err(Refusal::TooLarge("more than 8 offers"));
    }
    if offers.iter().flat_map(|offer| &offer.extra).any(|extra| json_bytes(extra) > EXTRA_BYTES_MAX)
    {
        return Err(Refusal::TooLarge("an offer's `extra` is over 2 KiB"));
    }
    Ok(())
}

fn catalogue_url(url: &str, template: Option<&str>) -> Result<String, Refusal> {
    let invalid = |cause: &str| Refusal::Resource(format!("the URL {cause}"));
    if url.len() > URL_BYTES_MAX {
        return Err(invalid("is over 2048 bytes"));
    }
    let mut url = Url::parse(url).map_err(|_| invalid("is not absolute"))?;
    if !matches!(url.scheme(), "http" | "https" | "mcp") || has_credentials(&url) {
        return Err(invalid("must be http, https or mcp, without credentials"));
    }
    url.set_query(None);
    url.set_fragment(None);
    // A template that does not fit the path would let one resource claim another's listing.
    if let Some(template) = template.filter(|template| fits(template, url.path())) {
        url.set_path(template);
    }
    Ok(url.into())
}

fn fits(template: &str, path: &str) -> bool {
    let (wanted, given) = (template.split('/'), path.split('/'));
    wanted.clone().count() == given.clone().count()
        && wanted.zip(given).all(|(wanted, given)| wanted == given || wanted.starts_with(':'))
}

fn is_route_template(template: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_/:.-~%".contains(&byte);
    if !template.starts_with('/') || !template.bytes().all(allowed) {
        return false;
    }
    let mut text = template.to_owned();
    for _ in 0..TEMPLATE_DECODINGS_MAX {
        let decoded = percent_decode_str(&text).decode_utf8_lossy().into_owned();
        if decoded == text {
            return !text.contains("..") && !text.contains("://");
        }
        text = decoded;
    }
    false
}

fn is_label(text: &str) -> bool {
    (1..=LABEL_BYTES_MAX).contains(&text.len()) && text.bytes().all(|b| (b' '..=b'~').contains(&b))
}

fn distinct_labels(tags: Vec<String>) -> Vec<String> {
    let mut kept: Vec<String> = Vec::new();
    for tag in tags.into_iter().filter(|tag| is_label(tag)) {
        if kept.len() < TAGS_MAX && !kept.iter().any(|known| known.eq_ignore_ascii_case(&tag)) {
            kept.push(tag);
        }
    }
    kept
}

fn is_public_url(url: &str) -> bool {
    url.len() <= URL_BYTES_MAX
        && Url::parse(url).is_ok_and(|url| {
            matches!(url.scheme(), "http" | "https")
                && !has_credentials(&url)
                && matches!(url.host(), Some(Host::Domain(name))
                    if name.trim_end_matches('.').rsplit('.').next() != Some("localhost"))
        })
}

fn has_credentials(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

fn json_bytes(object: &Object) -> usize {
    serde_json::to_vec(object).map_or(usize::MAX, |json| json.len())
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
