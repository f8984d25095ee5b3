//! From the unpaid request to the one offer that may be signed.

use std::{collections::BTreeSet, sync::Arc};

use futures_util::FutureExt;
use parking_lot::Mutex;
use stellarsight_core::{Asset, Cause, Network, Offer, Quote};
use stellarsight_journal::{Account, Journal};
use stellarsight_stellar::{self as stellar, Head, Node};
use stellarsight_x402::Challenge;
use tokio::time::Instant;

use super::{call::Call, deadline::Deadline, free, target::resource};
use crate::{
    Event, Terms,
    answer::Intake,
    reconcile::Reconciler,
    result::Response,
    seller::{ReplyKind, Seller, Target},
};

pub(crate) struct Quoter {
    network: Network,
    journal: Journal,
    node: Arc<Node>,
    reconciler: Reconciler,
    intake: Intake,
    /// Token contracts whose decimals the ledger has confirmed.
    decimals_checked: Mutex<BTreeSet<(String, u8)>>,
}

/// An offer that passed the policy and fits the budget.
pub(super) struct Quoted {
    pub(super) challenge: Challenge,
    pub(super) quote: Quote,
    pub(super) terms: Terms,
    /// Where the challenge came from. The payment goes there and nowhere else.
    pub(super) target: Target,
    pub(super) head: Head,
}

impl Quoter {
    pub(crate) fn new(
        network: Network,
        journal: Journal,
        node: Arc<Node>,
        reconciler: Reconciler,
        intake: Intake,
    ) -> Self {
        Self { network, journal, node, reconciler, intake, decimals_checked: Mutex::default() }
    }

    /// `None` where nothing is left to do: the resource is free, or this is a dry run.
    pub(super) async fn quote(
        &self,
        call: &mut Call<'_>,
        seller: &mut Seller,
        target: Target,
    ) -> Result<Option<Quoted>, Cause> {
        call.announce(&Event::Request);
        let (deadline, is_dry_run) = (call.deadline.at(), call.request.dry_run);
        // The ledger is read while the request is in flight, but a free resource does not wait for it.
        let head = self.node.until(deadline).head().shared();
        let reading = head.clone().then(|_| std::future::pending());
        let asking = async {
            tokio::select! {
                biased;
                asked = seller.ask(target, deadline) => asked,
                never = reading, if !is_dry_run => never,
            }
        };
        let asked = call.deadline.run(asking).await;
        call.lap(|timings| &mut timings.challenge_ms);
        let (target, reply) = asked?;
        // A challenge is no answer, whole or not.
        let is_challenge = reply.status == 402 || matches!(reply.kind, ReplyKind::PaymentRequired);
        call.response =
            if is_challenge { Response::of_status(reply.status) } else { Response::of(&reply) };
        let challenge = match &reply.kind {
            ReplyKind::PaymentRequired => {
                seller.check_headers_reach(&target.url)?;
                reply.challenge()?
            }
            ReplyKind::Delivered => {
                free::receive(call, &self.intake, reply, &target.url).await?;
                return Ok(None);
            }
            ReplyKind::Failed(fault) => {
                let fault = fault.clone();
                return Err(match reply.stated_cause() {
                    Some(said) => Cause::Unserved { fault, said },
                    None => fault.into(),
                });
            }
        };

        let (resource, policy) = (resource(call.request, &target.url), Arc::clone(&call.policy));
        let refused = |offer: &Offer| Terms {
            within_policy: false,
            ..Terms::of_offer(offer, resource.clone(), &policy)
        };
        let offers = challenge.offers(self.network);
        let quotes = match policy.choose(offers, &call.constraints()) {
            Ok(quotes) => quotes,
            Err(refusal) => {
                call.terms = refusal.nearest.as_deref().map(refused);
                return Err(refusal.cause);
            }
        };
        call.terms =
            quotes.first().map(|best| Terms::of_offer(&best.offer, resource.clone(), &policy));
        let head = match is_dry_run {
            true => None,
            false => Some(call.deadline.run(async { Ok(head.await?) }).await?),
        };
        let choosing = self.affordable(&quotes, call.payer, head, &call.deadline);
        let quote = match call.deadline.run(choosing).await {
            Ok(quote) => quote.clone(),
            Err(cause) => {
                if cause.excess().is_some() {
                    call.terms = quotes.first().map(|best| refused(&best.offer));
                }
                return Err(cause);
            }
        };

        let terms = Terms::of_offer(&quote.offer, resource, &policy);
        call.terms = Some(terms.clone());
        call.announce(&Event::Challenge(terms.clone()));
        let Some(head) = head else { return Ok(None) };
        call.deadline.run(self.check_decimals(&quote.allowance.asset, deadline)).await?;
        Ok(Some(Quoted { challenge, quote, terms, target, head }))
    }

    /// The best quote that the budget has room for. Before the budget refuses anything, the ledger
    /// gets to free what has lapsed.
    async fn affordable<'q>(
        &self,
        quotes: &'q [Quote],
        payer: Option<&str>,
        head: Option<Head>,
        deadline: &Deadline,
    ) -> Result<&'q Quote, Cause> {
        let journal = self.journal.until(deadline.at());
        let mut ledger_ms = head.map(|head| head.latest.close_ms);
        if ledger_ms.is_none() {
            // A dry run reads the ledger only where its time could change the verdict.
            if let Ok(best) = self.first_within_budget(&journal, &quotes[..1], payer, None).await {
                return Ok(best);
            }
            let head = self.node.until(deadline.for_reconciling()).head().await;
            ledger_ms = head.ok().map(|head| head.latest.close_ms);
        }
        match self.first_within_budget(&journal, quotes, payer, ledger_ms).await {
            Err(Cause::OverLimit(_)) => {
                self.reconciler.make_room(deadline.for_reconciling()).await;
                self.first_within_budget(&journal, quotes, payer, ledger_ms).await
            }
            chosen => chosen,
        }
    }

    /// Only a forecast: the reservation checks again, in its own transaction.
    async fn first_within_budget<'q>(
        &self,
        journal: &Journal,
        quotes: &'q [Quote],
        payer: Option<&str>,
        ledger_ms: Option<i64>,
    ) -> Result<&'q Quote, Cause> {
        let mut first_refusal = None;
        for quote in quotes {
            match self.check_budgets(journal, quote, payer, ledger_ms).await {
                Ok(()) => return Ok(quote),
                Err(cause @ Cause::OverLimit(_)) => first_refusal = first_refusal.or(Some(cause)),
                Err(cause) => return Err(cause),
            }
        }
        Err(first_refusal.unwrap_or(Cause::NoOfferPayable { count: 0, nearest: Vec::new() }))
    }

    async fn check_budgets(
        &self,
        journal: &Journal,
        Quote { offer, allowance, .. }: &Quote,
        payer: Option<&str>,
        ledger_ms: Option<i64>,
    ) -> Result<(), Cause> {
        for limit in allowance.budgets() {
            // A dry run can do without a key, and then nothing is spent.
            let mut spent = Default::default();
            if let Some(payer) = payer {
                let (network, asset) = (self.network, offer.asset.clone());
                let account = Account { network, payer: payer.into(), asset };
                spent = journal.counted(account, limit.kind, ledger_ms).await?;
            }
            limit.admits(offer.amount, spent)?;
        }
        Ok(())
    }

    /// Limits are in whole units, so wrong decimals would scale them by powers of ten.
    async fn check_decimals(&self, asset: &Asset, deadline: Instant) -> Result<(), Cause> {
        let known = Asset::well_known(self.network, &asset.contract);
        if known.is_some_and(|known| known.decimals == asset.decimals)
            || self.decimals_checked.lock().contains(&(asset.contract.clone(), asset.decimals))
        {
            return Ok(());
        }
        match stellar::decimals(self.node.until(deadline), &asset.contract).await? {
            Some(actual) if actual == u32::from(asset.decimals) => {
                self.decimals_checked.lock().insert((asset.contract.clone(), asset.decimals));
                Ok(())
            }
            Some(actual) => Err(Cause::WrongDecimals { asset: asset.clone(), actual }),
            None => Err(Cause::NoToken { name: asset.contract.clone() }),
        }
    }
}
