//! What the seller says became of a payment. Only the ledger can confirm it.

use serde_json::{Map, Value};

/// Reasons that mean "submitted, not final yet".
const PENDING_REASONS: [&str; 3] =
    ["settlement_pending", "transaction_not_final", "settlement_in_progress"];

/// The seller's receipt, read leniently: a broken one must not hide its answer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SettleResponse {
    pub success: bool,
    /// The claimed transaction hash in lowercase, if it has the shape of one.
    pub transaction: Option<String>,
    /// `errorReason` and `errorMessage`, as the seller wrote them.
    pub error: Option<String>,
}

impl SettleResponse {
    pub fn from_object(object: &Map<String, Value>) -> Self {
        let text = |key| object.get(key).and_then(Value::as_str).filter(|text| !text.is_empty());
        let is_hash = |hash: &&str| hash.len() == 64 && hash.bytes().all(|b| b.is_ascii_hexdigit());
        Self {
            success: object.get("success").is_some_and(|success| success == true),
            transaction: text("transaction").filter(is_hash).map(str::to_ascii_lowercase),
            error: match (text("errorReason"), text("errorMessage")) {
                (Some(reason), Some(message)) => Some(format!("{reason}: {message}")),
                (reason, message) => reason.or(message).map(str::to_owned),
            },
        }
    }

    /// Whether the seller says that the payment was submitted and may yet land.
    pub fn is_pending(&self) -> bool {
        let error = self.error.as_deref().unwrap_or_default();
        PENDING_REASONS.iter().any(|reason| error.contains(reason))
    }

    /// Whether the seller says that a transaction exists, so that the ledger is worth watching.
    pub fn reports_settlement(&self) -> bool {
        self.success || self.transaction.is_some() || self.is_pending()
    }
}
