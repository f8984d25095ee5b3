//! Reading and writing scenario files.

use std::path::{Path, PathBuf};

use anstream::adapter::strip_str;
use stellarsight_rejection::Code;
use stellarsight_sim::scenario::{Scenario, ScenarioFile, find_files};

pub(crate) fn suite_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("scenarios")
}

fn parse(text: &str) -> Result<Scenario, String> {
    ScenarioFile { path: "story.toml".into(), text: text.into() }.parse()
}

#[test]
fn each_mistake_gets_its_line_and_cause() {
    let mistakes = [
        "pai = { url = \"{seller}/fx\" }",
        "pay = { url = \"{seller}/fx\"",
        "wait = \"soon\"",
        "wait = \"1s\"\nheal = true",
        "wait = \"1s\"\nburst = 2",
        "wait = \"1s\"\nexpect.ok = true",
        "about = \"only a remark\"",
        "join = \"nobody\"",
        "change.pubnet = true",
        "change.payer = \"1,5 USDC\"",
        "change.sell.\"/fx\" = { price = \"1 USDC\", lie = \"fib\" }",
        "fault = { on = \"sellr /fx\", do = \"hang\" }",
        "fault = { on = \"seller\", do = \"delay\" }",
        "fault = { on = \"seller\", do = \"hang\", status = 500 }",
        "fault = { on = \"seller\", do = \"lag\", ledgers = 3 }",
        "pay = {}\nat = \"sent\"",
        "pay = {}\nburst = 1001",
        "pay = {}\ngives-up = \"5s\"",
        "journal = \"restore\"",
        "pay = {}\nexpect.txHsh.absent = true",
        "pay = {}\nexpect.code = \"TIMEOUT\"",
        "pay = {}\nexpect.balance.payer = 1",
        "pay = {}\nexpect.reason.contains = 5",
        "pay = {}\nbackground = true\nexpect.ok = true",
    ];
    let diagnostics =
        mistakes.map(|step| parse(&format!("about = \"x\"\n[[step]]\n{step}\n")).unwrap_err());
    insta::assert_snapshot!(strip_str(&diagnostics.join("\n\n")).to_string());
}

#[test]
fn characters_that_look_like_tomls_own_are_named() {
    for (text, cause) in [("about =\u{a0}'x'", "no-break space"), ("about = “x”", "curly quotes")]
    {
        assert!(parse(text).unwrap_err().contains(cause), "{text}");
    }
}

#[test]
fn every_scenario_survives_being_written_and_read() {
    for path in find_files(&suite_root()).unwrap() {
        let scenario = ScenarioFile::read(&path).unwrap().parse().unwrap();
        assert_eq!(parse(&scenario.to_toml()), Ok(scenario), "{}", path.display());
    }
}

#[test]
fn the_manuals_examples_are_in_the_format() {
    let manual = std::fs::read_to_string(suite_root().with_file_name("docs/scenarios.md")).unwrap();
    let examples: Vec<_> =
        manual.split("```toml\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert_eq!(parse(&examples.concat()).err(), None);
    let first = stellarsight_sim::runner::run(&parse(examples[0]).unwrap()).unwrap();
    assert!(first.passed());
}

#[test]
fn every_registered_code_is_in_a_snapshot() {
    let read =
        |path: PathBuf| std::fs::read_to_string(path.with_extension("snap")).unwrap_or_default();
    let snapshots: String = find_files(&suite_root()).unwrap().into_iter().map(read).collect();
    // As a result has it, which is not how a step or a story's text would.
    let is_shown = |code: &Code| snapshots.contains(&format!("ok = false, code = \"{code}\""));
    let missing: Vec<_> = Code::ALL.iter().filter(|code| !is_shown(code)).collect();
    assert!(missing.is_empty(), "no scenario ends in {missing:?}");
}
