//! `pay`, and the purchase that `buy` shares with it.

use std::{
    io::{self, IsTerminal},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use stellarsight_wallet::{
    Approval, Event, Money, Origin, PAID_ANSWER_TIMEOUT, PayResult, Receipt, Rejection, Tap,
};

use super::{
    Exit,
    args::{Pay, PayOptions},
    notice::{refusal, warn},
    page::{Page, accent, caution, dim, good, or_blank, plain, strong, unquoted},
    params::read_data,
    session::Session,
    signals::Signals,
    sink::{Sink, Written, size},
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
    let Pay { url, listing_id, payment_id, method, data, dry_run, output, offset, options } = pay;
    let posts = data.is_some() && url.is_some();
    let method = method.or_else(|| posts.then(|| "POST".into()));
    let target = json!({
        "url": url, "listingId": listing_id, "paymentId": payment_id, "method": method,
        "dryRun": dry_run, "offset": offset,
    });
    let arguments = data.as_deref().map_or_else(|| Ok(Map::new()), read_data);
    let mut arguments = arguments.and_then(|params| options.arguments(target, params));
    let sink = match Sink::open(output.as_deref()) {
        // With `--json`, stdout is the result's.
        Ok(sink) => Some(sink).filter(|sink| !session.json || sink.path().is_some()),
        Err(rejection) => {
            arguments = Err(rejection);
            None
        }
    };
    let present = |paid: &Paid, written: &Written| report(paid, written, sink.as_ref());
    purchase(session, &options, arguments, sink.as_ref(), present).await
}

/// Everything but the answer itself, which has been written by now.
fn report(
    Paid { output, answer, .. }: &Paid,
    written: &Written,
    sink: Option<&Sink>,
) -> io::Result<()> {
    let mut page = Page::default();
    receipt(&mut page, &output.receipt);
    if output.receipt.ok && output.receipt.quote.is_some() {
        return terminal::print(&page);
    }
    let saved = sink.and_then(Sink::path).filter(|_| written.has_answer);
    if let Some(path) = saved {
        page.field("saved", [plain(path.display()), dim(format!("  {}", size(written.bytes)))]);
    }
    if written.is_binary {
        let kind = output.content_type.as_deref().unwrap_or("bytes");
        let way = match output.receipt.payment_id {
            Some(id) => format!("stellarsight pay --payment-id {id} -o FILE"),
            None => "add -o FILE".into(),
        };
        page.field(
            "not shown",
            [caution(format!("{} of {kind} that is not text", size(answer.size())))],
        );
        page.field("to save", [accent(way)]);
    }
    page.field(
        "coding",
        [caution(or_blank(output.receipt.content_encoding.as_ref())), dim("  left undecoded")],
    );
    page.field(
        "charset",
        [caution(or_blank(output.unknown_charset.as_ref())), dim("  is not known")],
    );
    if let Some(rejection) = &output.receipt.rejection {
        let gap = !page.is_empty();
        refusal(if gap { page.blank() } else { &mut page }, rejection);
    }
    // The answer may not end its last line, and the two streams may meet.
    if written.bytes > 0
        && saved.is_none()
        && (!page.is_empty() || matches!(sink, Some(Sink::Terminal)))
    {
        terminal::tell(Page::default().blank());
    }
    terminal::tell(&page);
    Ok(())
}

/// Pays, writes the answer to `sink` as it comes, has `present` show the result unless `--json`
/// does, and sees a sent payment to its end.
pub(super) async fn purchase(
    session: &Session,
    options: &PayOptions,
    arguments: Result<Value, Rejection>,
    sink: Option<&Sink>,
    present: impl FnOnce(&Paid, &Written) -> io::Result<()>,
) -> io::Result<Exit> {
    let signals = Signals::listen(&session.agent)?;
    let last_event = Arc::new(Mutex::new(None));
    let latest = Arc::clone(&last_event);
    let (tap, follower) = sink.map(|_| Tap::new()).unzip();
    let cancel = signals.stop.child_token();
    let caller = Caller {
        origin: Origin::Person,
        waits_for_answer: options.timeout_ms.is_none(),
        cancel: cancel.clone(),
        tap,
        on_event: Some(Arc::new(move |event: &Event| {
            terminal::status(&stage::progress(event));
            *latest.lock() = Some(event.clone());
        })),
        approver: Some(Arc::new(|terms| {
            Box::pin(ask(stage::approval_question(&terms), "Approve? [y/N] "))
        })),
        ..Caller::default()
    };
    let paying = async {
        match arguments {
            Ok(arguments) => tools::pay(&session.agent, &arguments, caller).await,
            Err(rejection) => {
                drop(caller);
                PayResult::of_no_purchase(rejection).into()
            }
        }
    };
    let mut written = Written::default();
    let writing = async {
        let Some((sink, follower)) = sink.zip(follower) else { return Ok(()) };
        // With nobody left to read it, a free answer ends here and a paid one goes on to the journal.
        sink.write(follower, &mut written).await.inspect_err(|_| cancel.cancel())
    };
    let (paid, wrote) = tokio::select! {
        biased;
        done = async { tokio::join!(biased; paying, writing) } => done,
        never = explain_long_wait(&last_event), if options.timeout_ms.is_none() => never,
    };
    match sink.and_then(Sink::path) {
        Some(_) => terminal::progress(""),
        None => terminal::status(""),
    }
    sink.iter().for_each(|sink| sink.close(&written));

    let is_ok = paid.output.receipt.ok;
    let shown = match session.json {
        true => terminal::print_json(&json!(paid.output)),
        false => present(&paid, &written),
    };
    let printed = wrote.and(shown);
    if printed.is_ok() {
        match sink {
            Some(_) => paid.handover.of_bytes(0..written.bytes).confirm(),
            None => paid.handover.confirm(),
        }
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
    if !terminal::is_answering() {
        terminal::status("");
        terminal::tell(Page::default().line([dim(notice)]));
    }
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

pub(super) async fn ask(question: String, prompt: &'static str) -> Approval {
    if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
        return Approval::CannotAsk;
    }
    terminal::status("");
    terminal::tell(Page::default().line([caution(question)]).prompt(prompt));
    let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await;
    match answer {
        Ok(Some(Ok(line))) if matches!(&*line.trim().to_lowercase(), "y" | "yes") => {
            Approval::Approved
        }
        _ => Approval::Declined,
    }
}

/// What became of the money, or the quote of a dry run, and the headers that a caller needs.
pub(super) fn receipt(page: &mut Page, receipt: &Receipt) {
    money(page, receipt);
    // A status that says more than "here it is".
    if receipt.ok && receipt.quote.is_none() && !matches!(receipt.status, 0 | 200) {
        page.field("status", [plain(receipt.status)]);
    }
    page.field("warning", [caution(or_blank(receipt.warning.as_ref()))]);
    page.field("location", [accent(or_blank(receipt.location.as_ref()))]);
    for (name, value) in receipt.headers.iter().filter(|(name, _)| *name != "location") {
        page.field("header", [plain(format!("{name}: {}", unquoted(value)))]);
    }
}

/// Empty where no price was asked.
fn money(page: &mut Page, receipt: &Receipt) {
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
