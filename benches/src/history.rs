//! What a long journal adds to a payment.

use std::time::Instant;

use anyhow::{Result, ensure};
use stellarsight_benches::{
    journal,
    measure::{figure, milliseconds, table},
    stage::Stage,
};
use stellarsight_wallet::{Env, Money, PayRequest, Settings, Wallet};

/// The two wallets take turns, so that a slow moment of the machine costs both alike.
pub(crate) async fn run(quick: bool) -> Result<String> {
    let (rows, payments) = if quick { (10_000, 50) } else { (1_000_000, 1000) };
    let stage = Stage::start().await?;
    let mut sides = [(open(&stage, 0).await?, 0.0), (open(&stage, rows).await?, 0.0)];
    for _ in 0..payments {
        for (wallet, mean_ms) in &mut sides {
            let started = Instant::now();
            let result = wallet.pay_and_fetch(PayRequest::get(stage.purchase())).await;
            *mean_ms += milliseconds(started.elapsed()) / f64::from(payments);
            ensure!(result.is_ok() && result.money == Money::Moved, "{:?}", result.rejection);
        }
    }
    let [(_, new), (_, long)] = sides;
    Ok(table(&[
        vec!["New journal".into(), format!("{rows} rows"), "Ratio".into()],
        vec![format!("{} ms", figure(new)), format!("{} ms", figure(long)), figure(long / new)],
    ]))
}

async fn open(stage: &Stage, rows: usize) -> Result<Wallet> {
    let payer = stage.payer();
    journal::fill(stage, &payer, rows).await?;
    Ok(Wallet::builder(Settings::from_env(&Env::from_pairs(payer))?).build())
}
