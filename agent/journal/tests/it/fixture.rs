//! A journal in a fresh folder, with a daily budget of 100 units.

use std::{
    path::PathBuf,
    sync::atomic::{AtomicI64, Ordering},
};

use rusqlite::Connection;
use stellarsight_core::{
    Amount, Asset, Authorization, Cause, Credentials, Limit, LimitKind, Network, Payment, Purchase,
    Scheme, cause::JournalFault, chain::Anchor, payment::Event, verdict::Verdict,
};
use stellarsight_journal::{
    Account, Answer, Attachment, Credential, JOURNAL_FILE, Journal, NotReserved, Threading,
};
use tempfile::TempDir;

pub(crate) const DAY: i64 = 86_400_000;
pub(crate) const NOW: i64 = 1000 * DAY;
/// Ten ledgers of at most six seconds.
pub(crate) const LIFETIME: i64 = 60_000;
pub(crate) const STORE_BYTES: u64 = 1000;
const HEADERS: &[u8] = b"content-type: a/b\n";
pub(crate) const PAYER: &str = "GA5ZSEJYB37JRC5AVCIA5MOP4RHTM335X2KGX3IHOJAPP5RE34K4KZVN";
pub(crate) const PAYEE: &str = "GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5";

pub(crate) struct Fixture {
    pub journal: Journal,
    pub home: TempDir,
}

pub(crate) fn usdc() -> Asset {
    Asset::well_known(Network::Testnet, "USDC").unwrap()
}

pub(crate) fn purchase(number: i64) -> Purchase {
    let request = i128::from(number).to_be_bytes();
    Purchase { agent: "local".into(), request, as_sent: request, key: None, alias: None }
}

/// A purchase of its own, reserved when the latest ledger closed at `ledger_ms`.
pub(crate) fn new_payment(amount: u64, ledger_ms: i64) -> Payment {
    static NONCE: AtomicI64 = AtomicI64::new(1000);
    let nonce = NONCE.fetch_add(1, Ordering::Relaxed);
    let authorization = Authorization {
        network: Network::Testnet,
        scheme: Scheme::Exact,
        credentials: Credentials::AddressV2,
        payer: PAYER.into(),
        pay_to: PAYEE.into(),
        asset: usdc().contract,
        amount: Amount::new(amount),
        nonce,
        expiration_ledger: 1010,
    };
    let resource = ("GET".into(), "https://seller.example/fx".into());
    let anchor = Anchor { ledger: 1000, close_ms: Some(ledger_ms) };
    Payment::reserved(purchase(nonce), resource, authorization, anchor, NOW)
}

pub(crate) fn credential() -> Credential {
    let (url, method) = ("https://seller.example/v2/fx".into(), "POST".into());
    Credential { url, method, in_headers: true, payload: "unsigned".into() }
}

pub(crate) fn pattern(bytes: usize) -> Vec<u8> {
    (0..=250).cycle().take(bytes).collect()
}

pub(crate) fn answer(bytes: usize) -> Box<Answer> {
    Box::new(Answer {
        status: 201,
        headers: HEADERS.into(),
        extensions: Some("{}".into()),
        source: None,
        content: bytes::Bytes::from(pattern(bytes)).into(),
        is_whole: true,
    })
}

pub(crate) fn settled(hash: &str, close_ms: i64) -> Event {
    Event::Ledger(Verdict::Settled { hash: hash.into(), close_ms: Some(close_ms) })
}

#[track_caller]
pub(crate) fn fault<T>(failed: Result<T, Cause>) -> JournalFault {
    match failed {
        Err(Cause::Journal { fault, .. }) => fault,
        other => panic!("no fault of the journal: {:?}", other.err()),
    }
}

impl Fixture {
    pub(crate) fn new() -> Self {
        let home = TempDir::new().unwrap();
        Self { journal: Journal::new(home.path().into(), Threading::Inline, STORE_BYTES), home }
    }

    /// Another process on the same folder.
    pub(crate) fn other(&self, threading: Threading) -> Journal {
        Journal::new(self.home.path().into(), threading, STORE_BYTES)
    }

    pub(crate) fn restart(&mut self) {
        self.journal = self.other(Threading::Inline);
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.home.path().join(JOURNAL_FILE)
    }

    pub(crate) fn sql(&self, sql: &str) -> Connection {
        let db = Connection::open(self.path()).unwrap();
        db.execute_batch(sql).unwrap();
        db
    }

    pub(crate) async fn reserve_after(
        &self,
        new: Payment,
        after: Option<&Payment>,
    ) -> Result<Payment, NotReserved> {
        let limit = Limit { kind: LimitKind::PerDay, asset: usdc(), max: Amount::new(100) };
        self.journal.reserve(new, credential(), after, vec![limit]).await
    }

    pub(crate) async fn try_reserve(&self, amount: u64, ledger_ms: i64) -> Result<Payment, Cause> {
        match self.reserve_after(new_payment(amount, ledger_ms), None).await {
            Err(NotReserved::Refused(cause)) => Err(cause),
            reserved => Ok(reserved.unwrap()),
        }
    }

    pub(crate) async fn reserve(&self, amount: u64) -> Payment {
        self.try_reserve(amount, NOW).await.unwrap()
    }

    pub(crate) async fn advance(&self, payment: &Payment, event: Event) -> Payment {
        self.journal.advance(payment, event, Attachment::None).await.unwrap()
    }

    pub(crate) async fn store(&self, payment: &Payment, bytes: usize, at_ms: i64) -> Payment {
        let attachment = Attachment::Answer(answer(bytes));
        self.journal.advance(payment, Event::Answered { at_ms }, attachment).await.unwrap()
    }

    /// Whether the payment's answer is whole, and its bytes. The rest is as [`answer`] has it.
    pub(crate) async fn stored(&self, payment: &Payment) -> Option<(bool, Vec<u8>)> {
        let it = self.journal.answer(payment).await.unwrap()?;
        assert_eq!(
            (it.status, &it.headers[..], it.extensions.as_deref()),
            (201, HEADERS, Some("{}"))
        );
        Some((it.is_whole, it.content.read(0, usize::MAX).await.unwrap().into()))
    }

    /// What counts against the budget, and how much of that is undecided.
    pub(crate) async fn spending(&self, ledger_ms: Option<i64>) -> (i128, i128) {
        let account =
            Account { network: Network::Testnet, payer: PAYER.into(), asset: usdc().contract };
        let spending =
            self.journal.spending(account.clone(), LimitKind::PerDay, ledger_ms).await.unwrap();
        assert_eq!(
            self.journal.counted(account, LimitKind::PerDay, ledger_ms).await,
            Ok(spending.counted)
        );
        (spending.counted.atomic(), spending.pending.atomic())
    }
}
