//! The transactions that the RPC still remembers.

use std::collections::{HashMap, VecDeque};

use stellar_xdr::ContractEvent;

/// About half a gigabyte. Past it the retention window shrinks, as on a node short of disk.
const TRANSACTIONS_MAX: usize = 100_000;

pub(crate) type TxHash = [u8; 32];

/// An applied transaction. XDR is kept in base64, as it is served.
#[cfg_attr(test, derive(Default))]
pub(crate) struct Record {
    pub hash: TxHash,
    /// For a fee bump, the wrapped transaction's hash, by which it can be found too.
    pub inner_hash: Option<TxHash>,
    pub ledger: u32,
    pub close_time: u64,
    /// Its place in the ledger, from 1.
    pub order: u32,
    pub succeeded: bool,
    pub envelope: String,
    pub result: String,
    pub meta: String,
    pub diagnostic_events: Vec<String>,
    pub fee_events: Vec<String>,
    /// The events of each operation.
    pub events: Vec<Vec<ContractEvent>>,
}

#[derive(Default)]
pub(crate) struct History {
    records: VecDeque<Record>,
    /// Each hash's position, counted from the first record ever.
    positions: HashMap<TxHash, usize>,
    forgotten: usize,
    oldest_ledger: u32,
}

impl History {
    pub(crate) fn oldest_ledger(&self) -> u32 {
        self.oldest_ledger
    }

    pub(crate) fn find(&self, hash: &TxHash) -> Option<&Record> {
        self.records.get(self.positions.get(hash)? - self.forgotten)
    }

    /// The records from a place in a ledger onward, oldest first.
    pub(crate) fn since(&self, ledger: u32, order: u32) -> impl Iterator<Item = &Record> {
        let first = self.records.partition_point(|at| (at.ledger, at.order) < (ledger, order));
        self.records.range(first..)
    }

    /// How many transactions the latest ledger holds so far.
    pub(crate) fn count_in(&self, latest: u32) -> u32 {
        self.records.back().filter(|last| last.ledger == latest).map_or(0, |last| last.order)
    }

    pub(crate) fn push(&mut self, record: Record) {
        let position = self.forgotten + self.records.len();
        self.positions.insert(record.hash, position);
        self.positions.extend(record.inner_hash.map(|hash| (hash, position)));
        let latest = record.ledger;
        self.records.push_back(record);
        if self.records.len() > TRANSACTIONS_MAX {
            self.forget_before(latest.min(self.records[0].ledger + 1));
        }
    }

    pub(crate) fn forget_before(&mut self, ledger: u32) {
        self.oldest_ledger = self.oldest_ledger.max(ledger);
        while let Some(record) = self.records.pop_front_if(|first| first.ledger < ledger) {
            for hash in record.inner_hash.iter().chain([&record.hash]) {
                self.positions.remove(hash);
            }
            self.forgotten += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hash(number: usize) -> TxHash {
        let mut hash = TxHash::default();
        hash[..size_of::<usize>()].copy_from_slice(&number.to_be_bytes());
        hash
    }

    #[test]
    fn a_full_history_forgets_its_oldest_ledger_whole() {
        let mut history = History::default();
        for number in 0..=TRANSACTIONS_MAX {
            let ledger = 1 + (number / 10) as u32;
            history.push(Record { hash: hash(number), ledger, ..Record::default() });
        }
        assert_eq!(history.oldest_ledger(), 2);
        let ledger_of = |number| history.find(&hash(number)).map(|record| record.ledger);
        assert_eq!([9, 10, TRANSACTIONS_MAX].map(ledger_of), [None, Some(2), Some(10_001)]);
    }
}
