//! From `--param`, `--data` and the other options of a payment to the pay tool's arguments.

use std::{
    fs::File,
    io::{self, Read},
};

use serde_json::{Map, Value, json};
use stellarsight_core::text;
use stellarsight_rejection::Rejection;

use super::args::PayOptions;
use crate::tools::{OBJECT_BYTES_MAX, bad_request};

impl PayOptions {
    /// The pay tool's arguments: `target`, these options, and each `--param` over `params`.
    pub(super) fn arguments(
        &self,
        mut target: Value,
        mut params: Map<String, Value>,
    ) -> Result<Value, Rejection> {
        let mut named = Map::new();
        for param in &self.params {
            let (name, value) = read_param(param)?;
            if named.insert(name.to_owned(), value).is_some() {
                let name = text::quote(name);
                return Err(bad_request(format!(
                    "{name} is given twice. For a list, use NAME:=[…]."
                )));
            }
        }
        params.extend(named);
        self.attached.add_to(&mut target, &mut params)?;
        target["params"] = params.into();
        target["maxPrice"] = json!(self.max_price);
        target["timeoutMs"] = json!(self.timeout_ms);
        target["idempotencyKey"] = json!(self.idempotency_key);
        Ok(target)
    }
}

fn read_param(param: &str) -> Result<(&str, Value), Rejection> {
    let wrong = |why: &str| bad_request(format!("`--param` {} {why}.", text::quote(param)));
    let pair = param.split_once('=').filter(|(name, _)| !matches!(*name, "" | ":"));
    let (name, value) = pair.ok_or_else(|| wrong("must be NAME=VALUE"))?;
    match name.strip_suffix(':') {
        Some(name) => {
            Ok((name, serde_json::from_str(value).map_err(|_| wrong("has no JSON after :="))?))
        }
        None => Ok((name, value.into())),
    }
}

pub(super) fn read_data(data: &str) -> Result<Map<String, Value>, Rejection> {
    let unreadable =
        |why: &dyn std::fmt::Display| bad_request(format!("`--data` cannot be read: {why}."));
    let json = data.strip_prefix('@').map_or_else(|| Ok(data.to_owned()), read_text);
    match serde_json::from_str(&json.map_err(|error| unreadable(&error))?) {
        Ok(Value::Object(params)) => Ok(params),
        Ok(_) => Err(unreadable(&"it must be a JSON object")),
        Err(error) => Err(unreadable(&format!("it is not JSON ({error})"))),
    }
}

/// A small text file without its byte-order mark, or standard input for `-`.
pub(super) fn read_text(path: &str) -> io::Result<String> {
    let source: Box<dyn Read> = match path {
        "-" => Box::new(io::stdin()),
        path => Box::new(File::open(path)?),
    };
    let (mut text, mut bounded) = (String::new(), source.take(OBJECT_BYTES_MAX as u64 + 1));
    let outcome = bounded.read_to_string(&mut text);
    match bounded.limit() {
        0 => Err(io::Error::other(format!("it is larger than {} MiB", OBJECT_BYTES_MAX >> 20))),
        _ => outcome.map(|_| text.trim_start_matches('\u{FEFF}').to_owned()),
    }
}
