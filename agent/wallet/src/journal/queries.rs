//! Finding payments.

use std::collections::BTreeSet;

use rusqlite::{Connection, OptionalExtension, params};
use stellarsight_x402::{Network, Rejection};

use super::{
    Digest, Journal, Payment,
    payment::{parsed, select_payments},
};
use crate::{Money, PaymentFilter, PaymentId, seller::Target};

/// More than the longest authorization lasts.
const NEARBY_MS: i64 = 2 * 3600 * 1000;

impl Journal {
    /// The newest payment for a purchase. Every call to the wallet starts here.
    pub(crate) fn latest(&self, purchase: &Digest) -> Result<Option<Payment>, Rejection> {
        self.reopen_if_changed();
        self.with(|db| {
            let sql = select_payments!("WHERE purchase = ? ORDER BY payment.id DESC LIMIT 1");
            db.prepare_cached(sql)?.query_row([purchase], Payment::from_row).optional()
        })
    }

    /// The purchase, the request's digest and the target that an alias last stood for.
    pub(crate) fn aliased(
        &self,
        alias: &Digest,
    ) -> Result<Option<(Digest, Digest, Target)>, Rejection> {
        self.reopen_if_changed();
        self.with(|db| {
            let sql = "SELECT purchase, request, url, method FROM payment WHERE alias = ?
                       ORDER BY id DESC LIMIT 1";
            let mut query = db.prepare_cached(sql)?;
            let found = query.query_row([alias], |row| {
                let (url, method) = (parsed(row, 2)?, parsed(row, 3)?);
                Ok((row.get(0)?, row.get(1)?, Target { url, method, in_headers: true }))
            });
            found.optional()
        })
    }

    pub(crate) fn payment(&self, id: PaymentId) -> Result<Option<Payment>, Rejection> {
        self.with(|db| by_id(db, id).optional())
    }

    /// The payments of which the ledger may still tell us something, oldest first.
    pub(crate) fn being_traced(
        &self,
        network: Network,
        payer: &str,
    ) -> Result<Vec<Payment>, Rejection> {
        self.reopen_if_changed();
        self.with(|db| {
            let sql = select_payments!(
                "WHERE payment.id IN (SELECT id FROM payment INDEXED BY payment_in_doubt
                                      WHERE tracing OR state = 'untraceable')
                 AND tracing AND network = ? AND payer = ? ORDER BY payment.id"
            );
            db.prepare_cached(sql)?.query_map([network.id(), payer], Payment::from_row)?.collect()
        })
    }

    /// Transactions known to have paid the same payee in the same token at about the same time.
    pub(crate) fn hashes_near(&self, id: PaymentId) -> Result<BTreeSet<String>, Rejection> {
        self.with(|db| {
            let sql = "SELECT other.tx_hash FROM payment AS this JOIN payment AS other
                       ON other.purse = this.purse AND other.pay_to = this.pay_to
                       AND other.spent_ms BETWEEN this.created_ms - ?2 AND this.created_ms + ?2
                       WHERE this.id = ?1 AND other.tx_hash IS NOT NULL";
            db.prepare_cached(sql)?.query_map([id.0, NEARBY_MS], |row| row.get(0))?.collect()
        })
    }

    /// Newest first.
    pub(crate) fn payments(&self, filter: &PaymentFilter) -> Result<Vec<Payment>, Rejection> {
        let states = filter.money.map(|money| match money {
            Money::None => "released",
            Money::Moved => "moved",
            Money::Unknown => "open untraceable",
        });
        self.reopen_if_changed();
        self.with(|db| {
            let sql = select_payments!(
                "WHERE payment.id < ?1
                 AND (?2 IS NULL OR payer = ?2) AND (?3 IS NULL OR network = ?3)
                 AND (?4 IS NULL OR instr(?4, state)) AND (?5 IS NULL OR asset = ?5)
                 AND (?6 IS NULL OR pay_to = ?6) AND (?7 IS NULL OR instr(url, ?7))
                 AND created_ms >= ?8 AND created_ms < ?9 ORDER BY payment.id DESC LIMIT ?10"
            );
            let values = params![
                filter.before.map_or(i64::MAX, |id| id.0),
                filter.payer,
                filter.network.map(Network::id),
                states,
                filter.asset,
                filter.pay_to,
                filter.url_contains,
                filter.since_ms.unwrap_or(i64::MIN),
                filter.until_ms.unwrap_or(i64::MAX),
                filter.limit.map_or(-1, i64::from),
            ];
            db.prepare_cached(sql)?.query_map(values, Payment::from_row)?.collect()
        })
    }
}

pub(super) fn by_id(db: &Connection, id: PaymentId) -> rusqlite::Result<Payment> {
    db.prepare_cached(select_payments!("WHERE payment.id = ?"))?
        .query_row([id.0], Payment::from_row)
}
