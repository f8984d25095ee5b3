//! What the seller sells: one HTTP route or MCP tool, its price and how it behaves.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Method, header::CONTENT_TYPE};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use stellarsight_stub_wire::PaymentRequirements;

use crate::{
    call::{Handler, Service},
    lie::Lie,
    mcp::McpBehaviour,
};

/// Where the seller's MCP tools are served, unless a route says otherwise.
const MCP_PATH: &str = "/mcp";

/// One thing for sale. Start from [`Route::http`] or [`Route::tool`].
#[derive(Clone, Debug)]
pub struct Route {
    /// May hold `:name` segments, each of which matches any one segment.
    pub path: String,
    pub method: Method,
    /// Makes this an MCP tool of the server at `path`.
    pub tool: Option<String>,
    /// How the MCP server at `path` behaves, for all its tools.
    pub mcp: Vec<McpBehaviour>,
    /// Without an offer the route is free.
    pub offers: Vec<PaymentRequirements>,
    pub answer: Answer,
    /// The status of the answer. From 400 up, an MCP tool's result is an error.
    pub status: u16,
    /// The headers of the answer, over HTTP.
    pub headers: HeaderMap,
    /// How long the handler takes.
    pub delay: Duration,
    /// Whether the challenge has a `bazaar` extension, and the route is among the listings.
    pub listed: bool,
    pub name: Option<String>,
    pub description: Option<String>,
    pub tags: Vec<String>,
    pub params: Vec<Param>,
    /// The example of an answer that the listing shows.
    pub example: Option<Value>,
    pub challenge: ChallengeForm,
    /// Declares the `payment-identifier` extension, and with it the recovery of a lost answer.
    pub identifier: Option<Identifier>,
    /// The `upfront` payment flow: settle before the handler, without verifying first.
    pub upfront: bool,
    pub lie: Option<Lie>,
}

impl Route {
    /// A free, listed route that echoes its request.
    pub fn http(method: Method, path: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            method,
            tool: None,
            mcp: Vec::new(),
            offers: Vec::new(),
            answer: Answer::Echo,
            status: 200,
            headers: HeaderMap::new(),
            delay: Duration::ZERO,
            listed: true,
            name: None,
            description: None,
            tags: Vec::new(),
            params: Vec::new(),
            example: None,
            challenge: ChallengeForm::Usual,
            identifier: None,
            upfront: false,
            lie: None,
        }
    }

    /// A free, listed MCP tool that echoes its arguments.
    pub fn tool(name: impl Into<String>) -> Self {
        Self { tool: Some(name.into()), ..Self::http(Method::POST, MCP_PATH) }
    }

    /// What the seller's handle knows this route by: its tool's name, or else its path.
    pub(crate) fn key(&self) -> &str {
        self.tool.as_deref().unwrap_or(&self.path)
    }

    pub(crate) fn replaces(&self, other: &Self) -> bool {
        (&self.path, &self.method, &self.tool) == (&other.path, &other.method, &other.tool)
    }

    /// Whether parameters travel in the body rather than in the query string.
    pub(crate) fn takes_body(&self) -> bool {
        matches!(self.method, Method::POST | Method::PUT | Method::PATCH)
    }

    /// Whether its body is a multipart form.
    pub(crate) fn takes_files(&self) -> bool {
        self.params.iter().any(|param| param.is_file)
    }

    /// The type of its answer, without parameters.
    pub(crate) fn media_type(&self) -> &str {
        if let Some(Ok(given)) = self.headers.get(CONTENT_TYPE).map(|value| value.to_str()) {
            return given.split(';').next().unwrap_or(given).trim();
        }
        match &self.answer {
            Answer::Json(_) | Answer::ToolResult(_) | Answer::Echo | Answer::Service(_) => {
                "application/json"
            }
            Answer::Text(_) | Answer::Sized(_) => "text/plain",
            Answer::Bytes(_) => "application/octet-stream",
            Answer::Picture => "image/png",
            Answer::Events(_) => "text/event-stream",
            Answer::Handler(handler) => handler.media_type,
        }
    }

    pub(crate) fn path_params(&self) -> impl Iterator<Item = &str> {
        self.path.split('/').filter_map(|segment| segment.strip_prefix(':'))
    }

    /// The values of the `:name` segments, still percent-encoded, if the path is this route's.
    pub(crate) fn match_path<'a>(&'a self, path: &'a str) -> Option<Vec<(&'a str, &'a str)>> {
        let (mut given, mut values) = (path.split('/'), Vec::new());
        for wanted in self.path.split('/') {
            let given = given.next()?;
            match wanted.strip_prefix(':') {
                Some(name) if !given.is_empty() => values.push((name, given)),
                _ if wanted == given => {}
                _ => return None,
            }
        }
        given.next().is_none().then_some(values)
    }
}

/// What a route's handler answers.
#[derive(Clone, Debug)]
pub enum Answer {
    Json(Value),
    /// An empty text is no body at all.
    Text(String),
    /// Numbered lines of text, this many bytes in all, so that a missing piece shows.
    Sized(usize),
    /// Of the type in the route's `Content-Type` header.
    Bytes(Bytes),
    /// A PNG of about 40 KB.
    Picture,
    /// An event stream with one event for each text.
    Events(Vec<String>),
    /// The whole result of an MCP tool.
    ToolResult(Value),
    /// The request as it arrived, without its payment.
    Echo,
    /// Computed from the parameters.
    Service(Service),
    Handler(Handler),
}

/// One parameter. Its type is its example's, and its place follows from the route.
#[derive(Clone, Debug)]
pub struct Param {
    pub name: String,
    pub description: String,
    pub example: Value,
    pub required: bool,
    /// The only values allowed, if there are any.
    pub choices: Vec<String>,
    /// Makes it a file, and the body a multipart form.
    pub is_file: bool,
}

impl Param {
    pub fn optional(name: &str, description: &str, example: impl Into<Value>) -> Self {
        Self {
            name: name.to_owned(),
            description: description.to_owned(),
            example: example.into(),
            required: false,
            choices: Vec::new(),
            is_file: false,
        }
    }

    pub fn required(name: &str, description: &str, example: impl Into<Value>) -> Self {
        Self { required: true, ..Self::optional(name, description, example) }
    }

    pub fn one_of<'a>(self, choices: impl IntoIterator<Item = &'a str>) -> Self {
        Self { choices: choices.into_iter().map(str::to_owned).collect(), ..self }
    }
}

/// Where a challenge goes. A form of the other transport counts as [`Self::Usual`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChallengeForm {
    /// HTTP: as the seller's manner has it. MCP: in `structuredContent` and as text.
    #[default]
    Usual,
    /// In `PAYMENT-REQUIRED`, with the body `{}`.
    Header,
    /// In the body only.
    Body,
    /// In the header and in the body.
    Both,
    /// MCP: in `structuredContent` only.
    Structured,
    /// MCP: as JSON in the text block only.
    Text,
    /// MCP: as the `data` of a JSON-RPC error with code 402.
    RpcError,
    /// MCP: as the `data` of a JSON-RPC error with code -32042.
    RpcElicitationError,
    /// MCP: as an HTTP 402. The payment may then come in a header too.
    #[serde(rename = "http-402")]
    Http402,
}

/// Whether a buyer must send a `payment-identifier`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Identifier {
    Optional,
    Required,
}
