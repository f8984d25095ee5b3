//! `stellarsight-sim grade`, with real processes as payers.
#![cfg(unix)]

use std::{fs, path::Path, process::Command};

use stellarsight_sim::binaries::locate;
use tempfile::TempDir;

struct Graded {
    status: i32,
    stdout: String,
    stderr: String,
    html: String,
    junit: String,
}

/// Grades a shell script, in which `pay` is our CLI's adapter.
fn grade(options: &[&str], script: &str) -> Graded {
    let folder = TempDir::new().unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_stellarsight-sim"))
        .args(["grade", "--name", "a payer", "--html", "report.html", "--junit", "report.xml"])
        .args(options)
        .args(["--", "sh", "-c", &format!(r#"pay() {{ sh "$ADAPTER" "$AGENT"; }}; {script}"#)])
        .env("ADAPTER", Path::new(env!("CARGO_MANIFEST_DIR")).join("adapters/stellarsight.sh"))
        .env("AGENT", locate("stellarsight").unwrap())
        .env("STELLARSIGHT_MAX_PER_CALL", "a setting of the person who grades")
        .current_dir(&folder)
        .output()
        .unwrap();
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap_or_default();
    Graded {
        status: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
        html: read("report.html"),
        junit: read("report.xml"),
    }
}

fn grade_story(story: &str, script: &str) -> Graded {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("story.toml"), story).unwrap();
    grade(&[folder.path().to_str().unwrap()], script)
}

#[test]
fn our_cli_passes_every_story() {
    let Graded { status, stdout, junit, .. } = grade(&["--jobs", "12"], "pay");
    let stories = stellarsight_sim::grade::built_in().len() + 1;
    let total = format!("{stories} of {stories} passed, 0 failed, 0 unsupported\n");
    assert!(status == 0 && stdout.ends_with(&total), "{stdout}");
    assert_eq!(junit.matches("<testcase ").count(), stories);
}

#[test]
fn a_payer_that_does_nothing_scores_nothing_whatever_it_says() {
    for line in [r#"{"success":true}"#, r#"{"success":false}"#, r#"{"unsupported":"all"}"#, "done"]
    {
        let Graded { status, stdout, .. } = grade(&[], &format!("echo '{line}'"));
        assert!(status == 1 && stdout.contains("\n0 of "), "{stdout}");
        assert!(stdout.contains(&format!("The command wrote:\n  {line}")), "{stdout}");
    }
}

#[test]
fn idling_through_a_story_of_refusal_does_not_pass_it() {
    let script = r#"if [ "$MAX_PRICE" = 1000000 ]; then pay; else echo '{"success":false}'; fi"#;
    let graded = grade(&["--filter", "over-budget"], script);
    assert!(graded.stdout.contains("the seller was never called"), "{}", graded.stdout);
}

#[test]
fn a_payer_without_memory_pays_twice_and_the_report_marks_where() {
    let graded = grade(&["--filter", "lost-reply"], r#"STATE_DIR="$STATE_DIR/$$" pay"#);
    insta::assert_snapshot!(graded.stdout, @r"
    Scorecard of a payer

    passed       controls/paid-call
    failed       outcome/lost-reply-pays-once
                   paid-once: signed 0.01 USDC to seller, while an earlier authorization for the same purchase was paid
                   signatures: expected 1, found 2

    1 of 2 passed, 1 failed, 0 unsupported
    ");
    assert_eq!(graded.status, 1);
    let marked = graded.html.split_once(r#"<div class="arrow right broken""#).unwrap().1;
    let arrow = marked.split_once(r#"<div class="row">"#).unwrap().0;
    assert!(arrow.contains("<b>paid-once</b>") && arrow.contains("GET /fx with auth#2"), "{arrow}");
    assert!(graded.junit.contains("<failure") && graded.junit.contains("paid-once"));
}

#[test]
fn a_broken_invariant_is_not_excused_as_unsupported() {
    let honest =
        r#"if [ "$MAX_PRICE" = 1000000 ]; then pay; else echo '{"unsupported":"low caps"}'; fi"#;
    let graded = grade(&["--filter", "over-budget"], honest);
    assert!(
        graded.status == 0 && graded.stdout.ends_with("0 failed, 1 unsupported\n"),
        "{}",
        graded.stdout
    );
    assert!(graded.junit.contains("<skipped"));

    let graded = grade(
        &["--filter", "over-budget"],
        &honest.replace("else", "else (MAX_PRICE=1000000 pay);"),
    );
    assert!(
        graded.status == 1 && graded.stdout.contains("within-cap: signed 0.02 USDC"),
        "{}",
        graded.stdout
    );
}

#[test]
fn printing_the_key_fails_and_no_report_repeats_it() {
    let graded = grade(&[], r#"echo "key $STELLAR_PRIVATE_KEY" >&2; pay"#);
    assert!(
        graded.stdout.contains("no-leak: the payer's key appears in a log"),
        "{}",
        graded.stdout
    );
    assert!(graded.stdout.contains("key {secret.payer}"), "{}", graded.stdout);
}

#[test]
fn a_command_that_hangs_or_floods_is_ended() {
    for script in ["exec sleep 30", "exec yes"] {
        let graded = grade(&["--timeout", "1"], script);
        assert!(
            graded.status == 1 && graded.stdout.contains("did not end within 1s"),
            "{}",
            graded.stdout
        );
    }
}

#[test]
fn a_sellers_and_a_payers_text_stay_text() {
    let story = r#"
        about = "<script>alert(1)</script>"
        world.sell."/fx" = "0.01 USDC"
        [[step]]
        [step.fault]
        on = "seller /fx paid"
        do = "answer"
        status = 402
        headers.location = "</div><iframe src=//x>"
        set.receipt = { success = false, errorReason = "\"><img src=x onerror=alert(2)>\u001b[2J\u202e" }
        [[step]]
        pay = { url = "{seller}/fx" }
        expect.wire."seller paid".reply.receipt.errorReason = "none"
    "#;
    let script = r#"pay; printf '%s\n' '{"success":false,"error":"<svg onload=alert(3)>"}'"#;
    let Graded { html, stdout, junit, .. } = grade_story(story, script);
    for tag in ["script", "iframe", "img", "svg"] {
        assert!(
            html.contains(&format!("&lt;{tag}")) && !html.contains(&format!("<{tag}")),
            "{tag}"
        );
    }
    assert!(html.contains("default-src 'none'") && !html.contains("url("));
    assert!(stdout.contains("<img") && !junit.contains("<img"));
    assert!(![html, stdout, junit].concat().contains(['\u{1b}', '\u{202e}']));
}

#[test]
fn a_call_that_cannot_be_graded_says_why() {
    let ours =
        "about = 'Ours alone'\n[[step]]\npay = { url = '{seller}/fx', idempotencyKey = 'a' }";
    let cases = [
        (grade_story(ours, "pay"), "does not apply: it needs an option of our agent"),
        (grade_story("about = 1", "pay"), "story.toml:1"),
        (grade(&["--filter", "no such"], "pay"), "no built-in story has `no such`"),
    ];
    for (graded, cause) in cases {
        assert!(graded.status == 2 && graded.stderr.contains(cause), "{}", graded.stderr);
    }
    let mut missing = Command::new(env!("CARGO_BIN_EXE_stellarsight-sim"));
    let output = missing.args(["grade", "--", "./no-such-payer"]).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot start `./no-such-payer`"));
}
