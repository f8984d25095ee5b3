//! Refuses a call that its listing rules out, since many sellers charge for a failed one too.

use serde_json::{Map, Value};
use stellarsight_core::{Cause, text};
use stellarsight_rejection::{Code, Rejection};
use url::Url;

use super::{Given, address::in_braces, encode::plain};
use crate::{
    declared::Declared,
    parameters::{NAME_MAX, Parameter, Place},
    schema::TYPES,
};

/// How many parameters a refusal names.
const NAMED_MAX: usize = 10;
/// How many of a seller's patterns are compiled for one call.
const PATTERNS_MAX: usize = 32;
const WAY_AROUND: &str = "If the listing is wrong, paying by `url` skips this check.";

pub(super) fn fits_tool(given: Given) -> Result<(), Rejection> {
    if given.implies_body() {
        let reason = "An MCP tool takes arguments only: no files, body or body type.";
        return Err(Code::BadRequest.because(reason));
    }
    Ok(())
}

/// `describe` writes a blank such as `<string>` where the caller has to choose a value.
pub(super) fn no_blanks(params: &Map<String, Value>) -> Result<(), Rejection> {
    for (name, value) in params {
        let types = value.as_str().and_then(|it| it.strip_prefix('<')?.strip_suffix('>'));
        if types.is_some_and(|types| types.split('|').all(|it| TYPES.contains(&it))) {
            let problem = format!("has a blank for {}: put in a value", text::quote(name));
            return Err(Cause::argument("params", problem).into());
        }
    }
    Ok(())
}

/// Every name is one that the listing or its URL has.
pub(super) fn names(
    declared: &Declared,
    route: &Url,
    params: &Map<String, Value>,
    given: Given,
) -> Result<(), Rejection> {
    if !declared.is_complete {
        return Ok(());
    }
    let is_known = |name: &str| {
        declared.parameters.iter().any(|it| it.is_named(name))
            || route.query_pairs().any(|(known, _)| known == name)
            || route.path().split('/').any(|segment| in_braces(segment) == Some(name))
    };
    let with_values = params.iter().filter(|(_, value)| !value.is_null()).map(|(name, _)| name);
    let Some(unknown) = with_values.chain(given.files).find(|name| !is_known(name)) else {
        return Ok(());
    };
    let mut known: Vec<&str> = Vec::new();
    for parameter in &declared.parameters {
        if !known.contains(&parameter.name.as_str()) {
            known.push(&parameter.name);
        }
    }
    let advice = match nearest(unknown, &known) {
        Some(nearest) => format!("The nearest is {}.", text::quote(nearest)),
        None => format!("It has {}.", some_of(known.into_iter().map(text::quote).collect())),
    };
    let reason = format!("The listing has no parameter {}.", text::quote(unknown));
    Err(Code::BadRequest.because(reason).and(&advice).and(WAY_AROUND))
}

/// Every required parameter is there, and each comes by a way that can carry it.
pub(super) fn presence(
    declared: &[Parameter],
    params: &Map<String, Value>,
    given: Given,
) -> Result<(), Rejection> {
    let mut missing: Vec<&Parameter> = Vec::new();
    for parameter in declared {
        let name = text::quote(&parameter.name);
        let value = value_of(parameter, params);
        let is_elsewhere = |it: &Parameter| it.name == parameter.name && it.place != Place::Body;
        let is_for_body = value.is_some() && !declared.iter().any(is_elsewhere);
        if given.has_body && is_for_body {
            let reason =
                format!("The parameter {name} goes in the body, which the call brings whole.");
            return Err(Code::BadRequest.because(reason).and("Put it in that body."));
        }
        let is_brought = match parameter.place {
            Place::Header => given.has_header(&parameter.name),
            Place::Body => given.has_body || given.files.contains(&parameter.name),
            _ => false,
        };
        if parameter.is_file && (is_for_body || (parameter.required && !is_brought)) {
            let option = text::excerpt(&parameter.name);
            return Err(Code::BadRequest.because(format!(
                "The field {name} takes a file: pass it in `files`, or `-F {option}=@file`."
            )));
        }
        let is_given = is_brought || value.is_some_and(|value| *value != parameter.blank());
        if parameter.required && !is_given && missing.iter().all(|it| it.name != parameter.name) {
            missing.push(parameter);
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    let named = |it: &&Parameter| format!("{} ({})", text::quote(&it.name), it.types.join("|"));
    let names = some_of(missing.iter().map(named).collect());
    let noun = if missing.len() == 1 { "parameter" } else { "parameters" };
    Err(Cause::argument("params", format!("lacks the required {noun} {names}")).into())
}

/// Every value keeps to its schema. None is quoted, since a header's may be a credential.
pub(super) fn values(
    declared: &[Parameter],
    params: &Map<String, Value>,
    given: Given,
    is_text: impl Fn(&Parameter) -> bool,
) -> Result<(), Rejection> {
    let mut patterns = 0;
    for parameter in declared {
        let Some(value) = value_of(parameter, params) else { continue };
        let is_replaced = parameter.place == Place::Header && given.has_header(&parameter.name);
        // A listing whose example breaks its own schema does not say which of the two is right.
        if is_replaced || parameter.example.as_ref() == Some(value) {
            continue;
        }
        patterns += parameter.rules.patterns();
        let value = parameter.as_declared(value);
        let readings = if is_text(parameter) { readings_of(&value) } else { Vec::new() };
        if let Some(fault) = parameter.rules.fault(&value, &readings, patterns <= PATTERNS_MAX) {
            let name = text::quote(&parameter.name);
            let reason = format!("The listing rules out this value of {name}: {fault}.");
            return Err(Code::BadRequest.because(reason).and(WAY_AROUND));
        }
    }
    Ok(())
}

fn value_of<'a>(parameter: &Parameter, params: &'a Map<String, Value>) -> Option<&'a Value> {
    let mut given = params.iter().filter(|(_, value)| !value.is_null());
    given.find(|(name, _)| parameter.is_named(name)).map(|(_, value)| value)
}

/// What else a seller may take a value for, when it gets only its text: `5` is also `"5"` and a
/// list of one, and `a,b` a list of two.
fn readings_of(value: &Value) -> Vec<Value> {
    let as_text = |value: &Value| Value::from(plain(value));
    let as_json =
        |value: &Value| serde_json::from_str(&plain(value)).unwrap_or_else(|_| value.clone());
    let mut readings = vec![as_text(value), as_json(value)];
    let lists = match value {
        Value::Array(items) => vec![items.clone()],
        other => vec![vec![other.clone()], plain(other).split(',').map(Value::from).collect()],
    };
    for items in lists {
        readings.push(items.iter().map(as_text).collect());
        readings.push(items.iter().map(as_json).collect());
    }
    readings
}

fn some_of(mut names: Vec<String>) -> String {
    let more = names.len().saturating_sub(NAMED_MAX);
    if more > 0 {
        names.truncate(NAMED_MAX);
        names.push(format!("and {more} more"));
    }
    names.join(", ")
}

/// The known name that `name` could be a slip for: at most one edit in three characters away.
fn nearest<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let plain = |name: &str| String::from_iter(name.to_lowercase().chars().take(NAME_MAX));
    let name = plain(name);
    let distances = known.iter().map(|known| (strsim::levenshtein(&name, &plain(known)), *known));
    let (distance, nearest) = distances.min_by_key(|(distance, _)| *distance)?;
    (distance <= name.chars().count() / 3).then_some(nearest)
}
