//! One request for a route, whatever carried it, and the handler that answers it.

use std::{io::Write, time::SystemTime};

use bytes::Bytes;
use http::StatusCode;
use serde_json::{Value, json};
use stellarsight_stub_wire::Object;

use crate::route::{Answer, Param, Route};

/// Computes an answer, or says which parameter is wrong.
pub type Service = fn(&Arguments) -> Result<Value, String>;

/// The parameters of a call, from its path, query string and body together.
#[derive(Clone, Debug)]
pub struct Arguments {
    pub values: Object,
    pub now: SystemTime,
}

impl Arguments {
    pub fn has(&self, name: &str) -> bool {
        self.values.get(name).is_some_and(|value| !value.is_null())
    }

    pub fn text(&self, name: &str) -> Result<&str, String> {
        self.values.get(name).and_then(Value::as_str).ok_or(format!("`{name}` must be a string"))
    }

    /// A number within `min..=max`. A query string has only text, so text is read too.
    pub fn number(&self, name: &str, min: f64, max: f64) -> Result<f64, String> {
        let value = self.values.get(name).unwrap_or(&Value::Null);
        let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        number
            .filter(|number| (min..=max).contains(number))
            .ok_or(format!("`{name}` must be a number from {min} to {max}"))
    }

    pub fn integer(&self, name: &str, min: i64, max: i64) -> Result<i64, String> {
        match self.number(name, min as f64, max as f64) {
            Ok(number) if number.fract() == 0.0 => Ok(number as i64),
            _ => Err(format!("`{name}` must be a whole number from {min} to {max}")),
        }
    }

    fn check(&self, param: &Param) -> Result<(), String> {
        let Param { name, choices, .. } = param;
        if !self.has(name) {
            return if param.required { Err(format!("`{name}` is required")) } else { Ok(()) };
        }
        if choices.is_empty() || choices.iter().any(|choice| self.values[name] == **choice) {
            return Ok(());
        }
        Err(format!("`{name}` must be one of {}", choices.join(", ")))
    }
}

/// A request for one route.
pub(crate) struct Call {
    /// The address that was asked for, as the challenge names it.
    pub(crate) url: String,
    /// The arguments, or why they cannot be read.
    pub(crate) arguments: Result<Arguments, String>,
    pub(crate) path_params: Object,
    /// All that makes this request differ from another, less the payment.
    pub(crate) echo: Value,
}

/// What a handler answered.
#[derive(Clone)]
pub(crate) struct Reply {
    pub(crate) status: StatusCode,
    pub(crate) content: Content,
}

#[derive(Clone)]
pub(crate) enum Content {
    Json(Value),
    /// UTF-8.
    Text(Bytes),
}

impl Reply {
    pub(crate) fn error(status: StatusCode, cause: &str) -> Self {
        Self { status, content: Content::Json(json!({ "error": cause })) }
    }

    pub(crate) fn failed(&self) -> bool {
        self.status.as_u16() >= 400
    }
}

pub(crate) async fn run_handler(route: &Route, call: &Call) -> Reply {
    if !route.delay.is_zero() {
        tokio::time::sleep(route.delay).await;
    }
    let status = StatusCode::from_u16(route.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    match content(route, call) {
        Ok(content) => Reply { status, content },
        Err(cause) => Reply::error(StatusCode::BAD_REQUEST, &cause),
    }
}

fn content(route: &Route, call: &Call) -> Result<Content, String> {
    let arguments = || call.arguments.as_ref().map_err(String::clone);
    for param in &route.params {
        arguments()?.check(param)?;
    }
    Ok(match &route.answer {
        Answer::Json(value) => Content::Json(value.clone()),
        Answer::Text(text) => Content::Text(text.clone().into()),
        Answer::Sized(bytes) => Content::Text(numbered_lines(*bytes)),
        Answer::Echo => Content::Json(call.echo.clone()),
        Answer::Service(compute) => Content::Json(compute(arguments()?)?),
    })
}

fn numbered_lines(bytes: usize) -> Bytes {
    let mut text = Vec::new();
    for line in 1.. {
        if text.len() >= bytes || writeln!(text, "line {line:07} of a long answer").is_err() {
            break;
        }
    }
    text.truncate(bytes);
    text.into()
}
