//! `payments`: which payments to list, and their table.

use std::io;

use jiff::{Span, SpanRelativeTo, Timestamp, civil::Date, tz::Offset};
use stellarsight_core::{AddressKind, text};
use stellarsight_wallet::{Code, Money, PaymentFilter, PaymentRecord, Rejection, Wallet};

use super::{
    Exit,
    args::{MoneyState, Payments},
    export::{Stopped, created_at, export},
    notice::warn,
    page::{Page, caution, dim, good, plain},
    session::Session,
    terminal,
};
use crate::tools::bad_request;

const TABLE_ROWS_DEFAULT: u32 = 20;
const URL_CHARS_MAX: usize = 100;

pub(super) async fn run(session: &Session, options: Payments) -> io::Result<Exit> {
    match list(session, &options).await {
        Ok(()) => Ok(Exit::Done),
        Err(Stopped::Output(error)) => Err(error),
        Err(Stopped::Refused(rejection)) => session.print_refusal(rejection, Exit::NeedsAttention),
    }
}

async fn list(session: &Session, options: &Payments) -> Result<(), Stopped> {
    let wallet = session.agent.wallet()?;
    let mut filter = filter(wallet, options)?;
    if let Err(fault) = wallet.reconcile().await
        && fault.code != Code::JournalUnavailable
    {
        warn(format!("The ledger could not be asked about open payments. {}", fault.reason));
    }
    if options.csv || session.json {
        return export(wallet, filter, options.csv).await;
    }
    filter.limit = filter.limit.or(Some(TABLE_ROWS_DEFAULT));
    let rows = wallet.payments(&filter).await?;
    let mut page = Page::default();
    match &rows[..] {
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
    let mut filter = PaymentFilter::default();
    filter.money = options.money.map(|state| match state {
        MoneyState::Moved => Money::Moved,
        MoneyState::Unknown => Money::Unknown,
        MoneyState::None => Money::None,
    });
    filter.asset = options.asset.as_ref().map(contract).transpose()?;
    filter.pay_to.clone_from(&options.pay_to);
    filter.url_contains.clone_from(&options.url);
    filter.since_ms = moment("--since", &options.since)?;
    filter.until_ms = moment("--until", &options.until)?;
    filter.limit = options.limit;
    Ok(filter)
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

pub(super) fn table<'a>(page: &'a mut Page, payments: &[PaymentRecord]) -> &'a mut Page {
    let row = |payment: &PaymentRecord| {
        let money = match payment.money {
            Money::Moved => good(payment.money),
            Money::Unknown => caution(payment.money),
            Money::None => dim(payment.money),
        };
        [
            plain(payment.payment_id),
            plain(created_at(payment, "%Y-%m-%d %H:%M")),
            plain(payment.price.clone().unwrap_or_else(|| format!("{} units", payment.amount))),
            money,
            if payment.delivered { plain("yes") } else { caution("no") },
            plain(&payment.url).cut(URL_CHARS_MAX),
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
