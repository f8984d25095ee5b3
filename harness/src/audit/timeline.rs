//! What a story did to the agents' journal, clock and chain, and when.

use jiff::SignedDuration;

use crate::{
    record::{History, Moment},
    scenario::{JournalChange, NetworkChange, Step},
};

pub(super) struct Timeline<'a>(pub(super) &'a History);

impl Timeline<'_> {
    /// The start of each such step between two moments. A step takes effect after its start.
    pub(super) fn steps(
        &self,
        from: Moment,
        to: Moment,
        is_such: impl Fn(&Step) -> bool,
    ) -> impl DoubleEndedIterator<Item = Moment> {
        let steps = self.0.steps.iter();
        steps
            .filter(move |played| (from..to).contains(&played.started) && is_such(&played.step))
            .map(|played| played.started)
    }

    /// Whether the journal of `now` holds what was written between `from` and `to`. A deleted or
    /// moved journal is a fresh start, and a restored one has forgotten what came after its backup.
    pub(super) fn remembers(&self, from: Moment, to: Moment, now: Moment) -> bool {
        let Some(replaced) = self.steps(from, now, replaces_journal).next_back() else {
            return true;
        };
        let is = |change| move |step: &Step| step.journal.as_ref() == Some(change);
        if self.steps(replaced, now, is(&JournalChange::Restore)).next().is_none() {
            return false;
        }
        let backup = self.steps(to, replaced, is(&JournalChange::BackUp)).next_back();
        backup.is_some_and(|backup| self.remembers(from, to, backup))
    }

    pub(super) fn is_journal_replaced(&self, from: Moment, to: Moment) -> bool {
        self.steps(from, to, replaces_journal).next().is_some()
    }

    /// The first reset between two moments.
    pub(super) fn reset(&self, from: Moment, to: Moment) -> Option<Moment> {
        self.steps(from, to, |step| step.network == Some(NetworkChange::Reset)).next()
    }

    /// The latest time that the agents' clock showed between two moments.
    pub(super) fn clock_max(&self, from: Moment, to: Moment) -> SignedDuration {
        let before_jumps = self.steps(from, to, |step| step.clock.is_some());
        before_jumps.map(clock).fold(clock(to), Ord::max)
    }
}

/// The agents' wall clock, from the start of the run.
pub(super) fn clock(moment: Moment) -> SignedDuration {
    SignedDuration::try_from(moment.at).unwrap_or(SignedDuration::MAX) + moment.clock_shift
}

fn replaces_journal(step: &Step) -> bool {
    let change = step.journal.as_ref();
    change.is_some_and(|change| change.is_fresh_start() || *change == JournalChange::Restore)
}
