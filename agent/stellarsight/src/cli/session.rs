//! What every command works with: the settings, the agent, and the choice of text or JSON.

use std::io;

use serde::Serialize;
use serde_json::json;
use stellarsight_wallet::{Env, Rejection};

use super::{
    Exit,
    notice::{refusal, warn},
    page::Page,
    terminal,
};
use crate::{Agent, tools::to_json};

/// A result as a person reads it.
pub(super) trait View: Serialize {
    fn page(&self) -> Page;

    fn warnings(&self) -> &[String] {
        &[]
    }
}

pub(super) struct Session {
    pub env: Result<Env, Rejection>,
    pub agent: Agent,
    pub json: bool,
}

impl Session {
    pub(super) fn new(env: Result<Env, Rejection>, json: bool) -> Self {
        let agent =
            env.clone().map_or_else(Agent::misconfigured, |env| Agent::builder(env).build());
        if let Some(notice) = env.as_ref().ok().and_then(Env::notice) {
            warn(notice);
        }
        Self { env, agent, json }
    }

    /// Prints a result as JSON or as its view, or tells of its refusal and exits with `refused`.
    pub(super) fn print(
        &self,
        result: Result<impl View, Rejection>,
        refused: Exit,
    ) -> io::Result<Exit> {
        let output = match result {
            Ok(output) => output,
            Err(rejection) => return self.print_refusal(rejection, refused),
        };
        if self.json {
            terminal::print_json(&json!(output))?;
        } else {
            terminal::print(&output.page())?;
            output.warnings().iter().for_each(warn);
        }
        Ok(Exit::Done)
    }

    pub(super) fn print_refusal(&self, rejection: Rejection, exit: Exit) -> io::Result<Exit> {
        match self.json {
            true => terminal::print_json(&to_json(&Err::<(), _>(rejection)))?,
            false => terminal::tell(refusal(&mut Page::default(), &rejection)),
        }
        Ok(exit)
    }
}
