//! How an offer, or a payment from the journal, appears in a result.

use stellarsight_x402::{Offer, Policy};

use crate::{
    PayResult, Terms,
    journal::{Answer, Payment, StoredAnswer},
};

impl PayResult {
    pub(crate) fn show_payment(&mut self, payment: &Payment, policy: &Policy) {
        self.payment_id = Some(payment.id);
        self.payer = Some(payment.authorization.payer.to_string());
        self.money = payment.state.money();
        self.tx_hash.clone_from(&payment.tx_hash);
        self.claimed_tx_hash.take_if(|_| payment.tx_hash.is_some());
        self.terms = Some(payment.terms(policy));
    }

    pub(crate) fn show_stored(&mut self, StoredAnswer { answer, age }: StoredAnswer) {
        Answer { status: self.status, body: self.body, extensions: self.extensions } = answer;
        (self.repeat, self.age) = (true, Some(age));
    }
}

impl Terms {
    pub(crate) fn of(offer: &Offer, url: String, policy: &Policy) -> Self {
        let allowance = policy.allowance(&offer.asset);
        Self {
            url,
            network: policy.network,
            amount: offer.amount,
            asset: offer.asset.clone(),
            pay_to: offer.pay_to.clone(),
            price: policy.asset(&offer.asset).map(|asset| asset.show(offer.amount)),
            within_policy: true,
            needs_approval: allowance
                .is_some_and(|allowance| allowance.needs_approval(offer.amount)),
        }
    }
}

impl Payment {
    pub(crate) fn terms(&self, policy: &Policy) -> Terms {
        let terms = Terms::of(&self.offer(policy), self.url.clone(), policy);
        Terms { network: self.authorization.network, ..terms }
    }

    pub(crate) fn offer(&self, policy: &Policy) -> Offer {
        Offer {
            amount: self.authorization.amount,
            asset: self.authorization.asset.to_string(),
            pay_to: self.authorization.pay_to.to_string(),
            timeout: policy.authorization_lifetime,
        }
    }
}
