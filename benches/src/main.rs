//! Times stellarsight beside its peers, and through each of its own doors.

mod distance;
mod downloads;
mod history;
mod peers;
mod reading;
mod wide;

use std::{
    env,
    io::{self, Read, Write},
    net::TcpStream,
    path::PathBuf,
};

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use serde_json::json;
use stellarsight_benches::programs::{Programs, in_checkout};
use stellarsight_wallet::{PayRequest, Wallet};
use tokio::runtime::Builder;

use self::peers::Effort;

/// Prints a Markdown table on standard output, and progress on standard error. Needs Linux.
#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    benchmark: Benchmark,
    /// The folder of stellarsight, rail402-mcp and stellarsight-sim [default: this program's]
    #[arg(long, global = true, value_name = "DIR")]
    bin_dir: Option<PathBuf>,
    /// A short run, which shows that everything works but gives rough figures
    #[arg(long, global = true)]
    quick: bool,
}

#[derive(Subcommand)]
enum Benchmark {
    /// Us beside the official TypeScript stack and r402-stellar
    Peers {
        /// The pay-lines program of harness/peers/r402
        #[arg(long, value_name = "FILE")]
        r402: Option<PathBuf>,
    },
    /// Every tool through the library, the CLI, stdio MCP and HTTP, at two sizes
    Wide,
    /// The first byte of a stream, and the speed and memory of a large answer, beside @x402/fetch
    Downloads,
    /// The calls that a model makes, and the bytes that it reads, to buy from three services
    Reading,
    /// A payment with a million rows in the journal, against one with none
    History,
    /// Our library, driven as r402's is: a URL in, a line of JSON out.
    #[command(hide = true)]
    PayLines,
    /// Prints the answer of STELLAR_RPC_URL to getHealth.
    #[command(hide = true)]
    AskHealth,
}

fn main() -> Result<()> {
    let Arguments { benchmark, bin_dir, quick } = Arguments::parse();
    let bin_dir =
        bin_dir.map_or_else(|| env::current_exe().map(|path| path.with_file_name("")), Ok)?;
    let programs = Programs { bin_dir };
    let runtime = || Builder::new_multi_thread().enable_all().build();
    let table = match benchmark {
        Benchmark::Peers { r402 } => {
            let r402 = r402.unwrap_or_else(|| in_checkout("target/peers/release/pay-lines"));
            let effort = if quick { Effort::QUICK } else { Effort::FULL };
            runtime()?.block_on(peers::run(programs, r402, effort))?
        }
        Benchmark::Wide => runtime()?.block_on(wide::run(programs, quick))?,
        Benchmark::Downloads => runtime()?.block_on(downloads::run(programs, quick))?,
        Benchmark::Reading => runtime()?.block_on(reading::run(programs))?,
        Benchmark::History => runtime()?.block_on(history::run(quick))?,
        Benchmark::PayLines => return pay_lines(),
        Benchmark::AskHealth => return ask_health(),
    };
    print!("{table}");
    Ok(())
}

fn pay_lines() -> Result<()> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let wallet = runtime.block_on(async { Wallet::from_env() })?;
    for url in io::stdin().lines() {
        let result = runtime.block_on(wallet.pay_and_fetch(PayRequest::get(url?)));
        let reason = result.rejection.map(|rejection| rejection.to_string());
        println!(
            "{}",
            json!({ "ok": reason.is_none(), "reason": reason, "body": result.body.to_json() })
        );
    }
    Ok(())
}

/// Written on a bare socket, so that no client's start-up counts against the network's.
fn ask_health() -> Result<()> {
    let url = env::var("STELLAR_RPC_URL").context("STELLAR_RPC_URL")?;
    let mut socket = TcpStream::connect(url.trim_start_matches("http://").trim_end_matches('/'))?;
    let body = json!({ "jsonrpc": "2.0", "id": 1, "method": "getHealth" }).to_string();
    let head = format!(
        "POST / HTTP/1.0\r\ncontent-type: application/json\r\ncontent-length: {}",
        body.len()
    );
    socket.write_all(format!("{head}\r\n\r\n{body}").as_bytes())?;
    let mut answer = String::new();
    socket.read_to_string(&mut answer)?;
    println!("{}", answer.split_once("\r\n\r\n").context("no HTTP answer")?.1);
    Ok(())
}
