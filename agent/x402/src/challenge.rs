//! The seller's 402.

use std::collections::HashSet;

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, value::RawValue};
use stellarsight_core::{
    Network, Offer,
    cause::{ChallengeFault, OfferFault},
    text,
};

use crate::{RawObject, Version, header, read_offer};

/// The protocol's own bound on `accepts`.
pub const OFFERS_MAX: usize = 1024;
/// Room for that many offers. A challenge is parsed whole, echoed in the payment and journaled.
const BODY_BYTES_MAX: usize = 512 * 1024;

/// A `PaymentRequired` object. Its parts stay untouched JSON, because sellers compare the echo.
#[derive(Clone, Debug)]
pub struct Challenge {
    pub(crate) version: Version,
    pub(crate) accepts: Vec<Box<RawValue>>,
    pub(crate) resource: Option<Box<RawValue>>,
    pub(crate) extensions: Option<Box<RawValue>>,
}

impl Challenge {
    /// Reads the `PAYMENT-REQUIRED` header, or else the body.
    pub fn read(header: Option<&[u8]>, body: &[u8]) -> Result<Self, ChallengeFault> {
        let in_body = || {
            if body.len() > BODY_BYTES_MAX {
                return Some(Err(ChallengeFault::TooLarge { bytes_max: BODY_BYTES_MAX }));
            }
            let object = serde_json::from_slice::<RawObject>(body).ok()?;
            object.contains_key("accepts").then(|| Self::from_object(object))
        };
        match header.and_then(header::decode).map(Self::from_object) {
            Some(Ok(challenge)) => Ok(challenge),
            Some(Err(fault)) => in_body().and_then(Result::ok).ok_or(fault),
            None => {
                in_body().unwrap_or(Err(ChallengeFault::Absent { has_header: header.is_some() }))
            }
        }
    }

    /// Whether a JSON text means to be a challenge, sound or not.
    pub fn is_attempted_by(json: &str) -> bool {
        #[derive(Deserialize)]
        struct Marks {
            #[serde(rename = "x402Version")]
            _version: IgnoredAny,
            #[serde(rename = "accepts")]
            _accepts: IgnoredAny,
        }
        json.trim_start().starts_with('{') && serde_json::from_str::<Marks>(json).is_ok()
    }

    fn from_object(mut object: RawObject) -> Result<Self, ChallengeFault> {
        let version = match object.get("x402Version").map(|raw| tree(raw)).unwrap_or_default() {
            version if version == 1 => Version::V1,
            version if version == 2 => Version::V2,
            other => return Err(ChallengeFault::Version { found: text::quote_value(&other) }),
        };
        let accepts = object.get("accepts").and_then(|raw| serde_json::from_str(raw.get()).ok());
        let accepts: Vec<_> = accepts.unwrap_or_default();
        match accepts.len() {
            0 => return Err(ChallengeFault::NoOffers),
            1..=OFFERS_MAX => {}
            count => return Err(ChallengeFault::TooManyOffers { count, max: OFFERS_MAX }),
        }
        let mut part = |key| object.swap_remove(key).filter(|raw| raw.get().starts_with('{'));
        Ok(Self { version, accepts, resource: part("resource"), extensions: part("extensions") })
    }

    /// Each entry of `accepts` in order: an offer, or why it cannot be paid on `network`.
    pub fn offers(&self, network: Network) -> impl Iterator<Item = Result<Offer, OfferFault>> {
        let behind_sign_in = self.behind_sign_in();
        (0..).zip(&self.accepts).map(move |(index, entry)| {
            let offer = read_offer(&tree(entry), self.version, network)?;
            if behind_sign_in.contains(&index) { Err(OfferFault::NeedsSignIn) } else { Ok(offer) }
        })
    }

    /// The entries of `accepts`, as they came.
    pub fn accepts(&self) -> &[Box<RawValue>] {
        &self.accepts
    }

    /// The `resource` object, as it came. Its URL is only the seller's claim.
    pub fn resource(&self) -> Option<&RawValue> {
        self.resource.as_deref()
    }

    /// The `extensions` object, as it came.
    pub fn extensions(&self) -> Option<&RawValue> {
        self.extensions.as_deref()
    }

    /// The places in `accepts` that the `auth-hints` extension ties to a sign-in.
    fn behind_sign_in(&self) -> HashSet<u64> {
        let extensions: Option<RawObject> =
            self.extensions().and_then(|raw| serde_json::from_str(raw.get()).ok());
        let hints = extensions.and_then(|all| Some(tree(all.get("auth-hints")?)));
        let hints = hints.unwrap_or_default();
        let mut indexes = HashSet::new();
        for requirement in hints["info"]["authRequirements"].as_array().into_iter().flatten() {
            let listed = requirement["acceptIndexes"].as_array().into_iter().flatten();
            indexes.extend(listed.filter_map(Value::as_u64));
        }
        indexes
    }
}

/// `null` for JSON that no tree can hold.
pub(crate) fn tree(raw: &RawValue) -> Value {
    serde_json::from_str(raw.get()).unwrap_or_default()
}
