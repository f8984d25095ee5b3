//! `pay`, and the purchase that `buy` shares with it.

use std::{
    io::{self, IsTerminal},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use stellarsight_wallet::{
    Approval, Event, Money, Origin, PAID_ANSWER_TIMEOUT, PayResult, Receipt, Rejection,
};

use super::{
    Exit,
    args::{Pay, PayOptions},
    notice::{refusal, warn},
    page::{Page, accent, caution, dim, good, or_blank, plain, strong},
    params::read_data,
    session::Session,
    signals::Signals,
    terminal,
};
use crate::{
    Caller, FINISH_BOUND, stage,
    tools::{self, Paid},
};

/// A shorter wait at the end needs no explanation.
const UNNOTICED_WAIT: Duration = Duration::from_millis(200);
/// Longer than a payment usually takes on a real network.
const LONG_WAIT: Duration = Duration::from_secs(10);
/// Once the answer is printed only the journal is waited for, which takes this long only if locked.
const JOURNAL_WAIT: Duration = Duration::from_secs(2);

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
    purchase(session, &options, arguments, |Paid { output, answer, .. }| {
        let mut page = Page::default();
        receipt(&mut page, &output.receipt);
        if let Some(rejection) = &output.receipt.rejection {
            let gap = !page.styled().is_empty();
            terminal::tell(refusal(if gap { page.blank() } else { &mut page }, rejection));
            return Ok(());
        }
        if output.receipt.quote.is_some() {
            return terminal::print(&page);
        }
        let printed = terminal::print_body(&answer.bytes);
        if !page.styled().is_empty() {
            // The body may not end its last line, and the two streams may meet.
            terminal::tell(Page::default().blank());
            terminal::tell(&page);
        }
        printed
    })
    .await
}

/// Pays, has `present` show the result unless `--json` does, and sees a sent payment to its end.
pub(super) async fn purchase(
    session: &Session,
    options: &PayOptions,
    arguments: Result<Value, Rejection>,
    present: impl FnOnce(&Paid) -> io::Result<()>,
) -> io::Result<Exit> {
    let signals = Signals::listen(&session.agent)?;
    let last_event = Arc::new(Mutex::new(None));
    let latest = Arc::clone(&last_event);
    let caller = Caller {
        origin: Origin::Person,
        waits_for_answer: options.timeout_ms.is_none(),
        cancel: signals.stop.clone(),
        on_event: Some(Arc::new(move |event: &Event| {
            terminal::status(&stage::progress(event));
            *latest.lock() = Some(event.clone());
        })),
        approver: Some(Arc::new(|terms| Box::pin(ask(stage::approval_question(&terms))))),
        ..Caller::default()
    };
    let paid = match arguments {
        Ok(arguments) => tokio::select! {
            biased;
            paid = tools::pay(&session.agent, &arguments, caller) => paid,
            never = explain_long_wait(&last_event), if options.timeout_ms.is_none() => never,
        },
        Err(rejection) => PayResult::of_no_purchase(rejection).into(),
    };
    terminal::status("");
    let is_ok = paid.output.receipt.ok;
    let printed =
        if session.json { terminal::print_json(&json!(paid.output)) } else { present(&paid) };
    if printed.is_ok() {
        paid.handover.confirm();
    }
    if is_ok && printed.is_ok() {
        if !session.agent.finish(JOURNAL_WAIT).await {
            warn("The journal is locked by another process. Waiting to record the answer.");
            session.agent.finish(FINISH_BOUND).await;
        }
        return Ok(Exit::Done);
    }
    see_payment_through(session).await;
    printed.map(|()| signals.exit().unwrap_or(Exit::PaymentRefused))
}

/// Says once what a silent command is waiting for, and never returns.
async fn explain_long_wait<T>(last_event: &Mutex<Option<Event>>) -> T {
    let seconds = PAID_ANSWER_TIMEOUT.as_secs();
    let notice = loop {
        tokio::time::sleep(LONG_WAIT).await;
        match &*last_event.lock() {
            Some(Event::Signed { .. }) => {
                break format!("The payment was sent. Waiting up to {seconds} s for its answer.");
            }
            None => {
                break "Waiting for the Bazaar, or for an earlier call of this purchase.".into();
            }
            Some(_) => {}
        }
    };
    terminal::status("");
    terminal::tell(Page::default().line([dim(notice)]));
    std::future::pending().await
}

async fn see_payment_through(session: &Session) {
    if session.agent.finish(UNNOTICED_WAIT).await {
        return;
    }
    let seconds = PAID_ANSWER_TIMEOUT.as_secs();
    warn(format!("The payment was sent. Waiting up to {seconds} s to keep its answer."));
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
pub(super) fn receipt(page: &mut Page, receipt: &Receipt) {
    let Some(amount) = receipt.amount else { return };
    let price = receipt.price.clone().unwrap_or_else(|| format!("{amount} units"));
    let earlier = if receipt.repeat { "  by an earlier call; nothing new was paid" } else { "" };
    match (receipt.money, receipt.quote.as_ref().filter(|_| receipt.ok)) {
        (Money::Moved, _) => page.field("paid", [good(price), dim(earlier)]),
        (Money::Unknown, _) => {
            page.field("pending", [caution(price), dim("  signed; the ledger has not decided")])
        }
        (Money::None, Some(quote)) => {
            let verdict = match quote.needs_approval {
                true => "  allowed once you approve; nothing was signed",
                false => "  allowed; nothing was signed",
            };
            page.field("quote", [strong(price), dim(verdict)])
        }
        (Money::None, None) => return,
    }
    .field("payee", [plain(or_blank(receipt.pay_to.as_ref()))])
    .field("payment", [plain(or_blank(receipt.payment_id))])
    .field("tx", [plain(or_blank(receipt.tx_hash.as_ref()))])
    .field("explorer", [accent(or_blank(receipt.explorer_url.as_ref()))]);
}
