//! What a placeholder stands for at this point of the story.

use http::HeaderValue;
use serde_json::Value;
use stellarsight_stub_wire::header::encode;

use super::Runner;
use crate::scenario::template::follow;

impl Runner<'_> {
    /// `n` is the number of the call within its burst.
    pub(super) fn lookup(&self, name: &str, n: u32) -> Result<Value, String> {
        let recorder = self.world.recorder();
        let keys: Vec<&str> = name.split('.').collect();
        let value = match keys[..] {
            ["n"] => Some(n.into()),
            ["ledger"] => Some(self.world.chain().height().into()),
            ["tx", which] => recorder.read(|history| {
                nth(&history.transfers, which).map(|(_, transfer)| transfer.hash.clone().into())
            }),
            ["signed", which, "header"] => {
                self.payment_header(which).and_then(|header| Some(header.to_str().ok()?.into()))
            }
            ["signed", which, ref path @ ..] => {
                let terms = recorder.read(|history| {
                    nth(&history.signatures(), which).map(|(_, terms)| terms.view())
                });
                terms.and_then(|terms| follow(&terms, path).cloned())
            }
            [result, ref path @ ..] if self.saved.contains_key(result) => {
                // An earlier step that went wrong is a failure, not a mistake in the file.
                let found = follow(&self.saved[result], path).cloned();
                found.or((!self.mismatches.is_empty()).then_some(Value::Null))
            }
            _ => return self.world.lookup(name),
        };
        value.ok_or_else(|| format!("`{{{name}}}` has no value at this point"))
    }

    /// The nth payment that an agent sent, as the value of `PAYMENT-SIGNATURE`.
    pub(super) fn payment_header(&self, which: &str) -> Option<HeaderValue> {
        let payment = self
            .world
            .recorder()
            .read(|history| nth(&history.signatures(), which)?.0.request.payment());
        payment.map(|payment| encode(&payment))
    }
}

/// Counting from 1, or `last`.
fn nth<'a, T>(items: &'a [T], which: &str) -> Option<&'a T> {
    if which == "last" {
        items.last()
    } else {
        items.get(which.parse::<usize>().ok()?.checked_sub(1)?)
    }
}
