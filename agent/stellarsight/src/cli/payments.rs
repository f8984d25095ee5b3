//! `payments`: the journal as a table, JSON or CSV.

use std::io::{self, BufWriter, Write};

use jiff::{Span, SpanRelativeTo, Timestamp, civil::Date, tz::Offset};
use serde_json::{Value, json};
use stellarsight_wallet::{Code, Money, PaymentFilter, PaymentRecord, Rejection, Wallet};
use stellarsight_x402::{AddressKind, text};

use super::args::{MoneyState, Payments};
use super::page::{self, Page, caution, dim, good, plain, shown};
use super::session::{Session, warn};
use super::{Exit, terminal};
use crate::tools::{bad_request, rejected};

const TABLE_ROWS_DEFAULT: u32 = 20;
/// An export of a million payments holds only this many in memory.
const ROWS_AT_ONCE: u32 = 1000;
const URL_CHARS_MAX: usize = 100;

const CSV_COLUMNS: [&str; 13] = [
    "paymentId",
    "time",
    "money",
    "delivered",
    "price",
    "amount",
    "asset",
    "network",
    "payer",
    "payTo",
    "method",
    "url",
    "txHash",
];

enum Stopped {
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

pub(super) async fn run(session: &Session, options: Payments) -> io::Result<Exit> {
    match list(session, &options).await {
        Ok(()) => Ok(Exit::Done),
        Err(Stopped::Output(error)) => Err(error),
        Err(Stopped::Refused(rejection)) => {
            session.show(&rejected(&rejection), |_| Page::default(), Exit::NeedsAttention)
        }
    }
}

async fn list(session: &Session, options: &Payments) -> Result<(), Stopped> {
    let wallet = session.agent.wallet()?;
    let filter = filter(wallet, options)?;
    if wallet.address().is_ok()
        && let Err(fault) = wallet.reconcile().await
        && fault.code != Code::JournalUnavailable
    {
        warn(&format!("The ledger could not be asked about open payments. {}", fault.reason));
    }
    if options.csv || session.json {
        return export(Batches::read(wallet, filter)?, options.csv);
    }
    let limit = filter.limit.or(Some(TABLE_ROWS_DEFAULT));
    let rows = json!(wallet.payments(&PaymentFilter { limit, ..filter })?);
    let mut page = Page::default();
    match page::each(&rows) {
        [] => page.line([dim("No payments.")]),
        rows => table(&mut page, rows),
    };
    Ok(terminal::print(&page)?)
}

fn filter(wallet: &Wallet, options: &Payments) -> Result<PaymentFilter, Rejection> {
    let moment = |flag: &str, given: &Option<String>| {
        let parsed = given.as_deref().map(|text| {
            moment(text, Timestamp::now()).ok_or_else(|| {
                bad_request(format!(
                    "`{flag}` must be a span such as 24h or 7d, a date such as 2026-03-01, or a \
                     time such as 2026-03-01T12:00:00Z, not {}.",
                    text::quote(text)
                ))
            })
        });
        Ok::<_, Rejection>(parsed.transpose()?.map(Timestamp::as_millisecond))
    };
    let contract = |name: &String| {
        let mut assets = wallet.policy().allowances.iter().map(|allowance| &allowance.asset);
        let allowed = assets.find(|asset| asset.is_named(name)).map(|asset| asset.contract.clone());
        let literal = (AddressKind::of(name) == Some(AddressKind::Contract)).then(|| name.clone());
        allowed.or(literal).ok_or_else(|| {
            let name = text::quote(name);
            bad_request(format!("`--asset` must be an allowed asset or a contract, not {name}."))
        })
    };
    Ok(PaymentFilter {
        money: options.money.map(|state| match state {
            MoneyState::Moved => Money::Moved,
            MoneyState::Unknown => Money::Unknown,
            MoneyState::None => Money::None,
        }),
        asset: options.asset.as_ref().map(contract).transpose()?,
        pay_to: options.pay_to.clone(),
        url_contains: options.url.clone(),
        since_ms: moment("--since", &options.since)?,
        until_ms: moment("--until", &options.until)?,
        limit: options.limit,
        ..PaymentFilter::default()
    })
}

fn moment(text: &str, now: Timestamp) -> Option<Timestamp> {
    let ago = || {
        let span = text.parse::<Span>().ok()?.abs();
        now.checked_sub(span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?).ok()
    };
    let day = || {
        let date = Date::strptime("%Y-%m-%d", text).ok()?;
        Offset::UTC.to_timestamp(date.at(0, 0, 0, 0)).ok()
    };
    text.parse().ok().or_else(day).or_else(ago)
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
    fn read(wallet: &'a Wallet, filter: PaymentFilter) -> Result<Self, Rejection> {
        let left = filter.limit.unwrap_or(u32::MAX);
        let mut batches = Self { wallet, filter, left, ahead: Vec::new() };
        batches.advance()?;
        Ok(batches)
    }

    fn advance(&mut self) -> Result<Vec<PaymentRecord>, Rejection> {
        let wanted = self.left.min(ROWS_AT_ONCE);
        self.filter.limit = Some(wanted);
        self.filter.before = self.ahead.last().map(|payment| payment.payment_id);
        self.left -= wanted;
        Ok(std::mem::replace(&mut self.ahead, self.wallet.payments(&self.filter)?))
    }

    fn for_each(mut self, mut write: impl FnMut(Value) -> io::Result<()>) -> Result<(), Stopped> {
        while !self.ahead.is_empty() {
            self.advance()?.iter().try_for_each(|payment| write(json!(payment)))?;
        }
        Ok(())
    }
}

fn export(payments: Batches, as_csv: bool) -> Result<(), Stopped> {
    let mut out = BufWriter::new(io::stdout().lock());
    if as_csv {
        let mut sheet = csv::Writer::from_writer(out);
        let mut write = |row: [String; CSV_COLUMNS.len()]| {
            sheet.write_record(row).map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(error) => error,
                other => io::Error::other(format!("{other:?}")),
            })
        };
        write(CSV_COLUMNS.map(String::from))?;
        payments.for_each(|mut payment| {
            payment["time"] = time(&payment, "%Y-%m-%dT%H:%M:%SZ").into();
            write(CSV_COLUMNS.map(|column| as_text_cell(&shown(&payment[column]))))
        })?;
        return Ok(sheet.flush()?);
    }
    let mut separator = "";
    write!(out, r#"{{"ok":true,"payments":["#)?;
    payments.for_each(|payment| {
        let before = std::mem::replace(&mut separator, ",");
        write!(out, "{before}{}", terminal::escape_hidden(&payment.to_string()))
    })?;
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

fn time(payment: &Value, format: &str) -> String {
    let created = payment["createdMs"].as_i64().and_then(|ms| Timestamp::from_millisecond(ms).ok());
    created.map(|time| time.strftime(format).to_string()).unwrap_or_default()
}

pub(super) fn table<'a>(page: &'a mut Page, payments: &[Value]) -> &'a mut Page {
    let row = |payment: &Value| {
        let money = match payment["money"].as_str() {
            Some("moved") => good("moved"),
            Some("unknown") => caution("unknown"),
            _ => dim("none"),
        };
        let units = || format!("{} units", shown(&payment["amount"]));
        [
            plain(shown(&payment["paymentId"])),
            plain(time(payment, "%Y-%m-%d %H:%M")),
            plain(payment["price"].as_str().map_or_else(units, str::to_owned)),
            money,
            if payment["delivered"] == true { plain("yes") } else { caution("no") },
            plain(shown(&payment["url"])).cut(URL_CHARS_MAX),
        ]
    };
    page.table(["ID", "TIME (UTC)", "PRICE", "MONEY", "DELIVERED", "URL"], payments.iter().map(row))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moment_is_a_span_a_date_or_a_time_with_its_offset() {
        let now = "2026-03-10T12:00:00Z".parse().unwrap();
        let read = |text| moment(text, now).map(|moment| moment.to_string());
        assert_eq!(read("90m").unwrap(), "2026-03-10T10:30:00Z");
        assert_eq!(read("7d").unwrap(), "2026-03-03T12:00:00Z");
        assert_eq!(read("2026-03-01").unwrap(), "2026-03-01T00:00:00Z");
        assert_eq!(read("2026-03-01T09:00:00-03:00").unwrap(), "2026-03-01T12:00:00Z");
        for ambiguous in ["01/03/2026", "2026-03-01T09:00", "yesterday", "7"] {
            assert_eq!(read(ambiguous), None, "{ambiguous}");
        }
    }

    #[test]
    fn no_cell_opens_like_a_formula() {
        assert_eq!(as_text_cell("=1+1"), "'=1+1");
        assert_eq!(as_text_cell("\t@SUM(A1)"), "' @SUM(A1)");
        assert_eq!(as_text_cell("https://a.example/x;=1+1"), "https://a.example/x;'=1+1");
        assert_eq!(as_text_cell("0.01 USDC"), "0.01 USDC");
    }
}
