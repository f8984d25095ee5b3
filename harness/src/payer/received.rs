//! Lets an MCP host stand for a caller whose receipt of an answer is known.
//!
//! Over MCP the agent cannot know that an answer arrived, so it replays it to the same call. A
//! caller who has that answer and calls again means to buy again.

use serde_json::Value;

/// The paid answers that a run's hosts have been sent, by any agent.
#[derive(Clone, Default)]
pub(super) struct Received(Vec<Paid>);

#[derive(Clone)]
struct Paid {
    payment_id: Value,
    /// Ids start again in a fresh journal, and this tells such payments apart.
    tx_hash: Value,
    /// Whether its step stood for a caller who gives no receipt.
    mcp: bool,
}

impl Received {
    pub(super) fn note(&mut self, input: &Value, result: &Value, mcp: bool) {
        // A caller who gives receipts has a cut answer only with its last page.
        let is_whole = result["truncated"] != true;
        let ends_purchase = if has(input, "paymentId") {
            is_whole && has(input, "offset")
        } else {
            is_whole || mcp
        };
        if result["ok"] == true && result["paymentId"].is_string() && ends_purchase {
            let (payment_id, tx_hash) = (result["paymentId"].clone(), result["txHash"].clone());
            self.0.push(Paid { payment_id, tx_hash, mcp });
        }
    }

    /// The input that buys anew, where `result` replays an answer that would have ended its
    /// purchase had the steps without `mcp` given their receipts.
    pub(super) fn buy_again(&self, input: &Value, result: &Value, mcp: bool) -> Option<Value> {
        let is_replay = result["ok"] == true && result["repeat"] == true;
        if !is_replay || has(input, "idempotencyKey") || has(input, "paymentId") {
            return None;
        }
        self.0.iter().find(|paid| {
            paid.payment_id == result["paymentId"]
                && (paid.tx_hash.is_null() || paid.tx_hash == result["txHash"])
                && !(paid.mcp && mcp)
        })?;
        let mut again = input.clone();
        again["idempotencyKey"] = result["buyAgain"].as_str()?.into();
        Some(again)
    }
}

fn has(input: &Value, argument: &str) -> bool {
    !input[argument].is_null() && input[argument] != ""
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_plain_replay_of_a_received_answer_is_bought_again() {
        let plain = json!({"url": "u"});
        let replay = |id: &str, hash: &str| json!({"ok": true, "repeat": true, "paymentId": id, "txHash": hash, "buyAgain": "k"});
        let mut received = Received::default();
        received.note(&plain, &replay("pay_1", "a"), true);

        let again = received.buy_again(&plain, &replay("pay_1", "a"), false);
        assert_eq!(again, Some(json!({"url": "u", "idempotencyKey": "k"})));
        for (input, result, mcp) in [
            (&plain, replay("pay_1", "a"), true),
            (&plain, replay("pay_2", "b"), false),
            (&plain, replay("pay_1", "b"), false),
            (&json!({"url": "u", "idempotencyKey": "order-1"}), replay("pay_1", "a"), false),
        ] {
            assert_eq!(received.buy_again(input, &result, mcp), None, "{input} {result}");
        }
    }
}
