//! The handle that users hold. It puts the parts together, and gives each only what it needs.

use std::{sync::Arc, time::Duration};

use stellarsight_core::{Cause, PaymentId, Policy, text};
use stellarsight_http::{Clock, Http};
use stellarsight_journal::{Account, Journal, PaymentFilter, Threading};
use stellarsight_rejection::{Code, Rejection};
use stellarsight_stellar::{Node, Signer};
use tokio_util::sync::CancellationToken;

use crate::{
    AccountStatus, AssetBudget, Budget, Entropy, Env, Funding, Handover, PayRequest, PayResult,
    PaymentRecord, Settings, account, history,
    pay::{Courier, Driver, Quoter, Repeats, Signing},
    payer::{Payer, PayerSource},
    reconcile::{Reconciler, Watcher},
    seller::Sellers,
};

/// For the calls that only read the ledger.
const READ_TIMEOUT: Duration = Duration::from_secs(10);

/// Pays for x402 resources within the operator's policy. Clones share everything.
///
/// Any number of wallets, in any number of processes, can share one journal and its budgets. While
/// a wallet lives on a tokio runtime, it asks the ledger about open payments by itself.
#[derive(Clone)]
pub struct Wallet {
    settings: Arc<Settings>,
    http: Http,
    clock: Clock,
    payer: Arc<PayerSource>,
    journal: Journal,
    node: Arc<Node>,
    reconciler: Reconciler,
    watcher: Arc<Watcher>,
    driver: Arc<Driver>,
    aborted: CancellationToken,
}

/// Replaces a wallet's key or its contact with the world. See [`Wallet::builder`].
pub struct WalletBuilder {
    settings: Settings,
    http: Http,
    clock: Clock,
    entropy: Entropy,
    threading: Threading,
    payer: Option<Payer>,
}

impl WalletBuilder {
    /// Signs with this key, whatever the settings name.
    pub fn signer(self, signer: impl Signer) -> Self {
        Self { payer: Some(Payer::of(signer)), ..self }
    }

    pub fn http(self, http: Http) -> Self {
        Self { http, ..self }
    }

    pub fn clock(self, clock: Clock) -> Self {
        Self { clock, ..self }
    }

    pub fn entropy(self, entropy: Entropy) -> Self {
        Self { entropy, ..self }
    }

    /// Where the journal's work runs. A test on tokio's paused clock needs [`Threading::Inline`].
    pub fn threading(self, threading: Threading) -> Self {
        Self { threading, ..self }
    }

    /// Touches neither the disk nor the network.
    pub fn build(self) -> Wallet {
        let Self { settings, http, clock, entropy, threading, payer } = self;
        let (policy, network) = (Arc::new(settings.policy.clone()), settings.policy.network);
        let http = http.with_clock(clock.clone());
        let aborted = CancellationToken::new();
        let journal = Journal::new(settings.home.clone(), threading);
        let node = Arc::new(Node::new(http.clone(), settings.rpc_url.clone(), network));
        let reconciler = Reconciler::new(journal.clone(), node.clone(), network);
        let watcher = Arc::new(Watcher::new(reconciler.clone(), clock.clone(), &aborted));
        let settings = Arc::new(settings);
        let payer = Arc::new(PayerSource::new(settings.clone(), payer));
        let driver = Driver {
            policy: policy.clone(),
            clock: clock.clone(),
            payer: payer.clone(),
            journal: journal.clone(),
            sellers: Sellers::new(http.clone(), settings.guard.clone(), network),
            repeats: Repeats::new(journal.clone(), reconciler.clone(), clock.clone()),
            quoter: Quoter::new(policy.clone(), journal.clone(), node.clone(), reconciler.clone()),
            signing: Signing {
                policy: policy.clone(),
                credentials: settings.credentials,
                entropy,
                clock: clock.clone(),
                journal: journal.clone(),
                node: node.clone(),
                reconciler: reconciler.clone(),
            },
            courier: Courier {
                policy,
                clock: clock.clone(),
                journal: journal.clone(),
                node: node.clone(),
                reconciler: reconciler.clone(),
            },
            watcher: watcher.clone(),
            deliveries: Default::default(),
            aborted: aborted.clone(),
        };
        watcher.start();
        let driver = Arc::new(driver);
        Wallet { settings, http, clock, payer, journal, node, reconciler, watcher, driver, aborted }
    }
}

impl Wallet {
    /// A wallet as the process environment and the env file describe it.
    pub fn from_env() -> Result<Self, Rejection> {
        Ok(Self::builder(Settings::from_env(&Env::load(None)?)?).build())
    }

    pub fn builder(settings: Settings) -> WalletBuilder {
        WalletBuilder {
            settings,
            http: Http::sockets(),
            clock: Clock::default(),
            entropy: Entropy::default(),
            threading: Threading::default(),
            payer: None,
        }
    }

    /// Requests a resource, pays if it asks and the policy allows, and returns what came of it.
    ///
    /// Repeating a call that brought no answer never pays twice. One that did buys again.
    pub async fn pay_and_fetch(&self, request: PayRequest) -> PayResult {
        let (result, handover) = self.pay(request).await;
        handover.confirm();
        result
    }

    /// [`pay_and_fetch`](Self::pay_and_fetch) for a caller that passes the result on. Until the
    /// [`Handover`] is confirmed, the same request gets the stored answer and pays nothing.
    pub async fn pay(&self, request: PayRequest) -> (PayResult, Handover) {
        self.watcher.start();
        Box::pin(self.driver.pay(&request)).await
    }

    /// Answers a repeat whose request cannot be derived again, as when its Bazaar is down.
    ///
    /// The payment is found by [`PayRequest::aliased`], and no seller is contacted. The result is the
    /// stored answer if one waits, and otherwise `obstacle` with what became of the money.
    pub async fn recall(&self, request: PayRequest, obstacle: Rejection) -> (PayResult, Handover) {
        Box::pin(self.driver.recall(&request, obstacle)).await
    }

    /// Refuses a call for a cause of the caller's own, with what became of its purchase's money.
    pub async fn refuse(&self, request: PayRequest, rejection: Rejection) -> (PayResult, Handover) {
        Box::pin(self.driver.refuse(&request, rejection)).await
    }

    /// Waits for payments that were sent and outlived their call. Call it before the process ends.
    ///
    /// None takes longer than [`DELIVERY_TIME_MAX`](crate::DELIVERY_TIME_MAX). `false` where some
    /// are still out after `bound`; the journal keeps those for a repeat.
    pub async fn finish(&self, bound: Duration) -> bool {
        let finishing = async {
            self.driver.deliveries.close();
            self.driver.deliveries.wait().await;
            self.journal.flush().await;
        };
        tokio::time::timeout(bound, finishing).await.is_ok()
    }

    /// Drops all work where it stands, as a crash would. The wallet pays nothing afterwards.
    pub fn abort(&self) {
        self.aborted.cancel();
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn policy(&self) -> &Policy {
        &self.settings.policy
    }

    /// The payer's `G…` address.
    pub fn address(&self) -> Result<&str, Rejection> {
        Ok(&self.payer.get()?.address)
    }

    /// Asks the ledger about every undecided payment on this network, and records what it proves.
    pub async fn reconcile(&self) -> Result<(), Rejection> {
        Ok(self.reconciler.reconcile_all(tokio::time::Instant::now() + READ_TIMEOUT).await?)
    }

    /// Reconciles open payments, then sets spending against the limits.
    pub async fn budget(&self) -> Result<Budget, Rejection> {
        let (payer, network) = (self.address()?, self.policy().network);
        let ledger = async {
            let head = self.node.within(READ_TIMEOUT).head().await.map_err(Cause::from)?;
            Ok::<_, Rejection>((head.latest.close_ms, self.account().await))
        };
        let (reconciled, ledger) = tokio::join!(biased; self.reconcile(), ledger);
        let ledger_ms = ledger.as_ref().ok().map(|(close_ms, _)| *close_ms);
        let status = ledger.and_then(|(_, status)| status);
        let mut assets = Vec::new();
        for (index, allowance) in self.policy().allowances.iter().enumerate() {
            let asset = allowance.asset.contract.clone();
            let account = Account { network, payer: payer.into(), asset };
            let balance = status.as_ref().ok().and_then(|status| status.balances.get(index));
            let holding = balance.map(|balance| balance.holding);
            assets.push(
                AssetBudget::read(&self.journal, account, allowance, ledger_ms, holding).await?,
            );
        }
        let ledger_fault = reconciled.err().or(status.err());
        Ok(Budget { network, payer: payer.into(), assets, ledger_fault })
    }

    /// Payments as last reconciled, newest first. It needs no key and no network.
    pub async fn payments(&self, filter: &PaymentFilter) -> Result<Vec<PaymentRecord>, Rejection> {
        let payments = self.journal.payments(filter).await?;
        Ok(payments.into_iter().map(|payment| PaymentRecord::of(payment, self.policy())).collect())
    }

    /// A payment's whole stored answer with its receipt. It pays nothing and asks no one.
    ///
    /// Without an answer the result is a rejection that still says what became of the money.
    pub async fn answer(&self, id: PaymentId) -> PayResult {
        history::answer(&self.journal, self.policy(), id, self.clock.now_ms()).await
    }

    /// Reads the whole journal for damage, which a payment does not wait for, and counts its payments.
    pub async fn check_journal(&self) -> Result<u64, Rejection> {
        Ok(self.journal.check().await?)
    }

    /// The RPC's latest ledger, once it has shown that it serves the configured network.
    pub async fn latest_ledger(&self) -> Result<u32, Rejection> {
        Ok(self.node.within(READ_TIMEOUT).head().await.map_err(Cause::from)?.latest.ledger)
    }

    pub async fn account(&self) -> Result<AccountStatus, Rejection> {
        Ok(account::status(self.node.within(READ_TIMEOUT), self.policy(), self.address()?).await?)
    }

    /// Has the test network's Friendbot create the account. Friendbot gives XLM only.
    pub async fn fund(&self) -> Result<Funding, Rejection> {
        account::fund(&self.node, &self.http, self.policy().network, self.address()?).await
    }

    /// Adds a trustline for an allowed asset, named by code or contract, and returns the
    /// transaction's hash. `None` where the account can hold the asset already.
    pub async fn trust(&self, name: &str) -> Result<Option<String>, Rejection> {
        let payer = self.payer.get()?;
        let asset = self.policy().allowed_asset(name).ok_or_else(|| {
            Code::BadRequest
                .because(format!("{} is not in STELLARSIGHT_ASSETS.", text::quote(name)))
        })?;
        account::trust(&self.node, payer, asset, self.clock.now()).await
    }
}
