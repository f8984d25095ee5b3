//! `stellarsight-sim grade`.

use std::{
    ffi::OsString,
    num::NonZeroUsize,
    path::PathBuf,
    process::ExitCode,
    time::{Duration, Instant},
};

use anstream::eprintln;
use anyhow::{anyhow, bail, ensure};

use super::{
    FAILED, FAINT,
    files::{select, write},
    say,
};
use crate::{
    grade::{self, Command, Grade, Mark, Scorecard, Story},
    suite::{in_parallel, load},
};

#[derive(clap::Args)]
#[command(after_help = "\
The command is run once for each purchase. It requests $RESOURCE_SERVER_URL$ENDPOINT_PATH, pays at
most $MAX_PRICE with the key $STELLAR_PRIVATE_KEY through $STELLAR_RPC_URL, and ends its output with
a line such as {\"success\":true}. docs/grading.md has the other variables.

Exit status: 0 when no story fails, 1 when one does, 2 for a broken file or call.")]
pub(super) struct Args {
    /// Scenario files or folders to play in place of the built-in stories
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Play only the control and the stories whose name contains this text
    #[arg(long, short, value_name = "TEXT")]
    filter: Option<String>,
    /// What the reports call the payer [default: the command]
    #[arg(long, value_name = "TEXT")]
    name: Option<String>,
    /// Also write a report with a diagram of each story to this file
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also write the results to this file as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// How long one purchase may take
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..=540))]
    timeout: u64,
    /// How many stories to play at once
    #[arg(long, short, value_name = "N", default_value = "4")]
    jobs: NonZeroUsize,
    /// The payer
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub(super) fn main(args: &Args) -> anyhow::Result<ExitCode> {
    let [program, arguments @ ..] = &args.command[..] else { bail!("name the payer after `--`") };
    let command = Command {
        program: program.clone(),
        arguments: arguments.to_vec(),
        timeout: Duration::from_secs(args.timeout),
    };
    let stories = stories(args)?;
    for report in args.html.iter().chain(&args.junit) {
        // A path that cannot be written should not cost a whole run.
        write(report, "")?;
    }

    let began = Instant::now();
    let mut scorecard = Scorecard {
        payer: args.name.clone().unwrap_or_else(|| command.to_string()),
        grades: vec![grade::play(&grade::control(), &command)?],
        unplayed: stories.len(),
    };
    if scorecard.has_passed_control() {
        scorecard.grades.extend(play_all(&stories, &command, args.jobs)?);
        scorecard.unplayed = 0;
    }
    eprintln!("{FAINT}finished in {:.1?}{FAINT:#}", began.elapsed());

    say(&scorecard);
    if let Some(path) = &args.junit {
        write(path, &scorecard.junit())?;
    }
    if let Some(path) = &args.html {
        write(path, &grade::html(&scorecard))?;
    }
    let is_clean = scorecard.has_passed_control() && scorecard.count(Mark::Failed) == 0;
    Ok(if is_clean { ExitCode::SUCCESS } else { FAILED.into() })
}

/// The stories to play after the control.
fn stories(args: &Args) -> anyhow::Result<Vec<Story>> {
    let filter = args.filter.as_deref();
    if args.paths.is_empty() {
        let filter = filter.unwrap_or_default();
        let mut stories = grade::built_in();
        stories.retain(|story| story.name.contains(filter));
        let is_known = !stories.is_empty() || grade::control().name.contains(filter);
        ensure!(is_known, "no built-in story has `{filter}` in its name");
        return Ok(stories);
    }
    let mut stories = Vec::new();
    for path in select(&args.paths, filter)? {
        let (file, scenario) =
            load(&path).map_err(|verdict| anyhow!("cannot play a file\n{}", verdict.message))?;
        match Story::new(file, scenario) {
            Ok(story) => stories.push(story),
            Err(reason) => eprintln!("{FAINT}{} does not apply: {reason}{FAINT:#}", path.display()),
        }
    }
    ensure!(!stories.is_empty(), "none of these scenario files applies to other payers");
    Ok(stories)
}

fn play_all(
    stories: &[Story],
    command: &Command,
    jobs: NonZeroUsize,
) -> anyhow::Result<Vec<Grade>> {
    let mut played = Vec::new();
    in_parallel(
        stories.len(),
        jobs,
        |index| (index, grade::play(&stories[index], command)),
        |(index, grade)| {
            let goes_on = grade.is_ok();
            played.push((index, grade));
            eprintln!(
                "{FAINT}[{}/{}] {}{FAINT:#}",
                played.len() + 1,
                stories.len() + 1,
                stories[index].name
            );
            goes_on
        },
    );
    played.sort_by_key(|(index, _)| *index);
    played.into_iter().map(|(_, grade)| grade).collect()
}
