//! Finding payments.

use std::collections::BTreeMap;

use rusqlite::{Connection, params};
use stellarsight_core::{
    Cause, Digest, Money, Network, Payment, PaymentId, Purchase, cause::JournalFault,
};

use crate::{
    fault::{Fault, Result},
    file,
    journal::Journal,
    row::{self, select_payments},
};

type Found<T> = std::result::Result<T, Cause>;

/// More than the longest authorization lasts.
const NEARBY_MS: i64 = 2 * 3600 * 1000;

/// Which payments to list. The default is all of them, of every payer and network.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PaymentFilter {
    pub payer: Option<String>,
    pub network: Option<Network>,
    pub money: Option<Money>,
    /// A token contract.
    pub asset: Option<String>,
    pub pay_to: Option<String>,
    pub url_contains: Option<String>,
    /// Unix milliseconds, inclusive.
    pub since_ms: Option<i64>,
    /// Unix milliseconds, exclusive.
    pub until_ms: Option<i64>,
    /// Only older payments than this one: the last id of a page gives the next page.
    pub before: Option<PaymentId>,
    pub limit: Option<u32>,
}

impl Journal {
    /// The purchase's newest payment. Every call to the wallet starts here.
    pub async fn latest(&self, purchase: &Purchase) -> Found<Option<Payment>> {
        let purchase = purchase.clone();
        self.run(move |home| {
            home.catch_up()?;
            latest(&home.journal()?.db, &purchase)
        })
        .await
    }

    /// The request's newest payment whose answer went to an MCP host.
    pub async fn last_sent_to_host(&self, purchase: &Purchase) -> Found<Option<Payment>> {
        let Purchase { request, agent, .. } = purchase.clone();
        let sql = select_payments!(
            "WHERE request = ? AND (key IS NULL OR renews) AND agent = ?
             AND delivery = 'sent-to-host' ORDER BY payment.id DESC LIMIT 1"
        );
        self.run(move |home| row::one(&home.journal()?.db, sql, params![request, agent])).await
    }

    /// The newest payment under an agent's idempotency key.
    pub async fn keyed(&self, agent: &str, key: Digest) -> Found<Option<Payment>> {
        let agent = agent.to_owned();
        self.run(move |home| by_key(&home.journal()?.db, &agent, key)).await
    }

    /// The newest payment under an agent's alias.
    pub async fn aliased(&self, agent: &str, alias: Digest) -> Found<Option<Payment>> {
        let agent = agent.to_owned();
        let sql =
            select_payments!("WHERE alias = ? AND agent = ? ORDER BY payment.id DESC LIMIT 1");
        self.run(move |home| row::one(&home.journal()?.db, sql, params![alias, agent])).await
    }

    /// It fails for an id that this process gave out from a journal that has since been replaced.
    pub async fn payment(&self, id: PaymentId) -> Found<Option<Payment>> {
        self.run(move |home| {
            let found = by_id(&home.journal()?.db, id)?;
            match home.issued.is_stale(id, found.as_ref()) {
                true => Err(Fault(JournalFault::Replaced)),
                false => Ok(found),
            }
        })
        .await
    }

    /// Whether no payment was ever reserved here. It creates no journal.
    pub async fn is_unused(&self) -> Found<bool> {
        self.run(|home| match home.existing_journal()? {
            Some(journal) => Ok(file::last_id(&journal.db)? == 0),
            None => Ok(true),
        })
        .await
    }

    /// A network's payments of which a ledger may still tell us something, by payer and oldest
    /// first. It creates no journal.
    pub async fn traced(&self, network: Network) -> Found<Vec<Payment>> {
        let sql = select_payments!(
            "WHERE payment.id IN (SELECT id FROM payment INDEXED BY payment_unresolved
                                  WHERE (traced OR funds = 'forgotten') AND traced)
             AND network = ? ORDER BY payer, payment.id"
        );
        self.run(move |home| match home.existing_journal()? {
            Some(journal) => row::all(&journal.db, sql, [network.id()]),
            None => Ok(Vec::new()),
        })
        .await
    }

    /// The transactions known to have paid the same payee in the same token at about the same
    /// time, each with the nonce that it consumed.
    pub async fn transactions_near(&self, payment: &Payment) -> Found<BTreeMap<String, i64>> {
        let (like, spent_ms) = (payment.authorization.clone(), payment.spent_ms);
        let sql = "SELECT tx_hash, nonce FROM spending CROSS JOIN payment ON spending = spending.id
                   WHERE network = ?1 AND payer = ?2 AND asset = ?3 AND pay_to = ?4
                   AND spent_ms BETWEEN ?5 - ?6 AND ?5 + ?6 AND tx_hash IS NOT NULL";
        self.run(move |home| {
            let Some(journal) = home.existing_journal()? else { return Ok(BTreeMap::new()) };
            let values = params![
                like.network.id(),
                like.payer,
                like.asset,
                like.pay_to,
                spent_ms,
                NEARBY_MS
            ];
            let mut query = journal.db.prepare_cached(sql)?;
            let rows = query.query_map(values, |row| Ok((row.get(0)?, row.get(1)?)))?;
            Ok(rows.collect::<rusqlite::Result<_>>()?)
        })
        .await
    }

    /// Newest first.
    pub async fn payments(&self, filter: &PaymentFilter) -> Found<Vec<Payment>> {
        let filter = filter.clone();
        let funds = filter.money.map(|money| match money {
            Money::None => "released",
            Money::Moved => "settled",
            Money::Unknown => "reserved out forgotten other-chain",
        });
        let sql = select_payments!(
            "WHERE payment.id < ?1
             AND (?2 IS NULL OR payer = ?2) AND (?3 IS NULL OR network = ?3)
             AND (?4 IS NULL OR instr(?4, funds)) AND (?5 IS NULL OR asset = ?5)
             AND (?6 IS NULL OR pay_to = ?6) AND (?7 IS NULL OR instr(payment.url, ?7))
             AND created_ms >= ?8 AND created_ms < ?9 ORDER BY payment.id DESC LIMIT ?10"
        );
        self.run(move |home| {
            let values = params![
                filter.before.map_or(i64::MAX, PaymentId::number),
                filter.payer,
                filter.network.map(Network::id),
                funds,
                filter.asset,
                filter.pay_to,
                filter.url_contains,
                filter.since_ms.unwrap_or(i64::MIN),
                filter.until_ms.unwrap_or(i64::MAX),
                filter.limit.map_or(-1, i64::from),
            ];
            row::all(&home.journal()?.db, sql, values)
        })
        .await
    }
}

pub(crate) fn by_id(db: &Connection, id: PaymentId) -> Result<Option<Payment>> {
    row::one(db, select_payments!("WHERE payment.id = ?"), [id.number()])
}

fn by_key(db: &Connection, agent: &str, key: Digest) -> Result<Option<Payment>> {
    let sql = select_payments!("WHERE key = ? AND agent = ? ORDER BY payment.id DESC LIMIT 1");
    row::one(db, sql, params![key, agent])
}

pub(crate) fn latest(db: &Connection, purchase: &Purchase) -> Result<Option<Payment>> {
    if let Some(key) = purchase.key {
        return by_key(db, &purchase.agent, key.digest);
    }
    let sql = select_payments!(
        "WHERE request = ? AND (key IS NULL OR renews) AND agent = ?
         ORDER BY payment.id DESC LIMIT 1"
    );
    let named = row::one(db, sql, params![purchase.request, purchase.agent])?;
    if purchase.as_sent == purchase.request {
        return Ok(named);
    }
    let as_sent = row::one(db, sql, params![purchase.as_sent, purchase.agent])?;
    Ok(named.into_iter().chain(as_sent).max_by_key(|payment| payment.id))
}
