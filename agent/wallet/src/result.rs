//! What a call to the wallet comes to.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use stellarsight_core::{
    Amount, Asset, Authorization, Cause, Lookup, Money, Network, Offer, Payment, PaymentId, Policy,
    Standing,
};
use stellarsight_journal::{Answer as Stored, JOURNAL_FILE, Journal};
use stellarsight_rejection::Rejection;
use url::Url;

use crate::{Answer, Body, Env, Handover, seller::Reply};

/// The largest answer that a result holds in its `body`.
pub const BODY_BYTES_MAX: u64 = 16 * 1024 * 1024;

/// The outcome of one call. Delivery and payment are separate facts: see `rejection` and `money`.
///
/// It serializes as its [`Receipt`](crate::Receipt), with the whole `body`.
#[derive(Clone, Debug)]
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
    /// Why `tx_hash` is missing, where the operator can mend that.
    pub warning: Option<String>,
    /// The seller's HTTP status, or 0 where it did not answer the last request.
    pub status: u16,
    /// The seller's answer in memory, unless the request had a [`tap`](crate::PayRequest::tap) or
    /// [`leaves_body`](crate::PayRequest::leaves_body). It is untrusted data.
    pub body: Body,
    /// The same answer with its headers, at any size. With a rejection it is what arrived.
    pub answer: Answer,
    /// The seller's `Location` as an absolute URL, or the address of a download that failed.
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
    pub(crate) answer: Answer,
    /// The address that the seller gave for the goods.
    pub(crate) source: Option<Url>,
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

    /// Reads the answer into `body`. One that does not fit is refused, and stays in the journal.
    pub(crate) async fn with_body(
        mut self,
        handover: Handover,
        journal: &Journal,
    ) -> (Self, Handover) {
        let bytes = self.answer.size();
        let failure = match bytes {
            ..=BODY_BYTES_MAX => match self.answer.to_body().await {
                Ok(body) => return (Self { body, ..self }, handover),
                Err(error) => journal.file_fault(error),
            },
            _ => Cause::TooLargeToHold { bytes, bytes_max: BODY_BYTES_MAX },
        };
        if self.is_ok() {
            self.rejection = Some(failure.into());
            return (self, Handover::default());
        }
        (self, handover.of_bytes(0..0))
    }

    /// The one place where a result gets its `money`.
    pub(crate) fn new(rejection: Option<Rejection>, lookup: Lookup, response: Response) -> Self {
        let payment = match lookup {
            Lookup::Found(payment) => Some(payment),
            _ => None,
        };
        let tx_hash = payment.and_then(Payment::tx_hash).map(str::to_owned);
        let Response { answer, source, extensions, claimed_tx_hash } = response;
        let named = answer.headers.get(http::header::LOCATION).and_then(|url| url.to_str().ok());
        let unfetched = source.filter(|_| !answer.is_whole).map(String::from);
        let location = unfetched.or(named.map(str::to_owned));
        Self {
            rejection,
            money: Standing::of(lookup).money(),
            payment_id: payment.map(|payment| payment.id),
            claimed_tx_hash: claimed_tx_hash.filter(|_| tx_hash.is_none()),
            tx_hash,
            warning: None,
            status: answer.status,
            body: Body::default(),
            answer,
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
        let Authorization { network, asset, amount, .. } = &payment.authorization;
        let known = || Asset::well_known(*network, asset).filter(|it| it.contract == *asset);
        let label = payment.label.clone().or_else(|| policy.asset(asset)).or_else(known);
        Self { network: *network, price: label.map(|asset| asset.format(*amount)), ..terms }
    }
}

impl Response {
    pub(crate) fn of(reply: &Reply) -> Self {
        let claimed_tx_hash = reply.receipt.as_ref().and_then(|it| it.transaction.clone());
        let (answer, extensions) = (reply.answer(), reply.extensions.clone());
        Self { answer, source: None, extensions, claimed_tx_hash }
    }

    /// A refusal of which only the status is given.
    pub(crate) fn of_status(status: u16) -> Self {
        Self { answer: Answer { status, is_refusal: true, ..Answer::default() }, ..Self::default() }
    }
}

impl From<Stored> for Response {
    fn from(Stored { status, headers, extensions, source, content, is_whole }: Stored) -> Self {
        let headers = Answer::headers_in(&headers).into();
        let announced = is_whole.then(|| content.length());
        Self {
            answer: Answer { status, headers, content, is_whole, is_refusal: false, announced },
            source: source.and_then(|url| url.parse().ok()),
            extensions: extensions.and_then(|json| json.parse().ok()),
            claimed_tx_hash: None,
        }
    }
}

impl From<&Response> for Stored {
    fn from(Response { answer, source, extensions, .. }: &Response) -> Self {
        Self {
            status: answer.status,
            headers: answer.header_lines(),
            extensions: extensions.as_ref().map(Value::to_string),
            source: source.as_ref().map(Url::to_string),
            content: answer.content.clone(),
            is_whole: answer.is_whole,
        }
    }
}

pub(crate) fn milliseconds(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}
