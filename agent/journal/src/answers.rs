//! Sellers' answers, whole or in part, kept so that what was paid for is not lost.

use std::{io, ops::Range, path::Path};

use bytes::Bytes;
use rusqlite::{Connection, OptionalExtension, params};
use stellarsight_core::{PaymentId, cause::JournalFault, payment::UNREAD_KEPT};

use crate::{
    Content,
    fault::{Fault, Result},
    retention::{AnswerStore, milliseconds},
};

/// What the seller sent.
#[derive(Clone)]
pub struct Answer {
    pub status: u16,
    /// One `name: value` on each line.
    pub headers: Vec<u8>,
    /// JSON.
    pub extensions: Option<String>,
    /// The address that the seller gave for it, where it came from a download.
    pub source: Option<String>,
    pub content: Content,
    /// Whether it is the delivery. A part is not, nor is an error or a redirect.
    pub is_whole: bool,
}

/// A row, without its bytes.
struct Stored {
    id: i64,
    file: Option<String>,
    bytes: u64,
    is_whole: bool,
    status: u16,
}

/// Adds an answer, or brings its row up to date. Of a payment's parts, only the best one is owed.
pub(crate) fn write(
    db: &Connection,
    store: &AnswerStore,
    payment: Option<i64>,
    answer: &Answer,
    now_ms: i64,
) -> Result<()> {
    let Answer { status, headers, extensions, source, content, is_whole } = answer;
    let file = content.path().and_then(Path::file_name).map(|name| name.to_string_lossy());
    let inline = file.is_none().then(|| content.in_memory()).flatten();
    if *is_whole && inline.is_none() && content.unflushed() > 0 {
        return Err(Fault(JournalFault::DiskFull));
    }
    let bytes = inline.as_ref().map_or(content.length(), |inline| inline.len() as u64);

    let rank = (*is_whole, *status < 300, *status < 400, bytes);
    let mut is_outranked = false;
    for earlier in all_of(db, store, payment)? {
        if earlier.file.is_some() && earlier.file.as_deref() == file.as_deref() {
            db.prepare_cached("DELETE FROM answer WHERE id = ?")?.execute([earlier.id])?;
        } else if earlier.rank() <= rank && !earlier.is_whole {
            store.remove(db, earlier.id)?;
        } else {
            is_outranked = true;
        }
    }
    store.make_room(db, bytes, now_ms)?;

    // Nobody is owed a free answer, nor a part that has ended short of an earlier one.
    let is_growing = !is_whole && content.is_growing();
    let is_owed = payment.is_some() && (is_growing || !is_outranked);
    let kept_until_ms = now_ms + if is_owed { milliseconds(UNREAD_KEPT) } else { 0 };
    let sql = "INSERT INTO answer (payment, whole, growing, arrived_ms, kept_until_ms, status,
                                   headers, extensions, source, file, bytes)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    let bytes = bytes.cast_signed();
    let id = db.prepare_cached(sql)?.insert(params![
        payment,
        is_whole,
        is_growing,
        now_ms,
        kept_until_ms,
        status,
        headers,
        extensions,
        source,
        file,
        bytes
    ])?;
    if let Some(inline) = inline {
        let sql = "INSERT INTO answer_body VALUES (?, ?)";
        db.prepare_cached(sql)?.execute(params![id, &inline[..]])?;
    }
    Ok(())
}

/// What reading a payment's best answer comes to.
pub(crate) enum Found {
    Answer(Option<Answer>),
    /// The row says more than its file holds: someone took the file, or the power failed.
    Overstated {
        id: i64,
    },
}

pub(crate) fn read(db: &Connection, store: &AnswerStore, payment: PaymentId) -> Result<Found> {
    let Some(stored) = best_of(db, store, payment)? else { return Ok(Found::Answer(None)) };
    let content = match &stored.file {
        Some(name) => match Content::open(store.path_of(name), store.threading) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Content::default(),
            opened => opened?,
        },
        None => {
            let mut query = db.prepare_cached("SELECT data FROM answer_body WHERE answer = ?")?;
            let data: Option<Vec<u8>> =
                query.query_row([stored.id], |row| row.get(0)).optional()?;
            let lost = || Fault::damaged(format!("the answer of {payment} has no body"));
            Bytes::from(data.ok_or_else(lost)?).into()
        }
    };
    if stored.is_whole && content.length() != stored.bytes {
        return Ok(Found::Overstated { id: stored.id });
    }
    let sql = "SELECT headers, extensions, source FROM answer WHERE id = ?";
    let (headers, extensions, source) =
        db.prepare_cached(sql)?.query_row([stored.id], |row| row.try_into())?;
    let Stored { status, is_whole, .. } = stored;
    Ok(Found::Answer(Some(Answer { status, headers, extensions, source, content, is_whole })))
}

/// What is left of an [overstated](Found::Overstated) answer is a part.
pub(crate) fn demote(db: &Connection, id: i64) -> Result<()> {
    db.prepare_cached("UPDATE answer SET whole = 0, kept_until_ms = 0 WHERE id = ?")?
        .execute([id])?;
    Ok(())
}

/// Notes that a caller has these bytes, and says whether it now has them all. Until then the answer
/// is kept for a day more, and afterwards until `done_ms`.
pub(crate) fn note_read(
    db: &Connection,
    store: &AnswerStore,
    payment: PaymentId,
    range: &Range<u64>,
    (now_ms, done_ms): (i64, i64),
) -> Result<bool> {
    let Some(stored) = best_of(db, store, payment)? else { return Ok(false) };
    let sql = "UPDATE answer
               SET read_to = now.read_to,
                   kept_until_ms = iif(now.read_to >= ?4 AND NOT growing, ?6, ?5)
               FROM (SELECT iif(?2 <= read_to, max(read_to, ?3), read_to) AS read_to
                     FROM answer WHERE id = ?1) AS now
               WHERE id = ?1 RETURNING read_to >= ?4 AND NOT growing";
    let [start, end, bytes] = [range.start, range.end, stored.bytes].map(u64::cast_signed);
    let values = [stored.id, start, end, bytes, now_ms + milliseconds(UNREAD_KEPT), done_ms];
    Ok(db.prepare_cached(sql)?.query_row(values, |row| row.get(0))?)
}

fn best_of(db: &Connection, store: &AnswerStore, payment: PaymentId) -> Result<Option<Stored>> {
    Ok(all_of(db, store, Some(payment.number()))?.into_iter().max_by_key(Stored::rank))
}

/// Oldest first.
fn all_of(db: &Connection, store: &AnswerStore, payment: Option<i64>) -> Result<Vec<Stored>> {
    let sql = "SELECT id, file, bytes, whole, status FROM answer WHERE payment = ? ORDER BY id";
    let mut query = db.prepare_cached(sql)?;
    let mut rows = query.query([payment])?;
    let mut all = Vec::new();
    while let Some(row) = rows.next()? {
        let (id, file, bytes, is_whole, status): (_, Option<String>, i64, bool, _) =
            row.try_into()?;
        // A part goes on growing after its row is written.
        let on_disk = |name| store.path_of(name).metadata().map_or(0, |file| file.len());
        let bytes = file.as_deref().filter(|_| !is_whole).map_or(bytes.unsigned_abs(), on_disk);
        all.push(Stored { id, file, bytes, is_whole, status });
    }
    Ok(all)
}

impl Stored {
    /// The whole answer, else the longest part, else a download's address, else an error.
    fn rank(&self) -> (bool, bool, bool, u64) {
        (self.is_whole, self.status < 300, self.status < 400, self.bytes)
    }
}
