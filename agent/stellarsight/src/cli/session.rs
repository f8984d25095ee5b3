//! What every command works with: the settings, the agent, and the choice of text or JSON.

use std::io;

use serde_json::Value;
use stellarsight_wallet::{Env, Rejection};

use super::{
    Exit,
    notice::{refusal, warn, warn_of},
    page::Page,
    terminal,
};
use crate::Agent;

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

    /// Prints a result as JSON or as its `page`, or tells of its refusal and exits with `refused`.
    pub(super) fn show(
        &self,
        result: &Value,
        page: impl FnOnce(&Value) -> Page,
        refused: Exit,
    ) -> io::Result<Exit> {
        let is_ok = result["ok"] == true;
        if self.json {
            terminal::print_json(result)?;
        } else if is_ok {
            terminal::print(&page(result))?;
            warn_of(result);
        } else {
            terminal::tell(refusal(&mut Page::default(), result));
        }
        Ok(if is_ok { Exit::Done } else { refused })
    }
}
