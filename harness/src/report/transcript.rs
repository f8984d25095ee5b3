//! A run as a page to read. This is what the snapshots hold.

use std::{fmt::Write, time::Duration};

use indexmap::IndexMap;
use serde_json::Value;

use super::{
    Aliases, Caption, cut, printable,
    value::{inline, lines},
};
use crate::{
    record::{Call, Exchange, Moment, Played, Record, Transfer},
    scenario::{Money, Span, party, template::to_json},
};

const STEP_CHARS_MAX: usize = 400;
/// The clock in the margin is no finer, so the runner's own pauses do not show.
const TICK: Duration = Duration::from_millis(100);

enum Event<'a> {
    Step(&'a Played),
    Exchange(&'a Exchange, Part),
    Transfer(&'a Transfer),
    GaveUp(&'a Call),
    Answer(&'a Call),
    Result(&'a Value),
}

/// An exchange takes one line, unless the story moves on while it is under way.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Whole,
    Request,
    Reply,
}

/// What was done, what crossed the wire, what the ledger applied and what each caller was told.
pub fn transcript(record: &Record) -> String {
    let history = &record.history;
    let mut events: Vec<(Moment, Event)> = Vec::new();
    for played in &history.steps {
        events.push((played.started, Event::Step(played)));
        events.extend(played.results.iter().map(|(at, result)| (*at, Event::Result(result))));
    }
    let marks: Vec<Moment> = history.steps.iter().map(|played| played.started).collect();
    for exchange in history.wire.iter().filter(|exchange| is_shown(exchange)) {
        let ended = exchange.outcome.as_ref().map(|(ended, _)| *ended);
        let is_interrupted =
            |ended: &Moment| marks.iter().any(|mark| (exchange.sent..*ended).contains(mark));
        let late = ended.filter(is_interrupted);
        let first = if late.is_some() { Part::Request } else { Part::Whole };
        events.push((exchange.sent, Event::Exchange(exchange, first)));
        events.extend(late.map(|ended| (ended, Event::Exchange(exchange, Part::Reply))));
    }
    events.extend(history.transfers.iter().map(|(at, transfer)| (*at, Event::Transfer(transfer))));
    events.extend(history.calls.iter().filter_map(|call| Some((call.ended?, Event::Answer(call)))));
    events
        .extend(history.calls.iter().filter_map(|call| Some((call.gave_up?, Event::GaveUp(call)))));
    events.sort_by_key(|(moment, _)| moment.order);

    let has_many_agents = history.calls.iter().any(|call| call.agent != history.calls[0].agent);
    let mut page = Page { aliases: Aliases::of(record), has_many_agents, blocks: Vec::new() };
    events.iter().for_each(|(moment, event)| page.add(moment.at, event));
    let mut text =
        record.about.trim().lines().map(|line| printable(line) + "\n").collect::<String>()
            + &page.render();
    for violation in &record.violations {
        let _ = writeln!(
            text,
            "\nBROKEN {}: {}",
            violation.rule,
            printable(&page.aliases.apply(&violation.detail))
        );
    }
    text
}

/// The facilitator's dealings with the RPC are its own business until a fault touches them.
pub(crate) fn is_shown(exchange: &Exchange) -> bool {
    exchange.from != party::FACILITATOR || exchange.notable_faults().next().is_some()
}

struct Page<'a> {
    aliases: Aliases<'a>,
    has_many_agents: bool,
    blocks: Vec<(Duration, Block)>,
}

enum Block {
    Heading(String),
    /// Lines, and how often they came in a row.
    Lines(Vec<String>, usize),
    /// Uneventful calls of the RPC in a row: who made them, and how many of each method.
    Rpc(String, IndexMap<String, usize>),
}

impl Page<'_> {
    fn add(&mut self, at: Duration, event: &Event) {
        let aliases = &self.aliases;
        let result = |label: &str, result: &Value| {
            let prefixes =
                std::iter::once(format!("=> {label}")).chain(std::iter::repeat("   ".to_owned()));
            prefixes.zip(lines(result, aliases)).map(|(prefix, line)| prefix + &line).collect()
        };
        let block = match event {
            Event::Step(played) => Block::Heading(heading(played)),
            Event::Exchange(exchange, part) => self.exchange(exchange, *part),
            Event::Transfer(transfer) => Block::Lines(vec![transfer_line(transfer, aliases)], 1),
            Event::Result(value) => Block::Lines(result("", value), 1),
            Event::GaveUp(Call { label, .. }) => {
                Block::Lines(vec![format!("=> [{label}] the host gives up without a word")], 1)
            }
            Event::Answer(Call { label, answer, gave_up, .. }) => {
                let mut shown: Vec<_> = answer
                    .questions
                    .iter()
                    .map(|question| {
                        format!("a person is asked: {}", aliases.apply(&inline(question)))
                    })
                    .collect();
                let label = match (answer.handed_over, gave_up) {
                    (false, _) => format!("[{label}, not handed over] "),
                    (true, Some(_)) => format!("[{label}, sent but never read] "),
                    (true, None) => format!("[{label}] "),
                };
                shown.extend(result(
                    &label,
                    answer.result.as_ref().unwrap_or(&"the agent ended first".into()),
                ));
                Block::Lines(shown, 1)
            }
        };
        match (self.blocks.last_mut(), block) {
            (Some((_, Block::Lines(last, times))), Block::Lines(next, _)) if *last == next => {
                *times += 1
            }
            (Some((_, Block::Rpc(last, counts))), Block::Rpc(next, calls)) if *last == next => {
                calls.into_keys().for_each(|method| *counts.entry(method).or_default() += 1);
            }
            (_, block) => self.blocks.push((at, block)),
        }
    }

    fn exchange(&self, exchange: &Exchange, part: Part) -> Block {
        let Caption { request, reply } = Caption::of(exchange, &self.aliases);
        let agent = exchange
            .agent
            .as_ref()
            .filter(|_| self.has_many_agents)
            .map_or(String::new(), |name| format!(" {name}"));
        let hop = format!("{}{agent} > {}", exchange.from, exchange.to);
        let faults: Vec<_> = exchange.notable_faults().map(ToString::to_string).collect();
        if part == Part::Request {
            return Block::Lines(vec![format!("{hop}: {request} ...")], 1);
        }
        if part == Part::Whole && exchange.to == party::RPC && faults.is_empty() && reply == "200" {
            return Block::Rpc(hop, IndexMap::from([(request, 1)]));
        }
        let resumed = if part == Part::Reply { "... " } else { "" };
        let mut line = format!("{resumed}{hop}: {request} -> {reply}");
        let took = exchange.outcome.as_ref().map(|(ended, _)| rounded(ended.at - exchange.sent.at));
        line.extend(
            took.filter(|took| !took.is_zero()).map(|took| format!(", after {}", Span(took))),
        );
        if !faults.is_empty() {
            line += &format!("  !{}", faults.join(" !"));
        }
        Block::Lines(vec![line], 1)
    }

    fn render(&self) -> String {
        let (mut text, mut shown_time) = (String::new(), Duration::ZERO);
        for (at, block) in &self.blocks {
            let counted = |what: &str, times: usize| {
                if times > 1 { format!("{what} ×{times}") } else { what.to_owned() }
            };
            let mut lines = match block {
                Block::Heading(heading) => {
                    let _ = writeln!(text, "\n{}", printable(heading));
                    continue;
                }
                Block::Lines(lines, times) => (0..)
                    .zip(lines)
                    .map(|(index, line)| counted(line, if index == 0 { *times } else { 1 }))
                    .collect(),
                Block::Rpc(hop, counts) => {
                    let methods: Vec<_> =
                        counts.iter().map(|(method, times)| counted(method, *times)).collect();
                    vec![format!("{hop}: {}", methods.join(", "))]
                }
            };
            if rounded(*at) != shown_time {
                shown_time = rounded(*at);
                lines.insert(0, format!("-- at {}", Span(shown_time)));
            }
            lines.iter().for_each(|line| text.extend(["    ", &printable(line), "\n"]));
        }
        text
    }
}

fn rounded(time: Duration) -> Duration {
    Duration::from_millis((time.as_millis() / TICK.as_millis() * TICK.as_millis()) as u64)
}

/// The step as it was written, without what it expects.
pub(crate) fn heading(Played { number, step, .. }: &Played) -> String {
    let written = inline(&to_json(&step.bare()));
    let written =
        written.strip_prefix("{ ").and_then(|inner| inner.strip_suffix(" }")).unwrap_or("expect");
    let held = step.at.as_ref().map_or(String::new(), |point| format!(", held at {point}"));
    let remark = step.about.as_ref().map_or(String::new(), |about| format!("  # {about}"));
    format!("[{number}] {}{held}{remark}", cut(written, STEP_CHARS_MAX))
}

pub(crate) fn transfer_line(transfer: &Transfer, aliases: &Aliases) -> String {
    let money =
        Money { atomic: transfer.amount, asset: aliases.names.of(&transfer.asset).to_owned() };
    let by = transfer
        .nonce
        .and_then(|nonce| aliases.nonce(nonce))
        .map_or(String::new(), |name| format!(" by {name}"));
    aliases.apply(&format!(
        "ledger: {money} from {} to {}{by} in {}",
        transfer.from, transfer.to, transfer.hash
    ))
}
