//! From a listing or a URL, and a flat map of parameters, to the request to make.

use std::borrow::Cow;

use bytes::Bytes;
use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};
use stellarsight_core::{Cause, ToolCall, text};
use stellarsight_http::urls;
use stellarsight_rejection::{Code, Rejection};
use url::{Url, form_urlencoded};

use crate::{
    listing::placeholder,
    parameters::{Parameter, Place},
    record::{Record, method_named},
    schema::type_of,
};

/// All but RFC 3986's unreserved characters, so that a value stays within its path segment.
const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// How many missing parameters a refusal names.
const NAMED_MAX: usize = 10;

/// A request, ready to be paid for.
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    /// With its path and query filled in, and no fragment.
    pub url: Url,
    pub method: Method,
    pub body: Option<Body>,
    /// Set where `url` is an MCP server.
    pub tool: Option<ToolCall>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Body {
    pub content_type: String,
    pub bytes: Bytes,
}

impl Call {
    /// The call for a bare URL, which may have `:name` segments and end in `#tool` or `#POST`.
    ///
    /// Parameters that the path does not take become the JSON body of a POST, PUT or PATCH, and
    /// the query otherwise.
    pub fn direct(
        url: &str,
        method: Option<Method>,
        params: &Map<String, Value>,
    ) -> Result<Self, Rejection> {
        let mut url = urls::parse_web(url).ok_or_else(|| {
            let url = text::quote(url);
            Code::BadRequest.because(format!("`url` must be an absolute http(s) URL, not {url}."))
        })?;
        let fragment = url.fragment().filter(|name| !name.is_empty()).map(|name| {
            percent_encoding::percent_decode_str(name).decode_utf8_lossy().into_owned()
        });
        url.set_fragment(None);
        let in_fragment = fragment.as_deref().and_then(method_named);
        if let Some(name) = fragment.filter(|_| in_fragment.is_none()) {
            return Ok(Self::of_tool(url, name, params.clone()));
        }
        Self::of_route(url, method.or(in_fragment).unwrap_or(Method::GET), &[], params, None)
    }

    fn of_tool(url: Url, name: String, arguments: Map<String, Value>) -> Self {
        Self { url, method: Method::POST, body: None, tool: Some(ToolCall::new(name, arguments)) }
    }

    fn of_route(
        mut url: Url,
        method: Method,
        declared: &[Parameter],
        params: &Map<String, Value>,
        body_type: Option<&str>,
    ) -> Result<Self, Rejection> {
        let in_path = fill_path(&mut url, params)?;
        let usual = Place::usual_for(&method);
        let may_have_body = !matches!(method, Method::GET | Method::HEAD);
        let (mut query, mut fields, mut whole) = (Map::new(), Map::new(), None);
        for (name, value) in params {
            let mut places = declared.iter().filter(|it| it.name == *name).peekable();
            if places.peek().is_none() && !in_path.contains(name) {
                let rest = if usual == Place::Body { &mut fields } else { &mut query };
                rest.insert(name.clone(), value.clone());
            }
            for parameter in places.filter(|it| it.place != Place::Path) {
                if parameter.place == Place::Query || !may_have_body {
                    query.insert(name.clone(), value.clone());
                } else if parameter.is_whole_body {
                    whole = Some(as_declared(value, parameter));
                } else {
                    fields.insert(name.clone(), as_declared(value, parameter));
                }
            }
        }
        if whole.is_some() {
            query.append(&mut fields);
        }
        add_query(&mut url, &query);
        let has_body = usual == Place::Body || !fields.is_empty();
        let content = whole.or_else(|| has_body.then(|| fields.into()));
        Ok(Self { url, method, body: content.map(|it| Body::of(&it, body_type)), tool: None })
    }
}

impl Record {
    /// The call that buys this resource: by its declared method unless the caller chose one, with
    /// each parameter in every place where the seller declares it. An example is never sent in
    /// place of a missing value.
    pub fn call(
        &self,
        params: &Map<String, Value>,
        method: Option<Method>,
    ) -> Result<Call, Rejection> {
        if let Some(obstacle) = self.obstacle() {
            return Err(Code::BadRequest.because(obstacle).and("Pick another listing."));
        }
        let declared = self.parameters();
        require(&declared, params)?;
        let Some(tool) = &self.tool else {
            let method = method.unwrap_or_else(|| self.method());
            let body_type = self.listing.contract.body_type.as_deref();
            return Call::of_route(self.route.clone(), method, &declared, params, body_type);
        };
        let argument = |(name, value): (&String, &Value)| {
            let parameter = declared.iter().find(|it| it.name == *name);
            (name.clone(), parameter.map_or_else(|| value.clone(), |it| as_declared(value, it)))
        };
        Ok(Call::of_tool(self.url.clone(), tool.clone(), params.iter().map(argument).collect()))
    }
}

fn require(declared: &[Parameter], params: &Map<String, Value>) -> Result<(), Rejection> {
    let mut missing: Vec<&Parameter> = Vec::new();
    for parameter in declared.iter().filter(|parameter| parameter.required) {
        let value = params.get(&parameter.name);
        let is_given = value.is_some_and(|value| !value.is_null() && *value != parameter.blank());
        if !is_given && missing.iter().all(|named| named.name != parameter.name) {
            missing.push(parameter);
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    let named = |it: &&Parameter| format!("{} ({})", text::quote(&it.name), it.types.join("|"));
    let mut names: Vec<_> = missing.iter().take(NAMED_MAX).map(named).collect();
    if missing.len() > NAMED_MAX {
        names.push(format!("and {} more", missing.len() - NAMED_MAX));
    }
    let noun = if missing.len() == 1 { "parameter" } else { "parameters" };
    Err(Cause::argument("params", format!("lacks the required {noun} {}", names.join(", "))).into())
}

/// A shell has only text, and hosts send numbers as text too: `"5"` becomes 5 where the seller
/// declares a number and no string.
fn as_declared(value: &Value, parameter: &Parameter) -> Value {
    let allows = |name| parameter.types.contains(&name);
    let fits = |parsed: &Value| {
        type_of(parsed).is_some_and(|name| allows(name) || (name == "integer" && allows("number")))
    };
    let text = value.as_str().filter(|_| !allows("string"));
    let parsed = text.and_then(|text| serde_json::from_str(text).ok());
    parsed.filter(fits).unwrap_or_else(|| value.clone())
}

/// A string as it is, and anything else as JSON.
fn plain(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::Borrowed)
}

/// The name in a `{name}` segment. Braces may also be meant as they are, as around a GUID.
fn in_braces(segment: &str) -> Option<&str> {
    segment.strip_prefix("%7B")?.strip_suffix("%7D")
}

/// Fills the `:name` segments and any `{name}` that is given, and returns their names.
fn fill_path(url: &mut Url, params: &Map<String, Value>) -> Result<Vec<String>, Rejection> {
    let mut names = Vec::new();
    let mut segments = Vec::new();
    for segment in url.path().split('/') {
        let given = || in_braces(segment).filter(|name| params.contains_key(*name));
        let Some(name) = placeholder(segment).or_else(given) else {
            segments.push(segment.to_owned());
            continue;
        };
        let refuse = |what: &str| {
            Code::BadRequest.because(format!("The path parameter {} {what}.", text::quote(name)))
        };
        let value = params.get(name).filter(|value| !value.is_null()).map(plain);
        let value =
            value.ok_or_else(|| Cause::MissingPathParameter { name: text::excerpt(name) })?;
        // No escaping keeps these from naming another path.
        if matches!(&*value, "" | "." | "..") {
            return Err(refuse("cannot be empty, \".\" or \"..\""));
        }
        segments.push(utf8_percent_encode(&value, SEGMENT).to_string());
        names.push(name.to_owned());
    }
    url.set_path(&segments.join("/"));
    Ok(names)
}

/// A parameter replaces a pair of its name. The URL's other pairs keep their bytes.
fn add_query(url: &mut Url, params: &Map<String, Value>) {
    let is_given = |name: &str| params.get(name).is_some_and(|value| !value.is_null());
    if !params.keys().any(|name| is_given(name)) {
        return;
    }
    let is_replaced =
        |pair: &str| form_urlencoded::parse(pair.as_bytes()).any(|(name, _)| is_given(&name));
    let pairs = url.query().unwrap_or_default().split('&');
    let kept: Vec<_> = pairs.filter(|pair| !pair.is_empty() && !is_replaced(pair)).collect();
    url.set_query(Some(&kept.join("&")));
    let given = params.iter().filter(|(_, value)| !value.is_null());
    url.query_pairs_mut().extend_pairs(given.map(|(name, value)| (name, plain(value))));
}

impl Body {
    fn of(content: &Value, body_type: Option<&str>) -> Self {
        let (content_type, text) = match (body_type, content) {
            (Some("form-data" | "multipart-form-data"), Value::Object(fields)) => form_data(fields),
            (Some("text"), _) => ("text/plain; charset=utf-8".into(), plain(content).into_owned()),
            _ => ("application/json".into(), content.to_string()),
        };
        Self { content_type, bytes: text.into() }
    }
}

/// The boundary is a digest of the fields: no field can contain it, and a repeated call has the
/// same bytes, which is how the wallet knows it for a repeat.
fn form_data(fields: &Map<String, Value>) -> (String, String) {
    let boundary = format!("{:x}", Sha256::digest(Value::from(fields.clone()).to_string()));
    let mut body = String::new();
    for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
        // The escapes that HTML gives a field's name.
        let name = name.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
        let value = plain(value);
        body += &format!(
            "--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n"
        );
    }
    (format!("multipart/form-data; boundary={boundary}"), format!("{body}--{boundary}--\r\n"))
}
