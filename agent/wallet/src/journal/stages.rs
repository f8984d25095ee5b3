//! What happens to a payment after its reservation.

use rusqlite::{Connection, OptionalExtension, params};
use serde_json::Value;
use stellarsight_x402::{Code, Rejection};

use super::{Journal, Payment, State, payment::parsed, queries::by_id};
use crate::{PaymentId, seller::Target};

/// What it takes to present a payment, the first time or again.
#[derive(Clone)]
pub(crate) struct Presentation {
    pub(crate) target: Target,
    /// The x402 `PaymentPayload`.
    pub(crate) payload: Value,
}

/// The last time that a presentation brought no answer.
pub(crate) struct Refusal {
    /// Counts up, so that a waiting call can tell a new refusal from an old one.
    pub(crate) number: i64,
    pub(crate) rejection: Rejection,
    pub(crate) status: u16,
}

/// What was learned of a payment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// This transaction consumed the nonce.
    MovedIn(String),
    /// The nonce is consumed. `traceable`: the transaction may yet be found.
    Moved {
        traceable: bool,
    },
    /// It never left this process, or it is proven expired and unused.
    Released,
    Untraceable,
}

impl Presentation {
    /// The signed envelope in base64, once there is one.
    pub(crate) fn envelope(&self) -> Option<&str> {
        self.payload["payload"]["transaction"].as_str().filter(|envelope| !envelope.is_empty())
    }

    pub(crate) fn set_envelope(&mut self, envelope: String) {
        if let Some(slot) = self.payload.pointer_mut("/payload/transaction") {
            *slot = envelope.into();
        }
    }

    pub(super) fn insert(&self, db: &Connection, id: PaymentId) -> rusqlite::Result<usize> {
        let Target { url, method, in_headers } = &self.target;
        let sql = "INSERT INTO presentation (payment, url, method, headers, payload)
                   VALUES (?, ?, ?, ?, ?)";
        let values =
            params![id.0, url.as_str(), method.as_str(), in_headers, self.payload.to_string()];
        db.prepare_cached(sql)?.execute(values)
    }
}

impl Journal {
    pub(crate) fn presentation(&self, id: PaymentId) -> Result<Option<Presentation>, Rejection> {
        self.with(|db| {
            let sql = "SELECT url, method, headers, payload FROM presentation WHERE payment = ?";
            let mut query = db.prepare_cached(sql)?;
            let found = query.query_row([id.0], |row| {
                let (url, method) = (parsed(row, 0)?, parsed(row, 1)?);
                let target = Target { url, method, in_headers: row.get(2)? };
                Ok(Presentation { target, payload: parsed(row, 3)? })
            });
            found.optional()
        })
    }

    /// Keeps the signed payload, so that a repeat sends the very same bytes.
    pub(crate) fn record_signed(
        &self,
        id: PaymentId,
        signed: &Presentation,
    ) -> Result<(), Rejection> {
        self.with(|db| {
            let sql = "UPDATE presentation SET payload = ? WHERE payment = ?";
            db.prepare_cached(sql)?.execute(params![signed.payload.to_string(), id.0]).map(drop)
        })
    }

    pub(crate) fn record_refusal(
        &self,
        id: PaymentId,
        Rejection { code, reason }: &Rejection,
        status: u16,
    ) -> Result<(), Rejection> {
        self.with(|db| {
            let sql =
                "UPDATE presentation SET refusals = refusals + 1, code = ?, reason = ?, status = ?
                       WHERE payment = ?";
            db.prepare_cached(sql)?.execute(params![code.as_str(), reason, status, id.0]).map(drop)
        })
    }

    pub(crate) fn last_refusal(&self, id: PaymentId) -> Result<Option<Refusal>, Rejection> {
        self.with(|db| {
            let sql = "SELECT refusals, code, reason, status FROM presentation
                       WHERE payment = ? AND refusals > 0";
            let mut query = db.prepare_cached(sql)?;
            let found = query.query_row([id.0], |row| {
                let code = Code::parse(row.get_ref(1)?.as_str()?).unwrap_or(Code::SettleFailed);
                let rejection = code.because(row.get::<_, String>(2)?);
                Ok(Refusal { number: row.get(0)?, rejection, status: row.get(3)? })
            });
            found.optional()
        })
    }

    /// Records a verdict, and returns the payment as it then stands.
    ///
    /// Processes reconcile side by side, so a verdict only ever adds knowledge: proof that money
    /// moved overrides anything, and nothing overrides it.
    pub(crate) fn decide(&self, id: PaymentId, verdict: &Verdict) -> Result<Payment, Rejection> {
        let (state, tx_hash, tracing) = match verdict {
            Verdict::MovedIn(hash) => (State::Moved, Some(hash), false),
            Verdict::Moved { traceable } => (State::Moved, None, *traceable),
            Verdict::Released => (State::Released, None, false),
            Verdict::Untraceable => (State::Untraceable, None, false),
        };
        self.write(|db| {
            let sql = "UPDATE payment SET state = ?2, tx_hash = ?3, tracing = ?4,
                           decided_ms = iif(state = ?2, decided_ms, ?5),
                           spent_ms = iif(?2 = 'moved', min(spent_ms, max(created_ms, ?5)), spent_ms)
                       WHERE id = ?1 AND (state = 'open' OR ?2 = 'moved' AND tx_hash IS NULL)";
            let values = params![id.0, <&str>::from(state), tx_hash, tracing, self.clock.now_ms()];
            db.prepare_cached(sql)?.execute(values)?;
            let payment = by_id(db, id)?;
            if matches!(payment.state, State::Released | State::Untraceable) {
                forget_presentation(db, id)?;
            }
            Ok(payment)
        })
    }

    pub(crate) fn record_handed_over(&self, id: PaymentId) -> Result<(), Rejection> {
        self.with(|db| {
            let sql = "UPDATE payment SET delivery = 'handed-over' WHERE id = ?";
            db.prepare_cached(sql)?.execute([id.0]).map(drop)
        })
    }
}

pub(super) fn forget_presentation(db: &Connection, id: PaymentId) -> rusqlite::Result<usize> {
    db.prepare_cached("DELETE FROM presentation WHERE payment = ?")?.execute([id.0])
}
