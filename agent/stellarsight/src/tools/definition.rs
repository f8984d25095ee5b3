//! What every tool has: its description and schemas, and the result of a refused call.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use stellarsight_rejection::Rejection;

use super::arguments::{self, Unknown};

/// What a host is told of a tool.
pub(crate) struct Definition {
    pub(super) name: &'static str,
    pub title: &'static str,
    pub about: &'static str,
    pub(super) input: LazyLock<Value>,
    pub(super) unknown: Unknown,
    pub(super) output: fn() -> Value,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Refused<'a> {
    ok: bool,
    #[serde(flatten)]
    rejection: &'a Rejection,
}

impl Definition {
    pub(super) fn read<T: DeserializeOwned>(&'static self, given: &Value) -> Result<T, Rejection> {
        arguments::read(&self.input, self.unknown, given)
    }
}

/// The JSON of a result that has its own `ok`, or of its rejection.
pub(crate) fn to_json(result: &Result<impl Serialize, Rejection>) -> Value {
    match result {
        Ok(output) => json!(output),
        Err(rejection) => json!(Refused { ok: false, rejection }),
    }
}
