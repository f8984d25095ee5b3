//! From the unpaid request to the one offer that may be signed.

use futures_util::FutureExt;
use stellarsight_x402::{Asset, Challenge, Code, Offer, Quote, Rejection};
use tokio::time::{Instant, timeout};

use super::{Call, cancelled};
use crate::{
    Approval, Event, Terms,
    seller::{Said, Seller, Target},
    stellar::{self, Head},
};

/// An offer that passed the policy and fits the budget.
pub(super) struct Quoted {
    pub(super) challenge: Challenge,
    pub(super) quote: Quote,
    pub(super) terms: Terms,
    /// Where the challenge came from. The payment goes there and nowhere else.
    pub(super) target: Target,
    pub(super) head: Head,
}

impl Call<'_> {
    /// `None` where nothing is left to do: the resource is free, or this is a dry run.
    pub(super) async fn quote(&self, seller: &mut Seller) -> Result<Option<Quoted>, Rejection> {
        self.draft.announce(&Event::Request);
        // The ledger is read while the request is in flight, but a free resource does not wait for it.
        let head = self.wallet.0.node.until(self.patience.deadline).head().shared();
        let reading = head.clone().then(|_| std::future::pending());
        let asked = tokio::select! {
            biased;
            asked = seller.ask(self.purchase.target.clone(), self.patience.deadline) => asked,
            never = reading, if !self.request.dry_run => never,
        };
        self.draft.lap(|timings| &mut timings.challenge_ms);
        let (target, reply) = asked?;
        self.draft.edit(|result| result.status = reply.status);
        let challenge = match reply.said {
            Said::PaymentRequired => reply.challenge()?,
            said => {
                self.draft.edit(|result| result.body = reply.body);
                return if let Said::Failed(rejection) = said { Err(rejection) } else { Ok(None) };
            }
        };

        let (quote, terms) = self.choose(&challenge, &target).await?;
        self.draft.announce(&Event::Challenge(terms.clone()));
        if self.request.dry_run {
            return Ok(None);
        }
        let head = head.await?;
        self.check_decimals(&quote.allowance.asset).await?;
        Ok(Some(Quoted { challenge, quote, terms, target, head }))
    }

    /// The best offer that the policy permits and the budget has room for.
    async fn choose(
        &self,
        challenge: &Challenge,
        at: &Target,
    ) -> Result<(Quote, Terms), Rejection> {
        let policy = self.wallet.policy();
        let show = |offer: &Offer, within_policy| {
            let terms = Terms::of(offer, self.purchase.resource(&at.url), policy);
            let terms = Terms { within_policy, ..terms };
            self.draft.edit(|result| result.terms = Some(terms.clone()));
            terms
        };
        let quotes = policy.choose(challenge, &self.constraints).map_err(|refusal| {
            refusal.offer.inspect(|offer| drop(show(offer, false)));
            refusal.rejection
        })?;
        let first_that_fits = || {
            let mut judged = quotes.iter().map(|quote| self.fits_budget(quote).map(|()| quote));
            let best =
                judged.next().ok_or_else(|| Code::ChallengeMalformed.because("No offer."))?;
            best.or_else(|over_budget| judged.find_map(Result::ok).ok_or(over_budget))
        };
        let chosen = self.with_room(first_that_fits).await;
        let chosen =
            chosen.inspect_err(|_| drop(quotes.first().map(|best| show(&best.offer, false))))?;
        Ok((chosen.clone(), show(&chosen.offer, true)))
    }

    fn fits_budget(&self, quote: &Quote) -> Result<(), Rejection> {
        let (journal, network) = (&self.wallet.0.journal, self.wallet.policy().network);
        let counted = |payer| journal.counted(network, payer, &quote.offer.asset);
        quote.fits_budget(self.wallet.address().ok().map(counted).transpose()?.unwrap_or_default())
    }

    /// Before the budget refuses anything, the ledger gets to free what has lapsed.
    pub(super) async fn with_room<T>(
        &self,
        attempt: impl Fn() -> Result<T, Rejection>,
    ) -> Result<T, Rejection> {
        match attempt() {
            Err(refusal) if refusal.code == Code::PriceExceedsBudget => {
                let rpc = self.wallet.0.node.until(self.patience.errand_deadline());
                if let Err(rejection) = self.wallet.reconcile_all(rpc).await {
                    tracing::warn!(%rejection, "open payments stay counted against the budget");
                }
                attempt()
            }
            done => done,
        }
    }

    /// Limits are in whole units, so wrong decimals would scale them by powers of ten.
    async fn check_decimals(&self, asset: &Asset) -> Result<(), Rejection> {
        let (network, checked) = (self.wallet.policy().network, &self.wallet.0.decimals_checked);
        let known = Asset::well_known(network, &asset.contract);
        if known.is_some_and(|known| known.decimals == asset.decimals)
            || checked.lock().contains(&asset.contract)
        {
            return Ok(());
        }
        let Asset { code, contract, decimals } = asset;
        match stellar::decimals(self.wallet.0.node.until(self.patience.deadline), contract).await? {
            Some(actual) if actual == u32::from(*decimals) => {
                checked.lock().insert(contract.clone());
                Ok(())
            }
            Some(actual) => Err(Code::ConfigMissing.because(format!(
                "{code} has {actual} decimals, not {decimals}: in STELLARSIGHT_ASSETS write \
                 {code}:{contract}:{actual}."
            ))),
            None => {
                Err(Code::SignFailed.because(format!("{contract} is no token on this network.")))
            }
        }
    }

    /// Asks a person where the operator's threshold says so. Their time does not count.
    pub(super) async fn approve(&mut self, Quoted { terms, .. }: &Quoted) -> Result<(), Rejection> {
        if !terms.needs_approval {
            return Ok(());
        }
        let (asked_at, price) = (Instant::now(), terms.price.as_deref().unwrap_or_default());
        let approval = match &self.request.approver {
            Some(ask) => {
                let asking = self.patience.cancel.run_until_cancelled(ask(terms.clone()));
                let answered = timeout(Approval::TIMEOUT, asking).await.map_err(|_| {
                    let minutes = Approval::TIMEOUT.as_secs() / 60;
                    Code::ApprovalDeclined
                        .because(format!("Nobody approved {price} within {minutes} minutes."))
                });
                answered?.ok_or_else(cancelled)?
            }
            None => Approval::CannotAsk,
        };
        self.patience.deadline += asked_at.elapsed();
        match approval {
            Approval::Approved => Ok(()),
            Approval::Declined => {
                Err(Code::ApprovalDeclined.because(format!("The person did not approve {price}.")))
            }
            Approval::CannotAsk => Err(Code::ApprovalRequired.because(format!(
                "{price} is above the operator's STELLARSIGHT_APPROVE_ABOVE, and there is no way to \
                 ask a person here."
            ))),
        }
    }
}
