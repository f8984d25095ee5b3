//! `payments`: which payments to list, and their table.

use std::io;

use jiff::{Span, SpanRelativeTo, Timestamp, civil::Date, tz::Offset};
use serde_json::{Value, json};
use stellarsight_wallet::{Code, Money, PaymentFilter, Rejection, Wallet};
use stellarsight_x402::{AddressKind, text};

use super::{
    Exit,
    args::{MoneyState, Payments},
    export::{Stopped, created_at, export},
    notice::warn,
    page::{self, Page, caution, dim, good, plain, shown},
    session::Session,
    terminal,
};
use crate::tools::{bad_request, rejected};

const TABLE_ROWS_DEFAULT: u32 = 20;
const URL_CHARS_MAX: usize = 100;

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
        return export(wallet, filter, options.csv);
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
        let allowed = wallet.policy().allowed_asset(name).map(|asset| asset.contract.clone());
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
            plain(created_at(payment, "%Y-%m-%d %H:%M")),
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
}
