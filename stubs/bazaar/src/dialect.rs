//! The three discovery APIs in the field, and how each says no.

use axum::{
    Json,
    http::{StatusCode, header::RETRY_AFTER},
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use serde_json::json;

/// Whose discovery API the Bazaar speaks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Dialect {
    /// The fields and routes of all three at once. Where they conflict, Rail402's meaning holds,
    /// except that unknown parameters are ignored and `partialResults` means more pages.
    #[default]
    Blended,
    Official,
    Stellarsight,
    Rail402,
}

impl Dialect {
    pub(crate) fn has_stellarsight(self) -> bool {
        matches!(self, Self::Blended | Self::Stellarsight)
    }

    pub(crate) fn has_rail402(self) -> bool {
        matches!(self, Self::Blended | Self::Rail402)
    }
}

/// A refused request.
#[derive(Debug)]
pub(crate) struct Problem {
    status: StatusCode,
    code: &'static str,
    reason: String,
    retry_after_s: Option<i64>,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, code: &'static str, reason: impl ToString) -> Self {
        Self { status, code, reason: reason.to_string(), retry_after_s: None }
    }

    pub(crate) fn bad_request(code: &'static str, reason: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, code, reason)
    }

    pub(crate) fn rate_limited(retry_after_s: i64) -> Self {
        let reason = format!("This client's budget is used up; retry in {retry_after_s} s.");
        let problem = Self::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", reason);
        Self { retry_after_s: Some(retry_after_s), ..problem }
    }

    pub(crate) fn answer(self, dialect: Dialect) -> Response {
        let Self { status, code, reason, retry_after_s } = self;
        let error = json!({ "code": code, "reason": reason, "retryable": retry_after_s.is_some() });
        let body = match dialect {
            Dialect::Blended => json!({ "error": error, "message": reason }),
            Dialect::Rail402 => json!({ "error": error }),
            Dialect::Official | Dialect::Stellarsight => {
                json!({ "error": code, "message": reason })
            }
        };
        let retry_after = retry_after_s.map(|seconds| [(RETRY_AFTER, seconds.to_string())]);
        (status, retry_after, Json(body)).into_response()
    }
}
