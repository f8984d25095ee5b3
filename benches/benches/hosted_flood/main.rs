//! The hosted endpoint under load, on loopback: CPU per search, a client's latency while another
//! floods, and memory over a million requests. Linux only, since it reads `/proc`.
//!
//! ```sh
//! cargo build --release -p rail402-mcp && cargo bench --bench hosted_flood
//! ```

mod rig;

use std::{
    net::Ipv4Addr,
    path::PathBuf,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use stellarsight_benches::{
    is_measuring,
    measure::{cpu_time, resident_mib},
    programs::in_checkout,
};

use self::rig::{Connection, Endpoint, TRUSTED_CLIENT, search};

const WARM_UP_SEARCHES: u32 = 500;
const CPU_SEARCHES: u32 = 20_000;

const FLOODER: Ipv4Addr = Ipv4Addr::new(203, 0, 113, 7);
const FLOOD_PER_SECOND: u32 = 5_000;
const FLOOD_CONNECTIONS: usize = 32;
/// A machine too busy to send this share of the flood proves nothing.
const FLOOD_SHARE_MIN: f64 = 0.95;
const VICTIM_PER_SECOND: u32 = 500;
/// Calm and flooded seconds alternate, so that the machine's own noise falls on both alike.
const ROUNDS: u32 = 10;
const P99_RATIO_MAX: f64 = 2.0;

const MEMORY_STAGES: u32 = 10;
const REQUESTS_PER_STAGE: u32 = 100_000;
const MEMORY_CONNECTIONS: u32 = 4;
/// From the first stage to the last.
const MEMORY_GROWTH_MAX: f64 = 1.1;

const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

#[derive(Parser)]
struct Options {
    /// The endpoint's binary
    #[arg(long, default_value_os_t = in_checkout("target/release/rail402-mcp"))]
    binary: PathBuf,
    /// Takes one measurement in place of all three
    #[arg(long)]
    only: Option<Measure>,
    /// `cargo bench` passes this, and `cargo test` does not
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Measure {
    Cpu,
    Flood,
    Memory,
}

fn main() -> Result<()> {
    if !is_measuring() {
        return Ok(());
    }
    let options = Options::parse();
    let (bazaar, page_bytes) = rig::start_bazaar()?;
    let mut targets_met = true;
    for measure in Measure::value_variants() {
        if options.only.is_none_or(|only| only == *measure) {
            let endpoint = Endpoint::start(&options.binary, &bazaar)?;
            match measure {
                Measure::Cpu => cpu(&endpoint, page_bytes)?,
                Measure::Flood => targets_met &= flood(&endpoint)?,
                Measure::Memory => targets_met &= memory(&endpoint)?,
            }
        }
    }
    ensure!(targets_met, "a target was missed");
    Ok(())
}

fn served_search(connection: &mut Connection, headers: &str, body: &str) -> Result<()> {
    let (status, answer) = connection.post(TRUSTED_CLIENT, headers, body)?;
    ensure!(status == 200 && answer.ends_with(r#""isError":false}}"#), "a search failed: {answer}");
    Ok(())
}

fn cpu(endpoint: &Endpoint, page_bytes: usize) -> Result<()> {
    println!("CPU per search, with 5 results from a Bazaar page of {page_bytes} bytes");
    let (mut connection, body) = (endpoint.connect()?, search());
    // A stale session id makes a call irregular, so that rmcp answers it.
    for (path, headers) in [("a regular call", ""), ("through rmcp", "mcp-session-id: stale\r\n")] {
        let mut searches =
            |count| (0..count).try_for_each(|_| served_search(&mut connection, headers, &body));
        searches(WARM_UP_SEARCHES)?;
        let before = cpu_time(endpoint.pid())?;
        searches(CPU_SEARCHES)?;
        println!("  {path}: {:.0?}", (cpu_time(endpoint.pid())? - before) / CPU_SEARCHES);
    }
    Ok(())
}

fn flood(endpoint: &Endpoint) -> Result<bool> {
    let body = &search();
    let mut victim = endpoint.connect()?;
    let mut flooders =
        (0..FLOOD_CONNECTIONS).map(|_| endpoint.connect()).collect::<Result<Vec<_>>>()?;
    (0..WARM_UP_SEARCHES).try_for_each(|_| served_search(&mut victim, "", body))?;
    (0..60).try_for_each(|_| flooders[0].post(FLOODER, "", PING).map(drop))?;

    // One thread sends on each connection in turn, and reads an answer only when that
    // connection's turn comes again. So the flood keeps its pace without crowding the cores.
    flooders.iter_mut().try_for_each(|flooder| flooder.send(FLOODER, "", body))?;
    let mut floods_second = || {
        let (began, mut turn) = (Instant::now(), 0);
        one_second(FLOOD_PER_SECOND, || {
            turn = (turn + 1) % FLOOD_CONNECTIONS;
            ensure!(flooders[turn].answer()?.0 == 429, "the flood was served");
            flooders[turn].send(FLOODER, "", body)
        })
        .map(|_| began.elapsed())
    };
    let mut victims_second =
        || one_second(VICTIM_PER_SECOND, || served_search(&mut victim, "", body));

    let (mut calm, mut flooded, mut flood_time) = (Vec::new(), Vec::new(), Duration::ZERO);
    for _ in 0..ROUNDS {
        calm.extend(victims_second()?);
        flood_time += thread::scope(|scope| {
            let flood = scope.spawn(&mut floods_second);
            flooded.extend(victims_second()?);
            join(flood)
        })?;
    }

    let rate = f64::from(FLOOD_PER_SECOND * ROUNDS) / flood_time.as_secs_f64();
    println!(
        "Latency of {VICTIM_PER_SECOND} searches a second, beside {rate:.0} refused requests a second"
    );
    let [calm, flooded] = [("alone", calm), ("flooded", flooded)].map(|(name, mut latencies)| {
        latencies.sort_unstable();
        let [p50, p99] = [50, 99].map(|percent| latencies[latencies.len() * percent / 100]);
        println!("  {name}: p50 {p50:.2?}, p99 {p99:.2?}");
        p99
    });
    let ratio = flooded.div_duration_f64(calm);
    println!("  p99 ratio: {ratio:.2} (target: {P99_RATIO_MAX} at most)");
    let kept_pace = rate >= f64::from(FLOOD_PER_SECOND) * FLOOD_SHARE_MIN;
    if !kept_pace {
        println!(
            "  the flood fell short of {FLOOD_PER_SECOND} a second: repeat on a quiet machine"
        );
    }
    Ok(kept_pace && ratio <= P99_RATIO_MAX)
}

/// Sends `count` requests evenly over a second, and returns how long each took.
fn one_second(count: u32, mut request: impl FnMut() -> Result<()>) -> Result<Vec<Duration>> {
    let began = Instant::now();
    let latencies = (0..count).map(|n| {
        thread::sleep((Duration::from_secs(1) * n / count).saturating_sub(began.elapsed()));
        let sent = Instant::now();
        request().map(|()| sent.elapsed())
    });
    latencies.collect()
}

fn memory(endpoint: &Endpoint) -> Result<bool> {
    println!("Resident memory over a million requests, each from a new address");
    println!("  idle: {:.1} MiB", resident_mib(endpoint.pid())?);
    // One in twenty is a search, which keeps a million of them within a minute's budget.
    let search = search();
    let request = |n: u32| match n % 20 {
        0 => (search.as_str(), 200),
        1..10 => (PING, 200),
        _ => ("[]", 400),
    };
    let mut resident = Vec::new();
    for stage in 0..MEMORY_STAGES {
        let send_share = |share: u32| {
            let mut connection = endpoint.connect()?;
            let count = REQUESTS_PER_STAGE / MEMORY_CONNECTIONS;
            let first = stage * REQUESTS_PER_STAGE + share * count;
            (first..first + count).try_for_each(|n| {
                let (body, expected) = request(n);
                let (status, answer) = connection.post(Ipv4Addr::from(10 << 24 | n), "", body)?;
                ensure!(status == expected, "{status} {answer}");
                Ok(())
            })
        };
        thread::scope(|scope| {
            let shares =
                (0..MEMORY_CONNECTIONS).map(|share| scope.spawn(move || send_share(share)));
            shares.collect::<Vec<_>>().into_iter().try_for_each(join)
        })?;
        resident.push(resident_mib(endpoint.pid())?);
    }
    println!("  after each {REQUESTS_PER_STAGE}: {resident:.1?} MiB");
    let growth = resident[resident.len() - 1] / resident[0];
    println!("  last over first: {growth:.2} (target: {MEMORY_GROWTH_MAX} at most)");
    Ok(growth <= MEMORY_GROWTH_MAX)
}

fn join<T>(thread: thread::ScopedJoinHandle<Result<T>>) -> Result<T> {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
