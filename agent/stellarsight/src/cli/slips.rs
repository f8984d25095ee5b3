//! Reading a command line so that no slip of the hand spends money.

use std::ffi::OsString;

use clap::{CommandFactory, Parser, error::ErrorKind};
use stellarsight_core::text::quote;

use super::{
    args::{Cli, Command},
    fit::words,
};

/// Word processors and chat windows turn `--` into a dash.
const DASHES: [char; 4] = ['-', '\u{2013}', '\u{2014}', '\u{2212}'];
/// These options are known by their words too, however they are joined.
const SPOKEN_OPTIONS: [&str; 3] = ["dry run", "dryrun", "max price"];
/// A shorter command is one slip away from ordinary words.
const MISSPELT_LETTERS_MIN: usize = 6;

/// One argument of several words stands for `buy`.
pub(super) fn read(mut args: Vec<OsString>) -> Result<Cli, clap::Error> {
    let as_typed = match Cli::try_parse_from(&args) {
        Err(error) if error.use_stderr() && args.len() > 1 => error,
        parsed => return parsed.and_then(without_quoted_option),
    };
    let opens_with_phrase = args[1].to_str().is_some_and(is_phrase);
    args.insert(1, "buy".into());
    let cli = match Cli::try_parse_from(args) {
        Err(error) if opens_with_phrase => return Err(error),
        parsed => parsed.ok(),
    };
    // Neither `stellarsight serach` nor `stellarsight serach "usd rate"` may spend.
    let Some(cli) = cli.filter(|cli| matches!(query(cli), [one] if is_phrase(one))) else {
        return Err(as_typed);
    };
    let phrase = query(&cli).join(" ");
    match phrase.split_whitespace().find(|word| *word != "stellarsight").and_then(command_like) {
        Some(command) => Err(usage(format!(
            "the query begins like the command `{command}`, so nothing was bought. Put the \
             command outside the quotes, or write `stellarsight buy` before the query"
        ))),
        None => without_quoted_option(cli),
    }
}

fn without_quoted_option(cli: Cli) -> Result<Cli, clap::Error> {
    let query = query(&cli).join(" ").to_lowercase();
    let is_option = |word: &&str| {
        let name = word.rsplit_once("--").map_or(word.trim_start_matches(DASHES), |(_, name)| name);
        name.len() < word.len() && name.starts_with(char::is_alphabetic)
    };
    let words = format!(" {} ", words(&query).collect::<Vec<_>>().join(" "));
    let spoken = SPOKEN_OPTIONS.into_iter().find(|option| words.contains(&format!(" {option} ")));
    match query.split_whitespace().find(is_option).or(spoken) {
        Some(option) => Err(usage(format!(
            "{} in the query looks like an option, so nothing was bought. Write an option outside \
             the quotes, with its hyphens",
            quote(option)
        ))),
        None => Ok(cli),
    }
}

fn query(cli: &Cli) -> &[String] {
    match &cli.command {
        Command::Buy(buy) => &buy.query,
        _ => &[],
    }
}

fn command_like(word: &str) -> Option<String> {
    let (word, grammar) = (word.to_lowercase(), Cli::command());
    let mut commands = grammar.get_subcommands().map(clap::Command::get_name).chain(["help"]);
    let is_like = |name: &&str| {
        let slips_max = usize::from(name.len() >= MISSPELT_LETTERS_MIN);
        // "payment" is an ordinary word.
        strsim::osa_distance(name, &word) <= slips_max && name.strip_suffix('s') != Some(&word)
    };
    commands.find(is_like).filter(|name| *name != "buy").map(str::to_owned)
}

fn is_phrase(argument: &str) -> bool {
    argument.split_whitespace().nth(1).is_some()
}

fn usage(message: String) -> clap::Error {
    clap::Error::raw(ErrorKind::InvalidValue, format!("{}.\n", textwrap::fill(&message, 72)))
}
