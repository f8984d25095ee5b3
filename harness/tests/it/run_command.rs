//! `stellarsight-sim run`, as a user calls it.

use std::{
    fs,
    process::{Command, Output},
};

use serde_json::Value;
use tempfile::TempDir;

use crate::format::suite_root;

const PASSES: &str = r#"about = "Paid."
world.sell."/fx" = "0.01 USDC"

[[step]]
pay = { url = "{seller}/fx" }
expect = { ok = true, balance.payer = "0.99 USDC" }
"#;

fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let folder = TempDir::new().unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    folder
}

fn run(folder: &TempDir, args: &[&str]) -> (Option<i32>, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_stellarsight-sim"));
    let Output { status, stdout, stderr } =
        command.arg("run").args(args).current_dir(folder).env("NO_COLOR", "1").output().unwrap();
    (status.code(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

fn fails() -> String {
    PASSES.replace("0.99", "0.5")
}

#[test]
fn a_failure_underlines_the_expectation_and_shows_the_actual_value() {
    let (status, stdout, _) = run(&folder(&[("story.toml", fails().as_bytes())]), &["story.toml"]);
    assert_eq!(status, Some(1));
    insta::assert_snapshot!(stdout);
}

#[test]
fn a_fault_that_catches_nothing_is_pointed_out() {
    let with_fault_on = |hop: &str| {
        let fault =
            format!("[[step]]\nfault = {{ on = '{hop}', do = 'delay', by = '1s' }}\n[[step]]");
        let story = PASSES.replace("[[step]]", &fault);
        run(&folder(&[("story.toml", story.as_bytes())]), &["story.toml"])
    };
    assert_eq!(with_fault_on("seller /fx").1, "1 passed\n");
    for hop in ["seller /xf", "client > seller"] {
        let (status, stdout, _) = with_fault_on(hop);
        assert_eq!(status, Some(0));
        let warning = "warning: a fault caught no request\n --> story.toml:5:1";
        assert!(stdout.starts_with(warning), "{stdout}");
    }
}

#[test]
fn the_filter_chooses_files_and_progress_goes_to_stderr() {
    let folder = folder(&[("good.toml", PASSES.as_bytes()), ("bad.toml", fails().as_bytes())]);
    let (status, stdout, stderr) = run(&folder, &[".", "--filter", "good"]);
    assert_eq!((status, stdout.as_str()), (Some(0), "1 passed\n"));
    assert!(stderr.starts_with("[1/1] passed  ./good.toml"), "{stderr}");

    for (args, cause) in
        [(&[".", "--filter", "ugly"][..], "`ugly`"), (&["missing"], "cannot read missing")]
    {
        let (status, _, stderr) = run(&folder, args);
        assert!(status == Some(2) && stderr.contains(cause), "{stderr}");
    }
}

#[test]
fn reports_tell_a_failed_check_from_a_broken_file() {
    let folder = folder(&[
        ("a.toml", PASSES.as_bytes()),
        ("b.toml", fails().as_bytes()),
        ("c.toml", b"about = <&>"),
    ]);
    let (status, stdout, _) = run(&folder, &[".", "--json", "--junit", "new/report.xml"]);
    assert_eq!(status, Some(2));

    let report: Value = serde_json::from_str(&stdout).unwrap();
    let statuses = [0, 1, 2].map(|index| report["scenarios"][index]["status"].as_str().unwrap());
    assert_eq!(statuses, ["passed", "failed", "broken"]);
    assert_eq!(report["scenarios"][1]["findings"][0]["line"], 6);
    let junit = fs::read_to_string(folder.path().join("new/report.xml")).unwrap();
    for part in [r#"tests="3""#, r#"errors="1""#, r#"failures="1""#, "&lt;&amp;&gt;"] {
        assert!(junit.contains(part), "{part} is not in {junit}");
    }
}

#[test]
fn files_work_as_editors_save_them_or_say_why_not() {
    let windows = format!("\u{feff}{}", PASSES.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let folder = folder(&[("my story.toml", windows.as_bytes()), ("wide.toml", &utf16)]);
    assert_eq!(run(&folder, &["my story.toml"]).0, Some(0));
    let (status, stdout, _) = run(&folder, &["wide.toml"]);
    assert!(status == Some(2) && stdout.contains("save it as UTF-8"), "{stdout}");
}

#[test]
fn the_real_binary_plays_stories_over_sockets_and_skips_what_it_cannot() {
    let stories = [
        "controls/paid-call",
        "outcome/lost-reply-pays-once",
        "carrying/answer-breaks-off",
        "carrying/seller-is-down",
    ];
    let paths =
        stories.map(|story| suite_root().join(story).with_extension("toml").display().to_string());
    let args: Vec<&str> = paths.iter().map(String::as_str).chain(["--sockets"]).collect();
    let (status, stdout, stderr) = run(&folder(&[]), &args);
    assert_eq!((status, stdout.as_str()), (Some(0), "3 passed, 1 skipped\n"), "{stderr}");
}
