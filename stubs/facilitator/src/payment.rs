//! Reading a payment, and the checks of the `exact` scheme that need no ledger.

use stellar_xdr::{
    HostFunction, InvokeContractArgs, InvokeHostFunctionOp, MuxedAccount, Operation, OperationBody,
    ScAddress, ScVal, SorobanAddressCredentials, SorobanAuthorizationEntry, SorobanCredentials,
    Transaction, TransactionEnvelope,
};
use stellarsight_stub_wire::{EXACT, FacilitatorRequest, X402_VERSION, stellar::from_base64};

use crate::{
    Facilitator, Manner, rail402,
    refusal::{Refusal, require},
};

/// A transfer that has the form, the asset, the recipient and the amount that were asked for.
pub(crate) struct Payment {
    /// The payer's envelope, in base64.
    pub envelope: String,
    pub tx: Transaction,
    pub operation: InvokeHostFunctionOp,
    pub call: InvokeContractArgs,
    pub from: ScAddress,
    pub to: ScAddress,
    pub amount: i128,
}

/// What names an authorization on the ledger: its signer and its nonce.
pub(crate) type AuthorizationId = (ScAddress, i64);

impl Payment {
    pub(crate) fn id(&self) -> Option<AuthorizationId> {
        let mut signers = self.operation.auth.iter().filter_map(address_credentials);
        signers.find(|signer| signer.address == self.from).map(|by| (by.address.clone(), by.nonce))
    }
}

/// The credentials of the two kinds that a facilitator may accept.
pub(crate) fn address_credentials(
    entry: &SorobanAuthorizationEntry,
) -> Option<&SorobanAddressCredentials> {
    match &entry.credentials {
        SorobanCredentials::Address(signer) | SorobanCredentials::AddressV2(signer) => Some(signer),
        SorobanCredentials::SourceAccount | SorobanCredentials::AddressWithDelegates(_) => None,
    }
}

impl Facilitator {
    /// Runs the checks in the official order. `payer` is set as soon as it is known.
    pub(crate) fn read_payment(
        &self,
        request: &FacilitatorRequest,
        payer: &mut Option<String>,
    ) -> Result<Payment, Refusal> {
        let (config, terms) = (&self.0.config, &request.payment_requirements);
        self.check_protocol(request)?;
        if config.manner == Manner::Rail402 {
            rail402::check_terms(request, &config.assets)?;
        }
        let envelope = request.payment_payload.transaction().unwrap_or_default();
        let tx = self.read_transaction(envelope).ok_or_else(|| Refusal::payload("malformed"))?;
        let [Operation { source_account, body: OperationBody::InvokeHostFunction(operation) }] =
            tx.operations.as_slice()
        else {
            return Err(Refusal::payload("wrong_operation"));
        };
        let HostFunction::InvokeContract(call) = &operation.host_function else {
            return Err(Refusal::payload("wrong_operation"));
        };
        let is_ours = |id: &MuxedAccount| self.owns(&ScAddress::Account(id.clone().account_id()));
        let mut sources = source_account.iter().chain([&tx.source_account]);
        require(!sources.any(is_ours), "unsafe_tx_or_op_source")?;
        require(call.contract_address.to_string() == terms.asset, "wrong_asset")?;
        let is_transfer = call.function_name.as_slice() == b"transfer" && call.args.len() == 3;
        require(is_transfer, "wrong_function_name")?;
        let [ScVal::Address(from), ScVal::Address(to), ScVal::I128(amount)] = call.args.as_slice()
        else {
            return Err(Refusal::payload("malformed"));
        };
        *payer = Some(from.to_string());
        require(!self.owns(from), "facilitator_is_payer")?;
        require(to.to_string() == terms.pay_to, "wrong_recipient")?;
        require(terms.atomic_amount() == Some(amount.into()), "wrong_amount")?;
        Ok(Payment {
            envelope: envelope.to_owned(),
            operation: operation.clone(),
            call: call.clone(),
            from: from.clone(),
            to: to.clone(),
            amount: amount.into(),
            tx: tx.clone(),
        })
    }

    fn check_protocol(&self, request: &FacilitatorRequest) -> Result<(), Refusal> {
        let (payload, terms) = (&request.payment_payload, &request.payment_requirements);
        let check = |condition, code: &str| Refusal::unless(condition, || Refusal::code(code));
        let versions = [request.x402_version, payload.x402_version];
        check(versions == [X402_VERSION; 2], "invalid_x402_version")?;
        check(payload.accepted.scheme == EXACT && terms.scheme == EXACT, "unsupported_scheme")?;
        check(payload.accepted.network == terms.network, "network_mismatch")?;
        check(terms.network == self.0.config.network.id, "invalid_network")
    }

    fn read_transaction(&self, envelope: &str) -> Option<Transaction> {
        let TransactionEnvelope::Tx(signed) = from_base64(envelope).ok()? else { return None };
        // STELLARSIGHT's SDK is older than the newer kinds of credentials, and cannot decode them.
        let is_classic = |entry: &SorobanAuthorizationEntry| {
            use SorobanCredentials::{Address, SourceAccount};
            matches!(entry.credentials, SourceAccount | Address(_))
        };
        let can_decode =
            self.0.config.manner != Manner::Stellarsight || signed.auths().all(is_classic);
        can_decode.then_some(signed.tx)
    }
}
