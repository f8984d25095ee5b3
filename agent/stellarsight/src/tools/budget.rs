//! `stellarsight_budget`: the operator's limits against what was spent.

use serde_json::{Value, json};
use stellarsight_wallet::{AssetBudget, Holding, PaymentFilter, Rejection};

use super::{
    Definition,
    arguments::{Arguments, Field, Kind, Signature, Unknown},
    shape::{self, described, flag, integer, list, nullable, object, text},
};
use crate::Agent;

const LIMIT: Field = Field::optional(
    "limit",
    Kind::Integer { min: 0, max: 50, default: 10 },
    "How many recent payments to list",
);

pub(super) static BUDGET: Definition = Definition {
    name: "stellarsight_budget",
    title: "Show the budget",
    about: "Shows, for each allowed asset, the operator's limits, what was spent in the last 24 \
            hours, what is pending, what is left and the wallet's balance, then the recent \
            payments. Asks the ledger about payments whose outcome was unknown. Spends nothing.",
    signature: Signature { fields: &[LIMIT], unknown: Unknown::Dropped },
    output,
};

pub(super) async fn run(agent: &Agent, arguments: &Arguments) -> Result<Value, Rejection> {
    let wallet = agent.wallet()?;
    let budget = wallet.budget().await?;
    let recent = wallet.payments(&PaymentFilter {
        payer: Some(budget.payer.clone()),
        network: Some(budget.network),
        limit: arguments.integer(&LIMIT).try_into().ok(),
        ..PaymentFilter::default()
    })?;
    let mut result = json!({
        "ok": true,
        "network": budget.network,
        "payer": budget.payer,
        "assets": budget.assets.iter().map(asset).collect::<Value>(),
        "recent": recent,
    });
    if let Some(fault) = budget.ledger_fault {
        result["warnings"] = json!([format!("The ledger could not be asked. {}", fault.reason)]);
    }
    Ok(result)
}

fn asset(budget: &AssetBudget) -> Value {
    let AssetBudget { asset, per_call, per_day, left, .. } = budget;
    let balance = match budget.holding {
        Some(Holding::Balance(amount)) => Some(amount),
        _ => None,
    };
    let [left_shown, per_day_shown, per_call_shown] =
        [left, per_day, per_call].map(|amount| asset.show(*amount));
    json!({
        "code": asset.code,
        "asset": asset.contract,
        "decimals": asset.decimals,
        "summary": format!("{left_shown} left of {per_day_shown} a day, at most {per_call_shown} a call"),
        "perCall": per_call,
        "perDay": per_day,
        "approveAbove": budget.approve_above,
        "spent": budget.spent,
        "pending": budget.pending,
        "left": left,
        "balance": balance,
    })
}

fn output() -> Value {
    let asset = object([
        ("code", text()),
        ("asset", text()),
        ("decimals", integer()),
        ("summary", text()),
        ("perCall", text()),
        ("perDay", text()),
        ("approveAbove", nullable(text())),
        ("spent", text()),
        ("pending", described(text(), "Signed, and not yet decided by the ledger")),
        ("left", text()),
        ("balance", described(nullable(text()), "Null without a trustline, or when unknown")),
    ]);
    let payment = object([
        ("paymentId", text()),
        ("createdMs", integer()),
        ("money", shape::money()),
        ("delivered", flag()),
        ("network", text()),
        ("payer", text()),
        ("payTo", text()),
        ("asset", text()),
        ("amount", text()),
        ("price", nullable(text())),
        ("method", text()),
        ("url", text()),
        ("txHash", nullable(text())),
        ("expirationLedger", integer()),
    ]);
    shape::result([
        ("network", text()),
        ("payer", text()),
        ("assets", described(list(asset), "Amounts are in atomic units")),
        ("recent", list(payment)),
        ("warnings", list(text())),
    ])
}
