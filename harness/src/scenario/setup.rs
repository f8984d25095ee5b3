//! The `[world]` table, which a `change` step also takes.

use std::{net::IpAddr, str::FromStr};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use stellarsight_stub_bazaar::{Dialect, State};
use stellarsight_stub_seller::{ChallengeForm, Identifier, Lie, McpBehaviour};

use super::{Holdings, HostedSetup, Price, Span, is_default};

/// Who holds what, who sells what, and in which manner each server answers.
/// Whatever is absent keeps its default, or in a `change` its present value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Setup {
    /// The agent and the seller use pubnet, over https.
    #[serde(skip_serializing_if = "is_default")]
    pub pubnet: bool,
    /// The RPC serves the network that the agent was not set up for.
    #[serde(skip_serializing_if = "is_default")]
    pub wrong_rpc: bool,
    /// Ledgers of history that the RPC keeps.
    pub retention: Option<u32>,
    /// The seller also has its built-in services.
    #[serde(skip_serializing_if = "is_default")]
    pub services: bool,
    /// The round trip of each of the agent's requests.
    pub latency: Option<Span>,

    pub facilitator: Option<stellarsight_stub_facilitator::Manner>,
    /// The facilitator's limit on a transaction's fee, in stroops.
    pub fee_ceiling: Option<i64>,
    pub fee_bump: Option<bool>,
    pub seller: Option<stellarsight_stub_seller::Manner>,
    /// Short for `accounts.payer`.
    pub payer: Option<Holdings>,
    #[serde(skip_serializing_if = "is_default")]
    pub accounts: IndexMap<String, Holdings>,
    /// By path, or by `path#tool` for an MCP tool.
    #[serde(skip_serializing_if = "is_default")]
    pub sell: IndexMap<String, Sale>,
    /// The Bazaar named `index`.
    pub index: Option<Stock>,
    /// Further Bazaars by name, which `INDEX_URL` lists after it.
    #[serde(skip_serializing_if = "is_default")]
    pub indexes: IndexMap<String, Stock>,
    /// Further names and addresses at which the seller answers.
    #[serde(skip_serializing_if = "is_default")]
    pub hosts: IndexMap<String, Host>,
    /// The hosted endpoint, where the story has one.
    pub hosted: Option<HostedSetup>,
    /// The agent's settings. An empty value unsets one. A change counts from the next start.
    #[serde(skip_serializing_if = "is_default")]
    pub env: IndexMap<String, String>,
}

impl Setup {
    /// The accounts that it names, the payer first.
    pub fn holdings(&self) -> impl Iterator<Item = (&str, &Holdings)> {
        let others = self.accounts.iter().map(|(name, holdings)| (name.as_str(), holdings));
        self.payer.iter().map(|holdings| ("payer", holdings)).chain(others)
    }

    /// The first key that it has of those which cannot change once a world stands.
    pub(super) fn fixed_key(&self) -> Option<&'static str> {
        let keys = [
            ("pubnet", self.pubnet),
            ("wrong-rpc", self.wrong_rpc),
            ("retention", self.retention.is_some()),
            ("services", self.services),
        ];
        keys.into_iter().find_map(|(key, is_given)| is_given.then_some(key))
    }
}

/// One thing for sale. A price alone is short for the table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields, rename_all = "kebab-case")]
pub struct Sale {
    pub price: Price,
    pub method: Option<String>,
    /// Each offer's `maxTimeoutSeconds`.
    pub valid_for: Option<Span>,
    /// Text as it stands; anything else as JSON.
    pub answer: Option<toml::Value>,
    /// Answers with this many bytes of numbered lines.
    pub answer_bytes: Option<u32>,
    /// Answers with these bytes, of the type in `headers`.
    pub answer_base64: Option<String>,
    /// Answers with a PNG of about 40 KB.
    #[serde(default, skip_serializing_if = "is_default")]
    pub picture: bool,
    /// Answers with an event stream: one event for each text.
    pub events: Option<Vec<String>>,
    /// Answers with this as an MCP tool's whole result.
    pub tool_result: Option<toml::Table>,
    /// How a tool's server behaves.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mcp: Vec<McpBehaviour>,
    /// The headers of the answer.
    #[serde(default, skip_serializing_if = "is_default")]
    pub headers: IndexMap<String, String>,
    /// Answers with the request that it was sent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub echo: bool,
    pub status: Option<u16>,
    /// How long the handler works.
    pub takes: Option<Span>,
    /// Settles before the handler runs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub upfront: bool,
    pub challenge: Option<ChallengeForm>,
    /// Declares the `payment-identifier` extension.
    pub identifier: Option<Identifier>,
    pub lie: Option<Lie>,
    /// Whether it declares the `bazaar` extension and is listed. It does unless this is false.
    pub listed: Option<bool>,
    pub name: Option<String>,
    pub description: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tags: Vec<String>,
}

impl FromStr for Sale {
    type Err = String;

    fn from_str(price: &str) -> Result<Self, String> {
        Ok(Self { price: price.parse()?, ..Self::default() })
    }
}

/// A Bazaar. A dialect alone is short for the table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Stock {
    pub dialect: Option<Dialect>,
    /// Lists nothing of the seller's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub empty: bool,
    /// Adds this many made-up listings.
    pub filler: Option<u32>,
    /// Adds these listings, each in the official item's shape.
    #[serde(default, skip_serializing_if = "is_default")]
    pub listings: Vec<toml::Table>,
    /// Puts listings, named by URL, in these states.
    #[serde(default, skip_serializing_if = "is_default")]
    pub states: IndexMap<String, State>,
}

impl FromStr for Stock {
    type Err = String;

    fn from_str(dialect: &str) -> Result<Self, String> {
        let dialect = toml::Value::from(dialect)
            .try_into()
            .map_err(|e: toml::de::Error| e.message().to_owned())?;
        Ok(Self { dialect: Some(dialect), ..Self::default() })
    }
}

/// What a name resolves to, inside the harness alone. One address is short for the table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Host {
    pub addresses: Vec<IpAddr>,
}

impl FromStr for Host {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let address = text.parse().map_err(|_| format!("`{text}` is not an IP address"))?;
        Ok(Self { addresses: vec![address] })
    }
}

as_text_or_table!(Sale, Stock, Host);
