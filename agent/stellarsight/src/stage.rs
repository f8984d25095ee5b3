//! What a person is told, or asked, while a payment runs.

use stellarsight_core::text;
use stellarsight_wallet::{Event, Terms};

/// A model or a seller chose the URL. A longer one could push the question out of sight.
const URL_CHARS_MAX: usize = 300;

pub(crate) fn progress(event: &Event) -> String {
    match event {
        Event::Request => "Asking the seller".into(),
        Event::Challenge(terms) => format!("The seller asks {}", price(terms)),
        Event::Signed { .. } => "Signed; waiting for the seller and the ledger".into(),
        Event::Settled { .. } => "Settled".into(),
        _ => "Working".into(),
    }
}

pub(crate) fn approval_question(terms: &Terms) -> String {
    let Terms { pay_to, network, url, .. } = terms;
    let url = text::one_line(url, URL_CHARS_MAX);
    format!("Pay {} to {pay_to} on {network} for {url}", price(terms))
}

fn price(Terms { price, amount, asset, .. }: &Terms) -> String {
    price.clone().unwrap_or_else(|| format!("{amount} units of {asset}"))
}
