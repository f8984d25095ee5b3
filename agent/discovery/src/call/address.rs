//! Parameters in a URL's path and query.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value};
use stellarsight_core::{Cause, text};
use stellarsight_rejection::{Code, Rejection};
use url::{Url, form_urlencoded};

use super::encode::{pairs_of, plain};
use crate::listing::placeholder;

/// All but RFC 3986's unreserved characters, so that a value stays within its path segment.
const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The name in a `{name}` segment. Braces may also be meant as they are, as around a GUID.
pub(super) fn in_braces(segment: &str) -> Option<&str> {
    segment.strip_prefix("%7B")?.strip_suffix("%7D")
}

/// Fills the `:name` segments and any `{name}` that is given, and returns their names.
pub(super) fn fill_path(
    url: &mut Url,
    params: &Map<String, Value>,
) -> Result<Vec<String>, Rejection> {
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
pub(super) fn add_query(url: &mut Url, params: &Map<String, Value>) {
    let is_given = |name: &str| params.get(name).is_some_and(|value| !value.is_null());
    if !params.keys().any(|name| is_given(name)) {
        return;
    }
    let is_replaced =
        |pair: &str| form_urlencoded::parse(pair.as_bytes()).any(|(name, _)| is_given(&name));
    let pairs = url.query().unwrap_or_default().split('&');
    let kept: Vec<_> = pairs.filter(|pair| !pair.is_empty() && !is_replaced(pair)).collect();
    url.set_query(Some(&kept.join("&")));
    url.query_pairs_mut().extend_pairs(pairs_of(params));
    if url.query() == Some("") {
        url.set_query(None);
    }
}
