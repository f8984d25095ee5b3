//! The grades of one payer, and how they read in a terminal.

use std::fmt;

use strum::VariantArray;

use super::{Grade, Mark};
use crate::report::{
    self, Aliases, cut, printable,
    style::{BAD, DOUBTFUL, FAINT, GOOD},
};

/// The report has the rest.
const REASONS_SHOWN_MAX: usize = 2;
/// How much of a payer's output is shown when it fails the control.
const OUTPUT_LINES: usize = 12;
const OUTPUT_LINE_CHARS: usize = 200;

pub struct Scorecard {
    /// The command, or the name that it was given.
    pub payer: String,
    /// The control first.
    pub grades: Vec<Grade>,
    /// The stories that were not played because the control was not passed.
    pub unplayed: usize,
}

impl Scorecard {
    pub fn count(&self, mark: Mark) -> usize {
        self.grades.iter().filter(|grade| grade.mark() == mark).count()
    }

    pub fn has_passed_control(&self) -> bool {
        self.grades.first().is_some_and(|control| control.mark() == Mark::Passed)
    }

    /// `40 of 46 passed, 4 failed, 2 unsupported`
    pub fn total(&self) -> String {
        let all = self.grades.len() + self.unplayed;
        let passed = format!("{} of {all} passed", self.count(Mark::Passed));
        if !self.has_passed_control() {
            return format!(
                "{passed}: a payer that cannot make one plain purchase is graded no further"
            );
        }
        let others =
            Mark::VARIANTS[1..].iter().map(|&mark| format!(", {} {mark}", self.count(mark)));
        passed + &others.collect::<String>()
    }

    /// An unsupported story is a skipped case.
    pub fn junit(&self) -> String {
        let verdicts: Vec<_> = self.grades.iter().map(|grade| grade.verdict.clone()).collect();
        report::junit(&self.payer, &verdicts)
    }
}

/// Styled for `anstream`.
impl fmt::Display for Scorecard {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "Scorecard of {}\n", printable(&self.payer))?;
        for grade in &self.grades {
            let mark = grade.mark();
            let style = match mark {
                Mark::Passed => GOOD,
                Mark::Failed => BAD,
                Mark::Unsupported => DOUBTFUL,
            };
            writeln!(out, "{style}{mark:<11}{style:#}  {}", printable(&grade.name))?;
            for reason in grade.reasons().iter().take(REASONS_SHOWN_MAX) {
                writeln!(out, "{:11}    {FAINT}{reason}{FAINT:#}", "")?;
            }
        }
        if let Some(control) = self.grades.first().filter(|_| !self.has_passed_control()) {
            let output = control.record.history.logs.concat();
            let lines: Vec<_> = output.lines().collect();
            writeln!(
                out,
                "\nThe command wrote{}",
                if lines.is_empty() { " nothing." } else { ":" }
            )?;
            let aliases = Aliases::of(&control.record);
            for line in &lines[lines.len().saturating_sub(OUTPUT_LINES)..] {
                writeln!(out, "  {}", printable(&cut(&aliases.apply(line), OUTPUT_LINE_CHARS)))?;
            }
        }
        write!(out, "\n{}", self.total())
    }
}
