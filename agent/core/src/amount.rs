//! Token amounts, exact from the wire to the ledger.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A non-negative number of a token's atomic units. On the wire it is a string of digits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, JsonSchema)]
#[schemars(with = "String", description = "", extend("format" = Amount::FORMAT))]
pub struct Amount(i128);

/// Why a text is no amount.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AmountError {
    #[error("expected digits only, such as 100000")]
    NotAtomic,
    #[error("expected a decimal number with a point, such as 0.05")]
    NotDecimal,
    #[error("the asset has only {0} decimals")]
    TooPrecise(u8),
    #[error("it does not fit in 127 bits")]
    TooLarge,
}

impl Amount {
    pub const ZERO: Self = Self(0);
    /// Marks an amount in a JSON schema.
    pub const FORMAT: &str = "atomic-units";

    pub const fn new(atomic: u64) -> Self {
        Self(atomic as i128)
    }

    /// `None` for a negative number.
    pub fn from_i128(atomic: i128) -> Option<Self> {
        (atomic >= 0).then_some(Self(atomic))
    }

    pub const fn atomic(self) -> i128 {
        self.0
    }

    /// Reads whole units, such as `0.05`. Never rounds.
    pub fn from_whole(text: &str, decimals: u8) -> Result<Self, AmountError> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
        if !is_digits(whole) || !is_digits(fraction) {
            return Err(AmountError::NotDecimal);
        }
        let (fraction, width) = (fraction.trim_end_matches('0'), usize::from(decimals));
        if fraction.len() > width {
            return Err(AmountError::TooPrecise(decimals));
        }
        format!("{whole}{fraction:0<width$}").parse()
    }

    /// Whole units without trailing zeros: `0.05`, `12`.
    pub fn to_whole(self, decimals: u8) -> String {
        let decimals = usize::from(decimals);
        let digits = format!("{:0width$}", self.0, width = decimals + 1);
        let (whole, fraction) = digits.split_at(digits.len() - decimals);
        match fraction.trim_end_matches('0') {
            "" => whole.to_owned(),
            fraction => format!("{whole}.{fraction}"),
        }
    }

    /// Zero where `other` is the larger.
    pub fn saturating_sub(self, other: Self) -> Self {
        Self::from_i128(self.0 - other.0).unwrap_or_default()
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

impl FromStr for Amount {
    type Err = AmountError;

    fn from_str(text: &str) -> Result<Self, AmountError> {
        if !is_digits(text) {
            return Err(AmountError::NotAtomic);
        }
        text.parse().map(Self).map_err(|_| AmountError::TooLarge)
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Amount {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
