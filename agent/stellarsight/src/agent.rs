//! The one way into the tools, for MCP, the command line and other programs alike.

use std::{sync::Arc, time::Duration};

use serde_json::Value;
use stellarsight_discovery::Discovery;
use stellarsight_wallet::{
    Clock, DELIVERY_TIME_MAX, Entropy, Env, Http, PayResult, Policy, Rejection, Settings,
    Threading, Wallet,
};

use crate::{
    Caller, Reply,
    tools::{self, Tool},
};

const INDEX_URL_DEFAULT: &str = "http://localhost:4022";

/// How long a process that is ending waits for payments that it has sent: as long as any takes.
pub const FINISH_BOUND: Duration = DELIVERY_TIME_MAX;

/// Discovery and a wallet behind five JSON tools. Clones share everything.
///
/// Building one never fails and opens nothing: a bad setting is reported by each call it affects.
#[derive(Clone)]
pub struct Agent(Arc<Parts>);

struct Parts {
    wallet: Result<Wallet, Rejection>,
    discovery: Result<Discovery, Rejection>,
    /// The settings from which no wallet could be built, if they could be read at all.
    unusable_env: Option<Env>,
}

/// Replaces an agent's contact with the world. See [`Agent::builder`].
pub struct AgentBuilder {
    env: Env,
    /// By default, sockets and the settings' proxies.
    http: Option<Http>,
    clock: Clock,
    entropy: Entropy,
    threading: Threading,
}

impl AgentBuilder {
    pub fn http(self, http: Http) -> Self {
        Self { http: Some(http), ..self }
    }

    pub fn clock(self, clock: Clock) -> Self {
        Self { clock, ..self }
    }

    pub fn entropy(self, entropy: Entropy) -> Self {
        Self { entropy, ..self }
    }

    pub fn threading(self, threading: Threading) -> Self {
        Self { threading, ..self }
    }

    pub fn build(self) -> Agent {
        let Self { env, http, clock, entropy, threading } = self;
        let settings = match Settings::from_env(&env) {
            Ok(settings) => settings,
            Err(rejection) => return Agent::refusing(rejection, Some(env)),
        };
        let http = http.unwrap_or_else(|| Http::through(settings.proxies.clone()));
        let http = http.with_clock(clock.clone());
        let index_url = env.get("INDEX_URL").unwrap_or(INDEX_URL_DEFAULT);
        let discovery = Discovery::new(http.clone(), index_url, settings.policy.clone())
            .map(|discovery| discovery.with_guard(settings.guard.clone()));
        let wallet = Wallet::builder(settings).http(http).clock(clock).entropy(entropy);
        let wallet = Ok(wallet.threading(threading).build());
        Agent(Arc::new(Parts { wallet, discovery, unusable_env: None }))
    }
}

impl Agent {
    pub fn builder(env: Env) -> AgentBuilder {
        let (http, clock, entropy) = (None, Clock::default(), Entropy::default());
        AgentBuilder { env, http, clock, entropy, threading: Threading::default() }
    }

    /// An agent that answers every call with `rejection`, for settings that could not be read.
    pub fn misconfigured(rejection: Rejection) -> Self {
        Self::refusing(rejection, None)
    }

    fn refusing(rejection: Rejection, unusable_env: Option<Env>) -> Self {
        let (wallet, discovery) = (Err(rejection.clone()), Err(rejection));
        Self(Arc::new(Parts { wallet, discovery, unusable_env }))
    }

    /// A process that could not start its wallet does not read the settings again.
    pub(crate) fn for_a_server(&self) -> Self {
        match self.wallet() {
            Ok(_) => self.clone(),
            Err(fault) => {
                let fault = fault.and("Once that is mended, the server needs a restart.");
                Self::refusing(fault, self.0.unusable_env.clone())
            }
        }
    }

    /// Calls a tool for a model, and counts the result as handed over.
    pub async fn call(&self, tool: Tool, arguments: Value) -> Value {
        self.call_with(tool, arguments, Caller::default()).await.handed_over()
    }

    pub async fn call_with(&self, tool: Tool, arguments: Value, caller: Caller) -> Reply {
        tools::call(self, tool, arguments, caller).await
    }

    pub fn wallet(&self) -> Result<&Wallet, Rejection> {
        self.0.wallet.as_ref().map_err(Clone::clone)
    }

    /// The wallet, or the result of a payment without one.
    pub(crate) fn paying_wallet(&self) -> Result<&Wallet, Box<PayResult>> {
        let without = |rejection| PayResult::of_no_wallet(rejection, self.0.unusable_env.as_ref());
        self.wallet().map_err(|rejection| Box::new(without(rejection)))
    }

    pub fn discovery(&self) -> Result<&Discovery, Rejection> {
        self.0.discovery.as_ref().map_err(Clone::clone)
    }

    /// The limits as they are now. While those cannot be read, the first ones label and judge
    /// listings, and the payment itself is refused.
    pub(crate) async fn policy(&self) -> Result<Arc<Policy>, Rejection> {
        let wallet = self.wallet()?;
        Ok(wallet.current_policy().await.unwrap_or_else(|_| Arc::new(wallet.policy().clone())))
    }

    pub(crate) async fn current_discovery(&self) -> Result<Discovery, Rejection> {
        Ok(self.discovery()?.clone().with_policy(&*self.policy().await?))
    }

    /// Waits up to `bound` for payments that outlived their call. `false` if some are still out.
    pub async fn finish(&self, bound: Duration) -> bool {
        match self.wallet() {
            Ok(wallet) => wallet.finish(bound).await,
            Err(_) => true,
        }
    }
}
