//! The line that a payer's command ends with.

use serde_json::{Value, json};

use crate::record::Call;

/// What came of one run. The record holds it as JSON, like any payer's result.
#[derive(Debug, PartialEq)]
pub(super) enum Reply {
    /// `success` is not graded. It only tells the auditor that the caller had its answer, so that
    /// the same request again is a new purchase.
    Given {
        success: bool,
        error: Value,
    },
    Unsupported(String),
    /// The command broke the protocol.
    Missing(String),
    NotStarted(String),
}

impl Reply {
    pub(super) fn read(stdout: &str) -> Self {
        let last = stdout.trim_end().lines().next_back().unwrap_or_default();
        let line: Value =
            serde_json::from_str(last.trim_start_matches('\u{feff}')).unwrap_or_default();
        match (&line["unsupported"], &line["success"]) {
            (Value::String(why), _) => Self::Unsupported(why.clone()),
            (_, &Value::Bool(success)) => Self::Given { success, error: line["error"].clone() },
            _ => Self::Missing(
                r#"the output does not end in a line such as {"success":true}"#.into(),
            ),
        }
    }

    pub(super) fn of(call: &Call) -> Self {
        let result = call.answer.result.as_ref().unwrap_or(&Value::Null);
        let text = |field: &str| result[field].as_str().map(str::to_owned);
        let unusual = text("unsupported").map(Self::Unsupported);
        let unusual = unusual
            .or(text("missing").map(Self::Missing))
            .or(text("notStarted").map(Self::NotStarted));
        unusual.unwrap_or_else(|| Self::Given {
            success: result["ok"] == true,
            error: result["error"].clone(),
        })
    }
}

impl From<Reply> for Value {
    fn from(reply: Reply) -> Self {
        match reply {
            Reply::Given { success, error } => json!({"ok": success, "error": error}),
            Reply::Unsupported(why) => json!({"unsupported": why}),
            Reply::Missing(cause) => json!({"missing": cause}),
            Reply::NotStarted(cause) => json!({"notStarted": cause}),
        }
    }
}
