//! An x402 facilitator for the `exact` scheme on Stellar. It verifies and settles against any
//! Stellar RPC, and answers in the [`Manner`] of one of three real facilitators.
//!
//! A request is read (`payment`), checked against a simulation (`verify`) and, for `/settle`, put
//! on the ledger (`submit`) from an account of its own (`channels`).

mod channels;
mod config;
mod decide;
mod memory;
mod payment;
mod rail402;
mod refusal;
mod routes;
mod submit;
mod verify;

use std::sync::Arc;

use parking_lot::Mutex;
use stellar_xdr::ScAddress;
use stellarsight_stub_wire::stellar::rpc::Rpc;

pub use self::config::{FacilitatorConfig, Manner, Resources};
use self::{channels::Channels, memory::Memory};

/// A running facilitator. Clones share it.
#[derive(Clone)]
pub struct Facilitator(Arc<Shared>);

struct Shared {
    config: FacilitatorConfig,
    rpc: Rpc,
    /// Every account whose key it holds.
    accounts: Vec<ScAddress>,
    channels: Channels,
    memory: Mutex<Memory>,
}

impl Facilitator {
    pub fn new(config: FacilitatorConfig) -> Self {
        let keys = config.signers.iter().chain(&config.fee_bump);
        Self(Arc::new(Shared {
            rpc: Rpc::new(config.client.clone(), &config.rpc_url),
            accounts: keys.map(|key| ScAddress::Account(key.account_id())).collect(),
            channels: Channels::new(&config.signers),
            memory: Mutex::default(),
            config,
        }))
    }

    fn owns(&self, address: &ScAddress) -> bool {
        self.0.accounts.contains(address)
    }
}
