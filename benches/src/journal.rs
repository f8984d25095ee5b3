//! Gives a payer a long history.

use std::path::Path;

use anyhow::{Result, ensure};
use rusqlite::Connection;
use stellarsight_wallet::JOURNAL_FILE;

use crate::{
    doors::{Door, Operation, agent},
    stage::{Stage, Variables},
};

/// Pays once, then copies that payment `rows` times, one to each second before it. So the last
/// 86,400 count toward the day's budget.
pub async fn fill(stage: &Stage, payer: &Variables, rows: usize) -> Result<()> {
    Door::Library(agent(payer.clone())).time(&[Operation::pay(&stage.purchase())]).await?;
    let journal = Connection::open(Path::new(&payer["STELLARSIGHT_HOME"]).join(JOURNAL_FILE))?;
    let columns: Vec<String> = journal
        .prepare("SELECT name FROM pragma_table_info('payment') WHERE name <> 'id'")?
        .query_map([], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    let values = columns.iter().map(|column| match column.as_str() {
        "request" => format!("randomblob(length({column}))"),
        "created_ms" | "spent_ms" => format!("{column} - 1000 * age"),
        "nonce" => "random()".to_owned(),
        "amount" | "charge" => "1".to_owned(),
        _ => column.clone(),
    });
    let copy = format!(
        "WITH RECURSIVE ages(age) AS (SELECT ?1 UNION ALL SELECT age - 1 FROM ages WHERE age > 1)
         INSERT INTO payment ({}) SELECT {} FROM ages, payment WHERE payment.id = 1 AND age > 0",
        columns.join(", "),
        Vec::from_iter(values).join(", "),
    );
    journal.pragma_update(None, "cache_size", -500_000)?;
    let copied = journal.execute(&copy, [i64::try_from(rows)?])?;
    ensure!(copied == rows, "copied {copied} of {rows} rows");
    Ok(journal.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
}
