//! What Rail402 checks beyond the official scheme, and the causes that it tells apart.

use std::ops::RangeInclusive;

use serde_json::Value;
use stellar_xdr::{Preconditions, PreconditionsV2, ScAddress, SorobanAuthorizedFunction};
use stellarsight_stub_wire::{FacilitatorRequest, stellar::Network};

use crate::{
    payment::{Payment, address_credentials},
    refusal::{Refusal, require},
};

const TIMEOUT_SECONDS: RangeInclusive<u64> = 10..=300;
const ENVELOPE_CHARS_MAX: usize = 65_536;

pub(crate) fn check_terms(request: &FacilitatorRequest, assets: &[String]) -> Result<(), Refusal> {
    let (payload, terms) = (&request.payment_payload, &request.payment_requirements);
    let check = |condition, fault| Refusal::unless(condition, || Refusal::requirements(fault));
    check(assets.is_empty() || assets.contains(&terms.asset), "asset_not_accepted")?;
    let payee = terms.pay_to.parse::<ScAddress>();
    check(matches!(payee, Ok(ScAddress::Account(_) | ScAddress::Contract(_))), "invalid_pay_to")?;
    let amount = terms.atomic_amount().unwrap_or(0);
    check(amount > 0, "invalid_amount")?;
    check(i64::try_from(amount).is_ok(), "amount_out_of_range")?;
    check(TIMEOUT_SECONDS.contains(&terms.max_timeout_seconds), "timeout_out_of_range")?;
    let sponsored = terms.extra.as_ref().and_then(|extra| extra.get("areFeesSponsored"));
    check(sponsored == Some(&Value::Bool(true)), "fees_not_sponsored")?;
    let [echoed, asked] = [&payload.accepted, terms].map(|it| (&it.asset, &it.pay_to, &it.amount));
    require(echoed == asked, "accepted_mismatch")?;
    require(payload.transaction().unwrap_or_default().len() <= ENVELOPE_CHARS_MAX, "too_large")
}

pub(crate) fn check_payment(
    payment: &Payment,
    latest: u32,
    network: &Network,
) -> Result<(), Refusal> {
    let has_source = payment.tx.operations.iter().any(|op| op.source_account.is_some());
    require(!has_source, "operation_source_set")?;
    require(payment.from != payment.to, "self_payment")?;
    if let Preconditions::V2(conditions) = &payment.tx.cond {
        let others = PreconditionsV2 { time_bounds: None, ..conditions.clone() };
        require(others == PreconditionsV2::default(), "unsupported_preconditions")?;
    }
    let margin_ledgers = if network.is_pubnet() { 2 } else { 1 };
    let call = SorobanAuthorizedFunction::ContractFn(payment.call.clone());
    for entry in payment.operation.auth.iter() {
        require(entry.root_invocation.function == call, "auth_invocation_mismatch")?;
        let expiry = address_credentials(entry).map_or(0, |by| by.signature_expiration_ledger);
        let left = expiry.checked_sub(latest).ok_or_else(|| Refusal::signature("expired"))?;
        Refusal::unless(left >= margin_ledgers, || Refusal::signature("expiration_too_soon"))?;
    }
    Ok(())
}

/// Names the cause of a failed simulation, from the host's error and event log.
pub(crate) fn classify(log: &str, payment: &Payment) -> Refusal {
    let error = log.lines().next().unwrap_or_default();
    let is = |kind| error.contains(kind);
    let fault = if is("Error(Auth, ExistingValue)") {
        "nonce_already_used"
    } else if log.contains("signature has expired") {
        return Refusal::signature("expired");
    } else if log.contains("failed account authentication") || is("Error(Crypto, InvalidInput)") {
        match payment.from {
            ScAddress::Contract(_) => "smart_account_rejected",
            _ if log.contains("Error(Storage, MissingValue)") => "account_missing",
            _ => "invalid_signature",
        }
    } else if is("Error(Auth, ") {
        "unauthorized_invocation"
    } else if is("Error(Contract, #10)") {
        return Refusal::code("insufficient_funds");
    } else if is("Error(Contract, #13)") {
        let named = log.lines().find(|line| line.contains("trustline entry is missing"));
        match named.is_some_and(|line| line.contains(&payment.from.to_string())) {
            true => "payer_trustline_missing",
            false => "recipient_trustline_missing",
        }
    } else if is("Error(Contract, #11)") {
        "trustline_not_authorized"
    } else if is("Error(Contract, #6)") {
        "account_missing"
    } else if is("Error(Contract, ") {
        "token_rejected"
    } else {
        "simulation_failed"
    };
    Refusal::payload(fault)
}
