//! Reading the journal: past payments and their stored answers.

use schemars::JsonSchema;
use serde::Serialize;
use stellarsight_core::{
    Amount, Cause, Lookup, Money, Network, Payment, PaymentId, Policy, Standing,
    cause::JournalFault, payment::ANSWER_AGE_MAX,
};
use stellarsight_http::Clock;
use stellarsight_journal::Journal;
use stellarsight_rejection::{Code, Rejection};
use tokio::time::Instant;

use crate::{
    Answer, Handover, PayResult, Terms, answer::Keeper, pay::News, result::Response,
    wallet::READ_TIMEOUT,
};

/// A payment as the journal has it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PaymentRecord {
    pub payment_id: PaymentId,
    /// Unix milliseconds.
    pub created_ms: i64,
    pub money: Money,
    /// Whether the seller delivered.
    pub delivered: bool,
    pub network: Network,
    pub payer: String,
    pub pay_to: String,
    pub asset: String,
    pub amount: Amount,
    /// In whole units, where the wallet knows the token.
    pub price: Option<String>,
    pub method: String,
    pub url: String,
    pub tx_hash: Option<String>,
    /// With the payer, this identifies the authorization on the ledger.
    #[serde(skip)]
    pub nonce: i64,
    pub expiration_ledger: u32,
}

impl PaymentRecord {
    pub(crate) fn of(payment: Payment, policy: &Policy) -> Self {
        let money = Standing::of(Lookup::Found(&payment)).money();
        let price = Terms::of_payment(&payment, policy).price;
        let tx_hash = payment.tx_hash().map(str::to_owned);
        let Payment { id, created_ms, delivery, authorization, method, url, .. } = payment;
        Self {
            payment_id: id,
            created_ms,
            money,
            delivered: delivery.is_answered(),
            network: authorization.network,
            payer: authorization.payer,
            pay_to: authorization.pay_to,
            asset: authorization.asset,
            amount: authorization.amount,
            price,
            method,
            url,
            tx_hash,
            nonce: authorization.nonce,
            expiration_ledger: authorization.expiration_ledger,
        }
    }
}

/// Reads stored answers by their payment's id.
pub(crate) struct Archive<'a> {
    pub(crate) journal: &'a Journal,
    pub(crate) keeper: &'a Keeper,
    pub(crate) policy: &'a Policy,
    pub(crate) clock: &'a Clock,
}

impl Archive<'_> {
    /// The answer, or else a rejection with what arrived and what became of the money.
    pub(crate) async fn answer(&self, id: PaymentId) -> (PayResult, Handover) {
        let payment = match self.journal.payment(id).await {
            Ok(Some(payment)) => self.keeper.with_held(payment),
            Ok(None) => {
                let unknown = Code::NotFound.because(format!("The journal has no payment {id}."));
                return (PayResult::of_no_purchase(unknown), Handover::default());
            }
            Err(cause) => {
                let rejection = match cause {
                    Cause::Journal { fault: JournalFault::Replaced, .. } => Code::NotFound.because(
                        format!("{id} is in a journal that has since been moved or replaced."),
                    ),
                    cause => cause.into(),
                };
                let result = PayResult::new(Some(rejection), Lookup::Failed, Response::default());
                return (result, Handover::default());
            }
        };
        let age = payment.answer_age(self.clock.now_ms());
        let found = self.keeper.find(&payment, Instant::now() + READ_TIMEOUT).await;
        let (rejection, mut response) = match found {
            Ok(Some(whole)) if whole.answer.is_whole && age.is_some() => (None, whole),
            Ok(Some(remains)) if payment.delivery.is_answered() => (
                Some(no_answer(&payment)),
                if remains.answer.is_whole { Response::default() } else { remains },
            ),
            Ok(Some(part)) if !part.answer.is_whole => (Some(only_part(id, &part.answer)), part),
            Ok(_) => (Some(no_answer(&payment)), Response::default()),
            Err(cause) => (Some(cause.into()), Response::default()),
        };
        response.answer = response.answer.so_far();
        let handover =
            Handover::new(self.journal, self.clock, &payment, News::None, &response.answer);
        let result = PayResult {
            repeat: rejection.is_none(),
            age: age.filter(|_| rejection.is_none()),
            terms: Some(Terms::of_payment(&payment, self.policy)),
            ..PayResult::new(rejection, Lookup::Found(&payment), response)
        };
        (result, handover)
    }
}

fn only_part(id: PaymentId, answer: &Answer) -> Rejection {
    let arrived = match answer.is_incomplete() {
        true => format!("these are its first {} bytes", answer.size()),
        false => format!("the seller sent HTTP {}", answer.status()),
    };
    Code::NotFound
        .because(format!("No whole answer has come for {id}: {arrived}. Repeat the call itself."))
}

fn no_answer(Payment { id, delivery, .. }: &Payment) -> Rejection {
    let days = ANSWER_AGE_MAX.as_secs() / 86_400;
    Code::NotFound.because(match delivery.is_answered() {
        true => format!("The answer of {id} is gone: none is kept over {days} days, and one that was read makes way for newer ones."),
        false => format!("No answer has come for {id}. Repeat the call itself."),
    })
}
