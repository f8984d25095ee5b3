//! `doctor`: checks everything that a payment depends on, and says how to mend each fault.

use std::{io, time::Duration};

use bytes::Bytes;
use serde::Serialize;
use serde_json::{Value, json};
use stellarsight_http::{Http, Limits, Reach};
use stellarsight_wallet::{
    AccountStatus, Balance, Cause, Env, Holding, JOURNAL_FILE, Rejection, Wallet,
};
use tokio::time::Instant;

use super::{
    Exit,
    page::{Page, accent, bad, caution, dim, good, plain},
    session::Session,
    terminal,
    wallet::{can_hold, is_funded, next_step},
};

const FACILITATOR_URL_DEFAULT: &str = "http://localhost:4021";
const FACILITATOR_TIMEOUT: Duration = Duration::from_secs(8);
const SUPPORTED_BYTES_MAX: usize = 256 * 1024;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Ok,
    /// Worth knowing, but payments work.
    Warning,
    Failed,
    /// An earlier fault is in the way.
    Skipped,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    status: Status,
    detail: String,
    fix: Option<String>,
}

impl Check {
    fn new(name: &'static str, status: Status, detail: impl Into<String>) -> Self {
        Self { name, status, detail: detail.into(), fix: None }
    }

    fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }

    fn of(name: &'static str, outcome: Result<String, Rejection>, fix: &str) -> Self {
        match outcome {
            Ok(detail) => Self::new(name, Status::Ok, detail),
            Err(fault) => Self::new(name, Status::Failed, fault.reason).fix(fix),
        }
    }
}

pub(super) async fn run(session: &Session) -> io::Result<Exit> {
    terminal::status("Checking");
    let checks = examine(session).await;
    terminal::status("");
    let is_ok = checks.iter().all(|check| check.status != Status::Failed);
    if session.json {
        terminal::print_json(&json!({"ok": is_ok, "checks": checks}))?;
    } else {
        terminal::print(&page(&checks))?;
    }
    Ok(if is_ok { Exit::Done } else { Exit::NeedsAttention })
}

async fn examine(session: &Session) -> Vec<Check> {
    let (env, wallet) = match (&session.env, session.agent.wallet()) {
        (Ok(env), Ok(wallet)) => (env, wallet),
        (_, wallet) => {
            let fix = "correct that setting, then run this again for the other checks";
            return vec![Check::of("settings", wallet.map(|_| String::new()), fix)];
        }
    };
    let (ledger, indexes, facilitator) =
        tokio::join!(ledger(wallet), indexes(session), facilitator(env, wallet));
    let mut checks = vec![settings(env, wallet), key(wallet)];
    checks.extend(ledger.into_iter().chain(indexes).chain([facilitator, journal(wallet).await]));
    checks
}

fn settings(env: &Env, wallet: &Wallet) -> Check {
    let source = env.file().map(|file| format!(" and {}", file.display())).unwrap_or_default();
    let detail = format!("{}, from the environment{source}", wallet.policy().network);
    match env.notice() {
        Some(notice) => Check::new("settings", Status::Warning, format!("{detail}. {notice}")),
        None => Check::new("settings", Status::Ok, detail),
    }
}

fn key(wallet: &Wallet) -> Check {
    let fix = "run `stellarsight wallet new`, or set PAYER_SECRET or PAYER_SECRET_FILE";
    let check = Check::of("key", wallet.address().map(str::to_owned), fix);
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let settings = wallet.settings();
        let is_shared = settings.key_file.metadata().is_ok_and(|file| file.mode() & 0o077 != 0);
        if check.status == Status::Ok && settings.secret.is_none() && is_shared {
            let path = settings.key_file.to_string_lossy();
            return Check::new("key", Status::Warning, "Other users can read the key file.")
                .fix(format!("run `chmod 600 {}`", shell_words::quote(&path)));
        }
    }
    check
}

/// The RPC, then the account, its trustlines and its balances. Each needs the one before.
async fn ledger(wallet: &Wallet) -> Vec<Check> {
    let network = wallet.policy().network;
    let fix = format!("set STELLAR_RPC_URL to a running Stellar RPC of {network}");
    let mut checks = rpc(wallet, &fix).await;
    let is_reached = checks.first().is_some_and(|check| check.status == Status::Ok);
    let can_read_account = is_reached && wallet.address().is_ok();
    let mut steps = ["account", "trustline", "balance"].into_iter();

    if can_read_account {
        match wallet.account().await {
            Err(fault) => checks.extend(steps.next().map(|name| Check::of(name, Err(fault), &fix))),
            Ok(AccountStatus { address, key_fault: Some(fault), .. }) => {
                let fault = Rejection::from(Cause::Payer { address, fault });
                let fix = "run `stellarsight wallet new` in another STELLARSIGHT_HOME";
                checks.extend(steps.next().map(|name| Check::of(name, Err(fault), fix)));
            }
            Ok(account) => {
                let listed = |test: fn(&Balance) -> bool, show: fn(&Balance) -> String| {
                    let names: Vec<_> =
                        account.balances.iter().filter(|it| test(it)).map(show).collect();
                    (!names.is_empty()).then(|| names.join(", "))
                };
                let findings = [
                    account.xlm.map(|_| "exists".to_owned()).ok_or("It is not on the ledger yet."),
                    listed(can_hold, |it| it.asset.code.clone())
                        .ok_or("None for an allowed asset."),
                    listed(is_funded, held).ok_or("It holds none of the allowed assets."),
                ];
                for (finding, name) in findings.into_iter().zip(steps.by_ref()) {
                    match finding {
                        Ok(detail) => checks.push(Check::new(name, Status::Ok, detail)),
                        Err(fault) => {
                            let fix = next_step(&account, network).unwrap_or_default();
                            checks.push(Check::new(name, Status::Failed, fault).fix(fix));
                            break;
                        }
                    }
                }
            }
        }
    }
    checks.extend(steps.map(|name| Check::new(name, Status::Skipped, "")));
    checks
}

/// Whether it answers, and then a line for each trouble with a method or with its protocol.
async fn rpc(wallet: &Wallet, fix: &str) -> Vec<Check> {
    let status = match wallet.check_rpc().await {
        Ok(status) => status,
        Err(fault) => return vec![Check::of("rpc", Err(fault), fix)],
    };
    // The rest of the URL often holds an API key.
    let node = wallet.settings().rpc_url.origin().ascii_serialization();
    let (network, ledger) = (wallet.policy().network, status.latest_ledger);
    let mut checks =
        vec![Check::new("rpc", Status::Ok, format!("{node} serves {network}, at ledger {ledger}"))];
    for fault in status.faults {
        let fix = "set STELLAR_RPC_URL to a node or a plan that serves this method";
        checks.push(Check::new("rpc", Status::Failed, fault).fix(fix));
    }
    checks.extend(status.warnings.into_iter().map(|it| Check::new("rpc", Status::Warning, it)));
    checks
}

fn held(Balance { asset, holding, .. }: &Balance) -> String {
    match holding {
        Holding::Balance(amount) => asset.format(*amount),
        _ => asset.code.clone(),
    }
}

async fn indexes(session: &Session) -> Vec<Check> {
    let fix = "set INDEX_URL to a running Bazaar; `stellarsight-sim up` starts a local one";
    let discovery = match session.agent.discovery() {
        Ok(discovery) => discovery,
        Err(fault) => return vec![Check::of("index", Err(fault), fix)],
    };
    let check = |(url, total): (String, Result<Option<usize>, Rejection>)| {
        let detail = total.map(|total| match total {
            Some(total) => format!("{url} lists {total} services"),
            None => format!("{url} answers"),
        });
        Check::of("index", detail, fix)
    };
    discovery.probe().await.into_iter().map(check).collect()
}

/// Never more than a warning: it is the seller who talks to a facilitator.
async fn facilitator(env: &Env, wallet: &Wallet) -> Check {
    let base = env.get("FACILITATOR_URL").unwrap_or(FACILITATOR_URL_DEFAULT).trim_end_matches('/');
    let network = wallet.policy().network;
    let finding = async {
        let request = http::Request::get(format!("{base}/supported")).body(Bytes::new()).ok();
        let request = request.filter(|request| request.uri().scheme().is_some());
        let request = request.ok_or("FACILITATOR_URL is not a URL")?;
        let deadline = Instant::now() + FACILITATOR_TIMEOUT;
        let limits = Limits { reach: Reach::Anywhere, deadline, body_bytes: SUPPORTED_BYTES_MAX };
        let http = Http::through(wallet.settings().proxies.clone());
        let answer = http.send(request, limits).await.map_err(|fault| fault.to_string())?;
        let supported: Value = serde_json::from_slice(answer.body()).unwrap_or_default();
        let kinds = supported["kinds"].as_array().filter(|_| answer.status().is_success());
        let kinds =
            kinds.ok_or_else(|| format!("it gave no list of schemes ({})", answer.status()))?;
        let settles = |kind: &Value| kind["scheme"] == "exact" && kind["network"] == network.id();
        kinds.iter().any(settles).then_some(()).ok_or(format!("it does not settle on {network}"))
    };
    match finding.await {
        Ok(()) => Check::new("facilitator", Status::Ok, format!("settles \"exact\" on {network}")),
        Err(why) => Check::new("facilitator", Status::Warning, format!("Not usable: {why}."))
            .fix("set FACILITATOR_URL if you run sellers; paying needs only the seller's own"),
    }
}

async fn journal(wallet: &Wallet) -> Check {
    let path = wallet.settings().home.join(JOURNAL_FILE);
    let sound = wallet
        .check_journal()
        .await
        .map(|count| format!("{}; payments on record: {count}", path.display()));
    let fix = "free some space, mend the folder's permissions or restore a backup; \
               deleting the journal forgets what was spent";
    Check::of("journal", sound, fix)
}

fn page(checks: &[Check]) -> Page {
    let mut page = Page::default();
    for Check { name, status, detail, fix } in checks {
        let status = match status {
            Status::Ok => good("ok       "),
            Status::Warning => caution("warning  "),
            Status::Failed => bad("FAILED   "),
            Status::Skipped => dim("skipped  "),
        };
        page.indent(0).hanging(22, [status, plain(format!("{name:<13}")), plain(detail)]);
        if let Some(fix) = fix {
            page.indent(22).hanging(5, [accent("fix: "), plain(fix)]);
        }
    }
    page
}
