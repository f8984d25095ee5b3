//! What can differ between one local ledger and another.

use stellarsight_stub_wire::{Clock, stellar::Network};

/// For how many ledgers an RPC usually remembers: a week.
pub const RETENTION_LEDGERS: u32 = 120_960;

/// When a submitted transaction takes effect. Either way a ledger closes every 5 seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Closing {
    /// At once, as part of the latest ledger, so that traffic never moves the height. It is judged
    /// as the next ledger would judge it: an authorization that expires at the latest ledger fails.
    #[default]
    Instant,
    /// In the next ledger, as on a real network, with one waiting transaction per account.
    EveryFiveSeconds,
}

/// The settings of a [`Ledger`](crate::Ledger).
#[derive(Clone)]
pub struct LedgerConfig {
    pub network: Network,
    pub clock: Clock,
    /// The height at the start.
    pub start_ledger: u32,
    /// For how many ledgers the RPC remembers transactions and events.
    pub retention_ledgers: u32,
    /// The least lifetime of a temporary entry, such as a used nonce.
    pub temp_entry_ledgers: u32,
    pub closing: Closing,
    /// Whether the RPC serves `sim_advanceLedgers`.
    pub sim_methods: bool,
    /// Whether to keep every [`Transfer`](crate::Transfer). This log alone grows without bound.
    pub audit_log: bool,
}

impl LedgerConfig {
    /// A ledger like the public testnet, except that it settles at once.
    pub fn new(clock: Clock) -> Self {
        Self {
            network: Network::testnet(),
            clock,
            start_ledger: 1_000_000,
            retention_ledgers: RETENTION_LEDGERS,
            temp_entry_ledgers: 720,
            closing: Closing::Instant,
            sim_methods: true,
            audit_log: true,
        }
    }
}
