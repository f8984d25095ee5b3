//! Streams and large answers: `stellarsight pay` beside `@x402/fetch`, each writing to a pipe.

use std::{
    process::Stdio,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use axum::{body::Body, middleware::map_response, response::Response};
use futures_util::StreamExt;
use parking_lot::Mutex;
use serde_json::json;
use stellarsight_benches::{
    doors::{Door, Operation},
    measure::{figure, median, milliseconds, peak_mib, table},
    programs::Programs,
    stage::Stage,
};
use stellarsight_sim::serve::Front;
use tokio::io::AsyncReadExt;

const MIB: u64 = 1 << 20;
const AT_ONCE: usize = 128;
const EACH_MIB: u64 = 16;
/// A process's peak can be read only while it lives, so it is read this often.
const PEAK_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
enum Payer {
    Ours,
    Node,
}

struct Bench {
    stage: Stage,
    programs: Programs,
    rpc: Front,
    seller: Front,
    /// When the seller last gave out the first bytes of a paid answer.
    first_sent: Arc<Mutex<Option<Instant>>>,
}

/// One purchase, as the reader of the payer's output saw it.
struct Run {
    /// From the seller's first byte.
    delay: Duration,
    /// From the payer's start.
    to_first: Duration,
    first_to_last: Duration,
    bytes: u64,
    peak_mib: f64,
}

pub(crate) async fn run(programs: Programs, quick: bool) -> Result<String> {
    let (rounds, large_mib, at_once) = if quick { (1, 32, 4) } else { (9, 1024, AT_ONCE) };
    let bench = Bench::start(programs).await?;
    let mut rows = vec![["Measure", "Ours", "@x402/fetch", "Ratio"].map(str::to_owned).to_vec()];
    let mut compare = |measure: &str, unit: &str, [ours, node]: [f64; 2]| {
        let shown = |number| format!("{} {unit}", figure(number));
        rows.push(vec![measure.into(), shown(ours), shown(node), format!("{:.1}x", node / ours)]);
    };

    let prompt = json!({"model": "markov", "stream": true, "messages": [{"role": "user", "content": "the tide"}]});
    let first_byte = async |payer, time: fn(Run) -> Duration| {
        let once = async || {
            bench.buy(payer, "/v1/chat/completions", Some(prompt.to_string())).await.map(time)
        };
        median(rounds, once).await.map(milliseconds)
    };
    type Time = fn(Run) -> Duration;
    let times: [(_, Time); 2] = [
        ("A stream's first byte, from the seller to the pipe", |run| run.delay),
        ("A stream's first byte, from the program's start", |run| run.to_first),
    ];
    for (measure, time) in times {
        compare(
            measure,
            "ms",
            [first_byte(Payer::Ours, time).await?, first_byte(Payer::Node, time).await?],
        );
    }

    let large = async |payer| {
        let mut peak = 0.0_f64;
        let once = async || {
            let run =
                bench.buy(payer, &format!("/v1/download?bytes={}", large_mib * MIB), None).await?;
            ensure!(run.bytes == large_mib * MIB, "only {} bytes came", run.bytes);
            peak = peak.max(run.peak_mib);
            Ok(run.first_to_last)
        };
        anyhow::Ok((median(rounds.min(3), once).await?.as_secs_f64(), peak))
    };
    let (ours, node) = (large(Payer::Ours).await?, large(Payer::Node).await?);
    compare(&format!("{large_mib} MiB, first byte to last"), "s", [ours.0, node.0]);
    compare(&format!("{large_mib} MiB, peak memory"), "MiB", [ours.1, node.1]);

    let peak = format!("{} MiB", figure(bench.many_at_once(at_once).await?));
    let measure = format!("{at_once} answers of {EACH_MIB} MiB at once over MCP, peak memory");
    rows.push(vec![measure, peak, String::new(), String::new()]);
    Ok(table(&rows))
}

impl Bench {
    async fn start(programs: Programs) -> Result<Self> {
        let stage = Stage::start().await?;
        let first_sent = Arc::new(Mutex::new(None));
        let noted = Arc::clone(&first_sent);
        let note_first_bytes = move |response: Response| {
            let mut first = response.status().is_success().then(|| Arc::clone(&noted));
            let note = move |_: &_| {
                if let Some(sent) = first.take() {
                    *sent.lock() = Some(Instant::now());
                }
            };
            async { response.map(|body| Body::from_stream(body.into_data_stream().inspect(note))) }
        };
        let seller = stage.seller.router().layer(map_response(note_first_bytes));
        let (rpc, seller) =
            (stage.serve_tls(stage.ledger.router()).await?, Front::open(seller, None).await?);
        Ok(Self { stage, programs, rpc, seller, first_sent })
    }

    async fn buy(&self, payer: Payer, path: &str, json: Option<String>) -> Result<Run> {
        let (mut variables, home) = (self.stage.payer_behind(&self.rpc), self.stage.scratch()?);
        variables.insert("STELLARSIGHT_HOME".into(), home.path().display().to_string());
        let mut command = match payer {
            Payer::Ours => self.programs.ours("stellarsight", &["pay"], &variables),
            Payer::Node => self.programs.node("download.mjs", &variables),
        };
        command.arg(format!("{}{path}", self.seller.url()));
        command.args(json.iter().flat_map(|json| ["--data", json]));

        let started = Instant::now();
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (mut output, pid) = child.stdout.take().zip(child.id()).context("no pipe")?;
        let mut buffer = vec![0; MIB as usize];
        let mut bytes = output.read(&mut buffer).await? as u64;
        let first = Instant::now();
        let (mut last, mut peak, mut peak_read) = (first, 0.0, first);
        while let read @ 1.. = output.read(&mut buffer).await? {
            (bytes, last) = (bytes + read as u64, Instant::now());
            if last - peak_read >= PEAK_INTERVAL {
                (peak, peak_read) = (peak_mib(pid).unwrap_or(peak), last);
            }
        }
        ensure!(child.wait().await?.success(), "the payer failed");
        let sent = self.first_sent.lock().take().context("the seller delivered nothing")?;
        let (delay, to_first) = (first - sent, first - started);
        Ok(Run { delay, to_first, first_to_last: last - first, bytes, peak_mib: peak })
    }

    async fn many_at_once(&self, count: usize) -> Result<f64> {
        let mut variables = self.stage.payer();
        variables.insert("SELLER_URL".into(), self.seller.url().into());
        let mut server =
            Door::mcp(self.programs.ours("stellarsight", &["mcp"], &variables)).await?;
        let url = |n| format!("{}/v1/download?bytes={}&n={n}", self.seller.url(), EACH_MIB * MIB);
        server.time(&Vec::from_iter((0..count).map(|n| Operation::pay(&url(n))))).await?;
        peak_mib(server.pid()?)
    }
}
