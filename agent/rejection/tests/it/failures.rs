use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use stellarsight_rejection::{Code, classify_settle_failure};

const CLAIMS: [(&str, Code); 10] = [
    ("invalid_exact_stellar_payload_nonce_already_used", Code::ReplayRejected),
    ("this authorization has already been settled", Code::ReplayRejected),
    ("invalid_exact_stellar_signature_expired", Code::AuthExpired),
    ("insufficient_funds", Code::InsufficientBalance),
    ("invalid_exact_stellar_payload_payer_trustline_missing", Code::InsufficientBalance),
    ("invalid_exact_stellar_payload_recipient_trustline_missing", Code::PayeeCannotReceive),
    ("invalid_exact_stellar_signature_expiration_too_far", Code::SettleFailed),
    ("invalid_exact_stellar_payload_fee_exceeds_maximum", Code::SettleFailed),
    ("invalid_exact_stellar_payload_simulation_failed", Code::SettleFailed),
    ("settlement_pending", Code::SettleFailed),
];

#[test]
fn every_code_has_one_wire_form() {
    for code in Code::ALL {
        assert_eq!(Code::parse(code.as_str()), Some(*code));
    }
    assert_eq!(Code::ChallengeMalformed.to_string(), "STELLARSIGHT_402_MALFORMED");
    assert_eq!(Code::parse("TIMEOUT"), None);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(402), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_claim_reads_the_same_however_a_facilitator_dresses_it(
        (claim, code) in prop::sample::select(&CLAIMS[..]),
        noise in "[0-9 .:\\[\\]]{0,12}",
    ) {
        let prose = claim.replace('_', " ").to_uppercase();
        for text in [format!("{noise}{claim}{noise}"), format!("{prose} [{claim}]"), prose] {
            prop_assert_eq!(classify_settle_failure(&text), code, "{}", text);
        }
    }
}
