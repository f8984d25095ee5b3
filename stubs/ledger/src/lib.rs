//! A local Stellar network: the real Soroban host behind Stellar's JSON-RPC, with a Friendbot and
//! Horizon's `/ledgers`.
//!
//! The host and its Stellar Asset Contract judge authorizations, nonces, expiry, balances and
//! trustlines. This crate stands in for stellar-core: envelopes, fees, ledger closes and history.
//!
//! ```
//! use std::{sync::Arc, time::SystemTime};
//!
//! use stellarsight_stub_ledger::{Ledger, LedgerConfig, Trustline};
//! use stellarsight_stub_wire::stellar::Keypair;
//!
//! let ledger = Ledger::new(LedgerConfig::new(Arc::new(SystemTime::now)));
//! let (payer, usdc) = (Keypair::named("payer").address(), ledger.network().usdc());
//! ledger.create_account(&payer, 100_000_000)?;
//! ledger.set_trustline(&payer, &usdc, Trustline::holding(10_000_000))?;
//! assert_eq!(ledger.balance(&payer, &usdc), Some(10_000_000));
//! let server: axum::Router = ledger.router();
//! # Ok::<(), stellarsight_stub_ledger::SetupError>(())
//! ```

mod apply;
mod audit;
mod chain;
mod config;
mod entries;
mod friendbot;
mod history;
mod horizon;
mod protocol;
mod rpc;
mod setup;
mod simulate;

use std::sync::Arc;

use axum::{
    Router,
    extract::DefaultBodyLimit,
    routing::{get, post},
};
use parking_lot::{Mutex, MutexGuard};
use stellarsight_stub_wire::stellar::{Asset, Network};

use self::chain::Chain;
pub use self::{
    audit::Transfer,
    config::{Closing, LedgerConfig, RETENTION_LEDGERS},
    setup::{SetupError, Trustline},
};

/// The real RPC's limit.
const REQUEST_BYTES_MAX: usize = 512 * 1024;

/// A running ledger. Clones share it.
#[derive(Clone)]
pub struct Ledger(Arc<Shared>);

struct Shared {
    config: LedgerConfig,
    chain: Mutex<Chain>,
    simulator: Mutex<rpc::Simulator>,
}

impl Ledger {
    /// A ledger with the contracts of XLM, the network's USDC and SXT, and no holders.
    pub fn new(config: LedgerConfig) -> Self {
        let mut chain = Chain::new(&config);
        for asset in [Asset::Native, config.network.usdc(), Asset::sxt()] {
            chain.deploy(&asset).expect("the host deploys the published assets");
        }
        Self(Arc::new(Shared { config, chain: Mutex::new(chain), simulator: Mutex::default() }))
    }

    /// A new chain with the same passphrase and settings, as a reset network is. It starts at
    /// `start_ledger`, with the close time that this one has reached.
    pub fn another(&self, start_ledger: u32) -> Self {
        let another = Self::new(LedgerConfig { start_ledger, ..self.0.config.clone() });
        another.0.chain.lock().keep_time_with(&self.chain());
        another
    }

    /// JSON-RPC at `/`, Friendbot at `/friendbot` and Horizon's `/ledgers`.
    pub fn router(&self) -> Router {
        Router::new()
            .route("/", post(rpc::serve))
            .route("/friendbot", get(friendbot::fund).post(friendbot::fund))
            .route("/ledgers", get(horizon::ledgers))
            .layer(DefaultBodyLimit::max(REQUEST_BYTES_MAX))
            .with_state(self.clone())
    }

    pub fn network(&self) -> &Network {
        &self.0.config.network
    }

    pub fn closing(&self) -> Closing {
        self.0.config.closing
    }

    /// The sequence number of the latest ledger.
    pub fn latest(&self) -> u32 {
        self.chain().latest
    }

    /// When a ledger closed or will close, in Unix seconds.
    pub fn close_time(&self, ledger: u32) -> u64 {
        self.0.chain.lock().close_time(ledger)
    }

    /// Closes `count` ledgers without waiting for the clock, and gives the new height.
    pub fn advance(&self, count: u32) -> u32 {
        let mut chain = self.chain();
        chain.close_ledgers(count.into());
        chain.latest
    }

    fn chain(&self) -> MutexGuard<'_, Chain> {
        let mut chain = self.0.chain.lock();
        chain.catch_up((self.0.config.clock)());
        chain
    }
}
