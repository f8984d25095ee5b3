//! The `exact` scheme: one token transfer, built here from the offer that passed the policy.

use std::time::{Duration, SystemTime};

use sha2::{Digest, Sha256};
use stellar_xdr::{
    ContractDataDurability, ContractId, Hash, HashIdPreimage, HashIdPreimageSorobanAuthorization,
    HashIdPreimageSorobanAuthorizationWithAddress, InvokeContractArgs, LedgerKey,
    LedgerKeyContractData, ScAddress, ScBytes, ScMap, ScMapEntry, ScNonceKey, ScVal,
    SorobanAddressCredentials, SorobanAuthorizationEntry, SorobanAuthorizedFunction,
    SorobanAuthorizedInvocation, SorobanCredentials, Transaction, TransactionExt, VecM, WriteXdr,
};
use stellarsight_core::{Authorization, Cause, Credentials, cause::OfferFault};

use crate::{
    Rpc, RpcError,
    diagnosis::diagnose,
    rpc::{Purpose, Simulation},
    signer::{Signer, sign_hash},
    transaction::{BASE_FEE, contract_call, invoking, network_id, unsigned, valid_until},
    xdr::{self, symbol, unbuildable},
};

/// What the official client puts in the envelope, which facilitators rebuild anyway.
const ENVELOPE_LIFETIME: Duration = Duration::from_secs(300);

/// An [`Authorization`] in the ledger's own types.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transfer {
    authorization: Authorization,
    pub(crate) payer: ScAddress,
    pub(crate) pay_to: ScAddress,
    pub(crate) asset: ContractId,
}

/// A signed transfer that would pay.
pub struct Simulated {
    pub envelope: String,
    /// The height of the node that said so.
    pub latest_ledger: u32,
}

impl Transfer {
    /// Fails where an address has a wrong checksum.
    pub fn of(authorization: &Authorization) -> Result<Self, OfferFault> {
        let mistyped = |_| OfferFault::WrongChecksum;
        Ok(Self {
            authorization: authorization.clone(),
            payer: authorization.payer.parse().map_err(mistyped)?,
            pay_to: authorization.pay_to.parse().map_err(mistyped)?,
            asset: authorization.asset.parse().map_err(mistyped)?,
        })
    }

    /// What the payer's key signs.
    pub fn preimage_hash(&self) -> Result<[u8; 32], stellar_xdr::Error> {
        let network_id = Hash(network_id(self.authorization.network));
        let Authorization { nonce, expiration_ledger: signature_expiration_ledger, .. } =
            self.authorization;
        let invocation = self.invocation()?;
        let preimage = match self.authorization.credentials == Credentials::AddressV2 {
            false => HashIdPreimage::SorobanAuthorization(HashIdPreimageSorobanAuthorization {
                network_id,
                nonce,
                signature_expiration_ledger,
                invocation,
            }),
            true => HashIdPreimage::SorobanAuthorizationWithAddress(
                HashIdPreimageSorobanAuthorizationWithAddress {
                    network_id,
                    nonce,
                    signature_expiration_ledger,
                    address: self.payer.clone(),
                    invocation,
                },
            ),
        };
        Ok(Sha256::digest(preimage.to_xdr(xdr::LIMITS)?).into())
    }

    /// The transfer with its signed authorization entry, not yet simulated.
    pub async fn sign(&self, signer: &dyn Signer) -> Result<Transaction, Cause> {
        let signature = sign_hash(signer, self.preimage_hash().map_err(unbuildable)?).await?;
        self.signed_with(signer.public_key(), signature).map_err(unbuildable)
    }

    /// Signs, and has the RPC enforce the result once: that gives the resources and the fee, or the
    /// exact cause of a failure. Returns the envelope in base64.
    pub async fn sign_and_simulate(
        &self,
        signer: &dyn Signer,
        rpc: Rpc<'_>,
        now: SystemTime,
    ) -> Result<Simulated, Cause> {
        let mut transaction = self.sign(signer).await?;
        match rpc.simulate(&unsigned(transaction.clone()), Purpose::Sizing).await? {
            Simulation::Failed(failure) => Err(diagnose(rpc, &self.authorization, &failure).await?),
            Simulation::Passed { resources, resource_fee, latest_ledger, .. } => {
                transaction.fee = BASE_FEE.saturating_add(resource_fee);
                transaction.cond = valid_until(now + ENVELOPE_LIFETIME);
                transaction.ext = TransactionExt::V1(*resources);
                let envelope = xdr::encode(&unsigned(transaction)).map_err(unbuildable)?;
                Ok(Simulated { envelope, latest_ledger })
            }
        }
    }

    /// What the ledger would say to this authorization's signed envelope now. `None`: it would pay.
    pub async fn obstacle(&self, envelope: &str, rpc: Rpc<'_>) -> Result<Option<Cause>, RpcError> {
        Ok(match rpc.simulate(&xdr::decode(envelope)?, Purpose::Reading).await? {
            Simulation::Failed(failure) => {
                Some(diagnose(rpc, &self.authorization, &failure).await?)
            }
            Simulation::Passed { .. } => None,
        })
    }

    /// The temporary entry that using this authorization creates.
    pub(crate) fn nonce_key(&self) -> LedgerKey {
        LedgerKey::ContractData(LedgerKeyContractData {
            contract: self.payer.clone(),
            key: ScVal::LedgerKeyNonce(ScNonceKey { nonce: self.authorization.nonce }),
            durability: ContractDataDurability::Temporary,
        })
    }

    fn transfer(&self) -> xdr::Result<InvokeContractArgs> {
        let from = ScVal::Address(self.payer.clone());
        let to = ScVal::Address(self.pay_to.clone());
        contract_call(
            &self.asset,
            "transfer",
            vec![from, to, self.authorization.amount.atomic().into()],
        )
    }

    fn invocation(&self) -> xdr::Result<SorobanAuthorizedInvocation> {
        Ok(SorobanAuthorizedInvocation {
            function: SorobanAuthorizedFunction::ContractFn(self.transfer()?),
            sub_invocations: VecM::default(),
        })
    }

    fn signed_with(&self, public_key: [u8; 32], signature: [u8; 64]) -> xdr::Result<Transaction> {
        let field = |name: &str, bytes: &[u8]| {
            let val = ScVal::Bytes(ScBytes(bytes.try_into()?));
            Ok::<_, stellar_xdr::Error>(ScMapEntry { key: symbol(name)?, val })
        };
        let fields = vec![field("public_key", &public_key)?, field("signature", &signature)?];
        let signatures = vec![ScVal::Map(Some(ScMap(fields.try_into()?)))];
        let credentials = SorobanAddressCredentials {
            address: self.payer.clone(),
            nonce: self.authorization.nonce,
            signature_expiration_ledger: self.authorization.expiration_ledger,
            signature: ScVal::Vec(Some(signatures.try_into()?)),
        };
        let entry = SorobanAuthorizationEntry {
            credentials: match self.authorization.credentials == Credentials::AddressV2 {
                false => SorobanCredentials::Address(credentials),
                true => SorobanCredentials::AddressV2(credentials),
            },
            root_invocation: self.invocation()?,
        };
        invoking(self.transfer()?, vec![entry])
    }
}
