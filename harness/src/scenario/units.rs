//! Money and time as a person writes them: `0.01 USDC`, `1m 30s`.

use std::{fmt, str::FromStr, time::Duration};

use jiff::SignedDuration;

use super::text::{parse_list, write_list};

/// Every classic Stellar asset has seven decimals.
const DECIMALS: usize = 7;
const UNIT: i128 = 10_i128.pow(DECIMALS as u32);
/// Longer than any budget or retention window, and far from overflowing a clock.
const SPAN_MAX: Duration = Duration::from_secs(400 * 24 * 3600);

as_text!(Money, Holdings, Price, Span, Shift);

/// Whole units as atomic ones. The agent has a parser of its own, which the auditor must not share.
pub fn parse_units(text: &str) -> Option<i128> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    (is_number(whole) && is_number(fraction) && fraction.len() <= DECIMALS)
        .then(|| format!("{whole}{fraction:0<DECIMALS$}").parse().ok())?
}

/// An amount of one asset.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Money {
    pub atomic: i128,
    /// A code such as `USDC`, or `USDC/forger` for that code from another issuer.
    pub asset: String,
}

impl FromStr for Money {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (amount, asset) = text.split_once(' ').unwrap_or((text, ""));
        let code = asset.split_once('/').map_or(asset, |(code, _issuer)| code);
        let is_code =
            (1..=12).contains(&code.len()) && code.chars().all(|c| c.is_ascii_alphanumeric());
        match parse_units(amount) {
            Some(atomic) if is_code => Ok(Self { atomic, asset: asset.to_owned() }),
            _ => Err(format!("`{text}` is not an amount such as `0.01 USDC` (7 decimals at most)")),
        }
    }
}

impl fmt::Display for Money {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let sign = if self.atomic < 0 { "-" } else { "" };
        let digits =
            format!("{}.{:0DECIMALS$}", (self.atomic / UNIT).abs(), (self.atomic % UNIT).abs());
        write!(out, "{sign}{} {}", digits.trim_end_matches('0').trim_end_matches('.'), self.asset)
    }
}

/// One trustline of an account: `1 USDC`, `1 USDC frozen` or `1 USDC full`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holding {
    pub money: Money,
    /// The issuer has revoked it.
    pub frozen: bool,
    /// Its limit is its balance.
    pub full: bool,
}

impl FromStr for Holding {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (frozen, full) = (text.strip_suffix(" frozen"), text.strip_suffix(" full"));
        let money = frozen.or(full).unwrap_or(text).parse()?;
        Ok(Self { money, frozen: frozen.is_some(), full: full.is_some() })
    }
}

impl fmt::Display for Holding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let state = if self.frozen {
            " frozen"
        } else if self.full {
            " full"
        } else {
            ""
        };
        write!(out, "{}{state}", self.money)
    }
}

/// All the trustlines of an account: `1 USDC, 0 SXT`, or `no trustline`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Holdings(pub Vec<Holding>);

impl FromStr for Holdings {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse_list(text, "no trustline").map(Self)
    }
}

impl fmt::Display for Holdings {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write_list(out, &self.0, "no trustline")
    }
}

/// One way to pay: `0.01 USDC`, or `0.01 USDC to stranger`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    pub money: Money,
    /// An account's name; the seller's own when absent.
    pub payee: Option<String>,
}

impl FromStr for Offer {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (money, payee) = text.split_once(" to ").map_or((text, None), |(a, b)| (a, Some(b)));
        Ok(Self { money: money.parse()?, payee: payee.map(str::to_owned) })
    }
}

impl fmt::Display for Offer {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.money)?;
        self.payee.iter().try_for_each(|payee| write!(out, " to {payee}"))
    }
}

/// The offers of a challenge in their order: `0.02 USDC, 1 SXT`, or `free`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Price(pub Vec<Offer>);

impl FromStr for Price {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse_list(text, "free").map(Self)
    }
}

impl fmt::Display for Price {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write_list(out, &self.0, "free")
    }
}

/// A jump of a clock, forward or back: `25h`, `-10m`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shift(pub SignedDuration);

impl FromStr for Shift {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse::<SignedDuration>() {
            Ok(shift) if shift.unsigned_abs() <= SPAN_MAX => Ok(Self(shift)),
            Ok(_) => Err(format!("`{text}` is longer than the limit of {}", Span(SPAN_MAX))),
            Err(_) => Err(format!("`{text}` is not a duration such as `500ms`, `1m 30s` or `24h`")),
        }
    }
}

impl fmt::Display for Shift {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let sign = if self.0.is_negative() { "-" } else { "" };
        write!(out, "{sign}{:#}", self.0.abs())
    }
}

/// A length of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(pub Duration);

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let Shift(shift) = text.parse()?;
        shift.try_into().map(Self).map_err(|_| format!("`{text}` is negative"))
    }
}

impl fmt::Display for Span {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        Shift(self.0.try_into().unwrap_or(SignedDuration::MAX)).fmt(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn round_trip<T: FromStr<Err = String> + fmt::Display>(text: &str) {
        assert_eq!(text.parse::<T>().unwrap().to_string(), text);
    }

    #[test]
    fn phrases_are_written_as_they_were_read() {
        round_trip::<Money>("100 USDC");
        round_trip::<Money>("0.0000001 USDC/forger");
        round_trip::<Holdings>("0 USDC frozen, 2.5 SXT full");
        round_trip::<Holdings>("no trustline");
        round_trip::<Price>("0.01 USDC to stranger, 1 SXT");
        round_trip::<Span>("1m 30s");
        round_trip::<Shift>("-25h");
    }

    #[test]
    fn a_cent_is_a_hundred_thousand_units() {
        assert_eq!(parse_units("0.01"), Some(100_000));
    }

    #[test]
    fn near_misses_are_refused() {
        for text in ["1", "USDC", "-1 USDC", "1. USDC", "0.00000001 USDC", "1e3 USDC", "1  USDC"] {
            assert!(text.parse::<Money>().is_err(), "{text}");
        }
        for text in ["5", "-5s", "10000h", "soon"] {
            assert!(text.parse::<Span>().is_err(), "{text}");
        }
    }
}
