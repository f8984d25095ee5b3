//! `search`, `browse` and `describe`.

use std::io;

use serde_json::json;
use stellarsight_discovery::{
    BrowseResult, Description, Parameter, Place, Resource, SearchResult, Summary, Terms,
};
use stellarsight_wallet::Url;

use super::{
    Exit,
    args::{Browse, Search},
    page::{
        Page, Span, caution, comma_separated, dim, good, heading, or_blank, plain, strong, unquoted,
    },
    session::{Session, View},
};
use crate::tools;

const NAME_CHARS_MAX: usize = 40;
/// Two lines.
const SUMMARY_CHARS_MAX: usize = 140;
const EXAMPLE_CHARS_MAX: usize = 60;

pub(super) async fn search(session: &Session, search: Search) -> io::Result<Exit> {
    let Search { query, limit, network, max_price, cursor } = search;
    let arguments = json!({
        "query": query.join(" "), "limit": limit, "network": network, "maxPrice": max_price,
        "cursor": cursor,
    });
    session.print(tools::search(&session.agent, &arguments).await, Exit::SearchRefused)
}

pub(super) async fn browse(session: &Session, browse: Browse) -> io::Result<Exit> {
    let Browse { kind, pay_to, network, limit, offset } = browse;
    let arguments = json!({"type": kind, "payTo": pay_to, "network": network, "limit": limit, "offset": offset});
    session.print(tools::browse(&session.agent, &arguments).await, Exit::SearchRefused)
}

pub(super) async fn describe(session: &Session, id: String) -> io::Result<Exit> {
    let described = async { session.agent.discovery()?.describe_typed(&id).await };
    session.print(described.await, Exit::SearchRefused)
}

impl View for SearchResult {
    fn page(&self) -> Page {
        let more = |cursor| format!("For more, add --cursor {cursor}");
        listings(&self.items, self.pagination.cursor.as_ref().map(more))
    }

    fn warnings(&self) -> &[String] {
        &self.coverage.warnings
    }
}

impl View for BrowseResult {
    fn page(&self) -> Page {
        let (count, total) = (self.items.len(), self.total);
        let more = |offset| format!("{count} of {total}. For more, add --offset {offset}");
        listings(&self.items, self.next_offset.map(more))
    }

    fn warnings(&self) -> &[String] {
        &self.coverage.warnings
    }
}

impl View for Description {
    fn page(&self) -> Page {
        let Self { resource, facts, parameters, .. } = self;
        let (terms, method) = (&facts.terms, facts.method.as_deref().unwrap_or("MCP"));
        let why_not = plain(or_blank(terms.not_payable_reason.as_ref()));
        let mut page = Page::default();
        page.line([heading(name_of(&self.id, resource))])
            .paragraph(plain(or_blank(resource.description.as_ref())))
            .blank()
            .field("call", [plain(format!("{method} {}", self.how_to_call.url))])
            .field("price", [strong(price(terms))])
            .field("policy", [verdict(terms), plain("  "), why_not])
            .field("payee", [plain(or_blank(terms.pay_to.as_ref()))])
            .field("network", [plain(or_blank(terms.network.as_ref()))])
            .field("tags", [plain(resource.tags.join(", "))]);
        match self.how_to_call.listing_id {
            Some(_) => page.field("payments", [plain(facts.settlements)]),
            None => page.field("source", [plain("the seller's own 402, not a Bazaar")]),
        };
        if !parameters.is_empty() {
            page.blank().line([heading("Parameters")]);
        }
        for declared in parameters {
            parameter(&mut page, declared);
        }
        if terms.payable {
            page.indent(0).blank().line([heading("To pay")]).indent(2).command(&command(self));
        }
        page
    }
}

fn listings(items: &[Summary], more: Option<String>) -> Page {
    let mut page = Page::default();
    for item in items {
        let terms = &item.facts.terms;
        if !page.is_empty() {
            page.blank();
        }
        let cost = plain(format!("  {}  ", price(terms)));
        page.indent(0).line([strong(name(item)).cut(NAME_CHARS_MAX), cost, verdict(terms)]);
        page.indent(2).paragraph(summary(item)).line([dim(&item.id)]);
    }
    if let Some(more) = more {
        page.indent(0).blank().line([dim(more)]);
    }
    page
}

pub(super) fn summary(item: &Summary) -> Span {
    plain(or_blank(item.resource.description.as_ref())).cut(SUMMARY_CHARS_MAX)
}

pub(super) fn name(item: &Summary) -> String {
    name_of(&item.id, &item.resource)
}

/// A listing without a name goes by its tool, or else by the end of its path, and its host.
fn name_of(id: &str, resource: &Resource) -> String {
    if let Some(name) = resource.service_name.as_ref().filter(|name| !name.trim().is_empty()) {
        return name.clone();
    }
    let Ok(url) = id.parse::<Url>() else { return id.into() };
    let is_word = |part: &&str| part.starts_with(char::is_alphabetic);
    let tool = url.fragment().filter(|name| name.contains(char::is_lowercase));
    match (tool.or_else(|| url.path().rsplit('/').find(is_word)), url.host_str()) {
        (Some(what), Some(host)) => format!("{what} at {host}"),
        (what, host) => what.or(host).unwrap_or(id).into(),
    }
}

pub(super) fn price(terms: &Terms) -> String {
    match (&terms.price, &terms.max_amount_required) {
        (Some(price), _) => price.clone(),
        (None, Some(atomic)) => format!("{atomic} units"),
        (None, None) => "no price".into(),
    }
}

pub(super) fn verdict(terms: &Terms) -> Span {
    match (terms.payable, terms.within_policy) {
        (true, _) => good("allowed"),
        (false, false) => caution("refused"),
        (false, true) => caution("unpayable"),
    }
}

fn parameter(page: &mut Page, parameter: &Parameter) {
    let Parameter { name, place, types, description, choices, example, .. } = parameter;
    let need = if parameter.required { caution("required") } else { dim("optional") };
    let kind = if parameter.is_file { "file".to_owned() } else { types.join("|") };
    page.indent(2)
        .line([strong(name), dim(format!("  {kind} in {place}, ")), need])
        .indent(4)
        .paragraph(plain(or_blank(description.as_ref())))
        .field("one of", [plain(or_blank(choices.as_ref().map(comma_separated)))])
        .field("example", [plain(or_blank(example.as_ref().map(unquoted))).cut(EXAMPLE_CHARS_MAX)]);
}

fn command(description: &Description) -> Vec<String> {
    let mut words = vec!["stellarsight".to_owned(), "pay".to_owned()];
    let required = description.parameters.iter().filter(|parameter| parameter.required);
    match &description.how_to_call.listing_id {
        Some(listing_id) => {
            words.extend(["--listing-id".to_owned(), listing_id.clone()]);
            words.extend(required.flat_map(option_by_listing));
        }
        None => words.extend(words_by_url(description)),
    }
    words
}

/// Discovery refuses `<type>` as the value of a `--param`, so one left unedited spends nothing.
fn blank(parameter: &Parameter) -> String {
    format!("<{}>", parameter.types.join("|"))
}

fn option_by_listing(parameter: &Parameter) -> [String; 2] {
    let name = &parameter.name;
    if parameter.is_file {
        ["-F".to_owned(), format!("{name}=@FILE")]
    } else {
        ["--param".to_owned(), format!("{name}={}", blank(parameter))]
    }
}

/// No listing tells `pay` each parameter's place and type, so the command line has to.
fn words_by_url(description: &Description) -> Vec<String> {
    let how = &description.how_to_call;
    let is_form_data = description.input.get("bodyType").is_some_and(|it| it == "form-data");
    let (mut url, mut options) = (how.url.clone(), Vec::new());
    if how.method != "GET" {
        options.extend(["--method".to_owned(), how.method.clone()]);
    }
    for parameter in description.parameters.iter().filter(|parameter| parameter.required) {
        let (name, blank) = (&parameter.name, blank(parameter));
        let is_in_params = how.params.contains_key(name);
        let (option, value) = match parameter.place {
            Place::Header => ("-H", format!("{name}: {blank}")),
            Place::Query if !is_in_params => {
                if !["?", "&"].iter().any(|mark| url.contains(&format!("{mark}{name}="))) {
                    let mark = if url.contains('?') { '&' } else { '?' };
                    url += &format!("{mark}{name}={blank}");
                }
                continue;
            }
            Place::Body if parameter.is_file => ("-F", format!("{name}=@FILE")),
            Place::Body if !is_in_params => ("--data-binary", "@FILE".to_owned()),
            Place::Body if is_form_data => ("-F", format!("{name}=VALUE")),
            Place::Body if !parameter.types.contains(&"string") => {
                ("--param", format!("{name}:={blank}"))
            }
            _ => ("--param", format!("{name}={blank}")),
        };
        options.extend([option.to_owned(), value]);
    }
    [vec![url], options].concat()
}
