//! Sellers' answers, kept so that what was paid for is not lost.

use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, params};
use serde_json::Value;
use stellarsight_x402::Rejection;

use super::{Journal, stages::forget_presentation};
use crate::{Body, PaymentId};

/// How long an answer is kept. Its payment's record stays for good.
pub const ANSWER_AGE_MAX: Duration = Duration::from_secs(7 * 24 * 3600);
/// All stored answers together. Those that reached their caller go first, oldest first.
pub const ANSWER_STORE_BYTES_MAX: i64 = 256 * 1024 * 1024;

/// Each new answer removes up to this many old ones, which keeps pace without a long pause.
const AGED_OUT_AT_ONCE_MAX: usize = 64;

/// What the seller delivered.
#[derive(Clone, Debug)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) body: Body,
    pub(crate) extensions: Option<Value>,
}

pub(crate) struct StoredAnswer {
    pub(crate) answer: Answer,
    pub(crate) age: Duration,
}

impl Journal {
    pub(crate) fn record_answer(&self, id: PaymentId, answer: &Answer) -> Result<(), Rejection> {
        let Answer { status, body, extensions } = answer;
        let now_ms = self.clock.now_ms();
        self.write(|db| {
            make_room(db, body.bytes.len(), now_ms)?;
            let sql =
                "INSERT INTO answer (payment, received_ms, status, content_type, extensions, body)
                       VALUES (?, ?, ?, ?, ?, ?)";
            let extensions = extensions.as_ref().map(Value::to_string);
            let values =
                params![id.0, now_ms, status, body.content_type, extensions, &body.bytes[..]];
            db.prepare_cached(sql)?.execute(values)?;
            db.prepare_cached("UPDATE payment SET delivery = 'answered' WHERE id = ?")?
                .execute([id.0])?;
            forget_presentation(db, id).map(drop)
        })
    }

    pub(crate) fn answer(&self, id: PaymentId) -> Result<Option<StoredAnswer>, Rejection> {
        let now_ms = self.clock.now_ms();
        let stored = self.with(|db| {
            let sql = "SELECT received_ms, status, content_type, extensions, body FROM answer
                       WHERE payment = ?";
            let mut query = db.prepare_cached(sql)?;
            let found = query.query_row([id.0], |row| {
                let body =
                    Body { content_type: row.get(2)?, bytes: row.get::<_, Vec<u8>>(4)?.into() };
                let extensions =
                    row.get::<_, Option<String>>(3)?.and_then(|json| json.parse().ok());
                let answer = Answer { status: row.get(1)?, body, extensions };
                Ok(StoredAnswer { answer, age: age(row.get(0)?, now_ms) })
            });
            found.optional()
        })?;
        Ok(stored.filter(|stored| stored.age <= ANSWER_AGE_MAX))
    }
}

fn age(received_ms: i64, now_ms: i64) -> Duration {
    Duration::from_millis(now_ms.saturating_sub(received_ms).try_into().unwrap_or(0))
}

fn make_room(db: &Connection, bytes: usize, now_ms: i64) -> rusqlite::Result<()> {
    let remove = |id: i64| db.prepare_cached("DELETE FROM answer WHERE payment = ?")?.execute([id]);
    let first = |sql| {
        let mut query = db.prepare_cached(sql)?;
        query.query_row([], |row| Ok((row.get::<_, i64>(0)?, row.get::<_, i64>(1)?))).optional()
    };
    let oldest = || first("SELECT payment, received_ms FROM answer ORDER BY payment LIMIT 1");
    let oldest_handed_over = || {
        first(
            "SELECT answer.payment, received_ms FROM answer CROSS JOIN payment ON id = answer.payment
             WHERE delivery = 'handed-over' ORDER BY answer.payment LIMIT 1",
        )
    };

    for _ in 0..AGED_OUT_AT_ONCE_MAX {
        match oldest()? {
            Some((id, received_ms)) if age(received_ms, now_ms) > ANSWER_AGE_MAX => remove(id)?,
            _ => break,
        };
    }
    let room = ANSWER_STORE_BYTES_MAX.saturating_sub(bytes.try_into().unwrap_or(i64::MAX));
    let mut total = db.prepare_cached("SELECT bytes FROM answer_total")?;
    while total.query_row([], |row| row.get::<_, i64>(0))? > room {
        let Some((id, _)) = oldest_handed_over()?.or(oldest()?) else { break };
        remove(id)?;
    }
    Ok(())
}
