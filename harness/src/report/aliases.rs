//! Short, stable names for keys, hashes and ports, so that a reader can see when two differ.

use indexmap::IndexSet;
use parking_lot::Mutex;

use crate::record::{Authorization, Names, Record};

/// Rewrites text with `payer`, `USDC`, `{seller}`, `tx#1` and `auth#1`.
pub struct Aliases<'a> {
    pub names: &'a Names,
    transactions: IndexSet<&'a str>,
    nonces: IndexSet<i64>,
    /// Hashes that the ledger does not know, numbered as they are met.
    hashes: Mutex<IndexSet<String>>,
}

impl<'a> Aliases<'a> {
    pub fn of(record: &'a Record) -> Self {
        let history = &record.history;
        Self {
            names: &record.names,
            transactions: history
                .transfers
                .iter()
                .map(|(_, transfer)| transfer.hash.as_str())
                .collect(),
            nonces: history
                .wire
                .iter()
                .filter_map(|exchange| Some(exchange.authorization.as_ref()?.nonce))
                .collect(),
            hashes: Mutex::default(),
        }
    }

    pub fn authorization(&self, terms: &Authorization) -> String {
        self.nonce(terms.nonce).unwrap_or_default()
    }

    pub fn nonce(&self, nonce: i64) -> Option<String> {
        Some(format!("auth#{}", self.nonces.get_index_of(&nonce)? + 1))
    }

    pub fn apply(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (name, place) in &self.names.places {
            text = text.replace(place, &format!("{{{name}}}"));
        }
        let is_word = |c: char| c.is_ascii_alphanumeric();
        let pieces = text
            .split_inclusive(|c| !is_word(c))
            .map(|piece| piece.split_at(piece.trim_end_matches(|c| !is_word(c)).len()));
        pieces.map(|(word, end)| self.word(word).unwrap_or_else(|| word.to_owned()) + end).collect()
    }

    fn word(&self, word: &str) -> Option<String> {
        if word == self.names.secret {
            Some("{secret.payer}".into())
        } else if let Some(position) = self.transactions.get_index_of(word) {
            Some(format!("tx#{}", position + 1))
        } else if word.len() == 64 && word.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            Some(format!("hash#{}", self.hashes.lock().insert_full(word.to_owned()).0 + 1))
        } else if word.len() == 56 {
            Some(self.names.of(word).to_owned())
        } else {
            // A small number is more likely a count than a nonce that a story chose.
            self.nonce(word.parse().ok().filter(|nonce| *nonce > i64::from(u32::MAX))?)
        }
    }
}
