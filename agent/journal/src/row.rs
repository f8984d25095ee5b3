//! A [`Payment`] to and from its row.

use std::str::FromStr;

use rusqlite::{Connection, OptionalExtension, Params, Row, params, types::Type};
use stellarsight_core::{
    AddressKind, Amount, Asset, Authorization, Key, Payment, PaymentId, Purchase,
    chain::Anchor,
    payment::{Delivery, Funds, Refusal, Untraceable},
    verdict::Trace,
};

use crate::fault::Result;

/// Every query for payments starts with this, and [`read`] reads it.
macro_rules! select_payments {
    ($rest:literal) => {
        concat!(
            "SELECT payment.id, version, agent, request, key, renews, alias, payment.method,
                    payment.url, network, scheme, credentials, payer, pay_to, asset, amount, nonce,
                    expiration_ledger, anchor_ledger, anchor_close_ms, created_ms, spent_ms,
                    reported_ms, credential.payment IS NOT NULL, answer.arrived_ms,
                    funds, charge, tx_hash, traced,
                    delivery, sent_ms, refusal_version, refusal_code, refusal_reason, refusal_status,
                    code, decimals
             FROM payment CROSS JOIN spending ON spending.id = payment.spending
             LEFT JOIN credential ON credential.payment = payment.id
             LEFT JOIN answer ON answer.payment = payment.id AND answer.whole ",
            $rest
        )
    };
}
pub(crate) use select_payments;

pub(crate) fn one(db: &Connection, sql: &str, values: impl Params) -> Result<Option<Payment>> {
    Ok(db.prepare_cached(sql)?.query_row(values, read).optional()?)
}

pub(crate) fn all(db: &Connection, sql: &str, values: impl Params) -> Result<Vec<Payment>> {
    Ok(db.prepare_cached(sql)?.query_map(values, read)?.collect::<rusqlite::Result<_>>()?)
}

fn read(row: &Row<'_>) -> rusqlite::Result<Payment> {
    let (request, renews, asset) = (row.get(3)?, row.get(5)?, address(row, 14)?);
    let label = row.get::<_, Option<String>>(35)?.zip(row.get(36)?);
    Ok(Payment {
        id: PaymentId::new(row.get(0)?),
        version: row.get(1)?,
        purchase: Purchase {
            agent: row.get(2)?,
            request,
            as_sent: request,
            key: row.get::<_, Option<_>>(4)?.map(|digest| Key { digest, renews }),
            alias: row.get(6)?,
        },
        method: row.get(7)?,
        url: row.get(8)?,
        authorization: Authorization {
            network: parsed(row, 9)?,
            scheme: parsed(row, 10)?,
            credentials: parsed(row, 11)?,
            payer: address(row, 12)?,
            pay_to: address(row, 13)?,
            asset: asset.clone(),
            amount: amount(row, 15)?,
            nonce: row.get(16)?,
            expiration_ledger: row.get(17)?,
        },
        label: label.map(|(code, decimals)| Asset::new(&code, &asset, decimals)),
        anchor: Anchor { ledger: row.get(18)?, close_ms: row.get(19)? },
        created_ms: row.get(20)?,
        spent_ms: row.get(21)?,
        reported_ms: row.get(22)?,
        is_presentable: row.get(23)?,
        answered_ms: row.get(24)?,
        funds: read_funds(row, 25)?,
        delivery: read_delivery(row, 29)?,
    })
}

fn read_funds(row: &Row<'_>, first: usize) -> rusqlite::Result<Funds> {
    Ok(match row.get_ref(first)?.as_str()? {
        "reserved" => Funds::Reserved,
        "out" => Funds::Out,
        "settled" => Funds::Settled {
            amount: amount(row, first + 1)?,
            trace: match (row.get(first + 2)?, row.get(first + 3)?) {
                (Some(hash), _) => Trace::Found(hash),
                (None, true) => Trace::Sought,
                (None, false) => Trace::Lost,
            },
        },
        "released" => Funds::Released,
        "forgotten" => Funds::Untraceable(Untraceable::Forgotten),
        "other-chain" => Funds::Untraceable(Untraceable::OtherChain),
        _ => return Err(nonsense(first, "no state of funds")),
    })
}

fn read_delivery(row: &Row<'_>, first: usize) -> rusqlite::Result<Delivery> {
    Ok(match row.get_ref(first)?.as_str()? {
        "none" => Delivery::None,
        "refused" => Delivery::Refused {
            version: row.get(first + 2)?,
            refusal: Refusal {
                code: row.get(first + 3)?,
                reason: row.get(first + 4)?,
                status: row.get(first + 5)?,
            },
        },
        "stored" => Delivery::Stored,
        "sent-to-host" => Delivery::SentToHost { at_ms: row.get(first + 1)? },
        "partly-read" => Delivery::PartlyRead { at_ms: row.get(first + 1)? },
        "received" => Delivery::Received,
        _ => return Err(nonsense(first, "no state of delivery")),
    })
}

/// Writes a payment that is reserved and no more.
pub(crate) fn insert(db: &Connection, payment: &Payment, spending: i64) -> Result<()> {
    let Payment { purchase, authorization, anchor, .. } = payment;
    let sql = "INSERT INTO payment (
                   id, version, spending, agent, request, key, renews, alias, method, url, scheme,
                   credentials, pay_to, amount, charge, nonce, anchor_ledger, anchor_close_ms,
                   expiration_ledger, created_ms, spent_ms, funds, traced, delivery)
               VALUES (?, 0, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'reserved', 1, 'none')";
    db.prepare_cached(sql)?.execute(params![
        payment.id.number(),
        spending,
        purchase.agent,
        purchase.request,
        purchase.key.map(|key| key.digest),
        purchase.key.is_some_and(|key| key.renews),
        purchase.alias,
        payment.method,
        payment.url,
        <&str>::from(authorization.scheme),
        <&str>::from(authorization.credentials),
        authorization.pay_to,
        integer(authorization.amount)?,
        integer(payment.charge())?,
        authorization.nonce,
        anchor.ledger,
        anchor.close_ms,
        authorization.expiration_ledger,
        payment.created_ms,
        payment.spent_ms,
    ])?;
    Ok(())
}

/// Writes what an event changed. Each group of columns has its own indexes, so each is left alone
/// where it can be.
pub(crate) fn update(db: &Connection, before: &Payment, after: &Payment) -> Result<()> {
    let id = after.id.number();
    if after.funds != before.funds {
        let funds = match after.funds {
            Funds::Reserved => "reserved",
            Funds::Out => "out",
            Funds::Settled { .. } => "settled",
            Funds::Released => "released",
            Funds::Untraceable(Untraceable::Forgotten) => "forgotten",
            Funds::Untraceable(Untraceable::OtherChain) => "other-chain",
        };
        let sql = "UPDATE payment SET funds = ?, tx_hash = ?, traced = ? WHERE id = ?";
        db.prepare_cached(sql)?.execute(params![funds, after.tx_hash(), after.is_traced(), id])?;
    }
    if (after.charge(), after.spent_ms) != (before.charge(), before.spent_ms) {
        let sql = "UPDATE payment SET charge = ?, spent_ms = ? WHERE id = ?";
        db.prepare_cached(sql)?.execute([integer(after.charge())?, after.spent_ms, id])?;
    }
    if after.purchase.alias != before.purchase.alias {
        let sql = "UPDATE payment SET alias = ? WHERE id = ?";
        db.prepare_cached(sql)?.execute(params![after.purchase.alias, id])?;
    }
    let (delivery, sent_ms, refused) = match &after.delivery {
        Delivery::None => ("none", None, None),
        Delivery::Refused { refusal, version } => ("refused", None, Some((refusal, version))),
        Delivery::Stored => ("stored", None, None),
        Delivery::SentToHost { at_ms } => ("sent-to-host", Some(at_ms), None),
        Delivery::PartlyRead { at_ms } => ("partly-read", Some(at_ms), None),
        Delivery::Received => ("received", None, None),
    };
    let (refusal, refusal_version) = refused.unzip();
    let sql = "UPDATE payment SET version = ?, reported_ms = ?, delivery = ?, sent_ms = ?,
                   refusal_version = ?, refusal_code = ?, refusal_reason = ?, refusal_status = ?
               WHERE id = ?";
    db.prepare_cached(sql)?.execute(params![
        after.version,
        after.reported_ms,
        delivery,
        sent_ms,
        refusal_version,
        refusal.map(|refusal| &refusal.code),
        refusal.map(|refusal| &refusal.reason),
        refusal.map(|refusal| refusal.status),
        id,
    ])?;
    Ok(())
}

pub(crate) fn amount(row: &Row<'_>, column: usize) -> rusqlite::Result<Amount> {
    let atomic: i64 = row.get(column)?;
    Amount::from_i128(atomic.into()).ok_or(rusqlite::Error::IntegralValueOutOfRange(column, atomic))
}

pub(crate) fn integer(amount: Amount) -> rusqlite::Result<i64> {
    let atomic = amount.atomic().try_into();
    atomic.map_err(|error| rusqlite::Error::ToSqlConversionFailure(Box::new(error)))
}

fn parsed<T: FromStr>(row: &Row<'_>, column: usize) -> rusqlite::Result<T> {
    row.get_ref(column)?.as_str()?.parse().map_err(|_| nonsense(column, "no known name"))
}

fn address(row: &Row<'_>, column: usize) -> rusqlite::Result<String> {
    let address: String = row.get(column)?;
    AddressKind::of(&address).map(|_| address).ok_or_else(|| nonsense(column, "no address"))
}

fn nonsense(column: usize, what: &'static str) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(column, Type::Text, what.into())
}
