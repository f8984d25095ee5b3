//! Which part of an HTTP request each parameter goes to.

use http::{HeaderValue, Method};
use serde_json::{Map, Value};
use stellarsight_core::text;
use stellarsight_rejection::{Code, Rejection};
use url::Url;

use super::{
    Call, Given,
    address::{add_query, fill_path},
    encode::{Encoding, pairs_of, texts_of},
};
use crate::parameters::{Parameter, Place};

/// An HTTP call whose method and encoding are decided.
pub(super) struct Route<'a> {
    url: Url,
    method: Method,
    is_method_guessed: bool,
    encoding: Encoding,
    given: Given<'a>,
}

/// The parameters by where they travel.
#[derive(Default)]
struct Placed {
    query: Map<String, Value>,
    headers: Vec<(String, String)>,
    fields: Map<String, Value>,
    whole_body: Option<Value>,
}

impl<'a> Route<'a> {
    /// `guess` is the method where none is `named` and the caller brings nothing for a body.
    pub(super) fn new(
        url: Url,
        named: Option<Method>,
        guess: Method,
        listed: Option<Encoding>,
        given: Given<'a>,
    ) -> Result<Self, Rejection> {
        let is_method_guessed = named.is_none();
        let method = named.unwrap_or(if given.implies_body() { Method::POST } else { guess });
        let usual = if given.files.is_empty() { Encoding::Json } else { Encoding::FormData };
        let encoding = given.body_type.map(Encoding::from).or(listed).unwrap_or(usual);
        let route = Self { url, method, is_method_guessed, encoding, given };
        match route.why_no_files() {
            Some(why) if !given.files.is_empty() => {
                Err(refusal(format!("Files are sent in a form-data body, but {why}.")))
            }
            _ => Ok(route),
        }
    }

    fn why_no_files(&self) -> Option<String> {
        if self.given.has_body {
            return Some("the call brings a whole body of its own".to_owned());
        }
        if !self.may_have_body() {
            return Some(format!("a {} has no body", self.method));
        }
        let kind = match self.encoding {
            Encoding::FormData => return None,
            Encoding::Json => "JSON",
            Encoding::Text => "text",
            Encoding::Form => "a urlencoded form",
        };
        let whose = if self.given.body_type.is_some() { "call" } else { "listing" };
        Some(format!("the {whose}'s body is {kind}"))
    }

    fn may_have_body(&self) -> bool {
        !matches!(self.method, Method::GET | Method::HEAD)
    }

    /// Whether the parameters that nothing else places make up a body.
    fn builds_body(&self) -> bool {
        let is_asked_for = self.given.implies_body() && self.may_have_body();
        !self.given.has_body && (is_asked_for || Place::usual_for(&self.method) == Place::Body)
    }

    /// Whether the seller gets only the value's text, and not its JSON type.
    pub(super) fn carries_as_text(&self, parameter: &Parameter) -> bool {
        parameter.place != Place::Body || !self.may_have_body() || self.encoding != Encoding::Json
    }

    pub(super) fn call(
        mut self,
        declared: &[Parameter],
        params: &Map<String, Value>,
    ) -> Result<Call, Rejection> {
        let in_path = fill_path(&mut self.url, params)?;
        let mut placed = Placed::default();
        for (name, value) in params {
            let mut places = declared.iter().filter(|it| it.is_named(name)).peekable();
            if places.peek().is_none() && !in_path.contains(name) {
                let rest = if self.builds_body() { &mut placed.fields } else { &mut placed.query };
                rest.insert(name.clone(), value.clone());
            }
            for parameter in places {
                self.place(&mut placed, parameter, value)?;
            }
        }
        let Placed { mut query, headers, mut fields, whole_body } = placed;
        if whole_body.is_some() {
            query.append(&mut fields);
        }
        add_query(&mut self.url, &query);

        let has_files = !self.given.files.is_empty();
        let is_form_asked = self.encoding.is_form() && self.given.implies_body();
        let (body, form) = match whole_body {
            Some(_) if is_form_asked => {
                return Err(refusal("The listing's body is a single value, not a form.".into()));
            }
            Some(content) => (Some(self.encoding.body(&content)), None),
            None if has_files => (None, Some(pairs_of(&fields))),
            None if fields.is_empty() && !self.builds_body() => (None, None),
            None => (Some(self.encoding.body(&fields.into())), None),
        };
        let Self { url, method, is_method_guessed, .. } = self;
        Ok(Call { url, method, body, tool: None, headers, form, is_method_guessed })
    }

    fn place(
        &self,
        placed: &mut Placed,
        parameter: &Parameter,
        value: &Value,
    ) -> Result<(), Rejection> {
        let name = parameter.name.clone();
        match parameter.place {
            Place::Path | Place::McpArgument => {}
            Place::Header if self.given.has_header(&name) || value.is_null() => {}
            Place::Header => add_header(&mut placed.headers, parameter, value)?,
            // `presence` has refused any value that has no other place to go.
            Place::Body if self.given.has_body || parameter.is_file => {}
            Place::Body if self.may_have_body() => {
                let mut value = parameter.as_declared(value);
                if parameter.is_whole_body {
                    placed.whole_body = Some(value);
                    return Ok(());
                }
                if self.encoding.is_form() {
                    value = as_listed(parameter, &value);
                }
                placed.fields.insert(name, value);
            }
            Place::Query | Place::Body => {
                placed.query.insert(name, as_listed(parameter, value));
            }
        }
        Ok(())
    }
}

/// For a place that has only text: a list is JSON text where a string is declared, and JSON text
/// is a list where a list is declared.
fn as_listed(parameter: &Parameter, value: &Value) -> Value {
    let allows = |name| parameter.types.contains(&name);
    if value.is_array() && parameter.has_declared_type && allows("string") && !allows("array") {
        return value.to_string().into();
    }
    Some(parameter.as_declared(value)).filter(Value::is_array).unwrap_or_else(|| value.clone())
}

/// A header's value may be a credential, so no refusal quotes it.
fn add_header(
    headers: &mut Vec<(String, String)>,
    parameter: &Parameter,
    value: &Value,
) -> Result<(), Rejection> {
    let name = text::quote(&parameter.name);
    let value = texts_of(&as_listed(parameter, value)).join(",");
    if HeaderValue::from_str(&value).is_err() {
        return Err(refusal(format!("The header {name} cannot hold a control character.")));
    }
    if headers.iter().any(|(known, _)| parameter.is_named(known)) {
        return Err(refusal(format!("The header {name} is given twice.")));
    }
    headers.push((parameter.name.clone(), value));
    Ok(())
}

fn refusal(reason: String) -> Rejection {
    Code::BadRequest.because(reason)
}
