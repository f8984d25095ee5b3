//! The daily budget: limits against spending.

use stellarsight_x402::{Amount, Asset, Network, Rejection};

use crate::{Holding, Wallet};

/// The operator's limits against what was spent in the last 24 hours.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Budget {
    pub network: Network,
    pub payer: String,
    pub assets: Vec<AssetBudget>,
    /// Why the ledger could not be asked. Balances are then missing and `pending` may be stale.
    pub ledger_fault: Option<Rejection>,
}

/// One asset's part of a [`Budget`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AssetBudget {
    pub asset: Asset,
    pub per_call: Amount,
    pub per_day: Amount,
    pub approve_above: Option<Amount>,
    /// What the ledger shows as paid.
    pub spent: Amount,
    /// What is out and undecided. It counts against the budget.
    pub pending: Amount,
    pub left: Amount,
    pub holding: Option<Holding>,
}

impl Wallet {
    /// Reconciles open payments, then sets spending against the limits.
    pub async fn budget(&self) -> Result<Budget, Rejection> {
        let (payer, network) = (self.address()?, self.policy().network);
        let (reconciled, account) = tokio::join!(self.reconcile(), self.account());
        let mut assets = Vec::new();
        for (index, allowance) in self.policy().allowances.iter().enumerate() {
            let (counted, pending) =
                self.0.journal.spending(network, payer, &allowance.asset.contract)?;
            let balance = account.as_ref().ok().and_then(|account| account.balances.get(index));
            assets.push(AssetBudget {
                asset: allowance.asset.clone(),
                per_call: allowance.per_call,
                per_day: allowance.per_day,
                approve_above: allowance.approve_above,
                spent: counted.saturating_sub(pending),
                pending,
                left: allowance.per_day.saturating_sub(counted),
                holding: balance.map(|balance| balance.holding),
            });
        }
        let ledger_fault = reconciled.err().or(account.err());
        Ok(Budget { network, payer: payer.into(), assets, ledger_fault })
    }
}
