//! `buy`: search, choose and pay, told in four movements.

use std::io;

use serde_json::{Map, Value, json};
use stellarsight_x402::{Code, text};

use super::{
    Exit,
    args::Buy,
    find::{joined, price, verdict},
    notice::{refusal, warn_of},
    page::{Page, Span, accent, bad, caution, dim, each, good, heading, plain, shown, strong},
    pay,
    session::Session,
    terminal,
};
use crate::{Reply, Tool, tools::rejected};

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
    let found = session.agent.call(Tool::Search, search).await;
    let mut page = Page::default();
    if found["ok"] == true {
        sights(&mut page, each(&found["items"]));
    }
    // If the policy refuses the best match, a lesser one is probably not what was asked for.
    let Some(choice) = each(&found["items"]).iter().find(|item| is_on_sale(item, network)) else {
        let refused = if found["ok"] == true { nothing_on_sale(network) } else { found };
        narrate(refusal(page.indent(0).blank(), &refused))?;
        return print_if_json(session, &refused, Exit::SearchRefused);
    };
    narrate(bearing(&mut page, choice, dry_run))?;
    warn_of(&found);
    if dry_run {
        return print_if_json(session, &found, Exit::Done);
    }

    let id = choice.get("listingId").unwrap_or(&choice["id"]);
    let arguments = options.arguments(json!({"listingId": id}), Map::new());
    pay::purchase(session, arguments, |reply| terminal::print(&outcome(reply))).await
}

fn print_if_json(session: &Session, result: &Value, exit: Exit) -> io::Result<Exit> {
    if session.json {
        terminal::print_json(result)?;
    }
    Ok(exit)
}

fn is_on_sale(item: &Value, network: &str) -> bool {
    item["network"] == network && item["scheme"] == "exact" && item["seeded"] != true
}

fn nothing_on_sale(network: &str) -> Value {
    rejected(&Code::NoResults.because(format!("No match is on sale on {network}.")))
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

fn sights(page: &mut Page, items: &[Value]) {
    movement(page.blank(), "02 ", heading("SIGHTS TAKEN"));
    let best = items.iter().filter_map(|item| item["score"].as_f64()).fold(0.0, f64::max);
    for (rank, item) in (1..).zip(items) {
        let name = strong(item["serviceName"].as_str().unwrap_or("Unnamed service"));
        let head = [plain(format!("{rank:<3}"))].into_iter().chain(meter(item, best));
        let cost = [plain(format!("  {}  ", price(item))), verdict(item)];
        page.indent(MARGIN)
            .line(head.chain([name.cut(NAME_CHARS_MAX)]).chain(cost))
            .indent(2 * MARGIN)
            .line([plain(shown(&item["id"]))])
            .paragraph(dim(explanation(&item["_explain"])))
            .paragraph(caution(shown(&item["notPayableReason"])));
    }
}

/// A hit's score against the best one's. Only some Bazaars give scores.
fn meter(item: &Value, best: f64) -> Vec<Span> {
    let Some(score) = item["score"].as_f64().filter(|_| best > 0.0) else { return Vec::new() };
    let filled = ((score / best * METER_CELLS as f64).round() as usize).min(METER_CELLS);
    vec![
        accent("█".repeat(filled)),
        dim("░".repeat(METER_CELLS - filled)),
        plain(format!(" {score:.2}  ")).cut(NAME_CHARS_MAX),
    ]
}

fn explanation(explain: &Value) -> String {
    let term = |term: &Value| shown(term.get("term").unwrap_or(term));
    let terms = each(&explain["terms"]).iter().map(term).collect::<Vec<_>>().join(" ");
    let terms = text::clean(&terms, TERMS_CHARS_MAX);
    let parts = [
        ("bm25", explain["bm25"].as_f64().map(|bm25| format!("{bm25:.2}")).unwrap_or_default()),
        ("terms", terms),
        ("in", joined(&explain["matchedFields"]).replace("serviceName", "name")),
    ];
    let present = parts.iter().filter(|(_, value)| !value.is_empty());
    present.map(|(label, value)| format!("{label} {value}")).collect::<Vec<_>>().join(" · ")
}

fn bearing<'a>(page: &'a mut Page, choice: &Value, dry_run: bool) -> &'a mut Page {
    let method = choice["method"].as_str().unwrap_or("MCP");
    let atomic = format!("  {} atomic units", shown(&choice["maxAmountRequired"]));
    movement(page.blank(), "03 ", heading("BEARING FIXED"))
        .paragraph(plain(shown(&choice["description"])))
        .field("resource", [plain(format!("{method} {}", shown(&choice["id"])))])
        .field("price", [strong(price(choice)), dim(atomic)])
        .field("payee", [plain(shown(&choice["payTo"]))]);
    if dry_run {
        page.indent(0).blank().line([good("Dry run: nothing was signed, and nothing spent.")]);
    }
    page
}

fn outcome(reply: &Reply) -> Page {
    let result = &reply.result;
    let title = match (reply.is_ok(), result["money"].as_str()) {
        (true, Some("moved")) => heading("PAYMENT SETTLED"),
        (false, Some("moved")) => bad("PAID, BUT NOT DELIVERED"),
        (_, Some("unknown")) => caution("PAYMENT UNCONFIRMED"),
        (true, _) => heading("NOTHING PAID"),
        (false, _) => bad("PAYMENT REFUSED"),
    };
    let mut page = Page::default();
    movement(page.blank(), "04 ", title);
    if result["money"] == "moved" && result["repeat"] != true {
        let stages = [
            ("challenge", "402, checked against the policy and the listing", "challengeMs"),
            ("signed", "one authorization for exactly this transfer", "signMs"),
            ("settled", "confirmed on the ledger", "settleMs"),
        ];
        for (label, what, timing) in stages {
            page.field(label, [plain(what), dim(format!("  {} ms", result["timings"][timing]))]);
        }
    }
    pay::receipt(&mut page, result);
    if reply.is_ok() {
        payload(movement(page.blank(), "", heading("UNLOCKED PAYLOAD")), reply);
    } else {
        refusal(page.indent(0).blank(), result);
    }
    page
}

fn payload(page: &mut Page, reply: &Reply) {
    let result = &reply.result;
    let (text, mut is_cut) = match &result["body"] {
        _ if result["bodyEncoding"] == "base64" => {
            (format!("({} bytes that are not text)", result["bodyBytes"]), true)
        }
        Value::String(text) => (text.clone(), result["truncated"] == true),
        Value::Null => (String::new(), false),
        json => (format!("{json:#}"), false),
    };
    let mut lines = text.lines();
    for line in lines.by_ref().take(PAYLOAD_LINES_MAX) {
        is_cut |= line.encode_utf16().count() > PAYLOAD_LINE_CHARS_MAX;
        page.line([plain(line).cut(PAYLOAD_LINE_CHARS_MAX)]);
    }
    if is_cut || lines.next().is_some() {
        let command = match result["paymentId"].as_str() {
            Some(id) => format!("stellarsight pay --payment-id {id}"),
            None => "stellarsight pay".into(),
        };
        page.blank().line([dim("This is a part. For all of it, at no cost: "), accent(command)]);
    }
}
