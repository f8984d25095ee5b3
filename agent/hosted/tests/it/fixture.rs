//! An endpoint in process, before a Bazaar whose answers the test writes.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{Request, Response, request::Builder};
use http_body_util::{BodyExt, Full};
use parking_lot::Mutex;
use rail402_mcp::{Endpoint, Settings, Tool};
use serde_json::{Value, json};
use stellarsight_http::{Body, Http, HttpError, Outgoing, Reach, Transport};

pub(crate) const ID: &str = "0b9d6e3a-41c7-4f52-9a88-7e15c2d4b6f0";
pub(crate) const USDC: &str = "CBIELTK6YBZJU5UP2WWQEUCYKLPU6AUNZ2BQ4WWFEIE3USCIHMXQDAMA";
pub(crate) const PAYEE: &str = "GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5";

pub(crate) const REQUIRED: [(&str, &str); 3] = [
    ("RAIL402_MCP_UPSTREAM", "http://127.0.0.1:1/bazaar/"),
    ("PUBLIC_HOSTS", "mcp.example.com"),
    ("TRUSTED_PROXY_HOPS", "0"),
];

pub(crate) fn access_key() -> String {
    format!("r402_demo-key_{}", "A".repeat(43))
}

/// A listing in Rail402's dialect.
pub(crate) fn item() -> Value {
    json!({
        "resource": "https://snow.example/resorts/:name", "type": "http", "x402Version": 2,
        "lastUpdated": "2026-12-01T06:00:00.000Z",
        "serviceName": "Snow report", "description": "Depth at the summit.", "tags": ["snow"],
        "accepts": [{
            "scheme": "exact", "network": "stellar:testnet", "amount": "25000", "asset": USDC,
            "payTo": PAYEE, "maxTimeoutSeconds": 60, "extra": { "areFeesSponsored": true },
        }],
        "extensions": { "bazaar": {
            "info": {
                "input": { "type": "http", "method": "GET", "queryParams": { "units": "cm" } },
                "output": { "type": "json", "example": { "depth": 140 } },
            },
            "schema": { "type": "object", "properties": { "input": { "type": "object" } } },
            "routeTemplate": "/resorts/:name",
        }},
        "rail402": {
            "method": "GET", "trust": "origin_verified", "settlements": 7,
            "listings": [{ "id": ID, "network": "stellar:testnet" }],
            "options": [{ "listing": ID, "symbol": "USDC", "decimals": 7, "receivable": true }],
        },
    })
}

pub(crate) fn page(items: &[Value]) -> Value {
    json!({
        "x402Version": 2, "resources": items, "partialResults": false,
        "pagination": { "limit": items.len(), "cursor": null }, "rail402": { "method": "hybrid" },
    })
}

pub(crate) fn tool_call(tool: Tool, arguments: &Value) -> Value {
    let params = json!({ "name": tool.name(), "arguments": arguments });
    json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params })
}

/// A request as a 2025 client sends it.
pub(crate) fn post(path: &str) -> Builder {
    Request::post(path)
        .header("host", "mcp.example.com")
        .header("content-type", "application/json")
        .header("accept", "application/json, text/event-stream")
}

type Requests = Arc<Mutex<Vec<Request<Outgoing>>>>;

struct ScriptedBazaar<F>(F, Requests);

impl<F: Fn() -> (u16, String) + Send + Sync + 'static> Transport for ScriptedBazaar<F> {
    fn send(
        &self,
        request: Request<Outgoing>,
        _: Reach,
    ) -> BoxFuture<'_, Result<Response<Body>, HttpError>> {
        self.1.lock().push(request);
        let (status, body) = self.0();
        let body = Full::from(body).map_err(|never| match never {}).boxed_unsync();
        Box::pin(async move { Ok(Response::builder().status(status).body(body).unwrap()) })
    }
}

pub(crate) struct Fixture {
    pub(crate) endpoint: Endpoint,
    /// What the Bazaar was sent.
    pub(crate) requests: Requests,
}

impl Fixture {
    pub(crate) fn new(
        variables: &[(&str, &str)],
        bazaar: impl Fn() -> (u16, String) + Send + Sync + 'static,
    ) -> Self {
        let unlimited = [("RAIL402_MCP_RATE_PER_MINUTE", "10000")];
        let variables = [&REQUIRED[..], &unlimited, variables].concat();
        let requests = Requests::default();
        let http = Http::new(ScriptedBazaar(bazaar, requests.clone()));
        Self {
            endpoint: Endpoint::new(Settings::from_variables(variables).unwrap(), http),
            requests,
        }
    }

    pub(crate) fn answering(body: Value) -> Self {
        Self::new(&[], move || (200, body.to_string()))
    }

    pub(crate) async fn send(&self, head: Builder, body: impl ToString) -> Response<Bytes> {
        self.endpoint.handle(head.body(body.to_string()).unwrap(), [203, 0, 113, 7].into()).await
    }

    pub(crate) async fn call(&self, tool: Tool, arguments: Value) -> Value {
        self.call_at("/mcp/testnet", tool, arguments).await
    }

    /// The tool's result, after checking what must hold of every one.
    pub(crate) async fn call_at(&self, path: &str, tool: Tool, arguments: Value) -> Value {
        let answer = json_of(&self.send(post(path), tool_call(tool, &arguments)).await);
        let result = &answer["result"]["structuredContent"];
        assert_eq!(
            answer["result"]["content"],
            json!([{ "type": "text", "text": result.to_string() }])
        );
        assert_eq!(answer["result"]["isError"], result["ok"] == false);
        jsonschema::validate(&tool.output_schema(), result).unwrap();
        result.clone()
    }

    pub(crate) fn last_url(&self) -> String {
        self.requests.lock().last().unwrap().uri().to_string()
    }

    pub(crate) fn metrics(&self) -> String {
        let response = self.endpoint.handle_internal(&http::Method::GET, "/metrics");
        String::from_utf8(response.into_body().into()).unwrap()
    }
}

pub(crate) fn json_of(response: &Response<Bytes>) -> Value {
    serde_json::from_slice(response.body()).unwrap()
}
