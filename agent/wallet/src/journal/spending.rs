//! The rolling daily budget, and the reservation that draws on it.

use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, params};
use stellarsight_x402::{Amount, Network, Quote, Rejection};

use super::{Digest, Journal, Payment, Presentation, payment::amount, queries::by_id};
use crate::{Authorization, PaymentId};

const DAY_MS: i64 = 24 * 3600 * 1000;

/// Everything that must be on the disk before a signature exists.
pub(crate) struct Reservation<'a> {
    pub(crate) quote: &'a Quote,
    pub(crate) authorization: &'a Authorization,
    pub(crate) first_ledger: u32,
    /// The authorization cannot land later than this from now.
    pub(crate) lifetime: Duration,
    pub(crate) purchase: &'a Digest,
    pub(crate) request: &'a Digest,
    pub(crate) alias: Option<&'a Digest>,
    pub(crate) method: &'a str,
    pub(crate) url: &'a str,
    pub(crate) presentation: &'a Presentation,
}

impl Journal {
    /// What counts against the budget now: everything of the last 24 hours that is not released.
    pub(crate) fn counted(
        &self,
        network: Network,
        payer: &str,
        asset: &str,
    ) -> Result<Amount, Rejection> {
        let since_ms = self.clock.now_ms() - DAY_MS;
        self.with(|db| counted(db, [network.id(), payer, asset], since_ms))
    }

    /// [`counted`](Self::counted), and the part of it that the ledger has not decided.
    pub(crate) fn spending(
        &self,
        network: Network,
        payer: &str,
        asset: &str,
    ) -> Result<(Amount, Amount), Rejection> {
        let since_ms = self.clock.now_ms() - DAY_MS;
        self.write(|db| {
            let sql = "SELECT ifnull(sum(amount), 0) FROM payment INDEXED BY payment_in_doubt
                       WHERE (tracing OR state = 'untraceable') AND state <> 'moved'
                       AND spent_ms > ?4 AND purse =
                       (SELECT id FROM purse WHERE network = ?1 AND payer = ?2 AND asset = ?3)";
            let values = params![network.id(), payer, asset, since_ms];
            let pending = db.prepare_cached(sql)?.query_row(values, |row| amount(row, 0))?;
            Ok((counted(db, [network.id(), payer, asset], since_ms)?, pending))
        })
    }

    /// Checks the budget and records the payment as open, in one durable transaction.
    pub(crate) fn reserve(&self, reservation: &Reservation<'_>) -> Result<Payment, Rejection> {
        // Minutes may have passed since the call began, waiting for a seller or a person.
        self.reopen_if_changed();
        self.with_file(|file| {
            let reserved = file.durably(|db| reserve(db, reservation, self.clock.now_ms()))?;
            if let Ok(payment) = &reserved {
                // The payment is recorded either way; the mark only helps to notice damage.
                let _ = file.mark(payment.id.0);
            }
            Ok(reserved)
        })?
    }
}

fn reserve(
    db: &Connection,
    reservation: &Reservation<'_>,
    now_ms: i64,
) -> rusqlite::Result<Result<Payment, Rejection>> {
    let Reservation { quote, authorization, presentation, .. } = reservation;
    let payer = authorization.payer.to_string();
    let (network, asset, since_ms) =
        (authorization.network.id(), &quote.offer.asset, now_ms - DAY_MS);
    let spent = counted(db, [network, &payer, asset], since_ms)?;
    if let Err(over_budget) = quote.fits_budget(spent) {
        return Ok(Err(over_budget));
    }

    let sql = "INSERT INTO purse (network, payer, asset, since_ms, spent) VALUES (?, ?, ?, ?, ?)
               ON CONFLICT DO UPDATE SET since_ms = excluded.since_ms, spent = excluded.spent
               RETURNING id";
    let values = params![network, payer, asset, since_ms, integer(spent.atomic())?];
    let purse: i64 = db.prepare_cached(sql)?.query_row(values, |row| row.get(0))?;

    let sql = "INSERT INTO payment (purse, purchase, request, alias, method, url, pay_to, amount,
                   credentials, nonce, first_ledger, last_ledger, created_ms, spent_ms, state,
                   tracing, delivery)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'open', 1, 'none')";
    let id = db.prepare_cached(sql)?.insert(params![
        purse,
        reservation.purchase,
        reservation.request,
        reservation.alias,
        reservation.method,
        reservation.url,
        quote.offer.pay_to,
        integer(authorization.amount.atomic())?,
        <&str>::from(authorization.credentials),
        authorization.nonce,
        reservation.first_ledger,
        authorization.expiration_ledger,
        now_ms,
        now_ms.saturating_add(integer(reservation.lifetime.as_millis())?),
    ])?;
    presentation.insert(db, PaymentId(id))?;
    by_id(db, PaymentId(id)).map(Ok)
}

/// Moves the purse's running sum to `since_ms`, forwards or (after a clock was set back) backwards,
/// by reading only the payments in between.
fn counted(
    db: &Connection,
    [network, payer, asset]: [&str; 3],
    since_ms: i64,
) -> rusqlite::Result<Amount> {
    let sql = "SELECT spent + sign(since_ms - ?4) * (
                   SELECT ifnull(sum(amount), 0) FROM payment WHERE payment.purse = purse.id
                   AND spent_ms > min(since_ms, ?4) AND spent_ms <= max(since_ms, ?4)
                   AND state <> 'released')
               FROM purse WHERE network = ?1 AND payer = ?2 AND asset = ?3";
    let mut query = db.prepare_cached(sql)?;
    let spent = query.query_row(params![network, payer, asset, since_ms], |row| amount(row, 0));
    Ok(spent.optional()?.unwrap_or_default())
}

fn integer(value: impl TryInto<i64, Error = std::num::TryFromIntError>) -> rusqlite::Result<i64> {
    value.try_into().map_err(|error| rusqlite::Error::ToSqlConversionFailure(Box::new(error)))
}
