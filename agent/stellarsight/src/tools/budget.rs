//! `stellarsight_budget`: the operator's limits against what was spent.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use stellarsight_wallet::{
    Amount, AssetBudget, Holding, Network, PaymentFilter, PaymentRecord, Rejection,
};

use super::{arguments::Unknown, definition::Definition, schema};
use crate::Agent;

pub(super) static BUDGET: Definition = Definition {
    name: "stellarsight_budget",
    title: "Show the budget",
    about: "Shows, for each allowed asset, the operator's limits, what was spent in the last 24 \
            hours, what is pending, what is left and the wallet's balance, then the recent \
            payments. Asks the ledger about payments whose outcome was unknown. Spends nothing.",
    input: LazyLock::new(schema::input::<BudgetInput>),
    unknown: Unknown::Dropped,
    output: schema::output::<BudgetOutput>,
};

#[derive(Deserialize, JsonSchema)]
struct BudgetInput {
    /// How many recent payments to list
    #[serde(default = "recent_payments")]
    #[schemars(range(max = 50))]
    limit: u32,
}

fn recent_payments() -> u32 {
    10
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct BudgetOutput {
    ok: bool,
    pub network: Network,
    pub payer: String,
    /// Amounts are in atomic units
    pub assets: Vec<AssetOutput>,
    pub recent: Vec<PaymentRecord>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AssetOutput {
    pub code: String,
    asset: String,
    pub decimals: u8,
    summary: String,
    pub per_call: Amount,
    pub per_day: Amount,
    pub approve_above: Option<Amount>,
    pub spent: Amount,
    /// Signed, and not yet decided by the ledger
    pub pending: Amount,
    pub left: Amount,
    /// Null without a trustline, or when unknown
    pub balance: Option<Amount>,
}

pub(crate) async fn budget(agent: &Agent, arguments: &Value) -> Result<BudgetOutput, Rejection> {
    let BudgetInput { limit } = BUDGET.read(arguments)?;
    let wallet = agent.wallet()?;
    let budget = wallet.budget().await?;
    let mut recent = PaymentFilter::default();
    recent.payer = Some(budget.payer.clone());
    (recent.network, recent.limit) = (Some(budget.network), Some(limit));
    let warning = |fault: Rejection| format!("The ledger could not be asked. {}", fault.reason);
    Ok(BudgetOutput {
        ok: true,
        network: budget.network,
        payer: budget.payer,
        assets: budget.assets.into_iter().map(AssetOutput::of).collect(),
        recent: wallet.payments(&recent).await?,
        warnings: budget.ledger_fault.map(warning).into_iter().collect(),
    })
}

impl AssetOutput {
    fn of(budget: AssetBudget) -> Self {
        let AssetBudget { asset, per_call, per_day, approve_above, spent, pending, left, .. } =
            budget;
        Self {
            summary: format!(
                "{} left of {} a day, at most {} a call",
                asset.format(left),
                asset.format(per_day),
                asset.format(per_call)
            ),
            code: asset.code,
            asset: asset.contract,
            decimals: asset.decimals,
            per_call,
            per_day,
            approve_above,
            spent,
            pending,
            left,
            balance: match budget.holding {
                Some(Holding::Balance(amount)) => Some(amount),
                _ => None,
            },
        }
    }
}
