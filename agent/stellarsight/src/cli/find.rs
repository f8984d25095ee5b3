//! `search`, `browse` and `describe`.

use std::io;

use serde_json::{Value, json};

use super::{
    Exit,
    args::{Browse, Search},
    page::{Page, Span, accent, caution, dim, each, good, heading, plain, shown, strong},
    session::Session,
};
use crate::Tool;

const NAME_CHARS_MAX: usize = 28;
const EXAMPLE_CHARS_MAX: usize = 60;

pub(super) async fn search(session: &Session, search: Search) -> io::Result<Exit> {
    let Search { query, limit, network, max_price, cursor } = search;
    let arguments = json!({
        "query": query.join(" "), "limit": limit, "network": network, "maxPrice": max_price,
        "cursor": cursor,
    });
    let result = session.agent.call(Tool::Search, arguments).await;
    let page = |result: &Value| listings(result, "--cursor", &result["pagination"]["cursor"]);
    session.show(&result, page, Exit::SearchRefused)
}

pub(super) async fn browse(session: &Session, browse: Browse) -> io::Result<Exit> {
    let Browse { kind, pay_to, network, limit, offset } = browse;
    let arguments = json!({"type": kind, "payTo": pay_to, "network": network, "limit": limit, "offset": offset});
    let result = session.agent.call(Tool::Browse, arguments).await;
    let page = |result: &Value| listings(result, "--offset", &result["nextOffset"]);
    session.show(&result, page, Exit::SearchRefused)
}

pub(super) async fn describe(session: &Session, id: String) -> io::Result<Exit> {
    let result = session.agent.call(Tool::Describe, json!({"id": id})).await;
    session.show(&result, description, Exit::SearchRefused)
}

fn listings(result: &Value, next_flag: &str, next: &Value) -> Page {
    let row = |item: &Value| {
        let name = strong(shown(&item["serviceName"])).cut(NAME_CHARS_MAX);
        [name, plain(price(item)), verdict(item), plain(shown(&item["id"]))]
    };
    let items = each(&result["items"]);
    let mut page = Page::default();
    page.table(["SERVICE", "PRICE", "POLICY", "ID"], items.iter().map(row));
    if !next.is_null() {
        let total = result.get("total").map(|total| format!("{} of {total}. ", items.len()));
        let more =
            format!("{}For more, add {next_flag} {}", total.unwrap_or_default(), shown(next));
        page.blank().line([dim(more)]);
    }
    page
}

pub(super) fn price(listing: &Value) -> String {
    match (&listing["price"], &listing["maxAmountRequired"]) {
        (Value::String(price), _) => price.clone(),
        (_, Value::String(atomic)) => format!("{atomic} units"),
        _ => "no price".into(),
    }
}

pub(super) fn verdict(listing: &Value) -> Span {
    match (listing["payable"] == true, listing["withinPolicy"] == true) {
        (true, _) => good("allowed"),
        (false, false) => caution("refused"),
        (false, true) => caution("unpayable"),
    }
}

pub(super) fn joined(list: &Value) -> String {
    each(list).iter().map(shown).collect::<Vec<_>>().join(", ")
}

fn description(result: &Value) -> Page {
    let (resource, how) = (&result["resource"], &result["howToCall"]);
    let method = result["method"].as_str().unwrap_or("MCP");
    let mut page = Page::default();
    page.line([heading(resource["serviceName"].as_str().unwrap_or("Unnamed service"))])
        .paragraph(plain(shown(&resource["description"])))
        .blank()
        .field("call", [plain(format!("{method} {}", shown(&how["url"])))])
        .field("price", [strong(price(result))])
        .field("policy", [verdict(result), plain("  "), plain(shown(&result["notPayableReason"]))])
        .field("payee", [plain(shown(&result["payTo"]))])
        .field("network", [plain(shown(&result["network"]))])
        .field("tags", [plain(joined(&resource["tags"]))])
        .field("payments", [plain(shown(&result["settlements"]))]);

    let parameters = each(&result["parameters"]);
    if !parameters.is_empty() {
        page.blank().line([heading("Parameters")]);
    }
    for parameter in parameters {
        let need =
            if parameter["required"] == true { caution("required") } else { dim("optional") };
        let kind = format!("  {} in {}, ", shown(&parameter["type"]), shown(&parameter["in"]));
        page.indent(2)
            .line([strong(shown(&parameter["name"])), dim(kind), need])
            .indent(4)
            .paragraph(plain(shown(&parameter["description"])))
            .field("one of", [plain(joined(&parameter["enum"]))])
            .field("example", [plain(shown(&parameter["example"])).cut(EXAMPLE_CHARS_MAX)]);
    }
    if result["payable"] == true {
        page.indent(0).blank().line([heading("To pay")]).indent(2).line([accent(command(result))]);
    }
    page
}

/// A command to paste, so every word of the seller's in it is quoted for a shell.
fn command(description: &Value) -> String {
    let required = each(&description["parameters"]).iter().filter(|it| it["required"] == true);
    let option = |name: &str, value: String| format!(" {name} {}", shell_words::quote(&value));
    // Discovery refuses `<type>` as a value, so pasting this unedited spends nothing.
    let blank = |it: &Value| format!("{}=<{}>", shown(&it["name"]), shown(&it["type"]));
    let params = required.map(|parameter| option("--param", blank(parameter)));
    let listing = option("--listing-id", shown(&description["howToCall"]["listingId"]));
    format!("stellarsight pay{listing}{}", params.collect::<String>())
}
