//! The one registry of rejection codes.

use std::fmt;

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

macro_rules! registry {
    ($($variant:ident = $name:literal, $meaning:literal, $hint:literal;)*) => {
        /// Why an operation was refused.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, JsonSchema)]
        #[schemars(with = "String", description = "")]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = $meaning] $variant,)*
        }

        impl Code {
            pub const ALL: &'static [Self] = &[$(Self::$variant,)*];

            /// The wire form, such as `STELLARSIGHT_TIMEOUT`.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => concat!("STELLARSIGHT_", $name),)* }
            }

            pub fn meaning(self) -> &'static str {
                match self { $(Self::$variant => $meaning,)* }
            }

            /// The usual next step.
            pub fn hint(self) -> &'static str {
                match self { $(Self::$variant => $hint,)* }
            }
        }
    };
}

registry! {
    ConfigMissing = "CONFIG_MISSING",
        "The key or another setting is absent or invalid",
        "correct the setting named in the reason; `stellarsight doctor` checks them all";
    BadRequest = "BAD_REQUEST",
        "An argument is missing or malformed",
        "correct the argument named in the reason";
    IndexUnreachable = "INDEX_UNREACHABLE",
        "No Bazaar could be reached",
        "set `INDEX_URL` to a running Bazaar, such as the one of `stellarsight-sim up`";
    IndexError = "INDEX_ERROR",
        "The Bazaar answered with an error, or with no catalogue",
        "try again later; `stellarsight doctor` tells whether `INDEX_URL` names a Bazaar";
    NoResults = "NO_RESULTS",
        "No listing fits the query and its filters",
        "call `stellarsight_browse` without filters to see what is listed";
    NotFound = "NOT_FOUND",
        "Nothing is known under that id",
        "take the id from a fresh result";
    ResourceUnreachable = "RESOURCE_UNREACHABLE",
        "The connection to the seller failed or broke",
        "repeat the call once the seller is up: a repeat does not pay twice";
    ChallengeMalformed = "402_MALFORMED",
        "The seller's 402 holds no readable x402 offer",
        "pick another resource";
    UnsupportedNetwork = "UNSUPPORTED_NETWORK",
        "The offer or the RPC is for a network or scheme that this wallet does not use",
        "use a resource and an RPC of the network in `STELLAR_NETWORK`";
    PriceExceedsBudget = "PRICE_EXCEEDS_BUDGET",
        "The price is above `maxPrice`, the per-call ceiling or what is left of the daily budget",
        "pick a cheaper resource; only the operator can raise the limit named in the reason";
    SignFailed = "SIGN_FAILED",
        "The authorization could not be built, signed or simulated",
        "`stellarsight doctor` checks the RPC and the account";
    InsufficientBalance = "INSUFFICIENT_BALANCE",
        "The payer has too little of the asset, or no usable trustline for it",
        "`stellarsight wallet balance` shows what the wallet holds and how to add to it";
    ReplayRejected = "REPLAY_REJECTED",
        "The authorization was already used, and the seller does not deliver for it again",
        "if the answer is worth paying for again, pass a new `idempotencyKey`";
    AuthExpired = "AUTH_EXPIRED",
        "The authorization passed its last ledger unused",
        "repeat the call: it signs afresh";
    SettleFailed = "SETTLE_FAILED",
        "The seller or its facilitator refused the payment for another reason",
        "repeat the call: a repeat does not pay twice";
    UpstreamError = "UPSTREAM_ERROR",
        "The seller answered with an error, a redirect or more than the size limit",
        "correct the request after a 4xx, and repeat it later after a 5xx";
    Timeout = "TIMEOUT",
        "The seller or the Bazaar took too long",
        "repeat the call, perhaps with a longer timeout: a repeat does not pay twice";
    PolicyRefused = "POLICY_REFUSED",
        "The operator's policy does not allow this asset, payee, file or unencrypted seller",
        "pick another resource; only the operator can change the setting named in the reason";
    DestinationRefused = "DESTINATION_REFUSED",
        "The URL leads to a loopback or private address that is not allowed",
        "the operator can add the origin to `STELLARSIGHT_ALLOW_ORIGINS`";
    OfferChanged = "OFFER_CHANGED",
        "The live offer differs from the listing or the approval in payee, asset or price",
        "look at the live offer with a dry run before paying it by URL";
    PayeeCannotReceive = "PAYEE_CANNOT_RECEIVE",
        "The seller's account cannot take the asset",
        "only the seller can mend this; pick another resource";
    ApprovalRequired = "APPROVAL_REQUIRED",
        "The price needs a person's approval, and nobody can be asked",
        "have a person run `stellarsight pay` in a terminal";
    ApprovalDeclined = "APPROVAL_DECLINED",
        "The person did not approve the payment",
        "do not repeat the call unless the person asks for it";
    JournalUnavailable = "JOURNAL_UNAVAILABLE",
        "The payment journal cannot be read or written, so payments are stopped",
        "mend the cause in the reason; deleting the journal forgets what was spent";
    Cancelled = "CANCELLED",
        "The caller cancelled the call",
        "repeat the call if it is still wanted: a repeat does not pay twice";
}

impl Code {
    /// The code with this wire form.
    pub fn parse(text: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| code.as_str() == text)
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}
