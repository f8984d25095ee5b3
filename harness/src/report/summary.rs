//! The verdict on each file, and the same for CI systems and scripts.

use std::{path::PathBuf, time::Duration};

use anstream::adapter::strip_str;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Aliases, printable, transcript};
use crate::{
    audit::Rule,
    record::Record,
    scenario::{Location, Problem, ScenarioFile},
};

/// How a file fared, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Skipped,
    Passed,
    /// An expectation or an invariant did not hold.
    Failed,
    /// The file itself is at fault.
    Broken,
}

/// What came of one file.
#[derive(Clone, Debug)]
pub struct Verdict {
    pub path: PathBuf,
    pub status: Status,
    pub took: Duration,
    /// The diagnostics, styled for `anstream`; or why the file was skipped.
    pub message: String,
    pub findings: Vec<Finding>,
    /// Signs that the file does not tell the story that its author meant. Styled like `message`.
    pub warnings: Vec<String>,
    pub transcript: String,
}

/// One thing that did not hold.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub line: usize,
    /// The auditor's rule; absent for an expectation of the file's.
    pub rule: Option<Rule>,
    pub cause: String,
}

impl Verdict {
    /// For a file that was not played to its end.
    pub fn without_run(path: PathBuf, status: Status, message: String) -> Self {
        Self {
            path,
            status,
            took: Duration::ZERO,
            message,
            findings: Vec::new(),
            warnings: Vec::new(),
            transcript: String::new(),
        }
    }

    pub fn of(file: &ScenarioFile, run: &Result<Record, Problem>, took: Duration) -> Self {
        let record = match run {
            Ok(record) => record,
            Err(mistake) => {
                return Self::without_run(
                    file.path.clone(),
                    Status::Broken,
                    file.underline("the scenario cannot be played", mistake),
                );
            }
        };
        let aliases = Aliases::of(record);
        let mismatches = record
            .mismatches
            .iter()
            .map(|problem| (None, problem.location.clone(), &problem.cause));
        let violations = record.violations.iter().map(|violation| {
            let location =
                violation.step.clone().unwrap_or_else(|| Location::default().at("about"));
            (Some(violation.rule), location, &violation.detail)
        });
        let (mut diagnostics, mut findings) = (Vec::new(), Vec::new());
        for (rule, location, cause) in mismatches.chain(violations) {
            let problem = Problem::new(location, printable(&aliases.apply(cause)));
            let title = rule.map_or("an expectation failed".into(), |rule| {
                format!("the auditor's rule `{rule}` is broken")
            });
            diagnostics.push(file.underline(&title, &problem));
            findings.push(Finding {
                line: file.line(&problem.location),
                rule,
                cause: problem.cause,
            });
        }
        let warnings = record.history.idle_faults().map(|played| {
            let cause = "check its sender, path and `when` against the transcript";
            file.warn(
                "a fault caught no request",
                &Problem::new(played.location.at("fault"), cause),
            )
        });
        let status = if record.passed() { Status::Passed } else { Status::Failed };
        Self {
            path: file.path.clone(),
            status,
            took,
            message: diagnostics.join("\n\n"),
            findings,
            warnings: warnings.collect(),
            transcript: transcript(record),
        }
    }

    /// The message without its styles.
    pub fn plain_message(&self) -> String {
        strip_str(&self.message).to_string()
    }
}

/// JUnit XML, in which a failed check is a failure and a broken file an error.
pub fn junit(name: &str, verdicts: &[Verdict]) -> String {
    let mut suite = TestSuite::new(name);
    for verdict in verdicts {
        let mut status = match verdict.status {
            Status::Passed => TestCaseStatus::success(),
            Status::Skipped => TestCaseStatus::skipped(),
            Status::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
            Status::Broken => TestCaseStatus::non_success(NonSuccessKind::Error),
        };
        let message = verdict.plain_message();
        status
            .set_message(message.lines().next().unwrap_or_default())
            .set_description(message.as_str());
        let mut case = TestCase::new(
            verdict.path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            status,
        );
        case.set_classname(verdict.path.parent().unwrap_or(&verdict.path).display().to_string());
        case.set_time(verdict.took).set_system_out(verdict.transcript.as_str());
        suite.add_test_case(case);
    }
    let mut report = Report::new(name);
    report.set_time(verdicts.iter().map(|verdict| verdict.took).sum()).add_test_suite(suite);
    report.to_string().expect("XML can be written to a string")
}

/// The counts, and every verdict.
pub fn json(verdicts: &[Verdict]) -> Value {
    let count = |status| verdicts.iter().filter(|verdict| verdict.status == status).count();
    let scenarios = verdicts.iter().map(|verdict| {
        let warnings = verdict.warnings.iter().map(|warning| strip_str(warning).to_string());
        json!({
            "path": verdict.path.display().to_string(),
            "status": verdict.status,
            "durationMs": verdict.took.as_millis() as u64,
            "message": verdict.plain_message(),
            "findings": verdict.findings,
            "warnings": warnings.collect::<Vec<_>>(),
            "transcript": verdict.transcript,
        })
    });
    json!({
        "passed": count(Status::Passed),
        "failed": count(Status::Failed),
        "broken": count(Status::Broken),
        "skipped": count(Status::Skipped),
        "scenarios": scenarios.collect::<Vec<_>>(),
    })
}
