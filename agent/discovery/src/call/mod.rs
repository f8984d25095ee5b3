//! From a listing or a URL, and a flat map of parameters, to the request to make.

mod address;
mod check;
mod encode;
mod route;

use bytes::Bytes;
use http::Method;
use serde_json::{Map, Value};
use stellarsight_core::{ToolCall, text};
use stellarsight_http::urls;
use stellarsight_rejection::{Code, Rejection};
use url::Url;

use self::{encode::Encoding, route::Route};
use crate::{
    parameters::{Parameter, Place},
    record::{Record, method_named},
};

/// A request, ready to be paid for.
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    /// With its path and query filled in, and no fragment.
    pub url: Url,
    pub method: Method,
    pub body: Option<Body>,
    /// Set where `url` is an MCP server.
    pub tool: Option<ToolCall>,
    /// The parameters that the listing declares as headers, less those in [`Given::headers`].
    pub headers: Vec<(String, String)>,
    /// Where the caller gives files: the text fields of the multipart body. `body` is then `None`.
    pub form: Option<Vec<(String, String)>>,
    /// Neither the caller nor the listing named the method.
    pub is_method_guessed: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Body {
    pub content_type: String,
    pub bytes: Bytes,
}

/// What the caller brings beside the parameters.
#[derive(Debug, Clone, Copy, Default)]
pub struct Given<'a> {
    pub method: Option<&'a Method>,
    /// The names, in any case, of the headers that the caller sends itself.
    pub headers: &'a [String],
    /// The names of the form fields that the caller gives as files.
    pub files: &'a [String],
    /// The caller brings the whole body. A parameter that is declared in the body is then refused,
    /// and an undeclared one goes to the query.
    pub has_body: bool,
    /// Overrides the listing's `bodyType`, or the default of JSON.
    pub body_type: Option<BodyType>,
}

/// How parameters are encoded as a body.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum BodyType {
    Json,
    /// `application/x-www-form-urlencoded`
    Form,
    /// `multipart/form-data`
    FormData,
}

impl Given<'_> {
    fn implies_body(&self) -> bool {
        self.has_body || !self.files.is_empty() || self.body_type.is_some()
    }

    fn has_header(&self, name: &str) -> bool {
        self.headers.iter().any(|given| given.eq_ignore_ascii_case(name))
    }
}

impl Call {
    /// [`direct_with`](Self::direct_with), for a caller who brings at most a method.
    pub fn direct(
        url: &str,
        method: Option<Method>,
        params: &Map<String, Value>,
    ) -> Result<Self, Rejection> {
        Self::direct_with(url, params, Given { method: method.as_ref(), ..Given::default() })
    }

    /// The call for a bare URL, which may have `:name` segments and end in `#tool` or `#POST`.
    ///
    /// Parameters that the path does not take become the body of a POST, PUT or PATCH, and the
    /// query otherwise.
    pub fn direct_with(
        url: &str,
        params: &Map<String, Value>,
        given: Given,
    ) -> Result<Self, Rejection> {
        let mut url = urls::parse_web(url).ok_or_else(|| {
            let url = text::quote(url);
            Code::BadRequest.because(format!("`url` must be an absolute http(s) URL, not {url}."))
        })?;
        check::no_blanks(params)?;
        let fragment = url.fragment().filter(|name| !name.is_empty()).map(|name| {
            percent_encoding::percent_decode_str(name).decode_utf8_lossy().into_owned()
        });
        url.set_fragment(None);
        let in_fragment = fragment.as_deref().and_then(method_named);
        if let Some(name) = fragment.filter(|_| in_fragment.is_none()) {
            check::fits_tool(given)?;
            return Ok(Self::of_tool(url, name, params.clone()));
        }
        let named = given.method.cloned().or(in_fragment);
        Route::new(url, named, Method::GET, None, given)?.call(&[], params)
    }

    fn of_tool(url: Url, name: String, arguments: Map<String, Value>) -> Self {
        Self {
            url,
            method: Method::POST,
            body: None,
            tool: Some(ToolCall::new(name, arguments)),
            headers: Vec::new(),
            form: None,
            is_method_guessed: false,
        }
    }
}

impl Record {
    /// [`call_with`](Self::call_with), for a caller who brings at most a method.
    pub fn call(
        &self,
        params: &Map<String, Value>,
        method: Option<Method>,
    ) -> Result<Call, Rejection> {
        self.call_with(params, Given { method: method.as_ref(), ..Given::default() })
    }

    /// The call that buys this resource: by its declared method unless the caller chose one, with
    /// each parameter in every place where the seller declares it. An example is never sent in
    /// place of a missing value, and a call that the listing rules out is refused.
    pub fn call_with(&self, params: &Map<String, Value>, given: Given) -> Result<Call, Rejection> {
        if let Some(obstacle) = self.obstacle() {
            return Err(Code::BadRequest.because(obstacle).and("Pick another listing."));
        }
        let declared = self.declared();
        let parameters = &declared.parameters;
        let Some(tool) = &self.tool else {
            let listed = self.listing.method.as_deref().and_then(method_named);
            let (named, encoding) = (given.method.cloned().or(listed), self.encoding(parameters));
            let route = Route::new(self.route.clone(), named, self.method(), encoding, given)?;
            check::names(&declared, &self.route, params, given)?;
            check::presence(parameters, params, given)?;
            check::values(parameters, params, given, |it| route.carries_as_text(it))?;
            return route.call(parameters, params);
        };
        check::fits_tool(given)?;
        check::names(&declared, &self.route, params, given)?;
        check::presence(parameters, params, given)?;
        check::values(parameters, params, given, |_| false)?;
        let argument = |(name, value): (&String, &Value)| {
            let parameter = parameters.iter().find(|it| it.name == *name);
            (name.clone(), parameter.map_or_else(|| value.clone(), |it| it.as_declared(value)))
        };
        Ok(Call::of_tool(self.url.clone(), tool.clone(), params.iter().map(argument).collect()))
    }

    /// The listing's `bodyType`, where it is one that a caller could name too.
    pub(crate) fn body_type(&self) -> Option<BodyType> {
        match self.listing.contract.body_type.as_deref()? {
            "multipart-form-data" => Some(BodyType::FormData),
            name => name.parse().ok(),
        }
    }

    /// `None` where the listing says nothing of a body.
    fn encoding(&self, parameters: &[Parameter]) -> Option<Encoding> {
        if self.listing.contract.body_type.as_deref() == Some("text") {
            return Some(Encoding::Text);
        }
        let has_body = parameters.iter().any(|it| it.place == Place::Body);
        self.body_type().or(has_body.then_some(BodyType::Json)).map(Encoding::from)
    }
}
