//! From a cause to its code, and to whether trying again can help.
//!
//! The causes are `non_exhaustive`, so the lint stands in for the compiler's check of each match.

use stellarsight_core::cause::{
    Cause, Diagnosis, JournalFault, OfferFault, SellerFault, Unapproved, UploadFault,
};

use crate::{Code, classify_settle_failure};

#[deny(clippy::wildcard_enum_match_arm)]
pub(crate) fn code(cause: &Cause) -> Code {
    match cause.leading() {
        Cause::Argument { .. }
        | Cause::MissingPathParameter { .. }
        | Cause::BodyTooLarge { .. }
        | Cause::BodyOnGet
        | Cause::HeaderLeftBehind { .. }
        | Cause::Upload {
            fault: UploadFault::TooLarge { .. } | UploadFault::Unreadable { .. },
            ..
        }
        | Cause::KeyTaken { .. }
        | Cause::TooManyCalls { .. }
        | Cause::NotClassic { .. } => Code::BadRequest,
        Cause::Cancelled | Cause::Stopped => Code::Cancelled,
        Cause::Timeout { .. } | Cause::Crowded { .. } => Code::Timeout,
        Cause::NoListingMatches { .. } | Cause::PastTheEnd { .. } => Code::NoResults,
        Cause::Challenge(_)
        | Cause::Offer(OfferFault::Malformed { .. } | OfferFault::WrongChecksum)
        | Cause::NoOfferPayable { .. } => Code::ChallengeMalformed,
        Cause::Offer(_) | Cause::RpcOnOtherNetwork { .. } | Cause::OtherChain => {
            Code::UnsupportedNetwork
        }
        Cause::AssetNotAllowed { .. }
        | Cause::Upload { .. }
        | Cause::PayeeDenied { .. }
        | Cause::PayeeNotAllowed { .. }
        | Cause::Unencrypted { .. } => Code::PolicyRefused,
        Cause::NotPublic { .. } | Cause::Unresolved { .. } => Code::DestinationRefused,
        Cause::AssetChanged { .. } | Cause::PayeeChanged { .. } | Cause::PriceChanged { .. } => {
            Code::OfferChanged
        }
        Cause::OverLimit(_) | Cause::CapInOtherAsset { .. } => Code::PriceExceedsBudget,
        Cause::WrongDecimals { .. } => Code::ConfigMissing,
        Cause::Unapproved { why: Unapproved::NobodyToAsk, .. } => Code::ApprovalRequired,
        Cause::Unapproved { .. } => Code::ApprovalDeclined,
        Cause::ReservedTooLong { .. }
        | Cause::Withdrawn
        | Cause::Rpc { .. }
        | Cause::NoToken { .. }
        | Cause::SimulationFailed { .. }
        | Cause::SignerFailed { .. }
        | Cause::Unbuildable { .. } => Code::SignFailed,
        Cause::Payer { .. } => Code::InsufficientBalance,
        Cause::Payee { .. } => Code::PayeeCannotReceive,
        Cause::NonceUsed | Cause::AnswerGone | Cause::NotPresentable => Code::ReplayRejected,
        Cause::Expired { .. } => Code::AuthExpired,
        Cause::TransactionRefused { .. } | Cause::TransactionFailed { .. } => Code::SettleFailed,
        Cause::Seller(fault) | Cause::Unserved { fault, .. } | Cause::Undelivered { fault, .. } => {
            of_seller(fault)
        }
        Cause::Download(failure) => code(failure),
        Cause::TooLargeToHold { .. } => Code::UpstreamError,
        Cause::PaymentRefused { said, diagnosis, .. } => of_refusal(said.as_deref(), diagnosis),
        Cause::Journal { .. } | Cause::AnswerStoreFull { .. } => Code::JournalUnavailable,
        _ => Code::UpstreamError,
    }
}

fn of_seller(fault: &SellerFault) -> Code {
    match fault {
        SellerFault::Unreachable { .. } => Code::ResourceUnreachable,
        SellerFault::Timeout { .. } | SellerFault::Stalled { .. } => Code::Timeout,
        _ => Code::UpstreamError,
    }
}

/// Facilitators call most causes "simulation failed" and sellers may lie, so their words decide
/// only where the ledger cannot be asked.
fn of_refusal(said: Option<&str>, diagnosis: &Diagnosis) -> Code {
    match diagnosis {
        Diagnosis::Unasked => said.map_or(Code::SettleFailed, classify_settle_failure),
        Diagnosis::UsedBefore => Code::ReplayRejected,
        Diagnosis::Unsound(found) if code(found) != Code::SignFailed => code(found),
        _ => Code::SettleFailed,
    }
}

pub(crate) fn is_retryable(code: Code, cause: Option<&Cause>) -> bool {
    let is_passing = |status: u16| status >= 500 || matches!(status, 408 | 425 | 429);
    match cause.map(Cause::leading) {
        Some(Cause::OverLimit(excess)) => excess.passes_with_time(),
        Some(
            Cause::Rpc { .. }
            | Cause::ReservedTooLong { .. }
            | Cause::Withdrawn
            | Cause::TooManyCalls { .. }
            | Cause::AnswerStoreFull { .. }
            | Cause::SignerFailed { .. },
        ) => true,
        Some(Cause::Download(failure)) => is_retryable(code, Some(failure)),
        Some(Cause::Journal { fault, .. }) => {
            matches!(fault, JournalFault::Locked | JournalFault::Slow | JournalFault::Replaced)
        }
        Some(
            Cause::Seller(SellerFault::Status { status, .. })
            | Cause::Unserved { fault: SellerFault::Status { status, .. }, .. }
            | Cause::Undelivered { fault: SellerFault::Status { status, .. }, .. },
        ) => is_passing(*status),
        _ => matches!(
            code,
            Code::IndexUnreachable
                | Code::IndexError
                | Code::ResourceUnreachable
                | Code::AuthExpired
                | Code::SettleFailed
                | Code::Timeout
                | Code::Cancelled
        ),
    }
}
