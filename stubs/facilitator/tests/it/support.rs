use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::{Duration, UNIX_EPOCH},
};

use bytes::Bytes;
use http::Response;
use serde_json::Value;
use stellar_xdr::{Transaction, TransactionEnvelope};
use stellarsight_stub_facilitator::{Facilitator, FacilitatorConfig, Manner};
use stellarsight_stub_ledger::{Closing, Ledger, LedgerConfig, Trustline};
use stellarsight_stub_wire::{
    Client, Clock, FacilitatorRequest, PaymentPayload, PaymentRequirements, client_of, post_json,
    stellar::{Asset, Authorization, Credentials, Keypair, Network, to_base64},
};
use tower::ServiceExt;

pub(crate) const PRICE: i128 = 100;
pub(crate) const MANNERS: [Manner; 3] = [Manner::Official, Manner::Stellarsight, Manner::Rail402];

/// A facilitator on a ledger where a payer holds 1 USDC and a seller has the trustline.
pub(crate) struct Market {
    pub ledger: Ledger,
    pub client: Client,
    pub usdc: Asset,
    pub payer: Keypair,
    pub terms: PaymentRequirements,
    nonces: AtomicI64,
}

impl Market {
    pub(crate) fn new(manner: Manner) -> Self {
        Self::with(Closing::Instant, |config| config.manner = manner)
    }

    pub(crate) fn with(closing: Closing, adjust: impl FnOnce(&mut FacilitatorConfig)) -> Self {
        let began = tokio::time::Instant::now();
        let clock: Clock =
            Arc::new(move || UNIX_EPOCH + Duration::from_secs(1_800_000_000) + began.elapsed());
        let ledger = Ledger::new(LedgerConfig { closing, ..LedgerConfig::new(clock.clone()) });
        let (network, rpc) = (Network::testnet(), client_of(ledger.router()));
        let signers = vec![Keypair::named("signer")];
        let mut config = FacilitatorConfig::new(network.clone(), "/", signers, rpc, clock);
        adjust(&mut config);

        let (usdc, [payer, seller]) = (network.usdc(), ["payer", "seller"].map(Keypair::named));
        for key in config.signers.iter().chain(&config.fee_bump).chain([&payer, &seller]) {
            ledger.create_account(&key.address(), 1_000_000_000).expect("an account");
        }
        for (holder, balance) in [(&payer, 10_000_000), (&seller, 0)] {
            let line = Trustline::holding(balance);
            ledger.set_trustline(&holder.address(), &usdc, line).expect("a trustline");
        }
        let contract = network.contract_address(&usdc);
        Self {
            client: client_of(Facilitator::new(config).router()),
            terms: PaymentRequirements::exact(&network.id, &contract, PRICE, &seller.address(), 60),
            nonces: AtomicI64::new(1),
            ledger,
            usdc,
            payer,
        }
    }

    /// Exactly what the terms ask, with a fresh nonce.
    pub(crate) fn authorization(&self) -> Authorization<'_> {
        Authorization {
            asset: &self.terms.asset,
            to: &self.terms.pay_to,
            amount: PRICE,
            nonce: self.nonces.fetch_add(1, Ordering::Relaxed),
            expiration_ledger: self.ledger.latest() + 12,
        }
    }

    pub(crate) fn sign(&self, authorization: Authorization, kind: Credentials) -> Transaction {
        authorization.transaction(&self.payer, self.ledger.network(), kind).expect("addresses")
    }

    pub(crate) fn paying(&self, authorization: Authorization) -> FacilitatorRequest {
        self.carrying(self.sign(authorization, Credentials::Address))
    }

    pub(crate) fn payment(&self) -> FacilitatorRequest {
        self.paying(self.authorization())
    }

    pub(crate) fn carrying(&self, tx: Transaction) -> FacilitatorRequest {
        let envelope = to_base64(&TransactionEnvelope::from(tx));
        FacilitatorRequest {
            x402_version: 2,
            payment_payload: PaymentPayload::new(self.terms.clone(), envelope),
            payment_requirements: self.terms.clone(),
        }
    }

    pub(crate) async fn post(&self, path: &str, request: &FacilitatorRequest) -> Response<Bytes> {
        let answer = post_json(&self.client, path, request).await.expect("an answer");
        assert_eq!(answer.status(), 200);
        answer
    }

    pub(crate) async fn settle(&self, request: &FacilitatorRequest) -> Value {
        body(&self.post("/settle", request).await)
    }

    /// `/verify`'s reason, or `valid`.
    pub(crate) async fn verdict(&self, request: &FacilitatorRequest) -> String {
        let answer = body(&self.post("/verify", request).await);
        assert_eq!(answer["isValid"], answer["invalidReason"].is_null());
        answer["invalidReason"].as_str().unwrap_or("valid").to_owned()
    }

    pub(crate) fn earned(&self) -> i128 {
        self.ledger.balance(&self.terms.pay_to, &self.usdc).expect("the seller's trustline")
    }
}

pub(crate) fn body(answer: &Response<Bytes>) -> Value {
    serde_json::from_slice(answer.body()).expect("JSON")
}

/// Expands `P_`, `R_` and `S_` to the prefixes of the scheme's codes.
pub(crate) fn code(short: &str) -> String {
    short
        .replace("P_", "invalid_exact_stellar_payload_")
        .replace("R_", "invalid_exact_stellar_requirements_")
        .replace("S_", "settle_exact_stellar_")
}

/// Lets `intercept` answer in the RPC's place. It sees each call's JSON, and `None` passes it on.
pub(crate) fn intercept_rpc(
    config: &mut FacilitatorConfig,
    intercept: impl Fn(&Value) -> Option<Value> + Clone + Send + Sync + 'static,
) {
    let rpc = config.client.clone();
    config.client = Client::new(tower::service_fn(move |request: http::Request<Bytes>| {
        let reply = intercept(&serde_json::from_slice(request.body()).expect("JSON"));
        let rpc = rpc.clone();
        async move {
            match reply {
                Some(reply) => Ok(Response::new(reply.to_string().into())),
                None => rpc.oneshot(request).await,
            }
        }
    }));
}
