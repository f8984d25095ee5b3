//! The handle that users hold. It puts the parts together, and gives each only what it needs.

use std::{path::Path, sync::Arc, time::Duration};

use stellarsight_core::{Cause, PaymentId, Policy, text};
use stellarsight_http::{Clock, Http};
use stellarsight_journal::{Account, Journal, PaymentFilter, Threading};
use stellarsight_rejection::{Code, Rejection};
use stellarsight_stellar::{Access, Node, Signer};
use tokio::time::Instant;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    AccountStatus, Answer, AssetBudget, Budget, Download, Entropy, Env, Funding, Handover, Origin,
    PayRequest, PayResult, PaymentRecord, RpcStatus, Settings, Source, Tap, account,
    answer::{Intake, Keeper},
    history::Archive,
    pay::{Courier, Driver, Quoter, Repeats, Signing},
    payer::{Payer, PayerSource},
    reconcile::{Reconciler, Watcher},
    result::Response,
    rpc_status,
    seller::Sellers,
    settings::LivePolicy,
    upload::Files,
};

/// For the calls that only read.
pub(crate) const READ_TIMEOUT: Duration = Duration::from_secs(10);

/// Pays for x402 resources within the operator's policy. Clones share everything.
///
/// Any number of wallets, in any number of processes, can share one journal and its budgets. While
/// a wallet lives on a tokio runtime, it asks the ledger about open payments by itself.
#[derive(Clone)]
pub struct Wallet {
    settings: Arc<Settings>,
    policy: Arc<LivePolicy>,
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
        let (policy, network) = (Arc::new(LivePolicy::of(&settings)), settings.policy.network);
        let http = http.with_clock(clock.clone());
        let aborted = CancellationToken::new();
        let journal =
            Journal::new(settings.home.clone(), threading, settings.answer_store_bytes_max);
        let intake = Intake::new(journal.clone(), settings.answer_bytes_max, entropy.clone());
        let (keeper, deliveries) = (Keeper::new(journal.clone()), TaskTracker::new());
        let access = Access::new(settings.rpc_url.clone(), settings.rpc_headers.clone());
        // The clock seeds the jitter, so that retries leave the stream of nonces as it is.
        let seed = clock.now().duration_since(std::time::UNIX_EPOCH).unwrap_or_default().as_nanos();
        let node = Arc::new(Node::new(http.clone(), access, network, seed as u64));
        let reconciler = Reconciler::new(journal.clone(), node.clone(), network);
        let watcher =
            Arc::new(Watcher::new(reconciler.clone(), keeper.clone(), clock.clone(), &aborted));
        let settings = Arc::new(settings);
        let payer = Arc::new(PayerSource::new(settings.clone(), payer));
        let driver = Driver {
            policy: policy.clone(),
            clock: clock.clone(),
            payer: payer.clone(),
            journal: journal.clone(),
            keeper: keeper.clone(),
            sellers: Sellers {
                http: http.clone(),
                guard: settings.guard.clone(),
                network,
                answer_bytes_max: settings.answer_bytes_max,
                tasks: deliveries.clone(),
            },
            repeats: Repeats::new(
                journal.clone(),
                keeper.clone(),
                reconciler.clone(),
                clock.clone(),
            ),
            quoter: Quoter::new(
                network,
                journal.clone(),
                node.clone(),
                reconciler.clone(),
                intake.clone(),
            ),
            signing: Signing {
                credentials: settings.credentials,
                entropy,
                clock: clock.clone(),
                journal: journal.clone(),
                node: node.clone(),
                reconciler: reconciler.clone(),
            },
            courier: Courier {
                policy: policy.clone(),
                intake,
                keeper,
                clock: clock.clone(),
                journal: journal.clone(),
                node: node.clone(),
                reconciler: reconciler.clone(),
            },
            watcher: watcher.clone(),
            deliveries,
            aborted: aborted.clone(),
        };
        watcher.start();
        let driver = Arc::new(driver);
        Wallet {
            settings,
            policy,
            http,
            clock,
            payer,
            journal,
            node,
            reconciler,
            watcher,
            driver,
            aborted,
        }
    }
}

impl Wallet {
    /// A wallet as the process environment and the env file describe it.
    pub fn from_env() -> Result<Self, Rejection> {
        Ok(Self::builder(Settings::from_env(&Env::load(None)?)?).build())
    }

    pub fn builder(settings: Settings) -> WalletBuilder {
        WalletBuilder {
            http: Http::through(settings.proxies.clone()),
            settings,
            clock: Clock::default(),
            entropy: Entropy::default(),
            threading: Threading::default(),
            payer: None,
        }
    }

    /// Requests a resource, pays if it asks and the policy allows, and returns what came of it.
    ///
    /// Repeating a call that brought no answer never pays twice. One that did buys again.
    ///
    /// The result holds the answer in memory, up to [`BODY_BYTES_MAX`](crate::BODY_BYTES_MAX). For
    /// more, there is [`pay_and_stream`](Self::pay_and_stream).
    pub async fn pay_and_fetch(&self, request: PayRequest) -> PayResult {
        let (result, handover) = self.pay(request).await;
        handover.confirm();
        result
    }

    /// [`pay_and_fetch`](Self::pay_and_fetch) for an answer of any size, which is read as it arrives.
    /// The request's timeout runs only until the payment is sent.
    pub fn pay_and_stream(&self, mut request: PayRequest) -> Download {
        let (wallet, (tap, follower)) = (self.clone(), Tap::new());
        (request.tap, request.waits_for_answer) = (Some(tap), true);
        Download::new(async move { wallet.pay(request).await }, follower)
    }

    /// [`pay_and_fetch`](Self::pay_and_fetch) for a caller that passes the result on. Until the
    /// [`Handover`] is confirmed, the same request gets the stored answer and pays nothing.
    pub async fn pay(&self, request: PayRequest) -> (PayResult, Handover) {
        self.watcher.start();
        self.as_asked(&request, Box::pin(self.driver.pay(&request)).await).await
    }

    /// Answers a repeat whose request cannot be derived again, as when its Bazaar is down.
    ///
    /// The payment is found by [`PayRequest::aliased`], and no seller is contacted. The result is the
    /// stored answer if one waits, and otherwise `obstacle` with what became of the money.
    pub async fn recall(&self, request: PayRequest, obstacle: Rejection) -> (PayResult, Handover) {
        self.as_asked(&request, Box::pin(self.driver.recall(&request, obstacle)).await).await
    }

    /// Refuses a call for a cause of the caller's own, with what became of its purchase's money.
    pub async fn refuse(&self, request: PayRequest, rejection: Rejection) -> (PayResult, Handover) {
        self.as_asked(&request, Box::pin(self.driver.refuse(&request, rejection)).await).await
    }

    async fn as_asked(
        &self,
        request: &PayRequest,
        (mut result, handover): (PayResult, Handover),
    ) -> (PayResult, Handover) {
        result.warning = rpc_status::warning(&self.node, &result);
        if request.leaves_body || request.tap.is_some() {
            return (result, handover);
        }
        result.with_body(handover, &self.journal).await
    }

    /// Opens a file for an [`Upload`](crate::Upload), and reads it once for its digest.
    ///
    /// A model's file must lie in the settings' `upload_folders`. A person's may be anywhere, or a
    /// pipe, or `-` for standard input. The wallet's home, its key and env files are never opened.
    pub async fn open_file(
        &self,
        path: impl AsRef<Path>,
        origin: Origin,
    ) -> Result<Source, Rejection> {
        let (files, path) = (Files::of(&self.settings), path.as_ref().to_owned());
        let is_small = Files::is_small(&path);
        let open = move || files.open(&path, origin).map_err(|fault| Cause::Upload { path, fault });
        if is_small {
            return Ok(open()?);
        }
        Ok(tokio::task::spawn_blocking(open).await.unwrap_or(Err(Cause::Stopped))?)
    }

    /// Lets a free answer's [file](Answer::file) stay, until its room is needed or it is a week old.
    pub fn keep(&self, answer: &Answer) {
        let response = Response { answer: answer.clone(), ..Response::default() };
        self.journal.keep_free((&response).into(), self.clock.now_ms());
    }

    /// Waits for payments that were sent and outlived their call. Call it before the process ends.
    ///
    /// Only an answer that keeps coming takes longer than
    /// [`DELIVERY_TIME_MAX`](crate::DELIVERY_TIME_MAX). `false` where some are still out after
    /// `bound`; the journal keeps those for a repeat.
    pub async fn finish(&self, bound: Duration) -> bool {
        let finishing = async {
            self.driver.deliveries.close();
            self.driver.deliveries.wait().await;
            self.driver.keeper.store_held(Instant::now() + READ_TIMEOUT).await;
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

    /// The policy that the wallet started with.
    pub fn policy(&self) -> &Policy {
        &self.settings.policy
    }

    /// The policy that a payment would be judged by now, after any edit of the env files.
    pub async fn current_policy(&self) -> Result<Arc<Policy>, Rejection> {
        self.policy.current().await
    }

    /// The payer's `G…` address.
    pub fn address(&self) -> Result<&str, Rejection> {
        Ok(&self.payer.get()?.address)
    }

    /// Asks the ledger about every undecided payment on this network, and records what it proves.
    pub async fn reconcile(&self) -> Result<(), Rejection> {
        Ok(self.reconciler.reconcile_all(Instant::now() + READ_TIMEOUT).await?)
    }

    /// Reconciles open payments, then sets spending against the limits.
    pub async fn budget(&self) -> Result<Budget, Rejection> {
        let (payer, policy) = (self.address()?, self.current_policy().await?);
        let network = policy.network;
        let ledger = async {
            let head = self.node.within(READ_TIMEOUT).head().await.map_err(Cause::from)?;
            Ok::<_, Rejection>((head.latest.close_ms, self.account_under(&policy).await))
        };
        let (reconciled, ledger) = tokio::join!(biased; self.reconcile(), ledger);
        let ledger_ms = ledger.as_ref().ok().map(|(close_ms, _)| *close_ms);
        let status = ledger.and_then(|(_, status)| status);
        let mut assets = Vec::new();
        for (index, allowance) in policy.allowances.iter().enumerate() {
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
        let policy = self.policy.latest();
        Ok(payments.into_iter().map(|payment| PaymentRecord::of(payment, &policy)).collect())
    }

    /// A payment's whole stored answer with its receipt. It pays nothing and asks no one.
    ///
    /// Without an answer the result is a rejection that still says what became of the money.
    pub async fn answer(&self, id: PaymentId) -> PayResult {
        let (result, handover) = self.open_answer(id).await;
        let (result, handover) = result.with_body(handover, &self.journal).await;
        handover.confirm();
        result
    }

    /// [`answer`](Self::answer) at any size, for a caller that reads the result's `answer` by range.
    pub async fn open_answer(&self, id: PaymentId) -> (PayResult, Handover) {
        let (journal, clock, keeper) = (&self.journal, &self.clock, &self.driver.keeper);
        Archive { journal, keeper, policy: &self.policy.latest(), clock }.answer(id).await
    }

    /// Reads the whole journal for damage, which a payment does not wait for, and counts its payments.
    pub async fn check_journal(&self) -> Result<u64, Rejection> {
        Ok(self.journal.check().await?)
    }

    /// The RPC's latest ledger, once it has shown that it serves the configured network.
    pub async fn latest_ledger(&self) -> Result<u32, Rejection> {
        Ok(self.node.within(READ_TIMEOUT).head().await.map_err(Cause::from)?.latest.ledger)
    }

    /// Tries each of the RPC's methods that the wallet needs. It needs no key, and changes nothing.
    pub async fn check_rpc(&self) -> Result<RpcStatus, Rejection> {
        Ok(rpc_status::check(&self.node, self.policy()).await?)
    }

    pub async fn account(&self) -> Result<AccountStatus, Rejection> {
        self.account_under(&*self.current_policy().await?).await
    }

    async fn account_under(&self, policy: &Policy) -> Result<AccountStatus, Rejection> {
        Ok(account::status(self.node.within(READ_TIMEOUT), policy, self.address()?).await?)
    }

    /// Has the test network's Friendbot create the account. Friendbot gives XLM only.
    pub async fn fund(&self) -> Result<Funding, Rejection> {
        account::fund(&self.node, &self.http, self.policy().network, self.address()?).await
    }

    /// Adds a trustline for an allowed asset, named by code or contract, and returns the
    /// transaction's hash. `None` where the account can hold the asset already.
    pub async fn trust(&self, name: &str) -> Result<Option<String>, Rejection> {
        let (payer, policy) = (self.payer.get()?, self.current_policy().await?);
        let asset = policy.allowed_asset(name).ok_or_else(|| {
            Code::BadRequest
                .because(format!("{} is not in STELLARSIGHT_ASSETS.", text::quote(name)))
        })?;
        account::trust(&self.node, payer, asset, self.clock.now()).await
    }
}
