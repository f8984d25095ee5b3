//! The tools' arguments.
//!
//! Hosts send numbers and objects as strings, and `""` or `null` for what a model left out. Those
//! forms are accepted, since nothing is lost in reading them.

use rmcp::model::JsonObject;
use serde::Serialize;
use serde_json::{Value, json};
use stellarsight_core::{AddressKind, Amount};
use stellarsight_discovery::{QUERY_CHARS_MAX, is_uuid};

use super::policy::DefaultPolicy;
use crate::{
    Code,
    code::{Failure, shown},
};

pub(super) const CURSOR_CHARS_MAX: usize = 512;
pub(super) const LIMIT_DEFAULT: usize = 5;
/// The local server's bound, which the schema shares so that one call works with both.
pub(super) const LIMIT_MAX: usize = 20;
/// A larger limit is lowered to this.
pub(super) const RESULTS_MAX: usize = 10;
pub(super) const KINDS: [&str; 2] = ["http", "mcp"];

const WHOLE_DIGITS_MAX: usize = 15;
const FRACTION_DIGITS_MAX: usize = 18;
const SEARCH_ISSUES_MAX: usize = 5;
const GET_ISSUES_MAX: usize = 1;
const UNKNOWN_KEY_CHARS_MAX: usize = 64;

pub(super) struct Search {
    pub(super) query: String,
    pub(super) kind: Option<String>,
    /// Whole units and the asset's contract.
    pub(super) max_price: Option<(String, &'static str)>,
    pub(super) pay_to: Option<String>,
    pub(super) limit: usize,
    pub(super) cursor: Option<String>,
}

pub(super) fn search(
    arguments: JsonObject,
    policy: &'static DefaultPolicy,
) -> Result<Search, Failure> {
    let mut issues = Vec::new();
    let mut fields = Fields { object: arguments, prefix: "", issues: &mut issues };
    let query = fields.required("query", |value| text_of_at_most(value, QUERY_CHARS_MAX));
    let kind = fields.optional("type", |value| {
        text_if(value, |kind| KINDS.contains(&kind)).ok_or("must be http or mcp".into())
    });
    let max_price = fields.optional("maxPrice", object);
    let max_price = max_price.and_then(|object| price(object, policy, fields.issues));
    let pay_to = fields.optional("payTo", |value| {
        text_if(value, |address| AddressKind::of(address).is_some())
            .ok_or("must be a Stellar address that starts with G, C or M".into())
    });
    let limit = fields.optional("limit", limit).unwrap_or(LIMIT_DEFAULT).min(RESULTS_MAX);
    let cursor = fields.optional("cursor", |value| text_of_at_most(value, CURSOR_CHARS_MAX));
    fields.refuse_the_rest();
    let search = query.map(|query| Search { query, kind, max_price, pay_to, limit, cursor });
    verdict(search, issues, SEARCH_ISSUES_MAX)
}

/// In lower case, and safe to put in a path.
pub(super) fn listing_id(arguments: JsonObject) -> Result<String, Failure> {
    let mut issues = Vec::new();
    let mut fields = Fields { object: arguments, prefix: "", issues: &mut issues };
    let id = fields.required("listingId", |value| {
        text_if(value, is_uuid).ok_or("must be a UUID from a search result".into())
    });
    fields.refuse_the_rest();
    verdict(id.map(|id| id.to_ascii_lowercase()), issues, GET_ISSUES_MAX)
}

fn price(
    object: JsonObject,
    policy: &'static DefaultPolicy,
    issues: &mut Vec<Issue>,
) -> Option<(String, &'static str)> {
    let asset = &policy.asset;
    let mut fields = Fields { object, prefix: "maxPrice.", issues };
    let amount = fields.required("amount", |value| {
        let amount = digits_of(value).filter(|amount| is_decimal(amount));
        let amount = amount.ok_or("must be whole units as a decimal string, such as \"0.05\"")?;
        Amount::from_whole(&amount, asset.decimals)
            .map_err(|_| format!("may have at most {} decimals", asset.decimals))?;
        Ok(amount)
    });
    fields.optional("asset", |value| {
        text_if(value, |name| asset.is_named(name))
            .ok_or_else(|| format!("must be {} or its contract on {}", asset.code, policy.network))
    });
    fields.refuse_the_rest();
    Some((amount?, &asset.contract))
}

#[derive(Serialize)]
struct Issue {
    path: String,
    message: String,
}

/// An object whose fields are taken out as they are read.
struct Fields<'a> {
    object: JsonObject,
    prefix: &'a str,
    issues: &'a mut Vec<Issue>,
}

impl Fields<'_> {
    fn optional<T>(
        &mut self,
        name: &str,
        read: impl FnOnce(Value) -> Result<T, String>,
    ) -> Option<T> {
        let value = self.object.shift_remove(name).filter(|value| !is_omitted(value))?;
        read(value).map_err(|message| self.report(name, message)).ok()
    }

    fn required<T>(
        &mut self,
        name: &str,
        read: impl FnOnce(Value) -> Result<T, String>,
    ) -> Option<T> {
        if self.object.get(name).is_none_or(is_omitted) {
            self.report(name, "is required".into());
        }
        self.optional(name, read)
    }

    fn report(&mut self, name: &str, message: String) {
        self.issues.push(Issue { path: format!("{}{name}", self.prefix), message });
    }

    fn refuse_the_rest(self) {
        let path = self.prefix.strip_suffix('.').unwrap_or("(root)");
        self.issues.extend(self.object.keys().take(SEARCH_ISSUES_MAX).map(|key| Issue {
            path: path.into(),
            message: format!("has the unknown key \"{}\"", shown(key, UNKNOWN_KEY_CHARS_MAX)),
        }));
    }
}

fn verdict<T>(read: Option<T>, mut issues: Vec<Issue>, issues_max: usize) -> Result<T, Failure> {
    read.filter(|_| issues.is_empty()).ok_or_else(|| {
        issues.truncate(issues_max);
        let each: Vec<_> = issues.iter().map(|i| format!("{} {}", i.path, i.message)).collect();
        Failure::new(Code::ToolInputInvalid, format!("Invalid arguments: {}.", each.join("; ")))
            .with_details(json!({ "issues": issues }))
    })
}

fn is_omitted(value: &Value) -> bool {
    value.is_null() || value == ""
}

fn text_if(value: Value, fits: impl FnOnce(&str) -> bool) -> Option<String> {
    let Value::String(text) = value else { return None };
    fits(&text).then_some(text)
}

fn text_of_at_most(value: Value, chars: usize) -> Result<String, String> {
    text_if(value, |text| text.chars().count() <= chars)
        .ok_or_else(|| format!("must be a string of at most {chars} characters"))
}

/// A string, or a number as it was written.
fn digits_of(value: Value) -> Option<String> {
    match value {
        Value::Number(number) => Some(number.to_string()),
        other => text_if(other, |_| true),
    }
}

fn object(value: Value) -> Result<JsonObject, String> {
    let object = match value {
        Value::Object(object) => Some(object),
        Value::String(text) => serde_json::from_str(&text).ok(),
        _ => None,
    };
    object.ok_or(r#"must be an object such as {"amount":"0.05","asset":"USDC"}"#.into())
}

fn limit(value: Value) -> Result<usize, String> {
    let limit = digits_of(value)
        .and_then(|digits| digits.strip_suffix(".0").unwrap_or(&digits).parse().ok());
    limit
        .filter(|limit| (1..=LIMIT_MAX).contains(limit))
        .ok_or_else(|| format!("must be an integer from 1 to {LIMIT_MAX}"))
}

fn is_decimal(text: &str) -> bool {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let is_digits = |part: &str, max| {
        (1..=max).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit())
    };
    is_digits(whole, WHOLE_DIGITS_MAX)
        && is_digits(fraction, FRACTION_DIGITS_MAX)
        && (whole == "0" || !whole.starts_with('0'))
}
