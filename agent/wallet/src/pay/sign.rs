//! Write first, then sign.

use std::{sync::Arc, time::Duration};

use stellarsight_core::{
    Authorization, Cause, Credentials, Payment, Purchase,
    cause::JournalFault,
    chain,
    payment::{Event, Funds},
};
use stellarsight_http::Clock;
use stellarsight_journal::{Attachment, Credential, Journal, NotReserved};
use stellarsight_stellar::{Node, Transfer};
use stellarsight_x402::Payload;

use super::{
    call::{Call, Finding},
    quote::Quoted,
};
use crate::{
    Entropy,
    payer::Payer,
    reconcile::Reconciler,
    seller::{Seller, Target},
};

/// An older reading of the ledger would shorten the authorization's life by a ledger or more.
const HEAD_AGE_MAX: Duration = Duration::from_secs(5);

pub(crate) struct Signing {
    pub(crate) credentials: Credentials,
    pub(crate) entropy: Entropy,
    pub(crate) clock: Clock,
    pub(crate) journal: Journal,
    pub(crate) node: Arc<Node>,
    pub(crate) reconciler: Reconciler,
}

/// The payment is on the disk with its nonce and expiry, and counts against the budget.
pub(super) struct Reserved {
    payment: Payment,
    target: Target,
    payload: Payload,
}

/// The authorization is signed, and the journal says that it may be out.
pub(super) struct Signed {
    pub(super) payment: Payment,
    pub(super) target: Target,
    pub(super) payload: Payload,
    /// Whether the seller may have seen it before.
    pub(super) is_resent: bool,
}

impl Signing {
    /// `None` where another call has reserved for this purchase since `after` was read.
    pub(super) async fn reserve(
        &self,
        call: &mut Call<'_>,
        payer: &Payer,
        (purchase, after): (&Purchase, Option<&Payment>),
        quoted: Quoted,
    ) -> Result<Option<Reserved>, Cause> {
        let Quoted { challenge, quote, terms, target, mut head } = quoted;
        let deadline = &call.deadline;
        if head.read_at.elapsed() > HEAD_AGE_MAX {
            head = deadline.run(async { Ok(self.node.until(deadline.at()).head().await?) }).await?;
        }
        let lifetime = call.policy.authorization_lifetime;
        let ledgers = head.pace.ledgers_for(quote.offer.timeout, lifetime, head.age);
        let authorization = Authorization {
            network: call.policy.network,
            scheme: quote.offer.scheme,
            credentials: self.credentials,
            payer: payer.address.clone(),
            pay_to: quote.offer.pay_to.clone(),
            asset: quote.offer.asset.clone(),
            amount: quote.offer.amount,
            nonce: self.entropy.nonce()?,
            expiration_ledger: head.latest.ledger.saturating_add(ledgers),
        };
        Transfer::of(&authorization)?;
        let identifier = purchase.identifier(authorization.nonce);
        let payload = Payload::answering(&challenge, quote.index, &identifier);
        let resource = (target.method.to_string(), terms.url);
        let (anchor, now_ms) = (head.latest.into(), self.clock.now_ms());
        let mut new = Payment::reserved(purchase.clone(), resource, authorization, anchor, now_ms)
            .at_pace(head.pace);
        new.label = Some(quote.allowance.asset.clone());

        let credential = credential(&target, &payload);
        let journal = self.journal.until(deadline.at());
        let attempt =
            || journal.reserve(new.clone(), credential.clone(), after, quote.allowance.budgets());
        let mut reserved = attempt().await;
        if matches!(reserved, Err(NotReserved::Refused(Cause::OverLimit(_)))) {
            self.reconciler.make_room(deadline.for_reconciling()).await;
            reserved = attempt().await;
        }
        match reserved {
            Ok(payment) => {
                call.finding = Finding::Own(payment.clone());
                Ok(Some(Reserved { payment, target, payload }))
            }
            Err(NotReserved::Superseded) => Ok(None),
            Err(NotReserved::Refused(cause)) => Err(cause),
        }
    }

    /// A signature that fails here was shown to no one but the operator's RPC, so its money is free.
    pub(super) async fn sign_or_release(
        &self,
        call: &mut Call<'_>,
        payer: &Payer,
        reserved: Reserved,
    ) -> Result<Signed, Cause> {
        let payment = reserved.payment.clone();
        let signed = self.sign(call, payer, reserved, false).await;
        if signed.is_err() {
            let journal = self.journal.until(call.deadline.for_cleaning_up());
            match journal.advance(&payment, Event::Abandoned, Attachment::None).await {
                Ok(released) => call.finding.update(released),
                // No repeat can find the reservation there, and so none can sign it.
                Err(Cause::Journal { fault: JournalFault::Replaced, .. }) => {
                    call.finding = Finding::Absent;
                }
                Err(cause) => {
                    tracing::warn!(payment = %payment.id, ?cause, "held until it expires")
                }
            }
        }
        signed
    }

    /// Takes up an earlier call's payment under its own nonce, so that at most one of them lands.
    pub(super) async fn resume(
        &self,
        call: &mut Call<'_>,
        payer: &Payer,
        payment: Payment,
        seller: &Seller,
    ) -> Result<Signed, Cause> {
        let stored = self.journal.until(call.deadline.at()).credential(&payment).await?;
        let (target, payload) = stored.and_then(presentation).ok_or(Cause::NotPresentable)?;
        seller.permits(&target.url)?;
        if matches!(payment.funds, Funds::Reserved | Funds::Out) {
            call.policy.judge(&payment.offer(), &call.constraints())?;
        }
        if payload.transaction().is_some() {
            return Ok(Signed { payment, target, payload, is_resent: true });
        }
        let rpc = self.node.until(call.deadline.at());
        let head = call.deadline.run(async { Ok(rpc.head().await?) }).await?;
        // It may have been reserved under other settings than this call's.
        if payment.lifetime_ledgers() > head.pace.ledgers_within(call.policy.authorization_lifetime)
        {
            let expiration_ledger = payment.authorization.expiration_ledger;
            return Err(Cause::ReservedTooLong { expiration_ledger });
        }
        // A failure releases nothing here: a power cut may have lost the record of a sending.
        self.sign(call, payer, Reserved { payment, target, payload }, true).await
    }

    async fn sign(
        &self,
        call: &mut Call<'_>,
        payer: &Payer,
        reserved: Reserved,
        is_resent: bool,
    ) -> Result<Signed, Cause> {
        let Reserved { payment, target, mut payload } = reserved;
        let transfer = Transfer::of(&payment.authorization)?;
        let rpc = self.node.until(call.deadline.at());
        let signing = transfer.sign_and_simulate(&*payer.signer, rpc, self.clock.now());
        let simulated = match call.deadline.run(signing).await {
            // No seller has had it, so the RPC was too slow or gave an old height.
            Err(Cause::Expired { expiration_ledger }) if !is_resent => {
                let problem = format!(
                    "it was too slow or too far behind for an authorization that ends at ledger \
                     {expiration_ledger}"
                );
                return Err(Cause::Rpc { problem });
            }
            simulated => simulated?,
        };
        if chain::is_far_ahead(&payment, simulated.latest_ledger) {
            return Err(Cause::OtherChain);
        }
        payload.set_transaction(&simulated.envelope);

        let journal = self.journal.until(call.deadline.for_cleaning_up());
        let signed = Attachment::SignedPayload(payload.to_json());
        let payment = journal.advance(&payment, Event::Signed, signed).await?;
        call.finding.update(payment.clone());
        // Another call may have released it meanwhile, and then it counts against no limit.
        if !matches!(payment.funds, Funds::Out | Funds::Settled { .. }) {
            return Err(Cause::Withdrawn);
        }
        Ok(Signed { payment, target, payload, is_resent })
    }
}

fn credential(target: &Target, payload: &Payload) -> Credential {
    Credential {
        url: target.url.to_string(),
        method: target.method.to_string(),
        in_headers: target.in_headers,
        payload: payload.to_json(),
    }
}

fn presentation(
    Credential { url, method, in_headers, payload }: Credential,
) -> Option<(Target, Payload)> {
    let target = Target { url: url.parse().ok()?, method: method.parse().ok()?, in_headers };
    Some((target, Payload::from_json(&payload)?))
}
