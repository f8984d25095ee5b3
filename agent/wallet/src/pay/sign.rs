//! Write first, then sign.

use std::time::Duration;

use stellarsight_x402::{Code, Rejection};

use super::{Call, quote::Quoted};
use crate::{
    Authorization,
    journal::{Payment, Presentation, Reservation, State, Verdict},
    seller::Seller,
    stellar,
};

/// An older reading of the ledger would shorten the authorization's life by a ledger or more.
const HEAD_AGE_MAX: Duration = Duration::from_secs(5);
/// The shortest authorization spans two ledgers, whatever the seller asks.
const LIFETIME_MIN: Duration = Duration::from_secs(12);

/// The payment is on the disk with its nonce and expiry, and counts against the budget.
pub(super) struct Reserved {
    payment: Payment,
    presentation: Presentation,
}

/// The authorization is signed and journaled, and has not left this call.
pub(super) struct Signed {
    pub(super) payment: Payment,
    pub(super) presentation: Presentation,
    /// Whether the seller may have seen it before.
    pub(super) again: bool,
}

impl Call<'_> {
    pub(super) async fn reserve(&self, quoted: Quoted) -> Result<Reserved, Rejection> {
        let Quoted { challenge, quote, terms, target, mut head } = quoted;
        let (parts, policy) = (&self.wallet.0, self.wallet.policy());
        if head.read_at.elapsed() > HEAD_AGE_MAX {
            head = parts.node.until(self.patience.deadline).head().await?;
        }
        let lifetime = quote.offer.timeout.min(policy.authorization_lifetime);
        let mistyped =
            |_| Code::ChallengeMalformed.because("An address in the offer has a wrong checksum.");
        let authorization = Authorization {
            network: policy.network,
            credentials: parts.settings.credentials,
            payer: self.wallet.address()?.parse().map_err(mistyped)?,
            pay_to: quote.offer.pay_to.parse().map_err(mistyped)?,
            asset: quote.offer.asset.parse().map_err(mistyped)?,
            amount: quote.offer.amount,
            nonce: parts.entropy.nonce()?,
            expiration_ledger: head.ledger.saturating_add(stellar::ledgers_for(lifetime)),
        };
        let identifier = self.purchase.identifier(authorization.nonce);
        let presentation =
            Presentation { target, payload: challenge.payment(quote.index, "", &identifier) };
        let reservation = Reservation {
            quote: &quote,
            authorization: &authorization,
            first_ledger: head.ledger,
            lifetime: lifetime.max(LIFETIME_MIN),
            purchase: &self.purchase.key,
            request: &self.purchase.request,
            alias: self.purchase.alias.as_ref(),
            method: presentation.target.method.as_str(),
            url: &terms.url,
            presentation: &presentation,
        };
        let payment = self.with_room(|| parts.journal.reserve(&reservation)).await?;
        self.show(&payment);
        Ok(Reserved { payment, presentation })
    }

    /// A signature that fails here was shown to no one but the operator's RPC, so its money is free.
    pub(super) async fn sign_or_release(&self, reserved: Reserved) -> Result<Signed, Rejection> {
        let id = reserved.payment.id;
        self.patience.bear(self.sign(reserved, false)).await.inspect_err(|_| {
            match self.wallet.0.journal.decide(id, &Verdict::Released) {
                Ok(released) => self.show(&released),
                Err(rejection) => {
                    tracing::warn!(payment = %id, %rejection, "held until it expires")
                }
            }
        })
    }

    /// Takes up an earlier call's payment under its own nonce, so that at most one of them lands.
    pub(super) async fn resume(
        &self,
        payment: Payment,
        presentation: Presentation,
        seller: &Seller,
    ) -> Result<Signed, Rejection> {
        seller.permits(&presentation.target.url)?;
        if payment.state == State::Open {
            let policy = self.wallet.policy();
            policy.judge(&payment.offer(policy), &self.constraints)?;
        }
        match presentation.envelope() {
            Some(_) => Ok(Signed { payment, presentation, again: true }),
            // A failure releases nothing here: a power cut may have lost the record of a sending.
            None => {
                self.check_lifetime(&payment)?;
                self.wallet.0.node.until(self.patience.deadline).check_network().await?;
                self.sign(Reserved { payment, presentation }, true).await
            }
        }
    }

    /// The payment may have been reserved under other settings than this call's.
    fn check_lifetime(&self, payment: &Payment) -> Result<(), Rejection> {
        let expiry = payment.authorization.expiration_ledger;
        let ledgers_max = stellar::ledgers_for(self.wallet.policy().authorization_lifetime);
        if expiry.saturating_sub(payment.first_ledger) <= ledgers_max {
            return Ok(());
        }
        Err(Code::SignFailed.because(format!(
            "This purchase was reserved for longer than STELLARSIGHT_AUTH_LIFETIME_SECONDS now \
             allows. It is signed afresh after ledger {expiry}."
        )))
    }

    async fn sign(&self, reserved: Reserved, again: bool) -> Result<Signed, Rejection> {
        let Reserved { payment, mut presentation } = reserved;
        let parts = &self.wallet.0;
        let (signer, rpc) =
            (&*self.wallet.payer()?.signer, parts.node.until(self.patience.deadline));
        let envelope =
            payment.authorization.sign_and_simulate(signer, rpc, parts.clock.now()).await?;
        presentation.set_envelope(envelope);
        parts.journal.record_signed(payment.id, &presentation)?;
        Ok(Signed { payment, presentation, again })
    }

    pub(super) fn show(&self, payment: &Payment) {
        self.draft.edit(|result| result.show_payment(payment, self.wallet.policy()));
    }
}
