//! `buy`: search, choose and pay, told in four movements.

use std::io;

use serde_json::{Map, Value, json};
use stellarsight_core::{Money, Scheme, text};
use stellarsight_discovery::Summary;
use stellarsight_rejection::{Code, Rejection};
use stellarsight_wallet::Approval;

use super::{
    Exit,
    args::Buy,
    find::{name, price, summary, verdict},
    fit::misfit,
    notice::{refusal, warn},
    page::{
        Page, Span, accent, bad, caution, comma_separated, dim, good, heading, or_blank, plain,
        strong, unquoted,
    },
    pay,
    session::Session,
    terminal,
};
use crate::tools::{self, Paid, PayOutput};

const MARGIN: usize = 3;
const METER_CELLS: usize = 10;
const NAME_CHARS_MAX: usize = 32;
const TERMS_CHARS_MAX: usize = 60;
const PAYLOAD_LINES_MAX: usize = 40;
const PAYLOAD_LINE_CHARS_MAX: usize = 400;

pub(super) async fn run(session: &Session, buy: Buy) -> io::Result<Exit> {
    let Buy { query, limit, dry_run, options } = buy;
    let query = query.join(" ");
    let network = session.agent.wallet().map_or("", |wallet| wallet.policy().network.id());
    // A narration that cannot be printed ends here, before anything is spent.
    let narrate = |page: &Page| if session.json { Ok(()) } else { terminal::print(page) };
    narrate(&asking(session, &query, network))?;

    let search = json!({"query": query, "limit": limit, "maxPrice": options.max_price});
    let refuse = |page: &mut Page, rejection: Rejection| match session.json {
        true => session.print_refusal(rejection, Exit::SearchRefused),
        false => narrate(refusal(page.indent(0).blank(), &rejection)).map(|()| Exit::SearchRefused),
    };
    let mut page = Page::default();
    let found = match tools::search(&session.agent, &search).await {
        Ok(found) => found,
        Err(rejection) => return refuse(&mut page, rejection),
    };
    sights(&mut page, &found.items);
    // If the policy refuses the best match, a lesser one is probably not what was asked for.
    let Some(choice) = found.items.iter().find(|item| is_on_sale(item, network)) else {
        let nothing = Code::NoResults.because(format!("No match is on sale on {network}."));
        return refuse(&mut page, nothing);
    };
    let id = choice.facts.listing_id.as_ref().unwrap_or(&choice.id);
    if let Some(lacking) = misfit(&query, choice, &options.params) {
        let (name, lacking) = (text::quote(&name(choice)), text::quote(&lacking.join(" ")));
        let doubt = format!("The best hit, {name} ({}), is a poor match for {lacking}.", choice.id);
        narrate(&std::mem::take(&mut page))?;
        let question = format!("{doubt} It costs {}.", price(&choice.facts.terms));
        if dry_run {
            warn(format!("{doubt} Without --dry-run, it would be bought only after asking."));
        } else if session.json || pay::ask(question, "Buy it? [y/N] ").await != Approval::Approved {
            return refuse(
                &mut page,
                Code::NoResults.because(format!("{doubt} Nothing was bought.")),
            );
        }
    }
    narrate(bearing(&mut page, choice, dry_run))?;
    found.coverage.warnings.iter().for_each(warn);
    if dry_run {
        if session.json {
            terminal::print_json(&json!(found))?;
        }
        return Ok(Exit::Done);
    }

    let arguments = options.arguments(json!({"listingId": id}), Map::new());
    pay::purchase(session, &options, arguments, None, |paid, _| terminal::print(&outcome(paid)))
        .await
}

fn is_on_sale(Summary { facts, .. }: &Summary, network: &str) -> bool {
    let is_known = |scheme: &String| scheme.parse::<Scheme>().is_ok();
    facts.terms.network.as_deref() == Some(network)
        && facts.terms.scheme.as_ref().is_some_and(is_known)
        && !facts.seeded
}

fn movement<'a>(page: &'a mut Page, number: &str, title: Span) -> &'a mut Page {
    page.indent(0).line([dim(number), title]).indent(MARGIN)
}

fn asking(session: &Session, query: &str, network: &str) -> Page {
    let wallet = session.agent.wallet().ok();
    let declared = session.env.as_ref().ok().and_then(|env| env.get("PAYER_PUBLIC"));
    let address = wallet.and_then(|wallet| wallet.address().ok());
    let address = address.or(declared.filter(|address| address.starts_with('G')));
    let mut page = Page::default();
    movement(&mut page, "01 ", heading("QUERY"))
        .field("ask", [strong(format!("\"{query}\""))])
        .field("wallet", [address.map_or_else(|| caution("no key yet"), plain)])
        .field("network", [plain(network)]);
    page
}

fn sights(page: &mut Page, items: &[Summary]) {
    movement(page.blank(), "02 ", heading("SIGHTS TAKEN"));
    let best = items.iter().filter_map(score).fold(0.0, f64::max);
    for (rank, item) in (1..).zip(items) {
        let terms = &item.facts.terms;
        let name = strong(name(item));
        let head = [plain(format!("{rank:<3}"))].into_iter().chain(meter(item, best));
        let cost = [plain(format!("  {}  ", price(terms))), verdict(terms)];
        let explain = item.ranking.as_ref().and_then(|ranking| ranking.explain.as_ref());
        page.indent(MARGIN)
            .line(head.chain([name.cut(NAME_CHARS_MAX)]).chain(cost))
            .indent(2 * MARGIN)
            .paragraph(summary(item))
            .line([plain(&item.id)])
            .paragraph(dim(or_blank(explain.map(explanation))))
            .paragraph(caution(or_blank(terms.not_payable_reason.as_ref())));
    }
}

fn score(item: &Summary) -> Option<f64> {
    item.ranking.as_ref()?.score
}

/// A hit's score against the best one's. Only some Bazaars give scores.
fn meter(item: &Summary, best: f64) -> Vec<Span> {
    let Some(score) = score(item).filter(|_| best > 0.0) else { return Vec::new() };
    let filled = ((score / best * METER_CELLS as f64).round() as usize).min(METER_CELLS);
    vec![
        accent("█".repeat(filled)),
        dim("░".repeat(METER_CELLS - filled)),
        plain(format!(" {score:.2}  ")).cut(NAME_CHARS_MAX),
    ]
}

/// The Bazaar's own JSON, whose shape nothing guarantees.
fn explanation(explain: &Value) -> String {
    let term = |term: &Value| unquoted(term.get("term").unwrap_or(term));
    let terms: Vec<_> = explain["terms"].as_array().into_iter().flatten().map(term).collect();
    let parts = [
        ("bm25", or_blank(explain["bm25"].as_f64().map(|bm25| format!("{bm25:.2}")))),
        ("terms", text::clean(&terms.join(" "), TERMS_CHARS_MAX)),
        ("in", comma_separated(&explain["matchedFields"]).replace("serviceName", "name")),
    ];
    let present = parts.iter().filter(|(_, value)| !value.is_empty());
    present.map(|(label, value)| format!("{label} {value}")).collect::<Vec<_>>().join(" · ")
}

fn bearing<'a>(page: &'a mut Page, choice: &Summary, dry_run: bool) -> &'a mut Page {
    let (terms, method) = (&choice.facts.terms, choice.facts.method.as_deref().unwrap_or("MCP"));
    let atomic = format!("  {} atomic units", or_blank(terms.max_amount_required.as_ref()));
    movement(page.blank(), "03 ", heading("BEARING FIXED"))
        .paragraph(plain(or_blank(choice.resource.description.as_ref())))
        .field("resource", [plain(format!("{method} {}", choice.id))])
        .field("price", [strong(price(terms)), dim(atomic)])
        .field("payee", [plain(or_blank(terms.pay_to.as_ref()))]);
    if dry_run {
        page.indent(0).blank().line([good("Dry run: nothing was signed, and nothing spent.")]);
    }
    page
}

fn outcome(Paid { output, answer, .. }: &Paid) -> Page {
    let receipt = &output.receipt;
    let title = match (receipt.ok, receipt.money) {
        (true, Money::Moved) => heading("PAYMENT SETTLED"),
        (false, Money::Moved) => bad("PAID, BUT NOT DELIVERED"),
        (_, Money::Unknown) => caution("PAYMENT UNCONFIRMED"),
        (true, Money::None) => heading("NOTHING PAID"),
        (false, Money::None) => bad("PAYMENT REFUSED"),
    };
    let mut page = Page::default();
    movement(page.blank(), "04 ", title);
    if receipt.money == Money::Moved && !receipt.repeat {
        let timings = receipt.timings;
        let stages = [
            ("challenge", "402, checked against the policy and the listing", timings.challenge_ms),
            ("signed", "one authorization for exactly this transfer", timings.sign_ms),
            ("settled", "confirmed on the ledger", timings.settle_ms),
        ];
        for (label, what, ms) in stages {
            page.field(label, [plain(what), dim(format!("  {ms} ms"))]);
        }
    }
    pay::receipt(&mut page, receipt);
    match &receipt.rejection {
        None => {
            let page = movement(page.blank(), "", heading("UNLOCKED PAYLOAD"));
            payload(page, output, answer.size());
        }
        Some(rejection) => {
            refusal(page.indent(0).blank(), rejection);
        }
    }
    page
}

fn payload(page: &mut Page, output: &PayOutput, bytes: u64) {
    let (text, mut is_cut) = match &output.body {
        _ if output.body_encoding.is_some() => (format!("({bytes} bytes that are not text)"), true),
        Value::String(text) => (text.clone(), output.truncated),
        Value::Null => (String::new(), false),
        json => (format!("{json:#}"), false),
    };
    let mut lines = text.lines();
    for line in lines.by_ref().take(PAYLOAD_LINES_MAX) {
        is_cut |= line.encode_utf16().count() > PAYLOAD_LINE_CHARS_MAX;
        page.line([plain(line).cut(PAYLOAD_LINE_CHARS_MAX)]);
    }
    if is_cut || lines.next().is_some() {
        let mut command = match output.receipt.payment_id {
            Some(id) => format!("stellarsight pay --payment-id {id}"),
            None => "stellarsight pay".into(),
        };
        if output.body_encoding.is_some() {
            command += " -o FILE";
        }
        page.blank().line([dim("This is a part. For all of it, at no cost: "), accent(command)]);
    }
}
