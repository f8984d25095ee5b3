//! Sellers' answers, kept so that what was paid for is not lost.

use bytes::Bytes;
use rusqlite::{Connection, OptionalExtension, params};
use stellarsight_core::{PaymentId, payment::ANSWER_AGE_MAX};

use crate::fault::{Fault, Result};

/// All stored answers together. Those that reached their caller go first, oldest first.
pub const ANSWER_STORE_BYTES_MAX: i64 = 256 * 1024 * 1024;

/// SQLite holds a value whole while it writes it.
const CHUNK_BYTES: usize = 256 * 1024;
/// Each new answer removes up to this many old ones, which keeps pace without a long pause.
const AGED_OUT_AT_ONCE_MAX: usize = 64;

/// What the seller delivered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    pub status: u16,
    pub content_type: Option<String>,
    /// JSON.
    pub extensions: Option<String>,
    pub body: Bytes,
}

pub(crate) fn write(db: &Connection, payment: i64, answer: &Answer, now_ms: i64) -> Result<()> {
    let Answer { status, content_type, extensions, body } = answer;
    let bytes = i64::try_from(body.len()).map_err(Fault::other)?;
    remove_aged(db, now_ms)?;
    make_room(db, bytes)?;
    let sql = "INSERT INTO answer (payment, arrived_ms, status, content_type, extensions, bytes)
               VALUES (?, ?, ?, ?, ?, ?)";
    let values = params![payment, now_ms, status, content_type, extensions, bytes];
    db.prepare_cached(sql)?.execute(values)?;
    let mut insert = db.prepare_cached("INSERT INTO answer_chunk VALUES (?, ?, ?)")?;
    for (start, chunk) in (0..bytes).step_by(CHUNK_BYTES).zip(body.chunks(CHUNK_BYTES)) {
        insert.execute(params![payment, start, chunk])?;
    }
    Ok(())
}

pub(crate) fn read(db: &Connection, payment: PaymentId) -> Result<Option<Answer>> {
    let sql = "SELECT status, content_type, extensions, bytes FROM answer WHERE payment = ?";
    let mut query = db.prepare_cached(sql)?;
    let head = query.query_row([payment.number()], |row| row.try_into()).optional()?;
    let Some((status, content_type, extensions, bytes)) = head else { return Ok(None) };

    let mut body = Vec::new();
    let mut query =
        db.prepare_cached("SELECT data FROM answer_chunk WHERE payment = ? ORDER BY start")?;
    let mut chunks = query.query([payment.number()])?;
    while let Some(chunk) = chunks.next()? {
        body.extend_from_slice(chunk.get_ref(0)?.as_blob().map_err(rusqlite::Error::from)?);
    }
    if i64::try_from(body.len()) != Ok(bytes) {
        return Err(Fault::damaged(format!("the answer of {payment} is not whole")));
    }
    Ok(Some(Answer { status, content_type, extensions, body: body.into() }))
}

fn remove_aged(db: &Connection, now_ms: i64) -> Result<()> {
    let kept_since_ms = now_ms - i64::try_from(ANSWER_AGE_MAX.as_millis()).map_err(Fault::other)?;
    let sql =
        "DELETE FROM answer WHERE payment = (SELECT min(payment) FROM answer) AND arrived_ms < ?";
    for _ in 0..AGED_OUT_AT_ONCE_MAX {
        if db.prepare_cached(sql)?.execute([kept_since_ms])? == 0 {
            break;
        }
    }
    Ok(())
}

/// An answer that went to an MCP host may yet be asked for again, so it outlasts a received one.
fn make_room(db: &Connection, bytes: i64) -> Result<()> {
    let mut total = db.prepare_cached("SELECT answer_bytes FROM journal")?;
    let sql = "DELETE FROM answer WHERE payment = (
                   SELECT answer.payment FROM answer CROSS JOIN payment ON id = answer.payment
                   WHERE ?1 IS NULL OR delivery = ?1 ORDER BY answer.payment LIMIT 1)";
    for delivery in [Some("received"), Some("sent-to-host"), None] {
        while total.query_row([], |row| row.get::<_, i64>(0))? > ANSWER_STORE_BYTES_MAX - bytes {
            if db.prepare_cached(sql)?.execute([delivery])? == 0 {
                break;
            }
        }
    }
    Ok(())
}
