//! Each check of the `exact` scheme, by the reason that it gives.

use serde_json::json;
use stellar_xdr::{
    ContractEvent, ContractEventBody, ContractEventType, ContractEventV0, DiagnosticEvent,
    HostFunction, InvokeHostFunctionOp, MuxedEd25519Account, OperationBody, Preconditions,
    PreconditionsV2, PublicKey, ScAddress, ScVal, SorobanAddressCredentials, SorobanCredentials,
    SorobanTransactionData, Transaction,
};
use stellarsight_stub_facilitator::{Manner, Resources};
use stellarsight_stub_ledger::Closing;
use stellarsight_stub_wire::{
    FacilitatorRequest,
    stellar::{Authorization, Credentials, Keypair, Network, list, symbol, to_base64},
};

use crate::support::{Market, PRICE, code, intercept_rpc};

type Spoil<T> = fn(&mut T);

fn call(tx: &mut Transaction) -> &mut InvokeHostFunctionOp {
    match tx.operations.iter_mut().next().map(|operation| &mut operation.body) {
        Some(OperationBody::InvokeHostFunction(call)) => call,
        _ => panic!("not a payment"),
    }
}

fn signer(tx: &mut Transaction) -> &mut SorobanAddressCredentials {
    match tx.auths_mut().next().map(|entry| &mut entry.credentials) {
        Some(SorobanCredentials::Address(signer)) => signer,
        _ => panic!("not signed"),
    }
}

/// Adds a second entry, which the transfer never asks for and so the host never judges.
fn add_entry(tx: &mut Transaction, edit: impl FnOnce(&mut Transaction)) {
    let mut other = tx.clone();
    edit(&mut other);
    call(tx).auth = list(tx.auths().chain(other.auths()).cloned());
}

fn account(name: &str) -> ScAddress {
    ScAddress::Account(Keypair::named(name).account_id())
}

async fn expect_of_requests(market: &Market, cases: &[(Spoil<FacilitatorRequest>, &str)]) {
    for (spoil, reason) in cases {
        let mut request = market.payment();
        spoil(&mut request);
        assert_eq!(market.verdict(&request).await, code(reason));
        assert_eq!(market.settle(&request).await["errorReason"], code(reason));
    }
    assert_eq!(market.earned(), 0);
}

async fn expect_of_transactions(market: &Market, cases: &[(Spoil<Transaction>, &str)]) {
    for (spoil, reason) in cases {
        let mut tx = market.sign(market.authorization(), Credentials::Address);
        spoil(&mut tx);
        assert_eq!(market.verdict(&market.carrying(tx)).await, code(reason));
    }
}

#[tokio::test(start_paused = true)]
async fn the_payment_must_meet_the_requirements() {
    let cases: [(Spoil<FacilitatorRequest>, _); 9] = [
        (|it| it.payment_payload.x402_version = 1, "invalid_x402_version"),
        (|it| it.payment_payload.accepted.scheme = "upto".into(), "unsupported_scheme"),
        (|it| it.payment_requirements.network = "stellar:pubnet".into(), "network_mismatch"),
        (
            |it| {
                it.payment_requirements.network = "eip155:1".into();
                it.payment_payload.accepted.network = "eip155:1".into();
            },
            "invalid_network",
        ),
        (|it| it.payment_payload.payload.clear(), "P_malformed"),
        (|it| it.payment_payload.payload["transaction"] = "AAAA".into(), "P_malformed"),
        (|it| it.payment_requirements.asset = "COTHER".into(), "P_wrong_asset"),
        (|it| it.payment_requirements.pay_to = "GOTHER".into(), "P_wrong_recipient"),
        (|it| it.payment_requirements.amount = "99".into(), "P_wrong_amount"),
    ];
    expect_of_requests(&Market::new(Manner::Official), &cases).await;
}

#[tokio::test(start_paused = true)]
async fn the_transaction_must_be_one_transfer_that_only_the_payer_authorizes() {
    let cases: [(Spoil<Transaction>, _); 10] = [
        (|tx| tx.operations = list([]), "P_wrong_operation"),
        (
            |tx| tx.source_account = Keypair::named("signer").account_id().into(),
            "P_unsafe_tx_or_op_source",
        ),
        (
            |tx| {
                if let HostFunction::InvokeContract(invoked) = &mut call(tx).host_function {
                    invoked.function_name = symbol("approve");
                }
            },
            "P_wrong_function_name",
        ),
        (|tx| signer(tx).nonce += 1, "P_simulation_failed"),
        (|tx| call(tx).auth = list([]), "P_no_auth_entries"),
        (
            |tx| {
                tx.source_account = Keypair::named("payer").account_id().into();
                tx.auths_mut().for_each(|it| it.credentials = SorobanCredentials::SourceAccount);
            },
            "P_unsupported_credential_type",
        ),
        (|tx| add_entry(tx, |it| signer(it).address = account("signer")), "P_facilitator_in_auth"),
        (
            |tx| {
                add_entry(tx, |other| {
                    other.auths_mut().map(|it| &mut it.root_invocation).for_each(|root| {
                        root.sub_invocations = list([root.clone()]);
                    });
                });
            },
            "P_has_subinvocations",
        ),
        (
            |tx| add_entry(tx, |other| signer(other).signature = ScVal::Void),
            "P_unexpected_pending_signatures",
        ),
        (|_| {}, "valid"),
    ];
    // Recording an authorization prices its nonce's rent at the longest lifetime.
    let market = Market::with(Closing::Instant, |config| config.fee_ceiling = Some(500_000));
    expect_of_transactions(&market, &cases).await;
}

#[tokio::test(start_paused = true)]
async fn the_facilitator_never_pays_from_its_own_account() {
    let mut market = Market::new(Manner::Official);
    market.payer = Keypair::named("signer");
    assert_eq!(market.verdict(&market.payment()).await, code("P_facilitator_is_payer"));
}

#[tokio::test(start_paused = true)]
async fn expiry_may_pass_the_offers_window_by_two_ledgers() {
    let too_far = "invalid_exact_stellar_signature_expiration_too_far";
    for (ledger_seconds, ahead, verdict) in
        [(5, 14, "valid"), (5, 15, too_far), (6, 12, "valid"), (6, 13, too_far)]
    {
        let market = Market::with(Closing::Instant, |it| it.ledger_seconds = ledger_seconds);
        let expiration_ledger = market.ledger.latest() + ahead;
        let request = market.paying(Authorization { expiration_ledger, ..market.authorization() });
        assert_eq!(market.verdict(&request).await, verdict);
    }
    let mut market = Market::new(Manner::Official);
    market.terms.max_timeout_seconds = u64::MAX;
    assert_eq!(market.settle(&market.payment()).await["success"], true);
}

#[tokio::test(start_paused = true)]
async fn the_fee_has_a_ceiling_and_an_old_facilitator_takes_it_from_the_envelope() {
    let stingy = Market::with(Closing::Instant, |config| config.fee_ceiling = Some(1_000));
    assert_eq!(stingy.verdict(&stingy.payment()).await, code("P_fee_exceeds_maximum"));

    let old = Market::with(Closing::Instant, |it| it.resources = Resources::FromEnvelope);
    let cases: [(Spoil<Transaction>, _); 3] = [
        (|tx| tx.fee = 100, "P_fee_below_minimum"),
        (|tx| tx.fee = 50_001, "P_fee_exceeds_maximum"),
        (|tx| tx.fee = 50_000, "valid"),
    ];
    expect_of_transactions(&old, &cases).await;
    let bare = Transaction { fee: 50_000, ..old.sign(old.authorization(), Credentials::Address) };
    let receipt = old.settle(&old.carrying(bare)).await;
    assert_eq!(receipt["errorReason"], code("S_transaction_submission_failed"));
}

#[tokio::test(start_paused = true)]
async fn a_muxed_recipient_never_verifies() {
    for (manner, reason) in
        [(Manner::Official, "P_event_wrong_to"), (Manner::Rail402, "R_invalid_pay_to")]
    {
        let mut market = Market::new(manner);
        let PublicKey::PublicKeyTypeEd25519(ed25519) = Keypair::named("seller").account_id().0;
        market.terms.pay_to = MuxedEd25519Account { id: 7, ed25519 }.to_string();
        assert_eq!(market.verdict(&market.payment()).await, code(reason));
    }
}

/// A custom token may emit anything, so these events come from a pretended RPC.
#[tokio::test(start_paused = true)]
async fn the_simulation_must_emit_exactly_the_transfer() {
    let usdc = Some(Network::testnet().contract(&Network::testnet().usdc()));
    let event = |contract_id, kind, from, amount: i128| {
        let parties = [from, "seller"].map(|name| ScVal::Address(account(name)));
        let topics = list([symbol(kind).into()].into_iter().chain(parties));
        let body = ContractEventBody::V0(ContractEventV0 { topics, data: amount.into() });
        let type_ = ContractEventType::Contract;
        let event = ContractEvent { contract_id, type_, body, ..Default::default() };
        to_base64(&DiagnosticEvent { in_successful_contract_call: true, event })
    };
    let honest = event(usdc.clone(), "transfer", "payer", PRICE);
    for (events, reason) in [
        (vec![honest.clone()], "valid"),
        (vec![], "P_no_transfer_events"),
        (vec![honest.clone(), honest], "P_multiple_transfers"),
        (vec![event(usdc.clone(), "approve", "payer", PRICE)], "P_event_not_transfer"),
        (vec![event(None, "transfer", "payer", PRICE)], "P_event_missing_contract_id"),
        (vec![event(Some(Default::default()), "transfer", "payer", PRICE)], "P_event_wrong_asset"),
        (vec![event(usdc.clone(), "transfer", "other", PRICE)], "P_event_wrong_from"),
        (vec![event(usdc.clone(), "transfer", "payer", PRICE - 1)], "P_event_wrong_amount"),
    ] {
        let data = to_base64(&SorobanTransactionData::default());
        let result =
            json!({ "latestLedger": 1_000_000, "transactionData": data, "events": events });
        let market = Market::with(Closing::Instant, |config| {
            intercept_rpc(config, move |_| Some(json!({ "result": result })));
        });
        assert_eq!(market.verdict(&market.payment()).await, code(reason));
    }
}

#[tokio::test(start_paused = true)]
async fn rail402_judges_the_terms_too() {
    let cases: [(Spoil<FacilitatorRequest>, _); 7] = [
        (|it| it.payment_requirements.asset = "COTHER".into(), "R_asset_not_accepted"),
        (|it| it.payment_requirements.amount = "0".into(), "R_invalid_amount"),
        (|it| it.payment_requirements.amount = u64::MAX.to_string(), "R_amount_out_of_range"),
        (|it| it.payment_requirements.max_timeout_seconds = 301, "R_timeout_out_of_range"),
        (|it| it.payment_requirements.extra = None, "R_fees_not_sponsored"),
        (|it| it.payment_payload.accepted.amount = "1".into(), "P_accepted_mismatch"),
        (|it| it.payment_payload.payload["transaction"] = "A".repeat(65_540).into(), "P_too_large"),
    ];
    let market = Market::with(Closing::Instant, |config| {
        config.manner = Manner::Rail402;
        config.assets = vec![config.network.contract_address(&config.network.usdc())];
    });
    expect_of_requests(&market, &cases).await;
}

#[tokio::test(start_paused = true)]
async fn rail402_is_stricter_about_the_transaction() {
    let cases: [(Spoil<Transaction>, _); 6] = [
        (
            |tx| {
                tx.operations.iter_mut().for_each(|it| it.source_account = Some(Default::default()))
            },
            "P_operation_source_set",
        ),
        (
            |tx| {
                let gap = PreconditionsV2 { min_seq_ledger_gap: 1, ..Default::default() };
                tx.cond = Preconditions::V2(gap);
            },
            "P_unsupported_preconditions",
        ),
        (
            |tx| tx.auths_mut().for_each(|it| it.root_invocation = Default::default()),
            "P_auth_invocation_mismatch",
        ),
        (|tx| signer(tx).signature = ScVal::Void, "P_missing_payer_signature"),
        (|tx| signer(tx).nonce += 1, "P_invalid_signature"),
        (
            |tx| signer(tx).signature_expiration_ledger -= 12,
            "invalid_exact_stellar_signature_expiration_too_soon",
        ),
    ];
    let mut market = Market::new(Manner::Rail402);
    expect_of_transactions(&market, &cases).await;

    market.payer = Keypair::named("seller");
    assert_eq!(market.verdict(&market.payment()).await, code("P_self_payment"));
    market.payer = Keypair::named("nobody");
    assert_eq!(market.verdict(&market.payment()).await, code("P_account_missing"));
}
