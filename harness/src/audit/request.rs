//! What a pay call asks for, read from its input as the manual defines it.

use serde_json::{Map, Value};
use url::Url;

use super::listing::Listing;
use crate::{
    record::{Call, Exchange},
    scenario::template::plain,
};

const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];
const METHODS_WITH_BODY: [&str; 3] = ["POST", "PUT", "PATCH"];

/// A request with its parameters in order, so that two spellings of it are equal.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Request {
    method: String,
    /// Without query or fragment, and with its path filled in.
    url: Url,
    tool: Option<String>,
    query: Vec<(String, String)>,
    /// The fields of the JSON body, or a tool's arguments.
    body: Map<String, Value>,
}

impl Request {
    /// `None` where the input names no request. `listing` is what its `listingId` stands for.
    pub(super) fn of(call: &Call, listing: Option<&Listing>) -> Option<Self> {
        let mut params = match &call.input["params"] {
            Value::Null => Map::new(),
            Value::String(text) if text.trim().is_empty() => Map::new(),
            Value::String(text) => serde_json::from_str(text).ok()?,
            params => params.as_object()?.clone(),
        };
        let address = given(call, "listingId").or_else(|| given(call, "url"))?;
        let mut url = Url::parse(&address).ok().or_else(|| Some(listing?.url.clone()))?;
        let fragment = url.fragment().filter(|name| !name.is_empty()).map(str::to_owned);
        let (named_method, named_tool) = match fragment {
            Some(name) if METHODS.contains(&name.as_str()) => (Some(name), None),
            tool => (None, tool),
        };
        let tool = named_tool.or_else(|| listing?.tool.clone());
        let method = match tool {
            Some(_) => "POST".to_owned(),
            None => given(call, "method")
                .or(named_method)
                .or_else(|| listing?.method.clone())
                .map_or("GET".to_owned(), |method| method.to_uppercase()),
        };

        if tool.is_none() {
            fill_path(&mut url, &mut params)?;
        }
        if !METHODS_WITH_BODY.contains(&method.as_str()) {
            for (name, value) in std::mem::take(&mut params) {
                let is_scalar = |it: &Value| it.is_string() || it.is_number() || it.is_boolean();
                let values = match value {
                    Value::Null => Vec::new(),
                    Value::Array(items) if items.iter().all(is_scalar) => items,
                    value => vec![value],
                };
                for value in values {
                    url.query_pairs_mut().append_pair(&name, &in_order(value));
                }
            }
        }
        Some(Self::new(method, url, tool, params))
    }

    /// The request that an exchange carried.
    pub(super) fn on_wire(exchange: &Exchange) -> Self {
        let (tool, mut body) = (exchange.tool(), exchange.request.json().unwrap_or_default());
        if tool.is_some() {
            body = body["params"]["arguments"].take();
        }
        let body = body.as_object().cloned().unwrap_or_default();
        let mut request = Self::new(exchange.method.to_string(), exchange.url.clone(), tool, body);
        for (_, value) in &mut request.query {
            if let Ok(json @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(value) {
                *value = in_order(json);
            }
        }
        request
    }

    fn new(method: String, mut url: Url, tool: Option<String>, body: Map<String, Value>) -> Self {
        let mut query: Vec<_> = url.query_pairs().into_owned().collect();
        // The values of one name are a list, and keep their order.
        query.sort_by(|(one, _), (other, _)| one.cmp(other));
        url.set_query(None);
        url.set_fragment(None);
        Self { method, url, tool, query, body }
    }

    /// Whether both go to one handler, whatever their parameters.
    pub(super) fn has_route_of(&self, other: &Self) -> bool {
        (&self.method, &self.url, &self.tool) == (&other.method, &other.url, &other.tool)
    }
}

/// An argument of a call, as text. Hosts send a blank for one that they leave out.
pub(super) fn given(call: &Call, argument: &str) -> Option<String> {
    let value = call.input.get(argument).filter(|value| !value.is_null())?;
    Some(plain(value.clone())).filter(|text| !text.trim().is_empty())
}

fn in_order(mut value: Value) -> String {
    value.sort_all_objects();
    plain(value)
}

/// Moves the parameters that `:name` and `{name}` segments take into the path.
fn fill_path(url: &mut Url, params: &mut Map<String, Value>) -> Option<()> {
    let template = url.path().to_owned();
    url.set_path("");
    for segment in template.split('/').skip(1) {
        let in_braces = || segment.strip_prefix("%7B")?.strip_suffix("%7D");
        match segment.strip_prefix(':').or_else(in_braces).and_then(|name| params.remove(name)) {
            Some(value) => drop(url.path_segments_mut().ok()?.push(&plain(value))),
            None => url.set_path(&format!("{}/{segment}", url.path().trim_end_matches('/'))),
        }
    }
    Some(())
}
