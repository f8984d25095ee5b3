//! Exchange rates, bank accounts and loans.

use serde_json::{Value, json};

use super::{About, rounded};
use crate::{
    call::Arguments,
    route::{Param, Route},
};

// A fixed quote: the local network has no market to read.
const BID: f64 = 5.4312;
const ASK: f64 = 5.4389;
const MID: f64 = 5.435;
const AMOUNT_MAX: f64 = 1e12;

pub(super) fn exchange_rate() -> Route {
    About {
        name: "USD/BRL exchange rate",
        description: "Exchange rate from US dollars (USD) to Brazilian reais (BRL), with bid, ask \
                      and mid prices. Converts an amount at a fixed reference quote.",
        tags: &["fx", "currency", "usd", "brl"],
        params: vec![
            Param::optional("amount", "US dollars to convert; 1 if left out", 250.5),
            Param::optional("side", "The price to convert at; mid if left out", "mid")
                .one_of(["bid", "ask", "mid"]),
        ],
    }
    .get("/v1/fx/usd-brl", convert_dollars)
}

fn convert_dollars(given: &Arguments) -> Result<Value, String> {
    let usd = if given.has("amount") { given.number("amount", 0.0, AMOUNT_MAX)? } else { 1.0 };
    let rate = match given.text("side") {
        Ok("bid") => BID,
        Ok("ask") => ASK,
        _ => MID,
    };
    Ok(json!({
        "pair": "USD/BRL", "bid": BID, "ask": ASK, "mid": MID,
        "usd": rounded(usd, 2), "brl": rounded(usd * rate, 2),
    }))
}

pub(super) fn iban_check() -> Route {
    About {
        name: "IBAN check",
        description: "Validates the check digits of an international bank account number before \
                      a wire transfer, and splits it into country and account.",
        tags: &["banking", "iban", "validation"],
        params: vec![Param::required("iban", "The account number", "GB82WEST12345698765432")],
    }
    .get("/v1/iban/:iban", check_iban)
}

fn check_iban(given: &Arguments) -> Result<Value, String> {
    let iban = given.text("iban")?.replace(' ', "").to_ascii_uppercase();
    if !(15..=34).contains(&iban.len()) || !iban.bytes().all(|b| b.is_ascii_alphanumeric()) {
        return Err("`iban` must be 15 to 34 letters and digits".to_owned());
    }
    let (head, account) = iban.split_at(4);
    let digits = account.chars().chain(head.chars()).filter_map(|letter| letter.to_digit(36));
    let remainder = digits.fold(0, |sum, n| (sum * if n < 10 { 10 } else { 100 } + n) % 97);
    Ok(json!({ "iban": iban, "valid": remainder == 1, "country": head[..2], "account": account }))
}

pub(super) fn loan_payment() -> Route {
    About {
        name: "Loan calculator",
        description: "Monthly payment and total interest of a mortgage or any other loan that is \
                      repaid in equal instalments.",
        tags: &["finance", "loan", "mortgage"],
        params: vec![
            Param::required("principal", "The sum borrowed", 249_999.5),
            Param::required("annualPercent", "Nominal interest per year, in percent", 6.5),
            Param::required("months", "The number of instalments", 360),
        ],
    }
    .get("/v1/loans/payment", amortize)
}

fn amortize(given: &Arguments) -> Result<Value, String> {
    let principal = given.number("principal", 0.0, AMOUNT_MAX)?;
    let monthly = given.number("annualPercent", 0.0, 1000.0)? / 1200.0;
    let months = given.integer("months", 1, 1200)? as f64;
    let discount = 1.0 - (1.0 + monthly).powf(-months);
    let payment = if discount > 0.0 { principal * monthly / discount } else { principal / months };
    Ok(json!({
        "monthlyPayment": rounded(payment, 2),
        "totalInterest": rounded(payment * months - principal, 2),
    }))
}
