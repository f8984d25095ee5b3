//! How much of the Bazaars a result covers.

use schemars::JsonSchema;
use serde::Serialize;
use stellarsight_rejection::Rejection;

use crate::{bazaar::Bazaar, summary::UNTRUSTED};

/// What asking one Bazaar came to, apart from the listings.
#[derive(Debug, Default)]
pub(crate) struct Outcome {
    /// Whether it gave at least one page.
    pub(crate) answered: bool,
    /// Rows that could not be read.
    pub(crate) skipped: usize,
    /// Why matches may be missing.
    pub(crate) gap: Option<Rejection>,
}

/// The part of a `search` or `browse` result that says where it came from and what it lacks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Coverage {
    /// Matches may be missing, for the reasons in `warnings`. A further page is not such a reason.
    pub partial_results: bool,
    /// The Bazaars that answered, separated by commas.
    pub source: String,
    /// Rows that could not be read.
    #[serde(skip_serializing_if = "is_zero")]
    pub skipped: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    pub untrusted: &'static str,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Coverage {
    /// Fails if not one Bazaar answered.
    pub(crate) fn of<'a>(
        outcomes: impl Iterator<Item = (&'a Bazaar, &'a Outcome)>,
    ) -> Result<Self, Rejection> {
        let (mut sources, mut gaps, mut skipped) = (Vec::new(), Vec::new(), 0);
        for (bazaar, outcome) in outcomes {
            sources.extend(outcome.answered.then_some(&*bazaar.name));
            gaps.extend(outcome.gap.clone());
            skipped += outcome.skipped;
        }
        if let Some(failure) = joined(&gaps).filter(|_| sources.is_empty()) {
            return Err(failure);
        }
        Ok(Self {
            partial_results: !gaps.is_empty(),
            source: sources.join(","),
            skipped,
            warnings: gaps.into_iter().map(|gap| gap.reason).collect(),
            untrusted: UNTRUSTED,
        })
    }

    /// Adds to "nothing matches" what was not looked at.
    pub(crate) fn qualify(&self, nothing: Rejection) -> Rejection {
        match self.skipped {
            0 => nothing,
            rows => nothing.and(&format!("Unreadable rows were skipped: {rows}.")),
        }
    }
}

/// The first failure's code, with every failure's reason.
pub(crate) fn joined(failures: &[Rejection]) -> Option<Rejection> {
    let (first, others) = failures.split_first()?;
    Some(others.iter().fold(first.clone(), |all, next| all.and(&next.reason)))
}
