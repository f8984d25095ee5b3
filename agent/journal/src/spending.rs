//! What counts against a budget, by the ledger's time.

use rusqlite::{Connection, OptionalExtension, params};
use stellarsight_core::{Amount, Authorization, Cause, LimitKind, Network};

use crate::{
    fault::Result,
    journal::Journal,
    retention::milliseconds,
    row::{amount, integer},
};

/// The window of each account's running sum. Any other is reached from it.
const RUNNING: LimitKind = LimitKind::PerDay;

/// One payer's use of one token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Account {
    pub network: Network,
    pub payer: String,
    /// The token contract.
    pub asset: String,
}

/// What counts against a limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spending {
    /// Everything within the window that is not released.
    pub counted: Amount,
    /// The part of that which the ledger has not decided.
    pub pending: Amount,
}

impl Account {
    pub fn of(Authorization { network, payer, asset, .. }: &Authorization) -> Self {
        Self { network: *network, payer: payer.clone(), asset: asset.clone() }
    }
}

impl Journal {
    /// What counts against a limit when the latest ledger closed at `ledger_ms`. Without that, as
    /// of the last reservation: the machine's clock can neither free a budget nor hold it.
    pub async fn counted(
        &self,
        account: Account,
        kind: LimitKind,
        ledger_ms: Option<i64>,
    ) -> std::result::Result<Amount, Cause> {
        self.run(move |home| counted(&home.journal()?.db, &account, kind, ledger_ms)).await
    }

    /// [`counted`](Self::counted), with the part of it that is undecided.
    pub async fn spending(
        &self,
        account: Account,
        kind: LimitKind,
        ledger_ms: Option<i64>,
    ) -> std::result::Result<Spending, Cause> {
        self.run(move |home| {
            home.journal()?.read(|db| {
                let sql = "SELECT ifnull(sum(charge), 0)
                           FROM spending CROSS JOIN payment INDEXED BY payment_unresolved
                           ON payment.spending = spending.id
                           WHERE network = ?1 AND payer = ?2 AND asset = ?3
                           AND (traced OR funds = 'forgotten') AND funds <> 'settled'
                           AND spent_ms > ifnull(?4, since_ms + ?5) - ?6";
                let pending = sum(db, sql, &account, kind, ledger_ms)?;
                Ok(Spending { counted: counted(db, &account, kind, ledger_ms)?, pending })
            })
        })
        .await
    }
}

/// Moves the running sum to the start of the window, forwards or (on a node that lags) backwards,
/// by reading only the payments in between.
pub(crate) fn counted(
    db: &Connection,
    account: &Account,
    kind: LimitKind,
    ledger_ms: Option<i64>,
) -> Result<Amount> {
    let sql = "SELECT spent + sign(since_ms - start_ms) * (
                   SELECT ifnull(sum(charge), 0) FROM payment WHERE payment.spending = running.id
                   AND spent_ms > min(since_ms, start_ms) AND spent_ms <= max(since_ms, start_ms))
               FROM (SELECT id, spent, since_ms, ifnull(?4, since_ms + ?5) - ?6 AS start_ms
                     FROM spending WHERE network = ?1 AND payer = ?2 AND asset = ?3) AS running";
    sum(db, sql, account, kind, ledger_ms)
}

/// Brings the account's running sum up to this time, and returns its row's id.
pub(crate) fn roll_to(db: &Connection, account: &Account, ledger_ms: i64) -> Result<i64> {
    let spent = integer(counted(db, account, RUNNING, Some(ledger_ms))?)?;
    let Account { network, payer, asset } = account;
    let sql = "INSERT INTO spending (network, payer, asset, since_ms, spent) VALUES (?, ?, ?, ?, ?)
               ON CONFLICT DO UPDATE SET since_ms = excluded.since_ms, spent = excluded.spent
               RETURNING id";
    let values = params![network.id(), payer, asset, ledger_ms - window_ms(RUNNING), spent];
    Ok(db.prepare_cached(sql)?.query_row(values, |row| row.get(0))?)
}

fn sum(
    db: &Connection,
    sql: &str,
    Account { network, payer, asset }: &Account,
    kind: LimitKind,
    ledger_ms: Option<i64>,
) -> Result<Amount> {
    let values =
        params![network.id(), payer, asset, ledger_ms, window_ms(RUNNING), window_ms(kind)];
    let found = db.prepare_cached(sql)?.query_row(values, |row| amount(row, 0));
    Ok(found.optional()?.unwrap_or_default())
}

fn window_ms(kind: LimitKind) -> i64 {
    milliseconds(kind.window())
}
