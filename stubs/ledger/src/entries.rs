//! The ledger's state: accounts, trustlines and contract data.

use std::collections::{BTreeMap, HashMap};

use stellar_xdr::{
    AccountEntry, AccountId, ContractDataDurability, LedgerEntry, LedgerEntryChange,
    LedgerEntryChanges, LedgerEntryData, LedgerEntryExt, LedgerKey, LedgerKeyAccount,
    LedgerKeyTrustLine, Thresholds, TrustLineEntry, TrustLineFlags, TtlEntry,
};
use stellarsight_stub_wire::stellar::{Asset, hash, list};

use crate::protocol::{BASE_RESERVE, ENTRY_LIFETIME_MAX};

/// An entry, and the last ledger of its life if it is contract data.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Stored {
    pub entry: LedgerEntry,
    pub live_until: Option<u32>,
}

/// One write: enough to report it in a transaction's meta, or to take it back.
#[derive(Debug)]
pub(crate) struct Change {
    pub key: LedgerKey,
    pub before: Option<Stored>,
    pub after: Option<Stored>,
}

#[derive(Clone, Default)]
pub(crate) struct Entries {
    stored: HashMap<LedgerKey, Stored>,
    /// Temporary keys by their last ledger. One that was extended since is skipped when it is due.
    lapsing: BTreeMap<u32, Vec<LedgerKey>>,
}

impl Entries {
    /// The entry as `ledger` sees it. Temporary entries lapse; persistent ones are never archived.
    pub(crate) fn live(&self, key: &LedgerKey, ledger: u32) -> Option<Stored> {
        let mut stored = self.stored.get(key)?.clone();
        if !is_temporary(key) {
            stored.live_until = stored.live_until.map(|_| ledger + ENTRY_LIFETIME_MAX - 1);
        }
        stored.live_until.is_none_or(|last| last >= ledger).then_some(stored)
    }

    pub(crate) fn account(&self, id: &AccountId) -> Option<&AccountEntry> {
        match &self.stored.get(&account_key(id))?.entry.data {
            LedgerEntryData::Account(account) => Some(account),
            _ => None,
        }
    }

    pub(crate) fn trustline(&self, id: &AccountId, asset: &Asset) -> Option<&TrustLineEntry> {
        match &self.stored.get(&trustline_key(id, asset))?.entry.data {
            LedgerEntryData::Trustline(line) => Some(line),
            _ => None,
        }
    }

    /// Stores or, with `None`, removes an entry.
    pub(crate) fn write(&mut self, key: LedgerKey, after: Option<Stored>) -> Change {
        let before = match &after {
            Some(stored) => {
                if let Some(last) = stored.live_until.filter(|_| is_temporary(&key)) {
                    self.lapsing.entry(last).or_default().push(key.clone());
                }
                self.stored.insert(key.clone(), stored.clone())
            }
            None => self.stored.remove(&key),
        };
        Change { key, before, after }
    }

    /// Stores an account or a trustline, as modified in `ledger`.
    pub(crate) fn put(&mut self, data: LedgerEntryData, ledger: u32) -> Change {
        let entry = LedgerEntry { last_modified_ledger_seq: ledger, data, ext: LedgerEntryExt::V0 };
        self.write(entry.to_key(), Some(Stored { entry, live_until: None }))
    }

    /// Edits an account, if it exists.
    pub(crate) fn edit_account(
        &mut self,
        id: &AccountId,
        ledger: u32,
        edit: impl FnOnce(&mut AccountEntry),
    ) -> Option<Change> {
        let mut account = self.account(id)?.clone();
        edit(&mut account);
        Some(self.put(LedgerEntryData::Account(account), ledger))
    }

    pub(crate) fn undo(&mut self, changes: impl DoubleEndedIterator<Item = Change>) {
        for change in changes.rev() {
            self.write(change.key, change.before);
        }
    }

    /// Frees the temporary entries whose life ended before `ledger`.
    pub(crate) fn drop_lapsed(&mut self, ledger: u32) {
        while let Some(due) = self.lapsing.first_entry().filter(|due| *due.key() < ledger) {
            for key in due.remove() {
                if self.live(&key, ledger).is_none() {
                    self.stored.remove(&key);
                }
            }
        }
    }
}

fn is_temporary(key: &LedgerKey) -> bool {
    matches!(key, LedgerKey::ContractData(data) if data.durability == ContractDataDurability::Temporary)
}

fn account_key(id: &AccountId) -> LedgerKey {
    LedgerKey::Account(LedgerKeyAccount { account_id: id.clone() })
}

pub(crate) fn trustline_key(id: &AccountId, asset: &Asset) -> LedgerKey {
    LedgerKey::Trustline(LedgerKeyTrustLine { account_id: id.clone(), asset: asset.into() })
}

/// An account created in `ledger`, whose own key is its only signer.
pub(crate) fn new_account(account_id: AccountId, balance: i64, ledger: u32) -> LedgerEntryData {
    LedgerEntryData::Account(AccountEntry {
        account_id,
        balance,
        seq_num: (i64::from(ledger) << 32).into(),
        thresholds: Thresholds([1, 0, 0, 0]),
        ..AccountEntry::default()
    })
}

/// An empty, authorized trustline.
pub(crate) fn new_trustline(account_id: AccountId, asset: &Asset, limit: i64) -> TrustLineEntry {
    let flags = TrustLineFlags::AuthorizedFlag as u32;
    TrustLineEntry { account_id, asset: asset.into(), limit, flags, ..TrustLineEntry::default() }
}

/// The stroops that an account holds above its reserve.
pub(crate) fn spendable(account: &AccountEntry) -> i64 {
    account.balance - (2 + i64::from(account.num_sub_entries)) * BASE_RESERVE
}

/// Changes as a transaction's meta lists them. A lifetime is an entry of its own there.
pub(crate) fn to_meta(changes: &[Change]) -> LedgerEntryChanges {
    let mut meta = Vec::new();
    for Change { key, before, after } in changes {
        let [before, after] = [before.as_ref(), after.as_ref()];
        let entry = |stored: &Stored| stored.entry.clone();
        report(&mut meta, before.map(entry), after.map(entry));
        let lifetime = |stored| lifetime_entry(key, stored);
        if before.and_then(|old| old.live_until) != after.and_then(|new| new.live_until) {
            report(&mut meta, before.and_then(lifetime), after.and_then(lifetime));
        }
    }
    LedgerEntryChanges(list(meta))
}

fn lifetime_entry(key: &LedgerKey, stored: &Stored) -> Option<LedgerEntry> {
    let ttl = TtlEntry { live_until_ledger_seq: stored.live_until?, key_hash: hash(key).into() };
    Some(LedgerEntry {
        last_modified_ledger_seq: stored.entry.last_modified_ledger_seq,
        data: LedgerEntryData::Ttl(ttl),
        ext: LedgerEntryExt::V0,
    })
}

fn report(
    meta: &mut Vec<LedgerEntryChange>,
    before: Option<LedgerEntry>,
    after: Option<LedgerEntry>,
) {
    use LedgerEntryChange::{Created, Removed, State, Updated};
    match (before, after) {
        (None, Some(after)) => meta.push(Created(after)),
        (Some(before), Some(after)) => meta.extend([State(before), Updated(after)]),
        (Some(before), None) => {
            let key = before.to_key();
            meta.extend([State(before), Removed(key)]);
        }
        (None, None) => {}
    }
}
