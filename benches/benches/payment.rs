//! The steps of a payment, and the whole of one.

use std::hint::black_box;

use anyhow::{Context, Result};
use criterion::Criterion;
use stellarsight_benches::stage::Stage;
use stellarsight_core::{Amount, Authorization, Constraints, Credentials, Network, Policy, Scheme};
use stellarsight_stellar::Transfer;
use stellarsight_stub_wire::header;
use stellarsight_wallet::{Env, LocalKey, Money, PayRequest, Settings, Wallet};
use stellarsight_x402::Challenge;
use tokio::runtime::Runtime;

fn main() -> Result<()> {
    let runtime = Runtime::new()?;
    let stage = runtime.block_on(Stage::start())?;
    let mut criterion = Criterion::default().configure_from_args();
    decoding(&mut criterion, &stage)?;
    signing(&mut criterion, &runtime, &stage)?;
    paid_call(&mut criterion, &runtime, &stage)?;
    criterion.final_summary();
    Ok(())
}

fn decoding(criterion: &mut Criterion, stage: &Stage) -> Result<()> {
    let header = header::encode(stage.seller.listings().first().context("nothing is for sale")?);
    let read = || Challenge::read(Some(black_box(header.as_bytes())), b"{}").expect("it is valid");
    criterion.bench_function("challenge/decode", |bencher| bencher.iter(read));

    let (challenge, policy, constraints) = (read(), Policy::testnet(), Constraints::default());
    criterion.bench_function("challenge/choose an offer", |bencher| {
        bencher.iter(|| {
            assert!(
                policy.choose(black_box(&challenge).offers(policy.network), &constraints).is_ok()
            )
        });
    });
    Ok(())
}

fn signing(criterion: &mut Criterion, runtime: &Runtime, stage: &Stage) -> Result<()> {
    let payer = stage.payer();
    let key = LocalKey::from_secret(&payer["PAYER_SECRET"]).context("no key")?;
    let authorization = Authorization {
        network: Network::Testnet,
        scheme: Scheme::Exact,
        credentials: Credentials::Address,
        payer: payer["PAYER_PUBLIC"].parse()?,
        pay_to: payer["SELLER_PUBLIC"].parse()?,
        asset: payer["ASSET_SAC"].parse()?,
        amount: Amount::new(100_000),
        nonce: 402,
        expiration_ledger: 1_000_020,
    };
    criterion.bench_function("authorization/build and sign", |bencher| {
        let sign = async || {
            let transfer =
                Transfer::of(black_box(&authorization)).expect("its addresses are valid");
            transfer.sign(&key).await.expect("the key signs")
        };
        bencher.to_async(runtime).iter(sign);
    });
    Ok(())
}

/// Over loopback sockets, with the journal on disk, until the ledger shows the payment.
fn paid_call(criterion: &mut Criterion, runtime: &Runtime, stage: &Stage) -> Result<()> {
    let wallet = Wallet::builder(Settings::from_env(&Env::from_pairs(stage.payer()))?).build();
    criterion.bench_function("paid call", |bencher| {
        bencher.to_async(runtime).iter(async || {
            let result = wallet.pay_and_fetch(PayRequest::get(stage.purchase())).await;
            assert_eq!((result.rejection, result.money), (None, Money::Moved));
        });
    });
    Ok(())
}
