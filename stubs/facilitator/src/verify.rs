//! The checks of the `exact` scheme that rest on a simulation.

use stellar_xdr::{
    ContractEvent, ContractEventBody, ContractEventType, ScAddress, ScVal, SorobanTransactionData,
};
use stellarsight_stub_wire::{
    PaymentRequirements,
    stellar::{rpc::Simulated, transaction::BASE_FEE},
};

use crate::{
    Facilitator, Manner, Resources,
    payment::{Payment, address_credentials},
    rail402,
    refusal::{Refusal, require},
};

/// How far the payer's RPC may be ahead of ours.
const EXPIRY_TOLERANCE_LEDGERS: u64 = 2;

impl Facilitator {
    /// Gives the resources that a valid payment needs. An RPC fault gets the code `unexpected`.
    pub(crate) async fn verify_on_ledger(
        &self,
        payment: &Payment,
        terms: &PaymentRequirements,
        unexpected: &str,
    ) -> Result<SorobanTransactionData, Refusal> {
        let config = &self.0.config;
        let simulation = self.0.rpc.simulate(&payment.envelope).await;
        let simulation = simulation.map_err(|fault| Refusal::code(unexpected).because(fault))?;
        let latest = simulation.latest_ledger;
        let simulated = if config.manner == Manner::Rail402 {
            self.check_authorization(payment, terms, latest)?;
            rail402::check_payment(payment, latest, &config.network)?;
            let simulated = simulation.outcome.map_err(|log| rail402::classify(&log, payment))?;
            require(!simulated.needs_restore, "archived_state")?;
            simulated
        } else {
            let usable = simulation.outcome.ok().filter(|simulated| !simulated.needs_restore);
            usable.ok_or_else(|| Refusal::payload("simulation_failed"))?
        };
        self.check_fee(payment, simulated.resources.resource_fee)?;
        check_events(&simulated, payment)?;
        self.check_authorization(payment, terms, latest)?;
        Ok(simulated.resources)
    }

    fn check_fee(&self, payment: &Payment, resource_fee: i64) -> Result<(), Refusal> {
        let config = &self.0.config;
        let fee = match config.resources {
            Resources::Simulated => resource_fee.saturating_add(BASE_FEE.into()),
            Resources::FromEnvelope => payment.tx.fee.into(),
        };
        require(fee >= resource_fee, "fee_below_minimum")?;
        let ceiling = config.fee_ceiling.unwrap_or(config.manner.fee_ceiling());
        require(fee <= ceiling, "fee_exceeds_maximum")
    }

    fn check_authorization(
        &self,
        payment: &Payment,
        terms: &PaymentRequirements,
        latest: u32,
    ) -> Result<(), Refusal> {
        let window = terms.max_timeout_seconds.div_ceil(self.0.config.ledger_seconds.max(1));
        let expiry_max = window.saturating_add(u64::from(latest) + EXPIRY_TOLERANCE_LEDGERS);
        let entries = &payment.operation.auth;
        require(!entries.is_empty(), "no_auth_entries")?;
        let (mut payer_signed, mut all_signed) = (false, true);
        for entry in entries.iter() {
            let signer = address_credentials(entry)
                .ok_or_else(|| Refusal::payload("unsupported_credential_type"))?;
            require(!self.owns(&signer.address), "facilitator_in_auth")?;
            Refusal::unless(u64::from(signer.signature_expiration_ledger) <= expiry_max, || {
                Refusal::signature("expiration_too_far")
            })?;
            require(entry.root_invocation.sub_invocations.is_empty(), "has_subinvocations")?;
            let signed = signer.signature != ScVal::Void;
            payer_signed |= signed && signer.address == payment.from;
            all_signed &= signed;
        }
        require(payer_signed, "missing_payer_signature")?;
        require(all_signed, "unexpected_pending_signatures")
    }
}

/// The call must do one thing only: move the amount from the payer to the recipient.
fn check_events(simulated: &Simulated, payment: &Payment) -> Result<(), Refusal> {
    let emitted = simulated.events.iter().map(|logged| &logged.event);
    let transfers = emitted
        .filter(|event| event.type_ == ContractEventType::Contract)
        .map(|event| read_transfer(event, &payment.call.contract_address))
        .collect::<Result<Vec<_>, _>>()?;
    require(!transfers.is_empty(), "no_transfer_events")?;
    require(transfers.len() == 1, "multiple_transfers")?;
    let [from, to, amount] = transfers[0];
    require(*from == ScVal::Address(payment.from.clone()), "event_wrong_from")?;
    require(*to == ScVal::Address(payment.to.clone()), "event_wrong_to")?;
    require(*amount == payment.amount.into(), "event_wrong_amount")
}

fn read_transfer<'a>(
    event: &'a ContractEvent,
    asset: &ScAddress,
) -> Result<[&'a ScVal; 3], Refusal> {
    let ContractEventBody::V0(body) = &event.body;
    let [ScVal::Symbol(kind), from, to, ..] = body.topics.as_slice() else {
        return Err(Refusal::payload("event_not_transfer"));
    };
    require(kind.as_slice() == b"transfer", "event_not_transfer")?;
    let emitter = event.contract_id.clone().map(ScAddress::Contract);
    require(emitter.is_some(), "event_missing_contract_id")?;
    require(emitter.as_ref() == Some(asset), "event_wrong_asset")?;
    Ok([from, to, &body.data])
}
