//! A refusal as callers get it.

use std::{borrow::Cow, fmt};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, Serializer};
use stellarsight_core::{Cause, Excess, Standing};

use crate::{Audience, Code, classify, next_step::NextStep, wording};

/// A refusal: a code for programs, a reason for people and models, and the figures behind both.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rejection {
    pub code: Code,
    /// Worded for [`Audience::Tool`].
    pub reason: String,
    parts: Box<Parts>,
}

/// What the reason is made of.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Parts {
    cause: Option<Cause>,
    sentences: Vec<String>,
    /// What became of the money, and whether the call had an idempotency key.
    standing: Option<(Standing, bool)>,
}

/// A rejection in a tool's result.
#[derive(Serialize, JsonSchema)]
#[schemars(description = "")]
struct Fields<'a> {
    /// Why the call was refused, when `ok` is false
    code: Code,
    reason: &'a str,
    /// The one next step
    hint: &'static str,
    /// Whether the same call may succeed later, with nothing changed
    retryable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    exceeded: Option<&'a Excess>,
}

impl Code {
    /// A rejection that is found at the edge, in words already, as a bad setting is.
    pub fn because(self, reason: impl Into<String>) -> Rejection {
        Rejection::new(self, Parts { cause: None, sentences: vec![reason.into()], standing: None })
    }
}

impl From<Cause> for Rejection {
    fn from(cause: Cause) -> Self {
        let code = classify::code(&cause);
        Self::new(code, Parts { cause: Some(cause), sentences: Vec::new(), standing: None })
    }
}

impl Rejection {
    fn new(code: Code, parts: Parts) -> Self {
        Self { code, reason: parts.reason(code, Audience::Tool), parts: Box::new(parts) }
    }

    /// The typed cause. Faults of settings and of Bazaars have only a code and a reason.
    pub fn cause(&self) -> Option<&Cause> {
        self.parts.cause.as_ref()
    }

    /// Which limit the price passed, and how much of it is left.
    pub fn exceeded(&self) -> Option<&Excess> {
        self.cause()?.excess()
    }

    /// Whether the same call may succeed later, with nothing changed.
    pub fn is_retryable(&self) -> bool {
        classify::is_retryable(self.code, self.cause())
    }

    pub fn reason_for(&self, audience: Audience) -> String {
        self.parts.reason(self.code, audience)
    }

    /// The one next step.
    pub fn hint_for(&self, audience: Audience) -> &'static str {
        self.parts.next_step(self.code).hint(audience)
    }

    /// Adds a sentence to the reason.
    pub fn and(mut self, sentence: &str) -> Self {
        self.parts.sentences.push(sentence.to_owned());
        Self::new(self.code, *self.parts)
    }

    /// Ends the reason with what became of the purchase's money.
    pub fn with_standing(mut self, standing: Standing, is_keyed: bool) -> Self {
        self.parts.standing = Some((standing, is_keyed));
        Self::new(self.code, *self.parts)
    }
}

impl Parts {
    fn next_step(&self, code: Code) -> NextStep {
        NextStep::of(code, self.cause.as_ref(), self.standing.map(|(standing, _)| standing))
    }

    fn reason(&self, code: Code, audience: Audience) -> String {
        let mut sentences = Vec::new();
        sentences.extend(self.cause.as_ref().map(|cause| wording::cause(cause, audience)));
        sentences.extend(self.sentences.iter().cloned());
        if let Some((standing, is_keyed)) = self.standing {
            sentences.push(wording::standing(standing, is_keyed, self.next_step(code), audience));
        }
        sentences.join(" ")
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code, self.reason)
    }
}

impl std::error::Error for Rejection {}

impl Serialize for Rejection {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { code, reason, .. } = self;
        let (retryable, exceeded) = (self.is_retryable(), self.exceeded());
        let hint = self.hint_for(Audience::Tool);
        Fields { code: *code, reason, hint, retryable, exceeded }.serialize(serializer)
    }
}

impl JsonSchema for Rejection {
    fn schema_name() -> Cow<'static, str> {
        "Rejection".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Fields::json_schema(generator)
    }
}
