//! What a caller asks the wallet to buy.

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use serde_json::{Map, Value};
use stellarsight_core::{Amount, Listed, PaymentId, ToolCall, payment::Channel};
use tokio_util::sync::CancellationToken;

use crate::{Body, Tap, Terms, Upload};

/// One call to a resource that may ask for payment.
#[derive(Clone)]
#[non_exhaustive]
pub struct PayRequest {
    /// An absolute http or https URL.
    pub url: String,
    pub method: Method,
    /// Appended to the URL's own query.
    pub query: Vec<(String, String)>,
    /// They are part of the purchase. No value is stored, or follows a redirect to another origin.
    pub headers: HeaderMap,
    pub body: Option<Body>,
    /// A body with files, in place of `body`.
    pub upload: Option<Upload>,
    /// Calls this tool of the MCP server at `url`. The method and the body are then unused.
    pub tool: Option<ToolCall>,
    /// In atomic units. It can only lower the operator's ceiling.
    pub max_price: Option<Amount>,
    /// The contract of the asset that `max_price` is in. It then allows no other.
    pub max_price_asset: Option<String>,
    /// Binds the payment to a listing's payee, asset and price.
    pub listed: Option<Vec<Listed>>,
    /// Ends the call, but not a payment that was sent. Waiting for an approval does not count.
    pub timeout: Duration,
    /// Lets `timeout` run only until the payment is sent. From then on the call waits as long as
    /// the wallet does, and likewise for an earlier call that is working on the same purchase.
    pub waits_for_answer: bool,
    /// Names the purchase: another key is another purchase, the same key returns the first result.
    pub idempotency_key: Option<String>,
    /// What this request was derived from, such as a listing's id and parameters. Under it,
    /// [`Wallet::recall`](crate::Wallet::recall) finds the payment when the derivation fails.
    pub alias: Option<Value>,
    pub(crate) recalled: Option<Recalled>,
    /// The URL and body that this request has with its parameters sorted before they are encoded,
    /// for a caller who encodes objects into a query or a form. They name the purchase.
    pub in_order: Option<(String, Option<Body>)>,
    /// How the result gets to its caller.
    pub channel: Channel,
    /// Stops after the quote and the policy's verdict.
    pub dry_run: bool,
    pub origin: Origin,
    pub approver: Option<Approver>,
    pub on_event: Option<OnEvent>,
    /// Shows the answer as it arrives. The result's `body` then stays empty.
    pub tap: Option<Tap>,
    /// Leaves the result's `body` empty, for a caller that reads its `answer` by range.
    pub leaves_body: bool,
    /// Before the payment is sent this stops it; afterwards it ends only the call.
    pub cancel: CancellationToken,
}

/// Who chose the URL, or a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// A model or a listing: only public addresses and the allowed origins are reached, and only
    /// files in the folders for uploads are sent.
    #[default]
    Model,
    /// A person typed it, so its own origin may be local.
    Person,
}

/// Asks a person about a price above the operator's approval threshold.
pub type Approver = Arc<dyn Fn(Terms) -> BoxFuture<'static, Approval> + Send + Sync>;

/// An [`Approver`]'s answer, which holds for the exact [`Terms`] that it was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Approval {
    Approved,
    Declined,
    CannotAsk,
}

impl Approval {
    /// Long enough to come back to the desk. A later answer approves nothing.
    pub const TIMEOUT: Duration = Duration::from_secs(600);
}

/// Told of each [`Event`] until the call returns.
pub type OnEvent = Arc<dyn Fn(&Event) + Send + Sync>;

/// A call's progress.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// The unpaid request is on its way.
    Request,
    /// The seller's offer passed the policy.
    Challenge(Terms),
    /// The authorization is signed and goes to the seller.
    #[non_exhaustive]
    Signed { payment_id: PaymentId, expiration_ledger: u32 },
    /// The ledger shows the payment.
    #[non_exhaustive]
    Settled { tx_hash: Option<String> },
}

impl Event {
    pub fn stage(&self) -> &'static str {
        match self {
            Self::Request => "request",
            Self::Challenge(_) => "challenge",
            Self::Signed { .. } => "signed",
            Self::Settled { .. } => "settled",
        }
    }
}

#[derive(Clone)]
pub(crate) struct Recalled {
    pub(crate) aliases: Vec<Value>,
    pub(crate) method: Option<Method>,
}

impl PayRequest {
    pub const TIMEOUT_DEFAULT: Duration = Duration::from_secs(30);

    pub fn new(method: Method, url: impl Into<String>) -> Self {
        Self {
            url: url.into(),
            method,
            query: Vec::new(),
            headers: HeaderMap::new(),
            body: None,
            upload: None,
            tool: None,
            max_price: None,
            max_price_asset: None,
            listed: None,
            timeout: Self::TIMEOUT_DEFAULT,
            waits_for_answer: false,
            idempotency_key: None,
            alias: None,
            recalled: None,
            in_order: None,
            channel: Channel::Direct,
            dry_run: false,
            origin: Origin::default(),
            approver: None,
            on_event: None,
            tap: None,
            leaves_body: false,
            cancel: CancellationToken::new(),
        }
    }

    pub fn get(url: impl Into<String>) -> Self {
        Self::new(Method::GET, url)
    }

    /// A POST with a JSON body.
    pub fn post(url: impl Into<String>, json: &Value) -> Self {
        Self { body: Some(Body::json(json)), ..Self::new(Method::POST, url) }
    }

    /// A call to a tool of the MCP server at `url`.
    pub fn tool(url: impl Into<String>, name: &str, arguments: Map<String, Value>) -> Self {
        Self { tool: Some(ToolCall::new(name, arguments)), ..Self::new(Method::POST, url) }
    }

    /// A call that is known only by what its [`alias`](Self::alias) may be, and its method if given.
    pub fn aliased(aliases: Vec<Value>, method: Option<Method>) -> Self {
        Self { recalled: Some(Recalled { aliases, method }), ..Self::get("") }
    }

    pub fn body(self, body: Body) -> Self {
        Self { body: Some(body), ..self }
    }

    pub fn upload(self, upload: Upload) -> Self {
        Self { upload: Some(upload), ..self }
    }

    pub fn header(mut self, name: HeaderName, value: HeaderValue) -> Self {
        self.headers.append(name, value);
        self
    }

    pub fn query(mut self, name: &str, value: &str) -> Self {
        self.query.push((name.into(), value.into()));
        self
    }

    pub fn max_price(self, atomic: Amount) -> Self {
        Self { max_price: Some(atomic), ..self }
    }

    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    pub fn idempotency_key(self, key: impl Into<String>) -> Self {
        Self { idempotency_key: Some(key.into()), ..self }
    }

    pub fn origin(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }

    pub fn dry_run(self) -> Self {
        Self { dry_run: true, ..self }
    }

    pub fn on_event(self, on_event: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        Self { on_event: Some(Arc::new(on_event)), ..self }
    }
}
