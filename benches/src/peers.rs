//! Us beside the official TypeScript stack and r402-stellar, in turn, on one local network.

use std::{
    env,
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use stellarsight_benches::{
    catalogue::{Catalogue, SEARCHES},
    doors::{Door, Endpoint, Operation},
    measure::{cpu_time, figure, median, milliseconds, resident_mib, table},
    programs::{Conversation, Programs, command},
    stage::{ITEM_QUERY, Stage, Variables},
};
use stellarsight_sim::serve::Front;
use stellarsight_stub_bazaar::Dialect;

use crate::distance::Distant;

const ROUND_TRIP: Duration = Duration::from_millis(50);
/// In the memory row, one call in this many pays and the others search.
const CALLS_PER_PAYMENT: usize = 10;

/// How much of each thing a run does.
pub(crate) struct Effort {
    rounds: usize,
    payments: usize,
    calls: usize,
    searches: usize,
    listings: usize,
}

impl Effort {
    pub(crate) const FULL: Self =
        Self { rounds: 21, payments: 1000, calls: 10_000, searches: 6000, listings: 100_000 };
    pub(crate) const QUICK: Self =
        Self { rounds: 3, payments: 30, calls: 100, searches: 200, listings: 10_000 };
}

#[derive(Clone, Copy)]
enum Payer {
    OurServer,
    OurLibrary,
    Node,
    R402,
}

pub(crate) struct Race {
    stage: Stage,
    /// The official client insists on TLS, so every payer gets it.
    rpc: Front,
    programs: Programs,
    r402: PathBuf,
    effort: Effort,
    rows: Vec<Vec<String>>,
}

pub(crate) async fn run(programs: Programs, r402: PathBuf, effort: Effort) -> Result<String> {
    let heading = ["Measure", "Ours", "Peer", "Theirs", "Ratio", "Target"].map(str::to_owned);
    let rows = vec![heading.into()];
    let stage = Stage::start().await?;
    let rpc = stage.serve_tls(stage.ledger.router()).await?;
    let mut race = Race { stage, rpc, programs, r402, effort, rows };
    race.challenge_to_payment().await?;
    race.cpu_per_payment().await?;
    race.start_up().await?;
    race.memory().await?;
    race.cpu_per_search().await?;
    race.bazaar_search().await?;
    race.network_start().await?;
    Ok(table(&race.rows))
}

impl Race {
    async fn challenge_to_payment(&mut self) -> Result<()> {
        let distant = Distant::start(&self.stage, ROUND_TRIP).await?;
        let wait = async |payer| {
            let mut door = self.open(payer, distant.payer(&self.stage)).await?;
            let once = async || {
                door.time(&[Operation::pay(&self.stage.purchase_at(distant.seller.url()))]).await?;
                distant.challenge_to_payment()
            };
            median(self.effort.rounds, once).await.map(milliseconds)
        };
        let ours = wait(Payer::OurServer).await?;
        let (node, r402) = (wait(Payer::Node).await?, wait(Payer::R402).await?);
        let measure = "From the 402 to the paid request, 50 ms away";
        self.compare(measure, "ms", ours, ("Node", node), 3.0);
        self.compare(measure, "ms", ours, ("r402-stellar", r402), 3.0);
        Ok(())
    }

    async fn cpu_per_payment(&mut self) -> Result<()> {
        let cpu = async |payer| {
            let door = self.open(payer, self.stage.payer_behind(&self.rpc)).await?;
            cpu_per_call(door, self.effort.payments, || Operation::pay(&self.stage.purchase()))
                .await
        };
        let (server, node) = (cpu(Payer::OurServer).await?, cpu(Payer::Node).await?);
        let (library, r402) = (cpu(Payer::OurLibrary).await?, cpu(Payer::R402).await?);
        self.compare("CPU per payment, MCP server", "ms", server, ("Node", node), 10.0);
        self.compare("CPU per payment, library", "ms", library, ("r402-stellar", r402), 2.0);
        Ok(())
    }

    async fn start_up(&mut self) -> Result<()> {
        let start = async |payer| {
            let once = async || {
                let (variables, started) = (self.stage.payer_behind(&self.rpc), Instant::now());
                let _running = self.open(payer, variables).await?;
                Ok(started.elapsed())
            };
            median(self.effort.rounds, once).await.map(milliseconds)
        };
        let (ours, node) = (start(Payer::OurServer).await?, start(Payer::Node).await?);
        self.compare(
            "MCP server, spawn to `initialize` answered",
            "ms",
            ours,
            ("Node", node),
            25.0,
        );
        Ok(())
    }

    async fn memory(&mut self) -> Result<()> {
        let calls = self.effort.calls;
        let marks = [0, calls / 10, calls];
        let resident = async |payer| {
            let mut door = self.open(payer, self.stage.payer_behind(&self.rpc)).await?;
            let mut readings = Vec::new();
            for call in 0..=calls {
                if marks.contains(&call) {
                    readings.push(resident_mib(door.pid()?)?);
                }
                let operation = match call % CALLS_PER_PAYMENT {
                    0 => Operation::pay(&self.stage.purchase()),
                    _ => Operation::search(ITEM_QUERY),
                };
                door.time(&[operation]).await?;
            }
            anyhow::Ok(readings)
        };
        let (ours, node) = (resident(Payer::OurServer).await?, resident(Payer::Node).await?);
        for (at, mark) in marks.into_iter().enumerate() {
            let when = if mark == 0 { "idle".to_owned() } else { format!("after {mark} calls") };
            self.compare(
                &format!("MCP server, memory {when}"),
                "MiB",
                ours[at],
                ("Node", node[at]),
                6.0,
            );
        }
        Ok(())
    }

    async fn cpu_per_search(&mut self) -> Result<()> {
        self.stage.bazaar.set_dialect(Dialect::Rail402);
        let variables = Endpoint::variables(self.stage.index_url());
        let cpu = async |command| {
            let door = Door::Http(Endpoint::start(command).await?);
            cpu_per_call(door, self.effort.searches, || Operation::search(ITEM_QUERY)).await
        };
        let ours = cpu(self.programs.ours("rail402-mcp", &["--hosted"], &variables)).await?;
        let node = cpu(self.programs.node("endpoint.mjs", &variables)).await?;
        self.compare("Hosted endpoint, CPU per search", "ms", ours, ("Node", node), 6.0);
        Ok(())
    }

    async fn bazaar_search(&mut self) -> Result<()> {
        let bazaar = Catalogue::new(self.effort.listings);
        for search in SEARCHES {
            let time = median(self.effort.rounds, async || bazaar.time(search).await).await?;
            self.bound(
                &format!("Stub Bazaar, {} listings, {}", self.effort.listings, search.name),
                time,
                10,
            );
        }
        Ok(())
    }

    async fn network_start(&mut self) -> Result<()> {
        let once = async || {
            let mut exec =
                self.programs.ours("stellarsight-sim", &["exec", "--"], &Variables::new());
            exec.arg(env::current_exe()?).arg("ask-health").stderr(std::process::Stdio::null());
            let started = Instant::now();
            let mut network = Conversation::start(exec)?;
            let health = network.hear().await?;
            let elapsed = started.elapsed();
            ensure!(health["result"]["status"] == "healthy", "the RPC answered {health}");
            // It removes its temporary folder as it ends.
            network.finish().await?;
            Ok(elapsed)
        };
        let time = median(self.effort.rounds, once).await?;
        self.bound("Local network, start to first answer", time, 100);
        Ok(())
    }

    async fn open(&self, payer: Payer, variables: Variables) -> Result<Door<'static>> {
        let lines = |program: PathBuf, arguments: &[&str]| {
            let mut command = command(program, &variables);
            command.args(arguments);
            Door::lines(command)
        };
        match payer {
            Payer::OurServer => {
                Door::mcp(self.programs.ours("stellarsight", &["mcp"], &variables)).await
            }
            Payer::Node => Door::mcp(self.programs.node("agent.mjs", &variables)).await,
            Payer::OurLibrary => lines(env::current_exe()?, &["pay-lines"]),
            Payer::R402 => lines(self.r402.clone(), &[]),
        }
    }

    fn compare(
        &mut self,
        measure: &str,
        unit: &str,
        ours: f64,
        (peer, theirs): (&str, f64),
        target: f64,
    ) {
        let [ours_shown, theirs_shown] = [ours, theirs].map(|n| format!("{} {unit}", figure(n)));
        let ratio = theirs / ours;
        let target = format!("{target}x: {}", verdict(ratio >= target));
        self.add([measure, &ours_shown, peer, &theirs_shown, &format!("{ratio:.1}x"), &target]);
    }

    fn bound(&mut self, measure: &str, time: Duration, under_ms: u64) {
        let target =
            format!("under {under_ms} ms: {}", verdict(time < Duration::from_millis(under_ms)));
        self.add([measure, &format!("{} ms", figure(milliseconds(time))), "", "", "", &target]);
    }

    fn add(&mut self, row: [&str; 6]) {
        eprintln!("{}", row.join("  "));
        self.rows.push(row.map(str::to_owned).into());
    }
}

fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "MISSED" }
}

/// Milliseconds of the process's CPU for each call, once a quarter as many have warmed it up.
async fn cpu_per_call(
    mut door: Door<'_>,
    calls: usize,
    next: impl Fn() -> Operation,
) -> Result<f64> {
    let mut spend = async |calls: usize| {
        let before = cpu_time(door.pid()?)?;
        for _ in 0..calls {
            door.time(&[next()]).await?;
        }
        anyhow::Ok(cpu_time(door.pid()?)? - before)
    };
    spend(calls / 4).await?;
    Ok(milliseconds(spend(calls).await?) / calls as f64)
}
