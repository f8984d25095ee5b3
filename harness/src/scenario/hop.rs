//! Naming requests on the wire: `seller /fx paid`, `facilitator > rpc sendTransaction`.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::is_default;

/// The names of those who send and serve requests.
pub mod party {
    pub const AGENT: &str = "agent";
    /// Whoever sends a scenario's raw `http` and `rpc` steps.
    pub const CLIENT: &str = "client";
    pub const SELLER: &str = "seller";
    pub const FACILITATOR: &str = "facilitator";
    pub const INDEX: &str = "index";
    pub const RPC: &str = "rpc";
    pub const HOSTED: &str = "hosted";
    /// Stands for every sender, or every server.
    pub const ANY: &str = "any";

    pub const ALL: [&str; 8] = [AGENT, CLIENT, SELLER, FACILITATOR, INDEX, RPC, HOSTED, ANY];
}

/// Whether a request carries a signed payment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Paid {
    Paid,
    Unpaid,
}

/// A pattern of requests.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hop {
    /// Absent for the server's usual caller.
    pub from: Option<String>,
    pub to: String,
    /// An HTTP method, or a JSON-RPC one.
    pub method: Option<String>,
    /// A whole path, or a beginning followed by `*`.
    pub path: Option<String>,
    pub paid: Option<Paid>,
}

as_text!(Hop);

impl Hop {
    /// The sender that the pattern asks for.
    pub fn sender(&self) -> &str {
        let usual = if self.to == party::FACILITATOR { party::SELLER } else { party::AGENT };
        self.from.as_deref().unwrap_or(usual)
    }
}

impl FromStr for Hop {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let refusal = || {
            format!(
                "`{text}` is not a hop such as `seller /fx paid` or `facilitator > rpc getHealth`"
            )
        };
        let (from, rest) = text.split_once('>').map_or((None, text), |(a, b)| (Some(a.trim()), b));
        let mut words = rest.split_whitespace();
        let to = words.next().ok_or_else(refusal)?.to_owned();
        let mut hop = Self { from: from.map(str::to_owned), to, ..Self::default() };
        for word in words {
            let repeated = match word {
                "paid" => hop.paid.replace(Paid::Paid).is_some(),
                "unpaid" => hop.paid.replace(Paid::Unpaid).is_some(),
                _ if word.starts_with('/') => hop.path.replace(word.to_owned()).is_some(),
                _ => hop.method.replace(word.to_owned()).is_some(),
            };
            if repeated {
                return Err(refusal());
            }
        }
        Ok(hop)
    }
}

impl fmt::Display for Hop {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.from.iter().try_for_each(|from| write!(out, "{from} > "))?;
        out.write_str(&self.to)?;
        let paid = self.paid.map(|paid| paid.to_string());
        [&self.method, &self.path, &paid]
            .into_iter()
            .flatten()
            .try_for_each(|word| write!(out, " {word}"))
    }
}

/// The instant at which a call is held, so that something else can happen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Point {
    pub on: Hop,
    /// Holds the reply rather than the request.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reply: bool,
}

as_text_or_table!(Point);

/// The stages of a purchase, as the wire shows them.
const STAGES: [(&str, &str, bool); 5] = [
    ("quoted", "seller unpaid", true),
    ("signed", "rpc simulateTransaction", false),
    ("sent", "seller paid", false),
    ("verified", "facilitator /settle", false),
    ("answered", "seller paid", true),
];

impl FromStr for Point {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let Some(&(_, on, reply)) = STAGES.iter().find(|(stage, ..)| *stage == text) else {
            let stages = STAGES.map(|(stage, ..)| stage).join("`, `");
            return Err(format!("`{text}` is none of `{stages}`; a table names any other hop"));
        };
        Ok(Self { on: on.parse()?, reply })
    }
}

impl fmt::Display for Point {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "the {} `{}`", if self.reply { "reply to" } else { "request" }, self.on)
    }
}
