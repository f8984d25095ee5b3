//! A payment: one stored value, and what each event does to it.
//!
//! What became of the money and what became of the answer are separate facts:
//!
//! ```text
//! Funds      Reserved ──signed──► Out ──────────────► Settled
//!               │                  ├─ lapsed unused ─► Released
//!               └──── abandoned ───┼─────────────────► Released
//!                                  └─ no proof left ─► Untraceable
//!
//! Delivery   None ──► Refused ──► Stored ──────────────────► Received  (the library, the command line)
//!                                     ├────► PartlyRead ────────┘
//!                                     └────► SentToHost                (MCP, which has no receipt)
//! ```
//!
//! Several processes work on one payment, in no fixed order. So an event only ever adds knowledge,
//! and one that comes too late changes nothing.

use std::{fmt, str::FromStr, time::Duration};

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use crate::{
    Amount, Asset, Authorization, Cause, Digest, Offer, Pace, Purchase,
    authorization::LEDGER_SECONDS_MAX,
    chain::Anchor,
    text,
    verdict::{Trace, Verdict},
};

/// How long an answer is kept. Its payment's record stays for good.
pub const ANSWER_AGE_MAX: Duration = Duration::from_secs(7 * 24 * 3600);
/// For this long, an answer that its caller has yet to read makes no way for another.
pub const UNREAD_KEPT: Duration = Duration::from_secs(24 * 3600);

/// A payment's id in the journal, such as `pay_12`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, JsonSchema)]
#[schemars(with = "String", description = "")]
pub struct PaymentId(i64);

/// One authorization, from before it is signed until its money and its answer are accounted for.
///
/// Times are Unix milliseconds by the machine's clock, except where they are the ledger's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Payment {
    pub id: PaymentId,
    /// Counts the events that changed it.
    pub version: u32,
    pub purchase: Purchase,
    pub method: String,
    /// The resource as a listing names it: its URL, with `#name` for a tool.
    pub url: String,
    pub authorization: Authorization,
    /// What the operator called the token, who may since have dropped it from the policy.
    pub label: Option<Asset>,
    pub anchor: Anchor,
    pub created_ms: i64,
    /// The latest that it can have landed, by the ledger's time. Budgets count it from then.
    pub spent_ms: i64,
    pub funds: Funds,
    pub delivery: Delivery,
    /// Whether the journal still has what it takes to present it to the seller.
    pub is_presentable: bool,
    /// When the whole answer that the journal holds arrived.
    pub answered_ms: Option<i64>,
    /// When a caller was first told that it cost money, or may have, and brought nothing.
    pub reported_ms: Option<i64>,
}

/// What became of the money.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Funds {
    /// It counts against the limits, and no signature is known to have left the wallet.
    Reserved,
    /// The seller may have the signature, so only the ledger can decide.
    Out,
    Settled {
        amount: Amount,
        trace: Trace,
    },
    /// It never left the wallet, or it is proven expired and unused.
    Released,
    /// The RPC cannot say. It counts as spent.
    Untraceable(Untraceable),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Untraceable {
    /// The RPC has forgotten the ledgers that would tell.
    Forgotten,
    /// The RPC serves another chain with the same passphrase. The first one may come back.
    OtherChain,
}

/// How far the seller's answer has come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Delivery {
    None,
    /// The last attempt brought no whole answer. `version` is the payment's when that was recorded.
    Refused {
        refusal: Refusal,
        version: u32,
    },
    /// The seller delivered, and no caller has the answer yet.
    Stored,
    /// A caller got its first page at this time, and has yet to get the last.
    PartlyRead {
        at_ms: i64,
    },
    /// First written to an MCP host at this time. The host may have given up without a word.
    SentToHost {
        at_ms: i64,
    },
    Received,
}

/// What a failed attempt told its caller, kept for the calls that waited on it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub code: String,
    pub reason: String,
    pub status: u16,
}

/// How a result gets to its caller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Channel {
    /// A result that is handed over has arrived, as a return value or flushed output has.
    #[default]
    Direct,
    /// MCP has no receipt, so a result that was sent may still have reached nobody.
    Mcp,
}

/// Something that happened to a payment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// Recorded before the signature goes to the seller.
    Signed,
    /// The call that reserved it gave up before that.
    Abandoned,
    Refused(Refusal),
    Answered {
        at_ms: i64,
    },
    /// Some of an answer came. That counts as having delivered nothing.
    PartArrived {
        at_ms: i64,
    },
    /// A page of the answer went to a caller who gives receipts, and there is more.
    PageHandedOver {
        at_ms: i64,
    },
    /// Its caller has now had every page.
    ReadToEnd,
    /// The answer went to a caller.
    HandedOver {
        channel: Channel,
        at_ms: i64,
    },
    /// A caller was told that it [is a loss](Payment::is_loss).
    Reported {
        at_ms: i64,
    },
    /// A call under this alias turned out to be the same purchase.
    Aliased(Digest),
    Ledger(Verdict),
}

impl Payment {
    /// A new reservation. The journal gives it its id.
    pub fn reserved(
        purchase: Purchase,
        (method, url): (String, String),
        authorization: Authorization,
        anchor: Anchor,
        now_ms: i64,
    ) -> Self {
        let mut payment = Self {
            id: PaymentId(0),
            version: 0,
            purchase,
            method,
            url,
            authorization,
            label: None,
            anchor,
            created_ms: now_ms,
            spent_ms: anchor.close_ms.unwrap_or(now_ms),
            funds: Funds::Reserved,
            delivery: Delivery::None,
            is_presentable: true,
            answered_ms: None,
            reported_ms: None,
        };
        payment.spent_ms = payment.spent_ms.saturating_add(payment.lifetime_ms());
        payment
    }

    /// A new reservation on a ledger that may be slower than usual, so that it can land later.
    pub fn at_pace(mut self, pace: Pace) -> Self {
        let anchored_ms = self.anchor.close_ms.unwrap_or(self.created_ms);
        self.spent_ms = anchored_ms.saturating_add(pace.longest_ms(self.lifetime_ledgers()));
        self
    }

    /// The payment after `event`, with the next version if that changed anything.
    pub fn apply(&self, event: &Event) -> Self {
        let mut next = self.clone();
        match event {
            Event::Signed if self.funds == Funds::Reserved => next.funds = Funds::Out,
            Event::Abandoned if self.funds == Funds::Reserved => next.funds = Funds::Released,
            Event::Refused(refusal) if !self.delivery.is_answered() => {
                next.delivery =
                    Delivery::Refused { refusal: refusal.clone(), version: self.version + 1 };
            }
            Event::Answered { at_ms } if self.answered_ms.is_none() => {
                if !self.delivery.is_answered() {
                    next.delivery = Delivery::Stored;
                }
                (next.answered_ms, next.reported_ms) = (Some(*at_ms), None);
            }
            Event::HandedOver { channel, at_ms } => {
                next.delivery = match (&self.delivery, channel) {
                    // The host may still be without it, whoever else has it by now.
                    (Delivery::SentToHost { .. }, _) => return next,
                    (_, Channel::Mcp) => Delivery::SentToHost { at_ms: *at_ms },
                    (_, Channel::Direct) => Delivery::Received,
                };
            }
            Event::PageHandedOver { at_ms } if !self.delivery.is_given_out() => {
                next.delivery = Delivery::PartlyRead { at_ms: *at_ms };
            }
            Event::ReadToEnd if matches!(self.delivery, Delivery::PartlyRead { .. }) => {
                next.delivery = Delivery::Received;
            }
            Event::Reported { at_ms } if self.is_loss(*at_ms) => {
                next.reported_ms.get_or_insert(*at_ms);
            }
            Event::Aliased(alias) => next.purchase.alias = self.purchase.alias.or(Some(*alias)),
            Event::Ledger(verdict) => next.learn(verdict),
            _ => {}
        }
        next.is_presentable &= next.is_worth_presenting(self);
        next.version += u32::from(next != *self);
        next
    }

    /// Proof that money moved overrides anything, and nothing overrides it.
    fn learn(&mut self, verdict: &Verdict) {
        let amount = self.authorization.amount;
        let funds = match (&self.funds, verdict) {
            (Funds::Settled { trace: Trace::Found(_), .. }, _) => return,
            (_, Verdict::Settled { hash, close_ms }) => {
                self.spent_ms = close_ms.unwrap_or(self.spent_ms);
                Funds::Settled { amount, trace: Trace::Found(hash.clone()) }
            }
            (Funds::Settled { .. }, Verdict::Used | Verdict::Live) => return,
            (Funds::Settled { .. }, _) => Funds::Settled { amount, trace: Trace::Lost },
            (_, Verdict::Used) => Funds::Settled { amount, trace: Trace::Sought },
            (Funds::Released | Funds::Untraceable(Untraceable::Forgotten), _) => return,
            (Funds::Reserved, Verdict::Live) => return,
            (_, Verdict::Live) => Funds::Out,
            (_, Verdict::Lapsed) => Funds::Released,
            (_, Verdict::Untraceable(why)) => Funds::Untraceable(*why),
        };
        // A caller who was told one thing has yet to be told the other.
        if std::mem::discriminant(&funds) != std::mem::discriminant(&self.funds) {
            self.reported_ms = None;
        }
        self.funds = funds;
    }

    /// A signed payment is a secret, so it is kept no longer than it can bring an answer.
    fn is_worth_presenting(&self, before: &Self) -> bool {
        let has_delivered = self.answered_ms.is_some() || self.delivery == Delivery::Received;
        let was_never_signed = before.funds == Funds::Reserved
            && matches!(self.funds, Funds::Settled { .. } | Funds::Untraceable(_));
        !(has_delivered || was_never_signed || self.funds == Funds::Released)
    }

    /// What counts against the limits.
    pub fn charge(&self) -> Amount {
        match self.funds {
            Funds::Released => Amount::ZERO,
            Funds::Settled { amount, .. } => amount,
            Funds::Reserved | Funds::Out | Funds::Untraceable(_) => self.authorization.amount,
        }
    }

    /// Whether a ledger may still tell us its fate or its transaction.
    pub fn is_traced(&self) -> bool {
        matches!(
            self.funds,
            Funds::Reserved
                | Funds::Out
                | Funds::Settled { trace: Trace::Sought, .. }
                | Funds::Untraceable(Untraceable::OtherChain)
        )
    }

    pub fn is_settled(&self) -> bool {
        matches!(self.funds, Funds::Settled { .. })
    }

    pub fn tx_hash(&self) -> Option<&str> {
        match &self.funds {
            Funds::Settled { trace: Trace::Found(hash), .. } => Some(hash),
            _ => None,
        }
    }

    /// How old the stored answer is, while there is one to give.
    pub fn answer_age(&self, now_ms: i64) -> Option<Duration> {
        Some(elapsed(self.answered_ms?, now_ms)).filter(|age| *age <= ANSWER_AGE_MAX)
    }

    /// Whether it cost money, or may have for all that anyone will learn, with no answer to give.
    pub fn is_loss(&self, now_ms: i64) -> bool {
        matches!(self.funds, Funds::Settled { .. } | Funds::Untraceable(_))
            && self.answer_age(now_ms).is_none()
    }

    /// For how many ledgers it was signed.
    pub fn lifetime_ledgers(&self) -> u32 {
        self.authorization.expiration_ledger.saturating_sub(self.anchor.ledger)
    }

    pub(crate) fn lifetime_ms(&self) -> i64 {
        let usual = i64::from(self.lifetime_ledgers()) * i64::from(LEDGER_SECONDS_MAX) * 1000;
        let reserved = self.anchor.close_ms.map(|closed| self.spent_ms.saturating_sub(closed));
        usual.max(reserved.unwrap_or(0))
    }

    /// The offer that it pays.
    pub fn offer(&self) -> Offer {
        let Authorization { scheme, amount, asset, pay_to, .. } = self.authorization.clone();
        Offer::new(scheme, amount, &asset, &pay_to, elapsed(0, self.lifetime_ms()))
    }
}

impl Delivery {
    /// Whether the seller delivered.
    pub fn is_answered(&self) -> bool {
        !matches!(self, Self::None | Self::Refused { .. })
    }

    /// Whether the answer, or a page of it, went to a caller.
    pub fn is_given_out(&self) -> bool {
        matches!(self, Self::PartlyRead { .. } | Self::SentToHost { .. } | Self::Received)
    }
}

/// Zero where the clock was set back.
pub(crate) fn elapsed(since_ms: i64, now_ms: i64) -> Duration {
    Duration::from_millis(now_ms.saturating_sub(since_ms).try_into().unwrap_or(0))
}

impl PaymentId {
    pub const fn new(number: i64) -> Self {
        Self(number)
    }

    pub const fn number(self) -> i64 {
        self.0
    }
}

impl fmt::Display for PaymentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "pay_{}", self.0)
    }
}

impl FromStr for PaymentId {
    type Err = Cause;

    fn from_str(id: &str) -> Result<Self, Cause> {
        let number = id.strip_prefix("pay_").and_then(|number| number.parse().ok());
        number.map(Self).ok_or_else(|| {
            let id = text::quote(id);
            Cause::argument("paymentId", format!("is {id}, not an id such as \"pay_12\""))
        })
    }
}

impl Serialize for PaymentId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
