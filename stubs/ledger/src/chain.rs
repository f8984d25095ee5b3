//! The ledger's height and its queue. Nothing ticks: whoever looks first brings it up to date.

use std::{
    sync::Arc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use soroban_env_host::LedgerInfo;
use soroban_simulation::NetworkConfig;
use stellar_xdr::{
    LedgerCloseMeta, LedgerCloseMetaV2, LedgerHeader, LedgerHeaderHistoryEntry, StellarValue,
    TransactionEnvelope, TransactionResult,
};
use stellarsight_stub_wire::stellar::{Network, hash, transaction::BASE_FEE};

use crate::{
    Closing, LedgerConfig, Transfer,
    apply::Candidate,
    entries::Entries,
    history::{History, TxHash},
    protocol::{self, BASE_RESERVE, HEIGHT_MAX, LEDGER_SECONDS},
};

/// More than a real network's queue holds.
const QUEUE_MAX: usize = 2_000;

/// What becomes of a submitted transaction, in stellar-core's words.
pub(crate) enum Admission {
    Pending,
    Duplicate,
    TryAgainLater,
    Error(TransactionResult),
}

pub(crate) struct Chain {
    pub network: Network,
    pub settings: NetworkConfig,
    pub closing: Closing,
    pub latest: u32,
    pub now: SystemTime,
    pub history: History,
    pub transfers: Option<Vec<Transfer>>,
    /// Shared only for the length of a simulation, whose snapshot must own its source.
    entries: Arc<Entries>,
    /// Changes whenever the entries or the height may have.
    revision: u64,
    retention_ledgers: u32,
    started: SystemTime,
    /// Some ledger and its close time, from which all the others are counted.
    anchor: (u32, u64),
    /// Ledgers that the clock has closed, as opposed to those skipped on request.
    ticks: u64,
    queue: Vec<Candidate>,
}

impl Chain {
    pub(crate) fn new(config: &LedgerConfig) -> Self {
        let (now, start_ledger) = ((config.clock)(), config.start_ledger.max(1));
        let mut chain = Self {
            network: config.network.clone(),
            settings: protocol::network_config(config.temp_entry_ledgers),
            closing: config.closing,
            latest: 0,
            now,
            history: History::default(),
            transfers: config.audit_log.then(Vec::new),
            entries: Arc::default(),
            revision: 0,
            retention_ledgers: config.retention_ledgers.max(1),
            started: now,
            anchor: (start_ledger, unix_seconds(now)),
            ticks: 0,
            queue: Vec::new(),
        };
        chain.close_ledgers(start_ledger.into());
        chain
    }

    /// Has a new chain close each ledger when `other` closes one, and with the same close time.
    pub(crate) fn keep_time_with(&mut self, other: &Self) {
        (self.started, self.ticks) = (other.started, other.ticks);
        self.anchor = (self.latest, other.close_time(other.latest));
    }

    pub(crate) fn entries(&self) -> &Arc<Entries> {
        &self.entries
    }

    pub(crate) fn entries_mut(&mut self) -> &mut Entries {
        self.revision += 1;
        Arc::make_mut(&mut self.entries)
    }

    pub(crate) fn revision(&self) -> u64 {
        self.revision
    }

    /// Closes the ledgers that are due. A clock that steps back closes none until it catches up.
    pub(crate) fn catch_up(&mut self, now: SystemTime) {
        let due = now.duration_since(self.started).unwrap_or_default().as_secs() / LEDGER_SECONDS;
        if due > self.ticks && !self.queue.is_empty() {
            // The queue went into the first of them, and its time bounds are judged as of then.
            self.ticks += 1;
            self.now = self.started + Duration::from_secs(self.ticks * LEDGER_SECONDS);
            self.close_ledgers(1);
        }
        self.now = now;
        if due > self.ticks {
            let count = due - self.ticks;
            self.ticks = due;
            self.close_ledgers(count);
        }
    }

    /// Closes ledgers, the first with the queued transactions.
    pub(crate) fn close_ledgers(&mut self, count: u64) {
        let target = u64::from(self.latest).saturating_add(count).min(HEIGHT_MAX.into()) as u32;
        if target == self.latest {
            return;
        }
        let next = self.latest + 1;
        for candidate in std::mem::take(&mut self.queue) {
            // One that is no longer valid is dropped without a trace, as stellar-core drops it.
            if self.validate(&candidate, next).is_ok() {
                self.latest = next;
                self.apply(candidate, next);
            }
        }
        self.latest = target;
        self.entries_mut().drop_lapsed(target);
        self.history.forget_before(target.saturating_sub(self.retention_ledgers) + 1);
    }

    pub(crate) fn submit(&mut self, envelope: TransactionEnvelope) -> (TxHash, Admission) {
        let candidate = Candidate::new(envelope, &self.network);
        (candidate.hash, self.admit(candidate))
    }

    fn admit(&mut self, candidate: Candidate) -> Admission {
        if self.queue.iter().any(|queued| queued.hash == candidate.hash) {
            return Admission::Duplicate;
        }
        let source_is_busy = self.queue.iter().any(|queued| queued.source == candidate.source);
        if source_is_busy || self.queue.len() >= QUEUE_MAX {
            return Admission::TryAgainLater;
        }
        if let Err(refusal) = self.validate(&candidate, self.latest + 1) {
            return Admission::Error(refusal);
        }
        match self.closing {
            Closing::Instant => self.apply(candidate, self.latest + 1),
            Closing::EveryFiveSeconds => self.queue.push(candidate),
        }
        Admission::Pending
    }

    pub(crate) fn is_queued(&self, hash: &TxHash) -> bool {
        self.queue.iter().any(|queued| queued.hash == *hash)
    }

    /// When a ledger closed, in Unix seconds. It never changes, so skipped ledgers put it ahead of
    /// the clock.
    pub(crate) fn close_time(&self, ledger: u32) -> u64 {
        let (known, closed) = self.anchor;
        let ledgers = i64::from(ledger) - i64::from(known);
        closed.saturating_add_signed(ledgers * LEDGER_SECONDS.cast_signed())
    }

    /// A ledger's header. It commits to no contents, since nobody has to agree on them.
    pub(crate) fn header(&self, ledger: u32) -> LedgerHeader {
        let close_time = self.close_time(ledger).into();
        LedgerHeader {
            ledger_version: protocol::VERSION,
            ledger_seq: ledger,
            scp_value: StellarValue { close_time, ..StellarValue::default() },
            base_fee: BASE_FEE,
            base_reserve: BASE_RESERVE as u32,
            ..LedgerHeader::default()
        }
    }

    /// A ledger's header with its hash, and its close meta.
    pub(crate) fn closed(&self, ledger: u32) -> (LedgerHeaderHistoryEntry, LedgerCloseMeta) {
        let header = self.header(ledger);
        let entry =
            LedgerHeaderHistoryEntry { hash: hash(&header).into(), header, ..Default::default() };
        let meta = LedgerCloseMetaV2 { ledger_header: entry.clone(), ..Default::default() };
        (entry, LedgerCloseMeta::V2(meta))
    }

    /// What the host is told of the ledger that it runs in.
    pub(crate) fn ledger_info(&self, ledger: u32) -> LedgerInfo {
        let mut info = LedgerInfo {
            protocol_version: protocol::VERSION,
            sequence_number: ledger,
            timestamp: self.close_time(ledger),
            network_id: self.network.hash(),
            base_reserve: BASE_RESERVE as u32,
            ..LedgerInfo::default()
        };
        self.settings.fill_config_fields_in_ledger_info(&mut info);
        info
    }
}

pub(crate) fn unix_seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

/// Unix seconds as the RPC and Horizon write a date.
pub(crate) fn rfc3339(seconds: u64) -> String {
    let time = i64::try_from(seconds).ok().and_then(|s| jiff::Timestamp::from_second(s).ok());
    time.unwrap_or(jiff::Timestamp::MAX).to_string()
}
