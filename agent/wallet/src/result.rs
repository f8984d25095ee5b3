//! What a call to the wallet comes to.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use stellarsight_core::{
    Amount, Lookup, Money, Network, Offer, Payment, PaymentId, Policy, Standing,
};
use stellarsight_journal::{Answer, JOURNAL_FILE};
use stellarsight_rejection::Rejection;

use crate::{Body, Env};

/// The outcome of one call. Delivery and payment are separate facts: see `rejection` and `money`.
///
/// It serializes as its [`Receipt`](crate::Receipt), with the whole `body`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PayResult {
    /// `None` where the resource was delivered, or a dry run passed.
    pub rejection: Option<Rejection>,
    /// What became of the purchase's payment, whichever call made it. A dry run is no purchase.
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
    /// With a repeat's stored answer: an idempotency key that buys the same request anew, once.
    pub buy_again: Option<String>,
    pub dry_run: bool,
    pub timings: Timings,
}

/// One offer for one resource.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Terms {
    /// The URL that asks for the payment, with `#name` for an MCP tool.
    pub url: String,
    pub network: Network,
    pub amount: Amount,
    /// The token contract.
    pub asset: String,
    pub pay_to: String,
    /// In whole units, such as `0.01 USDC`, where the wallet knows the token.
    pub price: Option<String>,
    pub within_policy: bool,
    pub needs_approval: bool,
}

/// Where a call's time went, in milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Timings {
    pub challenge_ms: u64,
    pub sign_ms: u64,
    pub settle_ms: u64,
    pub total_ms: u64,
}

/// What a seller sent, whether goods, a challenge or an error.
#[derive(Clone, Debug, Default)]
pub(crate) struct Response {
    pub(crate) status: u16,
    pub(crate) body: Body,
    pub(crate) location: Option<String>,
    pub(crate) extensions: Option<Value>,
    pub(crate) claimed_tx_hash: Option<String>,
}

impl PayResult {
    pub fn is_ok(&self) -> bool {
        self.rejection.is_none()
    }

    pub fn explorer_url(&self) -> Option<String> {
        Some(self.terms.as_ref()?.network.explorer_url(self.tx_hash.as_ref()?))
    }

    /// The result of a call that names no purchase, as one without a URL does.
    pub fn of_no_purchase(rejection: Rejection) -> Self {
        Self::new(Some(rejection), Lookup::Absent, Response::default())
    }

    /// The result of a call for which no wallet could be built from `env`, if that was read at all.
    ///
    /// Without a wallet the journal cannot be asked, so `money` is unknown unless there is none.
    pub fn of_no_wallet(rejection: Rejection, env: Option<&Env>) -> Self {
        let journal = env.and_then(|env| env.home().ok()).map(|home| home.join(JOURNAL_FILE));
        if journal.is_some_and(|journal| matches!(journal.try_exists(), Ok(false))) {
            return Self::of_no_purchase(rejection);
        }
        let rejection = rejection.with_standing(Standing::of(Lookup::Failed), false);
        Self::new(Some(rejection), Lookup::Failed, Response::default())
    }

    /// The one place where a result gets its `money`.
    pub(crate) fn new(rejection: Option<Rejection>, lookup: Lookup, response: Response) -> Self {
        let payment = match lookup {
            Lookup::Found(payment) => Some(payment),
            _ => None,
        };
        let tx_hash = payment.and_then(Payment::tx_hash).map(str::to_owned);
        let Response { status, body, location, extensions, claimed_tx_hash } = response;
        Self {
            rejection,
            money: Standing::of(lookup).money(),
            payment_id: payment.map(|payment| payment.id),
            claimed_tx_hash: claimed_tx_hash.filter(|_| tx_hash.is_none()),
            tx_hash,
            status,
            body,
            location,
            extensions,
            payer: payment.map(|payment| payment.authorization.payer.clone()),
            terms: None,
            max_price: None,
            repeat: false,
            age: None,
            buy_again: None,
            dry_run: false,
            timings: Timings::default(),
        }
    }
}

impl Terms {
    pub(crate) fn of_offer(offer: &Offer, url: String, policy: &Policy) -> Self {
        let allowance = policy.allowance(&offer.asset);
        Self {
            url,
            network: policy.network,
            amount: offer.amount,
            asset: offer.asset.clone(),
            pay_to: offer.pay_to.clone(),
            price: policy.asset(&offer.asset).map(|asset| asset.format(offer.amount)),
            within_policy: true,
            needs_approval: allowance.is_some_and(|it| it.needs_approval(offer.amount)),
        }
    }

    pub(crate) fn of_payment(payment: &Payment, policy: &Policy) -> Self {
        let terms = Self::of_offer(&payment.offer(), payment.url.clone(), policy);
        Self { network: payment.authorization.network, ..terms }
    }
}

impl From<Answer> for Response {
    fn from(Answer { status, content_type, extensions, body }: Answer) -> Self {
        Self {
            status,
            body: Body { content_type, bytes: body },
            extensions: extensions.and_then(|json| json.parse().ok()),
            ..Self::default()
        }
    }
}

impl From<&Response> for Answer {
    fn from(Response { status, body, extensions, .. }: &Response) -> Self {
        Self {
            status: *status,
            content_type: body.content_type.clone(),
            extensions: extensions.as_ref().map(Value::to_string),
            body: body.bytes.clone(),
        }
    }
}

pub(crate) fn milliseconds(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}
