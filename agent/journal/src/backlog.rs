//! Writes that nobody waits for. They are kept, in order, for as long as the journal is locked.

use std::collections::VecDeque;

use stellarsight_core::cause::JournalFault;

use crate::{
    fault::{Fault, Result},
    file::Home,
};

pub(crate) type Write = Box<dyn Fn(&mut Home) -> Result<()> + Send>;

#[derive(Default)]
pub(crate) struct Backlog(VecDeque<Write>);

impl Backlog {
    pub(crate) fn push(&mut self, write: Write) {
        self.0.push_back(write);
    }
}

impl Home {
    /// Fails only where the journal is locked and writes are left.
    pub(crate) fn catch_up(&mut self) -> Result<()> {
        while let Some(write) = self.backlog.0.pop_front() {
            match self.recovering(&write) {
                Ok(()) => {}
                Err(locked @ Fault(JournalFault::Locked)) => {
                    self.backlog.0.push_front(write);
                    return Err(locked);
                }
                Err(Fault(fault)) => tracing::warn!(?fault, "the journal missed an event"),
            }
        }
        Ok(())
    }
}
