//! The one thing that a payment signs, built here from the offer that passed the policy.

use std::time::{Duration, SystemTime};

use sha2::{Digest, Sha256};
use stellar_xdr::{
    AccountId, ContractDataDurability, ContractId, Hash, HashIdPreimage,
    HashIdPreimageSorobanAuthorization, HashIdPreimageSorobanAuthorizationWithAddress,
    HostFunction, InvokeContractArgs, InvokeHostFunctionOp, LedgerKey, LedgerKeyContractData, Memo,
    MuxedAccount, Operation, OperationBody, Preconditions, ScAddress, ScBytes, ScMap, ScMapEntry,
    ScNonceKey, ScSymbol, ScVal, SequenceNumber, SorobanAddressCredentials,
    SorobanAuthorizationEntry, SorobanAuthorizedFunction, SorobanAuthorizedInvocation,
    SorobanCredentials, TimeBounds, TimePoint, Transaction, TransactionEnvelope, TransactionExt,
    TransactionV1Envelope, Uint256, VecM, WriteXdr,
};
use stellarsight_x402::{Amount, Code, Network, Rejection, text};

use super::{Rpc, RpcError, Simulation, XDR_LIMITS, encode, explain_failure};
use crate::Signer;

/// The network's least inclusion fee, in stroops. The facilitator pays it.
pub(super) const BASE_FEE: u32 = 100;
/// What the official client puts in the envelope, which facilitators rebuild anyway.
const ENVELOPE_LIFETIME: Duration = Duration::from_secs(300);

/// Ledgers close every 5 s and a little; facilitators round that up when they bound the expiry.
const LEDGER_SECONDS_ROUNDED_UP: u64 = 6;
/// With the 2 ledgers that facilitators tolerate, our RPC may run 4 ahead of theirs.
const LEDGERS_OF_SKEW: u64 = 2;
/// The least that every facilitator takes.
const LEDGERS_MIN: u64 = 2;

/// For how many ledgers to sign so that an authorization lasts no longer than `lifetime`.
pub(crate) fn ledgers_for(lifetime: Duration) -> u32 {
    let ledgers = (lifetime.as_secs() / LEDGER_SECONDS_ROUNDED_UP).saturating_sub(LEDGERS_OF_SKEW);
    ledgers.max(LEDGERS_MIN).try_into().unwrap_or(u32::MAX)
}

/// The kind of address credentials. Each is signed over its own preimage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Credentials {
    /// Accepted by every facilitator.
    #[default]
    Address,
    /// CAP-71. Older facilitators call it malformed.
    #[strum(to_string = "address-v2", serialize = "addressv2")]
    AddressV2,
}

/// Leave for one token transfer. The nonce makes it spendable once, by whoever holds it signed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Authorization {
    pub network: Network,
    pub credentials: Credentials,
    pub payer: AccountId,
    pub pay_to: ScAddress,
    pub asset: ContractId,
    pub amount: Amount,
    pub nonce: i64,
    /// The last ledger in which it can land.
    pub expiration_ledger: u32,
}

impl Authorization {
    /// What the payer's key signs.
    pub fn preimage_hash(&self) -> Result<[u8; 32], stellar_xdr::Error> {
        let network_id = Hash(network_id(self.network));
        let (nonce, signature_expiration_ledger) = (self.nonce, self.expiration_ledger);
        let invocation = self.invocation()?;
        let preimage = match self.credentials {
            Credentials::Address => {
                HashIdPreimage::SorobanAuthorization(HashIdPreimageSorobanAuthorization {
                    network_id,
                    nonce,
                    signature_expiration_ledger,
                    invocation,
                })
            }
            Credentials::AddressV2 => HashIdPreimage::SorobanAuthorizationWithAddress(
                HashIdPreimageSorobanAuthorizationWithAddress {
                    network_id,
                    nonce,
                    signature_expiration_ledger,
                    address: self.payer_address(),
                    invocation,
                },
            ),
        };
        Ok(Sha256::digest(preimage.to_xdr(XDR_LIMITS)?).into())
    }

    /// The transfer with its signed authorization entry, not yet simulated.
    pub async fn sign(&self, signer: &dyn Signer) -> Result<Transaction, Rejection> {
        let signature = sign_hash(signer, self.preimage_hash().map_err(unbuildable)?).await?;
        self.signed_with(signer.public_key(), signature).map_err(unbuildable)
    }

    /// Signs, and has the RPC enforce the result once: that gives the resources and the fee, or the
    /// exact cause of a failure. Returns the envelope in base64.
    pub(crate) async fn sign_and_simulate(
        &self,
        signer: &dyn Signer,
        rpc: Rpc<'_>,
        now: SystemTime,
    ) -> Result<String, Rejection> {
        let mut transaction = self.sign(signer).await?;
        match rpc.simulate(&unsigned(transaction.clone())).await? {
            Simulation::Failed(log) => Err(explain_failure(rpc, self, &log).await),
            Simulation::Passed { resources, resource_fee, .. } => {
                transaction.fee = BASE_FEE.saturating_add(resource_fee);
                transaction.cond = valid_until(now + ENVELOPE_LIFETIME);
                transaction.ext = TransactionExt::V1(*resources);
                Ok(encode(&unsigned(transaction))?)
            }
        }
    }

    /// What the ledger would say to this authorization's signed envelope now. `None`: it would pay.
    pub(crate) async fn obstacle(
        &self,
        envelope: &str,
        rpc: Rpc<'_>,
    ) -> Result<Option<Rejection>, RpcError> {
        Ok(match rpc.simulate(&super::decode(envelope)?).await? {
            Simulation::Failed(log) => Some(explain_failure(rpc, self, &log).await),
            Simulation::Passed { .. } => None,
        })
    }

    /// The temporary entry that using this authorization creates.
    pub(super) fn nonce_key(&self) -> LedgerKey {
        LedgerKey::ContractData(LedgerKeyContractData {
            contract: self.payer_address(),
            key: ScVal::LedgerKeyNonce(ScNonceKey { nonce: self.nonce }),
            durability: ContractDataDurability::Temporary,
        })
    }

    pub(super) fn payer_address(&self) -> ScAddress {
        ScAddress::Account(self.payer.clone())
    }

    fn transfer(&self) -> Result<InvokeContractArgs, stellar_xdr::Error> {
        let from = ScVal::Address(self.payer_address());
        let to = ScVal::Address(self.pay_to.clone());
        contract_call(&self.asset, "transfer", vec![from, to, self.amount.atomic().into()])
    }

    fn invocation(&self) -> Result<SorobanAuthorizedInvocation, stellar_xdr::Error> {
        Ok(SorobanAuthorizedInvocation {
            function: SorobanAuthorizedFunction::ContractFn(self.transfer()?),
            sub_invocations: VecM::default(),
        })
    }

    fn signed_with(
        &self,
        public_key: [u8; 32],
        signature: [u8; 64],
    ) -> Result<Transaction, stellar_xdr::Error> {
        let field = |name: &str, bytes: &[u8]| {
            let val = ScVal::Bytes(ScBytes(bytes.try_into()?));
            Ok::<_, stellar_xdr::Error>(ScMapEntry { key: symbol(name)?, val })
        };
        let fields = vec![field("public_key", &public_key)?, field("signature", &signature)?];
        let signatures = vec![ScVal::Map(Some(ScMap(fields.try_into()?)))];
        let credentials = SorobanAddressCredentials {
            address: self.payer_address(),
            nonce: self.nonce,
            signature_expiration_ledger: self.expiration_ledger,
            signature: ScVal::Vec(Some(signatures.try_into()?)),
        };
        let entry = SorobanAuthorizationEntry {
            credentials: match self.credentials {
                Credentials::Address => SorobanCredentials::Address(credentials),
                Credentials::AddressV2 => SorobanCredentials::AddressV2(credentials),
            },
            root_invocation: self.invocation()?,
        };
        invoking(self.transfer()?, vec![entry])
    }
}

pub(super) async fn sign_hash(signer: &dyn Signer, hash: [u8; 32]) -> Result<[u8; 64], Rejection> {
    signer.sign(hash).await.map_err(|error| {
        Code::SignFailed.because(format!("The signer failed: {}.", text::quote(&error.to_string())))
    })
}

pub(super) fn unbuildable(error: stellar_xdr::Error) -> Rejection {
    Code::SignFailed.because(format!("The transaction cannot be built: {error}."))
}

pub(super) fn network_id(network: Network) -> [u8; 32] {
    Sha256::digest(network.passphrase()).into()
}

pub(super) fn symbol(name: &str) -> Result<ScVal, stellar_xdr::Error> {
    Ok(ScVal::Symbol(ScSymbol(name.try_into()?)))
}

pub(super) fn contract_call(
    contract: &ContractId,
    function: &str,
    arguments: Vec<ScVal>,
) -> Result<InvokeContractArgs, stellar_xdr::Error> {
    Ok(InvokeContractArgs {
        contract_address: ScAddress::Contract(contract.clone()),
        function_name: ScSymbol(function.try_into()?),
        args: arguments.try_into()?,
    })
}

/// The source is the all-zero account: with the payer there, facilitators refuse the payment.
pub(super) fn invoking(
    call: InvokeContractArgs,
    auth: Vec<SorobanAuthorizationEntry>,
) -> Result<Transaction, stellar_xdr::Error> {
    let host_function = HostFunction::InvokeContract(call);
    let operation = InvokeHostFunctionOp { host_function, auth: auth.try_into()? };
    transaction([0; 32], 1, OperationBody::InvokeHostFunction(operation))
}

pub(super) fn transaction(
    source: [u8; 32],
    sequence: i64,
    body: OperationBody,
) -> Result<Transaction, stellar_xdr::Error> {
    Ok(Transaction {
        source_account: MuxedAccount::Ed25519(Uint256(source)),
        fee: BASE_FEE,
        seq_num: SequenceNumber(sequence),
        cond: Preconditions::None,
        memo: Memo::None,
        operations: vec![Operation { source_account: None, body }].try_into()?,
        ext: TransactionExt::V0,
    })
}

pub(super) fn valid_until(end: SystemTime) -> Preconditions {
    let seconds = end.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
    Preconditions::Time(TimeBounds { min_time: TimePoint(0), max_time: TimePoint(seconds) })
}

pub(super) fn unsigned(tx: Transaction) -> TransactionEnvelope {
    TransactionEnvelope::Tx(TransactionV1Envelope { tx, signatures: VecM::default() })
}
