//! The command line with the stack down, and with wrong usage.

use std::process::{Command, Stdio};

use insta_cmd::assert_cmd_snapshot;

use crate::offline::{Offline, feed};

/// A snapshot records its command's variables, so this machine's paths travel in an env file.
fn snapshot(name: &str, offline: &Offline, args: &[&str], variables: &[(&str, &str)]) {
    let line = |(name, value)| format!("{name}='{value}'\n");
    let lines: String = offline.settings().into_iter().map(line).collect();
    std::fs::write(offline.home.path().join("down.env"), lines).unwrap();
    let mut command = offline.command(args);
    command
        .env_clear()
        .envs(variables.to_vec())
        .current_dir(&offline.home)
        .arg("--env-file=down.env");

    let mut settings = insta::Settings::clone_current();
    settings.add_filter(&offline.home.path().display().to_string(), "[HOME]");
    settings.add_filter(r"127\.0\.0\.1:\d+", "[DOWN]");
    settings.add_filter(r"\bG[A-Z2-7]{55}\b", "[PAYER]");
    settings.add_filter(r"os error \d+", "os error");
    settings.add_filter(r#"Ms":\d+"#, r#"Ms":0"#);
    settings.set_omit_expression(true);
    settings.bind(|| assert_cmd_snapshot!(name, command));
}

#[test]
fn help_of_the_program_and_of_every_command() {
    let offline = Offline::new();
    let commands = "buy search browse describe pay budget payments wallet doctor mcp completions";
    let help = |args: &[&str]| String::from_utf8(offline.command(args).output().unwrap().stdout);
    let pages = commands.split(' ').map(|command| help(&[command, "-h"]).unwrap());
    let pages: Vec<_> = [help(&["--help"]).unwrap()].into_iter().chain(pages).collect();
    insta::assert_snapshot!(pages.join("\n──────\n"));
}

#[test]
fn with_the_stack_down_each_command_gives_a_code_and_a_next_step() {
    let offline = Offline::with_key();
    let commands: [(&str, &[&str]); 9] = [
        ("buy", &["usd to brl"]),
        ("search", &["search", "usd", "to", "brl"]),
        ("browse_json", &["browse", "--json"]),
        ("describe", &["describe", &offline.url]),
        ("pay", &["pay", &offline.url]),
        ("budget", &["budget"]),
        ("payments", &["payments"]),
        ("wallet_fund", &["wallet", "fund"]),
        ("doctor", &["doctor"]),
    ];
    for (name, args) in commands {
        snapshot(&format!("down_{name}"), &offline, args, &[]);
    }
}

#[test]
fn doctor_names_a_missing_key_and_a_bad_setting() {
    let offline = Offline::new();
    snapshot("doctor_without_a_key", &offline, &["doctor"], &[]);
    snapshot("doctor_bad_setting", &offline, &["doctor"], &[("STELLARSIGHT_MAX_PER_CALL", "0,05")]);
}

#[test]
fn a_typo_is_a_usage_error_and_never_a_purchase() {
    let offline = Offline::with_key();
    snapshot("typo", &offline, &["serach"], &[]);
    let typos: [&[&str]; 8] = [
        &[],
        &["buy"],
        &["weather"],
        &[" weather "],
        &["serach", "usd to brl"],
        &["usd", "to", "brl"],
        &["usd to brl", "--dryrun"],
        &["usd to brl", "--max-price", ""],
    ];
    for args in typos {
        let output = offline.command(args).output().unwrap();
        assert_eq!((output.status.code(), &*output.stdout), (Some(64), &b""[..]), "{args:?}");
    }
}

#[test]
fn options_may_come_before_a_phrase() {
    let output = Offline::new().command(&["-n", "--limit", "2", "usd to brl"]).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(output.stdout.starts_with(b"01 QUERY"));
}

#[test]
fn malformed_params_and_data_name_their_cause() {
    let offline = Offline::with_key();
    let cases: [(&[&str], &[u8]); 7] = [
        (&["-p", "pair"], b""),
        (&["-p", "n:=five"], b""),
        (&["-p", "a=1", "-p", "a=2"], b""),
        (&["-d", "[1]"], b""),
        (&["-d", "@-"], b"{\"a\":1,}"),
        (&["-d", "@-"], b"\xff\xfe{\0}\0"),
        (&["--max-price", "0.05"], b""),
    ];
    let mut reasons = String::new();
    for (options, stdin) in cases {
        let output = feed(offline.command(&["pay", &offline.url]).args(options), stdin);
        assert_eq!(output.status.code(), Some(3));
        reasons += String::from_utf8(output.stderr).unwrap().split_inclusive('\n').next().unwrap();
    }
    insta::assert_snapshot!(reasons);
}

#[test]
fn a_new_key_is_private_never_printed_and_never_overwritten() {
    let offline = Offline::new();
    let path = offline.home.path().join("payer.key");
    snapshot("wallet_new", &offline, &["wallet", "new"], &[]);
    let key = std::fs::read(&path).unwrap();
    snapshot("wallet_new_again", &offline, &["wallet", "new"], &[]);
    assert_eq!(std::fs::read(&path).unwrap(), key);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, 0o600);
}

#[test]
fn colour_can_be_forced_and_no_color_wins() {
    let offline = Offline::new();
    let is_coloured = |command: &mut Command| command.output().unwrap().stdout.contains(&0x1b);
    let mut doctor = offline.command(&["doctor"]);
    assert!(!is_coloured(&mut doctor));
    assert!(is_coloured(doctor.env("CLICOLOR_FORCE", "1")));
    assert!(!is_coloured(doctor.env("NO_COLOR", "1")));
}

#[test]
fn completions_know_the_commands_and_options() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let output = Offline::new().command(&["completions", shell]).output().unwrap();
        let script = String::from_utf8(output.stdout).unwrap();
        assert!(script.contains("doctor") && script.contains("max-price"), "{shell}");
    }
}

#[test]
fn a_closed_stdout_ends_a_command_quietly() {
    let commands: [&[&str]; 6] = [
        &["--help"],
        &["completions", "zsh"],
        &["doctor"],
        &["usd to brl"],
        &["payments", "--csv"],
        &["browse", "--json"],
    ];
    for args in commands {
        let (reader, writer) = std::io::pipe().unwrap();
        let offline = Offline::with_key();
        let mut command = offline.command(args);
        drop(reader);
        let output = command.stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(141), &b""[..]), "{args:?}");
    }
}
