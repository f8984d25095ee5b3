//! How the real binary refuses to start.

use std::{net::TcpListener, process::Command};

use serde_json::{Value, json};

use crate::process::command;

/// The exit status, and the error in the one line that the process wrote.
fn refusal(variables: &[(&str, &str)]) -> (Option<i32>, Value) {
    let output = command(variables).output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.stdout.len(), stderr.lines().count()), (0, 1), "{stderr}");
    let mut line: Value = serde_json::from_str(&stderr).unwrap();
    assert_eq!(json!([line["level"], line["msg"]]), json!(["fatal", "rail402-mcp cannot start"]));
    (output.status.code(), line["error"].take())
}

#[test]
fn a_wallets_variable_stops_it_even_when_empty() {
    for name in ["RAIL402_SECRET_KEY", "RAIL402_SECRET_KEY_FILE", "RAIL402_MCP_TOKEN"] {
        let (status, error) = refusal(&[(name, "")]);
        assert_eq!((status, &error["details"]), (Some(78), &json!({ "settings": [name] })));
    }
}

#[test]
fn a_key_is_reported_before_any_other_fault_and_at_any_log_level() {
    let (status, error) = refusal(&[
        ("RAIL402_SECRET_KEY", "SECRET"),
        ("RAIL402_MCP_TOKEN", "token"),
        ("PUBLIC_HOSTS", ""),
        ("RAIL402_LOG_LEVEL", "silent"),
    ]);
    assert_eq!(status, Some(78));
    insta::assert_snapshot!(error, @r#"{"code":"config_hosted_key_present","reason":"This endpoint is public and keyless. Unset RAIL402_SECRET_KEY, RAIL402_MCP_TOKEN.","details":{"settings":["RAIL402_SECRET_KEY","RAIL402_MCP_TOKEN"]}}"#);
}

#[test]
fn an_invalid_setting_stops_it() {
    let (status, error) = refusal(&[("TRUSTED_PROXY_HOPS", "")]);
    assert_eq!(status, Some(78));
    insta::assert_snapshot!(error, @r#"{"code":"config_hosted_invalid","reason":"TRUSTED_PROXY_HOPS is not set. It must be a whole number from 0 to 5: how many proxies stand in front.","details":{"setting":"TRUSTED_PROXY_HOPS"}}"#);
}

#[test]
fn a_port_in_use_is_not_a_fault_of_the_configuration() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let (status, error) = refusal(&[("METRICS_PORT", &port)]);
    assert_eq!((status, &error["code"]), (Some(1), &json!("listen_failed")));
    let reason = format!("METRICS_PORT {port} cannot be opened on HOST 127.0.0.1: ");
    assert!(error["reason"].as_str().unwrap().starts_with(&reason), "{error}");
}

#[test]
fn without_the_flag_it_explains_itself() {
    let output = Command::new(env!("CARGO_BIN_EXE_rail402-mcp")).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8(output.stderr).unwrap().contains("Usage: rail402-mcp --hosted"));
}
