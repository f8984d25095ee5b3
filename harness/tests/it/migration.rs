//! A journal that release 0.1.0 really wrote, under this release's agent.

use stellarsight_sim::{
    runner,
    scenario::{Scenario, Step},
};

pub(crate) const SCHEMA_1: &str = include_str!("../../../agent/journal/src/schema-1.sql");
pub(crate) const ROWS_1: &str = include_str!("format-1/journal.sql");

/// The first story is played again for the ledger's sake, and its journal is then swapped.
#[test]
fn records_answers_budget_keys_and_open_purchases_are_all_kept() {
    let tables = ["answer_body", "answer", "credential", "payment", "spending", "journal"];
    let emptied = tables.map(|table| format!("DROP TABLE {table};")).concat();
    let sql =
        format!("PRAGMA foreign_keys = OFF; {emptied}{SCHEMA_1}{ROWS_1} PRAGMA user_version = 1");
    let swap: Step = toml::toml! { journal.sql = sql }.try_into().unwrap();

    let mut story: Scenario = toml::from_str(include_str!("format-1/before.toml")).unwrap();
    // Release 0.1.0 signed these offers for 18 ledgers, and each hash depends on that.
    story.world.env.insert("STELLARSIGHT_AUTH_LIFETIME_SECONDS".into(), "108".into());
    let after: Scenario = toml::from_str(include_str!("format-1/after.toml")).unwrap();
    story.steps.extend([swap].into_iter().chain(after.steps));
    let record = runner::run(&story).unwrap();
    assert!(record.passed(), "{:#?}\n{:#?}", record.mismatches, record.violations);
}
