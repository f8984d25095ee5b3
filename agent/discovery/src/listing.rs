//! What a Bazaar says about a resource, in one form for all dialects.
//!
//! Everything here is as the Bazaar sent it: not cleaned, not bounded and not checked. Schemas and
//! examples stay raw JSON, so that a caller pays only for the ones that it opens.

use serde::Deserialize;
use serde_json::value::RawValue;

/// One answer of `/discovery/search` or `/discovery/resources`.
#[derive(Debug, Default)]
pub struct Page {
    /// The rows in the Bazaar's order; `None` stands for one that could not be read.
    pub rows: Vec<Option<Listing>>,
    /// Where the next page of a search starts.
    pub cursor: Option<String>,
    /// Whether the answer has a `pagination` object at all; the official dialect may omit it.
    pub paginated: bool,
    /// `partialResults` as sent. Each dialect means something else by it.
    pub partial: bool,
    /// How many rows match in all.
    pub total: Option<usize>,
    /// Rail402's token that pins the order of a list from page to page.
    pub as_of: Option<String>,
    /// Whether the envelope has Rail402's object.
    pub rail402: bool,
    /// Whether the envelope has STELLARSIGHT's top-level `total`.
    pub stellarsight: bool,
    /// How Rail402 ranked the search: `hybrid`, `lexical` or `filter`.
    pub method: Option<String>,
}

impl Page {
    /// The rows that could be read.
    pub fn listings(&self) -> impl Iterator<Item = &Listing> {
        self.rows.iter().flatten()
    }

    /// Whether matches are missing that no further page will bring.
    ///
    /// STELLARSIGHT and the official dialect also say `partialResults` of a page that merely has
    /// a successor.
    pub fn is_incomplete(&self) -> bool {
        let ranking_was_cut = self.rail402 && !self.stellarsight;
        self.partial && (ranking_was_cut || self.cursor.is_none())
    }
}

/// One paid HTTP resource or MCP tool.
#[derive(Debug, Clone, Default)]
pub struct Listing {
    /// STELLARSIGHT's id for the row.
    pub id: Option<String>,
    /// The URL, which may hold `:name` segments.
    pub resource: String,
    /// `http` or `mcp`, unless the Bazaar knows of something else.
    pub kind: String,
    /// The declared HTTP method, in upper case.
    pub method: Option<String>,
    pub tool_name: Option<String>,
    /// The declared MCP transport.
    pub transport: Option<String>,
    /// The URL's path with `:name` segments.
    pub route_template: Option<String>,
    pub service_name: Option<String>,
    pub description: Option<String>,
    pub tags: Vec<String>,
    pub icon_url: Option<String>,
    pub offers: Vec<ListedOffer>,
    pub contract: Contract,
    /// The names of the x402 extensions that the seller declares.
    pub extensions: Vec<String>,
    pub settlements: u64,
    /// Milliseconds since the Unix epoch.
    pub last_seen_at: Option<i64>,
    /// Marks STELLARSIGHT's demo records, behind which there is no seller.
    pub seeded: bool,
    pub score: Option<f64>,
    /// STELLARSIGHT's breakdown of the score.
    pub explain: Option<Box<RawValue>>,
    /// Rail402's ids, one for each network.
    pub registrations: Vec<Registration>,
    /// How far Rail402 verified the seller.
    pub trust: Option<String>,
    /// `pending`, `published` or `quarantined`, in Rail402's answer for one id.
    pub state: Option<String>,
}

impl Listing {
    /// Rail402's id for this resource on a CAIP-2 network.
    pub fn listing_id(&self, network: &str) -> Option<&str> {
        let registration = self.registrations.iter().find(|entry| entry.network == network)?;
        Some(&registration.id)
    }

    /// The `:name` segments of the route template, or of the URL where there is none.
    pub fn path_parameters(&self) -> Vec<&str> {
        let route = self.route_template.as_deref().unwrap_or(&self.resource);
        let path = route.split(['?', '#']).next().unwrap_or_default();
        path.split('/').filter_map(placeholder).collect()
    }

    pub fn is_mcp(&self) -> bool {
        self.kind == "mcp"
    }
}

/// The name in a `:name` path segment.
pub(crate) fn placeholder(segment: &str) -> Option<&str> {
    let name = segment.strip_prefix(':')?;
    let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    (!name.is_empty() && name.bytes().all(is_name_byte)).then_some(name)
}

/// A price as listed. It is a hint: only the seller's live challenge is ever signed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ListedOffer {
    pub scheme: String,
    pub network: String,
    /// Atomic units, if the Bazaar is right.
    pub amount: String,
    pub asset: String,
    pub pay_to: String,
    pub fees_sponsored: Option<bool>,
    /// What Rail402 read from the asset's contract.
    pub symbol: Option<String>,
    pub decimals: Option<u32>,
    /// Whether Rail402 found that the payee can hold the asset.
    pub receivable: Option<bool>,
}

/// A resource's entry in Rail402's catalogue for one network.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Registration {
    pub id: String,
    pub network: String,
}

/// How to call a resource and what it answers.
#[derive(Debug, Clone, Default)]
pub struct Contract {
    /// Example values by name.
    pub path_params: Option<Box<RawValue>>,
    /// Example values by name.
    pub query_params: Option<Box<RawValue>>,
    /// Example values by name.
    pub headers: Option<Box<RawValue>>,
    /// An example of the body.
    pub body: Option<Box<RawValue>>,
    /// `json`, `form-data` or `text`.
    pub body_type: Option<String>,
    /// An example of an MCP tool's arguments.
    pub example: Option<Box<RawValue>>,
    /// The schema of the parameters themselves: `input.inputSchema`, or STELLARSIGHT's
    /// `input.schema`.
    pub input_schema: Option<Box<RawValue>>,
    /// `bazaar.schema`: the schema of the whole declaration or, from STELLARSIGHT, of the
    /// parameters.
    pub schema: Option<Box<RawValue>>,
    pub output_type: Option<String>,
    pub output_format: Option<String>,
    pub output_example: Option<Box<RawValue>>,
}

impl Contract {
    /// `bazaar.schema.properties`.
    pub fn schema_properties(&self) -> Option<&RawValue> {
        #[derive(Deserialize)]
        struct Schema<'a> {
            #[serde(borrow)]
            properties: Option<&'a RawValue>,
        }
        let schema = self.schema.as_deref()?.get();
        // A derived struct would also take its fields from an array, by position.
        schema.starts_with('{').then(|| serde_json::from_str::<Schema>(schema).ok()?.properties)?
    }
}
