//! The one way into the tools, for MCP, the command line and other programs alike.

use std::{sync::Arc, time::Duration};

use serde_json::Value;
use stellarsight_discovery::Discovery;
use stellarsight_wallet::{
    Approver, Body, CancellationToken, Clock, Entropy, Env, Handover, Http, OnEvent, Origin,
    Rejection, Settings, Wallet,
};

use crate::tools::{self, Tool};

const INDEX_URL_DEFAULT: &str = "http://localhost:4022";

/// How long a process that is ending waits for payments that it has sent: several ledger closes.
pub const FINISH_BOUND: Duration = Duration::from_secs(30);

/// Discovery and a wallet behind five JSON tools. Clones share everything.
///
/// Building one never fails and opens nothing: a bad setting is reported by each call it affects.
#[derive(Clone)]
pub struct Agent(Arc<Parts>);

struct Parts {
    wallet: Result<Wallet, Rejection>,
    discovery: Result<Discovery, Rejection>,
}

/// Replaces an agent's contact with the world. See [`Agent::builder`].
pub struct AgentBuilder {
    env: Env,
    http: Http,
    clock: Clock,
    entropy: Entropy,
}

/// Who is calling, and how to reach them while the call runs. The default is a silent model.
#[derive(Clone, Default)]
pub struct Caller {
    /// Who chose a `url` argument. A listing's URL never counts as a person's.
    pub origin: Origin,
    pub cancel: CancellationToken,
    pub on_event: Option<OnEvent>,
    pub approver: Option<Approver>,
}

/// A tool's result on its way to the caller.
///
/// Dropped without [`handed_over`](Self::handed_over), a paid answer is kept for the repeat.
#[must_use]
pub struct Reply {
    /// Valid against the tool's [output schema](Tool::output_schema), rejections included.
    pub result: Value,
    /// The seller's whole answer, of which `result` may hold only a part.
    pub answer: Body,
    pub(crate) handover: Option<Handover>,
}

impl Reply {
    pub fn is_ok(&self) -> bool {
        self.result["ok"] == true
    }

    /// Records that the result has reached the caller, so the same call again is a new purchase.
    pub fn handed_over(self) -> Value {
        if let Some(handover) = self.handover {
            handover.confirm();
        }
        self.result
    }
}

impl From<Value> for Reply {
    fn from(result: Value) -> Self {
        Self { result, answer: Body::default(), handover: None }
    }
}

impl AgentBuilder {
    pub fn http(self, http: Http) -> Self {
        Self { http, ..self }
    }

    pub fn clock(self, clock: Clock) -> Self {
        Self { clock, ..self }
    }

    pub fn entropy(self, entropy: Entropy) -> Self {
        Self { entropy, ..self }
    }

    pub fn build(self) -> Agent {
        let Self { env, http, clock, entropy } = self;
        let settings = match Settings::from_env(&env) {
            Ok(settings) => settings,
            Err(rejection) => return Agent::misconfigured(rejection),
        };
        let http = http.with_clock(clock.clone());
        let index_url = env.get("INDEX_URL").unwrap_or(INDEX_URL_DEFAULT);
        let discovery = Discovery::new(http.clone(), index_url, settings.policy.clone())
            .map(|discovery| discovery.with_guard(settings.guard.clone()));
        let wallet = Wallet::builder(settings).http(http).clock(clock).entropy(entropy).build();
        Agent(Arc::new(Parts { wallet: Ok(wallet), discovery }))
    }
}

impl Agent {
    pub fn builder(env: Env) -> AgentBuilder {
        let (http, clock, entropy) = (Http::sockets(), Clock::default(), Entropy::default());
        AgentBuilder { env, http, clock, entropy }
    }

    /// An agent that answers every call with `rejection`, for settings that could not be read.
    pub fn misconfigured(rejection: Rejection) -> Self {
        Self(Arc::new(Parts { wallet: Err(rejection.clone()), discovery: Err(rejection) }))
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

    pub fn discovery(&self) -> Result<&Discovery, Rejection> {
        self.0.discovery.as_ref().map_err(Clone::clone)
    }

    /// Waits up to `bound` for payments that outlived their call. `false` if some are still out.
    pub async fn finish(&self, bound: Duration) -> bool {
        match self.wallet() {
            Ok(wallet) => wallet.finish(bound).await,
            Err(_) => true,
        }
    }
}
