//! Reading the journal: past payments and their stored answers.

use schemars::JsonSchema;
use serde::Serialize;
use stellarsight_core::{
    Amount, Cause, Lookup, Money, Network, Payment, PaymentId, Policy, Standing,
    cause::JournalFault, payment::ANSWER_AGE_MAX,
};
use stellarsight_journal::Journal;
use stellarsight_rejection::{Code, Rejection};

use crate::{PayResult, Terms, result::Response};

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

/// A payment's stored answer, or else a rejection that still says what became of its money.
pub(crate) async fn answer(
    journal: &Journal,
    policy: &Policy,
    id: PaymentId,
    now_ms: i64,
) -> PayResult {
    let payment = match journal.payment(id).await {
        Ok(Some(payment)) => payment,
        Ok(None) => {
            let unknown = Code::NotFound.because(format!("The journal has no payment {id}."));
            return PayResult::of_no_purchase(unknown);
        }
        Err(cause) => {
            let rejection = match cause {
                Cause::Journal { fault: JournalFault::Replaced, .. } => Code::NotFound.because(
                    format!("{id} is in a journal that has since been moved or replaced."),
                ),
                cause => cause.into(),
            };
            return PayResult::new(Some(rejection), Lookup::Failed, Response::default());
        }
    };
    let age = payment.answer_age(now_ms);
    let stored: Result<_, Cause> = match age {
        Some(_) => journal.answer(&payment).await,
        None => Ok(None),
    };
    let lookup = Lookup::Found(&payment);
    let result = match stored {
        Ok(Some(answer)) => {
            PayResult { repeat: true, age, ..PayResult::new(None, lookup, answer.into()) }
        }
        Ok(None) => PayResult::new(Some(no_answer(&payment)), lookup, Response::default()),
        Err(cause) => PayResult::new(Some(cause.into()), lookup, Response::default()),
    };
    PayResult { terms: Some(Terms::of_payment(&payment, policy)), ..result }
}

fn no_answer(Payment { id, delivery, .. }: &Payment) -> Rejection {
    let days = ANSWER_AGE_MAX.as_secs() / 86_400;
    Code::NotFound.because(match delivery.is_answered() {
        true => format!("The answer of {id} is gone: none is kept over {days} days."),
        false => format!("No answer has come for {id}. Repeat the call itself."),
    })
}
