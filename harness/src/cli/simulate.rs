//! `stellarsight-sim simulate`.

use std::{
    collections::BTreeMap,
    num::NonZeroUsize,
    path::PathBuf,
    process::ExitCode,
    time::{Duration, Instant},
};

use anstream::eprintln;

use super::{BAD, FAILED, FAINT, GOOD, files::write, say};
use crate::{
    report::transcript,
    simulation::{Coverage, Failure, Plan, generate, play, shrink},
    suite::{cores, in_parallel},
};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 when every run holds, 1 when one fails, 2 for a broken call."
)]
pub(super) struct Args {
    /// The first run's seed; each further run takes the next
    #[arg(long, default_value_t = 1, value_name = "N")]
    seed: u64,
    /// How many runs to play, of about 55 payments each
    #[arg(long, default_value = "100", value_name = "N")]
    runs: NonZeroUsize,
    /// Print what happened in each run
    #[arg(long, short)]
    transcript: bool,
    /// Where to save a failure as a scenario file
    #[arg(long, default_value = ".", value_name = "FOLDER")]
    save: PathBuf,
    /// How many runs to play at once [default: the number of cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Let the agents' own RPC hide their payments, to see the simulation fail
    #[arg(long)]
    lying_rpc: bool,
}

impl Args {
    fn plan(&self, seed: u64) -> Plan {
        if self.lying_rpc { generate(seed).with_lying_rpc() } else { generate(seed) }
    }
}

struct Outcome {
    seed: u64,
    coverage: Coverage,
    transcript: Option<String>,
    failure: Option<Failure>,
}

pub(super) fn main(args: &Args) -> anyhow::Result<ExitCode> {
    anyhow::ensure!(args.save.is_dir(), "--save names no folder: {}", args.save.display());
    let jobs = args.jobs.unwrap_or_else(cores);
    let (began, mut reported) = (Instant::now(), Instant::now());
    let (mut coverage, mut failed) = (Coverage::default(), None);
    // Runs are taken in the order of their seeds, so the output does not depend on `--jobs`.
    let (mut waiting, mut next) = (BTreeMap::new(), 0);
    in_parallel(
        args.runs.get(),
        jobs,
        |index| (index, play_seed(args, index)),
        |(index, outcome)| {
            waiting.insert(index, outcome);
            while failed.is_none()
                && let Some(outcome) = waiting.remove(&next)
            {
                next += 1;
                outcome.transcript.into_iter().for_each(say);
                coverage.add(outcome.coverage);
                failed = outcome.failure.map(|failure| (outcome.seed, failure));
            }
            if reported.elapsed() >= PROGRESS_INTERVAL {
                reported = Instant::now();
                eprintln!(
                    "{FAINT}{next}/{} runs, {} payments{FAINT:#}",
                    args.runs, coverage.payments
                );
            }
            failed.is_none()
        },
    );

    say(&coverage);
    let took = began.elapsed();
    let rate = coverage.payments as f64 / took.as_secs_f64();
    eprintln!(
        "{FAINT}finished in {took:.1?} with --jobs {jobs}: {rate:.0} payments a second{FAINT:#}"
    );
    let Some((seed, failure)) = failed else {
        say(format_args!("{GOOD}every run held{GOOD:#}"));
        return Ok(ExitCode::SUCCESS);
    };
    report_failure(args, seed, &failure)?;
    Ok(FAILED.into())
}

fn play_seed(args: &Args, index: usize) -> Outcome {
    let seed = args.seed.wrapping_add(index as u64);
    let scenario = args.plan(seed).scenario();
    let run = play(&scenario);
    Outcome {
        seed,
        coverage: run.as_ref().map(|run| Coverage::of(&scenario, &run.history)).unwrap_or_default(),
        transcript: run.as_ref().ok().filter(|_| args.transcript).map(transcript),
        failure: Failure::of(&run),
    }
}

fn report_failure(args: &Args, seed: u64, failure: &Failure) -> anyhow::Result<()> {
    say(format_args!("\n{BAD}seed {seed} failed:{BAD:#} {failure}"));
    let control = if args.lying_rpc { " --lying-rpc" } else { "" };
    say(format_args!(
        "replay it: stellarsight-sim simulate --seed {seed} --runs 1 --transcript{control}"
    ));
    let mut scenario = shrink(&args.plan(seed), &failure.kind);
    let failure = Failure::of(&play(&scenario)).unwrap_or_else(|| failure.clone());
    scenario.about = format!("Shrunk from seed {seed}: {failure}.");
    let path = args.save.join(format!("seed-{seed}.toml"));
    write(&path, &scenario.to_toml())?;
    say(format_args!(
        "shrunk to {} steps: stellarsight-sim run {}",
        scenario.steps.len(),
        path.display()
    ));
    Ok(())
}
