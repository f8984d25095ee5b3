//! Keys and signatures where they must not be.

use base64::{Engine, engine::general_purpose::STANDARD};

use super::{Rule, Violation, evidence::Evidence, request::Request};
use crate::{record::Exchange, scenario::party};

/// No encoding of a 64-byte signature is shorter, so other text is not searched.
const TRACE_CHARS_MIN: usize = 80;

pub(super) fn audit(evidence: &Evidence) -> Vec<Violation> {
    let (history, secret) = (evidence.history, &evidence.names.secret);
    let traces: Vec<_> =
        evidence.signatures.iter().flat_map(|signed| traces(&signed.terms.signature)).collect();
    let find = |text: &str| {
        if text.contains(secret) {
            return Some("the payer's key");
        }
        let runs = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '+' && c != '/');
        let mut runs = runs.filter(|run| run.len() >= TRACE_CHARS_MIN);
        runs.any(|run| traces.iter().any(|trace| run.contains(trace))).then_some("a signed payment")
    };
    let leak = |what: &str, place: &str, step, exchange| Violation {
        rule: Rule::NoLeak,
        detail: format!("{what} appears in {place}"),
        step,
        exchange,
    };

    let mut violations = Vec::new();
    for call in &history.calls {
        let outputs =
            call.answer.result.iter().chain(&call.answer.events).chain(&call.answer.questions);
        let found = outputs.into_iter().find_map(|output| find(&output.to_string()));
        violations
            .extend(found.map(|what| leak(what, "a call's output", Some(call.step.clone()), None)));
    }
    violations.extend(
        history.logs.iter().filter_map(|log| find(log)).map(|what| leak(what, "a log", None, None)),
    );
    let with_headers = history.calls.iter().filter(|call| !call.input["headers"].is_null());
    let with_headers: Vec<_> = with_headers.filter_map(|call| Request::of(call, None)).collect();
    for (position, exchange) in
        history.wire.iter().enumerate().filter(|(_, exchange)| exchange.from == party::AGENT)
    {
        let headers = exchange.request.headers.values().map(|value| value.as_bytes());
        let mut parts = headers.chain([exchange.url.as_str().as_bytes(), &exchange.request.body]);
        if parts.any(|part| String::from_utf8_lossy(part).contains(secret)) {
            violations.push(leak("the payer's key", "a request", None, Some(position)));
        }
        if is_astray(&with_headers, exchange) {
            violations.push(leak(
                "a caller's header",
                "a request to another origin",
                None,
                Some(position),
            ));
        }
    }
    violations
}

/// Whether it has a header that callers gave, and none of them for its origin.
fn is_astray(requests: &[Request], exchange: &Exchange) -> bool {
    exchange.request.headers.iter().any(|(name, value)| {
        let gives_it =
            |it: &&Request| it.headers.get(name.as_str()).is_some_and(|own| own == value);
        let mut givers = requests.iter().filter(gives_it).peekable();
        givers.peek().is_some() && givers.all(|it| it.origin() != exchange.url.origin())
    })
}

/// A signature in hex, inside an envelope's base64, and inside a header, which is base64 twice.
fn traces(signature: &[u8]) -> impl Iterator<Item = String> {
    let in_envelope = within_base64(signature);
    let in_header = in_envelope.clone().map(|trace| within_base64(trace.as_bytes()));
    let traces = in_envelope
        .into_iter()
        .chain(in_header.into_iter().flatten())
        .chain([hex::encode(signature)]);
    traces.filter(|trace| trace.len() >= TRACE_CHARS_MIN)
}

/// How bytes look inside longer base64, at each of the three alignments.
fn within_base64(bytes: &[u8]) -> [String; 3] {
    [0, 1, 2].map(|skipped| {
        let rest = bytes.get(skipped..).unwrap_or_default();
        STANDARD.encode(&rest[..rest.len() / 3 * 3])
    })
}
