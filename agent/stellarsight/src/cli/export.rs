//! The journal as JSON or CSV, streamed to stdout.

use std::io::{self, BufWriter, Write};

use jiff::Timestamp;
use serde_json::json;
use stellarsight_core::text;
use stellarsight_wallet::{PaymentFilter, PaymentRecord, Rejection, Wallet};

use super::{page::or_blank, terminal};

/// An export of a million payments holds only this many in memory.
const ROWS_AT_ONCE: u32 = 1000;

/// Each column's name and its cell.
type Column = (&'static str, fn(&PaymentRecord) -> String);

const CSV_COLUMNS: [Column; 13] = [
    ("paymentId", |payment| payment.payment_id.to_string()),
    ("time", |payment| created_at(payment, "%Y-%m-%dT%H:%M:%SZ")),
    ("money", |payment| payment.money.to_string()),
    ("delivered", |payment| payment.delivered.to_string()),
    ("price", |payment| or_blank(payment.price.as_ref())),
    ("amount", |payment| payment.amount.to_string()),
    ("asset", |payment| payment.asset.clone()),
    ("network", |payment| payment.network.to_string()),
    ("payer", |payment| payment.payer.clone()),
    ("payTo", |payment| payment.pay_to.clone()),
    ("method", |payment| payment.method.clone()),
    ("url", |payment| payment.url.clone()),
    ("txHash", |payment| or_blank(payment.tx_hash.as_ref())),
];

/// Why a listing of payments ended early.
pub(super) enum Stopped {
    Refused(Rejection),
    Output(io::Error),
}

impl From<Rejection> for Stopped {
    fn from(rejection: Rejection) -> Self {
        Self::Refused(rejection)
    }
}

impl From<io::Error> for Stopped {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

/// The matching payments, newest first, read a batch ahead.
struct Batches<'a> {
    wallet: &'a Wallet,
    filter: PaymentFilter,
    left: u32,
    ahead: Vec<PaymentRecord>,
}

impl<'a> Batches<'a> {
    /// Reads the first batch, so that a damaged journal is refused before anything is printed.
    async fn read(wallet: &'a Wallet, filter: PaymentFilter) -> Result<Self, Rejection> {
        let left = filter.limit.unwrap_or(u32::MAX);
        let mut batches = Self { wallet, filter, left, ahead: Vec::new() };
        batches.advance().await?;
        Ok(batches)
    }

    async fn advance(&mut self) -> Result<Vec<PaymentRecord>, Rejection> {
        let wanted = self.left.min(ROWS_AT_ONCE);
        self.filter.limit = Some(wanted);
        self.filter.before = self.ahead.last().map(|payment| payment.payment_id);
        self.left -= wanted;
        Ok(std::mem::replace(&mut self.ahead, self.wallet.payments(&self.filter).await?))
    }

    async fn for_each(
        mut self,
        mut write: impl FnMut(&PaymentRecord) -> io::Result<()>,
    ) -> Result<(), Stopped> {
        while !self.ahead.is_empty() {
            self.advance().await?.iter().try_for_each(&mut write)?;
        }
        Ok(())
    }
}

pub(super) async fn export(
    wallet: &Wallet,
    filter: PaymentFilter,
    as_csv: bool,
) -> Result<(), Stopped> {
    let payments = Batches::read(wallet, filter).await?;
    let mut out = BufWriter::new(io::stdout());
    if as_csv {
        let mut sheet = csv::Writer::from_writer(out);
        let mut write = |row: [String; CSV_COLUMNS.len()]| {
            sheet.write_record(row).map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(error) => error,
                other => io::Error::other(format!("{other:?}")),
            })
        };
        write(CSV_COLUMNS.map(|(name, _)| name.to_owned()))?;
        let row =
            |payment: &PaymentRecord| CSV_COLUMNS.map(|(_, cell)| as_text_cell(&cell(payment)));
        payments.for_each(|payment| write(row(payment))).await?;
        return Ok(sheet.flush()?);
    }
    let mut separator = "";
    write!(out, r#"{{"ok":true,"payments":["#)?;
    payments
        .for_each(|payment| {
            let before = std::mem::replace(&mut separator, ",");
            write!(out, "{before}{}", terminal::escape_hidden(&json!(payment).to_string()))
        })
        .await?;
    writeln!(out, "]}}")?;
    Ok(out.flush()?)
}

/// A spreadsheet runs a cell that opens like a formula, and may split cells at `;` as well.
fn as_text_cell(value: &str) -> String {
    let line = text::one_line(value, usize::MAX);
    let guarded = |part: &str| {
        let is_formula = part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
        format!("{}{part}", if is_formula { "'" } else { "" })
    };
    line.split(';').map(guarded).collect::<Vec<_>>().join(";")
}

pub(super) fn created_at(payment: &PaymentRecord, format: &str) -> String {
    let created = Timestamp::from_millisecond(payment.created_ms);
    created.map(|time| time.strftime(format).to_string()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cell_opens_like_a_formula() {
        assert_eq!(as_text_cell("=1+1"), "'=1+1");
        assert_eq!(as_text_cell("\t@SUM(A1)"), "' @SUM(A1)");
        assert_eq!(as_text_cell("https://a.example/x;=1+1"), "https://a.example/x;'=1+1");
        assert_eq!(as_text_cell("0.01 USDC"), "0.01 USDC");
    }
}
