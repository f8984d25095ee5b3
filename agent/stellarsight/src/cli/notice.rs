//! Refusals and warnings, worded for a person at a shell.

use serde_json::Value;

use super::{
    page::{Page, accent, bad, caution, each, plain, shown},
    terminal,
};

pub(super) fn refusal<'a>(page: &'a mut Page, result: &Value) -> &'a mut Page {
    page.line([bad(shown(&result["code"])), plain(": "), plain(in_flags(&result["reason"]))])
        .blank()
        .line([accent("hint: "), plain(in_flags(&result["hint"]))])
}

/// Reasons name the tools' arguments. A person at a shell typed these instead.
fn in_flags(sentence: &Value) -> String {
    const FLAGS: [(&str, &str); 11] = [
        ("read `money`", "see above whether money moved"),
        ("`maxPrice`", "`--max-price`"),
        ("maxPrice is", "`--max-price` is"),
        ("`timeoutMs`", "`--timeout-ms`"),
        ("`idempotencyKey`", "`--idempotency-key`"),
        ("`paymentId`", "`--payment-id`"),
        ("`params`", "`--param`"),
        ("`method`", "`--method`"),
        ("`limit`", "`--limit`"),
        ("`offset`", "`--offset`"),
        ("`cursor`", "`--cursor`"),
    ];
    FLAGS.iter().fold(shown(sentence), |text, (argument, flag)| text.replace(argument, flag))
}

pub(super) fn warn_of(result: &Value) {
    each(&result["warnings"]).iter().for_each(|warning| warn(&shown(warning)));
}

pub(super) fn warn(warning: &str) {
    terminal::tell(Page::default().line([caution("warning: "), plain(warning)]));
}
