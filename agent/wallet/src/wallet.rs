//! The handle that users hold.

use std::{
    collections::BTreeSet,
    sync::{Arc, OnceLock},
    time::Duration,
};

use parking_lot::Mutex;
use stellarsight_http::{Clock, Http};
use stellarsight_x402::{Code, Policy, Rejection};
use tokio::sync::Semaphore;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    Env, Handover, PayRequest, PayResult, Settings, Signer, journal::Journal, pay, stellar::Node,
};

/// Each holds a lock file and a socket or two. Further calls wait, within their timeout.
const CALLS_AT_ONCE_MAX: usize = 128;

/// Pays for x402 resources within the operator's policy. Clones share everything.
///
/// Any number of wallets, in any number of processes, can share one journal and its budgets.
#[derive(Clone)]
pub struct Wallet(pub(crate) Arc<Parts>);

pub(crate) struct Parts {
    pub(crate) settings: Settings,
    pub(crate) http: Http,
    pub(crate) clock: Clock,
    pub(crate) entropy: Entropy,
    pub(crate) journal: Journal,
    pub(crate) node: Node,
    pub(crate) slots: Semaphore,
    /// Token contracts whose decimals the ledger has confirmed.
    pub(crate) decimals_checked: Mutex<BTreeSet<String>>,
    /// Payments that were sent and outlive their call.
    pub(crate) deliveries: TaskTracker,
    pub(crate) aborted: CancellationToken,
    payer: OnceLock<Payer>,
    has_own_signer: bool,
}

/// The key and its address.
pub(crate) struct Payer {
    pub(crate) signer: Box<dyn Signer>,
    pub(crate) address: String,
}

impl Payer {
    fn of(signer: impl Signer) -> Self {
        Self { address: signer.address(), signer: Box::new(signer) }
    }
}

/// The source of nonces: the operating system, unless a simulation brings a seeded one.
#[derive(Clone, Default)]
pub struct Entropy(Option<Arc<dyn Fn() -> u64 + Send + Sync>>);

impl Entropy {
    /// `next` must never repeat itself for one payer.
    pub fn new(next: impl Fn() -> u64 + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(next)))
    }

    pub(crate) fn nonce(&self) -> Result<i64, Rejection> {
        let random = self.0.as_ref().map_or_else(getrandom::u64, |next| Ok(next()));
        random.map(|random| (random >> 1).cast_signed()).map_err(|error| {
            Code::SignFailed.because(format!("The system gave no random nonce: {error}."))
        })
    }
}

/// Replaces a wallet's key or its contact with the world. See [`Wallet::builder`].
pub struct WalletBuilder {
    settings: Settings,
    http: Http,
    clock: Clock,
    entropy: Entropy,
    payer: OnceLock<Payer>,
}

impl WalletBuilder {
    /// Signs with this key, whatever the settings name.
    pub fn signer(self, signer: impl Signer) -> Self {
        Self { payer: Payer::of(signer).into(), ..self }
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

    /// Touches neither the disk nor the network.
    pub fn build(self) -> Wallet {
        let Self { settings, http, clock, entropy, payer } = self;
        let http = http.with_clock(clock.clone());
        Wallet(Arc::new(Parts {
            journal: Journal::new(settings.home.clone(), clock.clone()),
            node: Node::new(http.clone(), settings.rpc_url.clone(), settings.policy.network),
            slots: Semaphore::new(CALLS_AT_ONCE_MAX),
            decimals_checked: Mutex::default(),
            deliveries: TaskTracker::new(),
            aborted: CancellationToken::new(),
            has_own_signer: payer.get().is_some(),
            settings,
            http,
            clock,
            entropy,
            payer,
        }))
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
            payer: OnceLock::new(),
        }
    }

    /// Requests a resource, pays if it asks and the policy allows, and returns what came of it.
    ///
    /// Repeating a call that brought no answer never pays twice.
    pub async fn pay_and_fetch(&self, request: PayRequest) -> PayResult {
        let (result, handover) = self.pay(request).await;
        handover.confirm();
        result
    }

    /// [`pay_and_fetch`](Self::pay_and_fetch) for a caller that passes the answer on. Until the
    /// [`Handover`] is confirmed, the same request gets the stored answer and pays nothing.
    pub async fn pay(&self, request: PayRequest) -> (PayResult, Handover) {
        Box::pin(pay::pay(self, request)).await
    }

    /// Answers a repeat whose request cannot be derived again, as when its Bazaar is down.
    ///
    /// The payment is found by [`PayRequest::alias`]; the URL, method and body are unused, and no
    /// seller is contacted. The result is the stored answer if one waits, and otherwise `obstacle`
    /// with what became of that payment's money.
    pub async fn recall(&self, request: PayRequest, obstacle: Rejection) -> (PayResult, Handover) {
        let recalled = Box::pin(pay::recall(self, &request, &obstacle)).await;
        recalled.unwrap_or_else(|| (obstacle.into(), Handover::default()))
    }

    /// Waits for payments that were sent and outlived their call. Call it before the process ends.
    ///
    /// `false` where some are still out after `bound`; the journal keeps those for a repeat.
    pub async fn finish(&self, bound: Duration) -> bool {
        self.0.deliveries.close();
        tokio::time::timeout(bound, self.0.deliveries.wait()).await.is_ok()
    }

    /// Drops all work where it stands, as a crash would. The wallet pays nothing afterwards.
    pub fn abort(&self) {
        self.0.aborted.cancel();
    }

    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    pub fn policy(&self) -> &Policy {
        &self.0.settings.policy
    }

    /// The payer's `G…` address.
    pub fn address(&self) -> Result<&str, Rejection> {
        Ok(&self.payer()?.address)
    }

    /// A failure is not remembered, so a running server finds a key file that was made later.
    pub(crate) fn payer(&self) -> Result<&Payer, Rejection> {
        if self.0.has_own_signer && self.0.settings.from_stray_file {
            return Err(Code::ConfigMissing.because(
                "The settings come from a ./.env with its own PAYER_SECRET, and it may not govern \
                 another signer. Name the env file explicitly, or remove that key.",
            ));
        }
        if let Some(payer) = self.0.payer.get() {
            return Ok(payer);
        }
        let key = self.0.settings.load_key()?;
        Ok(self.0.payer.get_or_init(|| Payer::of(key)))
    }
}
