//! A [`PayResult`] as JSON. The comments on the fields are what a model reads in the schema.

use schemars::JsonSchema;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};
use stellarsight_core::{Amount, Money, Network, PaymentId, text};
use stellarsight_rejection::Rejection;

use crate::{Answer, PayResult, Terms, Timings, result::milliseconds, seller::headers::NEEDED};

/// Room for a signed URL.
const HEADER_CHARS_MAX: usize = 8192;

/// Everything in a result but the seller's body.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Receipt {
    pub ok: bool,
    #[serde(flatten)]
    pub rejection: Option<Rejection>,
    pub money: Money,
    /// Absent while `money` is unknown
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paid: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payment_id: Option<PaymentId>,
    /// Set only once the ledger shows the payment
    pub tx_hash: Option<String>,
    pub explorer_url: Option<String>,
    /// What the seller claims; the ledger has not confirmed it
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claimed_tx_hash: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network: Option<Network>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amount: Option<Amount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asset: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pay_to: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_price: Option<Amount>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quote: Option<Terms>,
    /// The payment is an earlier call's; this call paid nothing new
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub repeat: bool,
    /// The age of a stored answer
    #[serde(skip_serializing_if = "Option::is_none")]
    pub age_ms: Option<u64>,
    /// To pay for a fresh answer, make the same call with this as `idempotencyKey`
    #[serde(skip_serializing_if = "Option::is_none")]
    pub buy_again: Option<String>,
    /// The seller's HTTP status, or 0
    pub status: u16,
    /// Where the seller says to go next, as for a job's result
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
    /// The seller's Retry-After, Content-Disposition, Link and the like
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub headers: Map<String, Value>,
    /// The answer broke off, or has yet to end; `body` is what arrived
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub incomplete: bool,
    /// A coding that could not be undone; the bytes are as they came
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_encoding: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<Map<String, Value>>,
    pub timings: Timings,
}

impl PayResult {
    /// For a caller that presents the body its own way.
    pub fn receipt(&self) -> Receipt {
        let terms = self.terms.as_ref();
        let only_quoted = terms.filter(|_| self.payment_id.is_none());
        Receipt {
            ok: self.is_ok(),
            rejection: self.rejection.clone(),
            money: self.money,
            paid: (self.money != Money::Unknown).then_some(self.money == Money::Moved),
            payment_id: self.payment_id,
            tx_hash: self.tx_hash.clone(),
            explorer_url: self.explorer_url(),
            claimed_tx_hash: self.claimed_tx_hash.clone(),
            warning: self.warning.clone(),
            payer: self.payer.clone(),
            network: terms.map(|terms| terms.network),
            amount: terms.map(|terms| terms.amount),
            asset: terms.map(|terms| terms.asset.clone()),
            pay_to: terms.map(|terms| terms.pay_to.clone()),
            price: terms.and_then(|terms| terms.price.clone()),
            max_price: self.max_price,
            dry_run: self.dry_run,
            quote: only_quoted.filter(|terms| self.dry_run || terms.needs_approval).cloned(),
            repeat: self.repeat,
            age_ms: self.age.map(milliseconds),
            buy_again: self.buy_again.clone(),
            status: self.status,
            location: self.location.clone(),
            headers: needed_headers(&self.answer),
            incomplete: self.answer.is_incomplete(),
            content_encoding: self.answer.content_encoding(),
            extensions: self.extensions.as_ref().and_then(Value::as_object).cloned(),
            timings: self.timings,
        }
    }
}

fn needed_headers(answer: &Answer) -> Map<String, Value> {
    let mut headers = Map::new();
    for name in NEEDED {
        let values = answer.headers().get_all(&name).iter();
        let values: Vec<_> =
            values.map(|value| String::from_utf8_lossy(value.as_bytes())).collect();
        if !values.is_empty() {
            headers.insert(
                name.to_string(),
                text::one_line(&values.join(", "), HEADER_CHARS_MAX).into(),
            );
        }
    }
    headers
}

impl Serialize for PayResult {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Whole {
            #[serde(flatten)]
            receipt: Receipt,
            body: Value,
            #[serde(skip_serializing_if = "Option::is_none")]
            body_encoding: Option<&'static str>,
        }

        let body = self.body.to_json();
        let body_encoding = self.body.decoded().is_none().then_some("base64");
        Whole { receipt: self.receipt(), body, body_encoding }.serialize(serializer)
    }
}
