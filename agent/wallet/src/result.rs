//! What a call to the wallet comes to.

use std::{fmt, str::FromStr, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use bytes::Bytes;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};
use stellarsight_x402::{Amount, Code, Network, Rejection, text};

/// The outcome of one call. Delivery and payment are separate facts: see `rejection` and `money`.
///
/// It serializes as the result of the `stellarsight_pay` tool.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PayResult {
    /// `None` where the resource was delivered, or a dry run passed.
    pub rejection: Option<Rejection>,
    pub money: Money,
    pub payment_id: Option<PaymentId>,
    /// The transaction that the ledger shows to have consumed this payment's nonce.
    pub tx_hash: Option<String>,
    /// A hash that the seller named and the ledger has not confirmed.
    pub claimed_tx_hash: Option<String>,
    /// The seller's HTTP status, or 0 where it did not answer the last request.
    pub status: u16,
    /// The seller's whole answer. It is untrusted data.
    pub body: Body,
    /// Where the seller redirected the paid request. It was not followed.
    pub location: Option<String>,
    /// The seller's `EXTENSION-RESPONSES`, cleaned: `bazaar` says whether the resource was listed.
    pub extensions: Option<Value>,
    pub payer: Option<String>,
    /// The offer that was paid, quoted or refused.
    pub terms: Option<Terms>,
    /// The caller's cap, where the price passed a limit.
    pub max_price: Option<Amount>,
    /// Whether this result concerns the payment of an earlier call.
    pub repeat: bool,
    /// How old the answer is, where it came from the journal.
    pub age: Option<Duration>,
    pub dry_run: bool,
    pub timings: Timings,
}

/// What the ledger says of a payment.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Money {
    /// Nothing moved and nothing can.
    #[default]
    None,
    /// The ledger shows this payment.
    Moved,
    /// An authorization is out and the ledger has not decided.
    Unknown,
}

/// One exact offer for one resource.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Terms {
    /// The URL that asks for the payment, with `#name` for an MCP tool.
    pub url: String,
    pub network: Network,
    pub amount: Amount,
    /// The token contract.
    pub asset: String,
    pub pay_to: String,
    /// In whole units, such as `0.01 USDC`. `None` for a token that the wallet does not know.
    pub price: Option<String>,
    pub within_policy: bool,
    pub needs_approval: bool,
}

/// Where a call's time went, in milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Timings {
    pub challenge_ms: u64,
    pub sign_ms: u64,
    pub settle_ms: u64,
    pub total_ms: u64,
}

/// A request's or an answer's content.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Body {
    pub content_type: Option<String>,
    pub bytes: Bytes,
}

/// A payment's id in the journal, such as `pay_12`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PaymentId(pub(crate) i64);

impl PayResult {
    pub fn is_ok(&self) -> bool {
        self.rejection.is_none()
    }

    pub fn explorer_url(&self) -> Option<String> {
        Some(self.terms.as_ref()?.network.explorer_url(self.tx_hash.as_ref()?))
    }

    /// Every field of the tool's result but `body`, for a caller that presents the body its own way.
    pub fn receipt(&self) -> Map<String, Value> {
        let (rejection, terms) = (self.rejection.as_ref(), self.terms.as_ref());
        let only_quoted = terms.filter(|_| self.payment_id.is_none());
        let paid = (self.money != Money::Unknown).then_some(self.money == Money::Moved);
        let fields = [
            ("ok", Some(json!(self.is_ok()))),
            ("code", rejection.map(|rejection| json!(rejection.code))),
            ("reason", rejection.map(|rejection| json!(rejection.reason))),
            ("money", Some(json!(self.money))),
            ("paid", paid.map(Value::from)),
            ("paymentId", self.payment_id.map(|id| json!(id))),
            ("txHash", Some(json!(self.tx_hash))),
            ("explorerUrl", Some(json!(self.explorer_url()))),
            ("claimedTxHash", self.claimed_tx_hash.as_deref().map(Value::from)),
            ("payer", self.payer.as_deref().map(Value::from)),
            ("network", terms.map(|terms| json!(terms.network))),
            ("amount", terms.map(|terms| json!(terms.amount))),
            ("asset", terms.map(|terms| json!(terms.asset))),
            ("payTo", terms.map(|terms| json!(terms.pay_to))),
            ("price", terms.and_then(|terms| terms.price.as_deref()).map(Value::from)),
            ("maxPrice", self.max_price.map(|cap| json!(cap))),
            ("dryRun", self.dry_run.then_some(json!(true))),
            ("quote", only_quoted.filter(|t| self.dry_run || t.needs_approval).map(|t| json!(t))),
            ("repeat", self.repeat.then_some(json!(true))),
            ("ageMs", self.age.map(|age| json!(milliseconds(age)))),
            ("status", Some(json!(self.status))),
            ("location", self.location.as_deref().map(Value::from)),
            ("extensions", self.extensions.clone()),
            ("timings", Some(json!(self.timings))),
        ];
        fields.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect()
    }
}

impl Serialize for PayResult {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = self.receipt();
        fields.insert("body".into(), self.body.to_json());
        if self.body.text().is_none() {
            fields.insert("bodyEncoding".into(), "base64".into());
        }
        fields.serialize(serializer)
    }
}

/// A call refused before it began.
impl From<Rejection> for PayResult {
    fn from(rejection: Rejection) -> Self {
        Self { rejection: Some(rejection), ..Self::default() }
    }
}

pub(crate) fn milliseconds(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}

impl Body {
    pub fn json(value: &Value) -> Self {
        Self { content_type: Some("application/json".into()), bytes: value.to_string().into() }
    }

    /// `None` where the bytes are not UTF-8.
    pub fn text(&self) -> Option<&str> {
        str::from_utf8(&self.bytes).ok()
    }

    /// JSON with its numbers' digits intact; else text; else base64. An empty body is `null`.
    pub fn to_json(&self) -> Value {
        match self.text() {
            Some("") => Value::Null,
            Some(text) => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
            None => STANDARD.encode(&self.bytes).into(),
        }
    }
}

impl fmt::Display for PaymentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "pay_{}", self.0)
    }
}

impl FromStr for PaymentId {
    type Err = Rejection;

    fn from_str(id: &str) -> Result<Self, Rejection> {
        id.strip_prefix("pay_").and_then(|row| row.parse().ok()).map(Self).ok_or_else(|| {
            let id = text::quote(id);
            Code::BadRequest.because(format!("`paymentId` is {id}, not an id such as \"pay_12\"."))
        })
    }
}

impl Serialize for PaymentId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
