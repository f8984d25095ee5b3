use std::{
    cell::Cell,
    sync::Arc,
    time::{Duration, UNIX_EPOCH},
};

use bytes::Bytes;
use http::{Request, StatusCode};
use serde_json::{Value, json};
use stellar_xdr::{
    LedgerKey, Operation, ReadXdr, ScAddress, ScNonceKey, ScVal, Transaction, TransactionEnvelope,
    TransactionResult, TransactionResultResult,
};
use stellarsight_stub_ledger::{Ledger, LedgerConfig, Trustline};
use stellarsight_stub_wire::{
    client_of, fetch,
    stellar::{
        Asset, Authorization, Credentials, Keypair, Network, from_base64,
        rpc::{Rpc, RpcError, Submission},
        to_base64, transaction,
    },
};

pub(crate) const START: u32 = 1_000_000;
pub(crate) const EPOCH: u64 = 1_800_000_000;
pub(crate) const XLM: i128 = 10_000_000;
pub(crate) const FUNDS: i128 = 10_000_000;
pub(crate) const PRICE: i128 = 100;

/// A payer with 1 USDC, a seller with a trustline, and a sponsor who submits.
pub(crate) struct Town {
    pub ledger: Ledger,
    pub rpc: Rpc,
    pub network: Network,
    pub usdc: Asset,
    pub contract: String,
    pub payer: Keypair,
    pub seller: String,
    pub sponsor: Keypair,
    nonces: Cell<i64>,
}

impl Town {
    pub(crate) fn new() -> Self {
        Self::with(|_| {})
    }

    pub(crate) fn with(adjust: impl FnOnce(&mut LedgerConfig)) -> Self {
        let began = tokio::time::Instant::now();
        let clock = move || UNIX_EPOCH + Duration::from_secs(EPOCH) + began.elapsed();
        let mut config = LedgerConfig::new(Arc::new(clock));
        adjust(&mut config);
        let ledger = Ledger::new(config);
        let network = ledger.network().clone();
        let town = Self {
            rpc: Rpc::new(client_of(ledger.router()), "http://rpc.test/"),
            usdc: network.usdc(),
            contract: network.contract_address(&network.usdc()),
            payer: Keypair::named("payer"),
            seller: Keypair::named("seller").address(),
            sponsor: Keypair::named("sponsor"),
            nonces: Cell::new(0),
            network,
            ledger,
        };
        for account in [&town.payer.address(), &town.seller, &town.sponsor.address()] {
            town.ledger.create_account(account, 1_000 * XLM).expect("an account");
        }
        town.trust(&town.payer.address(), Trustline::holding(FUNDS));
        town.trust(&town.seller, Trustline::holding(0));
        town
    }

    pub(crate) fn trust(&self, holder: &str, line: Trustline) {
        self.ledger.set_trustline(holder, &self.usdc, line).expect("a trustline");
    }

    pub(crate) fn earned(&self) -> i128 {
        self.ledger.balance(&self.seller, &self.usdc).expect("the seller's trustline")
    }

    /// The usual price, with a fresh nonce and a minute to live.
    pub(crate) fn authorization(&self) -> Authorization<'_> {
        self.nonces.set(self.nonces.get() + 1);
        Authorization {
            asset: &self.contract,
            to: &self.seller,
            amount: PRICE,
            nonce: self.nonces.get(),
            expiration_ledger: self.ledger.latest() + 12,
        }
    }

    pub(crate) fn signed(&self, authorization: Authorization) -> Transaction {
        let kind = Credentials::Address;
        authorization.transaction(&self.payer, &self.network, kind).expect("addresses")
    }

    pub(crate) async fn simulate(&self, tx: &Transaction) -> Value {
        let transaction = to_base64(&TransactionEnvelope::from(tx));
        self.call("simulateTransaction", json!({ "transaction": transaction })).await
    }

    /// The sponsor's next transaction, holding a payer's operation and its simulated resources.
    pub(crate) async fn sponsored(&self, payment: &Transaction) -> Transaction {
        let resources = xdr(&self.simulate(payment).await["transactionData"]);
        let tx = self.next_of(&self.sponsor, payment.operations.to_vec()).await;
        transaction::with_resources(tx, resources)
    }

    pub(crate) async fn next_of(&self, source: &Keypair, ops: Vec<Operation>) -> Transaction {
        let sequence = self.rpc.next_sequence(source.account_id()).await.expect("an account");
        transaction::build(source.account_id(), sequence, ops)
    }

    pub(crate) fn envelope(&self, tx: Transaction, signer: &Keypair) -> TransactionEnvelope {
        TransactionEnvelope::Tx(transaction::sign(tx, &[signer], &self.network))
    }

    pub(crate) async fn send(&self, envelope: &TransactionEnvelope) -> Submission {
        self.rpc.send(envelope).await.expect("an answer")
    }

    /// Sends a transaction that must be taken, and gives `getTransaction`'s answer.
    pub(crate) async fn submit(&self, envelope: &TransactionEnvelope) -> Value {
        assert_eq!(self.send(envelope).await, Submission::Pending);
        self.lookup(envelope).await
    }

    pub(crate) async fn lookup(&self, envelope: &TransactionEnvelope) -> Value {
        let hash = hex::encode(transaction::hash(envelope, &self.network));
        self.call("getTransaction", json!({ "hash": hash })).await
    }

    pub(crate) async fn settle(&self, authorization: Authorization<'_>) -> Value {
        let tx = self.sponsored(&self.signed(authorization)).await;
        self.submit(&self.envelope(tx, &self.sponsor)).await
    }

    pub(crate) async fn nonce_entries(&self, nonce: i64) -> Value {
        let key = LedgerKey::ContractData(stellar_xdr::LedgerKeyContractData {
            contract: ScAddress::Account(self.payer.account_id()),
            key: ScVal::LedgerKeyNonce(ScNonceKey { nonce }),
            durability: stellar_xdr::ContractDataDurability::Temporary,
        });
        self.call("getLedgerEntries", json!({ "keys": [to_base64(&key)] })).await["entries"].take()
    }

    pub(crate) async fn call(&self, method: &str, params: Value) -> Value {
        self.rpc.call(method, params).await.expect("a result")
    }

    pub(crate) async fn refusal(&self, method: &str, params: Value) -> (i64, String) {
        match self.rpc.call::<Value>(method, params).await {
            Err(RpcError::Refused { code, message }) => (code, message),
            other => panic!("expected a refusal, got {other:?}"),
        }
    }

    pub(crate) async fn http(&self, method: &str, path: &str, body: &str) -> (StatusCode, Value) {
        let request = Request::builder().method(method).uri(path);
        let request = request.body(Bytes::from(body.to_owned())).expect("a request");
        let answer = fetch(&client_of(self.ledger.router()), request).await.expect("an answer");
        (answer.status(), serde_json::from_slice(answer.body()).unwrap_or_default())
    }
}

pub(crate) fn xdr<T: ReadXdr>(field: &Value) -> T {
    from_base64(field.as_str().expect("base64")).expect("XDR")
}

pub(crate) fn result_of(found: &Value) -> TransactionResultResult {
    xdr::<TransactionResult>(&found["resultXdr"]).result
}

/// Why the first failed operation of a transaction failed, such as `Payment(Underfunded)`.
pub(crate) fn failure_of(found: &Value) -> String {
    let TransactionResultResult::TxFailed(results) = result_of(found) else {
        panic!("expected a failure, got {}", found["status"]);
    };
    let names = results.iter().map(|result| match result {
        stellar_xdr::OperationResult::OpInner(inner) => format!("{inner:?}"),
        other => other.name().to_owned(),
    });
    names.into_iter().find(|name| !name.contains("Success")).expect("a failed operation")
}
