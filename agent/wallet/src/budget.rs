//! The daily budget: limits against spending.

use stellarsight_core::{Allowance, Amount, Asset, Cause, LimitKind, Network};
use stellarsight_journal::{Account, Journal, Spending};
use stellarsight_rejection::Rejection;
use stellarsight_stellar::Holding;

/// The operator's limits against what was spent in the last 24 hours of the ledger's time.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Budget {
    pub network: Network,
    pub payer: String,
    pub assets: Vec<AssetBudget>,
    /// Why the ledger could not be asked. Balances are then missing, and spending may be overstated.
    pub ledger_fault: Option<Rejection>,
}

/// One asset's part of a [`Budget`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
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

impl AssetBudget {
    /// `ledger_ms` is when the latest ledger closed, if the RPC could say.
    pub(crate) async fn read(
        journal: &Journal,
        account: Account,
        allowance: &Allowance,
        ledger_ms: Option<i64>,
        holding: Option<Holding>,
    ) -> Result<Self, Cause> {
        let Spending { counted, pending } =
            journal.spending(account, LimitKind::PerDay, ledger_ms).await?;
        Ok(Self {
            asset: allowance.asset.clone(),
            per_call: allowance.per_call,
            per_day: allowance.per_day,
            approve_above: allowance.approve_above,
            spent: counted.saturating_sub(pending),
            pending,
            left: allowance.per_day.saturating_sub(counted),
            holding,
        })
    }
}
