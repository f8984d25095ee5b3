//! The report: one page, with no script and nothing to fetch.
//!
//! maud escapes every value, and the page's own policy forbids scripts and requests besides.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{Grade, Mark, Scorecard, diagram::diagram};
use crate::report::printable;

const STYLE: &str = include_str!("report.css");

/// The scorecard, with each story's exchange as a sequence diagram.
pub fn html(scorecard: &Scorecard) -> String {
    let payer = printable(&scorecard.payer);
    let numbered = || (1..).zip(&scorecard.grades);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "x402 scorecard: " (payer) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                header {
                    p.kicker { "x402 on Stellar · stellarsight-sim " (env!("CARGO_PKG_VERSION")) }
                    h1 { (payer) }
                    p.total { (scorecard.total()) }
                    nav {
                        @for (number, grade) in numbered() {
                            @let label = format!("{}: {}", printable(&grade.name), grade.mark());
                            a.(grade.mark()) href={ "#story-" (number) } title=(label) aria-label=(label) {}
                        }
                    }
                    p.legend {
                        "Judged from the wire and the ledger alone. "
                        code { "auth#1" } " is a signed authorization and " code { "tx#1" } " a transaction. "
                        span.fault { "Orange" } " marks a fault that the story injects, and "
                        span.rule { "red" } " the request that breaks an invariant."
                    }
                }
                main {
                    @for mark in [Mark::Failed, Mark::Unsupported, Mark::Passed] {
                        @if scorecard.count(mark) > 0 { h2 { (mark) } }
                        @for (number, grade) in numbered().filter(|(_, grade)| grade.mark() == mark) {
                            (story(number, grade))
                        }
                    }
                }
            }
        }
    };
    page.into_string()
}

fn story(number: usize, grade: &Grade) -> Markup {
    let mark = grade.mark();
    html! {
        details.(mark) id={ "story-" (number) } open[mark == Mark::Failed] {
            summary {
                span.mark { (mark) }
                span.name { (printable(&grade.name)) }
                span.about { (printable(&grade.record.about.replace('\n', " "))) }
            }
            @if mark != Mark::Passed {
                ul.reasons { @for reason in grade.reasons() { li { (reason) } } }
            }
            (diagram(&grade.record))
        }
    }
}
