//! The command line: the tools for people and scripts, and the care of the wallet.

mod args;
mod budget;
mod buy;
mod curl;
mod doctor;
mod export;
mod find;
mod fit;
mod notice;
mod page;
mod params;
mod pay;
mod payments;
mod session;
mod signals;
mod sink;
mod slips;
mod terminal;
mod wallet;

use std::{ffi::OsString, io, path::Path};

use clap::CommandFactory;
use serde_json::json;
use stellarsight_wallet::{Env, Rejection};

use self::{
    args::{Cli, Command},
    page::{Page, bad, plain},
    session::Session,
    signals::Signals,
};
use crate::{mcp, tools};

/// The program's exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
#[non_exhaustive]
pub enum Exit {
    Done = 0,
    /// The program itself failed, as when its output cannot be written.
    Failed = 1,
    /// A search, browse or describe was refused, or found nothing.
    SearchRefused = 2,
    /// The resource was not delivered. The receipt says whether money moved.
    PaymentRefused = 3,
    /// `wallet`, `budget`, `payments` or `doctor` met something to mend.
    NeedsAttention = 4,
    Usage = 64,
    HungUp = 129,
    Interrupted = 130,
    Quit = 131,
    /// Whoever read the output stopped reading.
    ClosedPipe = 141,
    Terminated = 143,
}

impl From<Exit> for std::process::ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// Runs one command line, program name first, with exactly the settings in `env`.
pub async fn run(args: impl IntoIterator<Item = impl Into<OsString>>, env: Env) -> Exit {
    run_with(args, |_| Ok(env)).await
}

/// Like [`run`], where `load` reads the settings and is given the path in `--env-file`.
pub async fn run_with(
    args: impl IntoIterator<Item = impl Into<OsString>>,
    load: impl FnOnce(Option<&Path>) -> Result<Env, Rejection>,
) -> Exit {
    let outcome = match slips::read(args.into_iter().map(Into::into).collect()) {
        Ok(cli) => {
            let session = Session::new(load(cli.env_file.as_deref()), cli.json);
            Box::pin(dispatch(&session, cli.command)).await
        }
        Err(usage) if usage.use_stderr() => usage.print().or(Ok(())).map(|()| Exit::Usage),
        Err(help) => help.print().map(|()| Exit::Done),
    };
    outcome.unwrap_or_else(|error| {
        if error.kind() == io::ErrorKind::BrokenPipe {
            return Exit::ClosedPipe;
        }
        terminal::tell(Page::default().line([bad("error: "), plain(error)]));
        Exit::Failed
    })
}

async fn dispatch(session: &Session, command: Command) -> io::Result<Exit> {
    match command {
        Command::Buy(buy) => buy::run(session, buy).await,
        Command::Search(search) => find::search(session, search).await,
        Command::Browse(browse) => find::browse(session, browse).await,
        Command::Describe { id } => find::describe(session, id).await,
        Command::Pay(pay) => pay::run(session, *pay).await,
        Command::Budget { limit } => {
            let result = tools::budget(&session.agent, &json!({"limit": limit})).await;
            session.print(result, Exit::NeedsAttention)
        }
        Command::Payments(filters) => payments::run(session, filters).await,
        Command::Wallet(command) => wallet::run(session, command).await,
        Command::Doctor => doctor::run(session).await,
        Command::Mcp => {
            let (agent, signals) = (session.agent.for_a_server(), Signals::listen(&session.agent)?);
            mcp::serve(agent, tokio::io::stdin(), tokio::io::stdout(), signals.stop).await;
            Ok(Exit::Done)
        }
        Command::Completions { shell } => {
            // Into memory first: the generator panics when a write fails.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "stellarsight", &mut script);
            terminal::print_bytes(&script).map(|()| Exit::Done)
        }
    }
}
