//! What the unit tests of the journal and of reconciliation share.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::{Duration, SystemTime},
};

use serde_json::json;
use stellar_xdr::{AccountId, PublicKey, ScAddress, Uint256};
use stellarsight_x402::{Offer, Quote};
use tempfile::TempDir;

use crate::{
    Amount, Authorization, Clock, Credentials, Env, Http, LocalKey, Network, Rejection, Settings,
    Wallet,
    journal::{Journal, Payment, Presentation, Reservation},
    seller::Target,
};

pub(crate) const DAY_MS: i64 = 86_400_000;
pub(crate) const LIFETIME_MS: i64 = 60_000;
/// Every payment is signed at this ledger, unless a test says otherwise, and lasts ten more.
pub(crate) const SIGNED_AT: u32 = 1000;

pub(crate) fn account(seed: u8) -> AccountId {
    AccountId(PublicKey::PublicKeyTypeEd25519(Uint256([seed; 32])))
}

/// A wallet in a fresh home, with a budget of 100 units and a clock that moves only when told.
pub(crate) struct Fixture {
    pub(crate) wallet: Wallet,
    pub(crate) home: TempDir,
    now_ms: Arc<AtomicI64>,
    nonce: AtomicI64,
}

impl Fixture {
    pub(crate) fn new(http: Http) -> Self {
        let home = TempDir::new().unwrap();
        let now_ms = Arc::new(AtomicI64::new(1000 * DAY_MS));
        LocalKey::create(&home.path().join(crate::settings::KEY_FILE)).unwrap();
        let wallet = wallet(&home, &now_ms, http);
        Self { wallet, home, now_ms, nonce: AtomicI64::new(1) }
    }

    /// Another process on the same journal.
    pub(crate) fn second(&self) -> Wallet {
        wallet(&self.home, &self.now_ms, self.wallet.0.http.clone())
    }

    pub(crate) fn restart(&mut self) {
        self.wallet = self.second();
    }

    pub(crate) fn journal(&self) -> &Journal {
        &self.wallet.0.journal
    }

    pub(crate) fn pass(&self, ms: i64) {
        self.now_ms.fetch_add(ms, Ordering::Relaxed);
    }

    pub(crate) fn reserve(&self, amount: u64) -> Result<Payment, Rejection> {
        self.reserve_for(amount, 2, SIGNED_AT)
    }

    pub(crate) fn reserve_for(
        &self,
        amount: u64,
        payee: u8,
        at: u32,
    ) -> Result<Payment, Rejection> {
        let allowance = self.wallet.policy().allowances[0].clone();
        let (amount, lifetime) = (Amount::new(amount), Duration::from_millis(LIFETIME_MS as u64));
        let (asset, pay_to) = (allowance.asset.contract.clone(), account(payee).to_string());
        let authorization = Authorization {
            network: Network::Testnet,
            credentials: Credentials::Address,
            payer: self.wallet.address().unwrap().parse().unwrap(),
            pay_to: ScAddress::Account(account(payee)),
            asset: asset.parse().unwrap(),
            amount,
            nonce: self.nonce.fetch_add(1, Ordering::Relaxed),
            expiration_ledger: at + 10,
        };
        let url = "https://seller.example/fx";
        let target =
            Target { url: url.parse().unwrap(), method: http::Method::GET, in_headers: true };
        self.journal().reserve(&Reservation {
            quote: &Quote {
                index: 0,
                offer: Offer { amount, asset, pay_to, timeout: lifetime },
                allowance,
            },
            authorization: &authorization,
            first_ledger: at,
            lifetime,
            purchase: &[payee; 16],
            request: &[payee; 16],
            alias: None,
            method: "GET",
            url,
            presentation: &Presentation {
                target,
                payload: json!({"payload": {"transaction": ""}}),
            },
        })
    }

    pub(crate) fn reload(&self, payment: &Payment) -> Payment {
        self.journal().payment(payment.id).unwrap().unwrap()
    }

    /// What counts against the budget, and how much of that is undecided.
    pub(crate) fn spending(&self) -> Result<(i128, i128), Rejection> {
        let (payer, asset) =
            (self.wallet.address()?, &self.wallet.policy().allowances[0].asset.contract);
        let (counted, pending) = self.journal().spending(Network::Testnet, payer, asset)?;
        assert_eq!(self.journal().counted(Network::Testnet, payer, asset)?, counted);
        Ok((counted.atomic(), pending.atomic()))
    }
}

fn wallet(home: &TempDir, now_ms: &Arc<AtomicI64>, http: Http) -> Wallet {
    let env = Env::from_pairs([
        ("STELLARSIGHT_HOME", home.path().to_str().unwrap()),
        ("STELLAR_RPC_URL", "http://127.0.0.1:1"),
        ("STELLARSIGHT_MAX_PER_DAY", "0.00001"),
    ]);
    let now_ms = now_ms.clone();
    let now = move || {
        SystemTime::UNIX_EPOCH + Duration::from_millis(now_ms.load(Ordering::Relaxed) as u64)
    };
    Wallet::builder(Settings::from_env(&env).unwrap()).http(http).clock(Clock::new(now)).build()
}
