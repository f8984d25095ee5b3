//! `pay`, and the purchase that `buy` shares with it.

use std::{
    io::{self, IsTerminal},
    sync::Arc,
    time::Duration,
};

use serde_json::{Map, Value, json};
use stellarsight_wallet::{Approval, Event, Origin, Rejection};

use super::{
    Exit,
    args::Pay,
    notice::{refusal, warn},
    page::{Page, accent, caution, dim, good, plain, shown, strong},
    params::read_data,
    session::Session,
    signals::Signals,
    terminal,
};
use crate::{Caller, FINISH_BOUND, Reply, Tool, stage};

/// A shorter wait needs no explanation.
const UNNOTICED_WAIT: Duration = Duration::from_millis(200);

pub(super) async fn run(session: &Session, pay: Pay) -> io::Result<Exit> {
    let Pay { url, listing_id, payment_id, method, data, dry_run, offset, options } = pay;
    let posts = data.is_some() && url.is_some();
    let method = method.or_else(|| posts.then(|| "POST".into()));
    let target = json!({
        "url": url, "listingId": listing_id, "paymentId": payment_id, "method": method,
        "dryRun": dry_run, "offset": offset,
    });
    let arguments = data.as_deref().map_or_else(|| Ok(Map::new()), read_data);
    let arguments = arguments.and_then(|params| options.arguments(target, params));
    purchase(session, arguments, |reply| {
        let mut page = Page::default();
        receipt(&mut page, &reply.result);
        if !reply.is_ok() {
            let gap = !page.styled().is_empty();
            terminal::tell(refusal(if gap { page.blank() } else { &mut page }, &reply.result));
            return Ok(());
        }
        if reply.result["quote"].is_object() {
            return terminal::print(&page);
        }
        let printed = terminal::print_body(&reply.answer.bytes);
        if !page.styled().is_empty() {
            // The body may not end its last line, and the two streams may meet.
            terminal::tell(Page::default().blank());
            terminal::tell(&page);
        }
        printed
    })
    .await
}

/// Pays, has `present` show the reply unless `--json` does, and sees a sent payment to its end.
pub(super) async fn purchase(
    session: &Session,
    arguments: Result<Value, Rejection>,
    present: impl FnOnce(&Reply) -> io::Result<()>,
) -> io::Result<Exit> {
    let signals = Signals::listen()?;
    let caller = Caller {
        origin: Origin::Person,
        cancel: signals.stop.clone(),
        on_event: Some(Arc::new(|event: &Event| terminal::status(&stage::progress(event)))),
        approver: Some(Arc::new(|terms| Box::pin(ask(stage::approval_question(&terms))))),
    };
    let reply = match arguments {
        Ok(arguments) => session.agent.call_with(Tool::Pay, arguments, caller).await,
        Err(rejection) => Tool::Pay.refusal(rejection),
    };
    terminal::status("");
    let is_ok = reply.is_ok();
    let printed = if session.json { terminal::print_json(&reply.result) } else { present(&reply) };
    if printed.is_ok() {
        reply.handed_over();
    } else {
        drop(reply);
    }
    see_payment_through(session).await;
    printed
        .map(|()| if is_ok { Exit::Done } else { signals.exit().unwrap_or(Exit::PaymentRefused) })
}

async fn see_payment_through(session: &Session) {
    if session.agent.finish(UNNOTICED_WAIT).await {
        return;
    }
    let seconds = FINISH_BOUND.as_secs();
    warn(&format!("The payment was sent. Waiting up to {seconds} s to keep its answer."));
    session.agent.finish(FINISH_BOUND).await;
    terminal::tell(
        Page::default().line([plain("Run the same command again: it will not pay twice.")]),
    );
}

async fn ask(question: String) -> Approval {
    if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
        return Approval::CannotAsk;
    }
    terminal::status("");
    terminal::tell(Page::default().line([caution(question)]).prompt("Approve? [y/N] "));
    let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await;
    match answer {
        Ok(Some(Ok(line))) if matches!(&*line.trim().to_lowercase(), "y" | "yes") => {
            Approval::Approved
        }
        _ => Approval::Declined,
    }
}

/// What became of the money, or the quote of a dry run. Empty where no price was asked.
pub(super) fn receipt(page: &mut Page, result: &Value) {
    let field = |name: &str| shown(&result[name]);
    let price = result["price"].as_str().map_or_else(|| field("amount") + " units", str::to_owned);
    let is_repeat = result["repeat"] == true;
    let earlier = dim(if is_repeat { "  by an earlier call; nothing new was paid" } else { "" });
    match result["money"].as_str() {
        Some("moved") => page.field("paid", [good(price), earlier]),
        Some("unknown") => {
            page.field("pending", [caution(price), dim("  signed; the ledger has not decided")])
        }
        _ if result["ok"] == true && result["quote"].is_object() => {
            let verdict = match result["quote"]["needsApproval"] == true {
                true => "  allowed once you approve; nothing was signed",
                false => "  allowed; nothing was signed",
            };
            page.field("quote", [strong(price), dim(verdict)])
        }
        _ => return,
    }
    .field("payee", [plain(field("payTo"))])
    .field("payment", [plain(field("paymentId"))])
    .field("tx", [plain(field("txHash"))])
    .field("explorer", [accent(field("explorerUrl"))]);
}
