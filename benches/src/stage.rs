//! The local network that every benchmark runs on, inside the benchmark's own process.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Error, Result};
use axum::Router;
pub use stellarsight_sim::record::Variables;
use stellarsight_sim::serve::{Certificate, Front, Options, Stack};
use stellarsight_stub_bazaar::Bazaar;
use stellarsight_stub_ledger::Ledger;
use stellarsight_stub_seller::Seller;
use tempfile::TempDir;

/// The path of what is bought.
pub const ITEM: &str = "/v1/fx/usd-brl";
/// A search that finds it.
pub const ITEM_QUERY: &str = "usd to brl exchange rate";

pub struct Stage {
    pub ledger: Ledger,
    pub seller: Seller,
    pub bazaar: Bazaar,
    variables: Variables,
    certificate: Certificate,
    /// In the temporary folder, which should be on a disk for the journal's writes to count.
    homes: TempDir,
    counter: AtomicUsize,
    _stack: Stack,
}

impl Stage {
    pub async fn start() -> Result<Self> {
        let stack = Stack::local(&Options::default()).await.map_err(Error::msg)?;
        Ok(Self {
            ledger: stack.ledger().context("no local ledger")?.clone(),
            seller: stack.world().seller().clone(),
            bazaar: stack.world().bazaar("index").context("no Bazaar")?,
            variables: stack.variables().clone(),
            certificate: Certificate::generate().map_err(Error::from_boxed)?,
            homes: TempDir::new()?,
            counter: AtomicUsize::new(0),
            _stack: stack,
        })
    }

    /// A folder on the same disk as the payers' homes.
    pub fn scratch(&self) -> Result<TempDir> {
        Ok(TempDir::new_in(self.homes.path())?)
    }

    /// A payer with an empty journal, and every default but a daily budget that lasts the run.
    pub fn payer(&self) -> Variables {
        let home = self.homes.path().join(self.next().to_string());
        let mut variables = self.variables.clone();
        variables.insert("STELLARSIGHT_HOME".to_owned(), home.display().to_string());
        variables.insert("STELLARSIGHT_MAX_PER_DAY".to_owned(), "1000".to_owned());
        variables
    }

    /// A [`payer`](Self::payer) that reaches the RPC and Horizon through a TLS front.
    pub fn payer_behind(&self, rpc: &Front) -> Variables {
        let certificate = self.certificate.path().display().to_string();
        let mut variables = self.payer();
        for (names, value) in [
            (["STELLAR_RPC_URL", "HORIZON_URL"], rpc.url()),
            (["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"], &certificate),
        ] {
            variables.extend(names.map(|name| (name.to_owned(), value.to_owned())));
        }
        variables
    }

    pub async fn serve_tls(&self, router: Router) -> Result<Front> {
        Ok(Front::open(router, Some(&self.certificate)).await?)
    }

    pub fn index_url(&self) -> &str {
        &self.variables["INDEX_URL"]
    }

    /// A URL of the [`ITEM`] that has never been bought, so that no call is a repeat.
    pub fn purchase(&self) -> String {
        self.purchase_at(&self.variables["SELLER_URL"])
    }

    pub fn purchase_at(&self, seller_url: &str) -> String {
        format!("{seller_url}{ITEM}?amount={}", self.next())
    }

    fn next(&self) -> usize {
        self.counter.fetch_add(1, Ordering::Relaxed)
    }
}
