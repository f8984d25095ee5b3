//! `stellarsight-sim run`.

use std::{fs, num::NonZeroUsize, path::PathBuf, process::ExitCode, time::Instant};

use anstream::eprintln;
use anyhow::{Context, bail};

use super::{
    BAD, BROKEN, FAILED, FAINT, GOOD,
    files::{select, write},
    say,
};
use crate::{
    binaries,
    live::{self, Target},
    report::{self, Status, Verdict},
    suite::{Mode, cores, in_parallel, is_live, play_file},
};

/// Over sockets a story mostly waits, so more of them run at once than there are cores.
const JOBS_OVER_SOCKETS: NonZeroUsize = NonZeroUsize::new(8).expect("not zero");

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 when all pass, 1 when one fails, 2 for a broken file or call."
)]
pub(super) struct Args {
    /// Scenario files, or folders to search for them
    #[arg(default_value = "scenarios", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Play only the files whose path contains this text
    #[arg(long, short, value_name = "TEXT")]
    filter: Option<String>,
    /// Use real sockets, real time and the real `stellarsight` binary
    #[arg(long)]
    sockets: bool,
    /// The binary for --sockets [default: the one beside this program]
    #[arg(long, value_name = "FILE", requires = "sockets")]
    agent: Option<PathBuf>,
    /// Print each transcript, not only those of failures
    #[arg(long, short, conflicts_with = "json")]
    transcript: bool,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    /// Also write the results to this file as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// How many files to play at once [default: the number of cores; 8 over sockets]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

pub(super) fn main(args: &Args) -> anyhow::Result<ExitCode> {
    let files = select(&args.paths, args.filter.as_deref())?;
    let (mode, usual_jobs) = if args.sockets {
        let agent = args
            .agent
            .clone()
            .map_or_else(|| binaries::locate("stellarsight"), Ok)
            .map_err(anyhow::Error::msg)?;
        let agent =
            fs::canonicalize(&agent).with_context(|| format!("cannot use {}", agent.display()))?;
        (Mode::Sockets { agent }, JOBS_OVER_SOCKETS)
    } else {
        (Mode::Virtual, cores())
    };

    let live_mode = match Target::from_env().map_err(anyhow::Error::msg)? {
        Some(Target::Rpc(rpc_url)) => Some(Mode::Live { rpc_url }),
        Some(Target::Docker) => bail!("only `cargo test` starts a container; give its RPC's URL"),
        None => None,
    };
    let usual_jobs = if live_mode.is_some() { JOBS_OVER_SOCKETS } else { usual_jobs };
    let play = |file: &PathBuf| match (is_live(file), &live_mode) {
        (false, _) => play_file(file, &mode),
        (true, Some(live_mode)) => play_file(file, live_mode),
        (true, None) => Verdict::without_run(file.clone(), Status::Skipped, live::NO_TARGET.into()),
    };

    let began = Instant::now();
    let mut verdicts = Vec::new();
    in_parallel(
        files.len(),
        args.jobs.unwrap_or(usual_jobs),
        |index| play(&files[index]),
        |verdict| {
            show_progress(&verdict, verdicts.len() + 1, files.len());
            verdicts.push(verdict);
            true
        },
    );
    verdicts.sort_by(|one, other| one.path.cmp(&other.path));

    if args.json {
        say(format_args!("{:#}", report::json(&verdicts)));
    } else {
        show_results(&verdicts, args.transcript);
    }
    eprintln!("{FAINT}finished in {:.1?}{FAINT:#}", began.elapsed());
    if let Some(path) = &args.junit {
        write(path, &report::junit("scenarios", &verdicts))?;
    }
    Ok(match verdicts.iter().map(|verdict| verdict.status).max() {
        Some(Status::Broken) => BROKEN.into(),
        Some(Status::Failed) => FAILED.into(),
        _ => ExitCode::SUCCESS,
    })
}

fn show_progress(verdict: &Verdict, done: usize, total: usize) {
    let Verdict { path, status, took, message, .. } = verdict;
    let (style, note) = match status {
        Status::Passed => (GOOD, format!("{took:.0?}")),
        Status::Skipped => (FAINT, message.clone()),
        Status::Failed | Status::Broken => (BAD, format!("{took:.0?}")),
    };
    let width = total.to_string().len();
    eprintln!(
        "[{done:>width$}/{total}] {style}{status:<7}{style:#} {} {FAINT}({note}){FAINT:#}",
        path.display()
    );
}

fn show_results(verdicts: &[Verdict], with_transcripts: bool) {
    for verdict in verdicts {
        if !verdict.transcript.is_empty() && (with_transcripts || verdict.status == Status::Failed)
        {
            say(format_args!(
                "{FAINT}== {}{FAINT:#}\n{}",
                verdict.path.display(),
                verdict.transcript
            ));
        }
        for warning in &verdict.warnings {
            say(format_args!("{warning}\n"));
        }
        if verdict.status >= Status::Failed {
            say(format_args!("{}\n", verdict.message));
        }
    }
    let counts = [Status::Passed, Status::Failed, Status::Broken, Status::Skipped]
        .into_iter()
        .filter_map(|status| {
            let count = verdicts.iter().filter(|verdict| verdict.status == status).count();
            (count > 0 || status == Status::Passed).then(|| format!("{count} {status}"))
        });
    say(counts.collect::<Vec<_>>().join(", "));
}
