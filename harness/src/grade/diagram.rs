//! A run as a sequence diagram: a CSS grid with a lane for each party and a row for each event.

use indexmap::IndexSet;
use maud::{Markup, html};

use super::reply::Reply;
use crate::{
    audit::Violation,
    record::{Call, Exchange, Moment, Outcome, Played, Record},
    report::{Aliases, Caption, cut, heading, is_shown, printable, transfer_line},
    scenario::{party, template::plain},
};

/// The usual lanes, in the order that keeps most arrows between neighbours.
const LANES: [&str; 4] = [party::RPC, party::AGENT, party::SELLER, party::FACILITATOR];
const NOTE_CHARS_MAX: usize = 240;
/// A payer that hammers could make a page of any length. Broken rules are drawn past this too.
const EXCHANGES_MAX: usize = 200;

enum Row<'a> {
    Step(&'a Played),
    Arrow(Arrow<'a>),
    /// Uneventful calls of the RPC in a row, by method.
    Rpc(Vec<String>),
    Note {
        lane: &'a str,
        class: &'a str,
        text: String,
    },
}

struct Arrow<'a> {
    from: &'a str,
    to: &'a str,
    label: String,
    class: &'a str,
    faults: Vec<String>,
    broken: Vec<&'a Violation>,
}

struct Diagram<'a> {
    record: &'a Record,
    aliases: Aliases<'a>,
    lanes: IndexSet<&'a str>,
}

pub(super) fn diagram(record: &Record) -> Markup {
    let mut lanes = IndexSet::from(LANES);
    lanes.extend(record.history.wire.iter().flat_map(|exchange| [&*exchange.from, &*exchange.to]));
    let diagram = Diagram { record, aliases: Aliases::of(record), lanes };
    let left_out = record.history.wire.len().saturating_sub(EXCHANGES_MAX);
    html! {
        .scroll { .diagram style={ "--lanes:" (diagram.lanes.len()) } {
            @for lane in &diagram.lanes {
                .lane { span { (title(lane)) } }
            }
            @for row in diagram.rows() { (diagram.draw(&row)) }
            @if left_out > 0 { .step { (left_out) " further requests are not drawn" } }
        } }
    }
}

fn title(lane: &str) -> String {
    match lane {
        party::AGENT => "payer".to_owned(),
        party::RPC => "RPC and ledger".to_owned(),
        other => printable(other),
    }
}

impl<'a> Diagram<'a> {
    fn rows(&self) -> Vec<Row<'a>> {
        let history = &self.record.history;
        let mut events: Vec<(Moment, Row)> = Vec::new();
        let acts = history.steps.iter().filter(|played| played.step.action_key() != "expect");
        events.extend(acts.map(|played| (played.started, Row::Step(played))));
        for (position, exchange) in history.wire.iter().enumerate().filter(|(_, it)| is_shown(it)) {
            events.extend(self.arrows(position, exchange));
        }
        events.extend(history.transfers.iter().map(|(at, transfer)| {
            let text = transfer_line(transfer, &self.aliases).replacen("ledger: ", "", 1);
            (*at, Row::Note { lane: party::RPC, class: "transfer", text })
        }));
        events
            .extend(history.calls.iter().filter_map(|call| Some((call.ended?, self.ending(call)))));
        events.sort_by_key(|(moment, _)| moment.order);

        let mut rows = Vec::new();
        for (_, row) in events {
            match (rows.last_mut(), row) {
                (Some(Row::Rpc(methods)), Row::Rpc(more)) => methods.extend(more),
                (_, row) => rows.push(row),
            }
        }
        rows
    }

    fn arrows(&self, position: usize, exchange: &'a Exchange) -> Vec<(Moment, Row<'a>)> {
        let Caption { request, reply } = Caption::of(exchange, &self.aliases);
        let violations = self.record.violations.iter();
        let broken: Vec<_> = violations.filter(|it| it.exchange == Some(position)).collect();
        let faults: Vec<_> = exchange.notable_faults().map(ToString::to_string).collect();
        let (from, to) = (&*exchange.from, &*exchange.to);
        if broken.is_empty() && position >= EXCHANGES_MAX {
            return Vec::new();
        }
        if (from, to, &*reply) == (party::AGENT, party::RPC, "200")
            && faults.is_empty()
            && broken.is_empty()
        {
            return vec![(exchange.sent, Row::Rpc(vec![request]))];
        }
        let class = match (broken.is_empty(), &exchange.authorization) {
            (false, _) => "broken",
            (true, Some(_)) => "paid",
            (true, None) => "",
        };
        let out = Arrow { from, to, label: request, class, faults: Vec::new(), broken };
        let back = exchange.outcome.as_ref().map(|(at, outcome)| {
            let class = if matches!(outcome, Outcome::Reply(_)) { "reply" } else { "reply lost" };
            (*at, Arrow { from: to, to: from, label: reply, class, faults, broken: Vec::new() })
        });
        [(exchange.sent, out)]
            .into_iter()
            .chain(back)
            .map(|(at, arrow)| (at, Row::Arrow(arrow)))
            .collect()
    }

    fn ending(&self, call: &Call) -> Row<'a> {
        let text = match Reply::of(call) {
            Reply::Given { success: true, .. } => "reports success".to_owned(),
            Reply::Given { error, .. } if error.is_null() => "reports failure".to_owned(),
            Reply::Given { error, .. } => format!("reports failure: {}", plain(error)),
            Reply::Unsupported(why) => format!("does not support {why}"),
            Reply::Missing(cause) | Reply::NotStarted(cause) => cause,
        };
        Row::Note {
            lane: party::AGENT,
            class: "ending",
            text: cut(&self.aliases.apply(&text), NOTE_CHARS_MAX),
        }
    }

    /// Each lane is two columns wide, so its lifeline is the grid line between them.
    fn lifeline(&self, lane: &str) -> usize {
        2 * self.lanes.get_index_of(lane).unwrap_or(0) + 2
    }

    fn between(&self, one: &str, other: &str) -> String {
        let (one, other) = (self.lifeline(one), self.lifeline(other));
        format!("grid-column:{}/{}", one.min(other), one.max(other))
    }

    fn draw(&self, row: &Row) -> Markup {
        let body = match row {
            Row::Step(played) => return html! { .step { (printable(&heading(played))) } },
            Row::Rpc(methods) => html! {
                .arrow.both style=(self.between(party::AGENT, party::RPC)) { (printable(&counted(methods))) }
            },
            Row::Note { lane, class, text } => html! {
                @let line = self.lifeline(lane);
                .note.(class) style={ "grid-column:" (line - 1) "/" (line + 1) } { (printable(text)) }
            },
            Row::Arrow(Arrow { from, to, label, class, faults, broken }) => html! {
                @let direction = if self.lifeline(from) < self.lifeline(to) { "right" } else { "left" };
                .arrow.(direction).(class) style=(self.between(from, to)) {
                    @for violation in broken {
                        .rule { b { (violation.rule) } " " (printable(&self.aliases.apply(&violation.detail))) }
                    }
                    @for fault in faults { span.fault { (fault) } " " }
                    (printable(label))
                }
            },
        };
        html! { .row { (body) } }
    }
}

/// `getLatestLedger, simulateTransaction ×2`
fn counted(methods: &[String]) -> String {
    let distinct: IndexSet<_> = methods.iter().collect();
    let count = |method: &&String| match methods.iter().filter(|other| other == method).count() {
        1 => (*method).clone(),
        times => format!("{method} ×{times}"),
    };
    distinct.iter().map(count).collect::<Vec<_>>().join(", ")
}
