//! Reserving a payment, and recording what happens to it.

use rusqlite::{Connection, OptionalExtension, params};
use stellarsight_core::{Cause, Limit, Payment, PaymentId, cause::JournalFault, payment::Event};

use crate::{
    answers::{self, Answer},
    fault::{Fault, Result},
    file::{self, Home, JournalFile},
    journal::Journal,
    queries, row,
    spending::{self, Account},
};

/// What it takes to present a payment, the first time or again. Once signed it is a secret.
#[derive(Clone, PartialEq, Eq)]
pub struct Credential {
    /// Where the challenge came from.
    pub url: String,
    pub method: String,
    /// Whether the payment travels in HTTP headers.
    pub in_headers: bool,
    /// The x402 `PaymentPayload`.
    pub payload: String,
}

/// What is stored together with an event.
#[derive(Clone)]
pub enum Attachment {
    None,
    /// With [`Event::Signed`], so that a repeat sends the very same bytes.
    SignedPayload(String),
    /// With [`Event::Answered`].
    Answer(Answer),
}

/// Why a reservation was not made.
#[derive(Debug, PartialEq, Eq)]
pub enum NotReserved {
    /// Another call has reserved for this purchase since the caller looked.
    Superseded,
    /// A limit is passed, or the journal cannot be used.
    Refused(Cause),
}

impl Journal {
    /// Records a new payment, in one transaction that is on the disk when this returns.
    ///
    /// It fails if `after` is no longer the purchase's latest payment, or if any limit is passed.
    pub async fn reserve(
        &self,
        new: Payment,
        credential: Credential,
        after: Option<&Payment>,
        limits: Vec<Limit>,
    ) -> std::result::Result<Payment, NotReserved> {
        let after = after.map(|payment| payment.authorization.nonce);
        let reserving = self.run(move |home| {
            let id_floor = home.issued.last();
            let file = home.journal()?;
            let reserved =
                file.durably(|db| reserve(db, &new, &credential, after, &limits, id_floor))?;
            if let Ok(payment) = &reserved {
                // The payment is recorded either way; the mark only helps to notice damage.
                let _ = file.mark(payment.id.number());
                home.issued.add(payment);
            }
            Ok(reserved)
        });
        reserving.await.map_err(NotReserved::Refused)?
    }

    /// Applies an event to the payment as the journal has it now, and returns the result.
    ///
    /// It fails if the row is no longer this payment, as after the journal was moved away.
    pub async fn advance(
        &self,
        payment: &Payment,
        event: Event,
        attachment: Attachment,
    ) -> std::result::Result<Payment, Cause> {
        let name = Name::of(payment);
        self.run(move |home| advance(home, name, &event, &attachment)).await
    }

    /// [`advance`](Self::advance) with nobody waiting. This process's later purchases see the event.
    pub fn advance_detached(&self, payment: &Payment, event: Event) {
        let name = Name::of(payment);
        self.detach(move |home| advance(home, name, &event, &Attachment::None).map(drop));
    }

    pub async fn credential(
        &self,
        payment: &Payment,
    ) -> std::result::Result<Option<Credential>, Cause> {
        let name = Name::of(payment);
        self.run(move |home| name.journal(home)?.read(|db| credential(db, name))).await
    }

    pub async fn answer(&self, payment: &Payment) -> std::result::Result<Option<Answer>, Cause> {
        let name = Name::of(payment);
        let read = move |db: &Connection| answers::read(db, name.load(db)?.id);
        self.run(move |home| name.journal(home)?.read(read)).await
    }
}

/// An id is unique only within one journal, so a payment is known by its nonce too.
#[derive(Clone, Copy)]
struct Name {
    id: PaymentId,
    nonce: i64,
}

impl Name {
    fn of(payment: &Payment) -> Self {
        Self { id: payment.id, nonce: payment.authorization.nonce }
    }

    fn journal(self, home: &mut Home) -> Result<&JournalFile> {
        home.existing_journal()?.ok_or(Fault(JournalFault::Replaced))
    }

    fn load(self, db: &Connection) -> Result<Payment> {
        let found = queries::by_id(db, self.id)?;
        let found = found.filter(|payment| payment.authorization.nonce == self.nonce);
        found.ok_or(Fault(JournalFault::Replaced))
    }
}

fn reserve(
    db: &Connection,
    new: &Payment,
    credential: &Credential,
    after: Option<i64>,
    limits: &[Limit],
    id_floor: i64,
) -> Result<std::result::Result<Payment, NotReserved>> {
    let latest = queries::latest(db, &new.purchase)?;
    if latest.map(|payment| payment.authorization.nonce) != after {
        return Ok(Err(NotReserved::Superseded));
    }
    let account = Account::of(&new.authorization);
    let ledger_ms = new.anchor.close_ms.unwrap_or(new.created_ms);
    let spending = spending::roll_to(db, &account, ledger_ms)?;
    for limit in limits {
        let spent = spending::counted(db, &account, limit.kind, Some(ledger_ms))?;
        if let Err(excess) = limit.admits(new.charge(), spent) {
            return Ok(Err(NotReserved::Refused(excess.into())));
        }
    }

    let id = PaymentId::new(file::last_id(db)?.max(id_floor) + 1);
    let payment = Payment { id, ..new.clone() };
    row::insert(db, &payment, spending)?;
    let Credential { url, method, in_headers, payload } = credential;
    let sql = "INSERT INTO credential (payment, url, method, in_headers, payload)
               VALUES (?, ?, ?, ?, ?)";
    db.prepare_cached(sql)?.execute(params![id.number(), url, method, in_headers, payload])?;
    Ok(Ok(payment))
}

fn advance(home: &mut Home, name: Name, event: &Event, attachment: &Attachment) -> Result<Payment> {
    name.journal(home)?.write(|db| {
        let before = name.load(db)?;
        let after = before.apply(event);
        if after == before {
            return Ok(after);
        }
        row::update(db, &before, &after)?;
        let id = after.id.number();
        match (attachment, after.answered_ms) {
            (Attachment::SignedPayload(payload), _) => {
                let sql = "UPDATE credential SET payload = ? WHERE payment = ?";
                db.prepare_cached(sql)?.execute(params![payload, id])?;
            }
            (Attachment::Answer(answer), Some(at_ms)) => answers::write(db, id, answer, at_ms)?,
            _ => {}
        }
        if before.is_presentable && !after.is_presentable {
            db.prepare_cached("DELETE FROM credential WHERE payment = ?")?.execute([id])?;
        }
        Ok(after)
    })
}

fn credential(db: &Connection, name: Name) -> Result<Option<Credential>> {
    let id = name.load(db)?.id.number();
    let sql = "SELECT url, method, in_headers, payload FROM credential WHERE payment = ?";
    let mut query = db.prepare_cached(sql)?;
    let found = query.query_row([id], |row| {
        let (url, method) = (row.get(0)?, row.get(1)?);
        Ok(Credential { url, method, in_headers: row.get(2)?, payload: row.get(3)? })
    });
    Ok(found.optional()?)
}
