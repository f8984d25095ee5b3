//! A row of the journal.

use std::str::FromStr;

use rusqlite::{Row, types::Type};
use stellarsight_x402::Amount;

use crate::{Authorization, Money, PaymentId};

/// Half a SHA-256.
pub(crate) type Digest = [u8; 16];

/// Every query for payments starts with this, and [`Payment::from_row`] reads it.
macro_rules! select_payments {
    ($rest:literal) => {
        concat!(
            "SELECT payment.id, network, credentials, payer, pay_to, asset, amount, nonce,
                    last_ledger, first_ledger, request, method, url, created_ms, state, decided_ms,
                    tx_hash, tracing, delivery
             FROM payment JOIN purse ON purse.id = payment.purse ",
            $rest
        )
    };
}
pub(super) use select_payments;

#[derive(Clone, Debug)]
pub(crate) struct Payment {
    pub(crate) id: PaymentId,
    pub(crate) authorization: Authorization,
    /// The latest ledger at signing.
    pub(crate) first_ledger: u32,
    pub(crate) request: Digest,
    pub(crate) method: String,
    pub(crate) url: String,
    pub(crate) created_ms: i64,
    pub(crate) state: State,
    /// When we learned the state, if it is not open.
    pub(crate) decided_ms: Option<i64>,
    pub(crate) tx_hash: Option<String>,
    /// Whether the ledger may still tell us its state or its hash.
    pub(crate) tracing: bool,
    pub(crate) delivery: Delivery,
}

/// What the ledger has said.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum State {
    /// The authorization may be out, and may land or have landed.
    Open,
    Moved,
    /// It never left, or is proven expired and unused.
    Released,
    /// Expired, and the RPC has forgotten the ledgers that would tell. It counts as spent.
    Untraceable,
}

/// How far the seller's answer has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Delivery {
    None,
    Answered,
    HandedOver,
}

impl State {
    pub(crate) fn money(self) -> Money {
        match self {
            Self::Open | Self::Untraceable => Money::Unknown,
            Self::Moved => Money::Moved,
            Self::Released => Money::None,
        }
    }
}

impl Delivery {
    pub(crate) fn is_answered(self) -> bool {
        self != Self::None
    }
}

impl Payment {
    pub(super) fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            id: PaymentId(row.get(0)?),
            authorization: Authorization {
                network: parsed(row, 1)?,
                credentials: parsed(row, 2)?,
                payer: parsed(row, 3)?,
                pay_to: parsed(row, 4)?,
                asset: parsed(row, 5)?,
                amount: amount(row, 6)?,
                nonce: row.get(7)?,
                expiration_ledger: row.get(8)?,
            },
            first_ledger: row.get(9)?,
            request: row.get(10)?,
            method: row.get(11)?,
            url: row.get(12)?,
            created_ms: row.get(13)?,
            state: parsed(row, 14)?,
            decided_ms: row.get(15)?,
            tx_hash: row.get(16)?,
            tracing: row.get(17)?,
            delivery: parsed(row, 18)?,
        })
    }
}

pub(super) fn parsed<T>(row: &Row<'_>, column: usize) -> rusqlite::Result<T>
where
    T: FromStr<Err: std::error::Error + Send + Sync + 'static>,
{
    let text = row.get_ref(column)?.as_str()?;
    text.parse()
        .map_err(|e| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, Box::new(e)))
}

pub(super) fn amount(row: &Row<'_>, column: usize) -> rusqlite::Result<Amount> {
    let atomic: i64 = row.get(column)?;
    Amount::from_i128(atomic.into()).ok_or(rusqlite::Error::IntegralValueOutOfRange(column, atomic))
}
