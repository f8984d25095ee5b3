//! A payer with no policy, which signs whatever a test asks of it.

use stellar_xdr::{
    AccountId, HashIdPreimage, HashIdPreimageSorobanAuthorization,
    HashIdPreimageSorobanAuthorizationWithAddress, HostFunction, InvokeContractArgs,
    InvokeHostFunctionOp, OperationBody, PublicKey, ScAddress, ScBytes, ScMap, ScMapEntry, ScVal,
    ScVec, SorobanAddressCredentials, SorobanAuthorizationEntry, SorobanAuthorizedFunction,
    SorobanAuthorizedInvocation, SorobanCredentials, Transaction, TransactionEnvelope,
};

use super::{Keypair, Malformed, Network, hash, list, parse, symbol, to_base64, transaction};

/// The two kinds of address credentials, each with its own signed preimage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Credentials {
    Address,
    AddressV2,
}

/// Permission for one token transfer.
#[derive(Clone, Copy, Debug)]
pub struct Authorization<'a> {
    /// The token's `C…` address.
    pub asset: &'a str,
    pub to: &'a str,
    pub amount: i128,
    pub nonce: i64,
    /// The last ledger that can hold the transfer.
    pub expiration_ledger: u32,
}

impl Authorization<'_> {
    /// The base64 envelope of an x402 payment, with classic credentials and no Soroban data.
    pub fn sign(&self, payer: &Keypair, network: &Network) -> Result<String, Malformed> {
        let unsent = self.transaction(payer, network, Credentials::Address)?;
        Ok(to_base64(&TransactionEnvelope::from(unsent)))
    }

    /// The transaction of an x402 payment. Its source is nobody: the facilitator supplies one.
    pub fn transaction(
        &self,
        payer: &Keypair,
        network: &Network,
        kind: Credentials,
    ) -> Result<Transaction, Malformed> {
        let from = ScAddress::Account(payer.account_id());
        let to = parse(self.to, "a Stellar address")?;
        let call = InvokeContractArgs {
            contract_address: parse(self.asset, "a C… address")?,
            function_name: symbol("transfer"),
            args: list([ScVal::Address(from), ScVal::Address(to), self.amount.into()]),
        };
        let root_invocation = SorobanAuthorizedInvocation {
            function: SorobanAuthorizedFunction::ContractFn(call.clone()),
            sub_invocations: list([]),
        };
        let credentials = self.credentials(payer, network, kind, root_invocation.clone());
        let body = OperationBody::InvokeHostFunction(InvokeHostFunctionOp {
            host_function: HostFunction::InvokeContract(call),
            auth: list([SorobanAuthorizationEntry { credentials, root_invocation }]),
        });
        let nobody = AccountId(PublicKey::PublicKeyTypeEd25519([0; 32].into()));
        Ok(transaction::build(nobody, 1, vec![transaction::operation(body)]))
    }

    fn credentials(
        &self,
        payer: &Keypair,
        network: &Network,
        kind: Credentials,
        invocation: SorobanAuthorizedInvocation,
    ) -> SorobanCredentials {
        let address = ScAddress::Account(payer.account_id());
        let network_id = network.hash().into();
        let (nonce, signature_expiration_ledger) = (self.nonce, self.expiration_ledger);
        let signed = |preimage| SorobanAddressCredentials {
            address: address.clone(),
            nonce,
            signature_expiration_ledger,
            signature: account_signature(payer, &preimage),
        };
        match kind {
            Credentials::Address => SorobanCredentials::Address(signed(
                HashIdPreimage::SorobanAuthorization(HashIdPreimageSorobanAuthorization {
                    network_id,
                    nonce,
                    signature_expiration_ledger,
                    invocation,
                }),
            )),
            Credentials::AddressV2 => SorobanCredentials::AddressV2(signed(
                HashIdPreimage::SorobanAuthorizationWithAddress(
                    HashIdPreimageSorobanAuthorizationWithAddress {
                        network_id,
                        nonce,
                        signature_expiration_ledger,
                        address: address.clone(),
                        invocation,
                    },
                ),
            )),
        }
    }
}

fn account_signature(payer: &Keypair, preimage: &HashIdPreimage) -> ScVal {
    let field = |name, bytes: &[u8]| ScMapEntry {
        key: symbol(name).into(),
        val: ScVal::Bytes(ScBytes(bytes.try_into().expect("a key or a signature is short"))),
    };
    let fields = [
        field("public_key", &payer.public_key()),
        field("signature", &payer.sign(&hash(preimage))),
    ];
    ScVec(list([ScMap(list(fields)).into()])).into()
}
