//! A tool's arguments, declared once: the same table is published as the input schema and read
//! against what a host sends.

use serde_json::{Map, Value, json};
use stellarsight_x402::{Amount, Code, Rejection, text};

/// Enough for a scanned invoice in base64.
pub(crate) const OBJECT_BYTES_MAX: usize = 2 * 1024 * 1024;

/// A URL or an id: what common servers accept in a request line.
pub(crate) const URL: Kind = Kind::Text { chars_max: 8192 };

/// The one JSON type of an argument, and its bounds.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Text {
        chars_max: usize,
    },
    Integer {
        min: usize,
        max: usize,
        default: usize,
    },
    /// An amount in atomic units. It travels as a string, since it may exceed 2^53.
    Atomic,
    Choice(&'static [&'static str]),
    Flag,
    Object,
}

pub(crate) struct Field {
    name: &'static str,
    kind: Kind,
    required: bool,
    about: &'static str,
}

impl Field {
    pub(crate) const fn required(name: &'static str, kind: Kind, about: &'static str) -> Self {
        Self { name, kind, required: true, about }
    }

    pub(crate) const fn optional(name: &'static str, kind: Kind, about: &'static str) -> Self {
        Self { name, kind, required: false, about }
    }

    fn schema(&self) -> Value {
        let mut schema = match self.kind {
            Kind::Text { chars_max } => json!({"type": "string", "maxLength": chars_max}),
            Kind::Integer { min, max, .. } => {
                json!({"type": "integer", "minimum": min, "maximum": max})
            }
            Kind::Atomic => json!({"type": "string"}),
            Kind::Choice(choices) => json!({"type": "string", "enum": choices}),
            Kind::Flag => json!({"type": "boolean"}),
            Kind::Object => json!({"type": "object"}),
        };
        if let Some(default) = self.kind.default() {
            schema["default"] = default;
        }
        schema["description"] = self.about.into();
        schema
    }

    fn read(&self, given: Option<Value>) -> Result<Option<Value>, Rejection> {
        let Self { name, kind, .. } = self;
        let Some(value) = given.filter(|value| !is_blank(value)) else {
            if self.required {
                return Err(bad_request(format!("`{name}` is required: {}.", kind.expected())));
            }
            return Ok(kind.default());
        };
        kind.coerce(value).map(Some).map_err(|value| {
            let found = match (kind, &value) {
                (Kind::Object, Value::Object(_)) => "a larger one".into(),
                _ => text::quote_value(&value),
            };
            bad_request(format!("`{name}` must be {}, not {found}.", kind.expected()))
        })
    }
}

impl Kind {
    fn default(self) -> Option<Value> {
        match self {
            Self::Integer { default, .. } => Some(default.into()),
            _ => None,
        }
    }

    /// The value in this kind's own type, if nothing is lost on the way; else the value as it came.
    fn coerce(self, value: Value) -> Result<Value, Value> {
        let word = || scalar_text(&value);
        let coerced = match self {
            Self::Text { chars_max } => {
                word().filter(|text| text.chars().count() <= chars_max).map(Value::from)
            }
            Self::Integer { min, max, .. } => word()
                .and_then(|text| whole_digits(&text)?.parse::<usize>().ok())
                .filter(|number| (min..=max).contains(number))
                .map(Value::from),
            // The text "1.0" is refused: it most likely means one whole USDC.
            Self::Atomic => word()
                .and_then(|text| {
                    let digits = if value.is_number() { whole_digits(&text)? } else { &text };
                    digits.parse::<Amount>().ok()
                })
                .map(|amount| amount.to_string().into()),
            Self::Choice(choices) => word()
                .and_then(|text| choices.iter().find(|choice| choice.eq_ignore_ascii_case(&text)))
                .map(|choice| Value::from(*choice)),
            Self::Flag => word()
                .and_then(|text| text.to_ascii_lowercase().parse::<bool>().ok())
                .map(Value::from),
            Self::Object => return coerce_object(value),
        };
        coerced.ok_or(value)
    }

    fn expected(self) -> String {
        match self {
            Self::Text { chars_max } => format!("text of 1 to {chars_max} characters"),
            Self::Integer { min, max, .. } => format!("an integer from {min} to {max}"),
            Self::Atomic => {
                "a whole number of atomic units, such as \"100000\" for 0.01 USDC".into()
            }
            Self::Choice(choices) => format!("one of {}", choices.join(", ")),
            Self::Flag => "true or false".into(),
            Self::Object => format!("a JSON object of at most {} MiB", OBJECT_BYTES_MAX >> 20),
        }
    }
}

/// What becomes of an argument that the tool does not declare.
#[derive(Clone, Copy)]
pub(crate) enum Unknown {
    Dropped,
    /// For a tool that spends: dropping a misspelt `dry_run` or `max_price` would cost money.
    RefusedExcept(&'static [&'static str]),
}

pub(crate) struct Signature {
    pub fields: &'static [Field],
    pub unknown: Unknown,
}

impl Signature {
    pub(crate) fn schema(&self) -> Value {
        let properties: Map<_, _> =
            self.fields.iter().map(|field| (field.name.to_owned(), field.schema())).collect();
        let required: Vec<_> =
            self.fields.iter().filter(|field| field.required).map(|field| field.name).collect();
        let mut schema = json!({"type": "object", "properties": properties});
        if !required.is_empty() {
            schema["required"] = required.into();
        }
        schema
    }

    pub(crate) fn read(&self, arguments: Value) -> Result<Arguments, Rejection> {
        let mut given = match arguments {
            Value::Object(given) => given,
            Value::Null => Map::new(),
            other => {
                let found = text::quote_value(&other);
                return Err(bad_request(format!("The arguments must be an object, not {found}.")));
            }
        };
        self.check_names(&given)?;
        let mut checked = Map::new();
        for field in self.fields {
            if let Some(value) = field.read(given.swap_remove(field.name))? {
                checked.insert(field.name.to_owned(), value);
            }
        }
        Ok(Arguments(checked))
    }

    fn check_names(&self, given: &Map<String, Value>) -> Result<(), Rejection> {
        let Unknown::RefusedExcept(ignored) = self.unknown else { return Ok(()) };
        let names = || self.fields.iter().map(|field| field.name);
        let is_known = |name: &str| ignored.contains(&name) || names().any(|known| known == name);
        match given.iter().find(|(name, value)| !is_known(name) && !is_blank(value)) {
            None => Ok(()),
            Some((name, _)) => Err(bad_request(format!(
                "{} is not an argument of this tool. It takes: {}.",
                text::quote(name),
                names().collect::<Vec<_>>().join(", ")
            ))),
        }
    }
}

/// Arguments that passed their [`Signature`]: each is absent, or of its declared kind.
pub(crate) struct Arguments(Map<String, Value>);

impl Arguments {
    pub(crate) fn text(&self, field: &Field) -> Option<String> {
        self.0.get(field.name)?.as_str().map(str::to_owned)
    }

    pub(crate) fn integer(&self, field: &Field) -> usize {
        let number = self.0.get(field.name).and_then(Value::as_u64);
        number.and_then(|number| number.try_into().ok()).unwrap_or_default()
    }

    pub(crate) fn amount(&self, field: &Field) -> Option<Amount> {
        self.text(field)?.parse().ok()
    }

    pub(crate) fn flag(&self, field: &Field) -> bool {
        self.0.get(field.name).is_some_and(|value| value == true)
    }

    pub(crate) fn take_object(&mut self, field: &Field) -> Map<String, Value> {
        match self.0.swap_remove(field.name) {
            Some(Value::Object(object)) => object,
            _ => Map::new(),
        }
    }
}

pub(crate) fn bad_request(reason: impl Into<String>) -> Rejection {
    Code::BadRequest.because(reason)
}

/// Hosts fill in optional arguments with `null` or `""`.
fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
}

fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// The digits of `5` or `5.0`: some hosts know no integers.
fn whole_digits(text: &str) -> Option<&str> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    fraction.bytes().all(|byte| byte == b'0').then_some(whole)
}

fn coerce_object(value: Value) -> Result<Value, Value> {
    match &value {
        Value::Object(_) if value.to_string().len() <= OBJECT_BYTES_MAX => Ok(value),
        Value::String(text) if text.len() <= OBJECT_BYTES_MAX => {
            serde_json::from_str(text).map(Value::Object).map_err(|_| value)
        }
        _ => Err(value),
    }
}
