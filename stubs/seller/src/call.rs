//! One request for a route, whatever carried it, and the handler that answers it.

use std::{
    io::Write,
    time::{Duration, SystemTime},
};

use bytes::Bytes;
use http::{HeaderMap, StatusCode, header::AUTHORIZATION};
use serde_json::Value;
use stellarsight_stub_wire::{Object, header::X_PAYMENT};

use crate::{
    Seller,
    form::Part,
    reply::{Content, Reply},
    route::{Answer, Param, Route},
    services,
};

/// Computes an answer, or says which parameter is wrong.
pub type Service = fn(&Arguments) -> Result<Value, String>;

/// A built-in service that decides its whole reply: status, headers and any kind of body.
#[derive(Clone, Copy, Debug)]
pub struct Handler {
    /// What its listing says that it answers.
    pub(crate) media_type: &'static str,
    pub(crate) respond: fn(&Seller, &Arguments) -> Result<Reply, String>,
}

/// The parameters of a call, from its path, query string and body together.
#[derive(Clone, Debug)]
pub struct Arguments {
    pub values: Object,
    /// The parts of a multipart body that have a file name.
    pub files: Vec<Part>,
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

    /// Like [`integer`](Self::integer), with a value for when it is left out.
    pub fn integer_or(&self, name: &str, min: i64, max: i64, usual: i64) -> Result<i64, String> {
        if self.has(name) { self.integer(name, min, max) } else { Ok(usual) }
    }

    fn check(&self, param: &Param) -> Result<(), String> {
        let Param { name, choices, .. } = param;
        if param.is_file {
            let is_given = self.files.iter().any(|file| file.name == *name);
            let cause = format!("`{name}` must be a file in a multipart/form-data body");
            return if is_given || !param.required { Ok(()) } else { Err(cause) };
        }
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

pub(crate) async fn run_handler(seller: &Seller, route: &Route, call: &Call) -> Reply {
    if !route.delay.is_zero() {
        tokio::time::sleep(route.delay).await;
    }
    answer(seller, route, call)
        .unwrap_or_else(|cause| Reply::error(StatusCode::BAD_REQUEST, &cause))
}

fn answer(seller: &Seller, route: &Route, call: &Call) -> Result<Reply, String> {
    let arguments = || call.arguments.as_ref().map_err(String::clone);
    for param in &route.params {
        arguments()?.check(param)?;
    }
    let content = match &route.answer {
        Answer::Json(value) | Answer::ToolResult(value) => Content::Json(value.clone()),
        Answer::Text(text) if text.is_empty() => Content::Empty,
        Answer::Text(text) => Content::Text(text.clone().into()),
        Answer::Sized(bytes) => Content::Text(numbered_lines(*bytes)),
        Answer::Bytes(bytes) => Content::Binary(route.media_type().to_owned(), bytes.clone()),
        Answer::Picture => services::usual_picture()?,
        Answer::Events(events) => Content::Events { data: events.clone(), gap: Duration::ZERO },
        Answer::Echo => Content::Json(call.echo.clone()),
        Answer::Service(compute) => Content::Json(compute(arguments()?)?),
        Answer::Handler(handler) => return (handler.respond)(seller, arguments()?),
    };
    let status = StatusCode::from_u16(route.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    Ok(Reply { status, headers: route.headers.clone(), content })
}

/// Adds a request's own headers to its echo, if it has any.
pub(crate) fn echo_headers(echo: &mut Value, headers: &HeaderMap) {
    for name in headers.keys() {
        if name == AUTHORIZATION || (name.as_str().starts_with("x-") && name != X_PAYMENT) {
            let values = headers.get_all(name).iter();
            let values: Vec<_> = values.map(|it| String::from_utf8_lossy(it.as_bytes())).collect();
            echo["headers"][name.as_str()] = values.join(", ").into();
        }
    }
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
