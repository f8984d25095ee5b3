//! The ledger and the seller as a payer far away meets them. Among themselves they stay close.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use axum::{
    Router,
    extract::Request,
    http::StatusCode,
    middleware::{Next, from_fn},
};
use parking_lot::Mutex;
use stellarsight_benches::stage::{Stage, Variables};
use stellarsight_sim::serve::Front;
use stellarsight_stub_wire::header::PAYMENT_SIGNATURE;

/// Two instants at the payer's end of the line.
#[derive(Default)]
struct Marks {
    challenged: Option<Instant>,
    paid: Option<Instant>,
}

pub(crate) struct Distant {
    pub(crate) seller: Front,
    rpc: Front,
    marks: Arc<Mutex<Marks>>,
}

impl Distant {
    pub(crate) async fn start(stage: &Stage, round_trip: Duration) -> Result<Self> {
        let marks = Arc::<Mutex<Marks>>::default();
        let written = marks.clone();
        let watch = from_fn(move |request: Request, next: Next| {
            let marks = written.clone();
            async move {
                if request.headers().contains_key(PAYMENT_SIGNATURE) {
                    marks.lock().paid = Some(Instant::now());
                }
                let response = next.run(request).await;
                if response.status() == StatusCode::PAYMENT_REQUIRED {
                    marks.lock().challenged = Some(Instant::now());
                }
                response
            }
        });
        let seller =
            Front::open(delayed(stage.seller.router(), round_trip).layer(watch), None).await?;
        let rpc = stage.serve_tls(delayed(stage.ledger.router(), round_trip)).await?;
        Ok(Self { seller, rpc, marks })
    }

    /// A payer's variables, pointed at the distant servers.
    pub(crate) fn payer(&self, stage: &Stage) -> Variables {
        let mut variables = stage.payer_behind(&self.rpc);
        variables.insert("SELLER_URL".to_owned(), self.seller.url().to_owned());
        variables
    }

    /// How long the latest payer took from receiving the 402 to sending its payment.
    pub(crate) fn challenge_to_payment(&self) -> Result<Duration> {
        let Marks { challenged, paid } = std::mem::take(&mut *self.marks.lock());
        let (challenged, paid) = challenged.zip(paid).context("the seller saw no payment")?;
        Ok(paid - challenged)
    }
}

fn delayed(router: Router, round_trip: Duration) -> Router {
    router.layer(from_fn(move |request: Request, next: Next| async move {
        tokio::time::sleep(round_trip / 2).await;
        let response = next.run(request).await;
        tokio::time::sleep(round_trip / 2).await;
        response
    }))
}
