//! Why a payment is refused, and how each manner words it.

use crate::Manner;

pub(crate) const UNREADABLE: &str = "invalid_payload";
pub(crate) const UNEXPECTED_IN_VERIFY: &str = "unexpected_verify_error";
pub(crate) const UNEXPECTED_IN_SETTLE: &str = "unexpected_settle_error";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Refusal {
    /// `None` is STELLARSIGHT's answer to a replay, which is prose alone.
    code: Option<String>,
    /// What is known beyond the code.
    detail: Option<String>,
}

impl Refusal {
    pub(crate) fn code(code: impl Into<String>) -> Self {
        Self { code: Some(code.into()), detail: None }
    }

    pub(crate) fn payload(fault: &str) -> Self {
        Self::code(format!("invalid_exact_stellar_payload_{fault}"))
    }

    pub(crate) fn requirements(fault: &str) -> Self {
        Self::code(format!("invalid_exact_stellar_requirements_{fault}"))
    }

    pub(crate) fn signature(fault: &str) -> Self {
        Self::code(format!("invalid_exact_stellar_signature_{fault}"))
    }

    pub(crate) fn settlement(fault: &str) -> Self {
        Self::code(format!("settle_exact_stellar_{fault}"))
    }

    pub(crate) fn prose(text: String) -> Self {
        Self { code: None, detail: Some(text) }
    }

    pub(crate) fn because(self, detail: impl ToString) -> Self {
        Self { detail: Some(detail.to_string()), ..self }
    }

    /// Refuses unless `condition` holds.
    pub(crate) fn unless(condition: bool, refusal: impl FnOnce() -> Self) -> Result<(), Self> {
        if condition { Ok(()) } else { Err(refusal()) }
    }

    /// What stands for the hash when there is none. STELLARSIGHT writes `null` wherever the
    /// official scheme did not give the answer.
    pub(crate) fn no_transaction(&self, manner: Manner) -> Option<String> {
        let is_own = matches!(self.code.as_deref(), None | Some(UNREADABLE | UNEXPECTED_IN_SETTLE));
        (manner != Manner::Stellarsight || !is_own).then(String::new)
    }

    /// The response's reason field, and its message field if the manner fills one.
    pub(crate) fn words(&self, manner: Manner) -> (String, Option<String>) {
        let Some(code) = self.code.clone() else {
            return (self.detail.clone().unwrap_or_default(), None);
        };
        let mut sentence = code.replace('_', " ");
        sentence[..1].make_ascii_uppercase();
        match manner {
            Manner::Official => (code, None),
            Manner::Stellarsight => (format!("{sentence} [{code}]"), None),
            Manner::Rail402 => (code, Some(self.detail.clone().unwrap_or(sentence))),
        }
    }
}

/// Refuses the payload for `fault` unless `condition` holds.
pub(crate) fn require(condition: bool, fault: &str) -> Result<(), Refusal> {
    Refusal::unless(condition, || Refusal::payload(fault))
}
