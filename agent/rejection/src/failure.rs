//! What a facilitator's failure text claims.

use crate::Code;

/// The first row with a phrase in the text wins, so the narrow rows come first.
const CLAIMS: [(Code, &[&str]); 5] = [
    // These look like an expiry or a lack of funds, but are a facilitator's own limits.
    (Code::SettleFailed, &["expiration too far", "fee exceeds", "fee below", "sponsor"]),
    (Code::PayeeCannotReceive, &["recipient trustline"]),
    (
        Code::ReplayRejected,
        &[
            "replay",
            "duplicate",
            "nonce",
            "already used",
            "already paid",
            "already settled",
            "already been settled",
            "already attempted",
            "settlement repeat",
        ],
    ),
    (
        Code::AuthExpired,
        &["expire", "too late", "ledger bounds", "timebound", "time bound", "stale"],
    ),
    (
        Code::InsufficientBalance,
        &["insufficient", "balance", "underfunded", "trustline", "no trust"],
    ),
];

/// Maps a facilitator's failure text, code or prose, onto a rejection code.
///
/// This is the seller's claim and no more. The wallet uses it only where the ledger cannot be asked.
pub fn classify_settle_failure(text: &str) -> Code {
    let text = text.to_lowercase().replace('_', " ");
    CLAIMS
        .iter()
        .find(|(_, phrases)| phrases.iter().any(|phrase| text.contains(phrase)))
        .map_or(Code::SettleFailed, |(code, _)| *code)
}
