//! One payment, and the events that the tables are written in.

use stellarsight_core::{
    Amount, Authorization, Credentials, Key, Network, Payment, Purchase, Scheme,
    chain::Anchor,
    payment::{Channel, Event, Refusal, Untraceable},
    verdict::Verdict,
};

pub(crate) const SECOND: i64 = 1000;
pub(crate) const MINUTE: i64 = 60 * SECOND;
pub(crate) const DAY: i64 = 24 * 60 * MINUTE;
/// The payment is reserved at this time by the machine's clock,
pub(crate) const NOW: i64 = 1000 * DAY;
/// when this ledger is the latest, closed at this time,
pub(crate) const ANCHOR: u32 = 1000;
pub(crate) const CLOSED: i64 = 900 * DAY;
/// and it lasts until this one.
pub(crate) const EXPIRY: u32 = ANCHOR + 10;

pub(crate) const SIGNED: Event = Event::Signed;
pub(crate) const ANSWERED: Event = Event::Answered { at_ms: NOW };
pub(crate) const RECEIVED: Event = Event::HandedOver { channel: Channel::Direct, at_ms: NOW };
pub(crate) const SENT_TO_HOST: Event = Event::HandedOver { channel: Channel::Mcp, at_ms: NOW };
pub(crate) const REPORTED: Event = Event::Reported { at_ms: NOW };
pub(crate) const USED: Event = Event::Ledger(Verdict::Used);
pub(crate) const LIVE: Event = Event::Ledger(Verdict::Live);
pub(crate) const LAPSED: Event = Event::Ledger(Verdict::Lapsed);
pub(crate) const FORGOTTEN: Event = Event::Ledger(Verdict::Untraceable(Untraceable::Forgotten));
pub(crate) const ELSEWHERE: Event = Event::Ledger(Verdict::Untraceable(Untraceable::OtherChain));

pub(crate) fn settled_in(hash: &str) -> Event {
    Event::Ledger(Verdict::Settled { hash: hash.into(), close_ms: Some(CLOSED + 5 * SECOND) })
}

pub(crate) fn refusal() -> Refusal {
    Refusal { code: "CODE".into(), reason: "No.".into(), status: 500 }
}

pub(crate) fn refused() -> Event {
    Event::Refused(refusal())
}

pub(crate) fn plain() -> Purchase {
    Purchase { agent: "local".into(), request: [1; 16], as_sent: [1; 16], key: None, alias: None }
}

pub(crate) fn keyed() -> Purchase {
    Purchase { key: Some(Key { digest: [2; 16], renews: false }), ..plain() }
}

pub(crate) fn reserved() -> Payment {
    let authorization = Authorization {
        network: Network::Testnet,
        scheme: Scheme::Exact,
        credentials: Credentials::Address,
        payer: "payer".into(),
        pay_to: "payee".into(),
        asset: "token".into(),
        amount: Amount::new(7),
        nonce: 42,
        expiration_ledger: EXPIRY,
    };
    let anchor = Anchor { ledger: ANCHOR, close_ms: Some(CLOSED) };
    Payment::reserved(
        plain(),
        ("GET".into(), "https://a.example".into()),
        authorization,
        anchor,
        NOW,
    )
}

pub(crate) fn after(events: &[Event]) -> Payment {
    events.iter().fold(reserved(), |payment, event| payment.apply(event))
}
