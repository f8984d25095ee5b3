//! A listing that the agent can name: it has a sound URL and an id.

use std::sync::Arc;

use http::Method;
use stellarsight_core::{Listed, Network, Scheme, text};
use url::Url;

use crate::listing::{Listing, placeholder};

/// What browsers and the hosted endpoint accept.
const URL_BYTES_MAX: usize = 2048;
/// MCP's own bound on a tool's name.
const TOOL_NAME_MAX: usize = 128;
pub(crate) const ID_BYTES_MAX: usize = URL_BYTES_MAX + 1 + TOOL_NAME_MAX;

const METHODS: [Method; 6] =
    [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];

/// The method of this exact name, among those that a listing may declare.
pub(crate) fn method_named(name: &str) -> Option<Method> {
    METHODS.into_iter().find(|method| method == name)
}

/// A listing, and the Bazaar that it came from.
#[derive(Debug, Clone)]
pub struct Record {
    pub(crate) listing: Listing,
    pub(crate) id: String,
    /// As listed, without a fragment.
    pub(crate) url: Url,
    /// `url` with the route template as its path, where that fits.
    pub(crate) route: Url,
    pub(crate) tool: Option<String>,
    pub(crate) source: Arc<str>,
    /// False where the seller's own 402 stands in for a listing, which is then paid by URL.
    pub(crate) is_listed: bool,
}

impl Record {
    /// `None` where the URL or the tool's name could not be shown and handed back unchanged.
    pub fn new(listing: Listing, source: Arc<str>) -> Option<Self> {
        let mut url = Url::parse(&listing.resource).ok()?;
        let named = || listing.tool_name.as_deref().or(url.fragment());
        let tool = listing.is_mcp().then(named).flatten().map(str::to_owned);
        url.set_fragment(None);
        let is_showable = |name: &String| text::one_line(name, TOOL_NAME_MAX) == *name;
        if !is_token(url.as_str(), URL_BYTES_MAX) || !tool.iter().all(is_showable) {
            return None;
        }
        let route = route(&url, listing.route_template.as_deref());
        let mut record =
            Self { id: String::new(), listing, url, route, tool, source, is_listed: true };
        record.id = record.listed_id().map_or_else(|| record.id_at(&record.url), str::to_owned);
        Some(record)
    }

    /// What `describe` and `pay` take: the Bazaar's id, else `url`, `url#tool` or `url#POST`.
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn listing(&self) -> &Listing {
        &self.listing
    }

    /// The listed terms on a network. A payment for this record must keep to one of them.
    pub fn terms(&self, network: Network) -> Vec<Listed> {
        let offers = self.listing.offers.iter();
        offers
            .filter(|offer| offer.network == network.id() && offer.scheme.parse::<Scheme>().is_ok())
            .filter_map(|offer| {
                let amount = offer.amount.parse().ok()?;
                Some(Listed::new(&offer.pay_to, &offer.asset, amount))
            })
            .collect()
    }

    /// The declared method. Without one, POST if the listing has a body or is a tool, else GET.
    pub fn method(&self) -> Method {
        let contract = &self.listing.contract;
        let posts =
            self.listing.is_mcp() || contract.body.is_some() || contract.body_type.is_some();
        let declared = self.listing.method.as_deref().and_then(method_named);
        declared.unwrap_or(if posts { Method::POST } else { Method::GET })
    }

    /// Rail402's UUID, where the Bazaar has no other id to look the record up by.
    pub(crate) fn uuid(&self, network: Network) -> Option<&str> {
        let uuid = self.listing.listing_id(network.id());
        uuid.filter(|uuid| self.listing.id.is_none() && is_uuid(uuid))
    }

    pub(crate) fn is_offered_on(&self, network: &str) -> bool {
        self.listing.offers.iter().any(|offer| offer.network == network)
    }

    /// Equal for two rows that list the same thing, in whichever dialects. A row that a wallet on
    /// `network` cannot pay differs from one that it can, so that it never hides it.
    pub(crate) fn key(&self, network: Network) -> String {
        format!("{} {}", self.id_at(&self.route), self.is_offered_on(network.id()))
    }

    fn id_at(&self, url: &Url) -> String {
        match (&self.tool, self.method()) {
            (Some(tool), _) => format!("{url}#{tool}"),
            (None, Method::GET) => url.to_string(),
            (None, method) => format!("{url}#{method}"),
        }
    }

    /// The Bazaar's own id, unless it passes the row off as another host's.
    fn listed_id(&self) -> Option<&str> {
        let id = self.listing.id.as_deref().filter(|id| is_token(id, ID_BYTES_MAX))?;
        let is_foreign = |claimed: Url| claimed.authority() != self.url.authority();
        (id == self.url.as_str() || !Url::parse(id).is_ok_and(is_foreign)).then_some(id)
    }
}

fn is_token(text: &str, bytes_max: usize) -> bool {
    text.len() <= bytes_max && text.bytes().all(|byte| byte.is_ascii_graphic())
}

/// Whether a text has the form of Rail402's listing ids, and so is safe in a path.
pub fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
}

/// STELLARSIGHT lists the URL that someone once paid, and the template beside it. A template that
/// does not fit that URL is ignored, since it would send the call somewhere else.
fn route(url: &Url, template: Option<&str>) -> Url {
    let fits = |template: &&str| {
        let (pattern, path) = (template.split('/'), url.path().split('/'));
        template.len() <= URL_BYTES_MAX
            && pattern.clone().count() == path.clone().count()
            && pattern.zip(path).all(|(part, actual)| part == actual || placeholder(part).is_some())
    };
    let mut route = url.clone();
    if let Some(template) = template.filter(|template| template.starts_with('/')).filter(fits) {
        route.set_path(template);
    }
    route
}
