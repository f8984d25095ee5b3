//! Reserving a payment, and recording what happens to it.

use std::{ops::Range, sync::Arc};

use rusqlite::{Connection, OptionalExtension, params};
use stellarsight_core::{
    Cause, Limit, Payment, PaymentId,
    cause::JournalFault,
    payment::{Delivery, Event},
    repeat::REPLAY_WINDOW,
};

use crate::{
    answers::{self, Answer, Found},
    fault::{Fault, Result},
    file::{self, Home, JournalFile},
    journal::Journal,
    queries,
    retention::{AnswerStore, milliseconds},
    row,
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
    /// With [`Event::Answered`], or with [`Event::PartArrived`] where it is not whole.
    Answer(Box<Answer>),
}

/// Bytes of a payment's answer that went to a caller.
#[derive(Clone, Debug)]
pub struct Reading {
    pub range: Range<u64>,
    pub at_ms: i64,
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
    /// It fails if `after` is no longer the purchase's latest payment, if any limit is passed, or if
    /// unread answers leave no room for another.
    pub async fn reserve(
        &self,
        new: Payment,
        credential: Credential,
        after: Option<&Payment>,
        limits: Vec<Limit>,
    ) -> std::result::Result<Payment, NotReserved> {
        let after = after.map(|payment| payment.authorization.nonce);
        let store = Arc::clone(&self.store);
        let reserving = self.run(move |home| {
            let id_floor = home.issued.last();
            let file = home.journal()?;
            let reserved = file.durably(|db| match store.refusal(db, new.created_ms)? {
                Some(full) => Ok(Err(NotReserved::Refused(full))),
                None => reserve(db, &new, &credential, after, &limits, id_floor),
            })?;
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
        let (name, store) = (Name::of(payment), Arc::clone(&self.store));
        let write = move |db: &Connection| {
            let before = name.load(db)?;
            let after = advance(db, &before, &event)?;
            attach(db, &store, (&before, &after), &event, &attachment)?;
            Ok(after)
        };
        self.run(move |home| name.journal(home)?.write(&write)).await
    }

    /// Records events, and what a caller has read, with nobody waiting. This process's later
    /// purchases see them.
    pub fn advance_detached(&self, payment: &Payment, event: Option<Event>, read: Option<Reading>) {
        let (name, store) = (Name::of(payment), Arc::clone(&self.store));
        let write = move |db: &Connection| {
            let mut payment = name.load(db)?;
            if let Some(event) = &event {
                payment = advance(db, &payment, event)?;
            }
            if let Some(Reading { range, at_ms }) = &read {
                // A host may not have got it, and may ask again.
                let is_hosts = matches!(payment.delivery, Delivery::SentToHost { .. });
                let done_ms = at_ms + if is_hosts { milliseconds(REPLAY_WINDOW) } else { 0 };
                if answers::note_read(db, &store, payment.id, range, (*at_ms, done_ms))? {
                    advance(db, &payment, &Event::ReadToEnd)?;
                }
            }
            Ok(())
        };
        self.detach(move |home| name.journal(home)?.write(&write));
    }

    /// Counts a free answer's file among the stored ones, with nobody waiting.
    pub fn keep_free(&self, answer: Answer, at_ms: i64) {
        let store = Arc::clone(&self.store);
        answer.content.keep();
        self.detach(move |home| {
            home.journal()?.write(|db| answers::write(db, &store, None, &answer, at_ms))
        });
    }

    pub async fn credential(
        &self,
        payment: &Payment,
    ) -> std::result::Result<Option<Credential>, Cause> {
        let name = Name::of(payment);
        self.run(move |home| name.journal(home)?.read(|db| credential(db, name))).await
    }

    /// The payment's whole answer, else the best that there is of one.
    pub async fn answer(&self, payment: &Payment) -> std::result::Result<Option<Answer>, Cause> {
        let (name, store) = (Name::of(payment), Arc::clone(&self.store));
        self.run(move |home| {
            let file = name.journal(home)?;
            loop {
                match file.read(|db| answers::read(db, &store, name.load(db)?.id))? {
                    Found::Answer(answer) => return Ok(answer),
                    Found::Overstated { id } => file.write(|db| answers::demote(db, id))?,
                }
            }
        })
        .await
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

    if let Some(label) = &new.label {
        let sql = "UPDATE spending SET code = ?2, decimals = ?3
                   WHERE id = ?1 AND (code IS NOT ?2 OR decimals IS NOT ?3)";
        db.prepare_cached(sql)?.execute(params![spending, label.code, label.decimals])?;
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

fn advance(db: &Connection, before: &Payment, event: &Event) -> Result<Payment> {
    let after = before.apply(event);
    if after != *before {
        row::update(db, before, &after)?;
    }
    if before.is_presentable && !after.is_presentable {
        db.prepare_cached("DELETE FROM credential WHERE payment = ?")?
            .execute([after.id.number()])?;
    }
    Ok(after)
}

fn attach(
    db: &Connection,
    store: &AnswerStore,
    (before, after): (&Payment, &Payment),
    event: &Event,
    attachment: &Attachment,
) -> Result<()> {
    let id = after.id.number();
    match (attachment, event) {
        (Attachment::SignedPayload(payload), _) if after != before => {
            let sql = "UPDATE credential SET payload = ? WHERE payment = ?";
            db.prepare_cached(sql)?.execute(params![payload, id])?;
        }
        (Attachment::Answer(answer), Event::Answered { at_ms } | Event::PartArrived { at_ms })
            if before.answered_ms.is_none() =>
        {
            answers::write(db, store, Some(id), answer, *at_ms)?;
        }
        _ => {}
    }
    Ok(())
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
