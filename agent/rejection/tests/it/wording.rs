//! One cause, in each audience's words and as figures.

use serde_json::json;
use stellarsight_core::{
    Amount, Asset, Cause, Limit, LimitKind, Network, Standing,
    cause::{AccountFault, Diagnosis, JournalFault, SellerFault},
};
use stellarsight_rejection::{Audience, Code, Rejection};

fn over(kind: LimitKind, max: u64, spent: u64) -> Rejection {
    let asset = Asset::well_known(Network::Testnet, "USDC").unwrap();
    let limit = Limit { kind, asset, max: Amount::new(max) };
    Cause::from(limit.admits(Amount::new(501), Amount::new(spent)).unwrap_err()).into()
}

#[test]
fn an_argument_is_named_as_its_reader_wrote_it() {
    let too_dear = over(LimitKind::MaxPrice, 500, 0);
    let sentence = |name| {
        format!(
            "The seller asks 0.0000501 USDC (501 units); {name} is 500 units, and the caller can raise it."
        )
    };
    assert_eq!(too_dear.reason, sentence("maxPrice"));
    assert_eq!(too_dear.reason_for(Audience::Shell), sentence("--max-price"));

    // A seller's or a user's own words are left as they are.
    let quoted = Rejection::from(Cause::argument("timeoutMs", "is \"`maxPrice`\""));
    let quoted = quoted.with_standing(Standing::Untraceable, true).reason_for(Audience::Shell);
    assert!(quoted.starts_with("`--timeout-ms` is \"`maxPrice`\"."), "{quoted}");
    assert!(quoted.ends_with("pass a new --idempotency-key."), "{quoted}");
}

#[test]
fn no_hint_for_a_shell_names_a_tools_argument_or_field() {
    for code in Code::ALL {
        let hint = code.because("").hint_for(Audience::Shell);
        assert!(["`money`", "`idempotencyKey`"].iter().all(|name| !hint.contains(name)), "{hint}");
    }
}

#[test]
fn a_passed_limit_comes_with_its_figures() {
    let json = json!(over(LimitKind::PerDay, 1000, 600));
    assert_eq!(
        (&json["code"], &json["retryable"]),
        (&json!("STELLARSIGHT_PRICE_EXCEEDS_BUDGET"), &json!(true))
    );
    assert_eq!(
        json["exceeded"],
        json!({"limit": "perDay", "price": "501", "max": "1000", "left": "400",
            "asset": "CBIELTK6YBZJU5UP2WWQEUCYKLPU6AUNZ2BQ4WWFEIE3USCIHMXQDAMA"})
    );
}

#[test]
fn a_retry_helps_where_the_cause_passes_by_itself() {
    let status =
        |status| Cause::from(SellerFault::Status { status, retry_after: None, allow: None }).into();
    let journal = |fault| Cause::Journal { path: "journal".into(), fault }.into();
    for (rejection, is_retryable) in [
        (over(LimitKind::PerDay, 501, 1), true),
        (over(LimitKind::PerDay, 500, 0), false),
        (over(LimitKind::PerCall, 500, 0), false),
        (status(503), true),
        (status(429), true),
        (status(404), false),
        (journal(JournalFault::Locked), true),
        (journal(JournalFault::DiskFull), false),
        (Cause::Rpc { problem: "down".into() }.into(), true),
        (Cause::AnswerGone.into(), false),
        (Code::IndexUnreachable.because("Down."), true),
        (Code::ConfigMissing.because("Unset."), false),
    ] {
        assert_eq!(Rejection::is_retryable(&rejection), is_retryable, "{rejection}");
    }
}

#[test]
fn a_sellers_word_decides_the_code_only_where_the_ledger_was_not_asked() {
    let code = |diagnosis| {
        let said = Some("insufficient_funds".into());
        Rejection::from(Cause::PaymentRefused { said, diagnosis, new_terms: None }).code
    };
    let payee = Cause::Payee { address: "payee".into(), fault: AccountFault::Missing };
    let vague = Cause::SimulationFailed { error: "trap".into() };
    assert_eq!(code(Diagnosis::Unasked), Code::InsufficientBalance);
    assert_eq!(code(Diagnosis::Sound { is_pending: false }), Code::SettleFailed);
    assert_eq!(code(Diagnosis::Unsound(Box::new(payee))), Code::PayeeCannotReceive);
    assert_eq!(code(Diagnosis::Unsound(Box::new(vague))), Code::SettleFailed);
    assert_eq!(code(Diagnosis::UsedBefore), Code::ReplayRejected);
}
