//! Each parser, and what must hold of whatever it accepts.

use std::sync::LazyLock;

use http::Request;
use http_body_util::Full;
use rail402_mcp::Endpoint;
use serde_json::{Value, json, value::RawValue};
use stellarsight::{Agent, Env, Tool};
use stellarsight_core::{Amount, Constraints, Policy, text};
use stellarsight_sim::scenario::ScenarioFile;
use stellarsight_wallet::{Code, Rejection, Settings};
use stellarsight_x402::{Challenge, Payload, SettleResponse, header};
use tempfile::TempDir;

use crate::canned::answering;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().expect("a scratch folder"));

pub fn challenge(input: &[u8]) {
    if let Some(object) = header::decode(input) {
        assert!(
            SettleResponse::from_object(&object).transaction.is_none_or(|hash| hash.len() == 64)
        );
    }
    let Ok(challenge) = Challenge::read(Some(input), input) else { return };
    let policy = Policy::testnet();
    match policy.choose(challenge.offers(policy.network), &Constraints::default()) {
        Ok(quotes) => {
            for quote in quotes {
                assert!(
                    Amount::ZERO < quote.offer.amount
                        && quote.offer.amount <= quote.allowance.per_call
                );
                let mut payload = Payload::answering(&challenge, quote.index, "id");
                payload.set_transaction("AAAA");
                let stored = Payload::from_json(&payload.to_json()).expect("its own JSON");
                assert_eq!(stored.transaction().as_deref(), Some("AAAA"));
            }
        }
        Err(refusal) => assert!(!Rejection::from(refusal.cause).reason.contains(text::is_hidden)),
    }
}

pub fn text(input: &[u8]) {
    let Ok(input) = str::from_utf8(input) else { return };
    assert!(!text::quote(input).contains(text::is_hidden));
    if let Ok(amount) = Amount::from_whole(input, 7) {
        assert_eq!(Amount::from_whole(&amount.to_whole(7), 7), Ok(amount));
    }
    if let Ok(raw) = serde_json::from_str::<&RawValue>(input)
        && let Some(cleaned) = text::clean_raw_json(raw)
        && let Ok(cleaned) = cleaned.get().parse()
    {
        assert_visible(&cleaned);
    }
}

pub fn env_file(input: &[u8]) {
    std::fs::write(FOLDER.path().join(".env"), input).expect("a scratch file");
    let home = FOLDER.path().join("home").display().to_string();
    let own =
        Env::from_pairs([("STELLARSIGHT_HOME", home.as_str()), ("PAYER_SECRET", "\u{1}elsewhere")]);
    let Ok(env) = own.clone().over_files(None, FOLDER.path()) else { return };
    let Ok(settings) = Settings::from_env(&env) else { return };
    if input.windows(9).all(|word| word != b"elsewhere") {
        let without = Settings::from_env(&own).expect("the defaults");
        assert_eq!((&settings.rpc_url, &settings.guard), (&without.rpc_url, &without.guard));
        for allowed in &settings.policy.allowances {
            let default = without.policy.allowance(&allowed.asset.contract).expect("no new asset");
            assert!(allowed.per_call <= default.per_call && allowed.per_day <= default.per_day);
        }
    }
}

pub fn scenario(input: &[u8]) {
    let file =
        ScenarioFile { path: "fuzz.toml".into(), text: String::from_utf8_lossy(input).into() };
    assert!(file.parse().err().is_none_or(|diagnostic| !diagnostic.is_empty()));
}

pub async fn bazaar(input: &[u8]) {
    let agent = agent(input);
    assert_visible(&call(&agent, Tool::Search, json!({"query": "rates"})).await);
    let page = call(&agent, Tool::Browse, json!({"limit": 2})).await;
    let description = call(&agent, Tool::Describe, json!({"id": page["items"][0]["id"]})).await;
    assert_visible(&description);
    if let Value::Object(mut how) = description["howToCall"].clone() {
        how.insert("dryRun".into(), true.into());
        call(&agent, Tool::Pay, how.into()).await;
    }
    let search = json!({"name": "search_stellar_resources", "arguments": {"query": "rates"}});
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": search});
    post_to_endpoint(input, "203.0.113.7", message.to_string().as_bytes()).await;
}

pub async fn mcp_seller(input: &[u8]) {
    call(
        &agent(input),
        Tool::Pay,
        json!({"url": "https://seller.example/mcp#tool", "dryRun": true}),
    )
    .await;
}

pub async fn arguments(input: &[u8]) {
    let Ok(arguments) = serde_json::from_slice::<Value>(input) else { return };
    let agent = agent(br#"{"items":[]}"#);
    for tool in Tool::ALL {
        call(&agent, tool, arguments.clone()).await;
    }
}

/// The first line is `X-Forwarded-For`, and the rest the body.
pub async fn hosted(input: &[u8]) {
    let mut parts = input.splitn(2, |byte| *byte == b'\n');
    let forwarded = String::from_utf8_lossy(parts.next().unwrap_or_default());
    post_to_endpoint(b"{}", &forwarded, parts.next().unwrap_or_default()).await;
}

async fn post_to_endpoint(bazaar: &[u8], forwarded: &str, body: &[u8]) {
    let settings = rail402_mcp::Settings::from_variables([
        ("RAIL402_MCP_UPSTREAM", "http://127.0.0.1:1"),
        ("PUBLIC_HOSTS", "mcp.example"),
        ("TRUSTED_PROXY_HOPS", "1"),
    ]);
    let endpoint = Endpoint::new(settings.expect("valid settings"), answering(bazaar));
    let request = Request::post("https://mcp.example/mcp/testnet")
        .header("host", "mcp.example")
        .header("accept", "application/json, text/event-stream")
        .header("content-type", "application/json")
        .header("x-forwarded-for", forwarded)
        .body(Full::from(body.to_vec()));
    let Ok(request) = request else { return };
    let response = endpoint.handle(request, [127, 0, 0, 1].into()).await;
    assert!(!response.status().is_server_error());
}

/// It has no key, so it can pay nothing.
fn agent(answer: &[u8]) -> Agent {
    let env =
        Env::from_pairs([("STELLARSIGHT_HOME", FOLDER.path().join("home").display().to_string())]);
    Agent::builder(env).http(answering(answer)).build()
}

async fn call(agent: &Agent, tool: Tool, arguments: Value) -> Value {
    let result = agent.call(tool, arguments).await;
    let is_coded =
        result["code"].as_str().and_then(Code::parse).is_some() && result["reason"].is_string();
    assert!(result["ok"] == true || is_coded, "{result}");
    result
}

fn assert_visible(value: &Value) {
    let check = |string: &str| assert!(!string.contains(text::is_hidden), "{string:?}");
    match value {
        Value::String(string) => check(string),
        Value::Array(items) => items.iter().for_each(assert_visible),
        Value::Object(entries) => entries.iter().for_each(|(key, entry)| {
            check(key);
            assert_visible(entry);
        }),
        _ => {}
    }
}
