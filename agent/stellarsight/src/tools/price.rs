//! `maxPrice`, in atomic units or as results show a price.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;
use stellarsight_core::{Amount, Cause, Policy, text::quote};
use stellarsight_rejection::Rejection;

use crate::Agent;

pub(super) const FORMS: &str =
    "a price with its asset, such as \"0.01 USDC\", or whole atomic units, such as \"100000\"";

/// As the caller wrote it.
#[derive(Deserialize)]
pub(super) struct MaxPrice(String);

/// A cap, and the contract of the one asset that it allows, if it names one.
#[derive(Clone, Default)]
pub(super) struct Cap {
    pub(super) amount: Option<Amount>,
    pub(super) asset: Option<String>,
}

impl Cap {
    pub(super) async fn of(given: Option<&MaxPrice>, agent: &Agent) -> Result<Self, Rejection> {
        match given {
            Some(given) => Ok(given.cap(&*agent.policy().await?)?),
            None => Ok(Self::default()),
        }
    }
}

impl MaxPrice {
    /// The number and the asset's name. A bare `0.01` or `1.0` has neither form.
    pub(super) fn split(text: &str) -> Option<(&str, Option<&str>)> {
        match text.split_whitespace().collect::<Vec<_>>()[..] {
            [atomic] => atomic.parse::<Amount>().ok().map(|_| (atomic, None)),
            [whole, name] if name.starts_with(char::is_alphabetic) => Some((whole, Some(name))),
            _ => None,
        }
    }

    fn cap(&self, policy: &Policy) -> Result<Cap, Cause> {
        let refuse = |problem: String| Cause::argument("maxPrice", problem);
        let misshapen = || refuse(format!("must be {FORMS}, not {}", quote(&self.0)));
        let (number, Some(name)) = Self::split(&self.0).ok_or_else(misshapen)? else {
            return Ok(Cap { amount: self.0.parse().ok(), asset: None });
        };
        let asset = policy.allowed_asset(name).ok_or_else(|| {
            let codes: Vec<_> = policy.allowances.iter().map(|it| it.asset.code.as_str()).collect();
            refuse(format!("names {}, and this wallet pays in {}", quote(name), codes.join(", ")))
        })?;
        let amount = Amount::from_whole(number, asset.decimals)
            .map_err(|why| refuse(format!("is no amount of {}: {why}", asset.code)))?;
        Ok(Cap { amount: Some(amount), asset: Some(asset.contract.clone()) })
    }
}

impl JsonSchema for MaxPrice {
    fn schema_name() -> Cow<'static, str> {
        "MaxPrice".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Amount::json_schema(generator)
    }
}
