//! The `payment-identifier` extension: a buyer who lost an answer gets it again for nothing.

use std::sync::Arc;

use http::StatusCode;
use indexmap::IndexMap;
use serde_json::{Value, json};
use stellarsight_stub_wire::PaymentPayload;
use tokio::sync::Mutex;

use crate::{
    challenge::JSON_SCHEMA,
    reply::Reply,
    route::Identifier,
    sale::{Outcome, Sale},
};

pub(crate) const EXTENSION: &str = "payment-identifier";
const ID_BYTES_MIN: usize = 16;
const ID_BYTES_MAX: usize = 128;
/// The oldest answer is forgotten past this many.
const ANSWERS_MAX: usize = 1000;

pub(crate) fn declaration(identifier: Identifier) -> Value {
    json!({
        "info": { "required": identifier == Identifier::Required },
        "schema": {
            "$schema": JSON_SCHEMA,
            "type": "object",
            "properties": {
                "required": { "type": "boolean" },
                "id": { "type": "string", "minLength": ID_BYTES_MIN, "maxLength": ID_BYTES_MAX },
            },
            "required": ["required"],
        },
    })
}

/// A sale that was paid for, and what it answered.
struct Sold {
    payment: PaymentPayload,
    request: Value,
    outcome: Outcome,
}

/// Sales by identifier. Each is locked while it runs, so that a repeat waits for its answer.
#[derive(Default)]
pub(crate) struct Answers(IndexMap<String, Arc<Mutex<Option<Sold>>>>);

impl Answers {
    fn slot(&mut self, id: &str) -> Arc<Mutex<Option<Sold>>> {
        let slot = self.0.entry(id.to_owned()).or_default().clone();
        if self.0.len() > ANSWERS_MAX {
            self.0.shift_remove_index(0);
        }
        slot
    }
}

impl Sale {
    /// Takes a payment, unless its identifier shows that this sale has been made already.
    pub(crate) async fn once_per_identifier(&self, payment: PaymentPayload) -> Outcome {
        let refuse = |status, cause| Outcome::Answered(Reply::error(status, cause), None);
        let echo = payment.extensions.as_ref().and_then(|echoed| echoed.get(EXTENSION));
        let id = match (self.route.identifier, echo.and_then(|echo| echo["info"].get("id"))) {
            (None, _) | (Some(Identifier::Optional), None) => return self.take(payment).await,
            (Some(_), Some(Value::String(id))) if is_id(id) => id,
            (Some(_), _) => {
                let cause = "payment-identifier needs an id of 16 to 128 letters, digits, _ or -";
                return refuse(StatusCode::BAD_REQUEST, cause);
            }
        };
        let slot = self.seller.books().answers.slot(id);
        let mut slot = slot.lock().await;
        if let Some(sold) = &*slot {
            if sold.payment == payment && sold.request == self.call.echo {
                return sold.outcome.clone();
            }
            return refuse(
                StatusCode::CONFLICT,
                "this payment-identifier belongs to another payment",
            );
        }
        let outcome = self.take(payment.clone()).await;
        if matches!(outcome, Outcome::Answered(_, Some(_))) {
            *slot =
                Some(Sold { payment, request: self.call.echo.clone(), outcome: outcome.clone() });
        }
        outcome
    }
}

fn is_id(id: &str) -> bool {
    (ID_BYTES_MIN..=ID_BYTES_MAX).contains(&id.len())
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}
