//! What a pay call asks for, read from its input as the manual defines it.

use std::collections::BTreeMap;

use base64::{Engine, engine::general_purpose::STANDARD};
use http::header::CONTENT_TYPE;
use serde_json::{Map, Value};
use url::Url;

use super::listing::Listing;
use crate::{
    record::{Call, Exchange, Message},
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
    /// The fields of a JSON body or a form, a tool's arguments, or under no name a raw body.
    body: Map<String, Value>,
    /// The type that a caller gave a raw body.
    raw_type: Option<String>,
    /// The caller's own, by their names in lower case.
    pub(super) headers: BTreeMap<String, String>,
}

impl Request {
    /// `None` where the input names no request. `listing` is what its `listingId` stands for.
    pub(super) fn of(call: &Call, listing: Option<&Listing>) -> Option<Self> {
        let (mut params, files) = (object(call, "params")?, object(call, "files")?);
        let raw = Some(object(call, "body")?).filter(|raw| !raw.is_empty());
        let is_form = !files.is_empty() || given(call, "bodyType").is_some_and(|it| it != "json");
        let usual_method = if is_form || raw.is_some() { "POST" } else { "GET" };
        let address = listing_id(call).or_else(|| given(call, "url"))?;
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
                .map_or(usual_method.to_owned(), |method| method.to_uppercase()),
        };

        if tool.is_none() {
            fill_path(&mut url, &mut params)?;
        }
        if raw.is_some() || !METHODS_WITH_BODY.contains(&method.as_str()) {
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
        if is_form {
            params.values_mut().for_each(|value| *value = in_order(value.take()).into());
        }
        let raw_type = raw.as_ref().and_then(|raw| Some(raw.get("type")?.as_str()?.to_owned()));
        params.extend(raw.map(|raw| (String::new(), content(&raw.into()))));
        params.extend(files.iter().map(|(field, file)| (field.clone(), content(file))));
        let headers = object(call, "headers").unwrap_or_default().into_iter();
        let headers = headers.map(|(name, value)| (name.to_lowercase(), plain(value))).collect();
        Some(Self { headers, raw_type, ..Self::new(method, url, tool, params) })
    }

    /// The request that an exchange carried.
    pub(super) fn on_wire(exchange: &Exchange) -> Self {
        let (tool, mut body) = (exchange.tool(), exchange.request.json().unwrap_or_default());
        if tool.is_some() {
            body = body["params"]["arguments"].take();
        }
        let body = body.as_object().cloned().unwrap_or_else(|| fields(&exchange.request));
        let mut request = Self::new(exchange.method.to_string(), exchange.url.clone(), tool, body);
        for (_, value) in &mut request.query {
            if let Ok(json @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(value) {
                *value = in_order(json);
            }
        }
        for (name, value) in &exchange.request.headers {
            let name = name.as_str();
            if name == "authorization" || (name.starts_with("x-") && name != "x-payment") {
                let value = String::from_utf8_lossy(value.as_bytes()).into();
                request.headers.insert(name.to_owned(), value);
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
        Self { method, url, tool, query, body, raw_type: None, headers: BTreeMap::new() }
    }

    pub(super) fn origin(&self) -> url::Origin {
        self.url.origin()
    }

    pub(super) fn is_sent_as(&self, wire: &Self) -> bool {
        self.has_route_of(wire)
            && (&self.query, &self.body, &self.headers) == (&wire.query, &wire.body, &wire.headers)
    }

    /// Whether both go to one handler, whatever their parameters.
    pub(super) fn has_route_of(&self, other: &Self) -> bool {
        (&self.method, &self.url, &self.tool) == (&other.method, &other.url, &other.tool)
    }
}

pub(super) fn listing_id(call: &Call) -> Option<String> {
    given(call, "listingId").or_else(|| given(call, "id"))
}

/// An argument of a call, as text. Hosts send a blank for one that they leave out.
pub(super) fn given(call: &Call, argument: &str) -> Option<String> {
    let value = call.input.get(argument).filter(|value| !value.is_null())?;
    Some(plain(value.clone())).filter(|text| !text.trim().is_empty())
}

/// An argument that is an object, also where it came as JSON text.
fn object(call: &Call, argument: &str) -> Option<Map<String, Value>> {
    match &call.input[argument] {
        Value::Null => Some(Map::new()),
        Value::String(text) if text.trim().is_empty() => Some(Map::new()),
        Value::String(text) => serde_json::from_str(text).ok(),
        other => other.as_object().cloned(),
    }
}

/// What a file holds, as text. One on the disk is known by its path.
fn content(file: &Value) -> Value {
    let decoded = file["base64"].as_str().and_then(|encoded| STANDARD.decode(encoded).ok());
    let decoded = decoded.map(|bytes| String::from_utf8_lossy(&bytes).into());
    decoded.or_else(|| file.get("text").cloned()).unwrap_or_else(|| file.clone())
}

/// The fields of a body that is no JSON object.
fn fields(request: &Message) -> Map<String, Value> {
    let kind = request.headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    let (kind, text) = (kind.unwrap_or_default(), String::from_utf8_lossy(&request.body));
    let mut fields = Map::new();
    if let Some((_, boundary)) = kind.split_once("boundary=") {
        for part in text.split(&format!("--{boundary}")) {
            let Some((head, value)) = part.split_once("\r\n\r\n") else { continue };
            let value = value.strip_suffix("\r\n").unwrap_or(value);
            let sorted = serde_json::from_str(value).ok().filter(Value::is_object).map(in_order);
            let name = head.split('"').nth(1).unwrap_or_default();
            fields.insert(name.to_owned(), sorted.unwrap_or(value.into()).into());
        }
    } else if kind.ends_with("urlencoded") {
        let pairs = url::form_urlencoded::parse(&request.body);
        fields.extend(pairs.map(|(name, value)| (name.into(), value.into())));
    } else if !text.is_empty() {
        fields.insert(String::new(), text.into());
    }
    fields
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
