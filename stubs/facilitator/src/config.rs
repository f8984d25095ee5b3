//! What can differ between one facilitator and another.

use serde::{Deserialize, Serialize};
use stellarsight_stub_wire::{
    Cataloguer, Client, Clock,
    stellar::{Keypair, Network},
};

/// Which real facilitator this one answers like.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Manner {
    /// `@x402/stellar`: bare codes, and one code for every failed simulation.
    #[default]
    Official,
    /// The official checks, with reasons as `prose [code]`, a memory of replays, and no `AddressV2`.
    Stellarsight,
    /// Stricter checks, a code for each cause of failure, and a `/settle` that can be repeated.
    Rail402,
}

impl Manner {
    /// The most that it pays for one settlement by default, in stroops.
    pub(crate) fn fee_ceiling(self) -> i64 {
        match self {
            Self::Official => 50_000,
            Self::Stellarsight => 500_000,
            Self::Rail402 => 2_000_000,
        }
    }
}

/// Where a settlement's fee and Soroban resources come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Resources {
    /// The facilitator's own simulation.
    #[default]
    Simulated,
    /// The payer's envelope, unchanged, as in `@x402/stellar` up to 2.17.
    FromEnvelope,
}

/// The settings of a [`Facilitator`](crate::Facilitator).
#[derive(Clone)]
pub struct FacilitatorConfig {
    pub network: Network,
    pub rpc_url: String,
    /// Funded accounts that submit settlements, each one at a time.
    pub signers: Vec<Keypair>,
    pub client: Client,
    pub clock: Clock,
    pub manner: Manner,
    /// The most to pay for one settlement, in stroops. Without it, the manner's default.
    pub fee_ceiling: Option<i64>,
    /// A funded account that pays the fees by wrapping each settlement.
    pub fee_bump: Option<Keypair>,
    pub resources: Resources,
    /// The seconds per ledger by which `maxTimeoutSeconds` bounds an authorization's expiry.
    pub ledger_seconds: u64,
    /// The token contracts that the Rail402 manner accepts. Empty accepts any.
    pub assets: Vec<String>,
    pub cataloguer: Option<Cataloguer>,
}

impl FacilitatorConfig {
    /// A facilitator in the official manner.
    pub fn new(
        network: Network,
        rpc_url: impl Into<String>,
        signers: Vec<Keypair>,
        client: Client,
        clock: Clock,
    ) -> Self {
        Self {
            network,
            rpc_url: rpc_url.into(),
            signers,
            client,
            clock,
            manner: Manner::default(),
            fee_ceiling: None,
            fee_bump: None,
            resources: Resources::default(),
            ledger_seconds: 5,
            assets: Vec::new(),
            cataloguer: None,
        }
    }
}
