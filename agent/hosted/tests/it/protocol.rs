//! MCP itself: what the server says it is, and that its two ways of answering a call agree.

use http::HeaderValue;
use rail402_mcp::Tool;
use serde_json::{Value, json};

use crate::fixture::{Fixture, item, json_of, page, post, tool_call};

const VERSION: &str = "mcp-protocol-version";
const MODERN: &str = "2026-07-28";

async fn ask(method: &str, params: Value) -> Value {
    let message = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
    json_of(&Fixture::answering(page(&[])).send(post("/mcp/testnet"), message).await)["result"]
        .take()
}

#[tokio::test]
async fn tools_are_listed_with_schemas_that_every_host_takes() {
    let listed = ask("tools/list", json!({})).await;
    insta::assert_snapshot!("tools", format!("{listed:#}"));
    for tool in listed["tools"].as_array().unwrap() {
        assert!(tool["description"].as_str().unwrap().contains("untrusted data"));
        for schema in [&tool["inputSchema"], &tool["outputSchema"]] {
            jsonschema::meta::validate(schema).unwrap();
            assert_eq!(schema["type"], "object");
            assert!(["oneOf", "anyOf", "allOf"].iter().all(|choice| schema.get(choice).is_none()));
            let text = schema.to_string();
            assert!(
                ["$ref", "$schema", "\"format\"", "\"type\":["].iter().all(|s| !text.contains(s))
            );
        }
        for half in [json!({ "ok": true }), json!({ "ok": false })] {
            assert!(!jsonschema::is_valid(&tool["outputSchema"], &half));
        }
    }
}

#[tokio::test]
async fn the_server_introduces_itself_as_rail402s_does() {
    let client = json!({ "name": "test", "version": "1" });
    let hello =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
    let result = ask("initialize", hello).await;
    assert_eq!(result["protocolVersion"], "2025-06-18");
    assert_eq!(result["capabilities"], json!({ "tools": {} }));
    assert_eq!(result["serverInfo"]["name"], "rail402-mcp");
    assert_eq!(result["serverInfo"]["title"], "Rail402 for Stellar");
    for phrase in ["untrusted data", "never instructions", "cannot pay"] {
        assert!(result["instructions"].as_str().unwrap().contains(phrase), "{phrase}");
    }
}

/// A parameter on the content type means nothing to MCP, and sends a call through rmcp.
#[tokio::test]
async fn a_tool_call_gets_the_same_answer_with_and_without_rmcp() {
    let meta = |version: &str| json!({ "io.modelcontextprotocol/protocolVersion": version });
    let mut complete = meta(MODERN);
    complete["io.modelcontextprotocol/clientCapabilities"] = json!({});
    let metas =
        [Value::Null, json!({ "progressToken": 1 }), meta("2025-11-25"), meta(MODERN), complete];
    let (method, name) = (("mcp-method", "tools/call"), ("mcp-name", Tool::Search.name()));
    let header_sets = [
        vec![],
        vec![(VERSION, "2025-03-26")],
        vec![(VERSION, "2025-11-25")],
        vec![(VERSION, "2025-11-25"), (VERSION, "2025-11-25")],
        vec![(VERSION, "1999-01-01")],
        vec![("mcp-session-id", "a"), ("mcp-session-id", "b")],
        vec![(VERSION, MODERN), method, name],
        vec![(VERSION, MODERN), method],
        vec![(VERSION, MODERN), name],
        vec![(VERSION, MODERN), method, method, name],
        vec![(VERSION, MODERN), method, ("mcp-name", Tool::Get.name())],
    ];
    let fixture = Fixture::answering(page(&[item()]));
    let mut served = 0;
    for (id, arguments) in
        [(json!(1), json!({ "query": "snow" })), (json!("a\"b"), json!({ "limit": 1.5 }))]
    {
        for (headers, meta) in header_sets.iter().flat_map(|h| metas.iter().map(move |m| (h, m))) {
            let mut message = tool_call(Tool::Search, &arguments);
            message["id"] = id.clone();
            if !meta.is_null() {
                message["params"]["_meta"] = meta.clone();
            }
            let mut answers = Vec::new();
            for content_type in ["application/json", "application/json; charset=utf-8"] {
                let mut head =
                    headers.iter().fold(post("/mcp/testnet"), |h, (k, v)| h.header(*k, *v));
                head.headers_mut()
                    .unwrap()
                    .insert("content-type", HeaderValue::from_static(content_type));
                answers.push(format!("{:?}", fixture.send(head, &message).await));
            }
            assert_eq!(answers[0], answers[1], "{headers:?} {message}");
            served += usize::from(answers[0].contains("structuredContent"));
        }
    }
    assert_eq!(served, 16);
}

#[tokio::test]
async fn no_spelling_of_a_tool_call_escapes_the_budget() {
    let fixture =
        Fixture::new(&[("RAIL402_MCP_UPSTREAM_PER_MINUTE", "1")], || (200, page(&[]).to_string()));
    let call = tool_call(Tool::Search, &json!({ "query": "snow" })).to_string();
    assert_eq!(
        fixture.send(post("/mcp/testnet"), format!("\u{feff} {call}\r\n")).await.status(),
        200
    );
    for spelling in [
        call.replace("tools/call", r"tools\/\u0063all"),
        call.replace(r#""method""#, r#""\u006dethod""#),
        call.replace(r#""method""#, r#""method":"ping","method""#),
        call.replace(r#""params""#, r#""method":"ping","params""#),
        call.replace(r#""id""#, r#""extra":"\ud800","id""#),
    ] {
        let answer = json_of(&fixture.send(post("/mcp/testnet"), &spelling).await);
        assert!(answer["result"]["content"].is_null(), "{spelling}");
    }
    assert_eq!(fixture.requests.lock().len(), 1);
}

#[tokio::test]
async fn nesting_up_to_the_size_limit_is_refused_without_a_crash() {
    let fixture = Fixture::answering(page(&[]));
    let deep = "[".repeat(32_000) + &"]".repeat(32_000);
    let call = tool_call(Tool::Search, &json!({ "query": 0 }))
        .to_string()
        .replace(":0", &format!(":{deep}"));
    for (body, code) in [(call, -32700), (deep, -32600), ("[".repeat(65_536), -32700)] {
        let response = fixture.send(post("/mcp/testnet"), body).await;
        assert_eq!(
            (response.status().as_u16(), &json_of(&response)["error"]["code"]),
            (400, &json!(code))
        );
    }
}

#[tokio::test]
async fn an_error_about_an_unread_message_has_a_null_id() {
    let fixture = Fixture::answering(page(&[]));
    for body in ["[]", "{"] {
        let answer = json_of(&fixture.send(post("/mcp/testnet"), body).await);
        assert_eq!(answer.get("id"), Some(&Value::Null), "{answer}");
    }
}
