//! Reading the journal: past payments and their stored answers.

use serde::Serialize;
use stellarsight_x402::{Amount, Code, Network, Policy, Rejection};

use crate::{
    Money, PayResult, PaymentId, Wallet,
    journal::{ANSWER_AGE_MAX, Payment},
};

/// Which payments to list. The default is all of them, of every payer and network.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PaymentFilter {
    pub payer: Option<String>,
    pub network: Option<Network>,
    pub money: Option<Money>,
    /// A token contract.
    pub asset: Option<String>,
    pub pay_to: Option<String>,
    pub url_contains: Option<String>,
    /// Unix milliseconds, inclusive.
    pub since_ms: Option<i64>,
    /// Unix milliseconds, exclusive.
    pub until_ms: Option<i64>,
    /// Only older payments than this one: the last id of a page gives the next page.
    pub before: Option<PaymentId>,
    pub limit: Option<u32>,
}

/// A payment as the journal has it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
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
    fn of(payment: Payment, policy: &Policy) -> Self {
        let authorization = &payment.authorization;
        Self {
            payment_id: payment.id,
            created_ms: payment.created_ms,
            money: payment.state.money(),
            delivered: payment.delivery.is_answered(),
            network: authorization.network,
            payer: authorization.payer.to_string(),
            pay_to: authorization.pay_to.to_string(),
            asset: authorization.asset.to_string(),
            amount: authorization.amount,
            price: payment.terms(policy).price,
            nonce: authorization.nonce,
            expiration_ledger: authorization.expiration_ledger,
            method: payment.method,
            url: payment.url,
            tx_hash: payment.tx_hash,
        }
    }
}

impl Wallet {
    /// Payments as last reconciled, newest first. It needs no key and no network.
    pub fn payments(&self, filter: &PaymentFilter) -> Result<Vec<PaymentRecord>, Rejection> {
        let payments = self.0.journal.payments(filter)?;
        Ok(payments.into_iter().map(|payment| PaymentRecord::of(payment, self.policy())).collect())
    }

    /// A payment's whole stored answer with its receipt. It pays nothing and asks no one.
    ///
    /// Without an answer the result is a rejection that still says what became of the money.
    pub fn answer(&self, id: PaymentId) -> Result<PayResult, Rejection> {
        let unknown = || Code::NotFound.because(format!("The journal has no payment {id}."));
        let payment = self.0.journal.payment(id)?.ok_or_else(unknown)?;
        let mut result = PayResult::default();
        result.show_payment(&payment, self.policy());
        match self.0.journal.answer(id)? {
            Some(answer) => result.show_stored(answer),
            None => {
                let days = ANSWER_AGE_MAX.as_secs() / 86_400;
                let why = match payment.delivery.is_answered() {
                    true => format!("The answer of {id} is gone: none is kept over {days} days."),
                    false => format!("No answer has come for {id}. Repeat the call itself."),
                };
                result.rejection = Some(Code::NotFound.because(why));
            }
        }
        Ok(result)
    }

    /// Reads the whole journal for damage, which a payment does not wait for, and counts its payments.
    pub fn check_journal(&self) -> Result<u64, Rejection> {
        self.0.journal.check()
    }
}
