//! `stellarsight-sim run`.

use std::{
    fs,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    process::ExitCode,
    time::Instant,
};

use anstream::eprintln;
use anyhow::{Context, bail};

use super::{BAD, BROKEN, FAILED, FAINT, GOOD, say};
use crate::{
    binaries,
    live::{self, Target},
    report::{self, Status, Verdict},
    scenario::find_files,
    suite::{Mode, cores, in_parallel, is_live, play_file},
};

/// Over sockets a story mostly waits, so more of them run at once than there are cores.
const JOBS_OVER_SOCKETS: NonZeroUsize = NonZeroUsize::new(8).expect("not zero");

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 when all pass, 1 when one fails, 2 for a broken file or call."
)]
pub struct Args {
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

/// The scenario files under `paths` whose path contains `filter`. Finding none is an error.
pub fn select(paths: &[PathBuf], filter: Option<&str>) -> anyhow::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        files.extend(find_files(path).with_context(|| format!("cannot read {}", path.display()))?);
    }
    let found = files.len();
    files.retain(|file| file.to_string_lossy().contains(filter.unwrap_or_default()));
    match (files.len(), filter) {
        (0, Some(filter)) if found > 0 => {
            bail!("none of the {found} scenario files has `{filter}` in its path")
        }
        (0, _) => bail!("there is no .toml file at the given paths"),
        _ => Ok(files),
    }
}

/// Writes a report, with an error that names the file.
pub fn write(path: &Path, text: &str) -> anyhow::Result<()> {
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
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
