//! `stellarsight mcp` over real pipes.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::{Value, json};

use crate::offline::{Offline, feed};

fn request(id: u64, method: &str, params: Value) -> String {
    format!("{}\n", json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
}

fn initialize(version: &str) -> String {
    let client = json!({"name": "test", "version": "1"});
    let params = json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client});
    request(0, "initialize", params)
}

fn call(id: u64, tool: &str, arguments: Value) -> String {
    request(id, "tools/call", json!({"name": tool, "arguments": arguments}))
}

fn inline() -> Value {
    json!({"_meta": {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    }})
}

/// The responses by id. Every line on stdout must be a JSON-RPC message.
fn session(server: &mut Command, input: impl AsRef<[u8]>) -> BTreeMap<u64, Value> {
    let output = feed(server, input.as_ref());
    assert!(output.status.success(), "{output:?}");
    let messages = String::from_utf8(output.stdout).unwrap();
    let messages = messages.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    messages
        .inspect(|message| assert_eq!(message["jsonrpc"], "2.0"))
        .filter_map(|message| Some((message["id"].as_u64()?, message)))
        .collect()
}

#[test]
fn what_a_host_is_told() {
    let offline = Offline::new();
    let input = initialize("2025-11-25") + &request(1, "tools/list", json!({}));
    let mut answers = session(&mut offline.command(&["mcp"]), input);
    answers.get_mut(&0).unwrap()["result"]["serverInfo"]["version"] = "[VERSION]".into();
    for tool in answers.get_mut(&1).unwrap()["result"]["tools"].as_array_mut().unwrap() {
        let fields = tool["outputSchema"]["properties"].as_object().unwrap().keys();
        tool["outputSchema"] = fields.cloned().collect::<Vec<_>>().join(" ").into();
    }
    insta::assert_snapshot!(format!("{:#}\n{:#}", answers[&0]["result"], answers[&1]["result"]));
    let opened = std::fs::read_dir(offline.home.path()).unwrap().count();
    assert_eq!(opened, 0, "nothing is opened before a call needs it");
}

#[test]
fn each_handshake_version_is_answered_in_kind() {
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let answers = session(&mut Offline::new().command(&["mcp"]), initialize(version));
        assert_eq!(answers[&0]["result"]["protocolVersion"], version);
    }
}

#[test]
fn a_host_of_2026_needs_no_handshake() {
    let input = request(1, "server/discover", inline()) + &request(2, "tools/list", inline());
    let answers = session(&mut Offline::new().command(&["mcp"]), input);
    let versions = answers[&1]["result"]["supportedVersions"].as_array().unwrap();
    assert!(versions.contains(&json!("2026-07-28")));
    assert_eq!(answers[&2]["result"]["tools"].as_array().unwrap().len(), 5);
}

#[test]
fn whatever_comes_first_the_next_valid_request_is_answered() {
    let openings: [Vec<u8>; 11] = [
        "\u{FEFF}".into(),
        "\r\n\n".into(),
        "Welcome to the shell!\n".into(),
        b"\xff\xfe{\0\n".into(),
        "[]\n42\n".into(),
        ("[".repeat(100_000) + "\n").into(),
        ("x".repeat(5 << 20) + "\n").into(),
        r#"{"jsonrpc":"2.0","id":9,"result":{}}"#.bytes().chain(*b"\n").collect(),
        request(9, "server/discover", inline()).into(),
        request(9, "server/discover", json!({})).into(),
        request(9, "tools/list", json!({})).into(),
    ];
    for opening in openings {
        let input = [&opening, initialize("2025-11-25").replace('\n', "\r\n").as_bytes()].concat();
        let answers = session(&mut Offline::new().command(&["mcp"]), input);
        let opening = String::from_utf8_lossy(&opening[..opening.len().min(40)]);
        assert_eq!(answers[&0]["result"]["serverInfo"]["name"], "stellarsight", "{opening}");
    }
}

#[test]
fn null_arguments_count_as_none() {
    let input = initialize("2025-06-18") + &call(1, "stellarsight_search", Value::Null);
    let answers = session(&mut Offline::new().command(&["mcp"]), input);
    let reason = answers[&1]["result"]["structuredContent"]["reason"].as_str().unwrap();
    assert!(reason.starts_with("`query` is required"), "{reason}");
}

#[test]
fn arguments_that_cannot_be_held_are_refused_and_not_left_unanswered() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    let paying = |id, json: &str| {
        call(id, "stellarsight_pay", json!({"params": "JSON"})).replace("\"JSON\"", json)
    };
    let calls = [paying(1, r#"{"a":"\ud83d"}"#), paying(2, &nested(125)), paying(3, &nested(124))];
    let input = initialize("2025-06-18") + &calls.concat();
    let answers = session(&mut Offline::new().command(&["mcp"]), input);
    for (id, opening) in [(1, "The arguments cannot"), (2, "The arguments cannot"), (3, "`params`")]
    {
        let result = &answers[&id]["result"]["structuredContent"];
        assert_eq!(result["code"], "STELLARSIGHT_BAD_REQUEST");
        assert!(result["reason"].as_str().unwrap().starts_with(opening), "{result}");
    }
}

#[test]
fn text_and_structured_content_are_each_the_whole_result_at_every_log_level() {
    let input = initialize("2025-06-18") + &call(1, "stellarsight_search", json!({"query": "fx"}));
    let offline = Offline::new();
    let mut server = offline.command(&["mcp"]);
    // The last line has no line end.
    let answers = session(server.env("STELLARSIGHT_LOG", "trace"), input.trim_end());
    let result = &answers[&1]["result"];
    assert_eq!(result["isError"], true);
    assert_eq!(result["structuredContent"]["code"], "STELLARSIGHT_INDEX_UNREACHABLE");
    assert_eq!(result["content"][0]["text"], result["structuredContent"].to_string());
}

#[test]
fn a_placeholder_that_the_host_left_unfilled_is_reported_by_name() {
    let calls = [
        ("PAYER_SECRET", "stellarsight_budget"),
        ("INDEX_URL", "stellarsight_browse"),
        ("STELLARSIGHT_HOME", "stellarsight_budget"),
        ("STELLARSIGHT_MAX_PER_DAY", "stellarsight_browse"),
        ("STELLAR_RPC_URL", "stellarsight_pay"),
    ];
    for (variable, tool) in calls {
        let offline = Offline::with_key();
        let input = initialize("2025-11-25") + &call(1, tool, json!({"url": offline.url}));
        let answers = session(offline.command(&["mcp"]).env(variable, "${user_config.x}"), input);
        let result = &answers[&1]["result"]["structuredContent"];
        assert_eq!(result["code"], "STELLARSIGHT_CONFIG_MISSING", "{variable}: {result}");
        assert!(result["reason"].as_str().unwrap().contains(variable), "{result}");
    }
}

#[test]
fn the_server_starts_even_when_its_env_file_is_missing() {
    let input = initialize("2025-11-25") + &call(1, "stellarsight_browse", json!({}));
    let answers = session(&mut Offline::new().command(&["mcp", "--env-file", "gone.env"]), input);
    let reason = answers[&1]["result"]["structuredContent"]["reason"].as_str().unwrap();
    assert!(reason.contains("gone.env"), "{reason}");
}

#[test]
fn an_unknown_tool_and_an_oversized_line_are_protocol_errors_and_the_session_goes_on() {
    let input = initialize("2025-11-25")
        + &call(1, "stellarsight_buy", json!({}))
        + &call(2, "stellarsight_search", json!({"query": "x".repeat(5 << 20)}))
        + &request(3, "ping", json!({}));
    let answers = session(&mut Offline::new().command(&["mcp"]), input);
    assert_eq!(answers[&1]["error"]["code"], -32602);
    assert_eq!(answers[&2]["error"]["code"], -32600);
    assert_eq!(answers[&3]["result"], json!({}));
}
